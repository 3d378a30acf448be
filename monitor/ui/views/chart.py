"""A plot that is drawn afresh from each result, or says calmly why it is empty."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.clock import Ticks
from monitor.ui.kit.clock import Clock
from monitor.ui.kit.paint import colour, small_font
from monitor.ui.kit.theme import Theme
from monitor.ui.views.plot import Plot, band_path

Range = tuple[float, float]
PERCENTS: Ticks = [(share, str(share)) for share in (0, 50, 100)]
_CENTRED = QtCore.Qt.AlignmentFlag.AlignCenter
_LONGEST_TICK = 16
_AXIS_PX = 58
_LEVELS = 12
_MOST_TICKS = 12


@dataclass(frozen=True)
class _Shape:
    outline: QtGui.QPainterPath | QtGui.QPolygonF
    """A path, or the points of a scatter."""
    pen: QtGui.QPen
    brush: QtGui.QBrush


class _Canvas(pg.UIGraphicsItem):
    """Paints all of a chart's shapes, so that redrawing makes and destroys no scene items."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes: list[_Shape] = []
        self.texts: list[tuple[float, float, str, str]] = []

    def paint(self, painter: QtGui.QPainter, *_: object) -> None:
        painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
        to_pixels = painter.transform()
        for shape in self.shapes:
            painter.setPen(shape.pen)
            painter.setBrush(shape.brush)
            if isinstance(shape.outline, QtGui.QPolygonF):
                painter.resetTransform()  # or the axes' scales would stretch each point
                painter.drawPoints(to_pixels.map(shape.outline))
                painter.setTransform(to_pixels)
            else:
                painter.drawPath(shape.outline)
        painter.resetTransform()
        painter.setFont(small_font())
        for x, y, text, shade in self.texts:
            box = QtCore.QRectF(0, 0, 400, 40)
            box.moveCenter(to_pixels.map(QtCore.QPointF(x, y)))
            painter.setPen(colour(shade))
            painter.drawText(box, _CENTRED, text)


class Chart(Plot):
    """Call `begin` and then add shapes, or call `explain`."""

    def __init__(self, theme: Theme, title: str, explanation: str, *, x: str, y: str) -> None:
        self.message = ""
        """Why the chart is empty, if it is."""
        self.key: list[tuple[str, str]] = []
        """The legend's texts and colours."""
        super().__init__(theme, title, explanation, x=x, y=y)
        self.title = title
        self._canvas = _Canvas()
        self.addItem(self._canvas, ignoreBounds=True)
        self.getAxis("bottom").setStyle(hideOverlappingLabels=False)
        self.plotItem.layout.setContentsMargins(4, 2, 16, 4)
        self.setMinimumSize(120, 90)
        ignored = QtWidgets.QSizePolicy.Policy.Ignored
        self.setSizePolicy(ignored, ignored)
        self.explain("")

    @property
    def drawn(self) -> bool:
        return bool(self._canvas.shapes)

    def explain(self, message: str) -> None:
        """Show a sentence in place of the axes and the data."""
        self._reset(message, axes=False)

    def begin(
        self,
        x: Range,
        y: Range,
        *,
        x_ticks: Ticks | None = None,
        y_ticks: Ticks | None = None,
        title: str = "",
    ) -> None:
        """Clear the chart and set its ranges. `title` follows the chart's own."""
        self._reset("", axes=True, title=title)
        for side, ticks in (("bottom", x_ticks), ("left", y_ticks)):
            short = [(at, _shortened(text)) for at, text in ticks or ()]
            self.getAxis(side).setTicks(None if ticks is None else [short])
        self.setRange(xRange=x, yRange=y, padding=0)

    def begin_over_time(
        self, clock: Clock, x: Range, y: Range, *, y_ticks: Ticks | None = None, title: str = ""
    ) -> None:
        """As `begin`, for seconds on the night's timeline, which are written as clock time."""
        self.begin(x, y, x_ticks=clock.ticks(*x, most=8), y_ticks=y_ticks, title=title)
        self.getAxis("left").setWidth(_AXIS_PX)  # so that stacked charts line up

    def line(
        self, x: ArrayLike, y: ArrayLike, shade: str, *, opacity: float = 1, dashed: bool = False
    ) -> None:
        """A curve, broken where it is not finite."""
        pen = pg.mkPen(colour(shade, opacity), dash=[4, 4] if dashed else None)
        path = pg.arrayToQPath(np.asarray(x, float), np.asarray(y, float), connect="finite")
        self._canvas.shapes.append(_Shape(path, pen, pg.mkBrush(None)))

    def stems(
        self, x: np.ndarray, low: np.ndarray, high: np.ndarray, shade: str, *, opacity: float = 1
    ) -> None:
        """An upright line at each place."""
        ends = np.column_stack([low, high, np.full(len(x), np.nan)])
        self.line(np.repeat(x, 3), ends.ravel(), shade, opacity=opacity)

    def area(
        self, x: np.ndarray, low: np.ndarray, high: np.ndarray, shade: str, opacity: float = 0.28
    ) -> None:
        brush = pg.mkBrush(colour(shade, opacity))
        self._canvas.shapes.append(_Shape(band_path(x, low, high), pg.mkPen(None), brush))

    def band(
        self, x: np.ndarray, middle: np.ndarray, low: np.ndarray, high: np.ndarray, shade: str
    ) -> None:
        self.area(x, low, high, shade)
        self.line(x, middle, shade)

    def dots(
        self, x: ArrayLike, y: ArrayLike, shade: str, *, size: float = 6, opacity: float = 1
    ) -> None:
        pen = pg.mkPen(colour(shade, opacity), width=size)
        pen.setCapStyle(QtCore.Qt.PenCapStyle.RoundCap)
        places = np.column_stack([x, y]).astype(float)
        points = [QtCore.QPointF(*at) for at in places[np.isfinite(places).all(axis=1)].tolist()]
        self._canvas.shapes.append(_Shape(QtGui.QPolygonF(points), pen, pg.mkBrush(None)))

    def boxes(
        self,
        x: tuple[ArrayLike, ArrayLike],
        y: tuple[ArrayLike, ArrayLike],
        shade: str,
        opacity: float = 1,
    ) -> None:
        """Filled rectangles, from their (left, right) and (bottom, top) edges, which broadcast."""
        path = QtGui.QPainterPath()
        edges = np.column_stack(np.broadcast_arrays(*x, *y)).astype(float)
        for left, right, bottom, top in edges[np.isfinite(edges).all(axis=1)].tolist():
            path.addRect(left, bottom, right - left, top - bottom)
        brush = pg.mkBrush(colour(shade, opacity))
        self._canvas.shapes.append(_Shape(path, pg.mkPen(None), brush))

    def table(self, values: np.ndarray, shades: np.ndarray, texts: np.ndarray | None) -> None:
        """Unit cells, row 0 at the top, as opaque as `values` (0 to 1; NaN leaves one out)."""
        levels = np.rint(values.clip(0, 1) * _LEVELS)
        inset = 0.03 if texts is not None else 0.0
        for shade in np.unique(shades):
            for level in np.unique(levels[(shades == shade) & np.isfinite(levels)]):
                rows, columns = np.nonzero((shades == shade) & (levels == level))
                top = len(values) - rows
                edges = (columns + inset, columns + 1 - inset), (top - 1 + inset, top - inset)
                self.boxes(*edges, str(shade), 0.06 + 0.36 * level / _LEVELS)
        for (at, column), text in np.ndenumerate(texts) if texts is not None else ():
            self.text(column + 0.5, len(values) - at - 0.5, str(text), self._theme.text)

    def text(self, x: float, y: float, text: str, shade: str) -> None:
        """Plain text, centred on a point."""
        self._canvas.texts.append((x, y, text, shade))

    def drawForeground(self, painter: QtGui.QPainter, _: QtCore.QRectF) -> None:
        """Write the empty state's message, or the legend at the right of the title."""
        painter.save()
        painter.resetTransform()
        painter.setFont(small_font(1.0 if self.message else 0.9))
        painter.setPen(colour(self._theme.muted))
        flags = int(_CENTRED) | int(QtCore.Qt.TextFlag.TextWordWrap)
        painter.drawText(self.rect().adjusted(24, 20, -24, -8), flags, self.message)
        metrics, heading = painter.fontMetrics(), self.plotItem.titleLabel
        taken = heading.item.sceneBoundingRect().right()
        baseline = round(heading.item.sceneBoundingRect().center().y() + metrics.ascent() / 2 - 1)
        widths = [metrics.horizontalAdvance(f"● {text}") + 10 for text, _ in self.key]
        left = self.width() - sum(widths)
        if left < taken:  # no room beside the title
            baseline, left = baseline + metrics.height() + 4, max(left, 60)
        for (text, shade), width in zip(self.key, widths, strict=True):
            painter.setPen(colour(shade))
            painter.drawText(left, baseline, "●")
            painter.setPen(colour(self._theme.muted))
            painter.drawText(left + metrics.horizontalAdvance("● "), baseline, text)
            left += width
        painter.restore()

    def _reset(self, message: str, *, axes: bool, title: str = "") -> None:
        self.message, self.key = message, []
        self._canvas.shapes, self._canvas.texts = [], []
        self.set_texts(title=f"{self.title}: {title}" if title else self.title)
        self.setAccessibleDescription(message)
        for side in ("left", "bottom"):
            if self.getAxis(side).isVisible() != axes:
                self.plotItem.showAxis(side, axes)
        self.viewport().update()


def extent(*values: ArrayLike, margin: float = 0.08) -> Range:
    """The range of the finite values, with a margin."""
    joined = np.concatenate([np.ravel(part) for part in values]).astype(float)
    finite = joined[np.isfinite(joined)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
    room = margin * (high - low) or 0.5
    return float(low - room), float(high + room)


def cell_ticks(names: Sequence[str], *, downward: bool = False) -> Ticks:
    """Ticks at the middles of unit cells. Of many names, some are left out."""
    places = np.arange(len(names)) + 0.5
    ticks = list(zip(places[::-1] if downward else places, names, strict=True))
    return ticks[:: 1 + (len(names) - 1) // _MOST_TICKS]


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TICK else f"{text[: _LONGEST_TICK - 1]}…"
