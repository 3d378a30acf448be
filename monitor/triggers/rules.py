"""Decides when each rule allows cueing. Any open interlock means stop."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from monitor.clock import DailyRange
from monitor.sleep.stages import EPOCH_S, STAGES
from monitor.triggers.episodes import Episodes
from monitor.triggers.event import TriggerEvent

SETTLE_S = 300.0
"""Nothing starts until the stager has answered for this long, nor after it was silent so long."""
RECOVER_S = float(EPOCH_S)
"""Nothing starts until an interruption has left the 30 s that the stage describes."""


@dataclass(frozen=True)
class Condition:
    """A rule, with its times in seconds from the first sample."""

    name: str
    stage: int
    probability: float
    hold_s: float
    pause_s: float
    max_count: int | None = None
    after_s: float = -math.inf
    before_s: float = math.inf
    daily: DailyRange | None = None
    """Two clock times, which take the place of `after_s` and `before_s`."""
    episode: int | None = None
    into_episode_s: float = 0.0

    def in_range(self, time_s: float) -> bool:
        if self.daily:
            return self.daily.holds(time_s)
        return self.after_s <= time_s < self.before_s


class Triggers:
    """Call its methods in the order of time, and `take` the events that they cause.

    An event is never dated before the one ahead of it, however late its cause was learnt.
    """

    def __init__(self, episodes: Episodes) -> None:
        self.armed = False
        self.sham = False
        self.conditions: tuple[Condition, ...] = ()
        self.running: list[str] = []
        self.rate = 0.0
        """The staged stream's, for the events' sample numbers."""
        self.is_late: Callable[[float], bool] = lambda time_s: False
        """Whether the signal at a time is too old to start on."""
        self._episodes = episodes
        self._events: list[TriggerEvent] = []
        self._event_s = 0.0
        self._stage: str | None = None
        self._answered_s = -math.inf
        self._settled_s = math.inf
        self._interrupted_s = -math.inf
        self._out_of_bed = False
        # By the rules' names, so that editing a rule does not renew its count or its pause.
        self._held_since_s: dict[str, float] = {}
        self._stopped_s: dict[str, float] = {}
        self._counts: Counter[str] = Counter()

    def take(self) -> list[TriggerEvent]:
        events, self._events = self._events, []
        return events

    def restore(self, events: Sequence[TriggerEvent]) -> None:
        """Go on from an interrupted night's record, with each rule's count and pause."""
        for event in events:
            self._event_s = max(self._event_s, event.time_s)
            if event.action == "start":
                self._counts[event.rule] += 1
            elif event.action == "stop":
                self._stopped_s[event.rule] = event.time_s

    def configure(self, time_s: float, conditions: Sequence[Condition], *, sham: bool) -> None:
        """Use these rules from now on. One that is unchanged carries on."""
        if sham != self.sham:
            self.interrupt(time_s, "sham mode changed")
        for old in self.conditions:
            if old not in conditions:
                self._break(time_s, old.name, "rule changed")
        self.conditions, self.sham = tuple(conditions), sham

    def arm(self, time_s: float) -> None:
        if not self.armed:
            self.armed = True
            self._log(time_s, "arm", "", "armed")

    def pause(self, time_s: float) -> None:
        if self.armed:
            self.armed = False
            self._log(time_s, "pause", "", "paused")
            for name in tuple(self.running):
                self._stop(time_s, name, "paused")

    def leave_bed(self, time_s: float) -> None:
        self._out_of_bed = True
        self.interrupt(time_s, "out of bed")

    def return_to_bed(self, time_s: float) -> None:
        if self._out_of_bed:
            self._out_of_bed = False
            self.interrupt(time_s, "back in bed")

    def interrupt(self, time_s: float, reason: str) -> None:
        """Stop every rule, and make each hold afresh."""
        self._interrupted_s = max(self._interrupted_s, time_s)
        for condition in self.conditions:
            self._break(time_s, condition.name, reason)

    def reset(self, time_s: float, reason: str) -> None:
        """The stager begins again, and must settle."""
        self.interrupt(time_s, reason)
        self._answered_s, self._stage = -math.inf, None

    def answer(self, time_s: float, probabilities: Sequence[float], why: str = "") -> None:
        """Take the stager's answer, which is NaN if the stage is unknown, and `why` it is."""
        if math.isnan(probabilities[0]):
            self._stage = None
            self.interrupt(time_s, f"unknown stage: {why}" if why else "unknown stage")
            return
        self._stage = STAGES[probabilities.index(max(probabilities))]
        if time_s - self._answered_s > SETTLE_S:
            self._settled_s = time_s + SETTLE_S
        self._answered_s = time_s
        if not self._out_of_bed and time_s > self._interrupted_s:
            for condition in self.conditions:
                self._follow(time_s, condition, probabilities[condition.stage])

    def _follow(self, time_s: float, condition: Condition, probability: float) -> None:
        name, stage = condition.name, STAGES[condition.stage]
        if probability < condition.probability:
            reason = f"{stage} is in doubt" if self._stage == stage else f"left {stage}"
            self._break(time_s, name, reason)
            return
        held_s = time_s - self._held_since_s.setdefault(name, time_s)
        if name in self.running:
            if not self._is_due(time_s, condition):
                self._stop(time_s, name, "time range ended")
        elif (
            self.armed
            and held_s >= condition.hold_s
            and time_s >= max(self._settled_s, self._interrupted_s + RECOVER_S, self._event_s)
            and time_s >= self._stopped_s.get(name, -math.inf) + condition.pause_s
            and self._counts[name] < (condition.max_count or math.inf)
            and self._is_due(time_s, condition)
            and not self.is_late(time_s)
        ):
            self._counts[name] += 1
            self.running.append(name)
            self._log(time_s, "start", name, f"{stage} held for {held_s:.0f} s")

    def _is_due(self, time_s: float, condition: Condition) -> bool:
        if condition.episode or condition.into_episode_s:
            found = self._episodes.at(condition.stage, time_s)
            if not found or condition.episode not in (None, found[0]):
                return False
            if found[1] < condition.into_episode_s:
                return False
        return condition.in_range(time_s)

    def _break(self, time_s: float, name: str, reason: str) -> None:
        self._held_since_s.pop(name, None)
        if name in self.running:
            self._stop(time_s, name, reason)

    def _stop(self, time_s: float, name: str, reason: str) -> None:
        self.running.remove(name)
        self._log(time_s, "stop", name, reason)
        self._stopped_s[name] = self._event_s

    def _log(
        self, time_s: float, action: Literal["arm", "pause", "start", "stop"], rule: str, why: str
    ) -> None:
        self._event_s = time_s = max(time_s, self._event_s)
        sample = round(time_s * self.rate)
        event = TriggerEvent(time_s, action, rule, self._stage, why, sample, sham=self.sham)
        self._events.append(event)
