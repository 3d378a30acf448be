"""The events and notes on a page, the cursor among them, and the keys' work on them."""

from dataclasses import dataclass, replace

import numpy as np
from pyqtgraph.Qt import QtCore

from monitor.files.edits.format import MarkerEdit
from monitor.files.skips import CHANNEL_SIGN
from monitor.history.event_markers import EVENT_NAMES, detected_markers
from monitor.signals.streams import Marker
from monitor.sleep.events.event import AROUSAL, DETECTED
from monitor.sleep.scoring import without
from monitor.sleep.stages import EPOCH_S
from monitor.sleep.vocabulary import is_about_stages, lights
from monitor.ui.review.staging import Staging

NEIGHBOUR_S = 2.0
"""How much of the epochs before and after is shown."""
ARTEFACT = "Artefact"
# What can be marked, and for how long by a key. An arousal lasts at least 3 s.
EVENT_TYPES = {ARTEFACT: 3.0} | {
    name: 3.0 if kind == AROUSAL else 1.0 for kind, name in EVENT_NAMES.items()
}
NOTE = "Note"
STEP_S, SHORTEST_S = 0.5, 0.1


@dataclass(frozen=True)
class Mark:
    """A marker on the page."""

    marker: Marker
    detected: bool = False
    """Whether a detector gave it, and not a person or a device."""

    @property
    def name(self) -> str:
        return self.marker.text.partition(CHANNEL_SIGN)[0]

    @property
    def channel(self) -> str:
        return self.marker.text.partition(CHANNEL_SIGN)[2]


class Marking(QtCore.QObject):
    """Follows the epoch in view. Its edits go through `Staging`, which can undo them."""

    changed = QtCore.Signal()

    def __init__(self, staging: Staging) -> None:
        super().__init__()
        self._staging, self._night = staging, staging.night
        self.type = ARTEFACT
        """What a drag or a key marks: one of `EVENT_TYPES`, or `NOTE`."""
        self.cursor_s = 0.0
        self.selected: Marker | None = None
        self.marks: list[Mark] = []
        """Those in view, in time order."""
        self.markers: list[Marker] = []
        """The whole night's, without detections."""
        self._source: tuple = ()
        self._epoch = -1
        staging.changed.connect(self.update)
        self.update()

    @property
    def range_s(self) -> tuple[float, float]:
        """The times in view."""
        start_s = self._staging.start_s
        return start_s - NEIGHBOUR_S, start_s + EPOCH_S + NEIGHBOUR_S

    def update(self) -> None:
        staging, (start_s, end_s) = self._staging, self.range_s
        self._follow_night()
        in_view = np.flatnonzero((self._spans[:, 0] <= end_s) & (self._spans[:, 1] >= start_s))
        self.marks = [Mark(self.markers[index]) for index in in_view]
        if not staging.blind:
            detected = detected_markers(self._night.history, start_s, end_s)
            self.marks += [Mark(marker, True) for marker in without(detected, self._removed)]
        self.marks.sort(key=lambda mark: mark.marker.time_s)
        if staging.epoch != self._epoch:
            self._epoch, self.cursor_s, self.selected = staging.epoch, float(staging.start_s), None
        if self.selected not in [mark.marker for mark in self.marks]:
            self.selected = None
        self.changed.emit()

    def point_at(self, time_s: float, selected: Marker | None = None) -> None:
        self.cursor_s, self.selected = self.within_night(time_s), selected
        self.changed.emit()

    def within_night(self, time_s: float) -> float:
        return round(float(min(max(time_s, 0.0), self._staging.length_s)), 3)

    def select_next(self, direction: int) -> None:
        """Go through the page's markers, with none selected between the last and the first."""
        markers = [None, *(mark.marker for mark in self.marks)]
        chosen = markers[(markers.index(self.selected) + direction) % len(markers)]
        self.point_at(max(chosen.time_s, self.range_s[0]) if chosen else self.cursor_s, chosen)

    def next_type(self) -> None:
        types = [*EVENT_TYPES, NOTE]
        self.type = types[(types.index(self.type) + 1) % len(types)]
        self.changed.emit()

    def add(self, text: str, start_s: float, end_s: float, *, note: bool = False) -> None:
        start_s, end_s = self.within_night(start_s), self.within_night(end_s)
        marker = Marker(start_s, text, round(end_s - start_s, 3), "note" if note else "event")
        if marker not in self.markers:
            self.change((), marker)

    def mark_epoch_as_artefact(self) -> None:
        self.add(ARTEFACT, self._staging.start_s, self._staging.start_s + EPOCH_S)

    def set_lights(self, text: str) -> None:
        """Put lights-off or lights-on at the cursor, in place of any that the night has."""
        wrong = tuple(marker for marker in self.markers if lights(marker.text) == text)
        self.change(wrong, Marker(self.cursor_s, text))

    def move(self, direction: int) -> None:
        """Move the selected marker, or else the cursor."""
        (start_s, end_s), old = self.range_s, self.selected
        if old is None:
            self.point_at(min(max(self.cursor_s + direction * STEP_S, start_s), end_s))
            return
        moved = replace(old, time_s=self.within_night(old.time_s + direction * STEP_S))
        self.change((old,), moved)
        if not start_s - moved.duration_s <= moved.time_s <= end_s:
            self._staging.step(direction)
            self.point_at(moved.time_s, moved)

    def resize(self, direction: int) -> None:
        if old := self.chosen():
            end_s = self.within_night(old.time_s + old.duration_s + direction * STEP_S)
            least_s = 0.0 if old.kind == "note" else min(SHORTEST_S, old.duration_s)
            self.change((old,), replace(old, duration_s=round(max(end_s - old.time_s, least_s), 3)))

    def delete(self) -> None:
        if old := self.chosen():
            self.change((old,), None)

    def change(self, removed: tuple[Marker, ...], added: Marker | None) -> None:
        if removed != (added,):
            self._staging.edit(MarkerEdit(removed, (added,) if added else ()))
            self.selected = added
        self.update()

    def chosen(self) -> Marker | None:
        """Return the selected marker, or tell the user that there is none."""
        if self.selected is None:
            self._staging.told.emit("Select an event first, with Tab or a click.")
        return self.selected

    def _follow_night(self) -> None:
        """Gather the night's markers again, unless only stages have changed: they may be many."""
        night, blind = self._night, self._staging.blind
        added, removed = night.edits.marker_changes()
        source = (night.history.generation, len(night.history.markers), added, removed, blind)
        if source == self._source:
            return
        self._source, self._removed = source, removed
        filed = [each for each in night.unedited.markers if not blind or lights(each.text)]
        scoring = replace(night.unedited, markers=tuple(filed), added=added, removed=removed)
        markers = scoring.with_markers(night.history.markers)
        self.markers = list(filter(_is_shown, markers))
        spans = [(marker.time_s, marker.time_s + marker.duration_s) for marker in self.markers]
        self._spans = np.array(spans).reshape(-1, 2)


def _is_shown(marker: Marker) -> bool:
    """An export's stages and detections are left out: the page shows the present ones."""
    is_detection = marker.kind == "event" and marker.text.startswith(f"{DETECTED} ")
    return not (marker.kind == "control" or is_detection or is_about_stages(marker))
