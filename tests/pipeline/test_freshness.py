"""How old a live signal is judged to be, on a clock that the test moves."""

from types import SimpleNamespace

import numpy as np
import pytest

from monitor.pipeline import freshness
from monitor.pipeline.freshness import MAX_LAG_S, Freshness


@pytest.fixture
def ages(monkeypatch):
    def of(deliveries, waited_s=0.0, back_s=0.0):
        """The age after each `(reached_s, arrival)`, of the signal `back_s` before its end."""
        found, state = [], None
        for reached_s, arrival in deliveries:
            state = state.after(reached_s, arrival) if state else Freshness(reached_s, arrival)
            clock = SimpleNamespace(monotonic=lambda now=arrival + waited_s: now)
            monkeypatch.setattr(freshness, "time", clock)
            found.append(state.age_s(reached_s - back_s))
        return np.array(found)

    return of


TIMES = np.arange(1, 3000) * 0.2


@pytest.mark.parametrize("pace", [1, 1.0001, 256 / 250, 0.98, 0.01])
def test_a_steady_sender_is_fresh_however_its_clock_runs(ages, pace):
    jitter = np.random.default_rng(0).uniform(0, 0.05 * pace, len(TIMES))
    assert ages(zip(TIMES, 500 + pace * TIMES + jitter, strict=True)).max() < 0.1


def test_waiting_for_the_analysis_is_age(ages):
    assert ages(zip(TIMES, TIMES, strict=True), waited_s=7.6) == pytest.approx(7.6)


def test_a_sender_that_falls_behind_stays_late_until_it_catches_up(ages):
    arrivals = np.maximum.accumulate(TIMES + 7.6 * ((TIMES > 50) & (TIMES < 550)))
    found = ages(zip(TIMES, arrivals, strict=True))
    assert found[(TIMES > 50) & (TIMES < 550)].min() > 7
    assert found[TIMES > 558].max() < 0.1


def test_the_start_of_a_late_burst_is_old_but_not_that_of_a_fast_replay(ages):
    assert ages([(1, 101), (2, 102), (10, 110)], back_s=6)[-1] > MAX_LAG_S
    assert ages([(1, 101), (2, 102), (10, 102.1)], back_s=6)[-1] == 0


def test_a_monitor_that_was_frozen_knows_how_old_its_backlog_is(ages):
    assert ages([(1, 101), (2, 102), (122, 222)], back_s=3)[-1] == pytest.approx(3, abs=0.1)
