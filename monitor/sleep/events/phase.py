"""The slow wave's phase ahead of time, from the predictive distribution of an autoregression.

The phase is that of a linear filter of the past and the future. Given the fit's mean, the future
is Gaussian, so the filter's output is too: its mean is a weighted sum of past samples, and its
error a weighted sum of innovations to come.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view

from monitor.bayes.sliding_ar import SlidingAR
from monitor.errors import InputError
from monitor.signals.conditioning import Conditioner
from monitor.sleep.events.buffers import Blocks, Recent
from monitor.sleep.events.filters import correlate, phase_taps

TOLERANCE_DEG = 45.0
CONFIDENCE = 0.8
"""The least probability of being within the tolerance at which a target counts as reached."""
MAX_LEAD_S = 1.0
MIN_RATE = 20.0

_MODEL_RATE = 128.0  # faster samples are averaged in blocks to about this rate
_HIGHPASS_HZ = 0.1
# In N2, orders from 24 to 256 and windows from 30 to 300 s did equally well. A short window
# starts soonest, at half its length, and is soonest rid of an artefact.
_ORDER, _WINDOW_S, _REFIT_S = 48, 40, 2


@dataclass(frozen=True)
class Forecast:
    """The slow wave's analytic signal, `lead_s` after each of some samples. NaN is unknown."""

    index: np.ndarray
    """`(k,)`: the last sample that each forecast used, counted from the predictor's first."""
    mean: np.ndarray
    """`(k,)`, complex, in the signal's unit. Its angle is the phase: 0 at the positive peak."""
    previous: np.ndarray
    """`(k,)`: the mean of the forecast before each."""
    variance: np.ndarray
    """`(k,)`: the mean of the error's squared magnitude."""
    pseudo_variance: np.ndarray
    """`(k,)`: the mean of the error's square, which says in which direction it is greatest."""

    @property
    def phase_deg(self) -> np.ndarray:
        return np.angle(self.mean, deg=True)

    def reaching(self, target_deg: float, confidence: float = CONFIDENCE) -> np.ndarray:
        """Return the rows at which the phase comes up to a target, surely enough to act on."""
        turn = np.exp(-1j * math.radians(target_deg))
        now, before = self.mean * turn, self.previous * turn
        rows = np.flatnonzero((before.imag < 0) & (now.imag >= 0) & (now.real > 0))
        return rows[self.probability(rows, target_deg) >= confidence] if len(rows) else rows

    def probability(self, rows: np.ndarray, target_deg: float) -> np.ndarray:
        """A lower bound on each row's probability of being within `TOLERANCE_DEG` of a target."""
        # The sector is where two half-planes meet. These turn their normals to the real axis.
        turns = np.exp(-1j * np.radians(target_deg + np.array([[1], [-1]]) * (90 - TOLERANCE_DEG)))
        spread = np.sqrt(self.variance[rows] + (self.pseudo_variance[rows] * turns**2).real)
        outside = np.vectorize(math.erfc, [float])((self.mean[rows] * turns).real / spread) / 2
        return np.maximum(1 - outside.sum(axis=0), 0)


class PhasePredictor:
    """Forecasts from one channel's raw samples as they come, about 128 times a second at most.

    It starts after 20 s of signal, and pauses for 3 s after a missing sample.
    """

    def __init__(self, rate: float, lead_s: float) -> None:
        if not 0 <= lead_s <= MAX_LEAD_S:
            raise InputError(
                f"the phase is predicted 0 to {MAX_LEAD_S:g} s ahead, not {lead_s:g} s"
            )
        if rate < MIN_RATE:
            raise InputError(f"the phase needs {MIN_RATE:g} Hz or more, not {rate:g} Hz")
        self._conditioner = Conditioner(
            rate, rate, highpass=_HIGHPASS_HZ, mains=(), remove_jumps=[True]
        )
        self._blocks = Blocks(block := max(1, round(rate / _MODEL_RATE)))
        model_rate = rate / block
        taps = phase_taps(model_rate, _HIGHPASS_HZ, lead_s + (block - 1) / 2 / rate)
        self._past, self._future = np.split(taps, [len(taps) // 2 + 1])
        self._recent = Recent(len(self._past) - 1)
        self._hop = round(_REFIT_S * model_rate)
        window = _WINDOW_S // _REFIT_S * self._hop
        self._fitter = SlidingAR(1, _ORDER, window, self._hop)
        self._fitter.push(np.full(window, np.nan))  # so that a fit comes before the window is full
        self._adopt(np.full(_ORDER, np.nan), math.nan)
        self._last = complex(math.nan)

    def push(self, samples: np.ndarray) -> Forecast:
        """Take `(n,)` samples, NaN where missing."""
        conditioned = self._conditioner.push(samples[:, None])[0][:, 0]
        fresh = self._blocks.push(conditioned).mean(axis=1)
        first, signal = self._recent.end, self._recent.push(fresh)
        fits = self._fitter.push(fresh)
        mean, pseudo_variance = np.empty((2, len(fresh)), complex)
        variance = np.empty(len(fresh))
        refits = range(self._hop - first % self._hop, len(fresh) + 1, self._hop)
        for fit, (start, stop) in enumerate(zip([0, *refits], [*refits, len(fresh)], strict=True)):
            past = signal[start : stop + len(self._past) - 1]
            mean.real[start:stop], mean.imag[start:stop] = (
                correlate(past, w) for w in self._weights
            )
            variance[start:stop], pseudo_variance[start:stop] = self._errors
            if fit < len(refits):
                self._adopt(fits.mean[fit, 0], fits.noise_variance[fit, 0])
        means = np.append(self._last, mean)
        self._last = means[-1]
        index = (first + np.arange(1, len(fresh) + 1)) * self._blocks.length - 1
        return Forecast(index, mean, means[:-1], variance, pseudo_variance)

    def _adopt(self, coefficients: np.ndarray, noise_variance: float) -> None:
        """Move the weights of the samples to come onto the past ones that predict them."""
        gains = _innovation_gains(self._future, coefficients)
        ahead = sliding_window_view(np.append(coefficients, np.zeros(_ORDER - 1)), _ORDER)
        weights = self._past.copy()
        weights[: -_ORDER - 1 : -1] += (ahead * gains[:_ORDER]).sum(axis=1)
        self._weights = weights.real.copy(), weights.imag.copy()
        self._errors = noise_variance * np.sum(abs(gains) ** 2), noise_variance * np.sum(gains**2)


@njit(cache=True, nogil=True)
def _innovation_gains(weights: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """What each coming innovation adds to a weighted sum of the coming samples."""
    gains = weights.copy()
    for step in range(len(gains) - 2, -1, -1):
        for lag in range(min(len(coefficients), len(gains) - 1 - step)):
            gains[step] += coefficients[lag] * gains[step + lag + 1]
    return gains
