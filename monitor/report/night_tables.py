"""A night's results as CSV: the hypnogram, the fits, and a row of the batch's summary."""

import csv
import io
import math
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import numpy as np

from monitor.clock import wall_time
from monitor.errors import InputError
from monitor.files.atomic import atomic_path
from monitor.history.night import History
from monitor.history.review import Review
from monitor.sleep.stages import EPOCH_S, STAGES, stage_name

FORMAT_VERSION = 1
SUMMARY_COLUMNS = (
    *("night", "simulated", "start", "duration_min", "staged_from", "time_in_bed_min"),
    *("total_sleep_min", "efficiency_percent", "sleep_latency_min", "rem_latency_min"),
    *("wake_after_onset_min", *(f"{stage}_min" for stage in STAGES), "unknown_min", "gaps"),
    *("trigger_starts", "kappa_live", "kappa_smoothed", "format_version"),
)


def as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a user's text for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_rows(path: Path, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(rows)


def clock_time(start_time: datetime | None, time_s: float, precision: str = "seconds") -> str:
    if start_time is None:
        return ""
    return wall_time(start_time, time_s).isoformat(timespec=precision)


def write_hypnogram(
    path: Path, night: Review, start_time: datetime | None, *, simulated: bool
) -> None:
    columns = ("onset_s", "stage", *(f"p_{stage}" for stage in STAGES))
    rows = (
        (
            epoch * EPOCH_S,
            stage_name(night.live[epoch]),
            *(_number(probability, 6) for probability in probabilities),
            clock_time(start_time, epoch * EPOCH_S),
            stage_name(night.smoothed[epoch]),
            str(simulated).lower(),
            FORMAT_VERSION,
        )
        for epoch, probabilities in enumerate(night.probabilities.tolist())
    )
    write_rows(
        path, (*columns, "clock_time", "smoothed_stage", "simulated", "format_version"), rows
    )


def write_fits(path: Path, history: History) -> None:
    """Write each channel's fits in turn. A time with no fit has no row."""
    lags = range(1, history.highest_order + 1)
    columns = (*(f"b{lag}" for lag in lags), *(f"b{lag}_std" for lag in lags), "format_version")
    write_rows(path, ("time_s", "channel", "unit", "noise_std", *columns), ())
    numbers = ",".join(["%.7g"] * (1 + 2 * len(lags)) + [str(FORMAT_VERSION)])
    with path.open("a", encoding="utf-8", newline="") as file:
        for label, channel in history.every_channel.items():
            trace = history.fits(label)
            fitted = np.isfinite(trace.noise_std)
            unused = np.full((len(fitted), len(lags) - trace.mean.shape[1]), np.nan)
            parts = [trace.noise_std / channel.scale, trace.mean, unused, trace.std, unused]
            values, times = np.column_stack(parts)[fitted], (trace.time_s + trace.late_s)[fitted]
            names = io.StringIO()
            csv.writer(names, lineterminator="").writerow(map(as_text, (label, channel.unit)))
            name = names.getvalue()
            file.writelines(
                f"{time_s:.3f},{name},{(numbers % tuple(row)).replace('nan', '')}\n"
                for time_s, row in zip(times.tolist(), values.tolist(), strict=True)
            )


def summary_row(
    stem: str, history: History, night: Review, start_time: datetime | None, *, simulated: bool
) -> list[str]:
    figures = night.statistics
    minutes = (
        *(figures.time_in_bed, figures.total_sleep, figures.efficiency, figures.sleep_latency),
        *(figures.rem_latency, figures.wake_after_onset, *figures.in_stage.values()),
        figures.unknown,
    )
    agreements = (night.live_agreement, night.smoothed_agreement)
    return [
        as_text(stem),
        str(simulated).lower(),
        clock_time(start_time, 0),
        _number(history.duration_s / 60, 1),
        as_text(", ".join(history.staging.labels if history.staging else ())),
        *(_number(value, 1) for value in minutes),
        str(len(history.gaps)),
        str(sum(event.action == "start" for event in history.triggers)),
        *(_number(found.kappa, 3) if found else "" for found in agreements),
        str(FORMAT_VERSION),
    ]


def read_summary(path: Path) -> list[list[str]]:
    """Return the rows of an earlier summary, if there is one."""
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = [row for row in csv.reader(file) if row]
    if rows and tuple(rows[0]) != SUMMARY_COLUMNS:
        raise InputError(f"{path} is not a summary that can be added to; move it, or change --out")
    return rows[1:]


def add_to_summary(path: Path, row: list[str]) -> None:
    """Add a night's row, in place of any earlier one for that night."""
    rows = [earlier for earlier in read_summary(path) if earlier[0] != row[0]]
    with atomic_path(path, overwrite=True) as partial:
        write_rows(partial, SUMMARY_COLUMNS, sorted([*rows, row]))


def _number(value: float, decimals: int) -> str:
    return "" if math.isnan(value) else f"{value:.{decimals}f}"
