"""Decides when each rule allows cueing. Any open interlock means stop."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from monitor.protocol import SENSITIVITIES
from monitor.sleep.stages import EPOCH_S, STAGES
from monitor.triggers.arousal import is_arousal
from monitor.triggers.conditions import Condition
from monitor.triggers.cues import Cues
from monitor.triggers.episodes import Episodes
from monitor.triggers.event import EventLog, TriggerEvent
from monitor.triggers.waiting import RuleState, Wait

SETTLE_S = 300.0
"""Nothing starts until the stager has answered for this long, nor after it was silent so long."""
RECOVER_S = float(EPOCH_S)
"""Nothing starts until an interruption has left the 30 s that the stage describes."""
_ALL_GIVEN = "all cues given"


@dataclass
class _Progress:
    count: int = 0
    stopped_s: float = -math.inf
    held_since_s: float | None = None


class Triggers:
    """Call its methods in the order of time, and take from `log` the events that they cause."""

    def __init__(self, episodes: Episodes) -> None:
        self.armed = False
        self.conditions: tuple[Condition, ...] = ()
        self.running: list[str] = []
        self.log = EventLog()
        self.cues = Cues(self.log)
        self.is_late: Callable[[float], bool] = lambda time_s: False
        """Whether the signal at a time is too old to start on."""
        self._episodes = episodes
        self._answered_s = -math.inf
        self._settled_s = math.inf
        self._interruptions = dict.fromkeys(SENSITIVITIES, (-math.inf, ""))
        self._suspensions: list[str] = []
        # By the rules' names, so that editing a rule does not renew its count or its pause.
        self._progress: dict[str, _Progress] = defaultdict(_Progress)
        self._waits: dict[str, Wait | None] = {}
        self._states: list[RuleState] = []
        self._state_s = 0.0

    def take_states(self) -> list[RuleState]:
        """Return the changes in what the armed rules are waiting for."""
        states, self._states = self._states, []
        return states

    def restore(self, events: Sequence[TriggerEvent]) -> None:
        """Go on from an interrupted night's record, with each rule's count, pause and cues."""
        for event in events:
            self.log.follow(event)
            if event.action in ("start", "alert"):
                self._progress[event.rule].count += 1
            if event.action in ("stop", "alert"):
                self._progress[event.rule].stopped_s = event.time_s
        self.cues.restore(events)

    def configure(self, time_s: float, conditions: Sequence[Condition], *, sham: bool) -> None:
        """Use these rules from now on. One that is unchanged carries on."""
        if sham != self.log.sham:
            self.interrupt(time_s, "sham mode changed")
        for old in self.conditions:
            if old not in conditions:
                self._break(time_s, old.name, "rule changed")
                self.cues.edit(old, conditions)
        self.conditions, self.log.sham = tuple(conditions), sham

    def arm(self, time_s: float) -> None:
        if not self.armed:
            self.armed, self._waits = True, {}
            self.log.note(time_s, "arm", "", "armed")

    def pause(self, time_s: float) -> None:
        if self.armed:
            self.armed = False
            for name in self.running:
                self.cues.stop(name, "paused")
            self.log.note(time_s, "pause", "", "paused")
            for name in tuple(self.running):
                self._stop(time_s, name, "paused")

    def suspend(self, time_s: float, reason: str) -> None:
        """Stop every rule until `release` is called with the same reason."""
        if reason not in self._suspensions:
            self._suspensions.append(reason)
        self.interrupt(time_s, reason)

    def release(self, time_s: float, reason: str, news: str) -> None:
        if reason in self._suspensions:
            self._suspensions.remove(reason)
            self.interrupt(time_s, news)

    def interrupt(self, time_s: float, reason: str, least: int = 0) -> None:
        """Stop every rule whose sensitivity is `SENSITIVITIES[least]` or more, to hold afresh."""
        for sensitivity in (reached := SENSITIVITIES[least:]):
            if time_s >= self._interruptions[sensitivity][0]:
                self._interruptions[sensitivity] = time_s, reason
        for condition in self.conditions:
            if condition.rule.sensitivity in reached:
                was_running = condition.name in self.running
                self._break(time_s, condition.name, reason)
                if is_arousal(reason):
                    self.cues.arouse(time_s, condition)
                if was_running or time_s > self._answered_s + 1:  # else the next answer says it
                    self._tell(time_s, condition.name, self._interrupted(condition))

    def reset(self, time_s: float, reason: str) -> None:
        """The stager begins again, and must settle."""
        self.interrupt(time_s, reason)
        self._answered_s, self.log.stage = -math.inf, None

    def answer(self, time_s: float, probabilities: Sequence[float], why: str = "") -> None:
        """Take the stager's answer, which is NaN if the stage is unknown, and `why` it is."""
        if math.isnan(probabilities[0]):
            self.log.stage = None
            self.interrupt(time_s, f"unknown stage: {why}" if why else "unknown stage")
            return
        self.log.stage = STAGES[probabilities.index(max(probabilities))]
        if time_s - self._answered_s > SETTLE_S:
            self._settled_s = time_s + SETTLE_S
        self._answered_s = time_s
        for condition in self.conditions:
            self._follow(time_s, condition, dict(zip(STAGES, probabilities, strict=True)))

    def _follow(self, time_s: float, condition: Condition, probabilities: dict[str, float]) -> None:
        name, rule, progress = condition.name, condition.rule, self._progress[condition.name]
        stages = condition.stages(progress.count)
        label = "+".join(stages)
        is_clear = not self._suspensions and time_s > self._interruptions[rule.sensitivity][0]
        if sum(probabilities[stage] for stage in stages) < (rule.probability or 0):
            likeliest = self.log.stage in stages
            self._break(time_s, name, f"{label} is in doubt" if likeliest else f"left {label}")
        elif progress.held_since_s is None and is_clear:
            progress.held_since_s = time_s
        if name in self.running:
            # A stop cuts a sound off, so the last cue's is waited for.
            if self.cues.are_all_given(condition) and time_s >= self.cues.sound_end_s(condition):
                self._stop(time_s, name, _ALL_GIVEN)
            elif not condition.in_range(time_s) or self._episode_wait(time_s, condition, stages):
                self._stop(time_s, name, "time range ended")
            else:
                return
        if self.armed:
            if (wait := self._wait(time_s, condition, stages)) is None:
                self._start(time_s, condition, label)
                wait = self._wait(time_s, condition, stages) if rule.alert else None
            self._tell(time_s, name, wait)

    def _wait(self, time_s: float, condition: Condition, stages: tuple[str, ...]) -> Wait | None:
        """Return what keeps a rule from starting: of several things, what will last longest."""
        rule, progress, label = condition.rule, self._progress[condition.name], "+".join(stages)
        if progress.count >= (rule.max_count or math.inf):
            return Wait(f"done: {progress.count} of {rule.max_count}")
        if self.cues.are_all_given(condition):
            return Wait(f"done: {_ALL_GIVEN}")
        if self._suspensions:
            return self._interrupted(condition)
        if not condition.in_range(time_s):
            return Wait("waiting: outside its time range")
        if time_s < self._settled_s:
            return Wait("settling", self._settled_s - SETTLE_S, SETTLE_S)
        recovered_s = self._interruptions[rule.sensitivity][0] + RECOVER_S
        paused_until_s = progress.stopped_s + (rule.pause or 0)
        if time_s < paused_until_s > recovered_s:
            return Wait("pausing", progress.stopped_s, rule.pause)
        if progress.held_since_s is None and self.log.stage not in stages:
            return Wait(f"waiting for {label}")
        if time_s < recovered_s:
            return self._interrupted(condition)
        if progress.held_since_s is None:
            return Wait(f"waiting: {label} is under {rule.probability:.0%} sure")
        if wait := self._episode_wait(time_s, condition, stages):
            return wait
        if time_s < progress.held_since_s + rule.hold:
            return Wait(f"holding {label}", progress.held_since_s, rule.hold)
        if time_s < self.log.latest_change_s or self.is_late(time_s):
            return Wait("waiting: the analysis is behind")
        return None

    def _episode_wait(
        self, time_s: float, condition: Condition, stages: tuple[str, ...]
    ) -> Wait | None:
        rule, episode = condition.rule, f"{'+'.join(stages)} episode"
        if not (rule.episode or rule.into_episode):
            return None
        number, onset_s = self._episodes.at(stages, time_s) or (0, 0.0)
        if rule.episode and number > rule.episode:
            return Wait(f"done: {episode} {rule.episode} is over")
        if number < (rule.episode or 1):
            return Wait(f"waiting for {episode} {rule.episode or 'to begin'}")
        if time_s < onset_s + rule.into_episode:
            return Wait(f"{episode} {number}", onset_s, rule.into_episode)
        return None

    def _interrupted(self, condition: Condition) -> Wait:
        if self._suspensions:
            return Wait(f"waiting: {self._suspensions[-1]}")
        time_s, reason = self._interruptions[condition.rule.sensitivity]
        if self.log.stage is None or reason == "stall":  # these last, and renew themselves
            return Wait(f"waiting: {'no signal' if reason == 'stall' else 'no stage'}")
        return Wait(f"waiting: {reason.partition(':')[0]}", time_s)

    def _tell(self, time_s: float, name: str, wait: Wait | None) -> None:
        if self.armed and (name not in self._waits or self._waits[name] != wait):
            self._waits[name], self._state_s = wait, max(self._state_s, time_s)
            self._states.append(RuleState(self._state_s, name, wait))

    def _start(self, time_s: float, condition: Condition, label: str) -> None:
        name, progress = condition.name, self._progress[condition.name]
        reason = f"{label} held for {time_s - (progress.held_since_s or 0):.0f} s"
        progress.count += 1
        if condition.rule.alert:  # a sham night's experimenter needs it as much
            progress.stopped_s = self.log.note(time_s, "alert", name, reason, sham=False)
            progress.held_since_s = None
        else:
            self.running.append(name)
            self.cues.start(self.log.note(time_s, "start", name, reason), condition)

    def _break(self, time_s: float, name: str, reason: str) -> None:
        self._progress[name].held_since_s = None
        if name in self.running:
            self._stop(time_s, name, reason)

    def _stop(self, time_s: float, name: str, reason: str) -> None:
        self.running.remove(name)
        self.cues.stop(name, reason)
        self._progress[name].stopped_s = self.log.note(time_s, "stop", name, reason)
