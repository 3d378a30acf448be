"""The breathing rate of a belt or airflow signal, from the harmonic model."""

from dataclasses import dataclass

import numpy as np

from monitor.bayes.frequency_search import frequency_posterior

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
    """Return the rate of about half a minute of signal, or None if no steady rhythm stands out.

    The samples are first averaged down to about 2 Hz: the model takes each as fresh evidence, so a
    faster signal would only shrink the interval.
    """
    group = max(1, round(rate / _MODEL_RATE))
    belt = np.asarray(belt, dtype=float)[: len(belt) // group * group]
    belt, rate = belt.reshape(-1, group).mean(axis=1), rate / group
    present = np.isfinite(belt)
    if rate < MIN_RATE or present.sum() < rate * WINDOW_S / 2 or not np.ptp(belt[present]):
        return None
    trend = np.vander(np.linspace(-1, 1, len(belt)), _TREND_DEGREE + 1)
    belt = belt - trend @ np.linalg.lstsq(trend[present], belt[present])[0]
    band = BAND_HZ[0], min(BAND_HZ[1], 0.45 * rate)
    posterior = frequency_posterior(belt, rate, band, whitening_order=0)
    if posterior is None or posterior.log_odds < _LEAST_LOG_ODDS:
        return None
    low, high = posterior.interval()
    if not low <= posterior.peak <= high or posterior.peak < band[0] + 0.5 * rate / len(belt):
        return None  # the skirt of something slower, such as a movement
    return BreathingRate(*(60 * float(hertz) for hertz in (posterior.mean, low, high)))
