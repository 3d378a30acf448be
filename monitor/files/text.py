"""Recordings in text: OpenBCI GUI, muselsl, BrainFlow, Mind Monitor and plain tables."""

import math
from collections import deque
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.blocks import NO_OVERRIDES, PROBE_S, BlockRecording, check_size, describe
from monitor.files.cells import (
    CLOCK,
    ClockColumn,
    clock_seconds,
    iso_time,
    seconds_per_unit,
    to_number,
    unix_scale,
)
from monitor.files.edf_format import NO_DATE
from monitor.files.tables import is_value, open_table
from monitor.files.text_layouts import find_layout
from monitor.settings import Overrides
from monitor.signals.streams import MAX_CHANNELS, Chunk, Gap, Marker, Stream
from monitor.signals.timeline import Timeline

_SLOWEST_RAW_EEG = 50.0
_Rows = Iterator[tuple[np.ndarray, np.ndarray]]


class TextRecording(BlockRecording):
    """A table with a row for each sample. Opening it reads the times, and batches the samples."""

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
        rate = self._take_stock()
        if layout.is_mind_monitor and rate < _SLOWEST_RAW_EEG:
            raise InputError(
                f"it has {rate:.2g} rows a second, which is not raw EEG; in Mind Monitor, "
                "set the recording interval to Constant and record again"
            )
        if layout.rate and not self._fixed and rate != layout.rate:
            self.notices += (f"It states {layout.rate:g} Hz, but its times give {rate:g} Hz.",)
        probe = next(self._samples())[1][: int(PROBE_S * rate) + 16]
        labels = [column.label for column in layout.signals]
        units = [column.unit for column in layout.signals]
        self.streams = (Stream(self.name, rate, describe(labels, units, None, probe, overrides)),)

    def _settle_time(self) -> tuple[int | None, float]:
        """Return the column that times the rows, if one can, and the seconds in its unit."""
        table, column = self._table, self._layout.time
        if column is None:
            return self._untimed("it has no column of times")
        cells = [row[column] for row in table.sample if row[column]]
        if CLOCK.search(cells[0]):
            self._clock_start(cells[0])
            times, scale = ClockColumn(cells[0]).seconds(cells), 1.0
        else:
            times = np.array([to_number(cell, table.decimal) for cell in cells])
            scale = unix_scale(times[0]) or seconds_per_unit(table.names[column]) or math.nan
            if unix_scale(times[0]):
                self.start_time = datetime.fromtimestamp(times[0] * scale)
        steps = np.diff(times[np.isfinite(times)])
        if len(steps) and np.count_nonzero(steps) < len(steps) / 64:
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

    def _rows(self, columns: list[int]) -> Iterator[tuple[list[str], np.ndarray, np.ndarray]]:
        """Yield blocks of lines, with their times and these columns. No time means no sample."""
        table, time = self._table, self._time
        first = next(row[time] for row in table.sample if row[time]) if time is not None else ""
        clock = ClockColumn(first) if CLOCK.search(first) else None
        # Mind Monitor's events have rows of their own, and an untimed table may have a footer.
        telling = self._layout.is_mind_monitor or time is None
        wanted = [*columns, self._layout.signals[0].index] if telling else columns
        for lines in table.blocks():
            values = table.numbers(lines, wanted if clock or time is None else [time, *wanted])
            if time is None:
                stamps = np.zeros(len(lines))
            elif clock:
                stamps = clock.seconds(table.texts(lines, time))
            else:
                stamps, values = values[:, 0] * self._time_scale, values[:, 1:]
            for row in np.flatnonzero(np.isnan(values[:, -1])) if telling else ():
                cells = list(filter(None, table.cells(lines[row])))
                if self._layout.is_mind_monitor or (cells and not _is_sample_row(cells)):
                    stamps[row] = math.nan
            yield lines, stamps, values[:, : len(columns)]

    def _samples(self) -> _Rows:
        for _, stamps, values in self._rows([column.index for column in self._layout.signals]):
            if (kept := np.isfinite(stamps)).any():
                yield stamps[kept], values[kept]

    def _row_numbers(self, events: deque[tuple[int, str]]) -> _Rows:
        """Yield times and row numbers, and add each word in a column of events with its row."""
        count, before = 0, dict.fromkeys(self._layout.events, "")
        for lines, stamps, _ in self._rows([]):
            kept = np.isfinite(stamps)
            numbers = count + np.cumsum(kept) - kept
            found = []
            for column in self._layout.events:
                cells = [before[column], *self._table.texts(lines, column)]
                before[column] = cells[-1]
                if words := {cell for cell in set(cells) if cell and not is_value(cell)}:
                    found += [
                        (int(numbers[row]), cell)
                        for row, cell in enumerate(cells[1:])
                        if cell in words and cell != cells[row]
                    ]
            events.extend(sorted(found, key=lambda event: event[0]))
            count += int(kept.sum())
            yield stamps[kept], numbers[kept, None].astype(float)

    def _placed(self, rows: _Rows) -> Iterator[tuple[float, int, np.ndarray]]:
        """Yield the rate, and each run of rows with its place on the timeline."""
        if self._time is None:
            start = 0
            for _, values in rows:
                if len(values):
                    yield self._rate or 0.0, start, values
                start += len(values)
            return
        timeline = Timeline(self._rate, fixed=self._fixed)
        for stamps, values in rows:
            yield from ((timeline.rate or 0.0, *run) for run in timeline.push(stamps, values))
        yield from ((timeline.rate or 0.0, *run) for run in timeline.flush())

    def _take_stock(self) -> float:
        """Go through the times once, for the length, gaps and markers, and return the rate."""
        events: deque[tuple[int, str]] = deque()
        markers, gaps, rate, end = [], [], 0.0, 0
        for rate, start, numbers in self._placed(self._row_numbers(events)):
            if start > end:
                gaps.append(Gap(end / rate, (start - end) / rate))
            end = start + len(numbers)
            check_size(rate, end / rate)
            while events and events[0][0] <= numbers[-1, 0]:
                row, text = events.popleft()
                place = start + int(np.searchsorted(numbers[:, 0], row - 0.5))
                markers.append(Marker(place / rate, text))
        if not end:
            raise InputError("its times do not go forward at any rate; give one with --rate")
        self.duration_s, self.gaps = end / rate, tuple(gaps)
        self.markers = (*markers, *(Marker((end - 1) / rate, text) for _, text in events))
        return rate

    def _blocks(self) -> Iterator[list[Chunk]]:
        for _, start, samples in self._placed(self._samples()):
            yield [Chunk(self.streams[0], start, samples)]


def _is_sample_row(cells: list[str]) -> bool:
    """Half its cells or more are values, and it does not open with a word, as `Rate,250` does."""
    values = sum(map(is_value, cells))
    return 2 * values > len(cells) or (2 * values == len(cells) > 0 and is_value(cells[0]))
