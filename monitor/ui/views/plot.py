"""A pyqtgraph plot in the window's theme, and the outline of a band on it."""

import html

import numpy as np
import pyqtgraph as pg
from pyqtgraph.Qt import QtCore, QtGui

from monitor.signals.runs import runs
from monitor.ui.kit.paint import small_font
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import plain_tip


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
