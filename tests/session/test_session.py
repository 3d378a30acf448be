import math
import threading
import time

import numpy as np
import pytest

import monitor
from monitor.files.arrays import ArrayRecording
from monitor.history.night import History
from monitor.pipeline.results import Results, Sink
from monitor.session.playback import Playback
from monitor.session.session import Session
from monitor.session.sinks.callbacks import Buffered
from monitor.session.stored import StoredNight
from monitor.settings import Settings
from tests.nights import batches, eeg, results_of, stream, table


def recording(seconds=200):
    return ArrayRecording(eeg(seconds), 200, ["C4-M1"], "uV")


def test_a_paced_replay_gives_the_results_of_an_unpaced_one(monkeypatch):
    paced, unpaced, chance = [], [], np.random.default_rng(0)
    monitor.run(recording(), unpaced.append, duration=61.3)
    monkeypatch.setattr(Playback, "tick", lambda *_: chance.choice([0, 0.003, 0.7, 9.1]))
    monitor.run(recording(), paced.append, speed=300, duration=61.3)
    assert unpaced[-1].time_s == 61.25
    np.testing.assert_allclose(table(paced), table(unpaced), atol=1e-6)


def test_staging_a_whole_night_gives_the_live_answers():
    updates = []
    monitor.run(recording(), updates.append)
    live = [update.probabilities["W"] for update in updates if update.time_s % 30 == 0]
    np.testing.assert_allclose(monitor.stage(recording()).probabilities[:, 0], live, atol=1e-5)
    with pytest.raises(monitor.InputError, match="too slow"):
        monitor.stage(ArrayRecording(eeg(60, 20), 20, ["C4-M1"], "uV"))


def test_an_error_in_a_callback_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        monitor.run(recording(10), lambda update: 1 / 0)


def test_a_bare_array_is_refused_with_the_remedy():
    with pytest.raises(monitor.InputError, match="ArrayRecording"):
        monitor.run(eeg(1))


def test_a_recorded_night_outlives_a_failing_output():
    class Broken(Sink):
        def write(self, results):
            raise RuntimeError("no ink")

    source, history = Playback(StoredNight(recording(70)), speed=math.inf), History()
    source.recorded = True
    session = Session(source, Settings(), [Broken(), history])
    session.run()
    assert history.duration_s == 70
    assert "no ink" in session.status.alarms[0]


def test_a_blocked_sink_holds_nothing_up_and_misses_nothing():
    release, seen = threading.Event(), []

    class Blocked(Sink):
        def write(self, results):
            release.wait()
            seen.append(results.time_s)

    sink = Buffered(Blocked())
    for second in range(100):
        sink.write(Results(second, Settings()))
    assert not seen
    release.set()
    sink.close()
    assert seen == list(range(100))


def test_a_fast_source_waits_for_a_slow_sink_and_nothing_is_dropped(monkeypatch):
    monkeypatch.setattr("monitor.session.sinks.callbacks.MAX_BACKLOG_S", 30)
    results, seen = results_of(batches(stream(), eeg(200))), []

    class Slow(Sink):
        def write(self, results):
            time.sleep(0.01)
            seen.append(results.time_s)

    sink = Buffered(Slow())
    for each in results:
        sink.write(each)
    assert len(seen) >= len(results) - 5
    sink.close()
    assert seen == [each.time_s for each in results]
