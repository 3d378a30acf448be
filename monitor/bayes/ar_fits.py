"""What the posterior of an autoregression says about the signal: its spectrum and its poles."""

from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import NormalDist
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from monitor.bayes.distributions import Interval, tail
from monitor.bayes.linear import LinearFits
from monitor.bayes.windows import check_counts, check_rate
from monitor.errors import InputError

_BLOCK = 2**16  # spectrum values computed at a time, so that they stay in the cache


@dataclass(frozen=True, eq=False)
class ARFits(LinearFits):
    """Posteriors of ``x[t] = Σₖ bₖ x[t−k] + e``, by window and channel, lag 1 first.

    Indexing selects windows, then channels: ``fits[mask]``, ``fits[-1]``, ``fits[-1, 0]``.
    The row that `predictive` takes is the latest samples, newest first.
    """

    end: np.ndarray  # (windows,), samples seen at each window's end

    def __getitem__(self, key: Any) -> Self:
        chosen = super().__getitem__(key)
        if np.ndim(self.end) == 0:
            return chosen
        windows = key[0] if isinstance(key, tuple) else key
        if np.ndim(windows) == 2 and np.asarray(windows).dtype == bool:
            windows = np.nonzero(windows)[0]
        return replace(chosen, end=self.end[windows])

    def spectrum(self, frequencies: ArrayLike, rate: float) -> np.ndarray:
        """One-sided power density at the posterior means, (..., frequencies), in unit²/Hz."""
        delays = lag_phasors(frequencies, rate, self.mean.shape[-1])
        cosines, sines = delays.real.copy(), delays.imag.copy()
        mean = self.mean.reshape(-1, len(delays))
        level = np.reshape(2 / rate * self.noise_variance, (-1, 1))
        power = np.empty((len(mean), delays.shape[1]))
        step = 1 + _BLOCK // (1 + delays.shape[1])
        for start in range(0, len(mean), step):
            part = slice(start, start + step)
            real, imaginary = mean[part] @ cosines, mean[part] @ sines
            real -= 1
            real *= real
            imaginary *= imaginary
            real += imaginary
            np.divide(level[part], real, out=power[part])
        return power.reshape(*self.mean.shape[:-1], delays.shape[1])

    def spectrum_band(self, frequencies: ArrayLike, rate: float, level: float = 0.95) -> Interval:
        """Pointwise credible band of `spectrum`, by the delta method on its logarithm."""
        delays = lag_phasors(frequencies, rate, self.mean.shape[-1])
        with np.errstate(invalid="ignore"):  # complex division warns of an invalid fit's NaN
            gradient = 2 * (delays / (1 - self.mean @ delays)[..., None, :]).real
        spread = np.square(self.inverse_root() @ gradient).sum(axis=-2)
        variance = np.asarray(self.noise_variance)[..., None] * spread
        variance += 2 / self._safe_dof[..., None]
        width = np.exp(-NormalDist().inv_cdf(tail(level)) * np.sqrt(variance))
        power = self.spectrum(frequencies, rate)
        return power / width, power * width

    def poles(self) -> np.ndarray:
        """Poles at the posterior mean, (..., order), largest first; zero for unused lags.

        A pole ``r exp(iθ)`` is a rhythm at ``θ rate / 2π``, the sharper the nearer ``r`` is to 1.
        """
        order, valid = self.mean.shape[-1], self.valid[..., None]
        companion = np.zeros((*self.mean.shape, order)) + np.eye(order, k=-1)
        companion[..., 0, :] = np.where(valid, self.mean, 0)
        poles = np.linalg.eigvals(companion).astype(complex)
        poles = np.take_along_axis(poles, np.argsort(-abs(poles), stable=True), axis=-1)
        return np.where(valid, poles, np.nan)


def lag_phasors(frequencies: ArrayLike, rate: float, order: int) -> np.ndarray:
    """``exp(−2πi f k / rate)`` for lags ``k`` = 1 … order, (order, frequencies)."""
    check_rate(rate)
    return _phasors(np.asarray(frequencies, dtype=float).tobytes(), float(rate), order)


@lru_cache(maxsize=4)  # the stager asks for the same grid every second
def _phasors(frequencies: bytes, rate: float, order: int) -> np.ndarray:
    lags = np.arange(1, order + 1)[:, None]
    phasors = np.exp(-2j * np.pi / rate * lags * np.frombuffer(frequencies))
    phasors.flags.writeable = False
    return phasors


def lagged(signal: ArrayLike, order: int) -> tuple[np.ndarray, np.ndarray]:
    """The design (rows, order), lag 1 first, and the target (rows,) of an autoregression.

    A signal of shape (samples, channels) gives (rows, channels, order) and (rows, channels).
    """
    signal = np.asarray(signal, dtype=float)
    check_counts(order=order)
    if len(signal) <= order:
        raise InputError(
            f"Order {order} cannot be fitted to {len(signal)} samples; give more samples than that."
        )
    rows = sliding_window_view(signal, order + 1, axis=0)
    return rows[..., -2::-1], rows[..., -1]
