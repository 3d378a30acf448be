from functools import partial

import numpy as np
import pytest

from monitor.protocol import Rule
from monitor.sleep.stages import N1, N2, N3, REM, UNKNOWN
from monitor.triggers.conditions import conditions_of
from monitor.triggers.episodes import Episodes
from monitor.triggers.rules import Triggers


def deep(**changes):
    usual = {"name": "deep", "stage": "N3", "probability": 0.9, "hold": 60, "pause": 0}
    return Rule(**usual | changes)


def follow(runs, rule, actions=None, *, arm=True):
    """Go through runs of (stage, seconds[, probability]), with actions at seconds."""
    rows = []
    for stage, seconds, *sureness in runs:
        sure = sureness[0] if sureness else 0.96
        row = np.where(np.arange(5) == stage, sure, (1 - sure) / 4)
        rows += [row * np.nan if stage == UNKNOWN else row] * seconds
    episodes = Episodes()
    episodes.push(np.arange(len(rows), dtype=float), np.array(rows))
    triggers = Triggers(episodes)
    triggers.configure(0, conditions_of((rule,), None), sham=False)
    if arm:
        triggers.arm(0)
    for second, row in enumerate(rows):
        triggers.answer(second, row.tolist())
        if second in (actions or {}):
            method, *arguments = actions[second]
            method(triggers, second, *arguments)
    return triggers


def night(runs, rule=None, actions=None, *, arm=True):
    """The starts and stops."""
    return [
        event.time_s if event.action == "start" else (event.time_s, event.reason)
        for event in follow(runs, rule or deep(), actions, arm=arm).log.take()
        if event.rule
    ]


@pytest.mark.parametrize(
    ("then", "reason"),
    [((N2, 1), "left N3"), ((N3, 1, 0.8), "N3 is in doubt"), ((UNKNOWN, 1), "unknown stage")],
)
def test_one_doubtful_second_stops_and_the_stage_must_hold_again(then, reason):
    assert night([(N2, 400), (N3, 100), then, (N3, 100)]) == [460, (500, reason), 561]


def test_nothing_starts_unarmed():
    assert night([(N3, 1000)], arm=False) == []


def test_a_pause_stops_until_armed_again():
    assert night([(N3, 600)], actions={400: [Triggers.pause], 500: [Triggers.arm]}) == [
        300,
        (400, "paused"),
        501,
    ]


def test_the_stager_settles_after_a_start_a_reset_and_a_long_silence():
    runs = [(N3, 1000), (UNKNOWN, 400), (N3, 400)]
    events = night(runs, actions={400: [Triggers.reset, "why"]})
    assert events == [300, (400, "why"), 701, (1000, "unknown stage"), 1700]


def test_out_of_bed_suspends_until_back_in_bed():
    actions = {
        400: [Triggers.suspend, "out of bed"],
        410: [Triggers.pause],
        420: [Triggers.arm],
        900: [Triggers.release, "out of bed", "back in bed"],
    }
    assert night([(N3, 1000)], actions=actions) == [300, (400, "out of bed"), 961]


def test_a_rule_without_a_hold_still_waits_out_an_interruption():
    events = night([(N3, 500)], deep(hold=0), {400: [Triggers.interrupt, "why"]})
    assert events == [300, (400, "why"), 430]


def test_firings_keep_their_pause_and_their_count():
    rule = deep(pause=200, max_count=2)
    events = night(
        [(N3, 2000)], rule, {400: [Triggers.interrupt, "one"], 700: [Triggers.interrupt, "two"]}
    )
    assert events == [300, (400, "one"), 600, (700, "two")]


def test_editing_a_rule_stops_it_and_keeps_its_count():
    edit = partial(
        Triggers.configure, conditions=conditions_of((deep(max_count=1),), None), sham=False
    )
    assert night([(N3, 1000)], actions={400: [edit]}) == [300, (400, "rule changed")]


def test_a_rule_keeps_to_its_time_range():
    rule = deep(after=500, before=700)
    assert night([(N3, 1000)], rule) == [500, (700, "time range ended")]


def test_five_minutes_into_the_second_rem_period():
    glimpse, first = [(REM, 40), (N2, 1000)], [(REM, 400), (N2, 200), (REM, 400), (N2, 2000)]
    runs = [*glimpse, *first, (REM, 600), (N2, 2000), (REM, 600)]
    rule = deep(stage="REM", episode=2, into_episode=300)
    assert night(runs, rule) == [4040 + 300, (4640, "left REM")]


def test_episodes_do_not_depend_on_later_answers():
    random = np.random.default_rng(0)
    stages = np.repeat(random.integers(0, 5, 200), random.integers(1, 20, 200))
    time_s, probabilities = 10.0 * np.arange(len(stages)), np.eye(5)[stages]
    whole, live, seen = Episodes(), Episodes(), set()
    whole.push(time_s, probabilities)
    for row, now_s in enumerate(time_s):
        live.push(time_s[row : row + 1], probabilities[row : row + 1])
        assert live.at(("REM",), now_s) == whole.at(("REM",), now_s)
        seen.add((live.at(("REM",), now_s) or [0])[0])
    assert len(seen) > 3


def test_the_probabilities_of_several_stages_are_summed():
    runs = [(N2, 400, 0.9), (N3, 100, 0.9), (N2, 10, 0.8), (N1, 10)]
    rule = deep(stage=["n3", "N2"], probability=0.92)
    assert night(runs, rule) == [300, (500, "N2+N3 is in doubt")]
    assert night(runs, deep(stage="N2", probability=0.92)) == []


@pytest.mark.parametrize(("sensitivity", "stops"), [("low", 0), ("normal", 1), ("high", 2)])
def test_an_arousal_stops_only_the_rules_that_are_sensitive_enough(sensitivity, stops):
    actions = {400: [Triggers.interrupt, "slight", 2], 600: [Triggers.interrupt, "clear", 1]}
    assert len(night([(N3, 900)], deep(sensitivity=sensitivity), actions)) == 1 + 2 * stops


def test_alerts_are_drawn_evenly_among_stages_and_never_start_cueing():
    orders = set()
    for seed in range(6):
        rule = deep(stage=["N2", "REM"], alert=True, draw=True, pause=200, max_count=6, seed=seed)
        triggers = follow([(N2, 400), (REM, 400)] * 8, rule)
        _, *alerts = triggers.log.take()
        stages = tuple(alert.stage for alert in alerts)
        assert [alert.action for alert in alerts] == ["alert"] * 6 and not triggers.running
        assert all({*stages[first : first + 2]} == {"N2", "REM"} for first in (0, 2, 4))
        assert np.diff([alert.time_s for alert in alerts]).min() >= 200
        orders.add(stages)
    assert len(orders) > 2


def test_each_reason_for_waiting_is_put_in_words():
    rule = deep(stage="REM", episode=2, into_episode=300, max_count=2, pause=10)
    runs = [(REM, 400), (N2, 1000), (REM, 800), (REM, 10, 0.8), (UNKNOWN, 10), (REM, 200)]
    actions = {1800: [Triggers.interrupt, "arousal: alpha"]}
    states = follow(runs, rule, actions).take_states()

    def line(time_s):
        wait = [state for state in states if state.time_s <= time_s][-1].wait
        return wait and wait.line(time_s)

    assert line(130) == "settling: 2:10 of 5:00"
    assert line(350) == "waiting for REM episode 2"
    assert line(800) == "waiting for REM"
    assert line(1590) == "REM episode 2: 3:10 of 5:00"
    assert line(1750) is None
    assert line(1812) == "waiting: arousal 12 s ago"
    assert line(1841) == "holding REM: 0:40 of 1:00"
    assert line(2205) == "done: 2 of 2"
