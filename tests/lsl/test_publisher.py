"""The outlets, as a real consumer sees them."""

import itertools
import json
import math
import queue
import subprocess
import threading
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from monitor.files.arrays import ArrayRecording
from monitor.files.readers import open_recording
from monitor.lsl.discovery import Discovery
from monitor.lsl.library import load_lsl, lsl_clock
from monitor.pipeline.batch import SourceInfo
from monitor.pipeline.core import Pipeline
from monitor.pipeline.freshness import Freshness
from monitor.pipeline.outputs import Records
from monitor.protocol import Cue
from monitor.session.opening import Live, open_night
from monitor.session.sinks.callbacks import Callbacks
from monitor.session.sinks.guard import CueGuard
from monitor.session.sinks.publisher import Publisher
from monitor.settings import Rule, Settings
from monitor.signals.streams import Marker
from monitor.timeline.description import parse_description
from monitor.triggers.event import TriggerEvent, TriggerState
from monitor.triggers.rules import Triggers
from tests.lsl.senders import PATIENCE_S, Sender, child, monitoring, reach, wait_for
from tests.nights import Peaks

EXAMPLE = Path(__file__).parents[2] / "examples" / "cue_consumer.py"


def analysed(name):
    """Return the results of 40 s of noise from a source of that name."""
    samples = np.random.default_rng(0).normal(0, 20, (4000, 2))
    recording = ArrayRecording(samples, 100, labels=["C3", "C4"], unit="uV")
    (batch,) = recording.batches(60)
    batch = replace(batch, markers=(Marker(3.0, "lights off"),), source=SourceInfo(name))
    return Pipeline(Settings(order=2)).push(batch)


def news(results, *events, cueing=False, age_s=-600.0):
    """Results with nothing new but these trigger events, as old as given."""
    triggers = [
        TriggerEvent(results.time_s, action, "deep", "N3", "", 0, sham=sham)
        for action, sham in events
    ]
    start = TriggerEvent(0, "start", "deep", "N3", "", 0)
    outputs = (Records("triggers", triggers), TriggerState(True, (start,) * cueing))
    freshness = Freshness(results.time_s, time.monotonic() - age_s)
    return replace(results, outputs=outputs, markers=(), freshness=freshness)


def listen(name, count=6):
    with closing(Discovery(results=True, where=f"starts-with(name,'{name} ')")) as discovery:
        wait_for(lambda: len(discovery.streams()) == count)
        found = discovery.streams()
    assert all(stream.is_result for stream in found)
    inlets = {}
    for stream in found:
        inlet = inlets[stream.name.removeprefix(f"{name} ")] = load_lsl().StreamInlet(stream.info)
        inlet.info(PATIENCE_S)
        inlet.open_stream(PATIENCE_S)
    return inlets


def pull(inlet, count):
    values, stamps = inlet.pull_chunk(PATIENCE_S, count)
    return np.array(values), np.array(stamps)


@pytest.fixture
def published(name):
    results = analysed(name)
    with closing(CueGuard(Publisher())) as publisher:
        publisher.write(news(results))
        yield results, publisher, listen(name)


def test_results_go_out_described_and_stamped_on_the_lsl_clock(published):
    results, publisher, inlets = published
    publisher.write(replace(results, clock_zero=1.0, source=SourceInfo(past=True)))
    publisher.write(replace(results, clock_zero=1000.0))
    (fitted,), (staged,) = results.fitted, results.staged
    expected = {
        "coefficients": (fitted.fits.mean.reshape(-1, 4), fitted.time_s),
        "noise": (fitted.fits.noise_variance**0.5, fitted.time_s),
        "stage": (staged.stages.probabilities, staged.stages.time_s),
        "markers": ([["lights off"]], np.array([3.0])),
    }
    for role, (values, time_s) in expected.items():
        got, stamps = pull(inlets[role], len(values))
        np.testing.assert_array_equal(got, values)
        np.testing.assert_allclose(stamps, 1000 + time_s)
    described = {role: parse_description(inlet.info().as_xml()) for role, inlet in inlets.items()}
    assert described["coefficients"].labels == ("C3 b1", "C3 b2", "C4 b1", "C4 b2")
    assert described["noise"].units == ("µV", "µV")
    assert described["stage"].labels == ("W", "N1", "N2", "N3", "REM")
    assert all(each.is_result and each.replay for each in described.values())

    publisher.write(replace(news(results), stalled=(results.staging.stream.name,)))
    assert np.isnan(pull(inlets["stage"], 1)[0]).all()


def actions_sent(inlet, count):
    return [text.split()[0] for (text,) in pull(inlet, count)[0]]


def test_sham_and_late_starts_are_never_sent_and_a_seek_means_stop(published):
    results, publisher, inlets = published
    publisher.write(news(results, ("start", True)))
    publisher.write(news(results, ("start", False), age_s=10))
    publisher.write(news(results, ("pause", False)))
    publisher.write(news(results, ("start", False), cueing=True))
    publisher.write(replace(news(results, cueing=True), source=SourceInfo(past=True)))
    assert actions_sent(inlets["triggers"], 3) == ["pause", "start", "stop"]
    beats = [0]
    wait_for(lambda: beats.extend(np.ravel(inlets["heartbeat"].pull_chunk()[0])) or 1 in beats[:-1])
    assert [beat for beat, _ in itertools.groupby(beats)] == [0, 1, 0]


def test_each_rule_has_a_heartbeat_and_only_real_timely_cues_are_sent_as_cues(name):
    rules = (
        Rule(stage="N3", name="deep", cue=Cue()),
        Rule(stage="N2"),
        Rule(stage="W", alert=True),
    )
    results = replace(analysed(name), settings=Settings(order=2, rules=rules))
    with closing(CueGuard(Publisher())) as publisher:
        publisher.write(news(results))
        inlets = listen(name, 9)
        publisher.write(news(results, ("alert", False)))
        publisher.write(news(results, ("start", False), ("cue", True), ("cue", False), cueing=True))
        publisher.write(news(results, ("cue", False), cueing=True, age_s=0.2))
        publisher.write(news(results, ("cue", False), ("stop", False)))
        assert actions_sent(inlets["triggers"], 4) == ["alert", "start", "cue", "stop"]
        cues = [json.loads(text) for (text,) in pull(inlets["cues"], 4)[0]]
        assert [(cue["action"], cue["sham"]) for cue in cues] == [
            *(("cue", True), ("cue", False), ("drop", False), ("drop", False))
        ]
        wait_for(lambda: [1.0] in inlets["heartbeat deep"].pull_chunk()[0])
        assert not np.any(pull(inlets["heartbeat N2"], 1)[0])
        assert not np.any(inlets["heartbeat N2"].pull_chunk()[0])


@pytest.mark.parametrize("ahead_s", [-10, 0, 10])
def test_lag_stops_cueing_on_every_output_whatever_the_stamps(
    name, unhurried, monkeypatch, ahead_s
):
    """The night is pushed faster than the clock, and lag is made by allowing less than none."""
    monkeypatch.setattr(Triggers, "answer", start_whenever_armed)
    sender, zero, called = Sender(name), lsl_clock() + ahead_s, []
    settings, sinks = (
        Settings(rules=(Rule(stage="N2"),)),
        [CueGuard(Callbacks(None, called.append))],
    )
    with monitoring(name, settings=settings, sinks=sinks, publish=True) as (session, seen):
        sender.noise(10, zero)
        triggers = listen(name, 9)["triggers"]
        seconds = itertools.count(10)

        def send_second():
            second = next(seconds)
            sender.noise(1, zero + second)
            reach(session, second + 1)

        monkeypatch.setattr("monitor.pipeline.results.MAX_LAG_S", math.inf)
        session.arm()
        wait_for(lambda: send_second() or len(called) == 2)
        monkeypatch.setattr("monitor.pipeline.results.MAX_LAG_S", -math.inf)
        for _ in range(3):
            send_second()
        assert not session.status.cueing
        monkeypatch.setattr("monitor.pipeline.results.MAX_LAG_S", math.inf)
        wait_for(lambda: send_second() or len(called) == 4)
        assert actions_sent(triggers, 4) == ["arm", "start", "stop", "start"]
    logged = open_recording(session.source.recording_path).triggers
    assert [event.action for event in called] == ["arm", "start", "stop", "start", "stop"]
    assert [(e.action, e.reason) for e in logged] == [(e.action, e.reason) for e in called]
    assert list(logged) == seen.all("triggers") and logged[2].reason == "results were late"


def start_whenever_armed(triggers, time_s, *_):
    """Noise has no stage to wait for."""
    if triggers.armed and not triggers.running and not triggers.is_late(time_s):
        triggers.running.append("N2")
        triggers.log.note(time_s, "start", "N2", "")


def test_a_labs_own_outputs_are_published_and_recorded(name):
    import pyxdf

    sender, zero = Sender(name), lsl_clock()
    session = open_night(Live([name]), publish=True, processors=[Peaks])
    session.start()
    try:
        sender.noise(10, zero)
        inlets = listen(name, 10)
        sender.noise(5, zero + 10)
        (level,), (stamp,) = pull(inlets["level"], 1)
        peak = json.loads(pull(inlets["peaks"], 1)[0][0, 0])
    finally:
        assert session.end(PATIENCE_S)
    streams = {s["info"]["name"][0]: s for s in pyxdf.load_xdf(session.source.recording_path)[0]}
    assert [*level, round(stamp - zero)] in streams["sleep-monitor level"]["time_series"].tolist()
    assert peak in [json.loads(text) for (text,) in streams["sleep-monitor peaks"]["time_series"]]


def test_a_change_of_order_opens_outlets_that_describe_it(name, published):
    results, publisher, _ = published
    publisher.write(replace(results, settings=Settings(order=3)))
    with closing(Discovery(results=True, where=f"name='{name} coefficients'")) as discovery:
        assert [stream.channels for stream in wait_for(discovery.streams)] == [6]


MONITOR = """
import sys, time
from tests.lsl.test_publisher import Publisher, analysed, news
results, publisher = analysed(sys.argv[1]), Publisher()
while True:
    publisher.write(news(results, cueing=True))
    time.sleep(0.05)
"""


def test_the_example_consumer_stops_when_the_monitor_freezes_or_is_killed(name):
    with (
        child("-c", MONITOR, name, cwd=EXAMPLE.parents[1]) as monitor,
        child(EXAMPLE, name, stdout=subprocess.PIPE, text=True) as consumer,
    ):
        lines = queue.SimpleQueue()
        reader = threading.Thread(target=lambda: [*map(lines.put, consumer.stdout)], daemon=True)
        reader.start()

        def settles_on(wanted):
            """A loaded machine may miss a beat, which rightly stops the cue for a moment."""
            while lines.get(timeout=PATIENCE_S) != wanted or not lines.empty():
                pass
            return True

        assert settles_on("cue on\n")
        monitor.suspend()
        assert settles_on("cue off\n")
        monitor.resume()
        assert settles_on("cue on\n")
        monitor.kill()
        assert settles_on("cue off\n")
        consumer.kill()
        reader.join()
