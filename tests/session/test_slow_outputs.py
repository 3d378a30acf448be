"""What a live output is told when it is slow itself, on a clock that the test moves."""

import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest

from monitor.pipeline import freshness
from monitor.pipeline.freshness import LATE, Freshness
from monitor.pipeline.outputs import TRIGGERS, Records
from monitor.pipeline.results import Results
from monitor.pipeline.updates import Updates
from monitor.session.sinks.callbacks import Buffered, Callbacks
from monitor.session.sinks.guard import CueGuard
from monitor.settings import Settings
from monitor.triggers.event import TriggerEvent, TriggerState
from tests.nights import batches, eeg, results_of, stream


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(freshness, "time", clock)
    return clock


def event(action, rule="a", time_s=0.0):
    return TriggerEvent(time_s, action, rule, "N3", "why", 0, None, False)


def live(time_s, running=(), events=()):
    outputs = (Records(TRIGGERS, list(events)), TriggerState(True, tuple(running)))
    return Results(time_s, Settings(), outputs=outputs, freshness=Freshness(time_s, time_s, 0.0))


@pytest.mark.parametrize("stops", [False, True])
def test_a_callback_that_takes_long_over_a_start_gets_it_once(clock, stops):
    start, told, busy, done = event("start"), [], threading.Event(), threading.Event()

    def play(each):
        told.append((each.action, each.time_s, each.reason))
        busy.set()
        done.wait()

    output = Buffered(CueGuard(Callbacks(on_trigger=play)))
    output.write(live(0, [start], [start]))
    busy.wait()
    for second in range(1, 9):
        output.write(live(second, [start]))
    clock.now = 9
    output.write(live(9, [], [event("stop", time_s=9)]) if stops else live(9, [start]))
    done.set()
    output.close()
    assert told == [("start", 0, "why"), *[("stop", 0, LATE)] * stops]


def test_a_start_is_judged_after_the_callback_has_dealt_with_the_one_before(clock):
    starts, told = [event("start", "a"), event("start", "b")], []

    def play(each):
        told.append((each.action, each.rule, clock.now - each.time_s))
        clock.now += 3
        guard.newest = live(clock.now, starts)

    guard = CueGuard(Callbacks(on_trigger=play))
    guard.write(live(0, starts, starts))
    guard.write(live(3, starts))
    assert told == [("start", "a", 0), ("start", "b", 0)]


@pytest.mark.parametrize(
    ("settings", "action", "time_s"),
    [({"hop": 10}, "start", 7), ({"window": 10}, "stop", 7), ({}, "cue", 7.3)],
)
def test_a_live_trigger_does_not_wait_for_a_window(settings, action, time_s):
    due, updates, lines = event(action, time_s=time_s), Updates(), []
    for results in results_of(batches(stream(), eeg(16), size=20), **settings):
        now = round(results.time_s, 1) == 7.1
        outputs = (*results.outputs, Records(TRIGGERS, [due] * now))
        new = list(updates.push(replace(results, outputs=outputs, freshness=Freshness(0, 0))))
        assert [each for line in new for each in line.triggers] == [due] * now
        lines += new
    times = [line.time_s for line in lines]
    assert times == sorted(set(times))
