"""Small SVG charts. A plotting library's import alone would outlast a night's analysis."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from markupsafe import Markup, escape
from PIL import Image, ImageColor

from monitor.clock import Ticks, clock_text, clock_ticks
from monitor.signals.runs import run_edges

STAGE_COLOURS = ("#e3a812", "#6cc5d4", "#2a7fd4", "#35278f", "#c2432b")
SERIES_COLOURS = (
    "#1668c9",
    "#d98e04",
    "#0b8560",
    "#c2432b",
    "#8450c4",
    "#2aa5b8",
    "#cc5c96",
    "#75821a",
)
INK, FAINT = "#1a2230", "#e4e8ee"

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 960, 84, 16, 8, 22
COLUMNS = 860  # points drawn across a night
_MOST_TIME_TICKS = 11


@dataclass(frozen=True)
class Clock:
    """The night's time axis: clock time where the start is known, or else time elapsed."""

    start_time: datetime | None
    duration_s: float

    def label(self, time_s: float, *, seconds: bool = True) -> str:
        return clock_text(self.start_time, time_s, seconds=seconds)

    def ticks(self) -> Ticks:
        return clock_ticks(self.start_time, 0, self.duration_s, _MOST_TIME_TICKS)


@dataclass(frozen=True)
class Figure:
    """A chart with its words, which the page escapes."""

    title: str
    svg: Markup
    note: str = ""
    legend: Sequence[tuple[str, str]] = ()
    """Each entry's name and colour."""


@dataclass(frozen=True)
class Section:
    """Sentences, then figures, then a table whose first row is its header. All plain text."""

    sentences: Sequence[str] = ()
    figures: Sequence[Figure] = ()
    table: Sequence[Sequence[str]] = ()


class Chart:
    """Axes to draw on. NaN leaves a break."""

    def __init__(
        self,
        x_range: tuple[float, float],
        y_range: tuple[float, float],
        *,
        height: int,
        x_ticks: Ticks | None = None,
        y_ticks: Ticks | None = None,
    ) -> None:
        self._x_range, self._y_range, self._height = x_range, y_range, height
        self._parts: list[str] = []
        self._frame = f'x="{LEFT}" y="{TOP}" width="{WIDTH - LEFT - RIGHT}" height="{height}"'
        self._axes = [f'<rect {self._frame} class="frame"/>']
        for value, text in round_ticks(*x_range, 10) if x_ticks is None else x_ticks:
            x = f"{self._x(value):.1f}"
            self._axes.append(f'<path d="M{x} {TOP}v{height}" class="grid"/>')
            self._axes.append(
                f'<text x="{x}" y="{TOP + height + 15}" class="x">{escape(text)}</text>'
            )
        for value, text in round_ticks(*y_range, height // 20) if y_ticks is None else y_ticks:
            # Long labels, such as `EXG Channel 3`, often differ only at their ends.
            y, short = self._y(value), text if len(text) <= 12 else f"{text[:7]}…{text[-4:]}"
            self._axes.append(f'<path d="M{LEFT} {y:.1f}H{WIDTH - RIGHT}" class="grid"/>')
            self._axes.append(
                f'<text x="{LEFT - 6}" y="{y + 4:.1f}" class="y">{escape(short)}</text>'
            )

    @staticmethod
    def of_night(
        clock: Clock, y_range: tuple[float, float], *, height: int, y_ticks: Ticks | None = None
    ) -> "Chart":
        x_range = (0, max(clock.duration_s, 1e-3))
        return Chart(x_range, y_range, height=height, x_ticks=clock.ticks(), y_ticks=y_ticks)

    def line(self, x: np.ndarray, y: np.ndarray, colour: str, width: float = 1.1) -> None:
        path = "".join(f"M{self._points(x[run], y[run])}h0" for run in _runs(np.isfinite(y)))
        self._parts.append(
            f'<path d="{path}" class="line" stroke="{colour}" stroke-width="{width}"/>'
        )

    def band(self, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str) -> None:
        path = "".join(
            f"M{self._points(x[run], low[run])} {self._points(x[run][::-1], high[run][::-1])}z"
            for run in _runs(np.isfinite(low + high))
        )
        self._parts.append(f'<path d="{path}" fill="{colour}" opacity=".25"/>')

    def bars(
        self, starts: np.ndarray, ends: np.ndarray, y: float, size: float, colour: str
    ) -> None:
        """Draw bars `size` pixels thick, centred on `y`. None is too short to see."""
        left, top = self._x(starts), self._y(y) - size / 2
        spans = zip(left.round(1), np.maximum(self._x(ends) - left, 1).round(1), strict=True)
        path = "".join(f"M{x} {top:.1f}h{w}v{size}h-{w}z" for x, w in dict.fromkeys(spans))
        self._parts.append(f'<path d="{path}" fill="{colour}"/>')

    def image(self, indices: np.ndarray, colours: Sequence[str], start: float, end: float) -> None:
        """Fill the height from `start` to `end` with `(x, y)` indices of colours; −1 is clear."""
        if not indices.size:
            return
        picture = Image.fromarray(np.ascontiguousarray(indices.T[::-1] + 1, dtype=np.uint8))
        picture.putpalette([part for c in ("#fff", *colours) for part in ImageColor.getrgb(c)])
        png = io.BytesIO()
        picture.save(png, "PNG", transparency=0, compress_level=3)
        left, width = self._x(start), self._x(end) - self._x(start)
        self._parts.append(
            f'<image x="{left:.1f}" y="{TOP}" width="{width:.1f}" height="{self._height}" '
            'preserveAspectRatio="none" '
            f'href="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"/>'
        )

    def svg(self) -> Markup:
        inner = f"{LEFT} {TOP} {WIDTH - LEFT - RIGHT} {self._height}"
        return Markup(
            f'<svg viewBox="0 0 {WIDTH} {TOP + self._height + BOTTOM}" role="img">'
            f'{"".join(self._axes)}<svg {self._frame} viewBox="{inner}">'
            f"{''.join(self._parts)}</svg></svg>"
        )

    def _x(self, value: np.ndarray | float) -> np.ndarray:
        low, high = self._x_range
        return LEFT + (np.asarray(value) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    def _y(self, value: np.ndarray | float) -> np.ndarray:
        low, high = self._y_range
        return TOP + np.clip((high - np.asarray(value)) / (high - low), -1, 2) * self._height

    def _points(self, x: np.ndarray, y: np.ndarray) -> str:
        flat = np.column_stack([self._x(x), self._y(y)]).ravel().tolist()
        return " ".join(["%.1f"] * len(flat)) % tuple(flat)


def round_ticks(low: float, high: float, most: int) -> Ticks:
    """Return at most about `most` round values in a range, with their texts."""
    rough = (high - low) / max(most, 2)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    steps = range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)
    return [(k * step, f"{k * step:g}") for k in steps]


def range_of(*series: np.ndarray, trim: float = 0.002) -> tuple[float, float]:
    """A range that shows all but the wildest values."""
    values = np.sort(np.concatenate([part[np.isfinite(part)] for part in series]))
    if not len(values):
        return 0.0, 1.0
    skipped = int(trim * len(values))
    low, high = float(values[skipped]), float(values[-1 - skipped])
    margin = max(0.06 * (high - low), 1e-3 * abs(high)) or 1.0
    return low - margin, high + margin


def thinned(values: np.ndarray, columns: int = COLUMNS) -> np.ndarray:
    """Average neighbouring rows, leaving out NaN, so that at most `columns` remain."""
    if len(values) <= columns:
        return values
    starts, known = np.arange(columns) * len(values) // columns, np.isfinite(values)
    counts = np.add.reduceat(known, starts, dtype=np.float32)
    return np.add.reduceat(np.where(known, values, 0), starts) / np.where(counts, counts, np.nan)


def stretches(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where each run of True begins and ends."""
    starts, stops = run_edges(chosen).T
    return starts, stops


def _runs(chosen: np.ndarray) -> list[slice]:
    return list(map(slice, *stretches(chosen)))
