"""The stage, large enough to read from across a dark room."""

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.sleep.stages import STAGES
from monitor.ui.kit.paint import CENTRE, RIGHT, Align, colour, small_font, write
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import plain_tip
from monitor.ui.night.display_status import DisplayStatus

BAR_PITCH_PX = 19


class StagePanel(QtWidgets.QWidget):
    """With `bars`, it also has each stage's probability."""

    def __init__(self, theme: Theme, *, bars: bool = True) -> None:
        super().__init__()
        self._theme, self._bars = theme, bars
        self.display = DisplayStatus("waiting", "warning", "Waiting", "for a signal")
        self.setMinimumHeight(236)
        self.setAccessibleName("Sleep stage")

    def apply_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.update()

    def show_display_status(self, display: DisplayStatus) -> None:
        if display != self.display:
            self.display = display
            self.setAccessibleDescription(
                f"{display.stage or ''} {display.headline} {display.detail}"
            )
            explanation = "The stage of the last 30 s, its probability, and how long it has held."
            self.setToolTip(plain_tip(explanation if display.stage else display.detail))
            self.update()

    def paintEvent(self, _event: QtGui.QPaintEvent) -> None:
        theme, display, width = self._theme, self.display, self.width()
        height = self.height() - self._bars * (len(STAGES) * BAR_PITCH_PX + 4)
        font = small_font(bold=True)
        with QtGui.QPainter(self) as painter:
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
            font.setPixelSize(int(min(0.56 * height, 0.37 * width)))
            if display.stage is None:
                font.setPixelSize(int(0.6 * font.pixelSize()))
            painter.setFont(font)
            top = 0.58 if display.stage else 0.42
            box = QtCore.QRectF(0, 0, width, top * height)
            write(painter, box, display.symbol, display.shade(theme), CENTRE)
            font.setPixelSize(int(min(0.125 * height, 0.1 * width)))
            painter.setFont(font)
            box = QtCore.QRectF(0, top * height, width, 0.17 * height)
            shade = theme.danger if display.tone == "danger" else theme.text
            write(painter, box, display.headline, shade, CENTRE)
            font.setPixelSize(int(font.pixelSize() * (0.85 if display.stage else 0.7)))
            font.setBold(False)
            painter.setFont(font)
            painter.setPen(colour(theme.text if display.stage and display.flowing else theme.muted))
            wrapped = QtGui.QTextOption(Align.AlignHCenter | Align.AlignTop)
            box = QtCore.QRectF(0, box.bottom() + 2, width, height - box.bottom() - 2)
            painter.drawText(box, display.detail, wrapped)
            if self._bars:
                self._paint_bars(painter, height + 4)

    def _paint_bars(self, painter: QtGui.QPainter, top: float) -> None:
        theme, display = self._theme, self.display
        painter.setFont(small_font(1))
        for code, stage in enumerate(STAGES):
            line = QtCore.QRectF(0, top + code * BAR_PITCH_PX, self.width(), BAR_PITCH_PX)
            shade = theme.text if stage == display.stage else theme.muted
            write(painter, line, stage, shade)
            track = line.adjusted(40, 5, -42, -5)
            bars = [(track, theme.raised)]
            if display.probabilities is not None:
                share = display.probabilities[code]
                write(painter, line, f"{min(share, 0.99):.0%}", shade, RIGHT)
                filled = track.adjusted(0, 0, (share - 1) * track.width(), 0)
                bars.append((filled, theme.stages[code] if display.flowing else theme.muted))
            painter.setPen(QtCore.Qt.PenStyle.NoPen)
            for bar, fill in bars:
                painter.setBrush(colour(fill))
                painter.drawRoundedRect(bar, 3, 3)
