"""Fitting a multichannel autoregression, to one stretch of signal or on a sliding window."""

import numpy as np
from numpy.typing import ArrayLike

from monitor.bayes.factor import SINGULAR
from monitor.bayes.multichannel_fits import MultichannelFits
from monitor.bayes.windows import as_samples, check_counts, check_memory, completed_windows
from monitor.errors import InputError

__all__ = ["MultichannelFits", "SlidingMultichannelAR", "fit_multichannel"]

_BLOCK = 2048  # rows laid out at a time


class SlidingMultichannelAR:
    """The exact joint posterior of the last ``window`` samples, every ``hop`` samples.

    As in `SlidingAR`, sums are kept by hop and never subtracted, rows that touch a non-finite
    sample are left out, and results do not depend on the chunk sizes. A window is invalid if it
    has under half of its rows, or if any channel is flat or a combination of the others.
    """

    def __init__(
        self, n_channels: int, order: int, window: int, hop: int, *, intercept: bool = True
    ) -> None:
        from scipy.linalg import blas, lapack

        check_counts(n_channels=n_channels, order=order, window=window, hop=hop)
        self._columns = n_channels * order + intercept
        self._least_rows = self._columns + n_channels + 2
        if window < order + self._least_rows:
            raise InputError(
                f"{window} samples are too few for {n_channels} channels at order {order}; "
                f"use at least {order + self._least_rows}, fewer channels or a lower order."
            )
        self.n_channels, self.order, self.window, self.hop = n_channels, order, window, hop
        self._blas, self._lapack, self._first_column = blas, lapack, 0 if intercept else 1
        whole_hops, self._early_rows = divmod(window - order, hop)
        size = 1 + n_channels * (order + 1)
        check_memory((whole_hops + 8) * size**2)
        # A two-stack aggregate: a slot holds its hop's sum, or after a turn, its suffix sum.
        # Only lower triangles are kept, in the column order that LAPACK wants.
        self._slots = list(np.zeros((whole_hops, size, size)).mT)
        self._recent, self._early = np.zeros((2, size, size)).mT
        self._rows, self._has_gaps = np.ones((min(hop, window, _BLOCK), size)), False
        self._pending: list[np.ndarray] = []
        self._pending_start = self._seen = self._completed = 0

    def push(self, samples: ArrayLike) -> MultichannelFits:
        """Take (n_samples, n_channels), and return the fits of every window they complete."""
        samples = as_samples(samples, self.n_channels)
        self._seen += len(samples)
        first, self._completed = (
            self._completed,
            completed_windows(self._seen, self.window, self.hop),
        )
        n, k, columns = self._completed - first, self.n_channels, self._columns
        end = self.window + first * self.hop
        fits = MultichannelFits(
            self.order,
            np.arange(end, end + n * self.hop, self.hop),
            np.empty(n, dtype=np.int64),
            np.empty((n, k, columns)),
            np.empty((n, columns, columns)).mT,
            np.empty((n, k, k)),
        )
        if not n:
            self._pending.append(samples.copy())
            return fits
        held = np.concatenate([*self._pending, samples])
        self._has_gaps = not np.isfinite(held).all()
        for index in range(n):
            self._solve(self._window_gram(held, first + index), fits, index)
        next_row = end + (n - 1) * self.hop - self.order
        self._pending = [held[next_row - self._pending_start :].copy()]
        self._pending_start = next_row
        return fits

    def _window_gram(self, held: np.ndarray, window: int) -> np.ndarray:
        """Sum the rows that this window adds. Each hop has an early part, which ends a window."""
        n_slots, early = len(self._slots), self._early_rows
        for hop in range(window + n_slots if window else 0, window + n_slots + 1):
            start = hop * self.hop - self._pending_start
            if hop and n_slots:
                turn = (hop - 1) % n_slots
                self._add_rows(self._early, held, start - self.hop + early, start)
                self._recent += self._early
                self._slots[turn], self._early = self._early, self._slots[turn]
                if turn == n_slots - 1:
                    for older in range(turn - 1, -1, -1):
                        self._slots[older] += self._slots[older + 1]
                    self._recent.fill(0)
            self._early.fill(0)
            self._add_rows(self._early, held, start, start + early)
        gram = self._recent + self._early
        if n_slots:
            gram += self._slots[window % n_slots]
        return gram

    def _add_rows(self, gram: np.ndarray, held: np.ndarray, start: int, stop: int) -> None:
        """Add to ``gram`` the rows [1, x[t − order], …, x[t]] that begin at start … stop."""
        for first in range(start, stop, _BLOCK):
            rows = self._rows[: stop - first]
            shape = len(rows), len(gram) - 1
            rows[:, 1:] = np.ndarray(shape, float, held, first * held.strides[0], held.strides)
            if self._has_gaps:
                rows = rows[np.isfinite(rows).all(axis=1)]
            if len(rows):
                self._blas.dsyrk(1.0, rows.T, 1.0, gram, lower=True, overwrite_c=True)

    def _solve(self, gram: np.ndarray, fits: MultichannelFits, index: int) -> None:
        fits.rows[index] = rows = int(gram[0, 0])
        gram, m = gram[self._first_column :, self._first_column :], self._columns
        root, failed = self._lapack.dpotrf(gram, lower=True)
        enough = rows >= self._least_rows and 2 * rows >= self.window - self.order
        if failed or not enough or not (root.diagonal() ** 2 > SINGULAR * gram.diagonal()).all():
            fits.weights[index] = fits.inverse_root[index] = fits.residual[index] = np.nan
            return
        fits.inverse_root[index] = inverse = self._lapack.dtrtri(root[:m, :m], lower=True)[0]
        noise_root = root[m:, m:]
        fits.weights[index], fits.residual[index] = (
            root[m:, :m] @ inverse,
            noise_root @ noise_root.T,
        )


def fit_multichannel(signals: ArrayLike, order: int, *, intercept: bool = True) -> MultichannelFits:
    """Fit all of ``signals`` (samples, channels). Without an intercept, remove the means first."""
    signals = np.asarray(signals, dtype=float)
    if signals.ndim != 2 or not signals.size:
        raise InputError(f"The signals have shape {signals.shape}; give (samples, channels).")
    n, n_channels = signals.shape
    return SlidingMultichannelAR(n_channels, order, n, n, intercept=intercept).push(signals)[0]
