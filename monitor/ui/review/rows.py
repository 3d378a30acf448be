"""The montage in use, and the picture of its traces on one page."""

import numpy as np
import pyqtgraph as pg
from msgspec.structs import replace
from pyqtgraph.Qt import QtCore, QtGui

from monitor.signals.kinds import is_level
from monitor.signals.runs import runs
from monitor.ui.kit.paint import colour, hairlines, small_font, write
from monitor.ui.kit.scales import reach_rows, round_step, round_value, unit_text
from monitor.ui.kit.theme import Theme
from monitor.ui.night.state import Night
from monitor.ui.review.montages import SLOW_WAVE_UV, Montage, Trace, has_lines
from monitor.ui.review.samples import Shown, usual_ranges
from monitor.ui.signals.tiles import envelope

TALLEST_ROW_PX = 200  # above this the traces move apart, and grow no more
SCALES = (1, 1.5, 2, 3, 5, 7.5)  # in each decade, as on an EEG machine's sensitivity dial
DENSE_PX = 10  # of line in each column, above which smoothing it is slow and cannot be seen
LEAST_LEVEL_BAR = 5.0  # so that SpO₂'s steps of 1% do not fill a row


class Rows(QtCore.QObject):
    """A montage as it is being changed, with its automatic scales."""

    changed = QtCore.Signal()

    def __init__(self, night: Night, montage: Montage) -> None:
        super().__init__()
        self._night, self.montage = night, montage
        self.chosen = 0
        """The row that the keys change."""
        self._ranges: dict[tuple, float] = {}
        self._night_size = 0

    @property
    def traces(self) -> tuple[Trace, ...]:
        return self.montage.traces

    def use(self, montage: Montage) -> None:
        self.montage = montage
        self.choose(self.chosen)

    def choose(self, row: int) -> None:
        self.chosen = max(min(row, len(self.traces) - 1), 0)
        self.changed.emit()

    def change_gain(self, steps: int) -> None:
        dial = np.outer(10.0 ** np.arange(-9, 10), SCALES).ravel()
        scale = self.scale(self.traces[self.chosen])
        place = np.abs(np.log(dial / scale)).argmin() - steps
        self._change(scale=float(f"{dial[np.clip(place, 0, len(dial) - 1)]:.3g}"))

    def invert(self) -> None:
        self._change(negative_up=not self.traces[self.chosen].negative_up)

    def scale(self, trace: Trace) -> float:
        """Return the size of a scale bar. An automatic one is chosen once, so that pages match."""
        if trace.scale:
            return trace.scale
        # While the night is still short, it is chosen again each time that the night doubles.
        if (size := int(self._night.readable_s).bit_length()) != self._night_size:
            self._night_size, self._ranges = size, {}
        if _signal(trace) not in self._ranges:
            new = [each for each in self.traces if not each.scale]
            sizes = usual_ranges(self._night.samples, new, self._night.readable_s)
            self._ranges = dict(zip(map(_signal, new), sizes, strict=True)) | self._ranges
        return round_value(round_step(0.65 * self._ranges[_signal(trace)] or 1))

    def _change(self, **changes: object) -> None:
        traces = list(self.traces)
        traces[self.chosen] = replace(traces[self.chosen], **changes)
        self.use(replace(self.montage, traces=tuple(traces)))


def _signal(trace: Trace) -> tuple:
    return trace.channel, trace.reference, trace.highpass, trace.lowpass


def paint_row(
    painter: QtGui.QPainter,
    box: QtCore.QRectF,
    range_s: tuple[float, float],
    trace: Trace,
    shown: Shown,
    scale: float,
    theme: Theme,
) -> str:
    """Paint a trace in its row, and return what to say under its name."""
    values, unit, middle = shown.values, unit_text(shown.channel), box.center().y()
    if is_level(shown.channel) and not trace.scale:
        scale = max(scale, LEAST_LEVEL_BAR)
    caption = f"{scale:g} {unit}"
    px_per_unit = min(box.height(), TALLEST_ROW_PX) / 2 / scale
    bar = QtCore.QRectF(box.left() - 5, middle - scale * px_per_unit / 2, 2, scale * px_per_unit)
    painter.fillRect(bar, colour(theme.muted))
    if has_lines(shown.channel):
        painter.setPen(QtGui.QPen(colour(theme.muted, 0.55), 0, QtCore.Qt.PenStyle.DashLine))
        for side in (-0.5, 0.5):
            y = round(middle + side * SLOW_WAVE_UV * px_per_unit)
            painter.drawLine(QtCore.QLineF(box.left(), y, box.right(), y))
    if not np.isfinite(values).any():
        return caption
    if not trace.highpass:
        level = float(np.nanmedian(values))
        values = values - level
        if is_level(shown.channel):
            caption = f"{scale:g} {unit} at {level:.3g}"
    px_per_s = box.width() / (range_s[1] - range_s[0])
    x = box.left() + ((shown.start + np.arange(len(values))) / shown.rate - range_s[0]) * px_per_s
    ratio = painter.device().devicePixelRatioF()
    x, drawn = envelope(x, values[:, None], int(shown.rate / px_per_s / ratio))
    is_emg, reach = shown.channel.kind == "emg", box.height() * reach_rows(shown.channel)
    y = middle + np.clip(drawn[:, 0] * px_per_unit, -reach, reach) * (2 * trace.negative_up - 1)
    x = np.maximum(x, box.left())
    is_dense = np.nansum(np.abs(np.diff(y))) > DENSE_PX * box.width()
    painter.setPen(QtGui.QPen(colour(theme.trace if is_emg else theme.text), 0))
    painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing, not is_dense)
    for start, stop in runs(np.isfinite(y)):
        line = pg.functions.arrayToQPolygonF(x[start:stop], y[start:stop])
        hairlines(painter, line, round(ratio), ratio)
    painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing, False)
    return caption


def paint_name(
    painter: QtGui.QPainter, box: QtCore.QRectF, trace: Trace, caption: str, theme: Theme
) -> None:
    """Paint a row's label, and under it its scale, polarity and filters."""
    band = f"{trace.highpass:g}–{trace.lowpass:g} Hz"
    if not trace.lowpass:
        band = f"above {trace.highpass:g} Hz" if trace.highpass else "unfiltered"
    line = QtCore.QRectF(box.left(), box.center().y() - 22, box.width(), 16)
    painter.setFont(small_font(1.0, bold=True))
    write(painter, line, trace.label, theme.text)
    painter.setFont(small_font(0.8))
    polarity = f"{'−' if trace.negative_up else '+'} up"
    write(
        painter,
        line.translated(0, 15),
        f"{caption.strip()}, {polarity}" * bool(caption),
        theme.muted,
    )
    write(painter, line.translated(0, 28), band * bool(caption), theme.muted)
