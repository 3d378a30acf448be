"""The detected events that go into an export."""

from pathlib import Path

from monitor.files.scoring.hypnograms import scoring_or_notice
from monitor.files.xdf.reader import XdfRecording
from monitor.history.event_markers import not_removed
from monitor.history.events import events_between
from monitor.pipeline.recording import Recording
from monitor.session.choices import Choices
from monitor.session.offline import analyse
from monitor.session.stored import StoredNight
from monitor.signals.overrides import Overrides
from monitor.sleep.events.event import SleepEvent


def exported_events(
    path: Path, recording: Recording, overrides: Overrides, choices: Choices | None
) -> list[SleepEvent]:
    """Return those found now under `choices`, or else live, but for any that a person removed."""
    if choices is not None:
        events = events_between(analyse(StoredNight(recording, choices), fits=False))
    else:
        events = list(recording.live_events()) if isinstance(recording, XdfRecording) else []
    return not_removed(events, scoring_or_notice(path, recording, overrides)) if events else []
