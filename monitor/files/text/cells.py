"""Numbers and times as they are written in the cells of a table."""

import math
import re
import unicodedata
from datetime import datetime

import numpy as np

from monitor.clock import DAY_S
from monitor.errors import InputError

EPOCH = datetime(1970, 1, 1)
UNIX_TIMES = (6e8, 4.2e9)
"""Seconds since 1970 for the years 1989 to 2103. No elapsed time is so large."""

EITHER = ".,"
"""The decimal mark of a table that uses both, and so has no thousands separators."""

CLOCK = re.compile(r"(?<!\d)(\d+):(\d\d)(?::(\d\d))?([.,:]\d+)?(?:\s*([ap])\.?m\b)?", re.I)
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{grouper} '’]\d{{3}})+([{mark}]\d*)?")
    for mark, grouper in (".,", ",.")
}
_SECONDS_PER = {
    1.0: "s|secs?|seconds?",
    1e-3: "ms|msecs?|millis|milliseconds?",
    1e-6: "us|μs|usecs?|micros|microseconds?",
    1e-9: "ns|nanos|nanoseconds?",
    60.0: "mins?|minutes?",
    3600.0: "h|hrs?|hours?",
}


def to_number(cell: str, decimal: str = ".") -> float:
    """Return the number in a cell, or NaN."""
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    if text.endswith("-") or (text.startswith("(") and text.endswith(")")):  # a ledger's negatives
        text = "-" + text[text.startswith("(") : -1]
    if decimal != EITHER and _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^\d+\-{decimal}]", "", text)
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def is_number(cell: str) -> bool:
    return cell.lstrip("-").replace(".", "", 1).isdecimal() or not (
        math.isnan(to_number(cell)) and math.isnan(to_number(cell, ","))
    )


def decimal_mark(cells: list[str], separator: str) -> str:
    """Return `.`, `,` or `EITHER`, as these cells show, and refuse if they leave it in doubt."""
    proved: set[str] = set()
    doubtful: dict[str, str] = {}
    for cell in cells:
        marks = re.findall("[.,]", cell)
        if not marks or (marks == ["."] and "." in proved) or not is_number(cell):
            continue
        other = "." if marks[0] == "," else ","
        if len(marks) > 1:  # the first separates thousands
            return other
        if _GROUPED[other].fullmatch(cell):
            doubtful.setdefault(marks[0], cell)
        else:
            proved.add(marks[0])
    # Semicolons separate cells where commas are decimal marks.
    if len(proved) == 2 or (proved == {"."} and "," in doubtful and separator == ";"):
        return EITHER
    if proved:
        return proved.pop()
    if unclear := doubtful.get(",") or (separator == ";" and doubtful.get(".")):
        raise InputError(
            f"{unclear!r} may have a decimal mark or a thousands separator; "
            "save the numbers without thousands separators, and with more decimals"
        )
    return "."


def seconds_per_unit(name: str) -> float | None:
    """Return the unit that a column's name states, as in `time_ms` or `Onset (min)`."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    stated = (scale for scale, unit in _SECONDS_PER.items() for w in words if re.fullmatch(unit, w))
    return next(stated, None)


def unix_scale(value: float) -> float | None:
    """Return what turns this into seconds since 1970, if it is a time stamp of that kind."""
    low, high = UNIX_TIMES
    return next((scale for scale in (1.0, 1e-3, 1e-6, 1e-9) if low < value * scale < high), None)


def iso_time(cell: str) -> datetime | None:
    """Return a date and time in ISO's order, the only one that cannot be misread."""
    try:
        return datetime.fromisoformat(cell.strip().replace("/", "-")) if ":" in cell else None
    except ValueError:
        return None


def clock_seconds(cell: str) -> float:
    """Return the time of day in a cell, however its date is spelt, or NaN."""
    if not (found := CLOCK.search(cell)):
        return math.nan
    first, second, third, fraction, half = found.groups()
    rest = float("0." + fraction[1:]) if fraction else 0.0
    if fraction and not third:  # minutes and seconds, as spreadsheets show a fine time
        return int(first) * 60 + int(second) + rest
    hour = int(first) % 12 + 12 * (half.lower() == "p") if half else int(first)
    return hour * 3600 + int(second) * 60 + int(third or 0) + rest


class ClockColumn:
    """Turns a column of written times into seconds that run on through midnight.

    With ISO dates they count from 1970 on the file's own clock, and otherwise from midnight.
    """

    def __init__(self, first: str) -> None:
        self._dated = iso_time(first)
        found = CLOCK.search(first)
        self._period = 3600.0 if found and found[4] and not found[3] else DAY_S
        self._last: float | None = None

    def seconds(self, cells: list[str]) -> np.ndarray:
        if self._dated:
            zero = EPOCH.replace(tzinfo=self._dated.tzinfo)
            return np.array([_since(iso_time(cell), zero) for cell in cells])
        times = np.array([clock_seconds(cell) for cell in cells])
        if (known := np.isfinite(times)).any():
            before = times[known][0] if self._last is None else self._last
            turns = np.round(np.diff(times[known], prepend=before) / self._period)
            times[known] -= np.cumsum(turns) * self._period
            self._last = times[known][-1]
        return times


def _since(time: datetime | None, zero: datetime) -> float:
    if time is None or (time.tzinfo is None) != (zero.tzinfo is None):
        return math.nan
    return (time - zero).total_seconds()
