"""Runs the trigger rules over the pipeline's results."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from operator import itemgetter
from typing import Any

from monitor.pipeline.cue_timing import PhaseWatch, is_overdue, most_wait_s
from monitor.pipeline.detection import SPINDLE_STATES
from monitor.pipeline.freshness import LATE
from monitor.pipeline.interlocks import ChinWatch, EegWatch
from monitor.pipeline.outputs import TRIGGERS, Records
from monitor.pipeline.processor import Processor
from monitor.pipeline.results import Output, Results
from monitor.settings import Settings
from monitor.signals.streams import (
    ARM,
    BACK_IN_BED,
    LIGHTS_OFF,
    LIGHTS_ON,
    OUT_OF_BED,
    PAUSE,
    Marker,
)
from monitor.sleep.staging.measures import RATE
from monitor.sleep.vocabulary import lights
from monitor.triggers.conditions import conditions_of, needs_clock
from monitor.triggers.cues import Player
from monitor.triggers.episodes import Episodes
from monitor.triggers.event import TriggerState
from monitor.triggers.rules import Triggers
from monitor.triggers.waiting import RULE_STATES

# What happens at one moment is taken in this order. A step is a time, a rank, a method of the
# triggers, and its further arguments.
_SIGNAL, _INTERLOCK, _ANSWER, _MARKER, _SPINDLE, _PHASE = range(6)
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
        self._chin, self._phases = ChinWatch(), PhaseWatch()
        self._time_s = 0.0
        self._said: set[str] = set()

    def play_through(self, player: Player) -> None:
        """Have a player give the cues that have sounds, and log what it says became of them."""
        self._triggers.cues.player = player

    def push(self, results: Results) -> Iterator[Output | str]:
        triggers, cues = self._triggers, self._triggers.cues
        self._start_time = results.start_time or self._start_time
        if results.lead:
            triggers.log.rate = results.lead.stream.rate
        if results.clock_zero is not None:
            triggers.log.clock_zero = results.clock_zero
        triggers.is_late, cues.is_late = results.is_late, partial(is_overdue, results)
        cues.most_wait_s = partial(most_wait_s, results)
        cues.collect()
        self._configure(results.settings)
        if triggers.running and results.is_late():
            triggers.interrupt(self._time_s, LATE)
        for staged in results.staged:
            self._episodes.push(staged.stages.time_s, staged.stages.probabilities)
        steps: list[_Step] = [(m.time_s, _MARKER, self._obey, (m,)) for m in results.markers]
        if results.settings.rules:
            steps += self._signal_steps(results) + self._cue_steps(results)
            yield from self._notices(results)
        for time_s, _, method, arguments in sorted(steps, key=itemgetter(0, 1)):
            cues.advance(time_s)
            method(time_s, *arguments)
        if results.lead_stalled:
            triggers.interrupt(results.time_s, "stall")
        self._time_s = results.time_s
        yield from self._outputs()

    def finish(self, results: Results) -> Iterator[Output]:
        """Stop whatever is running."""
        self._triggers.interrupt(results.time_s, "monitoring ended")
        return self._outputs()

    def restart(self) -> None:
        """The analysis begins again: stop, but keep the arming and each rule's count."""
        self._eeg, self._chin, self._phases = None, ChinWatch(), PhaseWatch()
        self._triggers.cues.forget_spindles()
        self._triggers.reset(self._time_s, "analysis restarted")

    def _outputs(self) -> Iterator[Output]:
        if states := self._triggers.take_states():
            yield Records(RULE_STATES, states)
        if events := self._triggers.log.take():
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
            (time_s, _INTERLOCK, triggers.interrupt, (why, least))
            for time_s, why, least in interlocks
        ]

    def _cue_steps(self, results: Results) -> list[_Step]:
        cues, steps = self._triggers.cues, list[_Step]()
        for state in results.records(SPINDLE_STATES):
            steps.append((state.time_s, _SPINDLE, cues.spindle, (state.channel, state.in_progress)))
        if results.staging is None or results.source.past:
            return steps
        cues.channel = results.staging.labels[0]
        for chunk in results.raw:
            if chunk.stream == results.staging.stream:
                start_s = chunk.start / chunk.stream.rate
                # The interlocks run up to one conditioned sample ahead of the raw ones.
                steps.append((start_s, _SIGNAL, cues.cover, (chunk.end_s + 1 / RATE,)))
                steps.append((chunk.end_s, _SIGNAL, cues.advance, ()))
        for known_s, name, decided_s in self._phases.push(results, self._triggers.conditions):
            steps.append((known_s, _PHASE, cues.offer, (name, decided_s)))
        return steps

    def _drop_montage(self) -> list[_Step]:
        watch, self._eeg = self._eeg, None
        reset = self._triggers.reset
        return [(watch.judged_s, _MARKER, reset, ("montage changed",))] if watch else []

    def _obey(self, time_s: float, marker: Marker) -> None:
        text = " ".join(marker.text.lower().replace("_", " ").replace("-", " ").split())
        if text == OUT_OF_BED:
            self._triggers.suspend(time_s, OUT_OF_BED)
        elif text == BACK_IN_BED:
            self._triggers.release(time_s, OUT_OF_BED, BACK_IN_BED)
        elif lights(marker.text) == LIGHTS_ON:
            self._triggers.suspend(time_s, LIGHTS_ON)
        elif lights(marker.text) == LIGHTS_OFF:
            self._triggers.release(time_s, LIGHTS_ON, LIGHTS_OFF)
        elif marker.kind == "control" and text == ARM:
            self._triggers.arm(time_s)
        elif marker.kind == "control" and text == PAUSE:
            self._triggers.pause(time_s)

    def _notices(self, results: Results) -> Iterator[str]:
        notices, rules = set(self._phases.notices), results.settings.rules
        if results.staged and not self._start_time and any(map(needs_clock, rules)):
            notices.add(
                "The night has no start time, so a rule with a clock time will never start; "
                "give its `after` and `before` in seconds."
            )
        yield from sorted(notices - self._said)
        self._said |= notices
