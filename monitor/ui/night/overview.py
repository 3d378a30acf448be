"""The whole night on one clock-time axis, with zoom, pan and a cursor."""

import math
from functools import partial
from typing import TYPE_CHECKING

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.settings import Settings
from monitor.ui.kit.paint import CENTRE, backdrop, colour, small_font, write
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import plain_tip, pointer
from monitor.ui.kit.worker import Worker
from monitor.ui.night.events import Events
from monitor.ui.night.focus import Focus
from monitor.ui.night.frame import AXIS_PX, ROWS, lay_out, paint_card, paint_margins, read_out
from monitor.ui.night.picture import Picture, Spectra, draw_night
from monitor.ui.night.plot_rows import Canvas
from monitor.ui.night.state import Night

if TYPE_CHECKING:
    from monitor.insights.spectrogram import Spectrogram

LEAST_SPAN_S = 60.0
FIRST_SPAN_S = 300.0
DRAG_PX = 4


class NightView(QtWidgets.QWidget):
    """Shows the last picture, stretched if need be, while a worker draws the next."""

    def __init__(self, night: Night, focus: Focus, events: Events, theme: Theme) -> None:
        super().__init__()
        self._night, self._focus, self._events, self._theme = night, focus, events, theme
        self.picture: Picture | None = None
        self._zoomed: tuple[float, float] | None = None
        self._following = True
        self._spectrogram: Spectrogram | None = None
        self._drawer, self._fitter = Worker("night"), Worker("spectrogram")
        self._asked: tuple = ()
        self._fitted: tuple = ()
        self._backdrop: QtGui.QPixmap | None = None
        self._cursor: QtCore.QPointF | None = None
        self._pressed: tuple[float, tuple[float, float]] | None = None
        self._dragged = False
        self.setMouseTracking(True)
        self.setMinimumHeight(240)
        self.setAttribute(QtCore.Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("The night")
        focus.changed.connect(self._show_moment)

    @property
    def boxes(self) -> dict[str, QtCore.QRect]:
        return lay_out(self.size(), scorer=self._night.scorer is not None)

    @property
    def range_s(self) -> tuple[float, float]:
        return self._zoomed or (0.0, self._whole_s())

    @property
    def busy(self) -> bool:
        return self._drawer.busy or self._fitter.busy

    def refresh(self, time_s: float, label: str, settings: Settings) -> None:
        start_s, end_s = self.range_s
        history = self._night.history
        now_s = history.now_s
        if self._zoomed and self._following and not start_s <= now_s <= end_s:
            self._show(now_s - 0.75 * (end_s - start_s), end_s - start_s)
        fitted = (label, history.generation, int(history.duration_s))
        if fitted != self._fitted and not self._fitter.busy:
            self._fitted = fitted
            self._fitter.submit(partial(self._fit_spectra, label), self._take_spectra)
        self._redraw()
        self.update()  # a file's cursor moves while its picture stays the same

    def apply_theme(self, theme: Theme) -> None:
        self._theme, self.picture, self._asked = theme, None, ()
        self._invalidate()

    def shutdown(self) -> None:
        self._drawer.shutdown()
        self._fitter.shutdown()

    def zoom(self, factor: float, about_s: float | None = None) -> None:
        """Multiply the span in view. Infinity shows the whole night."""
        start_s, end_s = self.range_s
        about_s = min(max(self._focus.time_s if about_s is None else about_s, start_s), end_s)
        span_s = min(max((end_s - start_s) * factor, LEAST_SPAN_S), self._whole_s())
        self._show(about_s - (about_s - start_s) * span_s / (end_s - start_s), span_s)

    def x_of(self, time_s: float) -> float:
        (start_s, end_s), box = self.range_s, self.boxes["stage"]
        return box.left() + (time_s - start_s) / (end_s - start_s) * box.width()

    def time_at(self, x: float) -> float:
        (start_s, end_s), box = self.range_s, self.boxes["stage"]
        return start_s + (x - box.left()) / box.width() * (end_s - start_s)

    def readings(self, place: QtCore.QPointF) -> list[tuple[str, str]]:
        """The names and values that the cursor reads at a place."""
        time_s, box = self.time_at(place.x()), self.boxes["spectrum"]
        lines = [("Time", self._night.clock.text(time_s))]
        if self.picture is not None:
            height = (box.bottom() - place.y()) / box.height()
            lines += read_out(self.picture, time_s, height, self._night.scorer_name)
        near = self._events.between(*(self.time_at(place.x() + px) for px in (-4, 4)), apart_s=0)
        near += [event for event in self._events.during(time_s) if event not in near]
        return lines + [(event.kind.capitalize(), event.text) for event in near[:3]]

    def _whole_s(self) -> float:
        """A file's length. A live night's axis grows in steps, so that it mostly stands still."""
        if replay := self._night.replay:
            return max(replay.length_s, 1.0)
        growth = max(self._night.history.duration_s / FIRST_SPAN_S, 1)
        return FIRST_SPAN_S * 1.2 ** math.ceil(math.log(growth, 1.2))

    def _show(self, start_s: float, span_s: float) -> None:
        whole_s = self._whole_s()
        start_s = min(max(start_s, 0.0), whole_s - span_s)
        self._zoomed = (start_s, start_s + span_s) if span_s < whole_s else None
        self._following = start_s <= self._night.history.now_s <= start_s + span_s + 1
        self._following &= self._focus.moment_s is None
        self._invalidate()

    def _show_moment(self) -> None:
        start_s, end_s = self.range_s
        if not start_s <= self._focus.time_s <= end_s:
            start_s, end_s = (self._focus.time_s + side * (end_s - start_s) for side in (-0.5, 0.5))
        self._show(start_s, end_s - start_s)

    def _fit_spectra(self, label: str) -> "Spectrogram":
        from monitor.insights.spectrogram import Spectrogram
        from monitor.insights.tracker import kept_for

        spectrogram = kept_for(self._spectrogram, Spectrogram, self._night.history, label)
        spectrogram.update()
        return spectrogram

    def _take_spectra(self, spectrogram: "Spectrogram") -> None:
        if spectrogram is not self._spectrogram:
            self._spectrogram, self._asked = spectrogram, ()
        self._redraw()

    def _invalidate(self) -> None:
        self._backdrop = None
        self.update()
        self._redraw()

    def _redraw(self) -> None:
        """Ask for a new picture, unless it would differ from the last by less than a pixel."""
        history, label, boxes = self._night.history, self._focus.label, self.boxes
        ratio, source = self.devicePixelRatioF(), self._spectrogram
        canvas = Canvas(*self.range_s, boxes["stage"].width(), ratio, self._theme)
        heights = {name: box.height() for name, box in boxes.items()}
        spectra = None
        if source is not None and source.label == label:
            spectra = Spectra(*source.rows, source.frequencies)
        fitted_s = spectra.ends_s[-1] if spectra is not None and len(spectra.ends_s) else 0
        reached = [int(self.x_of(int(time_s))) for time_s in (history.duration_s, fitted_s)]
        asked = (canvas, heights, label, history.generation, reached, self._events.version)
        if asked != self._asked and self.isVisible():
            self._asked, events = asked, list(self._events.all)
            job = partial(draw_night, self._night, canvas, heights, label, events, spectra)
            self._drawer.submit(job, self._take_picture)

    def _take_picture(self, picture: Picture) -> None:
        if picture.canvas.theme == self._theme:
            self.picture, self._backdrop = picture, None
            self.update()

    def _draw_backdrop(self) -> QtGui.QPixmap:
        theme, picture, boxes = self._theme, self.picture, self.boxes
        drawn = backdrop(self, theme.panel)
        with QtGui.QPainter(drawn) as painter:
            for name, box in boxes.items():
                plot_row = picture.rows.get(name) if picture else None
                title = self._night.scorer_name if name == "scorer" else ROWS[name].title
                paint_margins(painter, box, title, plot_row, theme)
                painter.fillRect(box, colour(theme.well))
                if picture is not None and plot_row is not None:
                    left, right = self.x_of(picture.canvas.start_s), self.x_of(picture.canvas.end_s)
                    painter.setClipRect(box)
                    target = QtCore.QRectF(left, box.top(), right - left, box.height())
                    painter.drawImage(target, plot_row.image)
                    painter.setClipping(False)
            self._paint_axis(painter, boxes["stage"].united(boxes["noise"]))
            self._paint_event_texts(painter, boxes["events"])
        return drawn

    def _paint_axis(self, painter: QtGui.QPainter, area: QtCore.QRect) -> None:
        painter.setFont(small_font())
        clock, caption = self._night.clock, QtCore.QRectF(12, area.bottom() + 3, 80, AXIS_PX - 2)
        write(painter, caption, "Clock" if clock.start else "Elapsed", self._theme.muted)
        for time_s, text in clock.ticks(*self.range_s, area.width() // 80):
            x = round(self.x_of(time_s))
            painter.fillRect(x, area.top(), 1, area.height() + 3, colour(self._theme.muted, 0.16))
            box = QtCore.QRectF(x - 40, area.bottom() + 3, 80, AXIS_PX - 2)
            write(painter, box, text, self._theme.muted, CENTRE)

    def _paint_event_texts(self, painter: QtGui.QPainter, box: QtCore.QRect) -> None:
        """Name the events that have room before the next one."""
        start_s, end_s = self.range_s
        events = self._events.between(start_s, end_s, apart_s=8 * (end_s - start_s) / box.width())
        places = [self.x_of(event.time_s) + 4 for event in events] + [self.width()]
        painter.setFont(small_font(0.8))
        for event, left, right in zip(events, places, places[1:], strict=False):
            if right - left > 44:
                room = QtCore.QRectF(left, box.top() - 2, min(right - left - 8, 220), 13)
                write(painter, room, event.text, event.colour(self._theme))

    def paintEvent(self, _event: QtGui.QPaintEvent) -> None:
        theme, boxes = self._theme, self.boxes
        area = boxes["events"].united(boxes["noise"])
        if self._backdrop is None:
            self._backdrop = self._draw_backdrop()
        lines = [(self.x_of(self._night.history.now_s), colour(theme.muted))]
        if self._focus.moment_s is not None:
            lines.append((self.x_of(self._focus.time_s), colour(theme.text)))
        cursor = self._cursor if self._cursor and area.contains(self._cursor.toPoint()) else None
        if cursor is not None:
            lines.append((cursor.x(), colour(theme.text, 0.5)))
        with QtGui.QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            for x, shade in lines:
                if area.left() < x <= area.right() + 1:
                    top = boxes["stage"].top()
                    painter.fillRect(round(x), top, 1, area.bottom() - top, shade)
            if cursor is not None and not self._dragged:
                paint_card(painter, self.rect(), cursor, self.readings(cursor), theme)

    def resizeEvent(self, _event: QtGui.QResizeEvent) -> None:
        self._invalidate()

    def showEvent(self, _event: QtGui.QShowEvent) -> None:
        self._invalidate()

    def wheelEvent(self, event: QtGui.QWheelEvent) -> None:
        turn, (start_s, end_s) = event.angleDelta(), self.range_s
        if abs(turn.x()) > abs(turn.y()):
            self._show(start_s - turn.x() / 1200 * (end_s - start_s), end_s - start_s)
        else:
            self.zoom(0.75 ** (turn.y() / 120), self.time_at(pointer(event).x()))

    def mousePressEvent(self, event: QtGui.QMouseEvent) -> None:
        if event.button() == QtCore.Qt.MouseButton.LeftButton:
            self._pressed = (pointer(event).x(), self.range_s)

    def mouseMoveEvent(self, event: QtGui.QMouseEvent) -> None:
        self._cursor = place = pointer(event)
        hovered = (name for name, box in self.boxes.items() if place.y() <= box.bottom() + 3)
        self.setToolTip(plain_tip(ROWS[next(hovered, "noise")].explanation))
        if self._pressed and (self._dragged or abs(place.x() - self._pressed[0]) > DRAG_PX):
            self._dragged, (x, (start_s, end_s)) = True, self._pressed
            self._show(start_s + self.time_at(x) - self.time_at(place.x()), end_s - start_s)
        self.update()

    def mouseReleaseEvent(self, event: QtGui.QMouseEvent) -> None:
        time_s, (start_s, end_s) = self.time_at(pointer(event).x()), self.range_s
        if self._pressed and not self._dragged and start_s <= time_s <= end_s:
            if self._night.replay and time_s > self._night.history.now_s:
                self._night.replay.seek(time_s)
            self._focus.look_at(time_s)
        self._pressed, self._dragged = None, False

    def leaveEvent(self, _event: QtCore.QEvent) -> None:
        self._cursor = None
        self.update()
