import copy
import pickle
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from monitor.clock import (
    clock_ticks,
    local_start,
    recorded_start,
    resumed_start,
    seconds_until,
    shifts_in,
    wall_time,
)

NIGHTS = [
    datetime(2024, 3, 30, 22, 47, 13, tzinfo=ZoneInfo("Europe/Berlin")),
    datetime(2024, 10, 26, 22, 47, 13, tzinfo=ZoneInfo("Europe/Berlin")),
    datetime(2024, 11, 2, 23, 5, tzinfo=ZoneInfo("America/New_York")),
    datetime(2024, 10, 5, 23, 5, tzinfo=ZoneInfo("Australia/Lord_Howe")),
    datetime(2024, 7, 1, 23, 5, tzinfo=ZoneInfo("Europe/Berlin")),
]
SPRING, AUTUMN = NIGHTS[:2]


def shown(start, time_s):
    return (start.astimezone(UTC) + timedelta(seconds=time_s)).astimezone(start.tzinfo)


def as_logged(start):
    readings = [(t, shown(start, t).isoformat()) for t in range(5, 36_000, 61)]
    return recorded_start([(t, datetime.fromisoformat(text)) for t, text in readings])


@contextmanager
def in_zone_of(start):
    if not hasattr(time, "tzset"):
        pytest.skip("this system cannot change its time zone")
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", start.tzinfo.key)
            time.tzset()
            yield
    finally:
        time.tzset()


def as_local(start):
    with in_zone_of(start):
        return local_start(start.timestamp())


def as_resumed(start):
    with in_zone_of(start):
        return resumed_start(start.replace(tzinfo=None), start.timestamp() + 1234)


@pytest.mark.parametrize("night", NIGHTS, ids=str)
@pytest.mark.parametrize("known", [as_logged, as_local, as_resumed, copy.copy])
def test_wall_times_are_those_of_the_time_zone(night, known):
    start = pickle.loads(pickle.dumps(known(night)))
    for time_s in np.random.default_rng(0).integers(36_000, size=200).tolist():
        expected = shown(night, time_s)
        assert wall_time(start, time_s) == expected.replace(tzinfo=None)
        first_shown_s = expected.replace(fold=0).timestamp() - night.timestamp()
        assert seconds_until(start, expected.replace(tzinfo=None)) == first_shown_s


def test_a_skipped_time_comes_with_the_change():
    assert seconds_until(SPRING, datetime(2024, 3, 31, 2, 30)) == 3 * 3600 + 12 * 60 + 47


@pytest.mark.parametrize(
    ("night", "most", "hours"),
    [(SPRING, 6, [23, 0, 1, 3, 4, 5]), (AUTUMN, 6, [23, 0, 1, 2, 2, 3]), (AUTUMN, 3, [0, 2, 4])],
)
def test_ticks_stay_on_round_times(night, most, hours):
    ticks = clock_ticks(night, 0, 6 * 3600 + 1800 * (most == 3) - 1, most + (most == 3))
    assert [text for _, text in ticks] == [f"{hour:02}:00" for hour in hours]
    assert all(f"{shown(night, time_s):%H:%M}" == text for time_s, text in ticks)


def steady_seconds(local_s):
    return local_s - np.cumsum(shifts_in(local_s))


def local_seconds(night, times_s):
    walls = [shown(night, time_s).replace(tzinfo=UTC) for time_s in times_s]
    return np.array([wall.timestamp() for wall in walls])


@pytest.mark.parametrize("night", NIGHTS, ids=str)
def test_a_column_of_local_times_runs_on_through_a_change(night):
    times_s = np.arange(0.0, 36_000, 30)
    local_s = local_seconds(night, times_s)
    np.testing.assert_array_equal(steady_seconds(local_s), local_s[0] + times_s)
    if "Lord_Howe" not in night.tzinfo.key:
        undated = local_s - local_s[0] // 86_400 * 86_400
        np.testing.assert_array_equal(steady_seconds(undated), undated[0] + times_s)


def test_a_missing_hour_is_no_change_on_another_night():
    local_s = local_seconds(SPRING, np.arange(0.0, 36_000, 30)) + 60 * 86_400
    np.testing.assert_array_equal(steady_seconds(local_s), local_s)
