"""Detected events as markers, which a person can delete, move and add to."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from monitor.history.events import events_between
from monitor.history.night import History
from monitor.signals.streams import Marker
from monitor.sleep.events.event import EVENT_TYPES, SleepEvent
from monitor.sleep.scoring import Scoring, covers, without

EVENT_NAMES = {kind: kind.replace("_", " ").capitalize() for kind in EVENT_TYPES}


class MarkedEvent(SleepEvent):
    """One that a person marked, which has no measures."""


def detected_markers(history: History, start_s: float, end_s: float) -> list[Marker]:
    """Return the detections that overlap a span."""
    return list(map(_marker, events_between(history, start_s, end_s)))


def edited_events(history: History, scoring: Scoring, end_s: float) -> list[SleepEvent]:
    """Return the detections up to a time, less those that a person removed, and with theirs.

    A person's event replaces the detections of its type that it overlaps.
    """
    events = not_removed(events_between(history, 0, end_s), scoring)
    for marker in scoring.added:
        for own in _events(marker, history.searched.pairs) if marker.time_s < end_s else ():
            events = [*(event for event in events if not _is_same(event, own)), own]
    return sorted(events, key=attrgetter("onset_s"))


def not_removed(events: list[SleepEvent], scoring: Scoring) -> list[SleepEvent]:
    """Return the detections that a person has not deleted."""
    if not scoring.removed:
        return events
    markers = list(map(_marker, events))
    kept = set(without(markers, scoring.removed))
    return [event for event, marker in zip(events, markers, strict=True) if marker in kept]


def _events(marker: Marker, searched: Sequence[tuple[str, str]]) -> Iterator[SleepEvent]:
    """Yield a marker's event in each channel that it covers and that was searched for its type."""
    name, _, marked = marker.text.partition("@@")
    for kind, channel in searched:
        if (
            marker.kind == "event"
            and name == EVENT_NAMES[kind]
            and covers(marked, channel or marked)
        ):
            end_s = marker.time_s + marker.duration_s
            yield MarkedEvent(end_s, kind, marker.time_s, marker.duration_s, channel)


def _is_same(event: SleepEvent, own: SleepEvent) -> bool:
    overlap = event.onset_s < own.end_s and own.onset_s < event.end_s
    return overlap and event.type == own.type and own.channel in ("", event.channel)


def _marker(event: SleepEvent) -> Marker:
    text = f"{EVENT_NAMES[event.type]}@@{event.channel}"
    return Marker(round(event.onset_s, 3), text, round(event.duration_s, 3))
