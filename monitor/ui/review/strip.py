"""The whole night in a strip, for finding one's way: the hypnogram over the spectrogram."""

from functools import partial

import numpy as np
from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.insights.spectrogram import Spectrogram
from monitor.insights.tracker import kept_for
from monitor.signals.runs import runs
from monitor.sleep.stages import EPOCH_S, HYPNOGRAM_ROWS, STAGES
from monitor.ui.kit.paint import CENTRE, LEFT_PX, RIGHT, colour, small_font, write
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import plain_tip, pointer
from monitor.ui.kit.worker import Worker
from monitor.ui.night import plot_rows
from monitor.ui.night.focus import Focus
from monitor.ui.night.picture import Spectra, spectrum_row
from monitor.ui.review.epoch_view import MARGIN_PX
from monitor.ui.review.marking import Marking
from monitor.ui.review.marks import mark_colour
from monitor.ui.review.staging import Staging

HEIGHTS = {"marks": 5, "stages": 50, "checked": 9, "other": 11, "spectrum": 30, "axis": 14}
EXPLANATION = (
    "Click or drag to go to an epoch. Over the hypnogram are events and notes.\n"
    "Under it are the epochs that you scored, that the model doubts, and on which scorers differ."
)


class Strip(QtWidgets.QWidget):
    """A click or a drag goes to an epoch."""

    def __init__(self, staging: Staging, marking: Marking, focus: Focus, theme: Theme) -> None:
        super().__init__()
        self._staging, self._marking, self._focus, self.theme = staging, marking, focus, theme
        self._worker = Worker("review spectrogram")
        self._spectrogram: Spectrogram | None = None
        self._spectrum: tuple[tuple, QtGui.QImage | None] = ((), None)
        self._ticks: tuple[tuple, QtGui.QImage | None] = ((), None)
        self.setToolTip(plain_tip(EXPLANATION))
        self.setAccessibleName("The night")
        staging.changed.connect(self._follow)
        self._follow()

    @property
    def boxes(self) -> dict[str, QtCore.QRect]:
        boxes, top = {}, 0
        for name, height in HEIGHTS.items():
            if name != "other" or (self._staging.other and not self._staging.blind):
                boxes[name] = QtCore.QRect(LEFT_PX, top, self.width() - LEFT_PX - MARGIN_PX, height)
                top += height + 1
        return boxes

    @property
    def canvas(self) -> plot_rows.Canvas:
        width, end_s = max(self.boxes["stages"].width(), 1), self._staging.pages * EPOCH_S
        return plot_rows.Canvas(0, end_s, width, self.devicePixelRatioF(), self.theme)

    @property
    def busy(self) -> bool:
        return self._worker.busy

    def refresh(self) -> None:
        """Draw the spectrogram again on a thread, if it would differ."""
        history, label = self._staging.night.history, self._focus.label
        key = (self.canvas, label, history.generation, history.duration_s // EPOCH_S)
        if label and key != self._spectrum[0] and not self._worker.busy:
            self._spectrogram = kept_for(self._spectrogram, Spectrogram, history, label)
            job = partial(_draw_spectrum, self._spectrogram, self.canvas)
            self._worker.submit(job, partial(self._take_spectrum, key))

    def shutdown(self) -> None:
        self._worker.shutdown()

    def x_of(self, time_s: float) -> float:
        return LEFT_PX + time_s / (self._staging.pages * EPOCH_S) * self.boxes["stages"].width()

    def paintEvent(self, _event: QtGui.QPaintEvent) -> None:
        staging, theme, boxes, canvas = self._staging, self.theme, self.boxes, self.canvas
        epochs = ((np.arange(canvas.columns) + 0.5) / canvas.columns * staging.pages).astype(int)
        with QtGui.QPainter(self) as painter:
            painter.fillRect(self.rect(), colour(theme.panel))
            for name, codes in (("stages", staging.stages), ("other", staging.theirs)):
                if box := boxes.get(name):
                    painter.drawImage(box, plot_rows.hypnogram(canvas, box.height(), codes[epochs]))
            painter.fillRect(boxes["spectrum"], colour(theme.well))
            if self._spectrum[0] and (image := self._spectrum[1]):
                right = round(self.x_of(self._spectrum[0][0].end_s))
                box = boxes["spectrum"]
                painter.drawImage(box.adjusted(0, 0, right - box.right() - 1, 0), image)
            painter.drawImage(boxes["marks"], self._marker_ticks())
            box = boxes["checked"]
            for line, (name, wanted, shade, tick) in enumerate(
                [
                    ("scored", staging.given, theme.good, box.adjusted(0, 5, 0, -1)),
                    ("doubted", staging.doubted, theme.warning, box.adjusted(0, 1, 0, -1)),
                    ("differing", staging.disputed, theme.danger, box.adjusted(0, 0, 0, -4)),
                ]
            ):
                self._paint_epochs(painter, wanted, tick, shade)
                if wanted.any():
                    top = boxes["stages"].top() + 15 * line
                    painter.fillRect(
                        8, top + 7 - tick.height() // 2, 4, tick.height(), colour(shade)
                    )
                    painter.setFont(small_font(0.75))
                    write(painter, QtCore.QRectF(16, top, 66, 14), name, theme.muted)
            self._paint_margins(painter, boxes)
            left, width = self.x_of(staging.start_s), boxes["stages"].width() / staging.pages
            here = QtCore.QRectF(left - 1, 0, width + 1, boxes["axis"].top() - 1)
            painter.setPen(QtGui.QPen(colour(theme.text), 0))
            painter.drawRect(here.toAlignedRect())

    def mousePressEvent(self, event: QtGui.QMouseEvent) -> None:
        share = (pointer(event).x() - LEFT_PX) / self.boxes["stages"].width()
        self._staging.go_to(int(share * self._staging.pages))

    def mouseMoveEvent(self, event: QtGui.QMouseEvent) -> None:
        self.mousePressEvent(event)

    def _follow(self) -> None:
        self.setFixedHeight(self.boxes["axis"].bottom() + 1)
        self.update()

    def _take_spectrum(self, key: tuple, image: QtGui.QImage | None) -> None:
        self._spectrum = (key, image)
        self.update()

    def _marker_ticks(self) -> QtGui.QImage | None:
        canvas, markers = self.canvas, self._marking.markers
        if (key := (canvas, markers)) != self._ticks[0]:
            image = canvas.blank(HEIGHTS["marks"])
            image.fill(colour(self.theme.panel))
            per_s = canvas.columns / canvas.end_s
            ticks = {
                (int(each.time_s * per_s), int(each.duration_s * per_s), each.text): each
                for each in markers
            }
            with QtGui.QPainter(image) as painter:
                for (x, width, _), marker in ticks.items():
                    shade = colour(mark_colour(marker, self.theme))
                    painter.fillRect(x, 0, max(width, 2), image.height(), shade)
            self._ticks = (key, image)
        return self._ticks[1]

    def _paint_epochs(
        self, painter: QtGui.QPainter, wanted: np.ndarray, box: QtCore.QRect, shade: str
    ) -> None:
        width, brush = box.width() / len(wanted), colour(shade)
        for start, stop in runs(wanted):
            left, right = int(start * width), int(stop * width)
            painter.fillRect(box.x() + left, box.y(), max(right - left, 1), box.height(), brush)

    def _paint_margins(self, painter: QtGui.QPainter, boxes: dict[str, QtCore.QRect]) -> None:
        staging, theme = self._staging, self.theme
        painter.setFont(small_font(0.75))
        stages, axis = boxes["stages"], boxes["axis"]
        for place, code in enumerate(HYPNOGRAM_ROWS):
            top = stages.top() + (place + 0.5) * stages.height() / len(STAGES) - 7
            write(painter, QtCore.QRectF(0, top, LEFT_PX - 6, 14), STAGES[code], theme.muted, RIGHT)
        names = {"spectrum": self._focus.label or "", "other": staging.other and staging.other.name}
        for name, text in names.items():
            if box := boxes.get(name):
                margin = QtCore.QRectF(8, box.center().y() - 6, LEFT_PX - 14, 14)
                write(painter, margin, text or "", theme.muted, RIGHT)
        for time_s, text in staging.night.clock.ticks(0, self.canvas.end_s, axis.width() // 90):
            x = min(self.x_of(time_s), self.width() - 26)
            write(painter, QtCore.QRectF(x - 40, axis.top(), 80, 14), text, theme.muted, CENTRE)


def _draw_spectrum(spectrogram: Spectrogram, canvas: plot_rows.Canvas) -> QtGui.QImage | None:
    spectrogram.update()
    spectra = Spectra(*spectrogram.rows, spectrogram.frequencies)
    if not np.isfinite(spectra.decibels[:, :1]).any():
        return None
    return spectrum_row(canvas, HEIGHTS["spectrum"], spectra, spectra.frequencies[-1]).image
