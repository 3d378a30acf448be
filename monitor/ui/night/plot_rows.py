"""Draws the night's plot rows as images, with a column of pixels for each stretch of time.

Nothing here touches a widget, so it runs on a worker thread.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from pyqtgraph.Qt import QtGui

from monitor.sleep.stages import HYPNOGRAM_ROWS, UNKNOWN
from monitor.ui.kit.paint import colour
from monitor.ui.kit.theme import Theme
from monitor.ui.night.events import Event

LEAST_HYPNOGRAM_PX = 48
"""A lower plot row is drawn as one strip of colours."""


@dataclass(frozen=True)
class Canvas:
    """A range of time and how to draw it. `width` and heights are in logical pixels."""

    start_s: float
    end_s: float
    width: int
    ratio: float
    theme: Theme

    @property
    def columns(self) -> int:
        return round(self.width * self.ratio)

    def x(self, time_s: np.ndarray) -> np.ndarray:
        return (time_s - self.start_s) / (self.end_s - self.start_s) * self.columns

    def blank(self, height: int) -> QtGui.QImage:
        kind = QtGui.QImage.Format.Format_RGB32
        image = QtGui.QImage(self.columns, max(round(height * self.ratio), 1), kind)
        image.fill(QtGui.QColor(self.theme.well))
        return image

    def means(self, ends_s: np.ndarray, values: np.ndarray, step_s: float) -> np.ndarray:
        """Average `(k, n)` rows, each of the `step_s` before its end, into `(columns, n)`.

        A column is NaN unless most of its rows are known.
        """
        means = np.full((self.columns, values.shape[1]), np.nan)
        edges = np.linspace(self.start_s, self.end_s, self.columns + 1)
        firsts = np.searchsorted(ends_s, edges, side="right")
        count = int(np.count_nonzero(firsts[:-1] < len(ends_s)))
        if count and values.size:
            rows = values[firsts[0] : max(firsts[-1], firsts[count - 1] + 1)]
            known, starts = np.isfinite(rows), firsts[:count] - firsts[0]
            sums = np.add.reduceat(np.where(known, rows, 0), starts)
            counts = np.add.reduceat(known, starts, dtype=np.int32)
            sizes = np.maximum(np.diff(starts, append=len(rows)), 1)[:, None]
            np.divide(sums, counts, out=means[:count], where=2 * counts >= sizes)
            means[edges[1:] <= ends_s[0] - step_s] = np.nan
        return means


def hypnogram(canvas: Canvas, height: int, codes: np.ndarray) -> QtGui.QImage:
    """Draw a stage for each column. Unknown ones stay empty."""
    image, theme = canvas.blank(height), canvas.theme
    pixels, palette = _pixels(image), _packed(theme.stages)
    known = codes != UNKNOWN
    if height < LEAST_HYPNOGRAM_PX:
        pixels[:, known] = palette[codes[known]]
        return image
    row_px = len(pixels) / len(HYPNOGRAM_ROWS)
    middles = (np.argsort(HYPNOGRAM_ROWS) + 0.5) * row_px
    pixels[middles.astype(int)] = _packed([theme.raised])
    y, middle = np.arange(len(pixels))[:, None] + 0.5, np.where(known, middles[codes], np.nan)
    before = np.r_[middle[0], middle[:-1]]
    steps = (y > np.minimum(middle, before)) & (y < np.maximum(middle, before))
    pixels[steps] = _packed([colour(theme.muted).darker(130).name()])
    np.copyto(pixels, palette[codes], where=np.abs(y - middle) < 0.34 * row_px)
    return image


def stacked(canvas: Canvas, height: int, probabilities: np.ndarray) -> QtGui.QImage:
    """Stack each column's probabilities, in the hypnogram's order."""
    image = canvas.blank(height)
    pixels, palette = _pixels(image), _packed(canvas.theme.stages)
    y = (np.arange(len(pixels))[:, None] + 0.5) / len(pixels)
    bottoms = np.cumsum(probabilities[:, HYPNOGRAM_ROWS], axis=1)
    for code, bottom in zip(HYPNOGRAM_ROWS[::-1], bottoms.T[::-1], strict=True):
        np.copyto(pixels, palette[code], where=y <= bottom)
    return image


def heat(canvas: Canvas, height: int, levels: np.ndarray) -> QtGui.QImage:
    """Draw `(columns, bins)` levels from 0 to 1, with the first bin at the bottom."""
    image = canvas.blank(height)
    pixels, shades = _pixels(image), pg.ColorMap(None, list(canvas.theme.heat))
    table = shades.getLookupTable(alpha=False, nPts=256).astype(np.uint32)
    palette = 0xFF000000 | table[:, 0] << 16 | table[:, 1] << 8 | table[:, 2]
    bins = (np.arange(len(pixels))[::-1] + 0.5) / len(pixels) * levels.shape[1]
    shown = levels.T[bins.astype(int)]
    indices = (np.clip(np.nan_to_num(shown), 0, 1) * 255).astype(np.uint8)
    np.copyto(pixels, palette[indices], where=np.isfinite(shown))
    return image


def bands(
    canvas: Canvas, height: int, levels: np.ndarray, shades: Sequence[str], rules: Sequence[float]
) -> QtGui.QImage:
    """Draw `(3, columns, curves)` middles, lows and highs from 0 to 1, over horizontal rules."""
    image = canvas.blank(height)
    x, y = np.arange(canvas.columns) + 0.5, (1 - np.clip(levels, -0.1, 1.1)) * image.height()
    with QtGui.QPainter(image) as painter:
        for rule in rules:
            top = round((1 - rule) * (image.height() - 1))
            painter.fillRect(0, top, canvas.columns, 1, colour(canvas.theme.raised))
        for index, shade in enumerate(shades):
            painter.setPen(QtGui.QPen(colour(shade, 0.3), 0))
            ends = y[1:, :, index].T.ravel()
            known = np.repeat(np.isfinite(ends).reshape(-1, 2).all(axis=1), 2)
            painter.drawPath(pg.arrayToQPath(np.repeat(x, 2)[known], ends[known], "pairs"))
        painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
        for index, shade in reversed(list(enumerate(shades))):
            painter.setPen(QtGui.QPen(colour(shade), 0))
            path = pg.arrayToQPath(x, y[0, :, index], "finite")
            for _ in range(round(canvas.ratio)):
                painter.drawPath(path)
                path.translate(0.7, 0.7)
    return image


def event_marks(canvas: Canvas, height: int, events: Sequence[Event]) -> QtGui.QImage:
    """Draw a tick for each event, and a bar for as long as it lasts."""
    image = canvas.blank(height)
    pixels = _pixels(image)
    for kind in ("cue", "marker", "gap", "trigger", "note"):
        chosen = [event for event in events if event.kind == kind]
        if not chosen:
            continue
        times = np.array([(event.time_s, event.time_s + event.duration_s) for event in chosen])
        starts, stops = np.clip(canvas.x(times.T), -1, canvas.columns).astype(int) + 1
        count = canvas.columns + 2
        begun, ended = np.bincount(starts, minlength=count), np.bincount(stops, minlength=count)
        shade = _packed([chosen[0].colour(canvas.theme)])
        pixels[-math.ceil(3 * canvas.ratio) :, np.cumsum(begun - ended)[1:-1] > 0] = shade
        pixels[len(pixels) // 2 if kind in ("cue", "marker") else 0 :, begun[1:-1] > 0] = shade
    return image


def _pixels(image: QtGui.QImage) -> np.ndarray:
    """The image's memory, as `(rows, columns)` packed colours."""
    return pg.functions.ndarray_from_qimage(image).view(np.uint32)[..., 0]


def _packed(shades: Sequence[str]) -> np.ndarray:
    return np.array([0xFF000000 | int(shade[1:], 16) for shade in shades], np.uint32)
