"""What every painted panel uses: colours, fonts, text and thin lines."""

from functools import lru_cache

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

Align = QtCore.Qt.AlignmentFlag
LEFT = Align.AlignLeft | Align.AlignVCenter
RIGHT = Align.AlignRight | Align.AlignVCenter
CENTRE = Align.AlignCenter
# The margins of the signals and of the night, which line up.
LEFT_PX, RIGHT_PX = 124, 84
_MOST_FONT_PX = 14  # the largest font for which the window's sizes in pixels leave room


@lru_cache(maxsize=1024)
def colour(name: str, opacity: float = 1.0) -> QtGui.QColor:
    """Return a colour that others share, and that must not be changed."""
    made = QtGui.QColor(name)
    made.setAlphaF(opacity)
    return made


def font_excess() -> float:
    """How many times too large the application's font is for sizes in pixels: 1 or more."""
    return max(QtGui.QFontInfo(QtWidgets.QApplication.font()).pixelSize() / _MOST_FONT_PX, 1)


def small_font(scale: float = 0.9, *, bold: bool = False) -> QtGui.QFont:
    """The application's font, as large as a plot's margins and lines allow, and then scaled."""
    font = QtWidgets.QApplication.font()
    font.setPointSizeF(font.pointSizeF() * scale / font_excess())
    font.setBold(bold)
    return font


def write(
    painter: QtGui.QPainter, box: QtCore.QRectF, text: str, shade: str, align: object = LEFT
) -> None:
    """Paint one line of text, shortened to fit."""
    text = " ".join(text.splitlines())
    painter.setPen(QtGui.QColor(shade))
    mode = QtCore.Qt.TextElideMode.ElideRight
    painter.drawText(box, align, painter.fontMetrics().elidedText(text, mode, int(box.width())))


def hairlines(painter: QtGui.QPainter, line: QtGui.QPolygonF, count: int, ratio: float = 1) -> None:
    """Draw a line `count` device pixels wide. Hairlines side by side are several times faster."""
    for _ in range(count):
        painter.drawPolyline(line)
        line.translate(0.7 / ratio, 0.7 / ratio)


def backdrop(widget: QtWidgets.QWidget, shade: str) -> QtGui.QPixmap:
    """A filled picture that covers a widget, at its screen's resolution."""
    ratio = widget.devicePixelRatioF()
    picture = QtGui.QPixmap((widget.size() + QtCore.QSize(1, 1)) * ratio)
    picture.setDevicePixelRatio(ratio)
    picture.fill(colour(shade))
    return picture
