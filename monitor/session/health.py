"""What state a night is in, and what is wrong with it, for the window and the ward."""

import re
import time
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from monitor.session.session import Session
    from monitor.session.status import Status

STALE_S = 2.0
BEHIND_S = 30.0
# The compiled loops are first needed within this much signal, and compile within this long.
COMPILED_BY_S, COMPILING_S = 60.0, 120.0
UNUSABLE_S = 60
STOPPED, SIGNAL_LOST, ALERT = "Monitoring stopped", "Signal lost", "Alert"

NightState = Literal[
    "preparing",
    "waiting",
    "catching up",
    "streaming",
    "playing",
    "paused",
    "stalled",
    "behind",
    "not responding",
    "end of file",
    "ended",
    "failed",
    "silent",  # only a ward says this, of a bed from which it hears nothing
]
CURRENT: tuple[NightState, ...] = ("streaming", "playing", "paused")
"""The states in which a stage may be shown."""
ENDED: tuple[NightState, ...] = ("ended", "end of file", "failed")
RecordingState = Literal["file", "fault", "saved", "not saved", "on", "ready", "off"]
TriggerMode = Literal["none", "paused", "armed", "logged only", "sham", "cueing"]
ANALYSIS_FAULTS: dict[NightState, str] = {
    "not responding": "the analysis is not responding",
    "behind": "the analysis is late; try fewer channels",
}


def night_state(session: "Session", status: "Status") -> NightState:
    """Return the gravest state that holds."""
    source = session.source
    if session.error is not None:
        return "failed"
    if status.state == "finished":
        return "ended"
    if session.at_end:
        return "end of file"
    silent_s = time.monotonic() - status.updated
    starting = source.catching_up or status.time_s < COMPILED_BY_S
    if silent_s > STALE_S + COMPILING_S * starting:
        return "not responding"
    if source.catching_up and status.time_s:
        return "catching up"
    if silent_s > STALE_S or (source.is_file and status.state == "waiting"):
        return "preparing"
    if source.origin == "live" and status.lag_s > BEHIND_S:
        return "behind"
    if status.state != "streaming":
        return status.state
    return "paused" if source.paused else "playing" if source.is_file else "streaming"


def recording_state(session: "Session", status: "Status") -> RecordingState:
    """Return whether a live night is being recorded."""
    source = session.source
    if source.is_file:
        return "file"
    if source.alarm:
        return "fault"
    if status.state == "finished":
        return "saved" if source.recording_path else "not saved"
    if source.recording_path is not None and status.state != "waiting":
        return "on"
    return "ready" if source.recorded else "off"


def trigger_mode(session: "Session", status: "Status", state: NightState) -> TriggerMode:
    """Return what the triggers as a whole are doing."""
    if state in ENDED:
        return "none"
    if not status.armed:
        return "paused" if session.settings.rules else "none"
    if session.settings.sham:
        return "sham"
    if state in ("streaming", "playing") and any(rule.cueing for rule in status.rules):
        return "cueing"
    unsent = {rule.route for rule in status.rules} - {"alert"} == {"logged only"}
    return "logged only" if unsent else "armed"


def armed_words(mode: TriggerMode) -> str:
    """Return what armed triggers are doing. It is empty while they are not armed."""
    return {"none": "", "paused": "", "armed": "ARMED"}.get(mode, f"ARMED · {mode.upper()}")


def faults(session: "Session", status: "Status", state: NightState) -> set[tuple[str, str]]:
    """Return the title and detail of each fault that holds. A title names no file or person."""
    source = session.source
    titles = {source.alarm: "Recording fault", session.speaker.alarm: "Sound fault"}
    found = {(titles.get(text, "Analysis fault"), text) for text in status.alarms}
    if session.error is not None:
        found.add((STOPPED, str(session.error) or repr(session.error)))
    if source.is_file:
        return found
    if state in ANALYSIS_FAULTS:
        found.add(("Analysis fault", ANALYSIS_FAULTS[state]))
    if state in ENDED or source.catching_up or time.monotonic() < source.reconnect_by:
        return found
    found |= {(SIGNAL_LOST, f"{name} went silent") for name in status.stalled}
    unusable = state in CURRENT and not status.reason.startswith("warming up")
    if unusable and status.unknown_s >= UNUSABLE_S and status.time_s >= 2 * UNUSABLE_S:
        found.add((SIGNAL_LOST, "no usable EEG for a minute; check the electrodes"))
    return found


def gist(detail: str) -> str:
    """Leave out amounts, so that a filling disk is one alarm and not one for each megabyte."""
    return re.sub(r"[\d.,]+ (MB|samples)", "", detail)
