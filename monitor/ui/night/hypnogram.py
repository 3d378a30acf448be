"""The night's stages so far, on their own."""

import math

import numpy as np
from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.sleep.stages import EPOCH_S, HYPNOGRAM_ROWS, STAGES, likeliest
from monitor.ui.kit.paint import CENTRE, LEFT_PX, RIGHT, RIGHT_PX, small_font, write
from monitor.ui.kit.theme import Theme
from monitor.ui.night import plot_rows
from monitor.ui.night.display_status import STAGE_NAMES
from monitor.ui.night.frame import AXIS_PX
from monitor.ui.night.plot_rows import Canvas
from monitor.ui.night.state import Night

SPAN_STEP_S = 1800  # the axis grows by this much at a time


class HypnogramView(QtWidgets.QWidget):
    """A stage for each epoch. In a replay it ends at the cursor, as it did on the night."""

    def __init__(self, night: Night, theme: Theme) -> None:
        super().__init__()
        self._night, self._theme = night, theme
        self._epochs = (0, 0)
        self.setMinimumHeight(len(STAGES) * 14 + AXIS_PX)
        self.setAccessibleName("Hypnogram")

    def apply_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.update()

    def refresh(self) -> None:
        history = self._night.history
        epochs = (history.generation, int(min(history.now_s, history.duration_s) // EPOCH_S))
        if epochs != self._epochs:
            self._epochs = epochs
            self.update()

    def paintEvent(self, _event: QtGui.QPaintEvent) -> None:
        theme, box = self._theme, self.rect().adjusted(LEFT_PX, 0, -RIGHT_PX, -AXIS_PX)
        shares = self._night.history.epoch_probabilities()[: self._epochs[1]]
        span_s = SPAN_STEP_S * max(math.ceil(len(shares) * EPOCH_S / SPAN_STEP_S), 1)
        canvas = Canvas(0, span_s, max(box.width(), 1), self.devicePixelRatioF(), theme)
        codes = likeliest(canvas.means(EPOCH_S * (np.arange(len(shares)) + 1.0), shares, EPOCH_S))
        with QtGui.QPainter(self) as painter:
            painter.drawImage(box, plot_rows.hypnogram(canvas, box.height(), codes))
            painter.setFont(small_font())
            pitch = box.height() / len(HYPNOGRAM_ROWS)
            for index, code in enumerate(HYPNOGRAM_ROWS):
                line = QtCore.QRectF(0, index * pitch, LEFT_PX - 10, pitch)
                write(painter, line, STAGE_NAMES[STAGES[code]], theme.text, RIGHT)
            for time_s, text in self._night.clock.ticks(0, span_s, box.width() // 110):
                x = box.left() + time_s / span_s * box.width()
                line = QtCore.QRectF(x - 40, box.bottom(), 80, AXIS_PX)
                write(painter, line, text, theme.muted, CENTRE)
