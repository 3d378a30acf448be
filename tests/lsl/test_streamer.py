"""A recording played over LSL."""

import math
import threading
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from monitor.errors import InputError
from monitor.lsl.library import load_lsl
from monitor.pipeline.batch import Batch
from monitor.pipeline.recording import Recording
from monitor.pipeline.results import Sink
from monitor.session.streamer import Streamer
from monitor.signals.streams import Channel, Chunk, Marker, Stream
from tests.lsl.senders import PATIENCE_S, monitoring, search, wait_for

EEG = Stream("eeg", 128.0, (Channel("C3", "mV", "eeg"), Channel("odd name", "µV", "emg")))
BELT = Stream("belt", 8.0, (Channel("Chest", "", "resp"),))


class Night(Recording):
    """Two rates, a missing value, markers, and a gap from 60 s to 150 s."""

    name, streams, simulated = "night", (EEG, BELT), True
    markers = (Marker(0.0, "lights off"), Marker(42.5, "a"), Marker(42.5, "b"))

    def __init__(self, duration_s):
        self.duration_s, random = duration_s, np.random.default_rng(0)
        self.chunks = [
            Chunk(stream, int(start_s * stream.rate), random.normal(0, 0.02, shape))
            for start_s in range(0, duration_s, 30)
            for stream in self.streams
            if not 60 <= start_s < 150
            for shape in [(int(30 * stream.rate), len(stream.channels))]
        ]
        self.chunks[0].samples[1000, 0] = np.nan

    def batches(self, step_s):
        rest = Batch(self.streams, tuple(self.chunks), self.markers)
        while rest.chunks:
            batch, rest = rest.split(rest.chunks[0].end_s)
            yield batch


def play(streamer):
    thread = threading.Thread(target=streamer.run, daemon=True)
    thread.start()
    return thread


def laid_out(chunks, rate):
    """Each sample with its index."""
    mine = [chunk for chunk in chunks if chunk.stream.rate == rate]
    indices = np.concatenate([chunk.start + np.arange(len(chunk.samples)) for chunk in mine])
    return np.column_stack([indices, np.concatenate([chunk.samples for chunk in mine])])


class Dawdler(Sink):
    """Holds the analysis up once, and notes how far the sender runs ahead meanwhile."""

    def __init__(self):
        self.streamer, self.ahead_s = None, None

    def write(self, results):
        if self.ahead_s is None and results.time_s > 1500:
            time.sleep(1)
            self.ahead_s = self.streamer._playback.position_s - results.time_s


def test_a_monitor_gets_every_sample_and_marker_exactly_and_then_ends(name, unhurried):
    night, dawdler = Night(3000), Dawdler()
    dawdler.streamer = Streamer(night, name=name, speed=math.inf)
    thread = play(dawdler.streamer)
    with monitoring(name, record=False, sinks=[dawdler]) as (session, seen):
        assert session.wait(PATIENCE_S)
    thread.join(PATIENCE_S)
    assert not thread.is_alive() and session.source.origin == "simulated"
    chunks = seen.all("raw")
    for stream in night.streams:
        expected = laid_out(night.chunks, stream.rate)
        np.testing.assert_array_equal(laid_out(chunks, stream.rate), expected)
    assert {chunk.stream.channels for chunk in chunks} == {EEG.channels, BELT.channels}
    markers = [replace(marker, time_s=round(marker.time_s, 6)) for marker in seen.all("markers")]
    assert markers == list(night.markers)
    assert dawdler.ahead_s < 360


def test_any_consumer_is_waited_for_and_gets_signal_time_up_to_the_duration(name):
    night = Night(60)
    thread = play(Streamer(night, name=name, speed=math.inf, duration_s=45))
    with closing(search(name)) as discovery:
        (lead,) = wait_for(lambda: [each for each in discovery.streams() if each.type == "EEG"])
    inlet = load_lsl().StreamInlet(lead.info, as_numpy=True)
    inlet.info(PATIENCE_S)
    values, stamps = inlet.pull_chunk(PATIENCE_S, 45 * 128)
    assert len(inlet.pull_chunk(0.2)[1]) == 0
    del inlet
    thread.join(PATIENCE_S)
    np.testing.assert_array_equal(values, laid_out(night.chunks, 128)[: 45 * 128, 1:])
    np.testing.assert_allclose(np.diff(stamps), 1 / 128, atol=1e-7)


@pytest.mark.parametrize("options", [{"name": " "}, {"duration_s": 0}, {"speed": 0}])
def test_impossible_options_are_refused(options):
    with pytest.raises(InputError):
        Streamer(Night(30), **options)
