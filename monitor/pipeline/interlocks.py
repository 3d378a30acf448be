"""Watches the signals for reasons to stop cueing that the stage is too slow to show."""

from typing import NamedTuple

import numpy as np

from monitor.pipeline.results import Conditioned, Layout, Staged
from monitor.signals.quality import GOOD, GRADES, MAINS
from monitor.sleep.events.arousals import is_chin
from monitor.triggers.arousal import CHIN, MISSING, SIGNS, STEP_S, ChinArousals, EegArousals

_OVERDUE_S = 2.0  # how far other streams may run ahead of the staged one


class Interlock(NamedTuple):
    """When an interlock opened, and why."""

    time_s: float
    reason: str
    least: int = 0
    """The index of the lowest sensitivity that it stops."""


class EegWatch:
    """Finds gaps, bad signal and arousals in the channels that the stage rests on."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.judged_s = 0.0
        """The end of the last step that was judged."""
        self._detector: EegArousals | None = None
        self._first = self._next = 0
        self._used = np.zeros((1, len(layout.channels)), bool)

    def push(self, staged: Staged) -> list[Interlock]:
        signal, stages = staged.signal, staged.stages
        interlocks = []
        if len(signal.samples) and (self._detector is None or signal.start != self._next):
            interlocks = [self._gap()] if self._detector else []
            self._detector, self._first = EegArousals(len(self.layout.channels)), signal.start
        used = np.concatenate([self._used, stages.used])
        self._used = used[-1:]
        if self._detector and len(signal.samples):
            self._next = signal.start + len(signal.samples)
            verdicts = self._detector.push(signal.samples)
            time_s = (self._first + verdicts.end) / self.layout.rate
            self.judged_s = float(time_s.max(initial=self.judged_s))
            watched = used[np.searchsorted(stages.time_s, time_s), :, None]
            signs = (verdicts.signs * watched).max(axis=1)
            for step in np.flatnonzero(signs[:, -1]):
                least = int(np.flatnonzero(signs[step])[0])
                interlocks.append(Interlock(float(time_s[step]), SIGNS[signs[step, least]], least))
        graded_s = signal.quality_time_s
        notched = (signal.quality == MAINS) & signal.usable  # the hum is gone, and EEG is left
        watched = used[np.searchsorted(stages.time_s, graded_s)] & ~notched
        grades = np.where(watched, signal.quality, GOOD)
        for second, channel in np.argwhere(grades != GOOD):
            fault = GRADES[grades[second, channel]]
            interlocks.append(Interlock(float(graded_s[second]), f"bad signal: {fault}"))
        return interlocks

    def overdue(self, time_s: float) -> list[Interlock]:
        """Return a gap if the night has gone on to this time without the staged stream."""
        return [self._gap()] if time_s > self.judged_s + _OVERDUE_S else []

    def _gap(self) -> Interlock:
        return Interlock(self.judged_s + STEP_S, SIGNS[MISSING])


class ChinWatch:
    """Finds arousals in every EMG channel whose label does not put it on a limb."""

    def __init__(self) -> None:
        self._streams: dict[str, _ChinStream] = {}
        self._waiting_s: list[float] = []

    def push(self, signals: tuple[Conditioned, ...], until_s: float) -> list[Interlock]:
        """Return those up to a time. Later ones wait, so that their order is the night's."""
        for signal in signals:
            name = signal.layout.stream.name
            if name not in self._streams or not self._streams[name].continues_with(signal):
                self._streams[name] = _ChinStream(signal)
            self._waiting_s += self._streams[name].push(signal)
        due = [Interlock(time_s, SIGNS[CHIN]) for time_s in self._waiting_s if time_s <= until_s]
        self._waiting_s = [time_s for time_s in self._waiting_s if time_s > until_s]
        return due


class _ChinStream:
    """An unbroken stretch of one stream."""

    def __init__(self, signal: Conditioned) -> None:
        self._layout = layout = signal.layout
        self._first = self._next = signal.start
        self._columns = [
            column
            for column, channel in enumerate(layout.channels)
            if is_chin(channel, layout.rate)
        ]
        self._detector = ChinArousals(len(self._columns), layout.rate) if self._columns else None

    def continues_with(self, signal: Conditioned) -> bool:
        return signal.layout is self._layout and signal.start == self._next

    def push(self, signal: Conditioned) -> list[float]:
        self._next += len(signal.samples)
        if self._detector is None:
            return []
        verdicts = self._detector.push(signal.samples[:, self._columns])
        ends = self._first + verdicts.end[verdicts.signs.any(axis=(1, 2))]
        # A step's grace, as this stream's chunks need not end where the EEG's do.
        return (ends / self._layout.rate + STEP_S).tolist()
