"""Draws stacked traces in narrow tiles, so that scrolling redraws only the newest one."""

import math
import time
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import pyqtgraph as pg
from pyqtgraph.Qt import QtCore, QtGui

from monitor.signals.quality import GRADES
from monitor.signals.runs import runs
from monitor.ui.kit.paint import colour, hairlines
from monitor.ui.kit.theme import Theme

if TYPE_CHECKING:
    from monitor.history.night import History
    from monitor.pipeline.results import Layout

TILE_PX = 64
BUDGET_S = 0.02
# A tile is drawn again this long after its end, for grades and for streams that come late.
SETTLED_AFTER_S = (0.6, 1.2, 15.0)


@dataclass(frozen=True)
class Trace:
    label: str
    layout: "Layout"
    bar: float
    """The size of the scale bar, which is half a row high."""
    reach: float
    """How many rows from its middle it is drawn."""
    shade: str
    centre: float | None = None
    """The value in the middle of the row, if it is not zero."""


@dataclass(frozen=True)
class Sheet:
    """Everything that decides how tiles look. Sizes are in device pixels."""

    traces: tuple[Trace, ...]
    height: int
    pad_px: int
    """Room above the first row and below the last, for their peaks."""
    px_per_s: float
    line_px: int
    theme: Theme
    generation: int

    @property
    def row_px(self) -> float:
        return (self.height - 2 * self.pad_px) / len(self.traces)


class Tiles:
    """Tile `i` covers the pixel columns from `i * TILE_PX`, counted from the night's start."""

    def __init__(self, history: "History") -> None:
        self._history = history
        self._sheet: Sheet | None = None
        self._drawn: dict[int, tuple[float, QtGui.QPixmap]] = {}
        self._shown, self._holding = self._drawn, False
        self.complete = True
        self.left = 0
        """The first column in view."""

    def update(self, sheet: Sheet, left: int, right: int) -> bool:
        """Draw what these columns lack, for a bounded time. Say whether `paint` would differ.

        Until they are `complete` the last columns stay in view: a hole would look like a gap.
        """
        now_s, deadline = self._history.duration_s, time.perf_counter() + BUDGET_S
        last = min(right, math.ceil(now_s * sheet.px_per_s)) // TILE_PX
        wanted = range(last, max(left // TILE_PX, 0) - 1, -1)
        if sheet != self._sheet:
            self._sheet, self._drawn, self._holding = sheet, {}, False
        drawn = self._drawn = {
            index: self._drawn[index] for index in wanted if index in self._drawn
        }
        for index in sorted(wanted, key=drawn.__contains__):
            if self._is_due(index, (index + 1) * TILE_PX / sheet.px_per_s, now_s):
                drawn[index] = (now_s, self._draw(sheet, index))
                if time.perf_counter() > deadline:
                    break
        self.complete = len(drawn) == len(wanted)
        if self._holding and not self.complete:
            return False
        self._holding = self.complete
        before, self.left, self._shown = (self.left, self._shown), left, drawn
        return before != (left, drawn)

    def paint(self, painter: QtGui.QPainter) -> None:
        for index, (_, tile) in self._shown.items():
            painter.drawPixmap(index * TILE_PX - self.left, 0, tile)

    def _is_due(self, index: int, end_s: float, now_s: float) -> bool:
        if index not in self._drawn:
            return True
        drawn_s = self._drawn[index][0]
        if drawn_s < end_s + 0.25:
            return now_s > drawn_s
        return any(drawn_s < end_s + after <= now_s for after in SETTLED_AFTER_S)

    def _draw(self, sheet: Sheet, index: int) -> QtGui.QPixmap:
        tile = QtGui.QPixmap(TILE_PX, sheet.height)
        tile.fill(QtGui.QColor(sheet.theme.panel))
        start_s = index * TILE_PX / sheet.px_per_s
        with QtGui.QPainter(tile) as painter:
            self._shade_faults(painter, sheet, start_s)
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
            first_row = 0
            for layout, group in groupby(sheet.traces, key=lambda trace: trace.layout):
                traces = list(group)
                if layout in self._history.layouts:
                    self._draw_traces(painter, sheet, traces, first_row, start_s)
                first_row += len(traces)
        return tile

    def _shade_faults(self, painter: QtGui.QPainter, sheet: Sheet, start_s: float) -> None:
        first, stop = math.floor(start_s), math.ceil(start_s + TILE_PX / sheet.px_per_s)
        grades = self._history.quality([trace.label for trace in sheet.traces], first, stop)
        edges = np.rint((np.arange(first, stop + 1) - start_s) * sheet.px_per_s).tolist()
        faulty = (grades != GRADES.index("good")) & (grades != GRADES.index("missing"))
        for second, row in np.argwhere(faulty).tolist():
            left, right = edges[second : second + 2]
            box = QtCore.QRectF(left, sheet.pad_px + row * sheet.row_px, right - left, sheet.row_px)
            shade = sheet.theme.grade_colour(GRADES[grades[second, row]])
            painter.fillRect(box, colour(shade, 0.16))

    def _draw_traces(
        self,
        painter: QtGui.QPainter,
        sheet: Sheet,
        traces: list[Trace],
        first_row: int,
        start_s: float,
    ) -> None:
        rate, delay_s = traces[0].layout.rate, traces[0].layout.delay_s
        first = max(math.floor((start_s + delay_s) * rate) - 1, 0)
        stop = math.ceil((start_s + delay_s + TILE_PX / sheet.px_per_s) * rate) + 2
        try:
            samples = self._history.signal([t.label for t in traces], first / rate, stop / rate)
        except KeyError:  # the channels changed a moment ago
            return
        x = ((first + np.arange(len(samples))) / rate - delay_s - start_s) * sheet.px_per_s
        x, samples = envelope(x, samples, int(rate / sheet.px_per_s))
        samples = samples - [t.centre or 0 for t in traces]
        reach = np.array([t.reach for t in traces])
        rows = np.clip(samples / [2 * t.bar for t in traces], -reach, reach)
        y = sheet.pad_px + (first_row + np.arange(len(traces)) + 0.5 - rows) * sheet.row_px
        finite = np.isfinite(y)
        alike = (finite == finite[:, :1]).all()
        shared = runs(finite[:, 0])
        for column, trace in enumerate(traces):
            painter.setPen(QtGui.QPen(QtGui.QColor(trace.shade), 0))
            for start, stop in shared if alike else runs(finite[:, column]):
                line = pg.functions.arrayToQPolygonF(x[start:stop], y[start:stop, column])
                hairlines(painter, line, sheet.line_px)


def envelope(x: np.ndarray, samples: np.ndarray, per_px: int) -> tuple[np.ndarray, np.ndarray]:
    """Keep each pixel's lowest and highest sample, so that no spike is lost in drawing."""
    if per_px < 4:
        return x, samples
    starts = np.arange(0, len(samples), per_px)
    extremes = [extreme.reduceat(samples, starts) for extreme in (np.fmin, np.fmax)]
    return np.repeat(x[starts], 2), np.stack(extremes, axis=1).reshape(-1, samples.shape[1])
