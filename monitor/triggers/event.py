"""One line of the triggers' record."""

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
