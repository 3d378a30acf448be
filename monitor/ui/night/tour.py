"""The guided tour: a card that points at the plots while they go on."""

from typing import TYPE_CHECKING

import numpy as np
from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.signals.runs import runs
from monitor.ui.kit.paint import CENTRE, colour, small_font, write
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import button, column, plain_label, row, set_role
from monitor.ui.kit.worker import Worker
from monitor.ui.night.tour_steps import CONTRASTED, STEPS, Figures

if TYPE_CHECKING:
    from monitor.ui.night.page import NightPage

CARD_PX, APART_PX, TAG_PX = 480, 12, 20
REFRESH_MS = 1000
Stretches = dict[str, tuple[int, int]]


class Spotlight(QtWidgets.QWidget):
    """Dims the plots but for `target`, and lets the mouse through."""

    def __init__(self, parent: QtWidgets.QWidget, theme: Theme) -> None:
        super().__init__(parent)
        self.theme, self.target = theme, QtCore.QRect()
        self.dimmed = QtCore.QRect()
        self.tags: dict[str, tuple[float, float]] = {}
        """By text, the left and right of a stretch to point out above the target."""
        self.setAttribute(QtCore.Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def paintEvent(self, _event: QtGui.QPaintEvent) -> None:
        theme, target = self.theme, QtCore.QRectF(self.target)
        with QtGui.QPainter(self) as painter:
            painter.setClipRegion(QtGui.QRegion(self.dimmed) - QtGui.QRegion(self.target))
            painter.fillRect(self.dimmed, colour(theme.background, 0.6))
            painter.setClipping(False)
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
            painter.setPen(QtGui.QPen(colour(theme.accent), 2))
            painter.drawRoundedRect(target, 5, 5)
            painter.setFont(small_font(bold=True))
            for text, (left, right) in self.tags.items():
                stretch = QtCore.QRectF(left, target.top() - 4, right - left, 5)
                tag = QtCore.QRectF(
                    0, 0, painter.fontMetrics().horizontalAdvance(text) + 12, TAG_PX
                )
                tag.moveCenter(stretch.center() - QtCore.QPointF(0, TAG_PX / 2))
                for box in (stretch, tag):
                    painter.fillRect(box, colour(theme.text))
                write(painter, tag, text, theme.panel, CENTRE)


class Tour(QtWidgets.QFrame):
    """It lies over a page's desk view, and leaves the stage and the header uncovered."""

    def __init__(self, page: "NightPage", theme: Theme) -> None:
        super().__init__(page.widget(0))
        self._page, self.spotlight = page, Spotlight(page.widget(0), theme)
        self.index = 0
        self._stretches: Stretches = {}
        self.title, self.count = plain_label(role="heading"), plain_label(role="muted")
        self.text, self.figure = plain_label(wrap=True), plain_label(role="strong", wrap=True)
        self.back = button("Back", lambda: self.show_step(self.index - 1))
        self.next = button("Next", lambda: self.show_step(self.index + 1), role="primary")
        buttons = row(None, button("Close", self.end), None, self.count, self.back, self.next)
        column(self, self.title, self.text, self.figure, buttons, margins=(16, 12) * 2)
        set_role(self, "tour")
        self._worker, self._timer = Worker("tour"), QtCore.QTimer(self, interval=REFRESH_MS)
        self._timer.timeout.connect(self._measure)
        page.tabs.currentChanged.connect(lambda _: self.end())
        for plot in (page.signal, page.night_view):
            plot.installEventFilter(self)
        self.end()

    def show_step(self, index: int) -> None:
        if index == len(STEPS):
            self.end()
            return
        self._page.tabs.setCurrentIndex(0)
        self.index, step = index, STEPS[index]
        self.title.setText(step.title)
        self.text.setText(step.text)
        self.count.setText(f"{index + 1} of {len(STEPS)}  ")
        self.back.setEnabled(index > 0)
        self.next.setText("Next" if index + 1 < len(STEPS) else "Finish")
        for part in (self.spotlight, self):
            part.show()
            part.raise_()
        self._take((index, "", self._stretches))
        self._timer.start()
        self._measure()

    def end(self) -> None:
        self._timer.stop()
        self.spotlight.hide()
        self.hide()

    def apply_theme(self, theme: Theme) -> None:
        self.spotlight.theme = theme

    def shutdown(self) -> None:
        self._timer.stop()
        self._worker.shutdown()

    def eventFilter(self, _watched: QtCore.QObject, event: QtCore.QEvent) -> bool:
        if event.type() == QtCore.QEvent.Type.Resize and not self.isHidden():
            self._place()
        return False

    def _measure(self) -> None:
        index, focus, history = self.index, self._page.focus, self._page.night.history
        label, time_s, figure = focus.label, focus.time_s, STEPS[index].figure

        def measure() -> tuple[int, str, Stretches]:
            try:
                figures = Figures(history, label or "", time_s)
                text = figure(figures) if figure else ""
            except KeyError:  # there is no channel yet, or the channels changed a moment ago
                return index, "", {}
            stretches = {}
            for code, name in CONTRASTED.items():
                if found := runs(figures.stages == code):
                    start, stop = found[int(np.diff(found).argmax())]
                    stretches[name] = (start, stop)
            return index, text, stretches

        self._worker.submit(measure, self._take)

    def _take(self, result: tuple[int, str, Stretches]) -> None:
        index, text, self._stretches = result
        if index == self.index:
            self.figure.setText(text)
            self.figure.setVisible(bool(text))
            self._place()

    def _place(self) -> None:
        page, step, desk, light = self._page, STEPS[self.index], self.parentWidget(), self.spotlight
        view = page.night_view if step.rows else page.signal
        target, corner = view.rect(), view.mapTo(desk, QtCore.QPoint())
        if step.rows:
            target.setTop(page.night_view.boxes[step.rows[0]].top() - 4)
            target.setBottom(page.night_view.boxes[step.rows[-1]].bottom() + 4)
        target.translate(corner)
        light.setGeometry(desk.rect())
        light.target, light.dimmed, light.tags = target, page.splitter.geometry(), {}
        for name, stretch in self._stretches.items() if step.contrast else ():
            shown = np.clip(stretch, *page.night_view.range_s)
            if shown[0] < shown[1]:
                left, right = (corner.x() + page.night_view.x_of(time_s) for time_s in shown)
                light.tags[name] = (left, right)
        light.update()

        width = min(CARD_PX, desk.width() - 2 * APART_PX)
        self.layout().activate()
        box = QtCore.QRect(0, 0, width, self.heightForWidth(width))
        box.moveCenter(target.center())
        box.moveRight(min(box.right(), desk.width() - APART_PX))
        box.moveBottom(target.top() - APART_PX - TAG_PX * step.contrast)
        if box.top() < light.dimmed.top():
            box.moveTop(min(target.bottom() + APART_PX, desk.height() - box.height()))
        self.setGeometry(box)
