"""Runs the event detectors: on the staged EEG, and on the eye and chin leads that are fitted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from monitor.pipeline.outputs import Records
from monitor.pipeline.plan import STAGING_HIGHPASS
from monitor.pipeline.processor import Processor
from monitor.pipeline.results import Conditioned, Layout, Results, Staged
from monitor.signals.quality import GOOD, MOVEMENT
from monitor.sleep.events import eye_movements
from monitor.sleep.events.arousals import ArousalDetector, ChinRises, is_chin
from monitor.sleep.events.event import AROUSAL, EVENTS, EYE_MOVEMENT, SLOW_WAVE, SPINDLE, SleepEvent
from monitor.sleep.events.search import Searched, SearchedSeconds
from monitor.sleep.events.slow_waves import SlowWaveDetector
from monitor.sleep.events.spindles import SpindleDetector
from monitor.sleep.stages import EPOCH_S, REM, STAGES, UNKNOWN, WAKE, likeliest

SPINDLE_STATES = "spindle_states"

SURELY_AWAKE = 0.8
"""From this probability of wake on, what looks like a spindle or slow wave is alpha or a blink."""
_CHIN_LAG_S = 2  # how far the chin's stream may be behind the EEG's
_CHIN_GOOD, _CHIN_TENSE = "good", "tense"


@dataclass(frozen=True)
class SpindleState:
    """A burst that may prove a spindle has begun or ended on a channel."""

    time_s: float
    channel: str
    in_progress: bool


class Detection(Processor):
    """Emits `events`, `spindle_states`, and the seconds that were searched.

    It uses only the stage at each epoch's end, which is the same however often stages are given.
    """

    def __init__(self) -> None:
        self._eeg: _Eeg | None = None
        self._leads: dict[Layout, _Leads] = {}
        self._chin = SearchedSeconds()
        self._stages = np.full(1, UNKNOWN)  # at 0 s, and at the end of each epoch
        self._awake = np.zeros(1, bool)

    def push(self, results: Results) -> Iterator[Records | Searched]:
        events: list[SleepEvent] = []
        states: list[SpindleState] = []
        for staged in results.staged:
            self._keep_stages(staged)
        self._leads = {at: leads for at, leads in self._leads.items() if at in results.layouts}
        # Streams arrive in no fixed order, so only one's leads can be compared as they come.
        with_eyes = next(filter(_eye_columns, results.layouts), None)
        for signal in results.signals:
            leads = self._leads.get(signal.layout)
            if leads is None or not leads.continues_with(signal):
                leads = self._leads[signal.layout] = _Leads(signal)
            movements = leads.push(signal, self._chin)
            if signal.layout is with_eyes:
                events += movements
                yield from leads.searched(signal)
        if self._eeg and self._eeg.layout is not results.staging:
            states += self._eeg.close()
            self._eeg = None
        for signal in (staged.signal for staged in results.staged):
            if self._eeg is None or not self._eeg.continues_with(signal):
                self._eeg = _Eeg(signal)
            events += filter(self._counts, self._eeg.push(signal))
            states += self._eeg.states()
            for good in self._eeg.searched(signal):
                seconds = good.first_s + np.arange(len(good.flags))
                yield replace(good, flags=good.flags & self._allows(good.type, seconds))
        events.sort(key=attrgetter("time_s", "onset_s", "type", "channel"))
        yield Records(EVENTS, [self._with_stage(event) for event in events])
        yield Records(SPINDLE_STATES, sorted(states, key=attrgetter("time_s", "channel")))

    def finish(self, results: Results) -> Iterator[Records]:
        yield Records(SPINDLE_STATES, self._eeg.close() if self._eeg else [])

    def _keep_stages(self, staged: Staged) -> None:
        if not len(rows := np.flatnonzero(staged.stages.time_s % EPOCH_S == 0)):
            return
        ends = (staged.stages.time_s[rows] // EPOCH_S).astype(int)
        self._reach(ends[-1])
        probabilities = staged.stages.probabilities[rows]
        self._stages[ends] = likeliest(probabilities)
        self._awake[ends] = probabilities[:, WAKE] >= SURELY_AWAKE

    def _reach(self, epoch: int) -> None:
        if (more := epoch + 1 - len(self._stages)) > 0:
            self._stages = np.append(self._stages, np.full(more, UNKNOWN))
            self._awake = np.append(self._awake, np.zeros(more, bool))

    def _allows(self, event_type: str, seconds: np.ndarray) -> np.ndarray:
        """Whether the stage lets an event begin in each of some consecutive seconds."""
        epochs = seconds // EPOCH_S
        self._reach(epochs[-1])
        if event_type != AROUSAL:
            return ~self._awake[epochs]
        stages, heard = self._stages[epochs], np.maximum(seconds - _CHIN_LAG_S, 0)
        chin = self._chin.between(_CHIN_GOOD, "", heard[0], heard[-1] + 1)[heard - heard[0]]
        return (stages != UNKNOWN) & (stages != WAKE) & ((stages != REM) | chin)

    def _counts(self, event: SleepEvent) -> bool:
        second = int(event.onset_s)
        if not self._allows(event.type, np.array([second]))[0]:
            return False
        if event.type != AROUSAL or self._stages[second // EPOCH_S] != REM:
            return True
        return bool(self._chin.between(_CHIN_TENSE, "", second, int(event.end_s)).any())

    def _with_stage(self, event: SleepEvent) -> SleepEvent:
        epoch = int(event.onset_s) // EPOCH_S
        code = self._stages[epoch] if epoch < len(self._stages) else UNKNOWN
        return event if code == UNKNOWN else replace(event, stage=STAGES[code])


class _Stretch:
    """An unbroken stretch of a layout's signal, made to begin where a graded second does."""

    def __init__(self, signal: Conditioned) -> None:
        self.layout, self._next = signal.layout, signal.start
        self._padding = signal.start % self.layout.grade_samples
        self._origin_s = (signal.start - self._padding) / self.layout.rate

    def continues_with(self, signal: Conditioned) -> bool:
        return signal.layout is self.layout and signal.start == self._next

    def _take(self, signal: Conditioned) -> np.ndarray:
        self._next += len(signal.samples)
        padding, self._padding = self._padding, 0
        if not padding:
            return signal.samples
        return np.pad(signal.samples, ((padding, 0), (0, 0)), constant_values=np.nan)

    def _placed(self, events: list[SleepEvent], channel: str = "") -> list[SleepEvent]:
        origin_s, delay_s = self._origin_s, self.layout.delay_s
        return [event.placed(origin_s, delay_s, channel or event.channel) for event in events]

    def _by_second(self, signal: Conditioned, kind: str, label: str, flags: np.ndarray) -> Searched:
        """Spread a flag for each grade over whole seconds, which differ at a fractional rate."""
        ends = np.rint(signal.quality_time_s).astype(int)
        first = round(signal.quality_time_s[0] - self.layout.grade_samples / self.layout.rate)
        return Searched(kind, label, first, np.repeat(flags, np.diff(ends, prepend=first)))


class _Eeg(_Stretch):
    def __init__(self, signal: Conditioned) -> None:
        super().__init__(signal)
        labels = self.layout.labels
        self._spindles = {label: SpindleDetector(STAGING_HIGHPASS) for label in labels}
        self._slow_waves = {label: SlowWaveDetector(STAGING_HIGHPASS) for label in labels}
        self._arousals = ArousalDetector(labels)

    def push(self, signal: Conditioned) -> list[SleepEvent]:
        samples, good = self._take(signal), signal.quality == GOOD
        events = self._placed(self._arousals.push(samples, _good_or_moving(signal)))
        for column, label in enumerate(self.layout.labels):
            for detector in (self._spindles[label], self._slow_waves[label]):
                events += self._placed(detector.push(samples[:, column], good[:, column]), label)
        return events

    def states(self) -> Iterator[SpindleState]:
        for label, detector in self._spindles.items():
            for time_s, in_progress in detector.changes:
                yield SpindleState(self._origin_s + time_s, label, in_progress)

    def close(self) -> list[SpindleState]:
        labels = [label for label, detector in self._spindles.items() if detector.in_progress]
        return [SpindleState(self._next / self.layout.rate, label, False) for label in labels]

    def searched(self, signal: Conditioned) -> Iterator[Searched]:
        """The seconds whose signal is good enough."""
        if len(signal.quality):
            first = round(signal.quality_time_s[0]) - 1
            for kind in (SPINDLE, SLOW_WAVE):
                for label, grades in zip(self.layout.labels, signal.quality.T, strict=True):
                    yield Searched(kind, label, first, grades == GOOD)
            yield Searched(AROUSAL, "", first, _good_or_moving(signal).max(axis=1))


class _Leads(_Stretch):
    def __init__(self, signal: Conditioned) -> None:
        super().__init__(signal)
        rate, channels = self.layout.rate, self.layout.channels
        self._eyes = {i: eye_movements.EyeMovementDetector(rate) for i in _eye_columns(self.layout)}
        self._distinct = eye_movements.DistinctMovements()
        self._chins = {i: ChinRises(rate) for i, each in enumerate(channels) if is_chin(each, rate)}

    def push(self, signal: Conditioned, chin: SearchedSeconds) -> list[SleepEvent]:
        """Return the eye movements, and note in which seconds a chin lead was good, and tense."""
        samples, good, events = self._take(signal), signal.quality == GOOD, []
        for column, detector in self._eyes.items():
            found = detector.push(samples[:, column], good[:, column])
            events += self._placed(found, self.layout.labels[column])
        tense = [rises.push(samples[:, i], good[:, i]) for i, rises in self._chins.items()]
        if tense and len(good):
            heard = good[:, list(self._chins)].any(axis=1)
            chin.add(self._by_second(signal, _CHIN_GOOD, "", heard))
            chin.add(self._by_second(signal, _CHIN_TENSE, "", np.any(tense, axis=0)))
        return self._distinct.push(events)

    def searched(self, signal: Conditioned) -> Iterator[Searched]:
        for column in self._eyes if len(signal.quality) else ():
            good = signal.quality[:, column] == GOOD
            yield self._by_second(signal, EYE_MOVEMENT, self.layout.labels[column], good)


def _eye_columns(layout: Layout) -> list[int]:
    channels = enumerate(layout.channels if layout.rate >= eye_movements.MIN_RATE else ())
    return [column for column, each in channels if each.kind == "eog" and each.shown_unit == "µV"]


def _good_or_moving(signal: Conditioned) -> np.ndarray:
    """A sudden burst of muscle is graded as movement, and is what an arousal often looks like."""
    return (signal.quality == GOOD) | (signal.quality == MOVEMENT)
