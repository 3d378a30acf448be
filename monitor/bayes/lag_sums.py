"""The per-sample loops of `SlidingAR`: from samples to each window's Gram matrix.

With ``M`` the order, the entry for lags ``i`` and ``i + d`` sums ``x[u] x[u−d]`` over a range of
``u`` that shifts with ``i``. In a stretch of finite samples, all those ranges share the
*interior*, which stops ``M`` short of each end. So only ``M + 1`` interior sums slide with the
window, and the ends of each stretch are added when a posterior is wanted.

Nothing is ever subtracted, so a huge sample leaves no trace once it is out of the window. The
interior sums are kept by hop, in a two-stack aggregate whose cost does not depend on the window.
Every sum is cut at fixed sample numbers, so no result depends on how the input was chunked.
"""

import math

import numpy as np
from numba import njit

# Rows of a channel's ``sums``: the early part of the newest hop; the whole hops since the stacks
# last turned over; then a slot per hop, holding that hop's sum or, after a turn, its suffix sum.
EARLY, RECENT, SLOTS = 0, 1, 2


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _add_interior(
    ring: np.ndarray,
    stretches: np.ndarray,
    sums: np.ndarray,
    channel: int,
    newest: int,
    window: int,
    start: int,
    stop: int,
) -> None:
    """Add to the early sums the products at the interior samples from ``start`` to ``stop``."""
    order = sums.shape[2] - 1
    for stretch in range(newest, -1, -1):
        slot = stretch % stretches.shape[1]
        high = min(stop, stretches[channel, slot, 1] - order)
        if high <= start:
            break
        low = max(start, stretches[channel, slot, 0] + order)
        while low < high:
            base = (low - order) % window
            count = min(high - low, window - base)
            for lag in range(order + 1):
                # Unsigned indices spare the test for negatives, which would stop vectorisation.
                now, past = np.uint64(base + order), np.uint64(base + order - lag)
                total = 0.0
                for step in range(np.uint64(count)):
                    total += ring[channel, now + step] * ring[channel, past + step]
                sums[channel, EARLY, lag] += total
            low += count


@njit(cache=True, nogil=True)
def _add_ends(
    ring: np.ndarray, channel: int, head: int, tail: int, length: int, products: np.ndarray
) -> None:
    """Add to ``products[i, d]`` what a stretch gives beyond its interior.

    ``head`` and ``tail`` are where the ring holds its first sample and its last ``2M``.
    """
    order = products.shape[0] - 1
    if length < 2 * order:  # the ends overlap, so take its few rows one by one
        for now in range(head + order, head + length):
            for i in range(order + 1):
                for d in range(order + 1 - i):
                    products[i, d] += ring[channel, now - i] * ring[channel, now - i - d]
        return
    for d in range(order + 1):
        total = 0.0
        for i in range(1, order + 1 - d):
            u = head + order - i
            total += ring[channel, np.uint64(u)] * ring[channel, np.uint64(u - d)]
            products[i, d] += total
        total = 0.0
        for step in range(order):
            u = tail + order + step
            total += ring[channel, np.uint64(u)] * ring[channel, np.uint64(u - d)]
            products[np.uint64(order - 1 - step), d] += total


@njit(cache=True, nogil=True)
def advance(
    samples: np.ndarray,
    seen: int,
    first_window: int,
    window: int,
    hop: int,
    ring: np.ndarray,
    stretches: np.ndarray,
    newest: np.ndarray,
    sums: np.ndarray,
    products: np.ndarray,
    packed: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Take in ``samples``, and write the Gram matrix and row count of each completed window.

    ``ring`` holds the last ``window`` samples, its start repeated at its end so that short spans
    never wrap. ``stretches`` is a ring of (start, stop) of the finite stretches long enough to
    hold a row, and ``newest`` numbers the one still open.
    """
    n_channels, order = ring.shape[0], sums.shape[2] - 1
    n_windows, n_slots = rows.shape[0] // n_channels, stretches.shape[1]
    whole_hops, early = (window - 2 * order) // hop, (window - 2 * order) % hop
    taken = seen
    for k in range(n_windows + 1):
        start = (first_window + k) * hop
        stop = start + window if k < n_windows else seen + samples.shape[0]
        for channel in range(n_channels):
            slot, place = newest[channel] % n_slots, taken % window
            for t in range(taken, stop):
                value = samples[np.uint64(t - seen), channel]
                ring[channel, np.uint64(place)] = value
                if place < 2 * order:
                    ring[channel, place + window] = value
                place = place + 1 if place + 1 < window else 0
                if not math.isfinite(value):
                    if t - stretches[channel, slot, 0] > order:
                        stretches[channel, slot, 1] = t
                        newest[channel] += 1
                        slot = newest[channel] % n_slots
                    stretches[channel, slot, 0] = t + 1
            stretches[channel, slot, 1] = stop
            if k == n_windows:
                continue

            # Each hop is summed in two parts: its early part ends a window, and the rest follows.
            last_hop = first_window + k + whole_hops
            for part in range(0 if start == 0 else 2 * last_hop - 1, 2 * last_hop + 1):
                low, is_rest = order + part // 2 * hop, part % 2 == 1
                if is_rest and whole_hops == 0:
                    continue
                if not is_rest:
                    for d in range(order + 1):
                        sums[channel, EARLY, d] = 0.0
                low, high = (low + early, low + hop) if is_rest else (low, low + early)
                _add_interior(ring, stretches, sums, channel, newest[channel], window, low, high)
                if is_rest:
                    turn = part // 2 % whole_hops
                    for d in range(order + 1):
                        sums[channel, SLOTS + turn, d] = sums[channel, EARLY, d]
                        sums[channel, RECENT, d] += sums[channel, EARLY, d]
                    if turn == whole_hops - 1:
                        for older in range(SLOTS + turn - 1, SLOTS - 1, -1):
                            for d in range(order + 1):
                                sums[channel, older, d] += sums[channel, older + 1, d]
                        for d in range(order + 1):
                            sums[channel, RECENT, d] = 0.0

            oldest = SLOTS + last_hop % max(whole_hops, 1)
            for d in range(order + 1):
                total = sums[channel, oldest, d] + sums[channel, RECENT, d]
                total += sums[channel, EARLY, d]
                for i in range(order + 1):
                    products[i, d] = total
            count = 0
            for stretch in range(newest[channel], -1, -1):
                slot = stretch % n_slots
                low, high = max(start, stretches[channel, slot, 0]), stretches[channel, slot, 1]
                if high - low > order:
                    count += high - low - order
                    tail = (high - 2 * order) % window
                    _add_ends(ring, channel, low % window, tail, high - low, products)
                if low == start:
                    break

            fit, entry = k * n_channels + channel, 0
            rows[fit] = count
            for i in range(1, order + 1):
                for j in range(1, i + 1):
                    packed[fit, np.uint64(entry)] = products[j, np.uint64(i - j)]
                    entry += 1
            for d in range(1, order + 1):
                packed[fit, entry + d - 1] = products[0, d]
            half_full = 2 * count >= window - order
            packed[fit, entry + order] = products[0, 0] if half_full else math.nan
        taken = stop
