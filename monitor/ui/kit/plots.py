"""Themed plots, bands and labels, for every panel."""

import html

import numpy as np
import pyqtgraph as pg
from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.ui.kit.theme import Theme


def colour(name: str, opacity: float = 1.0) -> QtGui.QColor:
    made = QtGui.QColor(name)
    made.setAlphaF(opacity)
    return made


def colour_map(theme: Theme) -> pg.ColorMap:
    return pg.ColorMap(None, list(theme.heat))


def small_font(scale: float = 0.9, *, bold: bool = False) -> QtGui.QFont:
    """The application's font, scaled."""
    font = QtWidgets.QApplication.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(bold)
    return font


def plain_label(text: str = "", role: str = "", *, wrap: bool = False) -> QtWidgets.QLabel:
    """A label that never reads its text as markup, and that follows the theme by its role.

    The roles are `muted`, `heading`, `title`, `warning` and `danger`.
    """
    label = QtWidgets.QLabel()
    label.setTextFormat(QtCore.Qt.TextFormat.PlainText)
    label.setText(text)
    label.setProperty("role", role)
    label.setWordWrap(wrap)
    return label


def plain_tip(text: str) -> str:
    """Make text safe for a tooltip, which Qt would otherwise read as markup."""
    return f"<p style='white-space:pre'>{html.escape(text)}</p>" if text else ""


class Plot(pg.PlotWidget):
    """A plot with a title, units on both axes (`"Frequency (Hz)"`) and an explanation on hover.

    The mouse does not move it. Keep pens one pixel wide: wider ones are much slower.
    """

    def __init__(self, theme: Theme, title: str, explanation: str, *, x: str, y: str) -> None:
        super().__init__(enableMenu=False)
        self._theme, self._texts = theme, {"title": title, "bottom": x, "left": y}
        self.setToolTip(plain_tip(explanation))
        self.setAccessibleName(title)
        self.setFocusPolicy(QtCore.Qt.FocusPolicy.NoFocus)
        self.plotItem.hideButtons()
        self.plotItem.setMouseEnabled(False, False)
        self.plotItem.layout.setContentsMargins(4, 2, 10, 4)
        for side in ("left", "bottom"):
            axis = self.plotItem.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setStyle(tickFont=small_font(), tickLength=3, maxTickLevel=1, maxTextLevel=1)
        self.apply_theme(theme)

    def set_texts(
        self, *, title: str | None = None, x: str | None = None, y: str | None = None
    ) -> None:
        """Change the title or the axes' labels. They are shown as plain text."""
        given = {"title": title, "bottom": x, "left": y}
        texts = self._texts | {place: text for place, text in given.items() if text is not None}
        if texts != self._texts:
            changed = [place for place, text in texts.items() if text != self._texts[place]]
            self._texts = texts
            self._write_texts(*changed)

    def apply_theme(self, theme: Theme) -> None:
        """Recolour the frame. Whoever added items recolours those."""
        self._theme = theme
        self.setBackground(theme.panel)
        for side in ("left", "bottom"):
            self.plotItem.getAxis(side).setPen(theme.grid)
            self.plotItem.getAxis(side).setTextPen(theme.muted)
        self._write_texts(*self._texts)

    def _write_texts(self, *places: str) -> None:
        size = f"{small_font().pointSizeF():g}pt"
        for place in places:
            text = self._texts[place]
            if place == "title":
                style = {"color": self._theme.text, "size": size, "bold": True, "justify": "left"}
                self.plotItem.setTitle(html.escape(text) or None, **style)
            else:
                style = {"color": self._theme.muted, "font-size": size}
                self.plotItem.getAxis(place).setLabel(html.escape(text), **style)


def band_path(x: np.ndarray, low: np.ndarray, high: np.ndarray) -> QtGui.QPainterPath:
    """The area between two curves, broken wherever either is not finite."""
    path = QtGui.QPainterPath()
    for start, stop in runs(np.isfinite(low) & np.isfinite(high)):
        run = slice(start, stop)
        outline = np.r_[x[run], x[run][::-1]], np.r_[low[run], high[run][::-1]]
        path.addPath(pg.arrayToQPath(*outline, finiteCheck=False))
    return path


def runs(mask: np.ndarray) -> list[list[int]]:
    """List the start and stop of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()
