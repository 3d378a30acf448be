"""The outlets, as a real consumer sees them."""

import queue
import subprocess
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from monitor.files.arrays import ArrayRecording
from monitor.lsl.discovery import Discovery
from monitor.lsl.library import load_lsl, lsl_clock
from monitor.pipeline.core import Pipeline
from monitor.runner.playback import Playback
from monitor.runner.publisher import Publisher
from monitor.settings import Settings
from monitor.signals.description import parse_description
from monitor.signals.streams import Marker
from monitor.sleep.trigger_event import TriggerEvent
from tests.lsl.senders import PATIENCE_S, child, wait_for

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
    with closing(Discovery(results=True, where=f"starts-with(name,'{name}')")) as discovery:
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
    assert described["coefficients"].labels == ("C3 a1", "C3 a2", "C4 a1", "C4 a2")
    assert described["noise"].units == ("µV", "µV")
    assert described["stage"].labels == ("W", "N1", "N2", "N3", "REM")
    assert all(each.is_result and each.replay for each in described.values())

    publisher.write(replace(news(results), stalled=(results.staging.stream.name,)))
    assert np.isnan(pull(inlets["stage"], 1)[0]).all()


def test_sham_and_late_starts_are_never_sent_and_lag_or_closing_means_stop(published):
    _, results, publisher, inlets = published
    deep = ("deep",)
    publisher.write(news(results, ("start", True)))
    publisher.write(news(results, ("start", False), cueing=deep, age_s=10))
    publisher.write(news(results, ("pause", False)))
    publisher.write(news(results, ("start", False), cueing=deep, age_s=-60))
    publisher.write(news(results, cueing=deep, age_s=10))
    publisher.write(news(results, cueing=deep, age_s=-60))
    publisher.close()
    actions = [text.split()[0] for (text,) in pull(inlets["triggers"], 5)[0]]
    assert actions == ["pause", "start", "stop", "start", "stop"]
    beats = np.ravel(inlets["heartbeat"].pull_chunk()[0])
    assert beats[np.flatnonzero(np.diff(beats, prepend=0))].tolist() == [1, 0, 1, 0]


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
