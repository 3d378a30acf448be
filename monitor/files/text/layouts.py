"""Which columns of a text recording are signals, times and events, by the program that wrote it."""

import re
from dataclasses import dataclass

import numpy as np

from monitor.errors import InputError
from monitor.files.text.cells import CLOCK, seconds_per_unit, to_number, unix_scale
from monitor.files.text.tables import Table, is_value
from monitor.signals.channels import canonical_unit
from monitor.signals.streams import MICROVOLTS_PER_UNIT

# BrainFlow writes no header. The place of the time stamp tells the board, and so its EEG columns.
_BRAINFLOW_EEG = {
    5: range(1, 5),  # Muse 2016
    6: range(1, 5),  # Muse 2 and S
    13: range(1, 5),  # Ganglion
    17: range(8),  # Unicorn
    22: range(1, 9),  # Cyton
    23: range(1, 5),  # Ganglion over Wi-Fi
    30: range(1, 17),  # Cyton with Daisy, and the synthetic board
    33: range(1, 33),  # FreeEEG32
}
_TIME_NAME = re.compile(r"time|^(t|ts|s|ms|sec|secs|seconds|millis\w*|elapsed|clock)(\b|_)")
_ROW_NUMBER_NAME = re.compile(r"(sample|row|index|n|no|nr|#|unnamed)[\W_]*(index|number|no|0)?")
_CHANNEL_NAME = re.compile(r"(ch|chan|channel|electrode|sensor)[ _]?(name|label|id)?")
_EVENT_NAME = re.compile(r"marker|event|annot|note|comment|elements|trigger")
_RATE = re.compile(r"(?:sampl\w*[ _]?(?:rate|freq\w*)|\b(?:fs|srate|sfreq))\W+(?:hz\W+)?([\d.]+)")


@dataclass(frozen=True)
class Column:
    index: int
    label: str
    unit: str = ""


@dataclass(frozen=True)
class Layout:
    signals: list[Column]
    time: int | None
    rate: float | None = None
    """The rate that the file states."""
    events: tuple[int, ...] = ()
    """Columns in which any words are markers."""
    is_mind_monitor: bool = False


def find_layout(table: Table) -> Layout:
    names = [name.casefold() for name in table.names]
    stated = _RATE.search(table.preamble.casefold())
    rate = float(np.nan_to_num(to_number(stated[1]))) or None if stated else None
    time = _time_column(table, names)
    events = tuple(index for index, name in enumerate(names) if _EVENT_NAME.search(name))
    if any(re.match("raw.tp9", name) for name in names):
        raw = [i for i, name in enumerate(names) if re.match("raw[_ ]", name)]
        signals = [Column(i, table.names[i][4:].upper(), "µV") for i in raw]
        return Layout(signals, time, events=events, is_mind_monitor=True)
    if "openbci" in table.preamble.casefold() or "exg channel 0" in names:
        return Layout(_openbci_signals(table, names), time, rate, events)
    if time is not None and not any(names) and (signals := _brainflow_signals(table, time)):
        return Layout(signals, time)
    _refuse_channels_in_rows(table, names)
    is_muselsl = {"timestamps", "tp9", "af7"} <= set(names)
    signals = [
        _named_column(index, name, "µV" if is_muselsl and index not in events else "")
        for index, name in enumerate(table.names)
        if index != time and _is_signal(table, index)
    ]
    return Layout(signals, time, rate, events)


def _refuse_channels_in_rows(table: Table, names: list[str]) -> None:
    for index, name in enumerate(names):
        cells = _cells(table, index)
        holds_names = "value" in names or not any(map(is_value, cells[:1]))
        if _CHANNEL_NAME.fullmatch(name) and cells and holds_names:
            raise InputError(
                f"its column {table.names[index]!r} names a channel in each row; "
                "save it with a column for each channel and a row for each sample"
            )


def _cells(table: Table, index: int) -> list[str]:
    return [row[index] for row in table.sample if row[index]]


def _numbers(table: Table, index: int) -> np.ndarray:
    return np.array([to_number(cell, table.decimal) for cell in _cells(table, index)])


def _is_unix_time(table: Table, index: int) -> bool:
    values = _numbers(table, index)
    return bool(len(values) and unix_scale(values[0]) and np.nanmax(values) < 1.001 * values[0])


def _is_clock(table: Table, index: int) -> bool:
    return any(CLOCK.search(cell) for cell in _cells(table, index)[:1])


def _counts_rows(table: Table, index: int) -> bool:
    steps = np.diff(_numbers(table, index))
    return len(steps) > 1 and np.mean(steps == 1) > 0.8


def _time_column(table: Table, names: list[str]) -> int | None:
    """Prefer a named column of numbers, which are the finest, then a Unix time, then a clock."""
    named = [index for index, name in enumerate(names) if _TIME_NAME.search(name)]
    for index in named:
        values = _numbers(table, index)
        if np.isfinite(values).any() and np.nanmax(values) > np.nanmin(values):
            return index
    for test in (_is_unix_time, _is_clock):
        if found := [index for index in range(len(names)) if test(table, index)]:
            return found[0]
    may_be_times = not names[0] or seconds_per_unit(table.names[0])
    if may_be_times and len(names) > 1 and not _counts_rows(table, 0):
        steps = np.diff(_numbers(table, 0))
        if len(steps) > 8 and steps.min() > 0.4 * np.median(steps) > 0:
            return 0
    return None


def _is_signal(table: Table, index: int) -> bool:
    name, cells = table.names[index].casefold(), _cells(table, index)
    if not name and index == 0 and len(table.names) > 1 and _counts_rows(table, 0):
        return False
    if _ROW_NUMBER_NAME.fullmatch(name) and _counts_rows(table, index):
        return False
    if name == "date":
        return False
    if not cells:  # an electrode may have had nothing to give at first
        return bool(name) and not _EVENT_NAME.search(name)
    numeric = sum(map(is_value, cells))
    return 2 * numeric > len(cells) and not _is_clock(table, index)


def _named_column(index: int, name: str, unit: str) -> Column:
    """Take the unit from a name such as `C3 (uV)`, `SpO2 [%]` or `C3_uV`."""
    if found := re.fullmatch(r"(.*?)[\s_]*[(\[](.+)[)\]]", name):
        is_voltage = canonical_unit(found[2]) in MICROVOLTS_PER_UNIT
        if is_voltage or name.endswith("]") or found[2].lower() in ("%", "g", "bpm", "°c"):
            return Column(index, found[1], found[2])
    if (found := re.fullmatch(r"(.+?)[\s_/]+(\S\S+)", name)) and (
        canonical_unit(found[2]) in MICROVOLTS_PER_UNIT
    ):
        return Column(index, found[1], found[2])
    return Column(index, name, unit)


def _openbci_signals(table: Table, names: list[str]) -> list[Column]:
    electrodes = [index for index, name in enumerate(names) if name.startswith(("exg", "eeg"))]
    if not electrodes:
        # The oldest files do not say: a row number, the electrodes, then three or more others.
        stated = re.search(r"number of channels\W+(\d+)", table.preamble.casefold())
        count = (
            int(stated[1]) if stated else 16 if len(names) >= 20 else 8 if len(names) > 11 else 4
        )
        electrodes = list(range(1, min(count + 1, len(names))))
    signals = [Column(i, table.names[i] or f"EXG Channel {i - 1}", "µV") for i in electrodes]
    return signals + [Column(i, table.names[i]) for i, name in enumerate(names) if "marker" in name]


def _brainflow_signals(table: Table, time: int) -> list[Column]:
    """Return nothing unless the time stamp comes last but for a marker, after a packet number."""
    width = max(index for index in range(len(table.names)) if _cells(table, index)) + 1
    skip = int(bool(re.fullmatch(r"\W0\W1\W2\W.*", table.preamble)))  # pandas' row numbers
    board = _BRAINFLOW_EEG.get(time - skip, range(1, time - skip))
    electrodes = [index + skip for index in board]
    packets = _numbers(table, skip + (15 if board.start == 0 else 0))
    if (
        time < max(width - 2, 2)
        or not _is_unix_time(table, time)
        or np.any(np.modf(packets)[0] > 0)
    ):
        return []
    if time - skip in _BRAINFLOW_EEG:
        signals = [Column(i, f"EEG {number + 1}", "µV") for number, i in enumerate(electrodes)]
    else:
        signals = [Column(index, "") for index in electrodes]
    return signals + [Column(index, "Marker") for index in range(time + 1, width)]
