"""The live source: what reaches the analysis, and what reaches the file."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import pyxdf

from monitor.errors import InputError
from monitor.files.readers import open_recording
from monitor.lsl.library import lsl_clock
from monitor.pipeline.results import Sink
from monitor.session import backlog
from monitor.session.live import LiveSource
from monitor.session.resume import last_settings
from monitor.session.session import Session
from monitor.settings import Settings
from monitor.signals.overrides import Overrides
from monitor.timeline.assembler import Assembler
from monitor.timeline.packets import Header, Samples
from tests.lsl.senders import Sender, monitoring, reach, wait_for

pytestmark = pytest.mark.usefixtures("unhurried")


def recorded(path, name):
    streams, _ = pyxdf.load_xdf(path, [{"name": name}], synchronize_clocks=False)
    return np.concatenate([stream["time_series"] for stream in streams])


def test_a_gap_stays_a_gap_silence_is_a_stall_and_the_night_is_recorded(name, private_home):
    sender, zero = Sender(name), lsl_clock() - 20
    with monitoring(name, participant="P07") as (session, seen):
        sent = [sender.noise(10, zero), sender.noise(8, zero + 12)]
        reach(session, 20)
        wait_for(lambda: session.status.state == "stalled")
        session.mark("lights off")
        wait_for(lambda: seen.all("markers"))
    (gap,) = seen.all("gaps")
    assert (gap.start_s, gap.length_s, session.status.time_s) == pytest.approx((10, 2, 20))
    assert seen.results[-2].clock_zero == pytest.approx(zero)
    path = session.source.recording_path
    assert path.parent == private_home / "data" and f"Recording to {path}" in seen.all("notices")
    np.testing.assert_array_equal(recorded(path, name), np.concatenate(sent))
    recording = open_recording(path)
    assert recording.participant == "P07" and list(recording.markers) == seen.all("markers")


def test_a_sender_that_returns_is_checked_afresh_for_rate_and_channels(name):
    zero = lsl_clock() - 20
    with monitoring(name, record=False) as (session, seen):
        for launch, (width, rate) in enumerate([(2, 100), (2, 250), (3, 250)]):
            sender = Sender(name, channels=width, rate=rate, source_id="the same")
            sender.noise(8, zero + 10 * launch)
            reach(session, 10 * launch + 8)
            stream = session.status.layouts[0].stream
            assert (len(stream.channels), stream.rate) == (width, rate)
            sender.close()
    assert session.source.recording_path is None
    assert [gap.length_s for gap in seen.all("gaps")] == pytest.approx([2, 2])


def test_one_stream_stays_stalled_while_another_flows_until_it_gives_samples(name):
    eeg, belt = Sender(name), Sender(f"{name} belt", "Resp", 1)
    zero, seconds = lsl_clock() - 10, itertools.count(10)
    with monitoring(name, belt.name, record=False) as (session, seen):
        eeg.noise(10, zero)
        belt.noise(10, zero)

        def belt_goes_on():
            belt.noise(1, zero + next(seconds))
            return sum(name in results.stalled for results in seen.results) > 20

        wait_for(belt_goes_on)
        eeg.noise(5, zero + 15)
        wait_for(lambda: name not in session.status.stalled)
        flags = [name in results.stalled for results in seen.results]
    assert [flag for flag, _ in itertools.groupby(flags)][:3] == [False, True, False]
    back = seen.results[flags.index(False, flags.index(True))]
    assert name in {chunk.stream.name for chunk in back.raw}


class Blocked(Sink):
    def __init__(self):
        self.release = threading.Event()

    def write(self, results):
        self.release.wait()


def test_a_stuck_analysis_holds_bounded_memory_and_the_recording_loses_nothing(name, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_BYTES", 200_000)
    sender, blocked = Sender(name), Blocked()
    with monitoring(name, sinks=[blocked]) as (session, _):
        path, sent, zero = session.source.recording_path, [], lsl_clock()
        try:
            for start_s in range(0, 1200, 300):  # far more than an inlet's own buffer
                sent.append(sender.noise(300, zero + start_s))
                wait_for(
                    lambda: path.stat().st_size > sum(each.nbytes + 9 * len(each) for each in sent)
                )
        finally:
            blocked.release.set()
        wait_for(lambda: "fell behind" in "".join(session.status.alarms))
        wait_for(lambda: session.source._acquisition.devices[0].stalled)
    np.testing.assert_array_equal(recorded(path, name), np.concatenate(sent))


def test_an_error_in_placing_samples_never_stops_the_recording(name, monkeypatch):
    push, refused = Assembler.push, []

    def failing(self, packets):
        packets = list(packets)
        if counts := [len(packet.stamps) for packet in packets if isinstance(packet, Samples)]:
            refused.extend(counts)
            raise ZeroDivisionError
        return push(self, packets)

    monkeypatch.setattr(Assembler, "push", failing)
    sender = Sender(name)
    with monitoring(name) as (session, _):
        sent = [sender.noise(1)]
        wait_for(lambda: session.status.alarms)
        sent.append(sender.noise(2))
        wait_for(lambda: sum(refused) == 300)
    np.testing.assert_array_equal(
        recorded(session.source.recording_path, name), np.concatenate(sent)
    )


def test_a_resumed_night_has_its_history_and_settings_and_starts_disarmed(name, tmp_path):
    sender, zero, path = Sender(name), lsl_clock() - 25, tmp_path / "night.xdf"
    with monitoring(name, record=path) as (session, seen):
        session.arm()
        sender.noise(10, zero)
        reach(session, 10)
        session.change_settings(Settings(order=4))
        with pytest.raises(InputError, match="fixed for the night"):
            session.change_settings(Settings(input=Overrides(unit="mV")))
        wait_for(lambda: session.settings.order == 4 and session.status.armed)
    start_time = session.source.start_time
    sender = Sender(name)
    with monitoring(name, settings=last_settings(path), record=path, resume=True) as (
        session,
        seen,
    ):
        sender.noise(10, zero + 15)
        reach(session, 25)
        assert not session.status.armed and session.settings.order == 4
    assert abs(session.source.start_time - start_time).total_seconds() < 1
    assert [(gap.start_s, gap.length_s) for gap in seen.all("gaps")] == [pytest.approx((10, 5))]
    assert open_recording(path).duration_s == pytest.approx(25)


def test_a_duration_ends_the_night_even_if_the_sender_stopped_before_it(name):
    sender = Sender(name)
    with monitoring(name, record=False, duration_s=11) as (session, _):
        sender.noise(10)
        assert session.wait(60)
    assert session.status.time_s == pytest.approx(10)


def test_a_mistake_at_the_start_ends_the_session(name):
    sender, settings = Sender(name), Settings(input=Overrides(labels=("a", "b", "c")))
    session = Session(LiveSource([name], settings), settings)
    session.start()
    sender.noise(10)
    assert session.wait(60) and "3 labels were given for 2" in str(session.error)


def test_a_full_backlog_skips_only_the_oldest_signal_samples(monkeypatch):
    monkeypatch.setattr(backlog, "MAX_BYTES", 100_000)
    queue, header = backlog.Backlog(), Header(1, "")
    text = Samples(2, np.zeros(1), np.array([["cue"]], object))
    pulls = [Samples(1, np.full(100, index), np.zeros((100, 8))) for index in range(100)]
    queue.put([header, text, *pulls])
    first, second, *kept = queue.take(0)
    assert first is header and second is text and kept[-1] is pulls[-1]
    assert 0 < len(kept) < 15 and queue.skipped == 100 * (100 - len(kept))


def test_samples_are_gathered_only_until_a_result_can_be_made():
    queue, pull = backlog.Backlog(), Samples(1, np.zeros(10), np.zeros((10, 2)))
    assert queue.put([]) == 0  # an analysis that is busy may want the very next sample
    with ThreadPoolExecutor() as pool:
        taken = pool.submit(queue.take, 60, 25)
        assert wait_for(lambda: queue.put([])) == 25
        assert [queue.put([pull]) for _ in range(3)] == [15, 5, 0]
        assert len(taken.result()) == 3
    assert queue.put([pull]) == 0
