"""The pairs of signals whose joint regimes are shown."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from monitor.history.night import History
from monitor.insights import heart as hearts
from monitor.insights.common_rate import SETTLING_SAMPLES, read_at
from monitor.insights.heart import Heart
from monitor.insights.roles import belt_label, labels_of
from monitor.signals.quality import FLAT, GOOD
from monitor.sleep.events.arousals import is_chin
from monitor.sleep.events.eye_movements import MIN_RATE, STEP_S

ACTIVITY_RATE = 2.0
_BEAT_SETTLING_S = 15.0  # the detector also weighs each beat against the next few


@dataclass(frozen=True)
class EyesAndChin:
    """How much the eye lead and the chin lead move in each half second."""

    labels: tuple[str, str]
    rate: ClassVar = ACTIVITY_RATE
    waiting_s: ClassVar = 2.0
    titles: ClassVar = ("Eye activity", "Chin activity")
    units: ClassVar = ("µV", "µV")
    regimes: ClassVar = ("both quiet", "chin active", "eyes active", "both active")

    def read(self, history: History, first: int, count: int) -> np.ndarray:
        """Return `(count, 2)` samples from one on, NaN where a lead is bad."""
        columns = []
        for label, lag_s in zip(self.labels, (STEP_S, 0.0), strict=True):
            rate = history.layout_of(label).rate
            lag = max(1, round(lag_s * rate))
            edges = np.rint(np.arange(first, first + count + 1) * rate / self.rate).astype(int)
            samples = history.signal([label], (edges[0] - lag) / rate, edges[-1] / rate)[:, 0]
            squares = np.square(samples[lag:] - samples[:-lag], dtype=float)
            activity = np.sqrt(np.add.reduceat(squares, edges[:-1] - edges[0]) / np.diff(edges))
            good = _grades(history, label, first, count, self.rate) == GOOD
            columns.append(np.where(good, activity, np.nan))
        return np.column_stack(columns)


@dataclass(frozen=True)
class HeartAndBreathing:
    """The heart rate and a belt."""

    labels: tuple[str, str]
    rate: float
    units: tuple[str, str]
    heart: Heart = field(compare=False)
    titles: ClassVar = ("Heart rate", "Breathing")
    regimes: ClassVar = ("both steady", "breathing unsteady", "heart unsteady", "both unsteady")

    @property
    def waiting_s(self) -> float:
        return max(SETTLING_SAMPLES / self.rate, hearts.SETTLING_S, _BEAT_SETTLING_S)

    def read(self, history: History, first: int, count: int) -> np.ndarray:
        """Return `(count, 2)` samples from one on. A dead belt is NaN, and so not steady."""
        belt, start_s = self.labels[1], first / self.rate
        breathing = read_at(history, [belt], start_s, count, self.rate)[:, 0]
        breathing[_grades(history, belt, first, count, self.rate) == FLAT] = np.nan
        return np.column_stack([self.heart.signal(start_s, count, self.rate), breathing])


Pair = EyesAndChin | HeartAndBreathing


def best_pair(history: History, heart: Heart) -> Pair | None:
    """Eyes and chin where there are both, since held-out data favour their coupling most."""
    eyes = labels_of(history, "eog", min_rate=MIN_RATE)
    chins = [c.label for at in history.layouts for c in at.channels if is_chin(c, at.rate)]
    if eyes and chins:
        return EyesAndChin((eyes[0], chins[0]))
    if heart.label is None or (belt := belt_label(history)) is None:
        return None
    rate = min(heart.rate, history.layout_of(belt).rate)
    units = "beats/min", history.channels[belt].shown_unit
    return HeartAndBreathing((heart.label, belt), rate, units, heart)


def _grades(history: History, label: str, first: int, count: int, rate: float) -> np.ndarray:
    seconds = (np.arange(first, first + count) / rate).astype(int)
    return history.quality([label], int(seconds[0]), int(seconds[-1]) + 1)[seconds - seconds[0], 0]
