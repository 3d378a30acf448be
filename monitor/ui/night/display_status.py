"""What someone across the room is told. A stage that is not current is never among it."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from monitor.signals.quality import GRADES
from monitor.ui.kit.clock import duration
from monitor.ui.kit.settings_fields import name_fields
from monitor.ui.night.state import Night

if TYPE_CHECKING:
    from monitor.session.status import Status

STALE_S = 2.0
BEHIND_S = 30.0
# The compiled loops are first needed within this much signal, and compile within this long.
COMPILED_BY_S, COMPILING_S = 60.0, 120.0
STAGE_NAMES = {
    "W": "Awake",
    "N1": "Light sleep",
    "N2": "Stable sleep",
    "N3": "Deep sleep",
    "REM": "REM sleep",
}

Tone = Literal["good", "warning", "danger", "muted"]


@dataclass(frozen=True)
class DisplayStatus:
    state: str
    """The state of the stream, in a word or two."""
    tone: Tone
    headline: str
    detail: str = ""
    stage: str | None = None
    probabilities: tuple[float, ...] | None = None

    @property
    def flowing(self) -> bool:
        """Whether signal is arriving and being analysed at this moment."""
        return self.tone == "good"

    @property
    def ended(self) -> bool:
        return self.state in ("ended", "end of file", "failed")


def display_status(night: Night, status: "Status") -> DisplayStatus:
    """Sum up a session's state."""
    session, replay = night.session, night.replay
    if session.error is not None:
        return DisplayStatus("failed", "danger", "Stopped", "by an error")
    if status.state == "finished":
        return DisplayStatus("ended", "muted", "Ended", "nothing is being monitored")
    if replay is not None and replay.at_end:
        return DisplayStatus("end of file", "muted", "End of file", "click the night to look back")
    silent_s, catching_up = time.monotonic() - status.updated, session.source.catching_up
    starting = catching_up or status.time_s < COMPILED_BY_S
    if silent_s > STALE_S + COMPILING_S * starting:
        return DisplayStatus(
            "not responding", "danger", "No answer", "the analysis is not responding"
        )
    if catching_up and status.time_s:
        return DisplayStatus("catching up", "warning", "Catching up", "with the night so far")
    if silent_s > STALE_S or (replay is not None and status.state == "waiting"):
        detail = "the first launch compiles the analysis, which takes some seconds"
        return DisplayStatus("preparing", "warning", "Preparing", detail)
    if session.source.origin == "live" and status.lag_s > BEHIND_S:
        return DisplayStatus(
            "behind", "danger", "Behind", "the analysis is late; try fewer channels"
        )
    if status.state == "stalled":
        return DisplayStatus("stalled", "danger", "No signal", "the stream is silent")
    if status.state == "waiting":
        return DisplayStatus("waiting", "warning", "Waiting", "for a signal")

    paused = replay is not None and replay.source.paused
    state = "paused" if paused else "streaming" if replay is None else "playing"
    tone: Tone = "muted" if paused else "good"
    if status.stage is None or status.probabilities is None:
        if status.reason.startswith("warming up"):
            return DisplayStatus(state, tone, "Warming up", "a stage needs 30 s of signal")
        faults = set(status.reason.split(", ")) <= set(GRADES)
        return DisplayStatus(
            state, tone, "Unknown", "bad signal: " * faults + name_fields(status.reason)
        )
    # Rounding must not claim certainty.
    sure = f"{min(max(status.probabilities), 0.99):.0%}"
    headline = "Paused" if paused else STAGE_NAMES[status.stage]
    detail = f"{sure} · for {duration(status.in_stage_s)}"
    return DisplayStatus(state, tone, headline, detail, status.stage, status.probabilities)


def recording_state(night: Night, status: "Status") -> tuple[str, Tone]:
    """Say whether a live night is being recorded. A file's text is empty."""
    source = night.session.source
    if night.replay is not None:
        return "", "muted"
    if source.alarm:
        return "RECORDING FAULT", "danger"
    if status.state == "finished":
        return "recording saved" if source.recording_path else "not recorded", "muted"
    if source.recording_path is not None and status.state != "waiting":
        return f"● REC {duration(status.time_s)}", "good"
    return ("will record", "muted") if source.recorded else ("NOT RECORDING", "warning")


def sleep_so_far(status: "Status", seen: DisplayStatus) -> str:
    """No sleep is a finding, so it is not claimed while nothing can be staged."""
    return duration(status.asleep_s) if status.asleep_s or seen.stage else "–"


def grades(status: "Status", seen: DisplayStatus) -> dict[str, str]:
    """Each channel's quality, which is as perishable as the stage. It is empty if not current."""
    if seen.flowing or seen.state in ("paused", "stalled"):
        return status.quality
    return dict.fromkeys(status.quality, "")


def quality_summary(status: "Status", seen: DisplayStatus) -> str:
    now = list(grades(status, seen).values())
    return "" if set(now) <= {"", "missing"} else f"{now.count('good')} of {len(now)} good"


def veil(night: Night, status: "Status", seen: DisplayStatus) -> str:
    """What to write over the traces while they stand still, or nothing."""
    if seen.state == "preparing":
        return "Preparing the analysis…"
    if seen.state == "catching up":
        return f"Catching up… {night.clock.text(status.time_s, seconds=False)}"
    if seen.state == "waiting":
        return "No signal yet"
    if seen.state == "behind":
        return f"Only analysed up to {night.clock.text(status.time_s)}"
    if seen.tone == "danger" or (seen.ended and night.replay is None):
        return f"Nothing since {night.clock.text(status.time_s)}"
    return ""
