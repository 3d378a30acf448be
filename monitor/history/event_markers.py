"""Detected events as markers, which a person can delete, move and add to."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from monitor.history.events import events_between
from monitor.history.night import History
from monitor.signals.streams import Marker
from monitor.sleep.events.event import EVENT_TYPES, EYE_MOVEMENT, SleepEvent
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
        for own in _events(marker, history.searched.groups) if marker.time_s < end_s else ():
            events = [*(event for event in events if not _is_same(event, own)), own]
    return sorted(events, key=attrgetter("onset_s"))


def not_removed(events: list[SleepEvent], scoring: Scoring) -> list[SleepEvent]:
    """Return the detections that a person has not deleted."""
    if not scoring.removed:
        return events
    markers = list(map(_marker, events))
    kept = set(without(markers, scoring.removed))
    return [event for event, marker in zip(events, markers, strict=True) if marker in kept]


def _events(marker: Marker, groups: Sequence[tuple[str, Sequence[str]]]) -> Iterator[SleepEvent]:
    """Yield a marker's event once for each group of searched channels that it covers one of."""
    name, _, marked = marker.text.partition("@@")
    for kind, channels in groups:
        covered = [channel for channel in channels if covers(marked, channel or marked)]
        if marker.kind == "event" and name == EVENT_NAMES[kind] and covered:
            end_s = marker.time_s + marker.duration_s
            yield MarkedEvent(end_s, kind, marker.time_s, marker.duration_s, covered[0])


def _is_same(event: SleepEvent, own: SleepEvent) -> bool:
    overlap = event.onset_s < own.end_s and own.onset_s < event.end_s
    same_count = own.type == EYE_MOVEMENT or own.channel in ("", event.channel)
    return overlap and event.type == own.type and same_count


def _marker(event: SleepEvent) -> Marker:
    text = f"{EVENT_NAMES[event.type]}@@{event.channel}"
    return Marker(round(event.onset_s, 3), text, round(event.duration_s, 3))
