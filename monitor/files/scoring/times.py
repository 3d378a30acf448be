"""When each row of a hypnogram table begins and ends."""

import re
from datetime import datetime, timedelta

import numpy as np

from monitor.errors import InputError
from monitor.files.edf.format import NO_DATE
from monitor.files.text.cells import (
    CLOCK,
    EPOCH,
    ClockColumn,
    is_number,
    iso_time,
    seconds_per_unit,
    to_number,
    unix_scale,
)
from monitor.files.text.tables import Table, is_value
from monitor.sleep.stages import EPOCH_S

_NO_TIME = re.compile(r"stage.?(int|code|num\w*)|confidence|prob.*|p_.*|simulated|format_version")


class TimeColumns:
    """The columns that say when each row begins and ends, found by name or else by position."""

    def __init__(self, table: Table, stage: int) -> None:
        self._table = table
        first = table.sample[0]
        valued = [
            index
            for index in range(len(first))
            if index != stage
            and any(is_value(row[index]) for row in table.sample[:3])
            and not _NO_TIME.fullmatch(table.names[index].lower())
        ]

        def named(pattern: str) -> int | None:
            found = (i for i in valued if re.search(pattern, table.names[i].lower()))
            return next(found, None)

        self._duration, self._end = named("dur|length"), named(r"^(end|stop)")
        valued = [i for i in valued if i not in (self._duration, self._end)]
        by_name = [named(p) for p in ("onset", "start|begin", "time|sec|elapsed|clock|^t$|min")]
        self._epoch = named("epoch|page|^index|^no|^#|^$") if by_name == [None] * 3 else None
        self.onset = next((i for i in (*by_name, self._epoch) if i is not None), None)
        if self.onset is None and valued:
            raise InputError(
                f"the meaning of its column {table.names[valued[0]]!r} is unclear; "
                "name the column of times `onset`, or that of epoch numbers `epoch`"
            )
        if not any(table.names) and len(valued) > 1 and is_number(first[valued[1]]):
            raise InputError(
                "its columns have no names; add a first line such as 'onset,duration,stage'"
            )
        self.has_ends = self._duration is not None or self._end is not None

    def read(
        self, rows: list[list[str]], stages: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, datetime | None]:
        """Return onsets, durations, and the clock time from which the onsets count, if any."""
        durations = np.zeros(len(rows))
        if self._duration is not None:
            durations = np.nan_to_num(self._seconds(rows, self._duration, clock=False))
        if self.onset is None:
            durations = durations if durations.any() else durations + EPOCH_S
            return np.cumsum(durations) - durations, durations, None
        onsets = self._seconds(rows, self.onset)
        if not np.isfinite(onsets).all():
            row = int(np.argmin(np.isfinite(onsets)))
            raise InputError(f"{rows[row][self.onset]!r}, in row {row + 1}, is no time; correct it")
        if self._duration is None and self._end is not None:
            durations = np.nan_to_num(self._seconds(rows, self._end) - onsets) % 86_400
        name, first = self._table.names[self.onset], rows[0][self.onset]
        if CLOCK.search(first):
            return self._from_clock(onsets, durations, first)
        if scale := unix_scale(onsets[0]):
            start = datetime.fromtimestamp(onsets[0] * scale)
            return (onsets - onsets[0]) * scale, durations, start
        step = np.median(np.diff(onsets)) if len(onsets) > 1 else EPOCH_S
        if "sample" in name.lower():
            raise InputError(f"its column {name!r} counts samples; give `onset` in seconds")
        counts_epochs = "epoch" in name.lower() and "time" not in name.lower()
        counts_epochs |= self._epoch is not None and (step == 1 or bool(name))
        in_seconds = seconds_per_unit(name) or (len(onsets) > 1 and not np.any(onsets % EPOCH_S))
        if counts_epochs and not in_seconds:
            return self._from_epochs(onsets, durations)
        changes = onsets[1:][np.diff(stages) != 0] - onsets[0]
        if step == 1 and seconds_per_unit(name) is None and np.any(changes % 5):
            raise InputError(
                "its times go up by 1, which may be seconds or epochs; "
                "name their column `onset_s` or `epoch`"
            )
        if seconds_per_unit(name) is None and not 1 <= abs(step) < 10_000:
            raise InputError(
                f"its times go up by {step:g}, which cannot be seconds; "
                "put the unit in the column's name, as in onset_min or onset_ms"
            )
        return onsets, durations, None

    def _from_epochs(
        self, epochs: np.ndarray, durations: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, None]:
        """The last epoch of a range belongs to it. A duration is in seconds, or else in epochs."""
        epoch_s = float(EPOCH_S)
        if self._duration is None:
            durations = (durations + 1) * EPOCH_S
        elif np.all(np.diff(epochs) == 1) and np.median(durations) > 1:
            epoch_s = float(np.median(durations))
        elif np.array_equal(np.diff(epochs), durations[:-1]):
            durations = durations * EPOCH_S
        return (epochs - min(epochs.min(), 1)) * epoch_s, durations, None

    def _seconds(self, rows: list[list[str]], column: int, *, clock: bool = True) -> np.ndarray:
        cells = [row[column] for row in rows]
        if cells and CLOCK.search(cells[0]):
            if not clock:  # a length of 0:30 is in minutes and seconds
                cells = [f"0:{cell:0>5}" if cell.count(":") == 1 else cell for cell in cells]
            return ClockColumn(cells[0]).seconds(cells)
        scale = seconds_per_unit(self._table.names[column]) or 1.0
        return np.array([to_number(cell, self._table.decimal) for cell in cells]) * scale

    def _from_clock(
        self, onsets: np.ndarray, durations: np.ndarray, first: str
    ) -> tuple[np.ndarray, np.ndarray, datetime | None]:
        if first.count(":") == 1 and "." not in first:
            raise InputError(
                f"the time {first!r} may be hours and minutes, or minutes and seconds; "
                "write times as hh:mm:ss"
            )
        zero = EPOCH if iso_time(first) else NO_DATE
        # Times from 00:00:00 are elapsed ones.
        start = zero + timedelta(seconds=onsets[0]) if onsets[0] else None
        return onsets - onsets[0], durations, start
