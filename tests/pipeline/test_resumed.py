"""The triggers of a resumed night, on simulated sleep, with a model that is sure of N3."""

from dataclasses import replace
from functools import partial

import pytest

from monitor.pipeline.batch import SourceInfo
from monitor.pipeline.core import Pipeline
from monitor.pipeline.resumed import ResumedCueing
from monitor.settings import Rule, Settings
from monitor.signals.streams import Marker
from monitor.triggers.event import TriggerEvent
from tests.nights import always_n3
from tests.pipeline.test_cueing import ARM, night

CRASH_S = 360
RECORDED = [
    TriggerEvent(0, "arm", "", None, "armed", 0),
    TriggerEvent(100, "start", "N3", "N3", "not what the rule would do now", 0),
]


@pytest.mark.parametrize(
    ("rule", "rearmed", "starts"),
    [
        ({"pause": 20}, True, [CRASH_S + 20]),
        ({"pause": 20}, False, []),
        ({"pause": 0, "max_count": 1}, True, []),
    ],
)
def test_the_rules_go_on_from_what_they_did(tmp_path, rule, rearmed, starts):
    settings = Settings(rules=(Rule(stage="N3", hold=10, **rule),), model=always_n3(tmp_path))
    pipeline = Pipeline(settings, triggers=partial(ResumedCueing, RECORDED))
    again = [Marker(CRASH_S + 1, "arm", kind="control")] * rearmed
    before, after = night(ARM, *again).split(CRASH_S)

    past = pipeline.push(replace(before, source=SourceInfo(past=True)))
    assert past.triggers == RECORDED and not (past.cueing or past.fitted)
    stop, pause, *rest = pipeline.push(after).triggers
    assert (stop.action, stop.rule, stop.time_s, pause.action) == ("stop", "N3", CRASH_S, "pause")
    assert [event.time_s for event in rest if event.action == "start"] == starts
