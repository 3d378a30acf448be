"""The night's spectrum over time, from an autoregression on each few seconds."""

import numpy as np

from monitor.bayes.sliding_ar import SlidingAR
from monitor.history.night import History
from monitor.insights.tracker import Tracker
from monitor.pipeline.results import Layout

ORDER = 16
BINS = 120
TOP_HZ = 30.0
# Slow signals get longer steps, so that a window still holds enough samples for the order.
_FEWEST_STEP_SAMPLES = 100


class Spectrogram(Tracker):
    """A column every `step_s` seconds, fitted to the two steps that end at its time.

    While another thread updates, `rows` gives `time_s` and `decibels` as a matching pair.
    """

    def __init__(self, history: History, label: str, *, step_s: float = 5.0) -> None:
        super().__init__(history, label)
        self._step_s = step_s
        self.frequencies = np.empty(0)
        """`(BINS,)` in Hz: the middles of equal bins from 0 to 30 Hz, or to half the rate."""

    @property
    def time_s(self) -> np.ndarray:
        """`(k,)`: each window's end. They are evenly spaced, and the first is one step."""
        return self.rows[0]

    @property
    def decibels(self) -> np.ndarray:
        """`(k, BINS)`: power density in dB of the unit squared per Hz, NaN where there is none."""
        return self.rows[1]

    def plan(self, layout: Layout) -> tuple[int, int, int]:
        self.frequencies = (np.arange(BINS) + 0.5) * min(TOP_HZ, layout.rate / 2) / BINS
        step = max(round(self._step_s * layout.rate), _FEWEST_STEP_SAMPLES)
        return 2 * step, step, BINS

    def measure(self, samples: np.ndarray, window: int, step: int, layout: Layout) -> np.ndarray:
        fits = SlidingAR(1, ORDER, window, step).push(samples)
        return 10 * np.log10(fits.spectrum(self.frequencies, layout.rate)[:, 0])
