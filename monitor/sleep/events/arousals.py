"""Arousals, by the AASM's rule: an abrupt shift of the EEG's frequency for 3 s or more.

The shift is to alpha, to theta or to above 16 Hz, and not to spindles. Each band is judged against
its median over the half minute before. The caller knows the stage, and when the chin is needed.
"""

import numpy as np

from monitor.signals.leads import NOT_CHIN
from monitor.signals.streams import Channel
from monitor.sleep.events.buffers import Blocks, Recent, RunningMedian, runs
from monitor.sleep.events.event import AROUSAL, SleepEvent
from monitor.sleep.events.filters import BandPowers, correlate
from monitor.sleep.events.spindles import SIGMA_HZ
from monitor.sleep.staging.measures import RATE

SHORTEST_S = 3.0
SLEEP_BEFORE_S = 10
LONGEST_S = 30
"""The median catches up with a lasting shift in half of this, so an awakening is cut short."""

_BANDS_HZ = ((1.0, 3.0), (4.5, 7.0), (8.0, 10.5), SIGMA_HZ, (20.0, 35.0))
_STEPS = 2  # in a second; each step's power is that of the second which it ends
_RISE = 3.0  # Gaussian noise in the narrowest band passes it in 3% of steps, and never for 3 s
CHIN_RISE = 4.0  # twice the amplitude
_MIN_CHIN_RATE = 20.0


class ArousalDetector:
    """Finds shifts in the mean of some channels at 100 Hz. `channel` is the strongest's label."""

    def __init__(self, labels: tuple[str, ...]) -> None:
        self._labels = labels
        self._seconds = Blocks(RATE)
        self._channels = [_Shift() for _ in labels]
        self._shifts = Recent((LONGEST_S + SLEEP_BEFORE_S + 1) * _STEPS, len(labels))
        self._free_from = 0

    def push(self, samples: np.ndarray, good: np.ndarray | None = None) -> list[SleepEvent]:
        """Take `(n, channels)`, and for each second that they complete, which channels are good."""
        seconds = self._seconds.push_masked(samples, good)
        if not len(seconds):
            return []
        before = self._shifts.end
        fresh = [shift.push(seconds[..., i].ravel()) for i, shift in enumerate(self._channels)]
        shifts = self._shifts.push(np.column_stack(fresh))
        known = np.count_nonzero(~np.isnan(shifts), axis=1)
        starts, stops = runs(np.nansum(shifts, axis=1) > _RISE * known)
        lengths, first = stops - starts, self._shifts.first
        # A second's window stretches a shift by a step.
        fitting = (lengths > SHORTEST_S * _STEPS) & (lengths <= LONGEST_S * _STEPS)
        chosen = fitting & (first + stops >= before)
        events = []
        for start, stop in zip(starts[chosen].tolist(), stops[chosen].tolist(), strict=True):
            settled = first + start >= self._free_from
            self._free_from = first + stop - 1 + SLEEP_BEFORE_S * _STEPS
            if settled and known[start - SLEEP_BEFORE_S * _STEPS : start].all():
                events.append(
                    SleepEvent(
                        float((first + stop) // _STEPS + 1),
                        AROUSAL,
                        (first + start) / _STEPS,
                        (stop - start - 1) / _STEPS,
                        self._labels[np.nansum(shifts[start:stop], axis=0).argmax()],
                    )
                )
        return events


def is_chin(channel: Channel, rate: float) -> bool:
    """Whether it is EMG, fast enough, whose label does not put it elsewhere."""
    return channel.kind == "emg" and rate >= _MIN_CHIN_RATE and not NOT_CHIN.search(channel.label)


class ChinRises:
    """Finds the seconds through which EMG is raised. A second is `round(rate)` samples."""

    def __init__(self, rate: float) -> None:
        self._seconds = Blocks(round(rate))
        self._median = RunningMedian(LONGEST_S, SLEEP_BEFORE_S)

    def push(self, samples: np.ndarray, good: np.ndarray | None = None) -> np.ndarray:
        """Return a flag for each second that `(n,)` samples complete."""
        seconds = self._seconds.push_masked(samples, good)
        if not len(seconds):
            return np.empty(0, bool)
        # The weakest third of a second, which a twitch or a heartbeat does not raise.
        thirds = np.array_split(np.square(np.diff(seconds)), 3, axis=1)
        powers = np.min([third.mean(axis=1) for third in thirds], axis=0)
        return powers > CHIN_RISE * self._median.push(powers)


class _Shift:
    """The greatest rise of power, at each step, among the bands that may mark an arousal."""

    def __init__(self) -> None:
        self._bands = BandPowers(_BANDS_HZ, RATE, RATE // _STEPS)
        self._recent = [Recent(_STEPS - 1) for _ in _BANDS_HZ]
        length, least = LONGEST_S * _STEPS, SLEEP_BEFORE_S * _STEPS
        self._medians = [RunningMedian(length, least) for _ in _BANDS_HZ]

    def push(self, samples: np.ndarray) -> np.ndarray:
        steps = zip(self._recent, self._bands.push(samples), strict=True)
        powers = np.array([correlate(recent.push(band), np.ones(_STEPS)) for recent, band in steps])
        powers[powers == 0] = np.nan
        levels = [median.push(band) for median, band in zip(self._medians, powers, strict=True)]
        delta, theta, alpha, sigma, fast = powers / levels
        # K-complexes raise theta with delta, and spindles leak into the bands on either side.
        slower = np.maximum(theta / np.maximum(delta, 1), alpha * (alpha > sigma))
        return np.maximum(slower, fast)
