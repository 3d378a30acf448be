from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from monitor.sleep.stages import N2, N3, REM, UNKNOWN
from monitor.triggers.episodes import Episodes
from monitor.triggers.rules import Condition, Triggers

RULE = Condition("deep", N3, probability=0.9, hold_s=60, pause_s=0)


def night(runs, rule=RULE, actions=None, *, arm=True):
    """Starts and stops for runs of (stage, seconds[, probability]), with actions at seconds."""
    rows = []
    for stage, seconds, *sureness in runs:
        sure = sureness[0] if sureness else 0.96
        row = np.where(np.arange(5) == stage, sure, (1 - sure) / 4)
        rows += [row * np.nan if stage == UNKNOWN else row] * seconds
    episodes = Episodes()
    episodes.push(np.arange(len(rows), dtype=float), np.array(rows))
    triggers = Triggers(episodes)
    triggers.configure(0, [rule], sham=False)
    if arm:
        triggers.arm(0)
    for second, row in enumerate(rows):
        triggers.answer(second, row.tolist())
        if second in (actions or {}):
            method, *arguments = actions[second]
            method(triggers, second, *arguments)
    return [
        event.time_s if event.action == "start" else (event.time_s, event.reason)
        for event in triggers.take()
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
        400: [Triggers.leave_bed],
        410: [Triggers.pause],
        420: [Triggers.arm],
        900: [Triggers.return_to_bed],
    }
    assert night([(N3, 1000)], actions=actions) == [300, (400, "out of bed"), 961]


def test_a_rule_without_a_hold_still_waits_out_an_interruption():
    events = night([(N3, 500)], replace(RULE, hold_s=0), {400: [Triggers.interrupt, "why"]})
    assert events == [300, (400, "why"), 430]


def test_firings_keep_their_pause_and_their_count():
    rule = replace(RULE, pause_s=200, max_count=2)
    events = night(
        [(N3, 2000)], rule, {400: [Triggers.interrupt, "one"], 700: [Triggers.interrupt, "two"]}
    )
    assert events == [300, (400, "one"), 600, (700, "two")]


def test_editing_a_rule_stops_it_and_keeps_its_count():
    edit = partial(Triggers.configure, conditions=[replace(RULE, max_count=1)], sham=False)
    assert night([(N3, 1000)], actions={400: [edit]}) == [300, (400, "rule changed")]


def test_a_rule_keeps_to_its_time_range():
    rule = replace(RULE, after_s=500, before_s=700)
    assert night([(N3, 1000)], rule) == [500, (700, "time range ended")]


def test_five_minutes_into_the_second_rem_period():
    glimpse, first = [(REM, 40), (N2, 1000)], [(REM, 400), (N2, 200), (REM, 400), (N2, 2000)]
    runs = [*glimpse, *first, (REM, 600), (N2, 2000), (REM, 600)]
    rule = replace(RULE, stage=REM, episode=2, into_episode_s=300)
    assert night(runs, rule) == [4040 + 300, (4640, "left REM")]


def test_episodes_do_not_depend_on_later_answers():
    random = np.random.default_rng(0)
    stages = np.repeat(random.integers(0, 5, 200), random.integers(1, 20, 200))
    time_s, probabilities = 10.0 * np.arange(len(stages)), np.eye(5)[stages]
    whole, live, seen = Episodes(), Episodes(), set()
    whole.push(time_s, probabilities)
    for row, now_s in enumerate(time_s):
        live.push(time_s[row : row + 1], probabilities[row : row + 1])
        assert live.at(REM, now_s) == whole.at(REM, now_s)
        seen.add((live.at(REM, now_s) or [0])[0])
    assert len(seen) > 3
