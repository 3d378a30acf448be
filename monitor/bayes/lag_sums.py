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
from typing import Any

import numpy as np
from numba import njit

from monitor.bayes.vectors import SIMD_WIDTH, load, plus, spread, store, times, whole_vectors

# Rows of a channel's ``sums``: the early part of the newest hop; the whole hops since the stacks
# last turned over; then a slot per hop, holding that hop's sum or, after a turn, its suffix sum.
EARLY, RECENT, SLOTS = 0, 1, 2
# The ring starts with this much padding, so that the vector ending at any sample can be loaded.
PAD = SIMD_WIDTH - 1


def gram_layout(order: int) -> np.ndarray:
    """Where each entry of the packed Gram matrix lies in the flattened ``products``."""
    lags = np.roll(np.arange(order + 1), -1)  # the target, lag 0, comes last
    first, second = lags[np.array(np.tril_indices(order + 1))]
    column = np.abs(first - second) ^ (SIMD_WIDTH - 1)  # in a vector, the longest lag comes first
    return (np.minimum(first, second) * whole_vectors(order + 1) + column).astype(np.uint32)


@njit(cache=True, nogil=True, forceinline=True, fastmath=False)
def _plus_products(total: Any, ring: np.ndarray, channel: int, place: int, lag: int) -> Any:
    """Add one sample's products with the samples ``lag`` … ``lag + SIMD_WIDTH − 1`` before it."""
    sample = spread(ring[np.uint64(channel), np.uint64(PAD + place)])
    return plus(total, times(sample, load(ring, (channel, place - lag))))


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _add_interior(
    ring: np.ndarray,
    stretches: np.ndarray,
    sums: np.ndarray,
    channel: int,
    newest: int,
    order: int,
    start: int,
    stop: int,
) -> None:
    """Add to the early sums the products at the interior samples from ``start`` to ``stop``."""
    window = ring.shape[1] - PAD - 2 * order
    for stretch in range(newest, -1, -1):
        slot = stretch % stretches.shape[1]
        high = min(stop, stretches[channel, slot, 1] - order)
        if high <= start:
            break
        low = max(start, stretches[channel, slot, 0] + order)
        while low < high:
            base = (low - order) % window
            count = min(high - low, window - base)
            if order % SIMD_WIDTH == 0:  # the longest lag would have a vector to itself
                alone = 0.0
                for first in range(np.uint64(PAD + base), np.uint64(PAD + base + count)):
                    alone += ring[channel, first] * ring[channel, first + np.uint64(order)]
                sums[channel, EARLY, order ^ (SIMD_WIDTH - 1)] += alone
            for lag in range(0, order, SIMD_WIDTH):
                total = load(sums, (channel, EARLY, lag))
                for place in range(base + order, base + order + count):
                    total = _plus_products(total, ring, channel, place, lag)
                store(sums, (channel, EARLY, lag), total)
            low += count


@njit(cache=True, nogil=True)
def stack(sums: np.ndarray, channel: int, turn: int) -> None:
    """File the sums of the hop just finished in slot ``turn``; after the last, turn the stack."""
    for lag in range(0, sums.shape[2], SIMD_WIDTH):
        total = load(sums, (channel, EARLY, lag))
        store(sums, (channel, SLOTS + turn, lag), total)
        recent = plus(total, load(sums, (channel, RECENT, lag)))
        if SLOTS + turn == sums.shape[1] - 1:
            recent = spread(0.0)
            for older in range(SLOTS + turn - 1, SLOTS - 1, -1):
                total = plus(total, load(sums, (channel, older, lag)))
                store(sums, (channel, older, lag), total)
        store(sums, (channel, RECENT, lag), recent)


@njit(cache=True, nogil=True)
def _add_ends(
    ring: np.ndarray, channel: int, head: int, tail: int, length: int, products: np.ndarray
) -> None:
    """Add to ``products``, by lag ``i`` and difference ``d``, the rest of a stretch's sums.

    ``head`` and ``tail`` are where the ring holds its first sample and its last ``2M``. Entries
    with ``i + d > M`` gather samples from outside the stretch, and are never read.
    """
    order = len(products) - 1
    for lag in range(0, order + 1, SIMD_WIDTH):
        if length < 2 * order:  # the ends overlap, so sum its few rows directly
            for i in range(order + 1 - lag):
                total = load(products, (i, lag))
                for place in range(head + order - i, head + length - i):
                    total = _plus_products(total, ring, channel, place, lag)
                store(products, (i, lag), total)
            continue
        total = spread(0.0)
        for i in range(1, order + 1 - lag):
            total = _plus_products(total, ring, channel, head + order - i, lag)
            store(products, (i, lag), plus(total, load(products, (i, lag))))
        total = spread(0.0)
        for i in range(order - 1, -1, -1):
            total = _plus_products(total, ring, channel, tail + 2 * order - 1 - i, lag)
            if i + lag <= order:
                store(products, (i, lag), plus(total, load(products, (i, lag))))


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
    flat_products: np.ndarray,
    layout: np.ndarray,
    packed: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Take in ``samples``, and write the Gram matrix and row count of each completed window.

    ``ring`` holds the last ``window`` samples, its start repeated at its end so that short spans
    never wrap. ``stretches`` is a ring of (start, stop) of the finite stretches long enough to
    hold a row, and ``newest`` numbers the one still open.
    """
    n_channels, order = ring.shape[0], len(products) - 1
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
                ring[channel, np.uint64(PAD + place)] = value
                if place < 2 * order:
                    ring[channel, PAD + place + window] = value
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
                    for lag in range(0, order + 1, SIMD_WIDTH):
                        store(sums, (channel, EARLY, lag), spread(0.0))
                low, high = (low + early, low + hop) if is_rest else (low, low + early)
                _add_interior(ring, stretches, sums, channel, newest[channel], order, low, high)
                if is_rest:
                    stack(sums, channel, part // 2 % whole_hops)

            oldest = SLOTS + last_hop % (sums.shape[1] - SLOTS)
            for lag in range(0, order + 1, SIMD_WIDTH):
                total = plus(load(sums, (channel, oldest, lag)), load(sums, (channel, RECENT, lag)))
                total = plus(total, load(sums, (channel, EARLY, lag)))
                for i in range(order + 1 - lag):
                    store(products, (i, lag), total)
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

            fit = k * n_channels + channel
            rows[fit] = count
            for entry in range(len(layout)):
                packed[fit, entry] = flat_products[layout[entry]]
            if 2 * count < window - order:
                packed[fit, -1] = math.nan
        taken = stop
