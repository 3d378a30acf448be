"""The one or two strongest steady rhythms of a window, drawn jointly by Metropolis–Hastings."""

from dataclasses import dataclass

import numpy as np

from monitor.bayes.frequency_search import fit_background, frequency_posterior, whiten
from monitor.bayes.harmonic import fitted_harmonics
from monitor.bayes.metropolis import FrequencyDraws, sample_frequencies
from monitor.history.night import History
from monitor.insights.unavailable import Unavailable
from monitor.insights.window_model import MOST_SAMPLES, top_frequency, window_at
from monitor.settings import Settings

_MOST_RHYTHMS = 2
_LEAST_LOG_ODDS = 5.0
_FEWEST_CYCLES = 2  # anything slower is a drift
_REACH = 1.5  # cycles a window, by which a frequency may move from where it was found
_REMNANT = 0.1  # of a rhythm's amplitude
_BACKGROUND_ORDER = 2


@dataclass(frozen=True)
class WindowRhythms:
    unit: str
    time_s: np.ndarray
    """Of each sample, from the window's end."""
    samples: np.ndarray
    fitted: np.ndarray
    """The sum of the rhythms, at their median frequencies."""
    frequencies: FrequencyDraws


def rhythms_at(
    history: History, label: str, time_s: float, settings: Settings
) -> WindowRhythms | Unavailable:
    """Count the rhythms one by one, and then let their frequencies vary together."""
    if isinstance(window := window_at(history, label, time_s, settings), Unavailable):
        return window
    samples, rate = window[0][-MOST_SAMPLES:], history.layout_of(label).rate
    resolution, top = rate / len(samples), top_frequency(rate)
    slowest, reach = _FEWEST_CYCLES * resolution, _REACH * resolution
    peaks: dict[float, float] = {}  # amplitudes by frequency
    rhythms: list[float] = []
    rest = samples
    for _ in range(_MOST_RHYTHMS + 1):  # one may be a drift
        found = frequency_posterior(rest, rate, (0, top))
        if found is None or found.log_odds < _LEAST_LOG_ODDS:
            break
        beside = [size for peak, size in peaks.items() if abs(peak - found.peak) < 2 * reach]
        if found.amplitude < _REMNANT * max(beside, default=0):
            break  # only what an earlier one's fit left behind
        peaks[float(found.peak)] = float(found.amplitude)
        rhythms = sorted(peak for peak in peaks if peak > slowest)
        rest = samples - fitted_harmonics(samples, rate, list(peaks))
        if len(rhythms) == _MOST_RHYTHMS:
            break
    if not rhythms:
        return Unavailable(f"No steady rhythm stands out in this window of {label}.")

    white = whiten(samples, fit_background(rest[None], _BACKGROUND_ORDER)[0])
    bands = np.add.outer(rhythms, [-reach, reach]).clip(slowest, top)
    draws = sample_frequencies(white, rate, len(rhythms), band=bands)
    return WindowRhythms(
        history.channels[label].shown_unit,
        np.arange(-len(samples), 0) / rate,
        samples,
        fitted_harmonics(samples, rate, np.median(draws.draws, axis=0)),
        draws,
    )
