"""Draws spindles, slow waves, arousals and eye movements: on the traces, and as densities."""

from collections.abc import Callable, Sequence

import numpy as np
from pyqtgraph.Qt import QtCore, QtGui

from monitor.history.event_markers import EVENT_NAMES
from monitor.history.events import densities, events_between
from monitor.history.night import History
from monitor.sleep.events.event import AROUSAL, EVENT_TYPES, SLOW_WAVE, SleepEvent
from monitor.sleep.stages import EPOCH_S
from monitor.ui.kit.paint import colour
from monitor.ui.kit.theme import Theme
from monitor.ui.night.plot_rows import Canvas

_SHORT_NAMES = ("Sp", "SW", "Ar", "EM")
_FULL_DENSITY = (8.0, 16.0, 1.0, 16.0)  # a minute, at which each type's strip is at its brightest
_SERIES = (2, 4, 1, 6)  # of the theme's colours, which are not the selected trace's
_BIN_PX = 4
_BAR_PX, _LEAST_PX = 3, 8


def event_colour(theme: Theme, kind: str) -> str:
    return theme.series_colour(_SERIES[EVENT_TYPES.index(kind)])


def legend(theme: Theme) -> list[tuple[str, str]]:
    pairs = zip(_SHORT_NAMES, EVENT_TYPES, strict=True)
    return [(name, event_colour(theme, kind)) for name, kind in pairs]


def describe(event: SleepEvent) -> str:
    """One line with its type and its measures."""
    parts = [EVENT_NAMES[event.type], f"{event.duration_s:.1f} s"]
    if event.amplitude_uv is not None:
        parts.append(f"{event.amplitude_uv:.0f} µV")
    if event.frequency_hz is not None:
        low, high = event.frequency_low_hz, event.frequency_high_hz
        parts.append(f"{event.frequency_hz:.1f} Hz ({low:.1f} to {high:.1f})")
    return ", ".join(parts)


def marks_between(
    history: History, labels: Sequence[str], start_s: float, end_s: float
) -> list[tuple[SleepEvent, int]]:
    """Return the events to show, each with its row among `labels`.

    A derivation that has no trace uses its first electrode's.
    """
    rows, every, marks = {label: row for row, label in enumerate(labels)}, history.channels, []
    for event in events_between(history, start_s, end_s):
        label = event.channel if event.channel in every else event.channel.partition("-")[0]
        if label in rows or event.type == AROUSAL:
            marks.append((event, rows.get(label, 0)))
    return marks


def paint_marks(
    painter: QtGui.QPainter,
    marks: Sequence[tuple[SleepEvent, int]],
    rows: QtCore.QRect,
    count: int,
    x_of: Callable[[float], float],
    theme: Theme,
) -> None:
    """Shade each event on its one of `count` rows, with a bar above, or below for a slow wave."""
    height = rows.height() / count
    for event, row in marks:
        left, shade = x_of(event.onset_s), event_colour(theme, event.type)
        box = QtCore.QRectF(
            left, rows.top() + row * height, max(x_of(event.end_s) - left, _LEAST_PX), height
        )
        if event.type == AROUSAL:  # the sleeper's, and no one channel's
            box.setTop(rows.top())
            box.setHeight(rows.height())
        box.adjust(0, 1, -1, -1)
        painter.fillRect(box, colour(shade, 0.1))
        top = box.bottom() - _BAR_PX if event.type == SLOW_WAVE else box.top()
        painter.fillRect(QtCore.QRectF(left, top, box.width(), _BAR_PX), colour(shade))


def density_strips(
    canvas: Canvas, height: int, history: History
) -> tuple[QtGui.QImage, np.ndarray]:
    """Draw a strip for each type. Return it with the `(columns, types)` events a minute."""
    image = canvas.blank(height)
    span_s = canvas.end_s - canvas.start_s
    bin_s = EPOCH_S * int(np.ceil(_BIN_PX * span_s / canvas.width / EPOCH_S))
    edges_s = bin_s * np.arange(
        max(canvas.start_s, 0) // bin_s, canvas.end_s // bin_s + 2, dtype=int
    )
    drawn_s = np.minimum(edges_s, history.duration_s)  # the last bin is still filling
    edges = np.clip(canvas.x(drawn_s), 0, canvas.columns).astype(int)
    values = np.full((canvas.columns, len(EVENT_TYPES)), np.nan)
    strip_px = image.height() / len(EVENT_TYPES)
    with QtGui.QPainter(image) as painter:
        for kind, rates in densities(history, edges_s).items():
            strip, shade = EVENT_TYPES.index(kind), event_colour(canvas.theme, kind)
            values[edges[0] : edges[-1], strip] = np.repeat(rates, np.diff(edges))
            for index in np.flatnonzero(rates > 0):
                box = QtCore.QRectF(
                    edges[index], strip * strip_px, edges[index + 1] - edges[index], strip_px - 1
                )
                painter.fillRect(box, colour(shade, min(rates[index] / _FULL_DENSITY[strip], 1)))
    return image, values
