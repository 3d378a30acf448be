"""Bayesian autoregression on a sliding window, for many channels at once."""

import numpy as np
from numpy.typing import ArrayLike

from monitor.bayes.ar_fits import ARFits
from monitor.bayes.factor import factorise, packed_size, summarise, workspace
from monitor.bayes.lag_sums import PAD, SLOTS, advance, gram_layout
from monitor.bayes.vectors import SIMD_WIDTH, aligned_zeros, whole_vectors
from monitor.bayes.windows import as_samples, check_counts, check_memory, completed_windows
from monitor.errors import InputError


class SlidingAR:
    """The exact posterior of each channel's last ``window`` samples, every ``hop`` samples.

    The signal is fitted as given, so remove any offset first. Non-finite samples are missing:
    the rows that touch one are left out, and a window left with under half of its rows is
    invalid, as is a flat or purely sinusoidal one. Results do not depend on the chunk sizes.
    """

    def __init__(self, n_channels: int, order: int, window: int, hop: int) -> None:
        check_counts(n_channels=n_channels, order=order, window=window, hop=hop)
        n_channels, order, window, hop = map(int, (n_channels, order, window, hop))
        if window <= 2 * order + 2:
            raise InputError(
                f"A window of {window} samples is too short for order {order}; "
                f"use at least {2 * order + 3} samples, or a lower order."
            )
        self.n_channels, self.order, self.window, self.hop = n_channels, order, window, hop
        slots = SLOTS + max(1, (self.window - 2 * self.order) // self.hop)
        self._packed_size, lags = packed_size(self.order), whole_vectors(self.order + 1)
        check_memory(
            self.n_channels * (2 * self.window + slots * lags)
            + (self.n_channels + SIMD_WIDTH) * self._packed_size
        )
        self._seen = self._completed = 0
        products = aligned_zeros(order + 1, lags)
        self._state = (
            np.zeros((n_channels, PAD + window + 2 * order)),
            np.zeros((n_channels, window // (order + 1) + 4, 2), dtype=np.int64),
            np.zeros(n_channels, dtype=np.int64),
            aligned_zeros(n_channels, slots, lags),
            products,
            products.ravel(),
            gram_layout(order),
        )
        self._workspace = workspace(order)
        self._no_statistics = np.empty((0, self._packed_size)), np.empty(0, dtype=np.int64)
        self._no_fits = self._posteriors(*self._no_statistics, first=0)

    def push(self, samples: ArrayLike) -> ARFits:
        """Take (n_samples, n_channels), and return the fits of every window they complete."""
        samples = as_samples(samples, self.n_channels)
        if not samples.flags.writeable:  # Numba would compile again for a read-only array
            samples = samples.copy()
        seen, first = self._seen + len(samples), self._completed
        completed = completed_windows(seen, self.window, self.hop)
        n_fits = (completed - first) * self.n_channels
        packed, rows = self._no_statistics
        if n_fits:
            packed, rows = np.empty((n_fits, self._packed_size)), np.empty(n_fits, dtype=np.int64)
        advance(samples, self._seen, first, self.window, self.hop, *self._state, packed, rows)
        self._seen, self._completed = seen, completed
        return self._posteriors(packed, rows, first) if n_fits else self._no_fits

    def _posteriors(self, packed: np.ndarray, rows: np.ndarray, first: int) -> ARFits:
        n_fits = len(rows)
        order = np.empty(n_fits, dtype=np.int64)
        order.fill(self.order)
        mean, std = np.empty((n_fits, self.order)), np.empty((n_fits, self.order))
        noise_variance = np.empty(n_fits)
        if n_fits:
            factorise(packed, self.order, self._workspace)
            summarise(packed, rows, order, mean, std, noise_variance)
        k, channels = n_fits // self.n_channels, self.n_channels
        end = self.window + first * self.hop
        return ARFits(
            mean.reshape(k, channels, self.order),
            std.reshape(k, channels, self.order),
            noise_variance.reshape(k, channels),
            rows.reshape(k, channels),
            order.reshape(k, channels),
            packed.reshape(k, channels, self._packed_size),
            np.arange(end, end + k * self.hop, self.hop),
        )
