"""Markers, triggers and gaps, as one list in time order."""

from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Literal

from monitor.signals.streams import Gap, Marker
from monitor.sleep.scoring import without
from monitor.triggers.event import TriggerEvent
from monitor.ui.kit.clock import duration
from monitor.ui.kit.theme import Theme
from monitor.ui.night.state import Night

# A file brings a whole night's events at once; they are taken in over several updates.
MOST_AT_ONCE = 3000
_TIME = attrgetter("time_s")


@dataclass(frozen=True)
class Event:
    time_s: float
    kind: Literal["marker", "note", "trigger", "cue", "gap"]
    text: str
    duration_s: float = 0.0

    def colour(self, theme: Theme) -> str:
        by_kind = {
            "note": theme.accent,
            "trigger": theme.warning,
            "cue": theme.good,
            "gap": theme.danger,
        }
        return by_kind.get(self.kind, theme.muted)


class Events:
    """Follows a history. Use it on the GUI thread."""

    def __init__(self, night: Night) -> None:
        self._history, self._edits = night.history, night.edits
        self._generation: tuple = ()
        self._taken = [0, 0, 0, 0]
        self._added: list[Marker] = []
        self._removed: tuple[Marker, ...] = ()
        self._starts: dict[str, Event] = {}
        self.all: list[Event] = []

    @property
    def version(self) -> tuple:
        """Differs whenever `all` does."""
        return (*self._generation, *self._taken)

    def update(self) -> None:
        history = self._history
        generation = (history.generation, history.revision, self._edits.revision)
        if generation != self._generation:
            self._generation, self._taken, self.all = generation, [0, 0, 0, 0], []
            self._starts = {}
            added, self._removed = self._edits.marker_changes()
            self._added, self._removed = list(added), (*self._removed, *added)  # each only once
        records: tuple[list, ...] = (history.markers, history.triggers, history.gaps, self._added)
        for index, items in enumerate(records):
            fresh = items[self._taken[index] : self._taken[index] + MOST_AT_ONCE]
            self._taken[index] += len(fresh)
            for item in without(fresh, self._removed) if items is history.markers else fresh:
                if event := _event(item):
                    insort(self.all, event, key=_TIME)
                    if isinstance(item, TriggerEvent):
                        self._span_cueing(item, event)

    def _span_cueing(self, trigger: TriggerEvent, event: Event) -> None:
        """Make a rule's start last until its stop."""
        if trigger.action == "start":
            self._starts[trigger.rule] = event
        elif trigger.action == "stop" and (start := self._starts.pop(trigger.rule, None)):
            index = self.all.index(start, bisect_left(self.all, start.time_s, key=_TIME))
            self.all[index] = replace(start, duration_s=event.time_s - start.time_s)

    def latest(self, until_s: float | None) -> Event | None:
        """Return the last event up to a time, or of all."""
        count = len(self.all) if until_s is None else bisect_right(self.all, until_s, key=_TIME)
        return self.all[count - 1] if count else None

    def between(self, start_s: float, end_s: float, *, apart_s: float) -> list[Event]:
        """Return the events in a range, but for those within `apart_s` of the one before."""
        found, index = [], bisect_left(self.all, start_s, key=_TIME)
        while index < len(self.all) and self.all[index].time_s <= end_s:
            found.append(self.all[index])
            index = bisect_left(self.all, found[-1].time_s + apart_s, index + 1, key=_TIME)
        return found

    def during(self, time_s: float) -> list[Event]:
        """Return the events that began before a moment and last beyond it."""
        begun = self.all[: bisect_left(self.all, time_s, key=_TIME)]
        return [event for event in begun if event.time_s + event.duration_s > time_s]


def _event(item: Marker | TriggerEvent | Gap) -> Event | None:
    if isinstance(item, Gap):
        length = f"{item.length_s:.2g} s" if item.length_s < 60 else duration(item.length_s)
        return Event(item.start_s, "gap", f"gap of {length}", item.length_s)
    if isinstance(item, Marker):
        if item.kind == "control":  # the triggers' own record has it
            return None
        kind: Literal["note", "marker"] = "note" if item.kind == "note" else "marker"
        return Event(item.time_s, kind, item.text, item.duration_s)
    if item.action == "cue":
        volume = f"{item.volume_db:.1f} dB" if item.volume_db is not None and not item.sham else ""
        words = ("sham" * item.sham, item.sound or "cue", volume)
        return Event(item.time_s, "cue", " ".join(filter(None, words)))
    text = {"arm": "triggers armed", "pause": "triggers paused"}.get(item.action)
    if text is None:
        how = "dry-run " * item.dry_run + "sham " * item.sham
        text = f"{item.rule} {how}{item.action}: {item.reason}"
    return Event(item.time_s, "trigger", text)
