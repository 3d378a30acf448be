"""Runs the trigger rules over the pipeline's results."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from operator import itemgetter
from typing import Any, cast

from monitor.clock import DAY_S, DailyRange, seconds_until
from monitor.pipeline.freshness import LATE
from monitor.pipeline.interlocks import ChinWatch, EegWatch
from monitor.pipeline.outputs import TRIGGERS, Records
from monitor.pipeline.processor import Processor
from monitor.pipeline.results import Output, Results
from monitor.settings import Rule, Settings
from monitor.signals.streams import ARM, BACK_IN_BED, OUT_OF_BED, PAUSE, Marker
from monitor.sleep.stages import STAGES
from monitor.triggers.episodes import Episodes
from monitor.triggers.event import TriggerEvent, TriggerState
from monitor.triggers.rules import Condition, Triggers

_JUST_PAST_S = 6 * 3600.0  # a clock time up to this long before the start is past, not tomorrow's

# What happens at one moment is taken in this order. A step is a time, a rank, a method of the
# triggers, and its further arguments.
_INTERLOCK, _ANSWER, _MARKER = range(3)
_Step = tuple[float, int, Callable[..., None], tuple[Any, ...]]


class Cueing(Processor):
    """Emits the triggers' events and state. `dry_run` marks the events as only tried on a file."""

    def __init__(self, *, dry_run: bool = False) -> None:
        self._dry_run = dry_run
        self._start_time: datetime | None = None
        self._episodes = Episodes()
        self._triggers = Triggers(self._episodes)
        self._state = TriggerState()
        self._configured: tuple[Settings, datetime | None] | None = None
        self._eeg: EegWatch | None = None
        self._chin = ChinWatch()
        self._time_s = 0.0
        self._clock_zero: float | None = None
        self._said_no_clock = False

    def push(self, results: Results) -> Iterator[Output | str]:
        triggers = self._triggers
        self._start_time = results.start_time or self._start_time
        self._configure(results.settings)
        if results.lead:
            triggers.rate = results.lead.stream.rate
        triggers.is_late = results.is_late
        if triggers.running and results.is_late():
            triggers.interrupt(self._time_s, LATE)
        for staged in results.staged:
            self._episodes.push(staged.stages.time_s, staged.stages.probabilities)
        steps: list[_Step] = [(m.time_s, _MARKER, self._obey, (m,)) for m in results.markers]
        if results.settings.rules:
            steps += self._signal_steps(results)
            yield from self._clock_notice(results)
        for time_s, _, method, arguments in sorted(steps, key=itemgetter(0, 1)):
            method(time_s, *arguments)
        if results.lead_stalled:
            triggers.interrupt(results.time_s, "stall")
        self._time_s = results.time_s
        yield from self._outputs(results)

    def finish(self, results: Results) -> Iterator[Output]:
        """Stop whatever is running."""
        self._triggers.interrupt(results.time_s, "monitoring ended")
        return self._outputs(results)

    def restart(self) -> None:
        """The analysis begins again: stop, but keep the arming and each rule's count."""
        self._eeg, self._chin = None, ChinWatch()
        self._triggers.reset(self._time_s, "analysis restarted")

    def _outputs(self, results: Results) -> Iterator[Output]:
        if results.clock_zero is not None:
            self._clock_zero = results.clock_zero
        if events := self._triggers.take():
            if (zero := self._clock_zero) is not None:
                events = [replace(event, lsl_time=zero + event.time_s) for event in events]
            if self._dry_run:
                events = [replace(event, dry_run=True) for event in events]
            self._state = self._state.after(events)
            yield Records(TRIGGERS, events)
        if self._state.armed:
            yield self._state

    def _configure(self, settings: Settings) -> None:
        if self._configured == (settings, self._start_time):
            return
        if self._configured and settings.model != self._configured[0].model:
            self._triggers.reset(self._time_s, "model changed")
        self._configured = settings, self._start_time
        conditions = conditions_of(settings.rules, self._start_time)
        self._triggers.configure(self._time_s, conditions, sham=settings.sham)

    def _signal_steps(self, results: Results) -> list[_Step]:
        triggers = self._triggers
        steps: list[_Step] = []
        interlocks = []
        for staged in results.staged:
            if self._eeg is None or staged.signal.layout is not self._eeg.layout:
                steps += self._drop_montage()
                self._eeg = EegWatch(staged.signal.layout)
            interlocks += self._eeg.push(staged)
            stages = staged.stages
            answers = zip(stages.probabilities.tolist(), staged.reasons, strict=True)
            for time_s, answer in zip(stages.time_s.tolist(), answers, strict=True):
                steps.append((time_s, _ANSWER, triggers.answer, answer))
        if self._eeg and results.staging is not self._eeg.layout:
            steps += self._drop_montage()
        late = self._eeg.overdue(results.time_s) if self._eeg else []
        until_s = self._eeg.judged_s if self._eeg and not late else math.inf
        interlocks += late + self._chin.push(results.signals, until_s)
        return steps + [
            (time_s, _INTERLOCK, triggers.interrupt, (why,)) for time_s, why in interlocks
        ]

    def _drop_montage(self) -> list[_Step]:
        watch, self._eeg = self._eeg, None
        reset = self._triggers.reset
        return [(watch.judged_s, _MARKER, reset, ("montage changed",))] if watch else []

    def _obey(self, time_s: float, marker: Marker) -> None:
        text = " ".join(marker.text.lower().replace("_", " ").replace("-", " ").split())
        if text == OUT_OF_BED:
            self._triggers.leave_bed(time_s)
        elif text == BACK_IN_BED:
            self._triggers.return_to_bed(time_s)
        elif marker.kind == "control" and text == ARM:
            self._triggers.arm(time_s)
        elif marker.kind == "control" and text == PAUSE:
            self._triggers.pause(time_s)

    def _clock_notice(self, results: Results) -> Iterator[str]:
        if self._start_time or self._said_no_clock or not results.staged:
            return
        if any(map(_needs_clock, results.settings.rules)):
            self._said_no_clock = True
            yield (
                "The night has no start time, so a rule with a clock time will never start; "
                "give its `after` and `before` in seconds."
            )


class RecordedTriggers(Processor):
    """Emits the events of a recorded night as they happened, in place of the rules."""

    def __init__(self, events: Sequence[TriggerEvent]) -> None:
        self._events = deque(events)
        self._state = TriggerState()

    def push(self, results: Results) -> Iterator[Output]:
        return self._until(results.time_s)

    def finish(self, results: Results) -> Iterator[Output]:
        """Stop a rule that a crash, or the end of a shortened replay, left running."""
        self._events = deque(
            replace(start, time_s=results.time_s, action="stop", reason="monitoring ended")
            for start in self._state.starts
        )
        return self._until(math.inf)

    def _until(self, time_s: float) -> Iterator[Output]:
        events = []
        while self._events and self._events[0].time_s <= time_s:
            events.append(self._events.popleft())
        if events:
            self._state = self._state.after(events)
            yield Records(TRIGGERS, events)
        yield self._state


def conditions_of(rules: tuple[Rule, ...], start_time: datetime | None) -> list[Condition]:
    """Give each rule a name of its own, and put its times on the night's timeline."""
    conditions: dict[str, Condition] = {}
    for rule in rules:
        name, copies = rule.name or rule.stage, 1
        while name in conditions:
            copies += 1
            name = f"{rule.name or rule.stage} ({copies})"
        timeless = start_time is None and _needs_clock(rule)
        conditions[name] = Condition(
            name,
            STAGES.index(rule.stage),
            cast(float, rule.probability),
            rule.hold,
            rule.pause,
            rule.max_count,
            after_s=math.inf if timeless else _seconds(rule.after, start_time, -math.inf),
            before_s=_seconds(rule.before, start_time, math.inf),
            daily=_daily(rule, start_time),
            episode=rule.episode,
            into_episode_s=rule.into_episode,
        )
    return list(conditions.values())


def _needs_clock(rule: Rule) -> bool:
    return isinstance(rule.after, time) or isinstance(rule.before, time)


def _daily(rule: Rule, start_time: datetime | None) -> DailyRange | None:
    if start_time and isinstance(rule.after, time) and isinstance(rule.before, time):
        return DailyRange(start_time, rule.after, rule.before)
    return None


def _seconds(moment: float | time | None, start_time: datetime | None, otherwise: float) -> float:
    if not isinstance(moment, time):
        return otherwise if moment is None else moment
    if start_time is None:
        return otherwise
    ahead = datetime.combine(start_time, moment, start_time.tzinfo) - start_time
    ahead_s = (ahead.total_seconds() + _JUST_PAST_S) % DAY_S - _JUST_PAST_S
    return seconds_until(start_time, start_time + timedelta(seconds=ahead_s))
