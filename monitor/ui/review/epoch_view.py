"""One epoch of signal, with a little of its neighbours, its events and a cursor."""

import math
from dataclasses import replace

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.files.skips import CHANNEL_SIGN
from monitor.signals.streams import Marker
from monitor.sleep.stages import EPOCH_S, UNKNOWN, stage_name
from monitor.ui.kit.paint import CENTRE, LEFT_PX, backdrop, colour, small_font, write
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import plain_tip, pointer
from monitor.ui.night.overview import DRAG_PX
from monitor.ui.review.marking import SHORTEST_S, Mark, Marking
from monitor.ui.review.marks import Placed, grip_at, paint_legend, paint_marks, place_marks
from monitor.ui.review.rows import Rows, paint_name, paint_row
from monitor.ui.review.samples import Shown, read_traces
from monitor.ui.review.staging import Staging

LEAST_ROW_PX = 52  # with more rows than fit, the page scrolls
TOP_PX, AXIS_PX, MARGIN_PX = 22, 18, 14
TICK_S = 5
WHEEL_NOTCH = 120  # Qt's eighths of a degree


class EpochView(QtWidgets.QWidget):
    """The signals are drawn once for each page, and everything else over them."""

    drawn = QtCore.Signal(float, float, str)
    """A span was dragged out: its start and end, and its channel's suffix if it is for one."""
    opened = QtCore.Signal()
    """A double click, on the selected marker or else at the cursor."""

    def __init__(self, staging: Staging, marking: Marking, rows: Rows, theme: Theme) -> None:
        super().__init__()
        self._staging, self._marking, self._rows, self.theme = staging, marking, rows, theme
        self._picture: tuple[tuple, QtGui.QPixmap] | None = None
        self._pressed: tuple[float, Marker | None, str] | None = None
        self._dragged: Marker | None = None
        self._turned = 0
        self.scroller = QtWidgets.QScrollBar(QtCore.Qt.Orientation.Vertical, self)
        self.scroller.valueChanged.connect(self.update)
        self.setMouseTracking(True)
        self.setMinimumHeight(TOP_PX + AXIS_PX + 2 * LEAST_ROW_PX)
        self.setAttribute(QtCore.Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("The epoch")
        marking.changed.connect(self.update)
        rows.changed.connect(self._show_chosen_row)

    @property
    def area(self) -> QtCore.QRectF:
        """Where the traces are."""
        return QtCore.QRectF(self.rect()).adjusted(LEFT_PX, TOP_PX, -MARGIN_PX, -AXIS_PX)

    @property
    def boxes(self) -> dict[int, QtCore.QRectF]:
        """The place of each row in view."""
        area, first, count = self.area, self.scroller.value(), self.scroller.pageStep()
        height = area.height() / count
        return {
            first + place: QtCore.QRectF(area.x(), area.y() + place * height, area.width(), height)
            for place in range(min(count, len(self._rows.traces) - first))
        }

    def x_of(self, time_s: float) -> float:
        (start_s, end_s), area = self._marking.range_s, self.area
        return area.left() + (time_s - start_s) / (end_s - start_s) * area.width()

    def time_at(self, x: float) -> float:
        (start_s, end_s), area = self._marking.range_s, self.area
        share = min(max((x - area.left()) / area.width(), 0), 1)
        return self._marking.within_night(start_s + share * (end_s - start_s))

    def placed(self) -> list[Placed]:
        """The marks in view, with the one being dragged where the pointer has it."""
        marks, held = self._marking.marks, self._pressed and self._pressed[1]
        if self._dragged:
            marks = [*(mark for mark in marks if mark.marker != held), Mark(self._dragged)]
        rows = [(self._rows.traces[row], box) for row, box in self.boxes.items()]
        return place_marks(marks, rows, self.area, self.x_of, self._marking.selected)

    def paintEvent(self, _event: QtGui.QPaintEvent) -> None:
        staging, theme, area, boxes = self._staging, self.theme, self.area, self.boxes
        shown_s = min(staging.night.readable_s, self._marking.range_s[1] + EPOCH_S)
        key = (staging.epoch, self._rows.traces, boxes, theme, shown_s, self.devicePixelRatioF())
        if self._picture is None or self._picture[0] != key:
            self._picture = (key, self._draw_signals())
        with QtGui.QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture[1])
            if len(self._rows.traces) > 1 and (box := boxes.get(self._rows.chosen)):
                bar = QtCore.QRectF(3, box.center().y() - 21, 3, 42)
                painter.fillRect(bar, colour(theme.accent))
            self._paint_stages(painter)
            placed, right = self.placed(), self.x_of(staging.start_s + EPOCH_S)
            paint_legend(painter, placed, QtCore.QRectF(0, 0, right, TOP_PX - 4), theme)
            painter.setClipRect(area)
            paint_marks(painter, placed, self._dragged or self._marking.selected, theme)
            if self._marking.cursor_s != staging.start_s and not self._marking.selected:
                x = round(self.x_of(self._marking.cursor_s))
                painter.fillRect(QtCore.QRectF(x, area.y(), 1, area.height()), colour(theme.accent))

    def _draw_signals(self) -> QtGui.QPixmap:
        theme, area, boxes, range_s = self.theme, self.area, self.boxes, self._marking.range_s
        night, traces = self._staging.night, [self._rows.traces[row] for row in boxes]
        picture = backdrop(self, theme.panel)
        signals = read_traces(night.samples, traces, *range_s)
        with QtGui.QPainter(picture) as painter:
            self._paint_grid(painter)
            for trace, box, shown in zip(traces, boxes.values(), signals, strict=True):
                caption = ""
                painter.setClipRect(area.adjusted(-MARGIN_PX, 0, 0, 0))
                if isinstance(shown, Shown):
                    scale = self._rows.scale(trace)
                    caption = paint_row(painter, box, range_s, trace, shown, scale, theme)
                else:
                    write(painter, box, shown, theme.muted, CENTRE)
                painter.setClipping(False)
                margin = QtCore.QRectF(12, box.top(), LEFT_PX - 20, box.height())
                paint_name(painter, margin, trace, caption, theme)
            for side, edge_s in zip(range_s, (0, EPOCH_S), strict=True):
                x = round(self.x_of(self._staging.start_s + edge_s))
                beyond = QtCore.QRectF(x, area.top(), self.x_of(side) - x, area.height())
                painter.fillRect(beyond.normalized(), colour(theme.background, 0.55))
                painter.fillRect(QtCore.QRectF(x, 0, 1, area.bottom() + 3), colour(theme.muted))
            if self._staging.start_s >= night.readable_s:
                painter.setFont(small_font(1.3))
                write(painter, area, night.unreadable_reason, theme.warning, CENTRE)
        return picture

    def _paint_grid(self, painter: QtGui.QPainter) -> None:
        area, (start_s, end_s), clock = self.area, self._marking.range_s, self._staging.night.clock
        painter.setFont(small_font(0.85))
        for second in range(math.ceil(start_s), math.floor(end_s) + 1):
            x, is_tick = round(self.x_of(second)), not second % TICK_S
            shade = colour(self.theme.grid, 1.0 if is_tick else 0.5)
            painter.fillRect(QtCore.QRectF(x, area.top(), 1, area.height()), shade)
            if is_tick:
                box = QtCore.QRectF(x - 40, area.bottom() + 2, 80, AXIS_PX - 2)
                write(painter, box, clock.text(second), self.theme.muted, CENTRE)

    def _paint_stages(self, painter: QtGui.QPainter) -> None:
        """Head this epoch and its neighbours with their stages. Only a person's is filled in."""
        staging, theme, area = self._staging, self.theme, self.area
        painter.setFont(small_font(1.0, bold=True))
        for epoch in range(max(staging.epoch - 1, 0), min(staging.epoch + 2, staging.pages)):
            left, right = (round(self.x_of((epoch + end) * EPOCH_S)) for end in (0, 1))
            left, right = max(left + 2, round(area.left())), min(right - 1, round(area.right()))
            box, code = QtCore.QRectF(left, 0, right - left, TOP_PX - 2), staging.stages[epoch]
            given, giver = staging.given[epoch], staging.giver(epoch)
            text = "Unscorable" if given and code == UNKNOWN else stage_name(code) * bool(giver)
            if epoch == staging.epoch:
                text = f"{text}  ·  {'by' if given else 'from'} {giver}" if giver else "Not scored"
                text += "  ·  doubted" * bool(staging.doubted[epoch])
            elif given and code == UNKNOWN:
                text = stage_name(code)
            shade = theme.stage_colour(code)
            painter.fillRect(box, colour(shade, 0.4 if given else 0.1))
            painter.fillRect(box.adjusted(0, TOP_PX - 4, 0, 0), colour(shade, 1 if giver else 0.3))
            ink = theme.warning if staging.doubted[epoch] else theme.muted
            write(painter, box, text, theme.text if given else ink, CENTRE)

    def _show_chosen_row(self) -> None:
        total, chosen, area = len(self._rows.traces), self._rows.chosen, self.area
        count = max(min(total, int(area.height() // LEAST_ROW_PX)), 1)
        self.scroller.setPageStep(count)
        self.scroller.setRange(0, max(total - count, 0))
        self.scroller.setValue(min(max(self.scroller.value(), chosen - count + 1), chosen))
        self.scroller.setGeometry(round(area.right()) + 2, TOP_PX, 10, round(area.height()))
        self.scroller.setVisible(total > count)
        self.update()

    def resizeEvent(self, _event: QtGui.QResizeEvent) -> None:
        self._show_chosen_row()

    def wheelEvent(self, event: QtGui.QWheelEvent) -> None:
        self._turned -= event.angleDelta().y()
        notches = int(self._turned / WHEEL_NOTCH)
        self._turned -= notches * WHEEL_NOTCH
        self.scroller.setValue(self.scroller.value() + notches)

    def mousePressEvent(self, event: QtGui.QMouseEvent) -> None:
        place = pointer(event)
        self.parentWidget().setFocus()
        if event.button() != QtCore.Qt.MouseButton.LeftButton:
            return
        if place.x() < LEFT_PX:
            self._rows.choose(self._row_at(place.y()))
            return
        marker, grip = grip_at(self.placed(), place, self._marking.selected)
        self._marking.point_at(self.time_at(place.x()), marker)
        if not grip:  # inside an event that was not selected, a drag makes another
            marker, shift = None, event.modifiers() & QtCore.Qt.KeyboardModifier.ShiftModifier
            trace = self._rows.traces[self._row_at(place.y())]
            grip = CHANNEL_SIGN + trace.label if shift else ""
        self._pressed = (place.x(), marker, grip)

    def mouseMoveEvent(self, event: QtGui.QMouseEvent) -> None:
        place, shapes = pointer(event), QtCore.Qt.CursorShape
        if self._pressed is None:
            marker, grip = grip_at(self.placed(), place, self._marking.selected)
            shape = {"": shapes.ArrowCursor, "move": shapes.OpenHandCursor}
            self.setCursor(shape.get(grip, shapes.SizeHorCursor))
            self.setToolTip(plain_tip(f"{marker.text}, {marker.duration_s:g} s" if marker else ""))
        elif self._dragged or abs(place.x() - self._pressed[0]) > DRAG_PX:
            self._dragged = self._drag(self.time_at(place.x()), *self._pressed)
            self.update()

    def mouseReleaseEvent(self, _event: QtGui.QMouseEvent) -> None:
        pressed, dragged, self._pressed, self._dragged = self._pressed, self._dragged, None, None
        if pressed and dragged and pressed[1]:
            self._marking.change((pressed[1],), dragged)
        elif pressed and dragged:
            self.drawn.emit(dragged.time_s, dragged.time_s + dragged.duration_s, pressed[2])
        self.update()

    def mouseDoubleClickEvent(self, event: QtGui.QMouseEvent) -> None:
        if pointer(event).x() >= LEFT_PX:
            self.opened.emit()

    def _drag(self, time_s: float, from_x: float, marker: Marker | None, grip: str) -> Marker:
        from_s = self.time_at(from_x)
        if marker is None:
            marker = Marker(from_s, self._marking.type + grip)
        elif grip == "move":
            return replace(
                marker, time_s=self._marking.within_night(marker.time_s + time_s - from_s)
            )
        fixed_s = marker.time_s + marker.duration_s * (grip == "start")
        duration_s = round(max(abs(time_s - fixed_s), SHORTEST_S), 3)
        return replace(marker, time_s=round(min(time_s, fixed_s), 3), duration_s=duration_s)

    def _row_at(self, y: float) -> int:
        boxes = self.boxes
        return min(boxes, key=lambda row: abs(boxes[row].center().y() - y))
