"""The triggers' record, and the state that it adds up to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class TriggerEvent:
    """Triggers were armed or paused, or a rule started or stopped cueing."""

    time_s: float
    action: Literal["arm", "pause", "start", "stop"]
    rule: str
    stage: str | None
    reason: str
    sample: int
    """The index of that moment in the staged stream, at its own rate."""
    lsl_time: float | None = None
    sham: bool = False
    """A sham start is logged and never sent."""
    dry_run: bool = False
    """Whether the rules were only tried on a file: this did not happen on the night."""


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
