"""Clock times as scoring programs write them."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np

from monitor.clock import DAY_S
from monitor.errors import InputError
from monitor.files.edf.format import NO_DATE

_CLOCK = re.compile(
    r"(?P<date>.{0,40}?)(?<![\d.:])(?P<hour>\d{1,3})(?P<mark>[:.])(?P<minute>[0-5]\d)(?P=mark)"
    r"(?P<second>[0-6]\d)(?:[.,:](?P<fraction>\d+))?\s*(?:(?P<half>[ap])\.?\s?m\.?|uhr)?"
    r"\s*(?:z|utc|(?P<zone_hours>[+-]\d\d):?(?P<zone_minutes>\d\d))?(?:\s+\d+[/.-]\w+[/.-]\d+)?",
    re.I,
)
_SHORT_CLOCK = re.compile(r"(.{0,40}\s)?\d{1,4}:\d\d([.,]\d+)?(\s*[ap]m)?", re.I)
_ISO_DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")


def is_clock(cell: str) -> bool:
    """Whether a cell holds a time with colons or dots, with or without a date."""
    return bool(_CLOCK.fullmatch(cell) or _SHORT_CLOCK.fullmatch(cell))


def is_bare_clock(cell: str) -> bool:
    """Whether a time has nothing to show that it is of the day, and not elapsed."""
    found = _CLOCK.fullmatch(cell)
    return bool(found and not found["half"] and not found["date"].strip())


def time_of_day(cell: str) -> float:
    """Return the seconds from midnight, or NaN."""
    if not (found := _CLOCK.fullmatch(cell)):
        if _SHORT_CLOCK.fullmatch(cell):
            raise InputError(
                f"the time {cell!r} may be hours and minutes, or minutes and seconds; "
                "write times as hh:mm:ss"
            )
        return math.nan
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].lower() == "p")
    seconds = float(f"{found['second']}.{found['fraction'] or 0}")
    return hour * 3600 + int(found["minute"]) * 60 + seconds


def length_s(cell: str) -> float:
    """Return a duration written as `h:mm:ss` or `m:ss`."""
    if cell.count(":") != 1:
        return time_of_day(cell)
    minutes, seconds = cell.replace(",", ".").split(":")
    return (
        int(minutes) * 60 + float(seconds) if minutes.isdecimal() and is_clock(cell) else math.nan
    )


def clock_column(cells: Sequence[str]) -> tuple[np.ndarray, datetime]:
    """Return seconds that run on through midnight, and the midnight from which they count.

    Only a date in ISO's order cannot be misread, so with any other that midnight is `NO_DATE`.
    """
    seconds = np.array([time_of_day(cell) for cell in cells])
    zones = np.array([_zone_s(cell) for cell in cells])
    seconds -= zones - zones[0]
    dates = [_iso_date(cell) for cell in cells]
    if dates[0] and all(dates):
        days = np.array([(date - dates[0]).days for date in dates if date])
        return seconds + days * DAY_S, dates[0]
    if (known := np.isfinite(seconds)).any():
        turns = np.round(np.diff(seconds[known], prepend=seconds[known][0]) / DAY_S)
        seconds[known] -= np.cumsum(turns) * DAY_S
    return seconds, NO_DATE


def _zone_s(cell: str) -> float:
    if not (found := _CLOCK.fullmatch(cell)) or not found["zone_hours"]:
        return 0.0
    hours = int(found["zone_hours"])
    return hours * 3600 + math.copysign(int(found["zone_minutes"]) * 60, hours)


def _iso_date(cell: str) -> datetime | None:
    if found := _ISO_DATE.match(cell):
        with suppress(ValueError):
            return datetime(int(found[1]), int(found[2]), int(found[3]))
    return None
