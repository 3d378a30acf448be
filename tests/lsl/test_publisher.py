"""The outlets, as a real consumer sees them."""

import itertools
import json
import math
import queue
import subprocess
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from monitor.files.arrays import ArrayRecording
from monitor.files.readers import open_recording
from monitor.files.xdf.packets import read_log, survey
from monitor.lsl.discovery import Discovery
from monitor.lsl.library import load_lsl, lsl_clock
from monitor.pipeline.core import Pipeline
from monitor.session.playback import Playback
from monitor.session.sinks import publisher as publishing
from monitor.session.sinks.publisher import Publisher
from monitor.settings import Rule, Settings
from monitor.signals.streams import ARM, PAUSE, Marker
from monitor.timeline.description import parse_description
from monitor.triggers.event import TriggerEvent
from monitor.triggers.rules import Triggers
from tests.lsl.senders import PATIENCE_S, Sender, child, monitoring, reach, wait_for

EXAMPLE = Path(__file__).parents[2] / "examples" / "cue_consumer.py"


def analysed(name):
    """Return a source of that name, and the results of 40 s of noise."""
    samples = np.random.default_rng(0).normal(0, 20, (4000, 2))
    recording = ArrayRecording(samples, 100, labels=["C3", "C4"], unit="uV")
    recording.name = name
    (batch,) = recording.batches(60)
    batch = replace(batch, markers=(Marker(3.0, "lights off"),))
    return Playback(recording), Pipeline(Settings(order=2)).push(batch)


def news(results, *events, cueing=(), age_s=0.0):
    """Results with nothing new but these trigger events, as old as given."""
    triggers = tuple(
        TriggerEvent(results.time_s, action, "deep", "N3", "", 0, sham=sham)
        for action, sham in events
    )
    zero = lsl_clock() - results.time_s - age_s
    empty = {"fitted": (), "staged": (), "markers": ()}
    return replace(results, **empty, triggers=triggers, cueing=cueing, clock_zero=zero)


def listen(name):
    with closing(Discovery(results=True, where=f"starts-with(name,'{name} ')")) as discovery:
        wait_for(lambda: len(discovery.streams()) == 6)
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
    source, results = analysed(name)
    with closing(Publisher(source)) as publisher:
        publisher.write(news(results))
        yield source, results, publisher, listen(name)


def test_results_go_out_described_and_stamped_on_the_lsl_clock(published):
    source, results, publisher, inlets = published
    source.catching_up = True
    publisher.write(replace(results, clock_zero=1.0))
    source.catching_up = False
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
    _, results, publisher, inlets = published
    publisher.write(news(results, ("start", True), age_s=-600))
    publisher.write(news(results, ("start", False), age_s=10))
    publisher.write(news(results, ("pause", False)))
    publisher.write(news(results, ("start", False), cueing=("deep",), age_s=-600))
    publisher.rewind()
    assert actions_sent(inlets["triggers"], 3) == ["pause", "start", "stop"]
    beats = [0]
    wait_for(lambda: beats.extend(np.ravel(inlets["heartbeat"].pull_chunk()[0])) or 1 in beats[:-1])
    assert [beat for beat, _ in itertools.groupby(beats)] == [0, 1, 0]


def test_every_start_and_stop_that_lag_causes_is_on_record(name, unhurried, monkeypatch):
    """The night is pushed ahead of the clock, and lag is made by allowing less than none."""
    monkeypatch.setattr(Triggers, "answer", start_whenever_armed)
    sender, zero = Sender(name), lsl_clock()
    settings = Settings(rules=(Rule(stage="N2"),))
    with monitoring(name, settings=settings, publish=True) as (session, seen):
        sender.noise(10, zero)
        triggers = listen(name)["triggers"]
        seconds = itertools.count(10)

        def go_on_until(events):
            def reached():
                second = next(seconds)
                sender.noise(1, zero + second)
                reach(session, second + 1)
                return len(seen.all("triggers")) >= events

            wait_for(reached)

        monkeypatch.setattr(publishing, "MAX_LAG_S", math.inf)
        session.arm()
        go_on_until(2)
        monkeypatch.setattr(publishing, "MAX_LAG_S", -math.inf)
        go_on_until(4)
        monkeypatch.setattr(publishing, "MAX_LAG_S", math.inf)
        go_on_until(6)
        assert actions_sent(triggers, 6) == ["arm", "start", "stop", "pause", "arm", "start"]
    expected = ["arm", "start", "pause", "stop", "arm", "start", "stop"]
    path = session.source.recording_path
    logged = [json.loads(text) for _, kind, text in read_log(survey(path)) if kind == "trigger"]
    assert [event["action"] for event in logged] == expected
    markers = open_recording(path).markers
    assert [marker.text for marker in markers if marker.kind == "control"] == [ARM, PAUSE, ARM]
    assert any("late" in marker.text for marker in markers)


def start_whenever_armed(triggers, time_s, *_):
    """Noise has no stage to wait for."""
    if triggers.armed and not triggers.running:
        triggers.running.append("N2")
        triggers._log(time_s, "start", "N2", "")


def test_the_end_of_lag_never_arms_what_the_user_has_paused(name):
    with monitoring(name, record=False) as (session, seen):
        source = session.source
        session.arm()
        source.hold_triggers("late")
        session.pause_triggers()
        source.hold_triggers("late")
        source.release_triggers()
        session.mark("done")
        wait_for(lambda: any(marker.text == "done" for marker in seen.all("markers")))
    assert [event.action for event in seen.all("triggers")] == ["arm", "pause"]


def test_a_change_of_order_opens_outlets_that_describe_it(name, published):
    _, results, publisher, _ = published
    publisher.write(replace(results, settings=Settings(order=3)))
    with closing(Discovery(results=True, where=f"name='{name} coefficients'")) as discovery:
        assert [stream.channels for stream in wait_for(discovery.streams)] == [6]


MONITOR = """
import sys, time
from tests.lsl.test_publisher import Publisher, analysed, news
source, results = analysed(sys.argv[1])
publisher = Publisher(source)
while True:
    publisher.write(news(results, cueing=("deep",)))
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
