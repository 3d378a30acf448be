"""The signals, stacked, with labels, scale bars and shaded artefacts."""

import math
import time
from collections.abc import Callable
from functools import partial

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.signals.quality import GRADES
from monitor.signals.streams import Channel
from monitor.sleep.events.event import AROUSAL, SleepEvent
from monitor.ui.kit.paint import CENTRE, LEFT_PX, RIGHT, RIGHT_PX, colour, small_font, write
from monitor.ui.kit.scales import Scales, reach_rows, unit_text
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import plain_tip, pointer, row
from monitor.ui.night import sleep_events
from monitor.ui.night.events import Events
from monitor.ui.night.focus import Focus
from monitor.ui.night.state import Night
from monitor.ui.signals.tiles import Sheet, Tiles, Trace

SPANS_S = (5, 10, 20, 30, 60, 120, 300)
MOST_GAIN = 12
WHEEL_PER_ROW = 40  # three rows a notch
AXIS_PX, PAD_PX = 18, 8
LEAST_ROW_PX, NARROW_ROW_PX = 18, 60
FIT_WINDOW = "fit's window"
EXPLANATION = (
    "The filtered signal. Artefacts are shaded, and events barred. + and − change the gain."
)


class SignalView(QtWidgets.QWidget):
    """Call `advance` for each frame. At the `bedside` it has one channel and no markers."""

    def __init__(
        self, night: Night, focus: Focus, events: Events, theme: Theme, *, bedside: bool = False
    ) -> None:
        super().__init__()
        self._night, self._focus, self._events, self._theme = night, focus, events, theme
        self._bedside = bedside
        self.span_s = 30
        self.scales = Scales(night.history)
        self.frames = self._turned = 0
        self.veil = ""
        self.sheet: Sheet | None = None
        self.channels: list[Channel] = []
        """Those in view."""
        self._tiles = Tiles(night.history)
        self._end_s, self._scaled_at = 0.0, -math.inf
        self._cursor_s: float | None = None  # where a file plays, while on its first page
        self.scroll_bar = QtWidgets.QScrollBar(QtCore.Qt.Orientation.Vertical)
        self.scroll_bar.hide()
        row(self, None, self.scroll_bar)
        self.setMinimumHeight(4 * LEAST_ROW_PX)
        self.setAttribute(QtCore.Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("Signals")
        self.setMouseTracking(True)
        focus.changed.connect(self._reveal)

    def apply_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.update()

    def set_veil(self, text: str) -> None:
        """Dim the traces under a text, so that a frozen signal cannot pass for a live one."""
        if text != self.veil:
            self.veil = text
            self.update()

    def change_gain(self, step: int) -> None:
        self.scales.gain = min(max(self.scales.gain + step, -MOST_GAIN), MOST_GAIN)

    def change_span(self, step: int) -> None:
        self.span_s = SPANS_S[min(max(SPANS_S.index(self.span_s) + step, 0), len(SPANS_S) - 1)]

    def turn_page(self, step: int) -> None:
        self.scroll_bar.setValue(self.scroll_bar.value() + step * self.scroll_bar.pageStep())

    def advance(self) -> None:
        """Move on to the present, and repaint if anything changed."""
        if self._tiles.complete:
            self._move_end()
        sheet, ratio = self._make_sheet(), self.devicePixelRatioF()
        if sheet != self.sheet:
            self.sheet = sheet
            self.update()
        if sheet is None:
            return
        right = round(self._end_s * sheet.px_per_s)
        left = right - round(self._plot.width() * ratio)
        cursor_s, before_s = self._night.history.now_s, self._cursor_s
        self._cursor_s = cursor_s if self._night.replay and cursor_s < self.span_s else None
        if self._tiles.update(sheet, left, right) or self._cursor_s != before_s:
            self.update(self._plot.adjusted(0, 0, 0, AXIS_PX))

    @property
    def _plot(self) -> QtCore.QRect:
        return self.rect().adjusted(LEFT_PX, 0, -RIGHT_PX, -AXIS_PX)

    @property
    def _rows(self) -> QtCore.QRect:
        return self._plot.adjusted(0, PAD_PX, 0, -PAD_PX)

    def _move_end(self) -> None:
        if self._focus.moment_s is not None and not self._bedside:
            self._end_s = self._focus.time_s + self.span_s / 2
            return
        # Samples come in bursts. Easing toward the newest makes the scrolling even.
        now_s = self._night.history.now_s
        if self._night.replay:  # a file's first page is shown whole
            now_s = max(now_s, self.span_s)
        behind_s = now_s - self._end_s
        self._end_s += behind_s * (0.4 if 0.002 < behind_s < 1 else 1)

    def _make_sheet(self) -> Sheet | None:
        history, plot, selected = self._night.history, self._plot, self._focus.label
        pairs = [(layout, channel) for layout in history.layouts for channel in layout.channels]
        if self._bedside:
            pairs = [pair for pair in pairs if pair[1].label == selected]
        fitting = max(self._rows.height() // LEAST_ROW_PX, 1)
        self.scroll_bar.setRange(0, max(len(pairs) - fitting, 0))
        self.scroll_bar.setPageStep(fitting)
        self.scroll_bar.setVisible(len(pairs) > fitting)
        pairs = pairs[self.scroll_bar.value() :][:fitting]
        channels = [channel for _, channel in pairs]
        if channels != self.channels or time.monotonic() - self._scaled_at > 1:
            self.channels, self._scaled_at = channels, time.monotonic()
            self.scales.follow(channels, self._end_s - min(self.span_s, 30), self._end_s)
        if not pairs or plot.width() < 1:
            return None
        theme, ratio = self._theme, self.devicePixelRatioF()
        narrow = len(pairs) > 1 and plot.height() < NARROW_ROW_PX * len(pairs)
        bar, centre = partial(self.scales.bar, narrow=narrow), self.scales.centres.get
        shades = {
            ch.label: theme.accent if ch.label == selected else theme.trace for ch in channels
        }
        traces = tuple(
            Trace(ch.label, layout, bar(ch), reach_rows(ch), shades[ch.label], centre(ch.label))
            for layout, ch in pairs
        )
        height, px_per_s = round(plot.height() * ratio), plot.width() * ratio / self.span_s
        pad_px = round(PAD_PX * ratio)
        return Sheet(traces, height, pad_px, px_per_s, round(ratio), theme, history.generation)

    def _reveal(self) -> None:
        labels, bar = list(self._night.history.channels), self.scroll_bar
        if self._focus.label in labels:
            index = labels.index(self._focus.label)
            bar.setValue(min(max(bar.value(), index - bar.pageStep() + 1), index))
        self._scaled_at = -math.inf
        self.update()

    @property
    def _range_s(self) -> tuple[float, float]:
        """The times in view, which lag `_end_s` while its tiles are being drawn."""
        start_s = self._tiles.left / self.sheet.px_per_s if self.sheet else 0.0
        return start_s, start_s + self.span_s

    def _x_of(self) -> Callable[[float], float]:
        """Return what places a time in this frame, which may have hundreds to place."""
        start_s, px_per_s = self._range_s[0], self._plot.width() / self.span_s
        return lambda time_s: LEFT_PX + (time_s - start_s) * px_per_s

    def _row_at(self, y: float) -> Channel | None:
        index = math.floor((y - self._rows.top()) / self._rows.height() * len(self.channels))
        return self.channels[index] if 0 <= index < len(self.channels) else None

    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        theme, plot = self._theme, self._plot
        with QtGui.QPainter(self) as painter:
            painter.fillRect(event.rect(), QtGui.QColor(theme.panel))
            if self.sheet is None:
                write(painter, QtCore.QRectF(self.rect()), self.veil, theme.muted, CENTRE)
                return
            painter.setFont(small_font())
            if event.rect().left() < LEFT_PX or event.rect().right() > plot.right():
                self._paint_margins(painter, self.sheet)
            painter.setClipRect(plot.adjusted(0, 0, 0, AXIS_PX))
            painter.save()
            painter.translate(plot.topLeft())
            painter.scale(*[1 / self.devicePixelRatioF()] * 2)
            self._tiles.paint(painter)
            painter.restore()
            self._paint_times(painter)
            if not self._bedside:
                self._paint_events(painter)
            if self.veil and (self._bedside or self._focus.moment_s is None):
                painter.fillRect(plot, colour(theme.panel, 0.8))
                painter.setFont(small_font(1.3, bold=True))
                write(painter, QtCore.QRectF(plot), self.veil, theme.text, CENTRE)
        self.frames += 1

    def _paint_margins(self, painter: QtGui.QPainter, sheet: Sheet) -> None:
        theme, plot = self._theme, self._rows
        height = plot.height() / len(sheet.traces)
        for index, (trace, channel) in enumerate(zip(sheet.traces, self.channels, strict=False)):
            top = plot.top() + index * height
            shade = theme.accent if trace.shade == theme.accent else theme.text
            write(painter, QtCore.QRectF(8, top, LEFT_PX - 18, height), trace.label, shade, RIGHT)
            bar = QtCore.QRectF(plot.right() + 7, top + height / 4, 2, height / 2)
            painter.fillRect(bar, QtGui.QColor(theme.muted))
            box = QtCore.QRectF(plot.right() + 14, top, RIGHT_PX - 18, height)
            shade = theme.warning if channel.unit_guessed else theme.muted
            about = "" if trace.centre is None else f"{trace.centre:g}±"
            write(painter, box, f"{about}{trace.bar:g} {unit_text(channel)}", shade)

    def _paint_times(self, painter: QtGui.QPainter) -> None:
        theme, plot, x_of = self._theme, self._plot, self._x_of()
        for time_s, text in self._night.clock.ticks(*self._range_s, plot.width() // 110):
            x = round(x_of(time_s))
            painter.fillRect(x, plot.top(), 1, plot.height(), colour(theme.muted, 0.16))
            half = painter.fontMetrics().horizontalAdvance(text) / 2 + 2
            box = QtCore.QRectF(x - half, plot.bottom(), 2 * half, AXIS_PX)
            if plot.left() <= box.left() and box.right() <= plot.right():
                write(painter, box, text, theme.muted, CENTRE)

    def _marks(self, start_s: float, end_s: float) -> list[tuple[SleepEvent, int]]:
        labels = [channel.label for channel in self.channels]
        return sleep_events.marks_between(self._night.history, labels, start_s, end_s)

    def _paint_events(self, painter: QtGui.QPainter) -> None:
        theme, plot, x_of = self._theme, self._plot, self._x_of()
        if marks := self._marks(*self._range_s):
            sleep_events.paint_marks(painter, marks, self._rows, len(self.channels), x_of, theme)
        if self._focus.moment_s is not None:
            right = x_of(self._focus.time_s)
            left = x_of(self._focus.time_s - self._night.session.settings.window)
            self._paint_fit_window(painter, round(left), round(right))
            painter.fillRect(round(right), plot.top(), 1, plot.height(), colour(theme.accent))
        if self._cursor_s is not None:
            x = round(x_of(self._cursor_s))
            painter.fillRect(x, plot.top(), 1, plot.height(), colour(theme.text))
        apart_s, free_x = self.span_s / 150, -math.inf
        for event in self._events.between(*self._range_s, apart_s=apart_s):
            x, shade = round(x_of(event.time_s)), event.colour(theme)
            painter.fillRect(x, plot.top(), 1, plot.height(), colour(shade))
            if x > free_x:
                width = min(painter.fontMetrics().horizontalAdvance(event.text[:60]) + 4, 240)
                box = QtCore.QRectF(x + 4, plot.top(), width, 15)
                painter.fillRect(box.adjusted(-3, 0, 0, 0), colour(theme.panel, 0.85))
                write(painter, box, event.text, shade)
                free_x = box.right()

    def _paint_fit_window(self, painter: QtGui.QPainter, left: int, right: int) -> None:
        """Draw a bracket, since shading means an artefact."""
        theme, bottom = self._theme, self._plot.bottom()
        painter.fillRect(left, bottom - 2, right - left, 2, colour(theme.accent))
        painter.fillRect(left, bottom - 2 * PAD_PX, 2, 2 * PAD_PX, colour(theme.accent))
        width = painter.fontMetrics().horizontalAdvance(FIT_WINDOW) + 8
        if width + 4 < right - left:
            box = QtCore.QRectF(left + 3, bottom - 2 * PAD_PX - 1, width, 2 * PAD_PX - 1)
            painter.fillRect(box, colour(theme.panel, 0.85))
            write(painter, box, FIT_WINDOW, theme.accent, CENTRE)

    def mouseMoveEvent(self, event: QtGui.QMouseEvent) -> None:
        self.setToolTip(plain_tip(self._explain(pointer(event).toPoint())))

    def _explain(self, place: QtCore.QPoint) -> str:
        channel, plot = self._row_at(place.y()), self._plot
        time_s = self._range_s[1] - (plot.right() - place.x()) / plot.width() * self.span_s
        second = math.floor(time_s)
        if channel is None or second < 0 or not plot.contains(place):
            return EXPLANATION
        grade = GRADES[self._night.history.quality([channel.label], second, second + 1)[0, 0]]
        found = [
            sleep_events.describe(event)
            for event, row in self._marks(time_s, time_s)
            if self.channels[row] == channel or event.type == AROUSAL
        ]
        where = f"{channel.label} at {self._night.clock.text(second)}"
        return "\n".join([f"{where}: {grade}", *found, EXPLANATION])

    def mousePressEvent(self, event: QtGui.QMouseEvent) -> None:
        if channel := self._row_at(pointer(event).y()):
            self._focus.select(channel.label)

    def wheelEvent(self, event: QtGui.QWheelEvent) -> None:
        self._turned += event.angleDelta().y()
        rows, self._turned = divmod(self._turned, WHEEL_PER_ROW)
        self.scroll_bar.setValue(self.scroll_bar.value() - rows)
