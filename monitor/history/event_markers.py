"""Detected events as markers, which a person can delete, move and add to."""

from monitor.history.events import events_between
from monitor.history.night import History
from monitor.signals.streams import Marker
from monitor.sleep.events.event import EVENT_TYPES, SleepEvent

EVENT_NAMES = {kind: kind.replace("_", " ").capitalize() for kind in EVENT_TYPES}


def detected_markers(history: History, start_s: float, end_s: float) -> list[Marker]:
    """Return the detections that overlap a span."""
    return list(map(_marker, events_between(history, start_s, end_s)))


def _marker(event: SleepEvent) -> Marker:
    text = f"{EVENT_NAMES[event.type]}@@{event.channel}"
    return Marker(round(event.onset_s, 3), text, round(event.duration_s, 3))
