"""What liblsl does when senders come, go and freeze, and what the monitor makes of it."""

import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest

from monitor.errors import InputError
from monitor.lsl import inlet as inlet_module
from monitor.lsl.acquisition import ANY_EEG, Acquisition
from monitor.lsl.earlier import EarlierStreams
from monitor.lsl.inlet import Inlet, has_gone
from monitor.lsl.library import load_lsl, lsl_clock
from monitor.lsl.outlets import open_outlet
from monitor.lsl.overflow import OverflowWatch
from monitor.timeline.packets import ClockOffset
from tests.lsl.senders import Sender, Tap, counter, find, search, wait_for


@contextmanager
def acquiring(name, *chosen, discovery=None, **options):
    tap = Tap()
    with closing(
        Acquisition(chosen, discovery or search(name), tap.deliver, tap.notices.append, **options)
    ) as acquisition:
        acquisition.start()
        yield acquisition, tap


def test_every_outlet_is_found_and_several_eeg_streams_are_an_error(name):
    senders = [Sender(f"{name}-{letter}") for letter in "abc"]
    discovery = search(name)
    wait_for(lambda: len(discovery.streams()) == 3)
    with acquiring(name, discovery=discovery) as (acquisition, tap):
        error = wait_for(lambda: acquisition.error)
    assert isinstance(error, InputError)
    assert all(sender.name in str(error) for sender in senders)
    assert tap.packets == []


def test_two_named_eeg_streams_are_one_night_only_if_they_are_one_sleepers(name):
    senders = [Sender(f"{name}-a"), Sender(f"{name}-b"), Sender(f"{name}-belt", "Respiration")]
    names, discovery = [sender.name for sender in senders], search(name)
    wait_for(lambda: len(discovery.streams()) == 3)
    with acquiring(name, *names, discovery=discovery) as (acquisition, tap):
        error = str(wait_for(lambda: acquisition.error))
    assert all(text in error for text in (*names[:2], "--one-sleeper")) and tap.packets == []
    with acquiring(name, *names, one_sleeper=True) as (acquisition, _):
        wait_for(lambda: len(acquisition.devices) == 3)


def test_a_second_eeg_stream_that_comes_late_is_left_out_with_a_notice(name):
    _first = Sender(f"{name}-a")
    with acquiring(name, f"{name}-a", f"{name}-b") as (acquisition, tap):
        wait_for(lambda: acquisition.devices)
        _second = Sender(f"{name}-b")
        wait_for(lambda: any("--one-sleeper" in notice for notice in tap.notices))
    assert len(acquisition.devices) == 1 and acquisition.error is None


def test_it_waits_for_eeg_and_keeps_the_samples_from_before_the_choice_is_certain(name):
    _results = open_outlet(name, "EEG", [{}], source_id=f"sleep-monitor-result/{name}", rate=4)
    with acquiring(name) as (acquisition, tap):
        assert acquisition.awaited == (ANY_EEG,)
        sender = Sender(name, form="int16")
        sender.count(0, 1)
        wait_for(lambda: tap.values == [0])  # a pull does not wait to fill up
        wait_for(lambda: acquisition.awaited == ())
        assert tap.packets[-1].values.dtype == np.int16
        sender.count(1, 5000)
        wait_for(lambda: len(tap.values) == 5000)
    assert tap.values == list(range(5000))


@pytest.mark.parametrize("source_id", ["", "some id"])
def test_a_sender_that_dies_before_the_first_pull_loses_nothing_queued(name, source_id):
    sender, tap = Sender(name, source_id=source_id), Tap()
    inlet = Inlet(find(name), 1)
    inlet.subscribe()
    sender.count(0, 300)
    wait_for(lambda: inlet._inlet.samples_available() == 300)
    sender.close()
    wait_for(lambda: has_gone(inlet.stream))
    inlet.start(tap.deliver, tap.notices.append)
    inlet.close()
    assert tap.values == list(range(300))


def test_another_computers_sender_has_a_clock_offset_first_and_is_seen_to_die(name):
    sender, tap = Sender(name), Tap()
    inlet = Inlet(replace(find(name), local=False), 1)
    inlet.subscribe()
    inlet.start(tap.deliver, tap.notices.append)
    sender.count(0, 10)
    wait_for(lambda: len(tap.values) == 10)
    assert isinstance(tap.packets[0], ClockOffset) and abs(tap.packets[0].offset) < 0.1
    sender.close()
    wait_for(lambda: inlet.lost)
    inlet.close()


@pytest.mark.parametrize(("local", "gathered"), [(True, 50), (False, 1)])
def test_samples_are_left_to_gather_only_where_they_outlive_their_sender(
    name, monkeypatch, local, gathered
):
    sender, tap, asked = Sender(name), Tap(), []
    inlet, pull = Inlet(replace(find(name), local=local), 1), load_lsl().StreamInlet.pull_chunk

    def pull_chunk(self, timeout, most, min_samples):
        if self is inlet._inlet:
            asked.append(min_samples)
        return pull(self, timeout, most, min_samples=min_samples)

    monkeypatch.setattr(load_lsl().StreamInlet, "pull_chunk", pull_chunk)
    inlet.subscribe()
    inlet.start(lambda packets: tap.deliver(packets) or 50, tap.notices.append)
    for count in (10, 20):
        sender.count(count - 10, count)
        wait_for(lambda count=count: len(tap.values) == count)
    inlet.close()
    assert max(asked) == gathered and tap.values == list(range(20))


def test_a_sender_that_dies_before_its_clock_is_measured_raises_nothing(name):
    sender, tap = Sender(name), Tap()
    inlet = Inlet(replace(find(name), local=False), 1)
    sender.close()
    with pytest.raises(ConnectionError):
        inlet.subscribe()
    inlet.start(tap.deliver, tap.notices.append)
    inlet.close()
    assert inlet.lost and tap.values == []


def test_a_frozen_sender_stalls_and_a_killed_one_returns_under_a_new_source_id(name, unhurried):
    with acquiring(name, name) as (acquisition, tap):
        with counter(name, "first launch") as process:
            wait_for(lambda: tap.values)
            (device,) = wait_for(lambda: acquisition.devices)
            process.suspend()
            wait_for(lambda: device.stalled)
            process.resume()
            wait_for(lambda: not device.stalled)
        wait_for(lambda: device.link.lost)
        assert tap.values == list(range(len(tap.values))) and len(tap.headers) == 1
        with counter(name, "second launch", 10_000):
            wait_for(lambda: 10_000 in tap.values)
            wait_for(lambda: not device.stalled)
    assert "second launch" in tap.headers[1].xml


def test_a_new_launch_replaces_a_sender_that_stays_frozen(name, unhurried):
    with acquiring(name, name) as (_, tap), counter(name, "same") as process:
        wait_for(lambda: tap.values)
        process.suspend()
        with counter(name, "same", 10_000):
            wait_for(lambda: 10_000 in tap.values)
    assert len(tap.headers) == 2


def test_another_serial_number_is_never_taken_even_under_the_same_source_id(name, unhurried):
    sender = Sender(name, source_id="not unique", serial="1")
    with acquiring(name, name) as (_, tap):
        sender.count(0, 10)
        wait_for(lambda: tap.values)
        sender.close()
        stranger = Sender(name, source_id="not unique", serial="2")
        wait_for(lambda: any("another device" in notice for notice in tap.notices))
        sender = Sender(name, source_id="not unique", serial="1")
        sender.count(10, 20)
        wait_for(lambda: len(tap.values) == 20)
        assert not stranger.outlet.have_consumers()
    assert tap.values == list(range(20))


def test_a_twin_that_ran_beside_the_chosen_device_is_never_taken(name, unhurried):
    sender, twin = Sender(name, source_id="mine"), Sender(name, source_id="other bed")
    discovery = search(name)
    wait_for(lambda: len(discovery.streams()) == 2)
    selector = next(each.selector for each in discovery.streams() if each.source_id == "mine")
    with acquiring(name, selector, discovery=discovery) as (acquisition, tap):
        sender.count(0, 10)
        wait_for(lambda: tap.values)
        sender.close()
        wait_for(lambda: any(device.stalled for device in acquisition.devices))
        assert not twin.outlet.have_consumers()


def test_markers_are_attached_whenever_they_appear_and_again_after_a_restart(name, unhurried):
    sender = Sender(name)
    with acquiring(name, name, f"{name} cues") as (acquisition, tap):
        wait_for(lambda: acquisition.awaited == (f"{sender.name} cues",))
        for text, shown in ((b"tone \xff", "tone \ufffd"), ("später", "später")):
            cues = Sender(f"{name} cues", "Markers", 1, 0, "string")
            cues.push([[text]])
            wait_for(lambda shown=shown: shown in tap.values)
            cues.close()
        assert not wait_for(lambda: acquisition.devices[1:])[0].stalled


def test_a_sender_that_was_relaunched_is_not_two_devices(name):
    sender, discovery = Sender(name), search(name)
    wait_for(discovery.streams)
    relaunched = Sender(name)
    wait_for(lambda: len(discovery.streams()) == 2)
    sender.close()
    with acquiring(name, discovery=discovery) as (_, tap):
        relaunched.count(0, 10)
        assert wait_for(lambda: tap.values)[0] == 0


def test_a_stream_past_the_limits_is_refused(name, unhurried):
    _sender = Sender(name, channels=2000)
    with acquiring(name, name) as (acquisition, _):
        assert "1 to 1024" in str(wait_for(lambda: acquisition.error))


def test_a_remote_first_marker_has_the_clock_offset_of_its_own_time(name, monkeypatch):
    sender, tap = Sender(name, "Markers", 1, 0, "string"), Tap()
    inlet, drift, asked = Inlet(replace(find(name), local=False), 1), [0.0], []
    inlet.subscribe()
    monkeypatch.setattr(inlet._inlet, "time_correction", lambda _: asked.append(1) or drift[0])
    inlet.start(tap.deliver, tap.notices.append)
    wait_for(lambda: asked)
    drift[0] = 0.4  # what two crystals part by in some hours
    sender.push([["tone"]])
    wait_for(lambda: tap.values)
    inlet.close()
    assert tap.packets[0].offset == 0.4


@pytest.mark.parametrize("queue_s", [None, 360])
def test_a_long_backlog_is_kept_or_its_loss_is_told(name, monkeypatch, queue_s):
    if queue_s:
        monkeypatch.setattr(inlet_module, "_LONGEST_QUEUE_S", queue_s)
    sender, tap, held = Sender(name, rate=10), Tap(), threading.Lock()
    inlet, zero = Inlet(find(name), 1), lsl_clock()

    def deliver(packets):
        tap.deliver(packets)
        with held:
            pass

    with held:
        inlet.subscribe()
        inlet.start(deliver, tap.notices.append)
        sender.noise(0.1, zero - 0.1)
        wait_for(lambda: tap.values)
        for start_s in (0, 300):
            last = sender.noise(300, zero + start_s)[-1, 0]
            queued = 10 * min(start_s + 300, queue_s or 600)
            wait_for(lambda queued=queued: inlet._inlet.samples_available() >= queued)
        time.sleep(0.3 if queue_s else 0)  # a full queue gives no sign of what else has come
    wait_for(lambda: tap.values[-1] == last and len(tap.values) > 3600)
    inlet.close()
    lost_s = (6001 - len(tap.values)) / 10
    assert (lost_s > 0) == bool(queue_s)
    assert [notice.split(":")[0] for notice in tap.notices] == (
        [f"{name} lacks {lost_s:.0f} s of a backlog"] if queue_s else []
    )


def test_an_outage_or_a_whole_backlog_is_no_overflow():
    watch, stamps = OverflowWatch(10), np.arange(20_000) / 10
    for first, last, now in ((0, 10, 1), (5000, 5010, 501), (5010, 15_000, 1500)):
        watch.push(stamps[first:last], now)
        assert watch.take_lost_s(now + 5) == 0


def earlier_night(*senders, excluded=()):
    """Return what a night with these senders would have recorded, and close them."""
    descriptions = [Inlet(find(sender.name), 1).description for sender in senders]
    for sender in senders:
        sender.close()
    return EarlierStreams(descriptions, excluded)


def test_a_resumed_night_takes_its_own_streams_and_no_other_bed_or_replay(name, unhurried):
    earlier = earlier_night(
        Sender(f"{name} A", serial="1"), Sender(f"{name} cues", "Markers", 1, 0)
    )
    others = [Sender(f"{name} B"), Sender(f"{name} A", serial="2")]
    replay = open_outlet(f"{name} A", "EEG", [{}], source_id="copy", rate=100, replay=True)
    with acquiring(name, earlier=earlier) as (acquisition, tap):
        wait_for(lambda: len(acquisition._ignored) == 2)
        assert acquisition.awaited == (f"{name} A", f"{name} cues") and tap.packets == []
        assert any("another device, or a replay" in notice for notice in tap.notices)
        own = Sender(f"{name} A", serial="1"), Sender(f"{name} cues", "Markers", 1, 0)
        own[0].count(0, 10)
        wait_for(lambda: tap.values and not acquisition.awaited)
        assert not any(each.have_consumers() for each in (replay, *(o.outlet for o in others)))
    assert len(tap.headers) == 2 and acquisition.error is None


def test_a_resumed_night_refuses_other_eeg_even_by_name(name, unhurried):
    earlier, other = earlier_night(Sender(f"{name} A")), Sender(f"{name} B")
    with acquiring(name, other.name, earlier=earlier) as (acquisition, tap):
        assert "start a new recording" in str(wait_for(lambda: acquisition.error))
    assert tap.packets == []
