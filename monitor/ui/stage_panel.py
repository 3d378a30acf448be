"""The stage, large enough to read from across a dark room."""

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.sleep.stages import STAGES
from monitor.ui.glance import Glance
from monitor.ui.plots import colour, plain_tip, small_font
from monitor.ui.theme import Theme
from monitor.ui.widgets import CENTRE, RIGHT, Align, write

BAR_PITCH_PX = 19
SYMBOLS = {"good": "?", "warning": "…", "danger": "!", "muted": "–"}


class StagePanel(QtWidgets.QWidget):
    """The stage has its colour only while signal flows. Anything else is grey, or an alarm."""

    def __init__(self, theme: Theme, *, bars: bool = True) -> None:
        super().__init__()
        self._theme, self._bars = theme, bars
        self.glance = Glance("waiting", "warning", "Waiting", "for a signal")
        self.setMinimumHeight(236)
        self.setAccessibleName("Sleep stage")

    def apply_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.update()

    def show_glance(self, glance: Glance) -> None:
        if glance != self.glance:
            self.glance = glance
            self.setAccessibleDescription(f"{glance.stage or ''} {glance.headline} {glance.detail}")
            explanation = "The stage of the last 30 s, its probability, and how long it has held."
            self.setToolTip(plain_tip(explanation if glance.stage else glance.detail))
            self.update()

    @property
    def shade(self) -> str:
        glance, theme = self.glance, self._theme
        if glance.stage is not None and glance.flowing:
            return theme.accent if theme.one_hue else theme.stages[STAGES.index(glance.stage)]
        return theme.danger if glance.tone == "danger" else theme.muted

    def paintEvent(self, _event: QtGui.QPaintEvent) -> None:
        theme, glance, width = self._theme, self.glance, self.width()
        height = self.height() - self._bars * (len(STAGES) * BAR_PITCH_PX + 4)
        font = small_font(bold=True)
        with QtGui.QPainter(self) as painter:
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
            font.setPixelSize(int(min(0.56 * height, 0.37 * width)))
            if glance.stage is None:
                font.setPixelSize(int(0.6 * font.pixelSize()))
            painter.setFont(font)
            top = 0.58 if glance.stage else 0.42
            symbol = glance.stage or SYMBOLS[glance.tone]
            write(painter, QtCore.QRectF(0, 0, width, top * height), symbol, self.shade, CENTRE)
            font.setPixelSize(int(min(0.125 * height, 0.1 * width)))
            painter.setFont(font)
            box = QtCore.QRectF(0, top * height, width, 0.17 * height)
            shade = theme.danger if glance.tone == "danger" else theme.text
            write(painter, box, glance.headline, shade, CENTRE)
            font.setPixelSize(int(font.pixelSize() * (0.85 if glance.stage else 0.7)))
            font.setBold(False)
            painter.setFont(font)
            painter.setPen(colour(theme.text if glance.stage and glance.flowing else theme.muted))
            wrapped = QtGui.QTextOption(Align.AlignHCenter | Align.AlignTop)
            box = QtCore.QRectF(0, box.bottom() + 2, width, height - box.bottom() - 2)
            painter.drawText(box, glance.detail, wrapped)
            if self._bars:
                self._paint_bars(painter, height + 4)

    def _paint_bars(self, painter: QtGui.QPainter, top: float) -> None:
        theme, glance = self._theme, self.glance
        painter.setFont(small_font(1))
        for code, stage in enumerate(STAGES):
            line = QtCore.QRectF(0, top + code * BAR_PITCH_PX, self.width(), BAR_PITCH_PX)
            shade = theme.text if stage == glance.stage else theme.muted
            write(painter, line, stage, shade)
            track = line.adjusted(40, 5, -42, -5)
            bars = [(track, theme.raised)]
            if glance.probabilities is not None:
                share = glance.probabilities[code]
                write(painter, line, f"{min(share, 0.99):.0%}", shade, RIGHT)
                filled = track.adjusted(0, 0, (share - 1) * track.width(), 0)
                bars.append((filled, theme.stages[code] if glance.flowing else theme.muted))
            painter.setPen(QtCore.Qt.PenStyle.NoPen)
            for bar, fill in bars:
                painter.setBrush(colour(fill))
                painter.drawRoundedRect(bar, 3, 3)
