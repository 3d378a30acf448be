"""The cells of a table, and the numbers and times in them."""

import csv
import math
import re
import unicodedata

from monitor.errors import InputError

MISSING = (
    *("NAN", "NA", "N/A", "NULL", "NONE", "INF", "-INF"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"),
)
"""What programs and spreadsheets write for a missing value, in capitals."""

UNIX_TIMES = (6e8, 4.2e9)
"""Seconds since 1970 for the years 1989 to 2103. No elapsed time is so large."""

EITHER = ".,"
"""The decimal mark of a table that uses both, and so has no thousands separators."""

CLOCK = re.compile(r"(?<!\d)(\d+):(\d\d)(?::(\d\d))?([.,:]\d+)?(?:\s*([ap])\.?m\b)?", re.I)
_NUMERALS = re.compile(r"[\W_]*\d[\W\deE]*")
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


def split_line(line: str, separator: str) -> list[str]:
    """Return a line's cells, without their quotes and outer spaces."""
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def filled_width(row: list[str]) -> int:
    """Count the cells up to the last that is filled, and at least one."""
    return max((index + 1 for index, cell in enumerate(row) if cell), default=1)


def to_number(cell: str, decimal: str = ".") -> float:
    """Return the number in a cell, or NaN."""
    text = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    if decimal != EITHER and _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^\d+\-{decimal}]", "", text)
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, with either decimal mark."""
    return cell.lstrip("-").replace(".", "", 1).isdecimal() or not (
        math.isnan(to_number(cell)) and math.isnan(to_number(cell, ","))
    )


def is_value(cell: str) -> bool:
    """Whether a cell is meant as a number, a time or a missing value, readable or not."""
    return bool(_NUMERALS.fullmatch(cell) or cell.upper() in MISSING or CLOCK.search(cell))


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
