"""The report's charts of stages, signal and quality, all on the night's time axis."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from PIL import ImageColor

from monitor.bayes.distributions import Z_95
from monitor.history.night import History
from monitor.history.review import Review
from monitor.insights.spectrogram import Spectrogram
from monitor.report.charts import (
    COLUMNS,
    FAINT,
    INK,
    SERIES_COLOURS,
    STAGE_COLOURS,
    Chart,
    Clock,
    Figure,
    range_of,
    stretches,
    thinned,
)
from monitor.signals.quality import GRADES
from monitor.signals.streams import Marker
from monitor.sleep.stages import EPOCH_S, STAGES, UNKNOWN
from monitor.triggers.event import allowed_spans

HEIGHTS = np.array([4, 2, 1, 0, 3])  # by stage code: wake at the top, then REM
HEAT_STOPS = ("#0d0826", "#3b0f70", "#8c2981", "#de4968", "#fe9f6d", "#fcfdbf")
HEAT_LEVELS = 64
GRADE_COLOURS = (
    "#cfe9dd",
    "#35278f",
    "#c2432b",
    "#cc5c96",
    "#d98e04",
    "#2aa5b8",
    "#e8d36a",
    "#8a94a3",
    "#7a4a21",
    "#1c1c1c",
)
MAX_LAGS, MAX_QUALITY_ROWS = 8, 32


@dataclass(frozen=True)
class Quality:
    """The channels' grades, as a picture and a table."""

    figure: Figure
    grades: list[str]
    """Those that occur."""
    rows: list[tuple[str, str, list[float]]]
    """A label, what the channel is, and the percentage of the time in each of `grades`."""


def stage_charts(night: Review, clock: Clock) -> list[Figure]:
    """Draw the scorer's and the model's stages."""
    figures = []
    if (night.live != UNKNOWN).any():
        looks_ahead = "Model-labelled in hindsight: it looks ahead. Grey is unknown."
        figures += [
            Figure("Smoothed hypnogram", hypnogram(night.smoothed, clock).svg(), looks_ahead),
            Figure(
                "Live hypnogram", hypnogram(night.live, clock).svg(), "As answered at the time."
            ),
        ]
    if night.scorer:
        title = "Simulated hypnogram" if night.scorer.simulated else "Scorer's hypnogram"
        stages, counts = night.scorer.stages, Counter(night.scoring.names.values()).most_common()
        caption = " ".join(f"Epochs staged by {name}: {count}." for name, count in counts)
        if night.scored is not None and night.scored_by == "corrected":
            title, stages = "Corrected hypnogram", night.scored
            caption += " Epochs that nobody staged are model-labelled."
        figures.insert(0, Figure(title, hypnogram(stages, clock).svg(), caption.strip()))
    if (night.live != UNKNOWN).any():
        chart = shares(night.probabilities, STAGE_COLOURS, clock, 0, len(night.live) * EPOCH_S)
        legend = list(zip(STAGES, STAGE_COLOURS, strict=True))
        figures.append(Figure("Live probabilities", chart.svg(), legend=legend))
    return figures


def hypnogram(stages: np.ndarray, clock: Clock) -> Chart:
    """Draw a stage for each epoch."""
    ticks = list(zip(HEIGHTS.tolist(), STAGES, strict=True))
    chart = Chart.of_night(clock, (-0.5, 4.5), height=85, y_ticks=ticks)
    changes = np.flatnonzero(np.diff(stages, prepend=-2, append=-2))
    levels = np.where(stages == UNKNOWN, np.nan, HEIGHTS[stages])[changes[:-1]]
    chart.line(np.repeat(changes, 2)[1:-1] * EPOCH_S, np.repeat(levels, 2), "#a5aebb", 0.6)
    for code, colour in (*enumerate(STAGE_COLOURS), (UNKNOWN, FAINT)):
        starts, ends = stretches(stages == code)
        y, size = (2, 85) if code == UNKNOWN else (HEIGHTS[code], 7)
        chart.bars(starts * EPOCH_S, ends * EPOCH_S, y, size, colour)
    return chart


def shares(
    values: np.ndarray, colours: tuple[str, ...], clock: Clock, start_s: float, end_s: float
) -> Chart:
    """Stack rows that sum to one, the first column at the top."""
    chart = Chart.of_night(clock, (0, 1), height=70, y_ticks=[(0, "0"), (1, "1")])
    above = np.cumsum(thinned(values, 2 * COLUMNS), axis=1)
    depths = np.linspace(1, 0, 142)[1:-1]
    indices = (above[:, None, :-1] < depths[:, None]).sum(axis=2)
    chart.image(np.where(np.isnan(above[:, :1]), -1, indices), colours, start_s, end_s)
    return chart


def banded(
    clock: Clock, time_s: np.ndarray, series: Sequence[tuple[np.ndarray, ...]], height: int = 90
) -> Chart:
    """Draw each `(value, low, high)` as a line in its band."""
    time_s, series = thinned(time_s), [tuple(map(thinned, parts)) for parts in series]
    chart = Chart.of_night(clock, range_of(*chain(*series)), height=height)
    for (value, low, high), colour in zip(series, SERIES_COLOURS, strict=False):
        chart.band(time_s, low, high, colour)
        chart.line(time_s, value, colour, 0.9)
    return chart


def signal_charts(history: History, label: str, clock: Clock) -> list[Figure]:
    """Draw a channel's spectrogram, AR coefficients and noise level, if it was fitted."""
    trace, unit = history.fits(label), history.channels[label].shown_unit or "unit"
    if not np.isfinite(trace.noise_std).any():
        return []
    lags = range(min(trace.mean.shape[1], MAX_LAGS))
    series = [
        (mean, mean - Z_95 * std, mean + Z_95 * std)
        for mean, std in zip(trace.mean.T[lags], trace.std.T[lags], strict=True)
    ]
    noise = (trace.noise_std, trace.noise_low, trace.noise_high)
    return [
        *_spectrogram(history, label, unit, clock),
        Figure(
            "AR coefficients",
            banded(clock, trace.time_s, series, 170).svg(),
            "How the model predicts the signal from the instants just before. They describe its "
            "rhythms, and shift as sleep deepens. Posterior means, in 95% bands.",
            [(f"lag {lag + 1}", SERIES_COLOURS[lag]) for lag in lags],
        ),
        Figure(
            f"Noise level of the model ({unit})",
            banded(clock, trace.time_s, [noise]).svg(),
            "How far its predictions miss, in a 95% band. This follows fast brain and muscle "
            "activity, and is no grade of the electrodes.",
        ),
    ]


def quality(history: History, clock: Clock) -> Quality:
    """Sum up each channel's grades."""
    channels, seconds = history.every_channel, math.floor(history.duration_s + 1e-6)
    counts: list[np.ndarray] = []
    pictures: list[np.ndarray] = []
    for label in channels:
        grades = history.quality([label], 0, seconds)[:, 0]
        counts.append(np.bincount(grades, minlength=len(GRADES)))
        if seconds and len(pictures) < MAX_QUALITY_ROWS:  # a column shows any fault within it
            starts = np.unique(np.arange(COLUMNS) * seconds // COLUMNS)
            pictures.append(np.maximum.reduceat(grades, starts))
    labels = list(channels)[: len(pictures)][::-1]
    ticks = [(row + 0.5, label) for row, label in enumerate(labels)]
    rows = max(len(labels), 1)
    chart = Chart.of_night(clock, (0, rows), height=6 + 14 * rows, y_ticks=ticks)
    chart.image(np.array(pictures[::-1]).T, GRADE_COLOURS, 0, seconds)
    for row in range(1, rows):
        chart.line(np.array([0, seconds]), np.array([row, row]), "#fff")

    found = np.flatnonzero(np.sum(counts, axis=0))
    legend = [(GRADES[grade], GRADE_COLOURS[grade]) for grade in found]
    table = [
        (
            label,
            ", ".join(filter(None, (c.kind.upper(), c.unit + " (a guess)" * c.unit_guessed))),
            (100 * count[found] / max(seconds, 1)).tolist(),
        )
        for (label, c), count in zip(channels.items(), counts, strict=True)
    ]
    figure = Figure("Grades", chart.svg(), "Even a one-second fault is drawn.", legend)
    return Quality(figure, [name for name, _ in legend], table)


def _spectrogram(history: History, label: str, unit: str, clock: Clock) -> list[Figure]:
    spectrogram = Spectrogram(history, label, step_s=max(1.0, history.duration_s / (2 * COLUMNS)))
    spectrogram.update()
    time_s, decibels = spectrogram.rows
    if not np.isfinite(decibels).any():
        return []
    low, high = range_of(decibels[:: 1 + len(decibels) // 200].ravel(), trim=0.02)
    levels = np.clip((decibels - low) / (high - low), 0, 0.999) * HEAT_LEVELS
    stops = np.array([ImageColor.getrgb(stop) for stop in HEAT_STOPS]).T
    places = np.linspace(0, len(HEAT_STOPS) - 1, HEAT_LEVELS)
    mixed = np.array([np.interp(places, np.arange(len(part)), part) for part in stops], int)
    top = spectrogram.frequencies[-1] + spectrogram.frequencies[0]
    chart = Chart.of_night(clock, (0, top), height=150)
    colours = ["#{:02x}{:02x}{:02x}".format(*colour) for colour in mixed.T]
    chart.image(np.nan_to_num(levels, nan=-1).astype(int), colours, 0, time_s[-1])
    legend = [(f"{low:z.0f} dB", HEAT_STOPS[0]), (f"{high:z.0f} dB", HEAT_STOPS[-1])]
    return [Figure("AR spectrogram (Hz)", chart.svg(), f"Power in dB of {unit}²/Hz.", legend)]


def marker_charts(history: History, markers: Sequence[Marker], clock: Clock) -> list[Figure]:
    """Draw the markers, the time allowed for cueing and the gaps, if there are any."""
    cueing = [
        s for own in allowed_spans(history.triggers, history.duration_s).values() for s in own
    ]
    tracks = [
        ("gaps", "#8a94a3", [(gap.start_s, gap.start_s + gap.length_s) for gap in history.gaps]),
        ("cueing", "#0b8560", cueing),
        ("markers", INK, [(marker.time_s, marker.time_s) for marker in markers]),
    ]
    if not (tracks := [track for track in tracks if track[2]]):
        return []
    ticks = [(row + 0.5, track[0]) for row, track in enumerate(tracks)]
    chart = Chart.of_night(clock, (0, len(tracks)), height=18 * len(tracks), y_ticks=ticks)
    for row, (_, colour, spans) in enumerate(tracks):
        starts, ends = np.array(spans).T
        chart.bars(starts, ends, row + 0.5, 11, colour)
    title = ", ".join(name for name, _, _ in reversed(tracks)).capitalize()
    return [Figure(title, chart.svg())]
