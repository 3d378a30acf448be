"""A table's column of times, and the rate and gaps that it gives."""

import math
from datetime import datetime, timedelta

import numpy as np

from monitor.clock import DAY_S, HOUR_S, ClockChange, local_start, shifts_in, with_changes
from monitor.errors import InputError
from monitor.files.edf.format import NO_DATE
from monitor.files.text.cells import CLOCK, seconds_per_unit, unix_scale
from monitor.files.text.rows import Rows
from monitor.files.text.tables import Table
from monitor.timeline.grid import Timeline

_ALLOWED_DRIFT_S = 1.0
_UTC_OFFSET = r"(?:Z|[+-]\d\d:?\d\d)$"
# Rows may be missing for this long around a change of the clocks. With no date to confirm the
# change, a longer step is more likely a gap.
_DATED_OUTAGE_S, _UNDATED_OUTAGE_S = 900.0, 2.0


class NumberTimes:
    """Times that are numbers: elapsed, or since 1970. `opening` holds the first, in seconds."""

    def __init__(self, table: Table, column: int, rate: float | None) -> None:
        self._column = column
        times = table.numbers(column)
        unix = unix_scale(times[0])
        self._scale = unix or seconds_per_unit(table.names[column]) or _unit_of(times, rate)
        self.opening = times * self._scale
        self.start: datetime | None = local_start(self.opening[0]) if unix else None
        self.changes: list[ClockChange] = []

    def seconds(self, rows: Rows) -> np.ndarray:
        return rows.numbers([self._column])[:, 0] * self._scale


def _unit_of(times: np.ndarray, rate: float | None) -> float:
    steps = np.diff(times)
    step = np.median(steps[steps != 0]) if steps.any() else 0.0
    if rate and step > 0:
        return 1000.0 ** -max(0, round(math.log(step * rate, 1000)))
    if step >= 1:
        raise InputError(
            f"its times go up by {step:g}, which may be seconds or milliseconds; "
            "name the column time_s or time_ms, or give the rate with --rate"
        )
    return 1.0


class ClockTimes:
    """Times on a clock, as seconds that run on through midnight and a change to summer time.

    Only a date in ISO's order is read, as no other is safe from being misread.
    """

    def __init__(self, table: Table, column: int) -> None:
        self._column = column
        found = list(filter(None, map(CLOCK.search, table.cells(column))))
        try:
            self._dated: datetime | None = datetime.fromisoformat(found[0].string.replace("/", "-"))
        except ValueError:
            self._dated = None
        _, _, second, fraction, _ = found[0].groups()
        self._period_s = HOUR_S if fraction and not second else DAY_S
        wall, self._offset_s = (each[:1] for each in self._read([found[0].string]))
        self._first_s, self._last_s, self._shifted_s = wall[0], wall[0], 0.0
        self.opening = self._read([each.string for each in found])[0]
        self.changes: list[ClockChange] = []
        # Times from 00:00:00 are elapsed ones.
        of_day = NO_DATE + timedelta(seconds=wall[0]) if second and 1 < wall[0] < DAY_S else None
        self._start = self._dated or of_day

    @property
    def start(self) -> datetime | None:
        return self._start and with_changes(self._start, self.changes)

    def seconds(self, rows: Rows) -> np.ndarray:
        """Return the next rows' times."""
        places, cells = rows.words(self._column)
        wall, offsets = self._read(cells)
        known = np.isfinite(wall)
        wall, offsets = (
            np.append(self._last_s, wall[known]),
            np.append(self._offset_s, offsets[known]),
        )
        if self._dated and self._dated.tzinfo:
            shifts = np.round(np.diff(offsets, prepend=offsets[0]))
        elif self._dated:
            shifts = shifts_in(wall, _DATED_OUTAGE_S)
        else:
            wall = np.unwrap(wall, period=self._period_s)
            shifts = shifts_in(wall, _UNDATED_OUTAGE_S) * (self._start is not None)
        steady = wall - self._shifted_s - np.cumsum(shifts)
        self._last_s, self._offset_s = wall[-1], offsets[-1:]
        self._shifted_s += shifts.sum()
        for row in np.flatnonzero(shifts):
            self.changes.append(ClockChange(float(steady[row] - self._first_s), float(shifts[row])))
        times = np.full(len(rows.values), math.nan)
        times[places[known]] = steady[1:]
        return times

    def _read(self, cells: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the seconds that the clock showed, and its offsets from UTC if it states them."""
        if not self._dated:
            return np.array([_time_of_day(cell) for cell in cells]), np.zeros(len(cells))
        import pandas as pd

        def since_1970(texts: "pd.Series") -> np.ndarray:
            times = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True, cache=False)
            return (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()

        column = pd.Series([cell.replace(",", ".") for cell in cells], dtype=object)
        wall = utc = since_1970(column)
        if self._dated.tzinfo:
            wall = since_1970(column.str.replace(_UTC_OFFSET, "", regex=True))
        return wall, wall - utc


def _time_of_day(cell: str) -> float:
    if not (found := CLOCK.search(cell)):
        return math.nan
    first, second, third, fraction, half = found.groups()
    rest = float("0." + fraction[1:]) if fraction else 0.0
    if fraction and not third:  # minutes and seconds, as spreadsheets show a fine time
        return int(first) * 60 + int(second) + rest
    hour = int(first) % 12 + 12 * (half.lower() == "p") if half else int(first)
    return hour * HOUR_S + int(second) * 60 + int(third or 0) + rest


class RowClock:
    """Notes the rows after which a timeline finds gaps, and how long the rows took."""

    def __init__(self, rate: float | None, *, fixed: bool, timed: bool, counted: bool) -> None:
        self.rows = 0
        self.span_s = self._first = 0.0
        self._rate, self._fixed = rate, fixed
        self._timeline = Timeline(rate, fixed=fixed, counters=[1] * counted) if timed else None
        self._resumptions: list[tuple[int, int]] = []
        self._end = self._placed = 0

    def push(self, stamps: np.ndarray, counts: np.ndarray) -> None:
        """Take the next rows' times, and their sample counter, `(n, 1)`, or else `(n, 0)`."""
        if len(stamps):
            self._first = self._first if self.rows else float(stamps[0])
            self.span_s = float(stamps[-1]) - self._first
        numbers = np.arange(self.rows, self.rows + len(stamps), dtype=float)
        self.rows += len(stamps)
        if self._timeline:
            self._note(self._timeline.push(stamps, np.column_stack([numbers, counts])))

    def _note(self, runs: list[tuple[int, np.ndarray]]) -> None:
        for start, numbers in runs:
            if start > self._end:
                self._resumptions.append((round(numbers[0, 0]), start))
            self._end, self._placed = start + len(numbers), self._placed + len(numbers)

    def finish(self) -> tuple[float, list[int], list[int]]:
        """Return the rate, each unbroken run's first row, and the samples missing before it."""
        nominal = self._rate
        if self._timeline:
            self._note(self._timeline.flush())
            nominal = self._timeline.rate
        if not nominal or not self.rows:
            raise InputError("its times do not go forward at any rate; give one with --rate")
        rate = nominal
        if (
            self._placed
            and not self._fixed
            and abs(self._placed - self.rows) > _ALLOWED_DRIFT_S * rate
        ):
            rate = float(f"{nominal * self.rows / self._placed:.7g}")
        firsts, shifts = [0], [0]
        for row, start in self._resumptions:
            firsts.append(row)
            shifts.append(max(round(start * rate / nominal) - row, shifts[-1] + 1))
        return rate, firsts, shifts
