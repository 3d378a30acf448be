"""Recordings in text: OpenBCI GUI, muselsl, BrainFlow, Mind Monitor and plain tables."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.blocks import NO_OVERRIDES, PROBE_S, BlockRecording, check_size, describe
from monitor.files.edf.format import NO_DATE
from monitor.files.text.cells import (
    CLOCK,
    ClockColumn,
    clock_seconds,
    iso_time,
    seconds_per_unit,
    to_number,
    unix_scale,
)
from monitor.files.text.layouts import find_layout
from monitor.files.text.rows import Rows
from monitor.files.text.spool import Spool
from monitor.files.text.tables import is_value, open_table
from monitor.signals.overrides import Overrides
from monitor.signals.streams import MAX_CHANNELS, Chunk, Gap, Marker, Stream
from monitor.timeline.grid import Timeline

_SLOWEST_RAW_EEG = 50.0
_CHECKED_ROWS = 100
_ALLOWED_DRIFT_S = 1.0
_NOTED_MISMATCH_S = 3.0

_Block = tuple[Rows, np.ndarray, np.ndarray]


class TextRecording(BlockRecording):
    """A table with a row for each sample. Opening it parses it, once.

    The times give only the rate and the gaps: every row is passed on as it was written.
    """

    def __init__(self, path: str | Path, overrides: Overrides = NO_OVERRIDES) -> None:
        self.name = Path(path).name
        self._table = table = open_table(Path(path), _is_sample_row, "numbers")
        self._layout = layout = find_layout(table)
        if not 0 < len(layout.signals) <= MAX_CHANNELS:
            raise InputError(
                f"it has {len(layout.signals)} columns of samples, and needs 1 to {MAX_CHANNELS}; "
                "a recording has a column for each channel and a row for each sample"
            )
        self.simulated = "simulated" in table.preamble.lower()
        self._rate, self._fixed = overrides.rate or layout.rate, overrides.rate is not None
        if self._rate:
            check_size(self._rate)
        self._time, self._time_scale = self._settle_time()
        self._spool = Spool(len(layout.signals))
        rate = self._take_stock()
        if layout.is_mind_monitor and rate < _SLOWEST_RAW_EEG:
            raise InputError(
                f"it has {rate:.2g} rows a second, which is not raw EEG; in Mind Monitor, "
                "set the recording interval to Constant and record again"
            )
        if layout.rate and not self._fixed and rate != layout.rate:
            self.notices += (f"It states {layout.rate:g} Hz, but its times give {rate:.7g} Hz.",)
        read = [column.index for column in layout.signals if column.index not in layout.events]
        cells = (row[index] for row in table.sample[:_CHECKED_ROWS] for index in read)
        if word := next((cell for cell in cells if cell and not is_value(cell)), None):
            self.notices += (f"Cells that hold no number, such as {word!r}, count as missing.",)
        probe = next(self._spool.blocks())[: int(PROBE_S * rate) + 16]
        labels = [column.label for column in layout.signals]
        units = [column.unit for column in layout.signals]
        self.streams = (Stream(self.name, rate, describe(labels, units, None, probe, overrides)),)

    def _settle_time(self) -> tuple[int | None, float]:
        """Return the column that times the rows, if one can, and the seconds in its unit."""
        table, column = self._table, self._layout.time
        if column is None:
            return self._untimed("it has no column of times")
        cells = [row[column] for row in table.sample if is_value(row[column])]
        if CLOCK.search(cells[0]):
            self._clock_start(cells[0])
            times, scale = ClockColumn(cells[0]).seconds(cells), 1.0
        else:
            times = np.array([to_number(cell, table.decimal) for cell in cells])
            times = times[np.isfinite(times)]
            scale = unix_scale(times[0]) or seconds_per_unit(table.names[column]) or math.nan
            if unix_scale(times[0]):
                self.start_time = datetime.fromtimestamp(times[0] * scale)
        steps = np.diff(times[np.isfinite(times)])
        # A headset may stamp a whole burst alike, but its bursts are under a second apart.
        in_bursts = np.any((steps > 0) & (steps * scale < 1))
        if len(steps) and np.count_nonzero(steps) < len(steps) / 64 and not in_bursts:
            return self._untimed(f"its times, such as {cells[0]!r}, are too coarse to give a rate")
        if not len(steps):
            return self._untimed("it has only one row")
        if math.isnan(scale):
            step = np.median(steps[steps != 0])
            if self._rate and step > 0:
                scale = 1000.0 ** -max(0, round(math.log(step * self._rate, 1000)))
            elif step < 1:
                scale = 1.0
            else:
                raise InputError(
                    f"its times go up by {step:g}, which may be seconds or milliseconds; "
                    "name the column time_s or time_ms, or give the rate with --rate"
                )
        return column, scale

    def _untimed(self, cause: str) -> tuple[None, float]:
        if not self._rate:
            raise InputError(f"{cause}; give the rate with --rate")
        if self._layout.time is not None:
            self.notices += (f"The rows are taken to follow at {self._rate:g} Hz: {cause}.",)
        return None, 1.0

    def _clock_start(self, cell: str) -> None:
        if dated := iso_time(cell):
            self.start_time = dated.replace(tzinfo=None)
        elif cell.count(":") >= 2 and 1 < (seconds := clock_seconds(cell)) < 86_400:
            self.start_time = NO_DATE + timedelta(seconds=seconds)

    def _parse(self) -> Iterator[_Block]:
        """Yield blocks of rows, with their times and signals. No time means no sample."""
        table, time = self._table, self._time
        first = "" if time is None else next(filter(is_value, (row[time] for row in table.sample)))
        clock = ClockColumn(first) if CLOCK.search(first) else None
        signals = [column.index for column in self._layout.signals]
        for rows in table.rows():
            values = rows.numbers(signals if clock or time is None else [*signals, time])
            if time is None:
                stamps = np.zeros(len(values))
                for row in np.flatnonzero(np.isnan(values[:, 0])):  # a footer, perhaps
                    cells = list(filter(None, table.cells(rows.lines[row])))
                    if cells and not _is_sample_row(cells):
                        stamps[row] = math.nan
            elif clock:
                stamps = clock.seconds(rows.texts(time).to_list())
            else:
                stamps, values = values[:, -1] * self._time_scale, values[:, :-1]
            if self._layout.is_mind_monitor:  # its events have rows of their own
                stamps[np.isnan(values).all(axis=1)] = math.nan
            values[np.isinf(values)] = np.nan
            yield rows, stamps, values

    def _take_stock(self) -> float:
        """Go through the file, for its samples, length, gaps and markers, and return the rate."""
        clock = _RowClock(None if self._time is None else Timeline(self._rate, fixed=self._fixed))
        events: list[tuple[int, str]] = []
        untimed = 0
        before = dict.fromkeys(self._layout.events, "")
        for rows, stamps, values in _one_ahead(self._parse()):
            kept = np.isfinite(stamps)
            untimed += np.isfinite(values[~kept]).any(axis=1).sum()
            for column in self._layout.events:
                cells = rows.texts(column)
                words = [cell for cell in cells.unique() if self._is_event(cell, column)]
                is_new = cells.is_in(words) & (cells != cells.shift(fill_value=before[column]))
                numbers = (clock.rows + np.cumsum(kept) - kept)[is_new.to_numpy()]
                events += zip(numbers.tolist(), cells.filter(is_new), strict=True)
                before[column] = cells[-1]
            clock.push(stamps[kept])
            self._spool.append(values if kept.all() else values[kept])
        rate, self._firsts, self._shifts = clock.finish(self._rate, fixed=self._fixed)
        if not any(self._table.names) and len(self._layout.signals) > max(clock.rows, 32):
            raise InputError(
                "it has more columns than rows; "
                "save it with a column for each channel and a row for each sample"
            )
        self.duration_s = (clock.rows + self._shifts[-1]) / rate
        check_size(rate, self.duration_s)
        if (
            self._time is not None
            and abs(clock.span_s - self.duration_s) > _NOTED_MISMATCH_S + 1 / rate
        ):
            self.notices += (
                f"Its times span {clock.span_s:.0f} s, but its rows were read as "
                f"{self.duration_s:.0f} s. The clock may have been set, or the rate may be wrong.",
            )
        self.gaps = tuple(
            Gap((first + earlier) / rate, (shift - earlier) / rate)
            for first, (earlier, shift) in zip(
                self._firsts[1:], pairwise(self._shifts), strict=True
            )
        )
        events.sort(key=lambda event: event[0])
        self.markers = tuple(
            Marker(self._place(row) / rate, " ".join(text.split())) for row, text in events
        )
        if untimed:
            self.notices += (f"Rows left out, as they have samples but no time: {untimed}.",)
        return rate

    def _is_event(self, cell: str, column: int) -> bool:
        """Words are events, and so are codes other than 0 in a column that is no channel."""
        if not is_value(cell):
            return bool(cell)
        is_channel = any(signal.index == column for signal in self._layout.signals)
        return not is_channel and abs(to_number(cell, self._table.decimal)) > 0

    def _place(self, row: int) -> int:
        return row + self._shifts[bisect_right(self._firsts, row) - 1]

    def _blocks(self) -> Iterator[list[Chunk]]:
        row = 0
        for samples in self._spool.blocks():
            stop = row + len(samples)
            cuts = self._firsts[
                bisect_right(self._firsts, row) : bisect_right(self._firsts, stop - 1)
            ]
            yield [
                Chunk(self.streams[0], self._place(first), samples[first - row : last - row])
                for first, last in pairwise([row, *cuts, stop])
            ]
            row = stop


class _RowClock:
    """Notes the rows after which a timeline finds gaps, and how long the rows took."""

    def __init__(self, timeline: Timeline | None) -> None:
        self.rows = 0
        self.span_s = self._first = 0.0
        self._timeline = timeline
        self._resumptions: list[tuple[int, int]] = []
        self._end = self._placed = 0

    def push(self, stamps: np.ndarray) -> None:
        if len(stamps):
            self._first = self._first if self.rows else float(stamps[0])
            self.span_s = float(stamps[-1]) - self._first
        numbers = np.arange(self.rows, self.rows + len(stamps), dtype=float)
        self.rows += len(stamps)
        if self._timeline:
            self._note(self._timeline.push(stamps, numbers[:, None]))

    def _note(self, runs: list[tuple[int, np.ndarray]]) -> None:
        for start, numbers in runs:
            if start > self._end:
                self._resumptions.append((round(numbers[0, 0]), start))
            self._end, self._placed = start + len(numbers), self._placed + len(numbers)

    def finish(self, stated: float | None, *, fixed: bool) -> tuple[float, list[int], list[int]]:
        """Return the rate, each unbroken run's first row, and the samples missing before it."""
        nominal = stated
        if self._timeline:
            self._note(self._timeline.flush())
            nominal = self._timeline.rate
        if not nominal or not self.rows:
            raise InputError("its times do not go forward at any rate; give one with --rate")
        rate = nominal
        if self._placed and not fixed and abs(self._placed - self.rows) > _ALLOWED_DRIFT_S * rate:
            rate = float(f"{nominal * self.rows / self._placed:.7g}")
        firsts, shifts = [0], [0]
        for row, start in self._resumptions:
            firsts.append(row)
            shifts.append(max(round(start * rate / nominal) - row, shifts[-1] + 1))
        return rate, firsts, shifts


def _one_ahead(blocks: Iterator[_Block]) -> Iterator[_Block]:
    """Parse the next block while the caller works on this one."""
    with ThreadPoolExecutor(1) as worker:
        coming = worker.submit(next, blocks, None)
        while block := coming.result():
            coming = worker.submit(next, blocks, None)
            yield block


def _is_sample_row(cells: list[str]) -> bool:
    """Half its cells or more are values, and it does not open with a word, as `Rate,250` does."""
    if cells and cells[0].lower().startswith("time"):  # `Time,1,2`, as EDFbrowser writes
        return False
    values = sum(map(is_value, cells))
    return 2 * values > len(cells) or (2 * values == len(cells) > 0 and is_value(cells[0]))
