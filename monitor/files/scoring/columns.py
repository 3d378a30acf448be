"""When each row of a scoring table begins and ends."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from monitor.clock import DAY_S, local_start
from monitor.errors import InputError
from monitor.files.edf.format import NO_DATE
from monitor.files.scoring.listing import Listing
from monitor.files.scoring.rows import Table, is_value, role
from monitor.files.scoring.times import clock_column, is_bare_clock, is_clock, length_s
from monitor.files.text.cells import seconds_per_unit, to_number, unix_scale
from monitor.sleep.stages import EPOCH_S
from monitor.sleep.vocabulary import folded, lights, stage_code

_ELAPSED_NAME = re.compile("onset|elapsed|relativ|offset|verstrichen|ecoule|verstreken|transcurr")
_CLOCK_NAME = re.compile("clock|uhr|heure|hora|tijdstip|of.day")
_SAMPLE_ROWS = 50
_SECONDS_STEPS = (1, 10_000)  # the usual step between rows that are timed in seconds


def timed_listing(table: Table, label: int) -> tuple[Listing, list[list[str]]]:
    """Return the table's rows with their times, and those rows' cells."""
    columns = _Columns(table, label)
    rows, remarks = columns.rows, columns.remarks
    listing = columns.read([row[label] or "?" for row in rows])
    notices: tuple[str, ...] = ()
    if remarks:
        first = " ".join(remarks[0]).strip()[:60]
        notices = (f"{len(remarks)} of its lines have no time and no stage, such as {first!r}.",)
    stage_column = role(table.names[label]) != "event"
    return replace(listing, stage_column=stage_column, notices=notices), rows


class _Columns:
    """The columns of times, found by name or else by what they hold."""

    def __init__(self, table: Table, label: int) -> None:
        self._names, self._label = table.names, label
        sample = table.rows[:_SAMPLE_ROWS]
        self._is_wall_clock = "RemLogic" in table.title or "date" in map(role, table.names)

        def mostly(test: Callable[[str], bool], index: int) -> bool:
            cells = [row[index] for row in sample if row[index] not in ("", "n/a")]
            return 2 * sum(map(test, cells)) > len(cells)

        valued = [i for i in range(len(table.names)) if i != label and mostly(is_value, i)]
        self._clocks = {index for index in valued if mostly(is_clock, index)}
        by_role: dict[str | None, list[int]] = {}
        for index in valued:
            by_role.setdefault(role(table.names[index]), []).append(index)
        starts, unnamed = by_role.get("onset", []), by_role.get(None, [])
        starts.sort(key=lambda i: ("sample" in self._name(i), "onset" not in self._name(i)))
        dates = by_role.get("date", [])
        clocks = [i for i in starts + unnamed if i in self._clocks]
        clocks += [i for i in dates if any(":" in row[i] for row in sample)]
        self._clock = next(iter(clocks), None)
        self._number = next((i for i in starts if i not in self._clocks), None)
        self._epoch = next((i for i in by_role.get("epoch", []) if i not in self._clocks), None)
        self._duration = next(iter(by_role.get("duration", [])), None)
        ends = by_role.get("end") or [i for i in unnamed if starts and "offset" in self._name(i)]
        self._end = min(ends, key=lambda i: "epo" in self._name(i), default=None)
        unnamed = [index for index in unnamed if index not in self._clocks]
        if not any(table.names):
            self._by_position(unnamed, clocks)
        elif (self._clock, self._number, self._epoch) == (None, None, None) and unnamed:
            self._epoch = self._counter(unnamed, sample)

        timing = next((i for i in (self._number, self._clock, self._epoch) if i is not None), None)
        if timing is None:
            self._refuse_unread_times(sample, {label, *valued})
        self.rows: list[list[str]] = []
        self.remarks: list[list[str]] = []
        for row in table.rows:
            is_remark = timing is not None and not is_value(row[timing])
            if is_remark and (stage_code(row[label]) is not None or lights(row[label])):
                raise InputError(
                    f"{row[timing or 0]!r}, in row {len(self.rows) + 1}, is no time; correct it"
                )
            (self.remarks if is_remark else self.rows).append(row)

    def _name(self, index: int) -> str:
        return folded(self._names[index])

    def _refuse_unread_times(self, sample: list[list[str]], read: set[int]) -> None:
        """Or the rows would be taken for the recording's epochs in turn."""
        for index in sorted(set(range(len(self._names))) - read):
            is_named = role(self._names[index]) in ("onset", "end")
            shape = r"\d" if is_named else r"^\d+\D{1,4}\d"
            times = [row[index] for row in sample if re.search(shape, row[index])]
            if 2 * len(set(times)) > len(sample):
                raise InputError(
                    f"its times, such as {times[0][:40]!r}, cannot be read; "
                    "write them as hh:mm:ss, or in seconds"
                )

    def _by_position(self, numbers: list[int], clocks: list[int]) -> None:
        if len(numbers) > 1 or len(clocks) > 1:
            raise InputError(
                "its columns have no names; add a first line such as 'onset,duration,stage'"
            )
        if not clocks:
            self._number = next(iter(numbers), None)

    def _counter(self, unnamed: list[int], sample: list[list[str]]) -> int:
        """Return the column that numbers the rows, which is all that an unknown one may do."""
        for index in unnamed:
            values = np.array([to_number(row[index]) for row in sample])
            if values[0] in (0, 1) and np.all(np.diff(values) == 1):
                return index
        raise InputError(
            f"the meaning of its column {self._names[unnamed[0]]!r} is unclear; "
            "name the column of times `onset`, or that of epoch numbers `epoch`"
        )

    def _cells(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def _values(self, index: int) -> np.ndarray:
        """Return numbers or lengths of time, in seconds if the column's name gives a unit."""
        cells = self._cells(index)
        if index in self._clocks:
            return np.array([length_s(cell) for cell in cells])
        # `1.230` beside `990` and `12.300,5` has a thousands separator.
        grouped = re.compile(r"-?\d{1,3}(,\d+)?|-?\d{1,3}(\.\d{3})+(,\d+)?")
        by_comma = all(map(grouped.fullmatch, cells)) and any("." not in cell for cell in cells)
        readings = [np.array([to_number(cell, mark) for cell in cells]) for mark in ".,"]
        if by_comma or any(re.search(r",(\d\d?|\d{4,})$|^0,", cell) for cell in cells):
            readings.reverse()
        if index != self._duration:  # times and epoch numbers rise
            readings.sort(key=lambda values: np.count_nonzero(np.diff(values) < 0))
        readings.sort(key=lambda values: np.count_nonzero(np.isnan(values)))
        return readings[0] * (seconds_per_unit(self._names[index]) or 1.0)

    def read(self, texts: list[str]) -> Listing:
        """Return the rows, with these texts."""
        durations = np.zeros(len(texts))
        if self._duration is not None:
            durations = np.nan_to_num(self._values(self._duration))
        in_samples = self._number is not None and "sample" in self._name(self._number)
        if self._number is not None and not (in_samples and self._clock is not None):
            return self._from_numbers(texts, self._number, durations)
        if self._clock is not None:
            return self._from_clock(texts, self._clock, durations)
        if self._epoch is not None:
            return self._from_epochs(texts, self._epoch, durations)
        if self._end is not None:
            ends = self._values(self._end)
            durations = np.diff(ends, prepend=0)
            return Listing(texts, ends - durations, durations, "epo" in self._name(self._end))
        if self._duration is not None:
            in_epochs = "epo" in self._name(self._duration) and durations.min() < EPOCH_S
            return Listing(texts, np.cumsum(durations) - durations, durations, bool(in_epochs))
        is_epoch = np.array([not lights(text) for text in texts], float)
        return Listing(texts, np.cumsum(is_epoch) - is_epoch, is_epoch, in_epochs=True)

    def _from_clock(self, texts: list[str], index: int, durations: np.ndarray) -> Listing:
        cells, name = self._cells(index), self._name(index)
        onsets, midnight = clock_column(cells)
        if self._duration is None and self._end is not None and self._end in self._clocks:
            ends = clock_column(self._cells(self._end))[0]
            durations = np.nan_to_num(ends - onsets) % DAY_S
        is_bare = (
            is_bare_clock(cells[0]) and not self._is_wall_clock and not _CLOCK_NAME.search(name)
        )
        return Listing(
            texts,
            onsets,
            _in_seconds(durations, onsets),
            start_time=None if "elapsed" in name else midnight,
            may_be_elapsed=is_bare,
            likely_elapsed=bool(onsets[0] == 0 or _ELAPSED_NAME.search(name)),
            on_wall_clock=True,
        )

    def _from_numbers(self, texts: list[str], index: int, durations: np.ndarray) -> Listing:
        onsets, name = self._values(index), self._names[index]
        if "sample" in name.lower():
            raise InputError(f"its column {name!r} counts samples; give `onset` in seconds")
        if self._duration is None and self._end is not None and self._end not in self._clocks:
            durations = np.nan_to_num(self._values(self._end) - onsets)
        if scale := unix_scale(onsets[0]):
            start = local_start(onsets[0] * scale)
            durations = durations * scale if self._duration is None else durations
            return Listing(texts, (onsets - onsets[0]) * scale, durations, start_time=start)
        steps = np.diff(np.unique(onsets))
        step = float(np.median(steps)) if len(steps) else EPOCH_S
        is_staged = np.array([stage_code(text) is not None for text in texts]).all()
        if seconds_per_unit(name) is None and (is_staged or not durations.any()):
            if not name and step == 1:
                return self._from_epochs(texts, index, durations)
            changes = onsets[1:][np.array(texts[1:]) != np.array(texts[:-1])] - onsets[0]
            if step == 1 and np.any(changes % 5):
                raise InputError(
                    "its times go up by 1, which may be seconds or epochs; "
                    "name their column `onset_s` or `epoch`"
                )
            if not _SECONDS_STEPS[0] <= step < _SECONDS_STEPS[1]:
                raise InputError(
                    f"its times go up by {step:g}, which cannot be seconds; "
                    "put the unit in the column's name, as in onset_min or onset_ms"
                )
        says_start = re.search("onset|start|begin|anfang|debut|inicio", folded(name))
        return Listing(
            texts,
            onsets,
            _in_seconds(durations, onsets),
            start_time=self._clock_at_zero(onsets),
            may_be_elapsed=True,
            likely_elapsed=True,
            may_be_ends=not says_start and not durations.any() and onsets[0] > 0,
        )

    def _clock_at_zero(self, onsets: np.ndarray) -> datetime | None:
        """Return what a column of clock times says of onset zero, if it keeps step with them."""
        if self._clock is None or len(onsets) < 2:
            return None
        try:
            zeros = clock_column(self._cells(self._clock)[:2])[0] - onsets[:2]
        except InputError:  # a clock without seconds adds nothing to the onsets
            return None
        return NO_DATE + timedelta(seconds=zeros[0] % DAY_S) if np.ptp(zeros) < 2 else None

    def _from_epochs(self, texts: list[str], index: int, durations: np.ndarray) -> Listing:
        """The last epoch of a range belongs to it. A duration is in epochs, or else in seconds."""
        epochs = self._values(index)
        if len(epochs) > 1 and not np.any(epochs % EPOCH_S):  # seconds, under the wrong name
            return Listing(texts, epochs, durations)
        onsets, epoch_s = epochs - min(epochs.min(), 1), None
        if self._duration is None and self._end is not None:
            durations = np.nan_to_num(self._values(self._end) - epochs + 1)
        elif durations.any() and not np.array_equal(np.diff(epochs), durations[:-1]):
            if np.median(np.diff(epochs)) == 1 and np.median(durations) > 1:
                epoch_s = float(np.median(durations))
            durations = durations / (epoch_s or EPOCH_S)
        return Listing(texts, onsets, durations, in_epochs=True, epoch_s=epoch_s)


def _in_seconds(durations: np.ndarray, onsets: np.ndarray) -> np.ndarray:
    """Convert durations that reach the next row as epochs, minutes or milliseconds."""
    for scale in (EPOCH_S, 60, 1e-3):
        reach = np.isclose(durations[:-1] * scale, np.diff(onsets)) & (durations[:-1] > 0)
        if 2 * reach.sum() > len(reach):
            return durations * scale
    return durations
