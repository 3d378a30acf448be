"""The breathing rate of a belt or airflow signal, from the harmonic model."""

from dataclasses import dataclass

import numpy as np

from monitor.bayes.frequency_search import frequency_posteriors
from monitor.bayes.linear import fit_linear

WINDOW_S = 30.0
MIN_RATE = 1.0
BAND_HZ = (0.1, 0.6)
"""6 to 36 breaths a minute. Any higher, and the pulse in a still belt would pass for breath."""

_MODEL_RATE = 2.0
_LEAST_LOG_ODDS = 3.0
_TREND_DEGREE = 3


@dataclass(frozen=True)
class BreathingRate:
    """Breaths a minute, and their 95% interval."""

    per_minute: float
    low: float
    high: float


def breathing_rate(belt: np.ndarray, rate: float) -> BreathingRate | None:
    """Return the rate of about half a minute of signal, or None if no steady rhythm stands out."""
    row = breathing_rates(np.asarray(belt)[None], rate)[0]
    return BreathingRate(*row.tolist()) if np.isfinite(row[0]) else None


def breathing_rates(windows: np.ndarray, rate: float) -> np.ndarray:
    """Return `(windows, 3)`: the fields of each window's `BreathingRate`, or NaN.

    The samples are first averaged down to about 2 Hz: the model takes each as fresh evidence, so a
    faster signal would only shrink the interval.
    """
    group = max(1, round(rate / _MODEL_RATE))
    rate, length = rate / group, windows.shape[1] // group
    fewest = rate * WINDOW_S / 2
    if rate < MIN_RATE or length < fewest:
        return np.full((len(windows), 3), np.nan)
    belts = windows[:, : length * group].reshape(-1, length, group).mean(axis=2, dtype=float)
    trend = np.vander(np.linspace(-1, 1, length), _TREND_DEGREE + 1)
    fits = fit_linear(trend, belts)  # NaN for a flat belt
    band = BAND_HZ[0], min(BAND_HZ[1], 0.45 * rate)
    found = frequency_posteriors(belts - fits.mean @ trend.T, rate, band, whitening_order=0)
    low, high = found.interval()
    steady = (fits.rows >= fewest) & (found.log_odds >= _LEAST_LOG_ODDS)
    # A peak at the edge is the skirt of something slower, such as a movement.
    steady &= (found.peak >= np.maximum(low, band[0] + 0.5 * rate / length)) & (found.peak <= high)
    return 60 * np.where(steady, [found.mean, low, high], np.nan).T
