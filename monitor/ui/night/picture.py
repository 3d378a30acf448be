"""The night's rows with their axes and values. A worker thread makes it; the view shows it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pyqtgraph.Qt import QtGui

from monitor.bayes.distributions import Z_95
from monitor.clock import Ticks
from monitor.history.night import FIT_INTERVAL_S
from monitor.signals.quality import GRADES
from monitor.sleep.stages import EPOCH_S, HYPNOGRAM_ROWS, STAGES, UNKNOWN, likeliest
from monitor.ui.kit.scales import round_step, round_value, unit_text
from monitor.ui.night import plot_rows, sleep_events
from monitor.ui.night.events import Event
from monitor.ui.night.plot_rows import LEAST_HYPNOGRAM_PX, Canvas
from monitor.ui.night.state import Night

MOST_COEFFICIENTS = 8


@dataclass(frozen=True)
class Spectra:
    ends_s: np.ndarray
    decibels: np.ndarray
    frequencies: np.ndarray


@dataclass(frozen=True)
class PlotRow:
    image: QtGui.QImage
    ticks: Ticks = ()
    """Heights from 0 at the bottom to 1, with their texts."""
    unit: str = ""
    legend: Sequence[tuple[str, str]] = ()
    """Texts with their colours."""
    values: np.ndarray | None = None
    """A row for each column of the image, for the cursor to read."""


@dataclass(frozen=True)
class Picture:
    canvas: Canvas
    rows: dict[str, PlotRow]
    top_hz: float


def draw_night(
    night: Night,
    canvas: Canvas,
    heights: dict[str, int],
    label: str | None,
    events: Sequence[Event],
    spectra: Spectra | None,
) -> Picture:
    """Draw each plot row in `heights`, for one channel."""
    history, theme = night.history, canvas.theme
    first = max(math.floor(canvas.start_s), 0)
    stop = max(min(math.ceil(canvas.end_s), int(history.duration_s)), first)
    shares = canvas.means(np.arange(first, stop) + 1.0, history.probabilities(first, stop), 1)
    drawn = {
        "events": PlotRow(plot_rows.event_marks(canvas, heights["events"], events)),
        "stage": _hypnogram(canvas, heights["stage"], likeliest(shares)),
        "probability": PlotRow(
            plot_rows.stacked(canvas, heights["probability"], shares), unit="0 to 1", values=shares
        ),
        "density": _density(canvas, heights["density"], night),
    }
    if "scorer" in heights and (scorer := night.scorer):  # an edit may have come meanwhile
        codes = np.r_[scorer.stages, UNKNOWN].astype(int)
        middles = np.linspace(canvas.start_s, canvas.end_s, 2 * canvas.columns + 1)[1::2]
        epochs = np.minimum(middles // EPOCH_S, len(codes) - 1).astype(int)
        drawn["scorer"] = _hypnogram(canvas, heights["scorer"], codes[epochs])
    channel, top_hz = history.channels.get(label or ""), 0.0
    if channel is None:
        return Picture(canvas, drawn, top_hz)
    if spectra is not None and np.isfinite(spectra.decibels[:, :1]).any():
        top_hz = float(spectra.frequencies[-1] + spectra.frequencies[0])
        drawn["spectrum"] = spectrum_row(canvas, heights["spectrum"], spectra, top_hz)

    fits = history.fits(channel.label, first, min(stop + FIT_INTERVAL_S, history.duration_s))
    mean, margin = fits.mean[:, :MOST_COEFFICIENTS], Z_95 * fits.std[:, :MOST_COEFFICIENTS]
    with np.errstate(divide="ignore"):
        noise = np.log10([fits.noise_std, fits.noise_low, fits.noise_high])[..., None]
    # What is fitted to a flat signal is the filters' dying echo, which would set the rows' scales.
    grades = history.quality([channel.label], first, stop + math.ceil(FIT_INTERVAL_S) + 1)[:, 0]
    seconds = np.clip(np.ceil(fits.time_s).astype(int) - 1 - first, 0, len(grades) - 1)
    flat = grades[seconds] == GRADES.index("flat")
    mean, noise[:, flat] = np.where(flat[:, None], np.nan, mean), np.nan
    weights, levels = (
        np.array([canvas.means(fits.time_s, part, FIT_INTERVAL_S) for part in parts])
        for parts in ((mean, mean - margin, mean + margin), noise)
    )
    if np.isfinite(weights).any():
        drawn["coefficients"] = _coefficients(canvas, heights["coefficients"], weights)
    if np.isfinite(levels).any():
        low, high = _range(levels, least=0.7)
        ticks = _log_ticks(low, high, heights["noise"])
        scaled, rules = (levels - low) / (high - low), [place for place, _ in ticks]
        image = plot_rows.bands(canvas, heights["noise"], scaled, [theme.accent], rules)
        drawn["noise"] = PlotRow(image, ticks, unit_text(channel), values=10 ** levels[..., 0].T)
    return Picture(canvas, drawn, top_hz)


def _hypnogram(canvas: Canvas, height: int, codes: np.ndarray) -> PlotRow:
    ticks = [(0.9 - 0.2 * row, STAGES[code]) for row, code in enumerate(HYPNOGRAM_ROWS)]
    image = plot_rows.hypnogram(canvas, height, codes)
    return PlotRow(image, ticks if height >= LEAST_HYPNOGRAM_PX else [], values=codes)


def spectrum_row(canvas: Canvas, height: int, spectra: Spectra, top_hz: float) -> PlotRow:
    decibels = canvas.means(spectra.ends_s, spectra.decibels, spectra.ends_s[0])
    # From the whole night, and rounded, so that the colours mean the same at any zoom.
    sample = spectra.decibels[:: len(spectra.decibels) // 200 + 1]
    known = sample[np.isfinite(sample)]
    low, high = 5 * np.round(np.quantile(known, [0.03, 0.99]) / 5) if len(known) else (0, 5)
    high = max(high, low + 5)
    image = plot_rows.heat(canvas, height, (decibels - low) / (high - low))
    legend = [
        (f"{high + 0:g} dB", canvas.theme.heat[-1]),
        (f"{low + 0:g} dB", canvas.theme.heat[0]),
    ]
    return PlotRow(image, _ticks(0, top_hz, height), "Hz", legend, decibels)


def _density(canvas: Canvas, height: int, night: Night) -> PlotRow:
    image, values = sleep_events.density_strips(canvas, height, night.history)
    return PlotRow(image, legend=sleep_events.legend(canvas.theme), values=values)


def _coefficients(canvas: Canvas, height: int, weights: np.ndarray) -> PlotRow:
    shades = [canvas.theme.series_colour(index) for index in range(weights.shape[2])]
    low, high = _range(weights, least=0.5)
    ticks = _ticks(low, high, height)
    rules = [place for place, _ in ticks]
    image = plot_rows.bands(canvas, height, (weights - low) / (high - low), shades, rules)
    legend = [(f"b{index + 1}", shade) for index, shade in enumerate(shades)]
    return PlotRow(image, ticks, "no unit", legend, weights[0])


def _range(values: np.ndarray, *, least: float) -> tuple[float, float]:
    """A range that a few artefacts do not stretch, and that changes in steps."""
    low, high = np.quantile(values[np.isfinite(values)], [0.002, 0.998])
    spare = max(least - (high - low), 0) / 2
    step = round_value(round_step((high - low + 2 * spare) / 10))
    return math.floor((low - spare) / step) * step, math.ceil((high + spare) / step) * step


def _ticks(low: float, high: float, height: int) -> Ticks:
    step = round_value(round_step((high - low) / max(height / 18, 2)))
    values = np.arange(math.ceil(low / step), math.floor(high / step + 1e-9) + 1) * step
    return [((value - low) / (high - low), f"{value:g}") for value in values]


def _log_ticks(low: float, high: float, height: int) -> Ticks:
    steps = range(round_step(10**low), round_step(10**high))
    if len(steps) > height / 14:
        decades = math.ceil((high - low) / max(height / 14, 1))
        steps = range(-(-steps.start // 3) * 3, steps.stop, 3 * decades)
    values = map(round_value, steps)
    return [((math.log10(value) - low) / (high - low), f"{value:g}") for value in values]
