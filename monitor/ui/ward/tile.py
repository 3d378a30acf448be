"""A bed's tile. Everything on it grows with it, so that it can be read across a room."""

import itertools
import math
from typing import TypeAlias

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.clock import HOUR_S
from monitor.session.ward.report import EPOCH_LETTERS
from monitor.session.ward.watch import Bed
from monitor.sleep.stages import EPOCH_S, HYPNOGRAM_ROWS, STAGES
from monitor.ui.kit.paint import CENTRE, LEFT, RIGHT, small_font, write
from monitor.ui.kit.theme import Theme
from monitor.ui.ward.wording import BedWords, bed_words

WIDTH_UNITS, HEIGHT_UNITS = 27.0, 22.6
"""What a tile needs, in heights of its smallest text."""
LINE_UNITS = 1.75
LEAST_UNIT_PX = 9
Box: TypeAlias = QtCore.QRectF


class Tile(QtWidgets.QAbstractButton):
    """The stage has its colour only while signal flows, and an alarm turns the frame red."""

    def __init__(self, bed: Bed, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self._drawn: object = None
        self._unit = 1.0
        self.setMinimumSize(round(LEAST_UNIT_PX * WIDTH_UNITS), round(LEAST_UNIT_PX * HEIGHT_UNITS))
        policy = QtWidgets.QSizePolicy.Policy.Expanding
        self.setSizePolicy(policy, policy)
        self.setFocusPolicy(QtCore.Qt.FocusPolicy.TabFocus)
        self.show_bed(bed, theme)

    def show_bed(self, bed: Bed, theme: Theme) -> None:
        self.bed, self.words, self._theme = bed, bed_words(bed), theme
        report, words = bed.report, self.words
        drawn = (words, report.hypnogram, report.ticks, report.quality, theme)
        if drawn != self._drawn:
            self._drawn = drawn
            self.setAccessibleName(words.title)
            self.setAccessibleDescription(f"{words.display.headline} {words.alarm}")
            self.update()

    def sizeHint(self) -> QtCore.QSize:
        return self.minimumSize()

    def paintEvent(self, _event: QtGui.QPaintEvent) -> None:
        theme, words = self._theme, self.words
        unit = self._unit = min(self.width() / WIDTH_UNITS, self.height() / HEIGHT_UNITS)
        frame = Box(self.rect()).adjusted(1.5, 1.5, -1.5, -1.5)
        inner = frame.adjusted(unit, 0, -unit, -0.5 * unit)
        spare = self.height() - HEIGHT_UNITS * unit
        foot_px = (2 + bool(words.rule)) * LINE_UNITS * unit
        heights = (3 * unit, 6 * unit + spare / 4, 12.8 * unit + 3 * spare / 4 - foot_px, foot_px)
        tops = itertools.accumulate(heights, initial=inner.top())
        head, stage, night, foot = (
            Box(inner.left(), top, inner.width(), height)
            for top, height in zip(tops, heights, strict=False)
        )
        with QtGui.QPainter(self) as painter:
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
            edge = theme.danger if words.alarm else theme.accent if self.hasFocus() else theme.grid
            painter.setPen(QtGui.QPen(QtGui.QColor(edge), 1 if edge == theme.grid else 3))
            painter.setBrush(QtGui.QColor(theme.panel))
            painter.drawRoundedRect(frame, 8, 8)
            if words.alarm:
                painter.setBrush(QtGui.QColor(theme.danger))
                painter.drawRoundedRect(Box(frame.x(), frame.y(), frame.width(), heights[0]), 8, 8)
            self._paint_head(painter, head, words)
            self._paint_stage(painter, stage, words)
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing, False)
            self._paint_hypnogram(painter, night)
            self._paint_foot(painter, foot, words)

    def _use_font(self, painter: QtGui.QPainter, size: float, *, bold: bool = False) -> None:
        font = small_font(bold=bold)
        font.setPixelSize(max(1, round(size * self._unit)))
        painter.setFont(font)

    def _write(
        self,
        painter: QtGui.QPainter,
        box: Box,
        text: str,
        shade: str,
        size: float,
        align: object = LEFT,
        *,
        bold: bool = False,
    ) -> float:
        """Write a line, smaller if it is long, and return its width with a space after it."""
        self._use_font(painter, size, bold=bold)
        if (width := painter.fontMetrics().horizontalAdvance(text)) > box.width():
            self._use_font(
                painter, max(0.95 * size * box.width() / width, 0.6 * size, 1), bold=bold
            )
        middle = QtCore.Qt.TextElideMode.ElideMiddle  # names often differ only at the end
        text = painter.fontMetrics().elidedText(text, middle, int(box.width())) if bold else text
        write(painter, box, text, shade, align)
        width = painter.fontMetrics().horizontalAdvance(text)
        return min(width, box.width()) + self._unit if text else 0.0

    def _paint_head(self, painter: QtGui.QPainter, box: Box, words: BedWords) -> None:
        theme, beside = self._theme, words.alarm or words.about
        strong, weak = (theme.panel,) * 2 if words.alarm else (theme.text, theme.muted)
        right = box.adjusted(0.58 * box.width(), 0, 0, 0)
        used = self._write(painter, right, beside, weak, 1.4, RIGHT, bold=bool(words.alarm))
        self._write(painter, box.adjusted(0, 0, -used, 0), words.title, strong, 2, bold=True)

    def _paint_stage(self, painter: QtGui.QPainter, box: Box, words: BedWords) -> None:
        theme, display, unit = self._theme, words.display, self._unit
        left = Box(box.left(), box.top(), (10.5 if display.stage else 4) * unit, box.height())
        self._write(painter, left, display.symbol, display.shade(theme), 5, CENTRE, bold=True)
        line = Box(left.right() + unit, box.center().y() - 2.3 * unit, 0, 2.6 * unit)
        line.setRight(box.right())
        shade = theme.danger if display.tone == "danger" else theme.text
        self._write(painter, line, display.headline, shade, 1.9, bold=True)
        shade = theme.text if display.stage else theme.muted
        self._write(painter, line.translated(0, 2.2 * unit), display.detail, shade, 1.5)

    def _paint_hypnogram(self, painter: QtGui.QPainter, box: Box) -> None:
        """Unknown epochs are left empty. A night that is not going on loses its colours."""
        theme, report, unit = self._theme, self.bed.report, self._unit
        plot = box.adjusted(2.6 * unit, 0, 0, -1.5 * unit)
        painter.fillRect(plot, QtGui.QColor(theme.well))
        pitch = plot.height() / len(HYPNOGRAM_ROWS)
        scale = plot.width() / (HOUR_S * math.ceil(max(report.time_s, 1) / HOUR_S))
        self._use_font(painter, 0.95)
        for row, code in enumerate(HYPNOGRAM_ROWS):
            label = Box(box.left(), plot.top() + row * pitch, 2.6 * unit, pitch)
            write(painter, label, STAGES[code], theme.muted)
        free_x = box.left()
        for time_s, text in report.ticks:
            x = plot.left() + time_s * scale
            half = painter.fontMetrics().horizontalAdvance(text) / 2 + 1
            if free_x < x - half and x + half < box.right() + unit / 2:
                painter.fillRect(Box(x, plot.top(), 1, plot.height()), QtGui.QColor(theme.grid))
                label = Box(x - half, plot.bottom(), 2 * half, 1.5 * unit)
                write(painter, label, text, theme.muted, CENTRE)
                free_x = x + half + unit
        x, greyed = plot.left(), self.bed.over or self.words.display.tone == "danger"
        for letter, run in itertools.groupby(report.hypnogram):
            width, code = len(list(run)) * EPOCH_S * scale, EPOCH_LETTERS.index(letter)
            if code < len(STAGES):
                bar = Box(x, plot.top() + HYPNOGRAM_ROWS.index(code) * pitch, max(width, 1), pitch)
                shade = theme.muted if greyed else theme.stages[code]
                painter.fillRect(bar.intersected(plot), QtGui.QColor(shade))
            x += width

    def _paint_foot(self, painter: QtGui.QPainter, box: Box, words: BedWords) -> None:
        theme, report, unit = self._theme, self.bed.report, self._unit
        line = Box(box.left(), box.top(), box.width(), LINE_UNITS * unit)
        text, tone = words.recording
        used = self._write(painter, line, text, getattr(theme, tone), 1.2, RIGHT, bold=True)
        rest, grades = line.adjusted(0, 0, -used, 0), list(report.quality.values())
        shade = theme.muted if set(grades) == {"good"} else theme.warning
        rest.setLeft(rest.left() + self._write(painter, rest, words.quality, shade, 1.2))
        pitch = min(0.9 * unit, rest.width() / max(len(grades), 1))
        for index, grade in enumerate(grades if pitch >= 2 else ()):
            height = (0.5 if grade == "good" else 1.3) * unit  # so that colour is not the only sign
            x, y = rest.left() - unit / 2 + index * pitch, rest.center().y() - height / 2
            painter.fillRect(
                Box(x, y, 0.7 * pitch, height), QtGui.QColor(theme.grade_colour(grade))
            )

        line.translate(0, line.height())
        armed = report.triggers not in ("none", "paused")
        shade = theme.warning if armed else theme.muted
        used = self._write(painter, line, words.triggers, shade, 1.2, bold=armed)
        text = (words.alarm and words.about) or words.asleep  # an alarm has taken its place
        self._write(painter, line.adjusted(used, 0, 0, 0), text, theme.muted, 1.2, RIGHT)
        self._write(painter, line.translated(0, line.height()), words.rule, theme.text, 1.2)
