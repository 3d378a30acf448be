"""Recordings in text: OpenBCI GUI, muselsl, BrainFlow, Mind Monitor and ordinary tables."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import compress, pairwise
from pathlib import Path

import numpy as np

from monitor.clock import clock_text
from monitor.errors import InputError
from monitor.files.blocks import NO_OVERRIDES, PROBE_S, BlockRecording, check_size, describe
from monitor.files.text.cells import MISSING, is_value, to_number
from monitor.files.text.layouts import find_layout, is_clock
from monitor.files.text.rows import Rows
from monitor.files.text.spool import Spool
from monitor.files.text.tables import open_table
from monitor.files.text.times import ClockTimes, NumberTimes, RowClock
from monitor.signals.overrides import Overrides
from monitor.signals.streams import MAX_CHANNELS, Chunk, Gap, Marker, Stream

_SLOWEST_RAW_EEG = 50.0
_NOTED_MISMATCH_S = 3.0
_LONGEST_BURST = 64  # of rows with one time, unless the times are less than a second apart
_PARSING_THREADS = 2


class TextRecording(BlockRecording):
    """A table with a row for each sample. Opening it parses it, once.

    The times give only the rate and the gaps: every row is passed on as it was written.
    """

    def __init__(self, path: str | Path, overrides: Overrides = NO_OVERRIDES) -> None:
        self.name = Path(path).name
        self._table = table = open_table(Path(path))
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
        self._columns = [column.index for column in layout.signals]
        table.check_numbers(self._columns)
        self._times = self._usable_times()
        self._spool = Spool(len(layout.signals))
        rate = self._take_stock()
        if layout.is_mind_monitor and rate < _SLOWEST_RAW_EEG:
            raise InputError(
                f"it has {rate:.2g} rows a second, which is not raw EEG; in Mind Monitor, "
                "set the recording interval to Constant and record again"
            )
        if layout.rate and not self._fixed and rate != layout.rate:
            self.notices += (f"It states {layout.rate:g} Hz, but its times give {rate:.7g} Hz.",)
        labels = [column.label for column in layout.signals]
        units = [column.unit for column in layout.signals]
        types = None
        if layout.is_unknown_board:
            types = ["" if n < len(overrides.labels) else "misc" for n in range(len(labels))]
            if not overrides.labels and not overrides.kinds:
                self.notices += (
                    "Its columns do not settle which BrainFlow board wrote it, so none is taken "
                    "for EEG. Name the electrodes, which come first, with --labels.",
                )
        probe = next(self._spool.blocks())[: int(PROBE_S * rate) + 16]
        self.streams = (Stream(self.name, rate, describe(labels, units, types, probe, overrides)),)

    def _usable_times(self) -> ClockTimes | NumberTimes | None:
        table, column = self._table, self._layout.time
        cause = "it has no column of times"
        if column is not None:
            times = (
                ClockTimes(table, column)
                if is_clock(table, column)
                else NumberTimes(table, column, self._rate)
            )
            self.start_time, steps = times.start, np.diff(times.opening)
            in_bursts = np.any((steps > 0) & (steps < 1))
            if in_bursts or np.count_nonzero(steps) > len(steps) / _LONGEST_BURST:
                return times
            cause = f"its times, such as {table.cells(column)[0]!r}, are too coarse to give a rate"
        if not self._rate:
            raise InputError(f"{cause}; give the rate with --rate")
        if column is not None:
            self.notices += (f"The rows are taken to follow at {self._rate:g} Hz: {cause}.",)
        return None

    def _parsed(self) -> Iterator[tuple[Rows, np.ndarray]]:
        """Yield blocks of rows with their samples, while the next blocks are parsed."""

        def parse(text: str) -> tuple[Rows, np.ndarray]:
            rows = self._table.parse(text, max(self._layout.events, default=0) + 1)
            samples = rows.numbers(self._columns)
            np.copyto(samples, math.nan, where=np.isinf(samples))
            return rows, samples

        with ThreadPoolExecutor(_PARSING_THREADS) as workers:
            coming: deque[Future] = deque()
            for text in self._table.texts():
                coming.append(workers.submit(parse, text))
                if len(coming) > _PARSING_THREADS:
                    yield coming.popleft().result()
            yield from (future.result() for future in coming)

    def _take_stock(self) -> float:
        """Go through the file, for its samples, length, gaps and markers, and return the rate."""
        counter = [] if self._layout.counter is None else [self._layout.counter]
        clock = RowClock(
            self._rate, fixed=self._fixed, timed=bool(self._times), counted=bool(counter)
        )
        events: list[tuple[int, str]] = []
        self._latest_events = dict.fromkeys(self._layout.events, "")
        untimed = surplus = unread = 0
        example = ""
        for rows, samples in self._parsed():
            stamps = self._stamps(rows, samples)
            kept = np.isfinite(stamps)
            untimed += np.isfinite(samples[~kept]).any(axis=1).sum()
            surplus += (rows.spans[:, 1] >= rows.values.shape[1]).sum()
            if words := self._unread(rows, samples, kept):
                unread, example = unread + len(words), example or words[0][:40]
            events += [
                (clock.rows + int(np.count_nonzero(kept[:row])), text)
                for row, text in self._events(rows)
            ]
            clock.push(stamps[kept], rows.numbers(counter)[kept])
            self._spool.append(samples if kept.all() else samples[kept])
        rate, self._firsts, self._shifts = clock.finish()
        if not any(self._table.names) and len(self._columns) > max(clock.rows, 32):
            raise InputError(
                "it has more columns than rows; "
                "save it with a column for each channel and a row for each sample"
            )
        self.duration_s = (clock.rows + self._shifts[-1]) / rate
        check_size(rate, self.duration_s)
        self.gaps = tuple(
            Gap((first + earlier) / rate, (shift - earlier) / rate)
            for first, (earlier, shift) in zip(
                self._firsts[1:], pairwise(self._shifts), strict=True
            )
        )
        events.sort(key=lambda event: event[0])
        self.markers = tuple(Marker(self._place(row) / rate, text) for row, text in events)
        counts = {
            f"Cells that count as missing, as they hold no number, such as {example!r}": unread,
            "Rows left out, as they have samples but no time": untimed,
            "Cells left out, as they lie beyond the last column": surplus,
        }
        self.notices += tuple(f"{what}: {count}." for what, count in counts.items() if count)
        if self._times:
            self._tell_of_clock(self._times, clock.span_s + 1 / rate)
        return rate

    def _stamps(self, rows: Rows, samples: np.ndarray) -> np.ndarray:
        """Return each row's time, which is NaN if the row is no sample."""
        stamps = self._times.seconds(rows) if self._times else np.zeros(len(samples))
        if self._layout.is_mind_monitor:  # its events have rows of their own
            stamps[np.isnan(samples).all(axis=1)] = math.nan
        elif not self._times:  # a footer or a repeated header
            for row, cell in zip(*rows.words(0), strict=True):
                if not is_value(cell) and np.isnan(samples[row]).all():
                    stamps[row] = math.nan
        return stamps

    def _events(self, rows: Rows) -> Iterator[tuple[int, str]]:
        """Words are events, and so are codes other than 0 in a column that is no channel."""
        for column in self._layout.events if len(rows.values) else ():
            cells = rows.texts(column)
            is_new = cells != np.append(self._latest_events[column], cells[:-1])
            self._latest_events[column] = cells[-1]
            for row in np.flatnonzero(is_new & (cells != "")).tolist():
                cell = " ".join(cells[row].split())
                number = to_number(cell, self._table.decimal)
                is_word = math.isnan(number) and cell.upper() not in MISSING
                is_code = abs(number) > 0 and column not in self._columns
                if (is_word or is_code) and [cell] != self._table.names[column : column + 1]:
                    yield row, cell

    def _unread(self, rows: Rows, samples: np.ndarray, kept: np.ndarray) -> list[str]:
        """Return the samples' cells that hold neither a number nor a word for a missing one."""
        unread: list[str] = []
        for column in set(rows.spans[:, 1].tolist()) & {*self._columns} - {*self._layout.events}:
            places, cells = rows.words(column)
            failed = kept[places] & np.isnan(samples[places, self._columns.index(column)])
            unread += (cell for cell in compress(cells, failed) if cell.upper() not in MISSING)
        return unread

    def _tell_of_clock(self, times: ClockTimes | NumberTimes, span_s: float) -> None:
        self.start_time = times.start
        for time_s, shift_s in times.changes:
            self.notices += (
                f"The clocks went {'forward' if shift_s > 0 else 'back'} by "
                f"{abs(shift_s) / 60:g} minutes, to {clock_text(times.start, time_s)}.",
            )
        if abs(span_s - self.duration_s) > _NOTED_MISMATCH_S:
            self.notices += (
                f"Its times span {span_s:.0f} s, but its rows were read as "
                f"{self.duration_s:.0f} s. The clock may have been set, or the rate may be wrong.",
            )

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
