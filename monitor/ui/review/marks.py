"""Where a page's events and notes lie, how they are painted, and where they can be gripped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pyqtgraph.Qt import QtCore, QtGui

from monitor.history.event_markers import EVENT_NAMES
from monitor.signals.sites import split_label
from monitor.signals.streams import Marker
from monitor.sleep.events.event import AROUSAL, SPINDLE
from monitor.sleep.vocabulary import is_arousal, is_artefact, lights
from monitor.ui.kit.paint import colour, small_font, write
from monitor.ui.kit.theme import Theme
from monitor.ui.night.sleep_events import event_colour
from monitor.ui.review.marking import Mark
from monitor.ui.review.montages import Trace
from monitor.ui.review.rows import TALLEST_ROW_PX

TAG_PX, WIDEST_TAG_PX, MOST_TAG_LINES = 15, 320, 4
EDGE_PX, BAR_PX = 4, 5
MOST_MARKS = 300  # more than these would only hide the signal
_TYPES = {name: kind for kind, name in EVENT_NAMES.items()}
_BAR_LINES = {SPINDLE: 1, AROUSAL: 2}


@dataclass(frozen=True)
class Placed:
    """A mark, with the part of the page that it covers."""

    mark: Mark
    body: QtCore.QRectF
    tag: QtCore.QRectF | None
    """Where `text` is written, if there is room."""
    text: str


def mark_colour(marker: Marker, theme: Theme) -> str:
    name = Mark(marker).name
    if lights(name):
        return theme.warning
    if is_artefact(name):
        return theme.danger
    if kind := AROUSAL if is_arousal(name) else _TYPES.get(name):
        return event_colour(theme, kind)
    return theme.accent if marker.kind == "note" else theme.muted


def place_marks(
    marks: Sequence[Mark],
    rows: Sequence[tuple[Trace, QtCore.QRectF]],
    area: QtCore.QRectF,
    x_of: Callable[[float], float],
    selected: Marker | None,
) -> list[Placed]:
    """Put each on its channel's row, or else across all. A detection is a bar under its trace."""
    metrics, placed = QtGui.QFontMetricsF(small_font(0.8)), []
    names = [(_site(trace.label), box) for trace, box in rows]
    tags: list[QtCore.QRectF] = []
    for mark in sorted(marks, key=lambda mark: mark.detected)[:MOST_MARKS]:
        marker, row = mark.marker, _row_of(mark.channel, names) if mark.channel else None
        box = area if row is None else row
        left, right = x_of(marker.time_s), x_of(marker.time_s + marker.duration_s)
        body = QtCore.QRectF(left, box.top(), right - left, box.height())
        text = mark.name if row is not None or not mark.channel else f"{mark.name}, {mark.channel}"
        width = min(metrics.horizontalAdvance(text) + 10, WIDEST_TAG_PX)
        x = min(max(left, area.left()), area.right() - width)
        tops = [box.top() + line * TAG_PX for line in range(MOST_TAG_LINES)]
        if mark.detected and marker != selected:
            # Each type has a line of its own, as spindles often ride on slow waves.
            line = _BAR_LINES.get(_TYPES[mark.name], 0)
            bottom = box.bottom() - max(box.height() - TALLEST_ROW_PX, 0) / 2 * (row is not None)
            body = QtCore.QRectF(left, bottom - (line + 1) * BAR_PX, right - left, BAR_PX)
            tops = []
            if row is None and _TYPES[mark.name] != AROUSAL:  # which is of the whole sleeper
                continue
        options = (QtCore.QRectF(x, top, width, TAG_PX - 1) for top in tops)
        tag = next((each for each in options if not any(map(each.intersects, tags))), None)
        tags += [tag] if tag else []
        placed.append(Placed(mark, body, tag, text))
    return placed


def paint_marks(
    painter: QtGui.QPainter, placed: Sequence[Placed], selected: Marker | None, theme: Theme
) -> None:
    painter.setFont(small_font(0.8))
    for each in placed:
        shade, body = mark_colour(each.mark.marker, theme), each.body
        is_selected = each.mark.marker == selected
        if each.mark.detected and not is_selected:
            painter.fillRect(body.adjusted(0, 1, 0, -1), colour(shade))
            continue
        painter.fillRect(body, colour(shade, 0.2 if is_selected else 0.11))
        for x in {round(body.left()), round(body.right())}:
            edge = QtCore.QRectF(x - is_selected, body.top(), 1 + is_selected, body.height())
            painter.fillRect(edge, colour(shade, 1.0 if is_selected else 0.7))
    for each in placed:
        if each.tag is not None:
            shade, is_selected = mark_colour(each.mark.marker, theme), each.mark.marker == selected
            painter.fillRect(each.tag, colour(shade if is_selected else theme.raised))
            room = each.tag.adjusted(4, 0, 0, 0)
            write(painter, room, each.text, theme.panel if is_selected else shade)


def paint_legend(
    painter: QtGui.QPainter, placed: Sequence[Placed], box: QtCore.QRectF, theme: Theme
) -> None:
    """Name the types of detection in view, from the right of a box."""
    painter.setFont(small_font(0.8))
    right = box.right()
    types = {each.mark.name: each.mark.marker for each in placed if each.mark.detected}
    for name, marker in sorted(types.items()):
        left = right - painter.fontMetrics().horizontalAdvance(name) - 8
        write(painter, QtCore.QRectF(left, box.top(), right - left, box.height()), name, theme.text)
        swatch = QtCore.QRectF(left - 18, box.center().y() - 1, 14, BAR_PX - 2)
        painter.fillRect(swatch, colour(mark_colour(marker, theme)))
        right = left - 22


def grip_at(
    placed: Sequence[Placed], place: QtCore.QPointF, selected: Marker | None
) -> tuple[Marker | None, str]:
    """Return the marker at a place, and what a drag would do: `start`, `end`, `move` or nothing."""
    by_size = sorted(placed, key=lambda each: (each.mark.marker != selected, each.body.width()))
    under = [
        each for each in by_size if each.body.adjusted(-EDGE_PX, 0, EDGE_PX, 0).contains(place)
    ]
    for each in under:
        marker = each.mark.marker
        if not marker.duration_s:
            return marker, "move"
        for grip, x in (("end", each.body.right()), ("start", each.body.left())):
            if abs(place.x() - x) <= EDGE_PX:
                return marker, grip
    for each in by_size:
        if each.tag is not None and each.tag.contains(place):
            return each.mark.marker, "move"
    if not under:
        return None, ""
    return under[0].mark.marker, "move" * (under[0].mark.marker == selected)


def _site(label: str) -> tuple[str, str]:
    prefix, electrode, reference = split_label(label)
    return (electrode or prefix).casefold(), reference


def _row_of(
    channel: str, rows: Sequence[tuple[tuple[str, str], QtCore.QRectF]]
) -> QtCore.QRectF | None:
    """Find the row of a derivation, or else one of the same electrode."""
    site = _site(channel)
    alike = [(name != site, box) for name, box in rows if name[0] == site[0]]
    return min(alike, key=lambda pair: pair[0])[1] if alike else None
