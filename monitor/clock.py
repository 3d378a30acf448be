"""Clock times of a night: the one place that knows when the clocks change for summer time.

Everything else counts seconds from the first sample. Never add those to a start time: the sum is
an hour out after a change. Call `wall_time`, and `seconds_until` for the way back.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, time, timedelta, tzinfo
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

HOUR_S = 3600.0
DAY_S = 86_400.0
QUARTER_HOUR_S = 900
"""Every time zone changes its clocks at a multiple of this."""

_LOOK_AHEAD_S = 15 * DAY_S  # beyond the longest recording, and too short to hold two changes
_SHIFTS_S = (HOUR_S, -HOUR_S, HOUR_S / 2, -HOUR_S / 2)  # Lord Howe Island shifts by half an hour
_LATEST_CHANGE_S = 4 * HOUR_S  # of the day, in Finland's autumn
_JITTER_S = 2.0  # how far a headset's stamps step back with no change
_DATED_FROM_S = 365 * DAY_S  # smaller times count from a midnight, not from 1970
_TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)


Ticks = Sequence[tuple[float, str]]
"""The places on an axis that have a label, and their texts."""


class ClockChange(NamedTuple):
    """The clocks go forward by `shift_s`, or back if it is negative, `time_s` into the night."""

    time_s: float
    shift_s: float


class StartTime(datetime):
    """The wall time of a night's first sample, with no zone, and the changes that follow it."""

    changes: tuple[ClockChange, ...] = ()

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return with_changes, (_plain(self), self.changes)


class DailyRange(NamedTuple):
    """The part of every day from one clock time to another, which may cross midnight."""

    start: datetime
    after: time
    before: time

    def holds(self, time_s: float) -> bool:
        """Whether the clock on the wall is in the range, `time_s` after the start."""
        now = wall_time(self.start, time_s).time()
        if self.after <= self.before:
            return self.after <= now < self.before
        return not self.before <= now < self.after


def with_changes(start: datetime, changes: Iterable[ClockChange]) -> StartTime:
    """Return a start time that knows of these changes, which are in order."""
    made = StartTime.combine(start.date(), start.time())
    made.changes = tuple(changes)
    return made


def local_start(unix_s: float) -> StartTime:
    """Return the start time of a night that began at this instant in this computer's zone."""
    return with_changes(datetime.fromtimestamp(unix_s), _zone_changes(unix_s, None))


def recorded_start(readings: Sequence[tuple[float, datetime]]) -> StartTime:
    """Return the start time of a night from readings of its clock, whatever this computer's zone.

    Each is the seconds from the first sample, and the time then, with its offset from UTC.
    """
    changes = []
    for (earlier_s, earlier), (later_s, later) in pairwise(readings):
        if shift_s := _offset_s(later) - _offset_s(earlier):
            time_s = max(later_s - later.timestamp() % QUARTER_HOUR_S, earlier_s)
            changes.append(ClockChange(time_s, shift_s))
    first_s, first = readings[0]
    return with_changes(first - timedelta(seconds=first_s), changes)


def resumed_start(start: datetime, unix_s: float) -> StartTime:
    """Return a recorded start, with the changes that this computer's zone has after `unix_s`."""
    now = local_start(unix_s)
    ahead = (
        ClockChange(seconds_until(start, now + timedelta(seconds=time_s)), shift_s)
        for time_s, shift_s in now.changes
    )
    return with_changes(start, [*changes_after(start), *ahead])


def changes_after(start: datetime) -> tuple[ClockChange, ...]:
    """Return the changes that a start time knows of, by itself or through its time zone."""
    if start.tzinfo:
        return _zone_changes(start.timestamp(), start.tzinfo)
    return start.changes if isinstance(start, StartTime) else ()


def wall_time(start: datetime, time_s: float) -> datetime:
    """Return what the clock on the wall shows `time_s` after the start."""
    shift_s = sum(change.shift_s for change in changes_after(start) if change.time_s <= time_s)
    return _plain(start) + timedelta(seconds=time_s + shift_s)


def seconds_until(start: datetime, wall: datetime) -> float:
    """Return how long after the start the clock on the wall first shows `wall`, or skips it."""
    time_s = (_plain(wall) - _plain(start)).total_seconds()
    for change in changes_after(start):
        if time_s >= change.time_s:
            time_s = max(time_s - change.shift_s, change.time_s)
    return time_s


def shifts_in(local_s: np.ndarray, longest_step_s: float = 60.0) -> np.ndarray:
    """Return how far the clocks were put forward just before each of a column of local times.

    The times are seconds on the wall's clock since 1970, or with no date since a midnight. A step
    is a change if it leaps one and is otherwise at most `longest_step_s`. With a date, some time
    zone must change then; without, it must be on the hour, between midnight and 4.
    """
    shifts, steps = np.zeros(len(local_s)), np.diff(local_s)
    for row in np.flatnonzero(np.abs(steps) >= HOUR_S / 2 - longest_step_s):
        for shift_s in _SHIFTS_S:
            passed_s = steps[row] - shift_s
            if -_JITTER_S <= passed_s <= longest_step_s:
                first = math.ceil(local_s[row] / QUARTER_HOUR_S) * QUARTER_HOUR_S
                walls = range(first, int(local_s[row] + passed_s + _JITTER_S) + 1, QUARTER_HOUR_S)
                if any(_clocks_change(wall_s, shift_s) for wall_s in walls):
                    shifts[row + 1] = shift_s
    return shifts


def clock_text(start: datetime | None, time_s: float, *, seconds: bool = True) -> str:
    """Return `02:59:30`, or with no start the time elapsed, as in `3:12:40`."""
    if start is None:
        minutes, second = divmod(int(time_s), 60)
        text = f"{minutes // 60}:{minutes % 60:02}:{second:02}"
    else:  # a sum of fractions may fall just short of a whole second
        text = f"{wall_time(start, time_s + 1e-3):%H:%M:%S}"
    return text if seconds else text[:-3]


def clock_ticks(
    start: datetime | None, first_s: float, last_s: float, most: int
) -> list[tuple[float, str]]:
    """Return at most about `most` round clock times in a range, with their texts."""
    needed = (last_s - first_s) / max(most, 1)
    step = next((s for s in _TICK_STEPS_S if s >= needed), math.ceil(needed / DAY_S) * DAY_S)
    changes = [c for c in changes_after(start) if first_s < c.time_s < last_s] if start else []
    times: list[float] = []
    for begin_s, end_s in pairwise([max(first_s, 0), *(c.time_s for c in changes), last_s]):
        wall = wall_time(start, begin_s) if start else datetime.min + timedelta(seconds=begin_s)
        time_s = begin_s + (datetime.min - wall).total_seconds() % step
        if times and time_s - times[-1] < 0.75 * step:  # its text would overlap the last one
            time_s += step
        times += [time_s + n * step for n in range(math.floor((end_s - time_s) / step + 1e-9) + 1)]
    return [(time_s, clock_text(start, time_s, seconds=step < 60)) for time_s in times]


def _plain(moment: datetime) -> datetime:
    return datetime.combine(moment.date(), moment.time())


def _offset_s(moment: datetime) -> float:
    return (moment.utcoffset() or timedelta()).total_seconds()


def _clocks_change(wall_s: int, shift_s: float) -> bool:
    """Whether clocks anywhere are moved by this much when they reach this time."""
    if wall_s < _DATED_FROM_S:
        on_the_hour = wall_s % HOUR_S == 0 and wall_s % DAY_S <= _LATEST_CHANGE_S
        return on_the_hour and abs(shift_s) == HOUR_S
    import zoneinfo

    # In a skipped or repeated hour, `fold` chooses between the offsets before and after.
    inside = datetime(1970, 1, 1) + timedelta(seconds=wall_s + min(shift_s, 0))
    edges = (inside, inside + timedelta(seconds=abs(shift_s) - 1))
    for zone in map(zoneinfo.ZoneInfo, zoneinfo.available_timezones()):
        zoned = (edge.replace(tzinfo=zone) for edge in edges)
        if all(_offset_s(each.replace(fold=1)) - _offset_s(each) == shift_s for each in zoned):
            return True
    return False


def _zone_changes(unix_s: float, zone: tzinfo | None) -> tuple[ClockChange, ...]:
    """Find the next change in a zone, or in this computer's."""

    def shift_s(later_s: float) -> float:
        start, later = (datetime.fromtimestamp(t, UTC).astimezone(zone) for t in (unix_s, later_s))
        return _offset_s(later) - _offset_s(start)

    first = math.ceil(unix_s / QUARTER_HOUR_S) * QUARTER_HOUR_S
    instants = range(first, first + int(_LOOK_AHEAD_S), QUARTER_HOUR_S)
    if not shift_s(instants[-1]):
        return ()
    instant = instants[bisect_left(instants, True, key=lambda later_s: bool(shift_s(later_s)))]
    return (ClockChange(instant - unix_s, shift_s(instant)),)
