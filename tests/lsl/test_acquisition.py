"""What liblsl does when senders come, go and freeze, and what the monitor makes of it."""

from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest

from monitor.errors import InputError
from monitor.lsl.acquisition import ANY_EEG, Acquisition
from monitor.lsl.inlet import Inlet, has_gone
from monitor.lsl.outlets import open_outlet
from monitor.timeline.packets import ClockOffset
from tests.lsl.senders import Sender, Tap, counter, find, search, wait_for


@contextmanager
def acquiring(name, *chosen, discovery=None):
    tap = Tap()
    with closing(
        Acquisition(chosen, discovery or search(name), tap.deliver, tap.notices.append)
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
    inlet.start(tap.deliver)
    inlet.close()
    assert tap.values == list(range(300))


def test_another_computers_sender_has_a_clock_offset_first_and_is_seen_to_die(name):
    sender, tap = Sender(name), Tap()
    inlet = Inlet(replace(find(name), local=False), 1)
    inlet.subscribe()
    inlet.start(tap.deliver)
    sender.count(0, 10)
    wait_for(lambda: len(tap.values) == 10)
    assert isinstance(tap.packets[0], ClockOffset) and abs(tap.packets[0].offset) < 0.1
    sender.close()
    wait_for(lambda: inlet.lost)
    inlet.close()


def test_a_sender_that_dies_before_its_clock_is_measured_raises_nothing(name):
    sender, tap = Sender(name), Tap()
    inlet = Inlet(replace(find(name), local=False), 1)
    sender.close()
    with pytest.raises(ConnectionError):
        inlet.subscribe()
    inlet.start(tap.deliver)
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
