"""A night's own CSV files: the hypnogram and the fits."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np

from monitor.clock import wall_time
from monitor.files.spreadsheet import as_text, write_rows
from monitor.history.night import History
from monitor.history.review import Review
from monitor.sleep.stages import EPOCH_S, STAGES, stage_name

FORMAT_VERSION = 1
HYPNOGRAM_COLUMNS = (
    *("onset_s", "stage", *(f"p_{stage}" for stage in STAGES), "clock_time", "smoothed_stage"),
    *("simulated", "format_version", "scorer_stage", "final_stage", "final_stage_by"),
)
_FORMS = (
    (re.compile("(?<!per)(?<!searched)_min|percent"), ".1f"),
    (re.compile("^kappa"), ".3f"),
    (re.compile("^p_"), ".6f"),
)


def clock_time(start_time: datetime | None, time_s: float, precision: str = "seconds") -> str:
    if start_time is None:
        return ""
    return wall_time(start_time, time_s).isoformat(timespec=precision)


def hypnogram_rows(
    night: Review, start_time: datetime | None, *, simulated: bool
) -> Iterator[tuple[object, ...]]:
    """Yield each epoch's `HYPNOGRAM_COLUMNS`."""
    given = map(stage_name, night.scorer.stages.tolist() if night.scorer else ())
    givers = night.givers
    for epoch, probabilities in enumerate(night.probabilities.tolist()):
        yield (
            epoch * EPOCH_S,
            stage_name(night.live[epoch]),
            *probabilities,
            clock_time(start_time, epoch * EPOCH_S),
            stage_name(night.smoothed[epoch]),
            simulated,
            FORMAT_VERSION,
            next(given, "?" if night.scorer else ""),
            stage_name(night.stages[epoch]),
            givers[epoch],
        )


def write_hypnogram(
    path: Path, night: Review, start_time: datetime | None, *, simulated: bool
) -> None:
    rows = hypnogram_rows(night, start_time, simulated=simulated)
    write_rows(path, HYPNOGRAM_COLUMNS, as_cells(HYPNOGRAM_COLUMNS, rows))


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


def as_cells(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[tuple[str, ...]]:
    """Return rows as the result tables spell them. NaN is an empty cell."""
    return zip(*map(_column_cells, columns, zip(*rows, strict=True)), strict=True)


def _column_cells(column: str, values: Sequence[object]) -> Iterator[str]:
    form = next((form for names, form in _FORMS if names.search(column)), ".6g")

    def text(value: object) -> str:
        if isinstance(value, float):
            return "" if math.isnan(value) else format(value, form)
        return str(value).lower() if isinstance(value, bool) else as_text(str(value))

    # Most columns repeat a few values many times.
    return map({value: text(value) for value in set(values)}.__getitem__, values)
