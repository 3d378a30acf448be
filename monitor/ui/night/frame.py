"""Lays the night's plot rows out, and paints what surrounds them: titles, axes and the read-out."""

import math
from dataclasses import dataclass

import numpy as np
from pyqtgraph.Qt import QtCore, QtGui

from monitor.sleep.events.event import EVENT_TYPES, PLURALS
from monitor.sleep.stages import STAGES, stage_name
from monitor.ui.kit.paint import LEFT, LEFT_PX, RIGHT, RIGHT_PX, colour, small_font, write
from monitor.ui.kit.theme import Theme
from monitor.ui.night.picture import Picture, PlotRow
from monitor.ui.night.plot_rows import LEAST_HYPNOGRAM_PX

AXIS_PX = 20
GAP_PX, STRIP_PX, LINE_PX = 7, 14, 14
TITLE_PX = LEFT_PX - 40  # the ticks have the rest of the margin


@dataclass(frozen=True)
class RowKind:
    title: str
    explanation: str
    share: float
    """Of the height. Zero is a thin strip."""


ROWS = {
    "events": RowKind("Events", "Markers, your notes, triggers and gaps in the signal.", 0),
    "stage": RowKind("Stage", "The likeliest stage, as given live. Blank means unknown.", 5),
    "scorer": RowKind("Scorer", "The stages that came with the file, in 30 s epochs.", 4.4),
    "probability": RowKind("Probability", "The five stages' probabilities, stacked.", 2.2),
    "density": RowKind(
        "Density",
        "From the top: spindles, slow waves, arousals and eye movements. Bright is frequent.",
        2.2,
    ),
    "spectrum": RowKind(
        "Spectrum", "Power by frequency, from an autoregression on each 10 s. Bright is strong.", 5
    ),
    "coefficients": RowKind(
        "Coefficients",
        "How the model predicts the signal from the instants just before.\n"
        "They describe its rhythms, and shift as sleep deepens. The pale bands are 95% intervals.",
        5.5,
    ),
    "noise": RowKind(
        "Unpredicted",
        "The model's noise level: how far its predictions miss, with a pale 95% interval.\n"
        "It follows fast brain and muscle activity. For the electrodes, see Channels.",
        3.4,
    ),
}


def lay_out(size: QtCore.QSize, *, scorer: bool) -> dict[str, QtCore.QRect]:
    """Give each plot row its rectangle. In a low view the scorer's stages are a strip."""
    shares = {name: kind.share for name, kind in ROWS.items() if scorer or name != "scorer"}
    if scorer and size.height() < 470:
        shares["scorer"] = 0
    strips = sum(not share for share in shares.values())
    free = size.height() - AXIS_PX - GAP_PX * len(shares) - STRIP_PX * strips
    # The hypnogram is the last to give way.
    others, least = sum(shares.values()) - shares["stage"], LEAST_HYPNOGRAM_PX + 1
    shares["stage"] = max(shares["stage"], others * least / max(free - least, 1))
    boxes, top, width = {}, GAP_PX, max(size.width() - LEFT_PX - RIGHT_PX, 1)
    for name, share in shares.items():
        height = max(int(free * share / sum(shares.values())), STRIP_PX)
        boxes[name] = QtCore.QRect(LEFT_PX, top, width, height)
        top += height + GAP_PX
    return boxes


def paint_margins(
    painter: QtGui.QPainter, box: QtCore.QRect, title: str, plot_row: PlotRow | None, theme: Theme
) -> None:
    """Paint a plot row's title, unit and ticks to its left, and its legend to its right."""
    unit = plot_row.unit if plot_row is not None and box.height() >= 2 * LINE_PX else ""
    top = box.center().y() + 1 - LINE_PX * (1 if unit else 0.5)
    painter.setFont(small_font())
    write(painter, QtCore.QRectF(12, top, TITLE_PX, LINE_PX), title, theme.text)
    write(painter, QtCore.QRectF(12, top + LINE_PX, LEFT_PX - 46, LINE_PX), unit, theme.muted)
    if plot_row is None:
        return
    painter.setFont(small_font(0.8))
    for place, text in plot_row.ticks:
        y = min(max(box.bottom() - place * box.height(), box.top() + 3), box.bottom() - 3)
        write(painter, QtCore.QRectF(LEFT_PX - 50, y - 7, 45, LINE_PX), text, theme.muted, RIGHT)
    left = box.right() + 8
    if plot_row.unit == "Hz":
        gradient = QtGui.QLinearGradient(0, box.bottom(), 0, box.top())
        for index, shade in enumerate(theme.heat):
            gradient.setColorAt(index / (len(theme.heat) - 1), colour(shade))
        painter.fillRect(left, box.top(), 6, box.height(), QtGui.QBrush(gradient))
        for (text, _), y in zip(plot_row.legend, (box.top(), box.bottom() - 12), strict=True):
            write(painter, QtCore.QRectF(left + 11, y, RIGHT_PX - 22, 12), text, theme.muted)
        return
    rows = math.ceil(len(plot_row.legend) / 2)
    for index, (text, shade) in enumerate(plot_row.legend):
        x, y = left + 35 * (index % 2), box.center().y() + 12 * (index // 2 - rows / 2)
        painter.fillRect(QtCore.QRectF(x, y + 5, 8, 3), colour(shade))
        write(painter, QtCore.QRectF(x + 11, y, 24, 12), text, theme.muted)


def read_out(picture: Picture, time_s: float, height: float, scorer: str) -> list[tuple[str, str]]:
    """List the values at a time. `height` is the cursor's in the spectrum, from 0 to 1, or NaN."""
    column = math.floor(picture.canvas.x(np.array(time_s)))
    if not 0 <= column < picture.canvas.columns:
        return []
    rows = picture.rows
    values = {
        name: plot_row.values[column]
        for name, plot_row in rows.items()
        if plot_row.values is not None
    }
    known = {name: value for name, value in values.items() if np.isfinite(value).any()}
    lines = [("Stage", "unknown")]
    if "probability" in known:
        shares = known["probability"]
        likely = [code for code in np.argsort(-shares)[:3] if shares[code] >= 0.05]
        lines = [("Stage", "  ".join(f"{STAGES[code]} {shares[code]:.0%}" for code in likely))]
    if "scorer" in known:
        lines.append((scorer, stage_name(known["scorer"])))
    for kind, rate in zip(EVENT_TYPES, known.get("density", ()), strict=False):
        if np.isfinite(rate):
            lines.append((PLURALS[kind].capitalize(), f"{rate:.1f} a minute"))
    if "spectrum" in known and 0 <= height < 1:
        power = known["spectrum"][int(height * len(known["spectrum"]))]
        lines.append(("Spectrum", f"{power:.1f} dB at {height * picture.top_hz:.3g} Hz"))
    if "coefficients" in known:
        weights = [f"{weight:+.2f}" for weight in known["coefficients"] if np.isfinite(weight)]
        lines.append(("Coefficients", " ".join(weights)))
    if "noise" in known:
        level, low, high = known["noise"]
        lines.append(("Unpredicted", f"{level:.3g} {rows['noise'].unit} ({low:.3g} to {high:.3g})"))
    return lines


def paint_card(
    painter: QtGui.QPainter,
    within: QtCore.QRect,
    beside: QtCore.QPointF,
    lines: list[tuple[str, str]],
    theme: Theme,
) -> None:
    """Paint names and values in a box beside the cursor, on the side that has room."""
    painter.setFont(small_font())
    advance, pitch = painter.fontMetrics().horizontalAdvance, painter.fontMetrics().height() + 2
    names = max(advance(name) for name, _ in lines) + 12
    values = min(max(advance(value) for _, value in lines) + 4, 360)
    box = QtCore.QRectF(beside.x() + 14, 0, names + values + 16, pitch * len(lines) + 12)
    if box.right() > within.right():
        box.moveRight(beside.x() - 14)
    box.moveBottom(min(max(beside.y() - 8, box.height() + 2), within.bottom()))
    painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
    painter.setPen(colour(theme.grid))
    painter.setBrush(colour(theme.raised, 0.96))
    painter.drawRoundedRect(box, 5, 5)
    for index, (name, value) in enumerate(lines):
        left, top = box.left() + 8, box.top() + 6 + index * pitch
        write(painter, QtCore.QRectF(left, top, names, pitch), name, theme.muted, LEFT)
        write(painter, QtCore.QRectF(left + names, top, values, pitch), value, theme.text, LEFT)
