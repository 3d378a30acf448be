"""The sleeper's own alpha and spindle frequencies.

The most sinusoidal 1.5 s of each epoch is whitened by the epoch's AR(2) fit, and the harmonic model
says whether it holds a burst, and at what frequency. The sleeper's figure is their median.
"""

from dataclasses import dataclass

import numpy as np

from monitor.bayes.distributions import Z_95
from monitor.bayes.frequency_search import fit_background, frequency_posteriors, whiten
from monitor.bayes.harmonic import harmonic_design
from monitor.insights.track import Track
from monitor.insights.tracker import Tracker
from monitor.insights.unavailable import Unavailable
from monitor.pipeline.results import Layout
from monitor.sleep.events.spindles import SIGMA_HZ
from monitor.sleep.stages import EPOCH_S, N2, N3, UNKNOWN, likeliest

MIN_RATE = 40.0
NO_EEG = Unavailable("There is no EEG channel.")

_BURSTS_AN_EPOCH = 20
_SCREEN_HZ = np.arange(8.0, 16.1, 0.4)
_SEARCH_HZ = (7.5, 16.5)
_LEAST_LOG_ODDS = 6.0  # 20 to 1, after allowing for the choice of one piece among twenty
_LEAST_GAIN = 12.0  # a piece that screens lower has next to no chance of those odds
_RINGING_RADIUS = 0.85  # of the background's poles
_FEWEST_BURSTS = 6  # fewer give no 95% interval
_ALPHA_HZ, _DIVIDE_HZ = (8.0, 13.0), 11.5


@dataclass(frozen=True)
class Rhythm:
    """The median frequency of a rhythm's bursts, with its 95% interval, in Hz."""

    name: str
    """`Alpha` or `Spindle`."""
    frequency: float
    low: float
    high: float
    bursts: Track
    """Each burst's own frequency and 95% interval, at the end of its epoch."""


class Rhythms(Tracker):
    """A row for each epoch: the mean and deviation of its burst's frequency, or NaN."""

    def plan(self, layout: Layout) -> tuple[int, int, int]:
        epoch = max(1, round(EPOCH_S * layout.rate))
        return epoch, epoch, 2

    def measure(self, samples: np.ndarray, window: int, step: int, layout: Layout) -> np.ndarray:
        epochs, length = samples.reshape(-1, window), window // _BURSTS_AN_EPOCH
        pieces = epochs[:, : _BURSTS_AN_EPOCH * length].reshape(len(epochs), -1, length)
        background = fit_background(epochs, 2)
        if (ringing := background[:, 1] < -(_RINGING_RADIUS**2)).any():
            # A rhythm that fills the epoch would be notched out; order 1 has no notch.
            background[ringing] = fit_background(epochs[ringing], 1) * [1, 0]
        white = whiten(pieces, background[:, None].astype(np.float32))

        waves = harmonic_design(white.shape[2], layout.rate, _SCREEN_HZ).astype(np.float32)
        sums = (white.reshape(-1, len(waves)) @ waves).view(np.complex64)
        power = np.abs(sums).max(axis=1).reshape(len(epochs), -1) ** 2
        gain = np.nan_to_num(power / (np.vecdot(white, white) + 1e-30))

        rows = np.full((len(epochs), 2), np.nan)
        if len(likely := np.flatnonzero(gain.max(axis=1) > _LEAST_GAIN)):
            best = white[likely, gain[likely].argmax(axis=1)]
            found = frequency_posteriors(best, layout.rate, _SEARCH_HZ, whitening_order=0)
            bursts = found.log_odds > _LEAST_LOG_ODDS
            rows[likely[bursts]] = np.column_stack([found.mean, found.std])[bursts]
        return rows

    def between(
        self, start_s: float = 0.0, end_s: float = np.inf
    ) -> tuple[Rhythm, ...] | Unavailable:
        """The rhythms with enough bursts in a span. The stage, if known, tells the two apart."""
        if (rate := self.history.layout_of(self.label).rate) < MIN_RATE:
            return Unavailable(f"{rate:g} Hz is too slow for alpha and spindles.")
        self.update()
        time_s, rows = self.rows
        mean, deviation = rows.T.astype(float)
        stages = np.full(len(time_s), UNKNOWN)
        staged = likeliest(self.history.epoch_probabilities())[: len(stages)]
        stages[: len(staged)] = staged
        deep = np.where(stages == UNKNOWN, mean >= _DIVIDE_HZ, (stages == N2) | (stages == N3))
        rhythms = []
        for name, fitting, band in (("Alpha", ~deep, _ALPHA_HZ), ("Spindle", deep, SIGMA_HZ)):
            mine = fitting & (mean >= band[0]) & (mean <= band[1])
            mine &= (time_s > start_s) & (time_s <= end_s)
            if mine.sum() >= _FEWEST_BURSTS:
                rhythms.append(_pooled(name, time_s[mine], mean[mine], deviation[mine]))
        return tuple(rhythms) or Unavailable("Too few alpha bursts or spindles have been found.")


def _pooled(name: str, time_s: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> Rhythm:
    """The median, with its distribution-free interval: a few strays must not move it."""
    ordered, count = np.sort(mean), len(mean)
    outside = max(0, round((count - Z_95 * np.sqrt(count)) / 2) - 1)
    low, high = ordered[[outside, -1 - outside]].tolist()
    bursts = Track(name, "Hz", time_s, mean, mean - Z_95 * deviation, mean + Z_95 * deviation)
    return Rhythm(name, float(np.median(mean)), low, high, bursts)
