"""The triggers' record, and the state that it adds up to."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

Action = Literal["arm", "pause", "start", "stop", "cue", "drop", "alert"]
CUE_ACTIONS = ("cue", "drop")
TOO_LATE = "it would have been late"
OFF_BLOCK = "off block"


@dataclass(frozen=True)
class TriggerEvent:
    """Triggers were armed or paused, or a rule started, stopped, alerted, or gave or dropped a cue.

    A cue's `time_s` is when it reaches the ear.
    """

    time_s: float
    action: Action
    rule: str
    stage: str | None
    reason: str
    sample: int
    """The index of that moment in the staged stream, at its own rate."""
    lsl_time: float | None = None
    sham: bool = False
    """A sham start or cue is logged, and must not be acted on."""
    dry_run: bool = False
    """Whether the rules were only tried on a file: this did not happen on the night."""
    sound: str = ""
    volume_db: float | None = None
    played: bool = False
    """Whether the monitor itself played the sound."""
    latency_s: float | None = None
    """How long before `time_s` a cue was decided."""
    phase_deg: float | None = None
    """The phase that a cue aimed at, of the slow wave on `channel`."""
    channel: str = ""

    def dropped(self, reason: str) -> "TriggerEvent":
        """Return the record of this cue or alert not being given."""
        return replace(self, action="drop", reason=reason, played=False)


@dataclass(frozen=True)
class TriggerState:
    """Whether the triggers are armed, and the start of each rule that is running."""

    armed: bool = False
    starts: tuple[TriggerEvent, ...] = ()

    def after(self, events: Iterable[TriggerEvent]) -> "TriggerState":
        """Return the state that these events lead to."""
        armed, starts = self.armed, {start.rule: start for start in self.starts}
        for event in events:
            if event.action == "start":
                starts[event.rule] = event
            elif event.action == "stop":
                starts.pop(event.rule, None)
            elif event.action in ("arm", "pause"):
                armed = event.action == "arm"
        return TriggerState(armed, tuple(starts.values()))


class EventLog:
    """Gathers events in time order. One whose cause was learnt late is dated after the last."""

    def __init__(self) -> None:
        self.rate = 0.0
        """The staged stream's, for the events' sample numbers."""
        self.clock_zero: float | None = None
        self.stage: str | None = None
        self.sham = False
        self.latest_s = 0.0
        self.latest_change_s = 0.0
        """The same, leaving out cues, which lie a little in the future when they are decided."""
        self._events: list[TriggerEvent] = []

    def event(
        self, time_s: float, action: Action, rule: str, why: str, **more: Any
    ) -> TriggerEvent:
        """Return an event, without logging it."""
        lsl_time = None if self.clock_zero is None else self.clock_zero + time_s
        sample, more = round(time_s * self.rate), {"sham": self.sham} | more
        return TriggerEvent(time_s, action, rule, self.stage, why, sample, lsl_time, **more)

    def note(self, time_s: float, action: Action, rule: str, why: str, **more: Any) -> float:
        """Log an event, and return its date."""
        self.add(self.event(max(time_s, self.latest_s), action, rule, why, **more))
        return self.latest_s

    def add(self, event: TriggerEvent) -> None:
        self._events.append(event)
        self.follow(event)

    def follow(self, event: TriggerEvent) -> None:
        """Date what comes next after this event."""
        self.latest_s = max(self.latest_s, event.time_s)
        if event.action not in CUE_ACTIONS:
            self.latest_change_s = self.latest_s

    def take(self) -> list[TriggerEvent]:
        events, self._events = self._events, []
        return events


def allowed_spans(
    events: Iterable[TriggerEvent], end_s: float = math.inf
) -> dict[str, list[tuple[float, float]]]:
    """Return from when to when each rule ran. One that has not stopped runs until `end_s`."""
    spans: dict[str, list[tuple[float, float]]] = {}
    for event in events:
        if event.action == "start":
            spans.setdefault(event.rule, []).append((event.time_s, end_s))
        elif event.action == "stop" and event.rule in spans:
            spans[event.rule][-1] = (spans[event.rule][-1][0], event.time_s)
    return spans
