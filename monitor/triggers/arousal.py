"""Fast detection of arousals, from an AR fit to the last second of EEG and from chin EMG.

Every measure is judged against its own recent level, so none depends on the gain. Spindles,
K-complexes and slow waves raise neither the noise level and fast power together, nor alpha alone.
Brief alpha, as of a slow spindle or after a K-complex, counts only at the high sensitivity.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view

from monitor.bayes.ar_fits import ARFits
from monitor.bayes.sliding_ar import SlidingAR
from monitor.protocol import SENSITIVITIES
from monitor.sleep.events.arousals import CHIN_RISE
from monitor.sleep.staging.measures import RATE

STEP_S = 0.25
SIGNS = ("", "gap", "arousal: alpha", "arousal: fast activity", "arousal: chin EMG")
QUIET, MISSING, ALPHA, FAST, CHIN = range(len(SIGNS))

_HOP = round(STEP_S * RATE)
_ORDER = 12
_BLOCK = 60 * RATE  # samples fitted at a time, which bounds the memory
_BANDS_HZ = ((4, 7), (7.5, 11.75), (12, 16), (19, 45), (30, 45))  # the last: fast, muscle
_FREQUENCIES = np.concatenate([np.arange(4.125, 16, 0.25), np.arange(19.5, 45, 1.5)])
_TO_BANDS = np.transpose([(low < _FREQUENCIES) & (high > _FREQUENCIES) for low, high in _BANDS_HZ])

# The recent level follows the median, by at most this much of a log power in each step.
_DRIFT = 0.005
_SURPRISE = 10.0  # times the variance that the previous fit expected of its errors
_ALPHA_LEAD, _PURE_ALPHA_LEAD = 1.5, 4.0  # over theta and over the spindles' band
# Each criterion: the lowest sensitivity that uses it, its sign, a measure, the ratio of power that
# this must pass, and for how many steps. Set on real sleep: see `scripts/check_triggers.py bursts`.
_CRITERIA = (
    ("low", ALPHA, "pure alpha", 12.0, 8),
    ("low", FAST, "muscle", 10.0, 5),
    ("low", FAST, "sudden", 10.0, 1),
    ("normal", ALPHA, "pure alpha", 12.0, 5),
    ("normal", ALPHA, "alpha", 6.5, 12),
    ("normal", FAST, "muscle", 4.0, 5),
    ("normal", FAST, "broad", 4.0, 5),  # for a recorder that filters out the muscle's band
    ("high", ALPHA, "alpha", 6.5, 2),
    ("high", FAST, "broad", 2.2, 3),
    ("high", FAST, "sudden", 4.0, 1),
)
_SIGNS_GIVEN = np.array(
    [
        sign * (SENSITIVITIES.index(least) <= np.arange(len(SENSITIVITIES)))
        for least, sign, *_ in _CRITERIA
    ]
)
_CHIN_STEPS = 4  # longer than a heartbeat or a twitch


@dataclass(frozen=True)
class Verdicts:
    """What each channel showed in the steps that a push completed."""

    end: np.ndarray
    """`(k,)`: the samples seen at each step's end."""
    signs: np.ndarray
    """`(k, channels, sensitivities)`: indices into `SIGNS`. A higher one misses no more."""


def is_arousal(reason: str) -> bool:
    """Whether a reason for stopping says that the sleeper stirred. Muscle is graded as movement."""
    return reason.startswith("arousal") or reason == "bad signal: movement"


class EegArousals:
    """Judges conditioned EEG at 100 Hz four times a second, whatever the chunk sizes."""

    def __init__(self, n_channels: int) -> None:
        self._steps = _Steps(n_channels, _HOP, _ORDER)
        self._fitter = SlidingAR(n_channels, _ORDER, RATE, _HOP)
        self._fitter.push(np.full((RATE - _HOP, n_channels), np.nan))  # a fit at every step
        self._mean = np.full((1, n_channels, _ORDER), np.nan)
        self._noise = np.full((1, n_channels), np.nan)
        self._levels = _Levels(n_channels * 4)
        self._lasting = _Lasting(n_channels, np.array([steps for *_, steps in _CRITERIA]))

    def push(self, samples: np.ndarray) -> Verdicts:
        """Take `(n, channels)`, NaN where missing."""
        ends, steps = self._steps.push(samples)
        signs = np.empty((*steps.shape[:2], len(SENSITIVITIES)), np.int8)
        for first in range(0, len(steps), _BLOCK // _HOP):
            part = slice(first, first + _BLOCK // _HOP)
            signs[part] = self._judge(steps[part])
        return Verdicts(ends, signs)

    def _judge(self, steps: np.ndarray) -> np.ndarray:
        fresh = steps[..., _ORDER:]
        fits = self._fitter.push(fresh.swapaxes(1, 2).reshape(-1, steps.shape[1]))
        powers = np.moveaxis(fits.spectrum(_FREQUENCIES, RATE) @ _TO_BANDS, 2, 0)
        theta, alpha, sigma, fast, muscle = powers
        rises = self._levels.rises(np.stack([fits.noise_variance, fast, muscle, alpha], axis=2))
        broad, rival = rises[..., :2].min(axis=2), np.maximum(theta, sigma)
        measures = {
            "broad": broad,
            "sudden": broad * (self._surprise(steps, fits) > _SURPRISE),
            "muscle": rises[..., 2],
            "alpha": rises[..., 3] * (alpha > _ALPHA_LEAD * rival),
            "pure alpha": rises[..., 3] * (alpha > _PURE_ALPHA_LEAD * rival),
        }
        passed = np.stack([measures[name] > ratio for _, _, name, ratio, _ in _CRITERIA], axis=2)
        signs = (self._lasting.push(passed)[..., None] * _SIGNS_GIVEN).max(axis=2)
        signs[np.isnan(fresh).any(axis=2)] = MISSING
        return signs

    def _surprise(self, steps: np.ndarray, fits: ARFits) -> np.ndarray:
        """Each step's mean squared error under the fit before it, over that fit's noise."""
        mean = np.concatenate([self._mean, fits.mean])
        noise = np.concatenate([self._noise, fits.noise_variance])
        self._mean, self._noise = mean[-1:], noise[-1:]
        rows = sliding_window_view(steps, _ORDER + 1, axis=2)
        errors = rows[..., -1] - np.vecdot(rows[..., -2::-1], mean[:-1, :, None])
        return np.square(errors).mean(axis=2) / noise[:-1]


class ChinArousals:
    """Judges EMG four times a second. Where it is missing or flat, it is quiet."""

    def __init__(self, n_channels: int, rate: float) -> None:
        self._steps = _Steps(n_channels, round(STEP_S * rate), 1)
        self._levels = _Levels(n_channels)
        self._tense = _Lasting(n_channels, np.full(len(SENSITIVITIES), _CHIN_STEPS))

    def push(self, samples: np.ndarray) -> Verdicts:
        ends, steps = self._steps.push(samples)
        rises = self._levels.rises(np.square(np.diff(steps)).mean(axis=2))
        return Verdicts(ends, np.where(self._tense.push(rises[..., None] > CHIN_RISE), CHIN, QUIET))


class _Steps:
    """Cuts a signal into steps, `(k, channels, lags + hop)`, each with the samples before it."""

    def __init__(self, n_channels: int, hop: int, lags: int) -> None:
        self._hop, self._lags, self._done = hop, lags, 0
        self._waiting = np.full((lags, n_channels), np.nan)

    def push(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        signal = np.concatenate([self._waiting, samples])
        starts = self._hop * np.arange((len(signal) - self._lags) // self._hop)
        steps = signal[starts[:, None] + np.arange(self._lags + self._hop)].swapaxes(1, 2)
        ends = self._done + starts + self._hop
        self._waiting = signal[len(starts) * self._hop :].copy()
        self._done += len(starts) * self._hop
        return ends, steps


class _Lasting:
    """Whether flags, `(k, channels, kinds)`, have each been up for their kind's steps."""

    def __init__(self, n_channels: int, steps: np.ndarray) -> None:
        self._steps, self._run = steps, np.zeros((n_channels, len(steps)), int)

    def push(self, flags: np.ndarray) -> np.ndarray:
        step = np.arange(1, len(flags) + 1)[:, None, None]
        runs = step - np.maximum.accumulate(np.where(flags, -self._run, step))
        if len(runs):
            self._run = runs[-1]
        return runs >= self._steps


class _Levels:
    """The recent level of several powers."""

    def __init__(self, count: int) -> None:
        self._levels, self._counts = np.zeros(count), np.zeros(count)

    def rises(self, powers: np.ndarray) -> np.ndarray:
        """Return each step's powers over their levels before it, or NaN."""
        rises = np.array(powers, order="C").reshape(-1, len(self._levels))
        _follow_medians(rises, self._levels, self._counts, _DRIFT)
        return rises.reshape(powers.shape)


@njit(cache=True, nogil=True)
def _follow_medians(
    powers: np.ndarray, levels: np.ndarray, counts: np.ndarray, drift: float
) -> None:
    for step in range(len(powers)):
        for column in range(len(levels)):
            if not powers[step, column] > 0:
                powers[step, column] = np.nan
                continue
            value = np.log(powers[step, column])
            if counts[column] == 0:
                levels[column] = value
            counts[column] += 1
            rise = value - levels[column]
            powers[step, column] = np.exp(rise)
            limit = max(drift, 2 / counts[column])  # a young level moves faster
            levels[column] += min(max(rise, -limit), limit)
