"""Which columns of a text recording are signals, times and events, by the program that wrote it."""

import re
from dataclasses import dataclass, replace

import numpy as np

from monitor.errors import InputError
from monitor.files.text.cells import CLOCK, is_value, seconds_per_unit, to_number, unix_scale
from monitor.files.text.tables import Table
from monitor.signals.channels import canonical_unit
from monitor.signals.kinds import UNICORN_COUNTER
from monitor.signals.streams import MICROVOLTS_PER_UNIT

# BrainFlow writes no header. These are the widths at which all the boards of its release 5.24
# agree on the EEG's columns.
_BRAINFLOW_EEG = {
    7: range(1, 5),  # Muse 2016, Enophone
    8: range(1, 5),  # Muse 2 and S, Explore 4, BrainBit with a dongle
    15: range(1, 5),  # Ganglion
    19: range(8),  # Unicorn
    24: range(1, 9),  # Cyton
    29: range(9, 25),  # Galea
    32: range(1, 17),  # Cyton with Daisy, the synthetic board
    35: range(1, 33),  # FreeEEG32, IronBCI
    36: range(1, 33),  # Explore+ 32
    38: range(1, 33),  # ANT Neuro
    70: range(1, 65),  # ANT Neuro
    131: range(1, 129),  # FreeEEG128
}
_BRAINFLOW_UNICORN_WIDTH = 19
_MUSELSL_MARKER_COLUMNS = 4  # one for each channel of a marker stream, which seldom has two
_TIME_NAME = re.compile(r"time|^(t|ts|s|ms|sec|secs|seconds|millis\w*|elapsed|clock)(\b|_)")
_ROW_NUMBER_NAME = re.compile(r"(sample|row|index|n|no|nr|#|unnamed)[\W_]*(index|number|no|0)?")
_CHANNEL_NAME = re.compile(r"(ch|chan|channel|electrode|sensor)[ _]?(name|label|id)?")
_EVENT_NAME = re.compile(r"marker|event|annot|note|comment|elements|trigger")
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}")
_RATE = re.compile(r"(?:sampl\w*[ _]?(?:rate|freq\w*)|\b(?:fs|srate|sfreq))\W+(?:hz\W+)?([\d.]+)")


@dataclass(frozen=True)
class Column:
    """A column of samples."""

    index: int
    label: str
    unit: str = ""


@dataclass(frozen=True)
class Layout:
    """What a table's columns are."""

    signals: list[Column]
    time: int | None
    rate: float | None
    """The rate that the file states."""
    events: tuple[int, ...]
    """Columns in which any words are markers."""
    counter: int | None = None
    """The column that may count the samples."""
    is_mind_monitor: bool = False
    is_unknown_board: bool = False


def find_layout(table: Table) -> Layout:
    """Return the layout of the device that wrote a table, or else that of an ordinary table."""
    names = [name.casefold() for name in table.names]
    stated = _RATE.search(table.preamble.casefold())
    rate = float(np.nan_to_num(to_number(stated[1]))) or None if stated else None
    events = tuple(index for index, name in enumerate(names) if _EVENT_NAME.search(name))
    common = Layout([], _time_column(table, names), rate, events)
    for device in (_mind_monitor, _openbci, _muselsl, _brainflow):
        if layout := device(table, names, common):
            return layout
    return _ordinary(table, names, common)


def _mind_monitor(table: Table, names: list[str], common: Layout) -> Layout | None:
    if not any(re.match("raw.tp9", name) for name in names):
        return None
    raw = [index for index, name in enumerate(names) if re.match("raw[_ ]", name)]
    signals = [Column(index, names[index][4:].upper(), "µV") for index in raw]
    return replace(common, signals=signals, is_mind_monitor=True)


def _openbci(table: Table, names: list[str], common: Layout) -> Layout | None:
    if "openbci" not in table.preamble.casefold() and "exg channel 0" not in names:
        return None
    electrodes = [index for index, name in enumerate(names) if name.startswith(("exg", "eeg"))]
    if not electrodes:
        # The oldest files do not say: a row number, the electrodes, then three or more others.
        stated = re.search(r"number of channels\W+(\d+)", table.preamble.casefold())
        by_width = 16 if len(names) >= 20 else 8 if len(names) > 11 else 4
        electrodes = list(range(len(names)))[1:][: int(stated[1]) if stated else by_width]
    signals = [Column(i, table.names[i] or f"EXG Channel {i - 1}", "µV") for i in electrodes]
    signals += [Column(i, table.names[i]) for i, name in enumerate(names) if "marker" in name]
    return replace(common, signals=signals, counter=0)


def _muselsl(table: Table, names: list[str], common: Layout) -> Layout | None:
    """Its header is written before the first marker comes, which adds columns to the rows."""
    if not {"timestamps", "tp9", "af7"} <= set(names):
        return None
    signals = [
        column if column.unit or column.index in common.events else replace(column, unit="µV")
        for column in _ordinary(table, names, common).signals
        if names[column.index]
    ]
    unnamed = max(index for index, name in enumerate(names) if name) + 1
    added = range(unnamed, unnamed + _MUSELSL_MARKER_COLUMNS)
    return replace(common, signals=signals, events=(*common.events, *added))


def _brainflow(table: Table, names: list[str], common: Layout) -> Layout | None:
    """A packet number, the board's channels, a Unix time and a marker, with no names."""
    first = int(bool(re.fullmatch(r"\W0\W1\W2\W.*", table.preamble)))  # after pandas' row numbers
    marker = max(index for index in range(len(names)) if table.cells(index))
    width = marker + 1 - first
    if any(names) or width < 4 or common.time != marker - 1 or not _is_unix_time(table, marker - 1):
        return None
    counter = first + UNICORN_COUNTER * (width == _BRAINFLOW_UNICORN_WIDTH)
    if np.any(np.modf(table.numbers(counter))[0] != 0):
        return None
    if electrodes := _BRAINFLOW_EEG.get(width):
        signals = [Column(first + i, f"EEG {n}", "µV") for n, i in enumerate(electrodes, 1)]
    else:
        signals = [Column(index, "") for index in range(first + 1, marker - 1)]
    signals.append(Column(marker, "Marker"))
    return replace(common, signals=signals, counter=counter, is_unknown_board=not electrodes)


def _ordinary(table: Table, names: list[str], common: Layout) -> Layout:
    """Every column of numbers is a channel, but for times, dates and row numbers."""
    signals, counter = [], None
    for index, name in enumerate(names):
        cells = table.cells(index)
        if _CHANNEL_NAME.fullmatch(name) and cells and ("value" in names or not is_value(cells[0])):
            raise InputError(
                f"its column {table.names[index]!r} names a channel in each row; "
                "save it with a column for each channel and a row for each sample"
            )
        may_count = _ROW_NUMBER_NAME.fullmatch(name) if name else index == 0 < len(names) - 1
        if may_count and _counts_rows(table, index):
            continue
        counter = index if name == "counter" else counter
        if cells:
            is_signal = 2 * sum(map(is_value, cells)) > len(cells)
            is_signal &= not (CLOCK.search(cells[0]) or _DATE.fullmatch(cells[0]) or name == "date")
        else:  # an electrode may have had nothing to give at first
            is_signal = bool(name) and index not in common.events
        if is_signal and index != common.time:
            signals.append(_named_column(index, table.names[index]))
    return replace(common, signals=signals, counter=counter)


def _named_column(index: int, name: str) -> Column:
    """Take the unit from a name such as `C3 (uV)`, `SpO2 [%]` or `C3_uV`."""
    found = re.fullmatch(r"(.*?)[\s_]*[(\[（](.+)[)\]）]|(.+?)[\s_/]+(\S\S+)", name)
    if found:
        label, unit = found.group(1, 2) if found[2] else found.group(3, 4)
        is_other_unit = name.endswith("]") or (found[2] or "").lower() in ("%", "g", "bpm", "°c")
        if is_other_unit or canonical_unit(unit) in MICROVOLTS_PER_UNIT:
            return Column(index, label, unit)
    return Column(index, name)


def _time_column(table: Table, names: list[str]) -> int | None:
    """Prefer a named column of numbers, which are the finest, then a Unix time, then a clock."""
    for index, name in enumerate(names):
        if _TIME_NAME.search(name) and len(set(table.numbers(index))) > 1:
            return index
    for test in (_is_unix_time, is_clock):
        if found := [index for index in range(len(names)) if test(table, index)]:
            return found[0]
    may_be_times = not names[0] or seconds_per_unit(table.names[0])
    if may_be_times and len(names) > 1 and not _counts_rows(table, 0):
        steps = np.diff(table.numbers(0))
        if len(steps) > 8 and steps.min() > 0.4 * np.median(steps) > 0:
            return 0
    return None


def is_clock(table: Table, index: int) -> bool:
    """Whether most of a column's cells are times such as `23:05:10`."""
    cells = table.cells(index)[:9]
    is_event = _EVENT_NAME.search(table.names[index].casefold())
    return 2 * sum(bool(CLOCK.search(cell)) for cell in cells) > len(cells) and not is_event


def _is_unix_time(table: Table, index: int) -> bool:
    values = table.numbers(index)
    return bool(len(values) and unix_scale(values[0]) and values.max() < 1.001 * values[0])


def _counts_rows(table: Table, index: int) -> bool:
    steps = np.diff(table.numbers(index))
    return len(steps) > 1 and np.mean(steps == 1) > 0.8
