"""Fitting a multichannel autoregression, to one stretch of signal or on a sliding window."""

import numpy as np
from numpy.typing import ArrayLike

from monitor.bayes.lag_sums import SLOTS
from monitor.bayes.multichannel_fits import MultichannelFits
from monitor.bayes.multichannel_sums import advance
from monitor.bayes.vectors import aligned_zeros, whole_vectors
from monitor.bayes.windows import as_samples, check_counts, check_memory, completed_windows
from monitor.errors import InputError

_BLOCK = 64  # rows laid out at a time


class SlidingMultichannelAR:
    """The exact joint posterior of the last ``window`` samples, every ``hop`` samples.

    As in `SlidingAR`, sums are kept by hop and never subtracted, rows that touch a non-finite
    sample are left out, and results do not depend on the chunk sizes. A window is invalid if it
    has under half of its rows, or if any channel is flat or a combination of the others.
    """

    def __init__(
        self, n_channels: int, order: int, window: int, hop: int, *, intercept: bool = True
    ) -> None:
        check_counts(n_channels=n_channels, order=order, window=window, hop=hop)
        self.n_channels, self.order = int(n_channels), int(order)
        self.window, self.hop = int(window), int(hop)
        self._columns = self.n_channels * self.order + bool(intercept)
        needed, rows = self._columns + self.n_channels + 2, self.window - self.order
        if rows < needed:
            raise InputError(
                f"{window} samples are too few for {n_channels} channels at order {order}; "
                f"use at least {order + needed}, fewer channels or a lower order."
            )
        size, slots = 1 + self.n_channels * (self.order + 1), SLOTS + max(1, rows // self.hop)
        width = whole_vectors(size)
        check_memory((slots + 3) * size * width)
        self._sizes = rows, self.hop, max(needed, (rows + 1) // 2), bool(intercept)
        self._state = (
            aligned_zeros(size, slots, width),
            aligned_zeros(_BLOCK, width),
            aligned_zeros(size, width),
            aligned_zeros(size, width),
        )
        self._pending: list[np.ndarray] = []
        self._pending_from = self._seen = self._completed = 0

    def push(self, samples: ArrayLike) -> MultichannelFits:
        """Take (n_samples, n_channels), and return the fits of every window they complete."""
        samples = as_samples(samples, self.n_channels)
        self._seen += len(samples)
        first = self._completed
        self._completed = completed_windows(self._seen, self.window, self.hop)
        n, k, columns = self._completed - first, self.n_channels, self._columns
        end = self.window + first * self.hop
        results = (
            np.empty(n, dtype=np.int64),
            np.empty((n, k, columns)),
            np.empty((n, columns, columns)),
            np.empty((n, k, k)),
        )
        if n:
            held = np.concatenate([*self._pending, samples])
            advance(held.ravel(), self._pending_from, first, *self._sizes, *self._state, *results)
            next_row = end + (n - 1) * self.hop - self.order
            self._pending = [held[next_row - self._pending_from :].copy()]
            self._pending_from = next_row
        else:
            self._pending.append(samples.copy())
        return MultichannelFits(self.order, np.arange(end, end + n * self.hop, self.hop), *results)


def fit_multichannel(signals: ArrayLike, order: int, *, intercept: bool = True) -> MultichannelFits:
    """Fit all of ``signals`` (samples, channels). Without an intercept, remove the means first."""
    signals = np.asarray(signals, dtype=float)
    if signals.ndim != 2 or not signals.size:
        raise InputError(f"The signals have shape {signals.shape}; give (samples, channels).")
    n, n_channels = signals.shape
    return SlidingMultichannelAR(n_channels, order, n, n, intercept=intercept).push(signals)[0]
