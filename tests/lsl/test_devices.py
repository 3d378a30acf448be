"""Simulated senders with the traps of real ones, through real outlets and the whole monitor."""

import time

import numpy as np
import pytest

from monitor.lsl.library import load_lsl, lsl_clock
from tests.lsl.senders import Sender, monitoring, reach, wait_for

pytestmark = pytest.mark.usefixtures("unhurried")
SECONDS = 12


def table(labels, kind="EEG", unit="microvolts", tag="label"):
    return [{tag: label, "type": kind, "unit": unit} for label in labels.split(",")]


def signal(sender, rate=None, offset=0.0):
    """Return noise, and its true times, which end now."""
    count = SECONDS * (rate or sender.rate)
    values = np.random.default_rng(0).normal(offset, 20, (count, sender.width))
    return values, lsl_clock() - SECONDS + np.arange(count) * SECONDS / count


def unix(stamps):
    return stamps + time.time() - lsl_clock()


def in_bursts(stamps, size):
    """Stamp each burst of samples with its arrival."""
    return stamps[np.minimum(np.arange(len(stamps)) // size * size + size, len(stamps)) - 1]


def monitored(sender, values, stamps):
    """Return the kinds by label, the stream and the results, having checked the timeline."""
    with monitoring(sender.name, record=False) as (session, seen):
        queue, arrived = session.source._backlog, []
        queue.put = lambda entries, put=queue.put: arrived.extend(entries) or put(entries)
        sender.push(values, stamps)
        wait_for(lambda: sum(len(getattr(each, "stamps", ())) for each in arrived) == len(values))
        reach(session, SECONDS - 2)
    chunks = seen.all("raw")
    assert abs(sum(len(chunk.samples) for chunk in chunks) - len(values)) <= 2
    assert chunks[-1].end_s == pytest.approx(SECONDS, abs=0.1) and not seen.all("gaps")
    assert seen.all("fitted")[-1].fits.valid[-1, 0]
    stream = chunks[0].stream
    return {channel.label: channel.kind for channel in stream.channels}, stream, seen


def eeg_of(kinds):
    return [label for label, kind in kinds.items() if kind == "eeg"]


def test_muselsl_has_four_streams_of_one_name_and_backward_unix_stamps(name):
    eeg = Sender(name, "EEG", table("TP9,AF7,AF8,TP10,Right AUX"), 256, source_id=name)
    others = [Sender(name, kind, 3, 52, source_id=name) for kind in ("PPG", "ACC", "GYRO")]
    values, stamps = signal(eeg)
    stamps = unix(stamps) + np.repeat(np.random.default_rng(1).uniform(0, 0.02, 256), 12)
    assert (np.diff(stamps) < 0).any()
    with monitoring(name, record=False) as (session, seen):
        eeg.push(values, stamps)
        for other in others:
            values, stamps = signal(other)
            other.push(values, unix(stamps))
        wait_for(lambda: len({chunk.stream.name for chunk in seen.all("raw")}) == 4)
        reach(session, SECONDS - 2)
    lead = seen.results[-1].layouts[0].stream
    assert eeg_of({c.label: c.kind for c in lead.channels}) == ["TP9", "AF7", "AF8", "TP10"]
    assert lead.rate == 256 and not seen.all("gaps")


def test_bluemuse_appends_time_stamp_channels(name):
    sender = Sender(name, "EEG", table("TP9,AF7,AF8,TP10,Secondary Timestamp"), 256, "double64")
    values, stamps = signal(sender)
    values[:, 4] = unix(stamps)
    kinds, *_ = monitored(sender, values, unix(stamps))
    assert eeg_of(kinds) == ["TP9", "AF7", "AF8", "TP10"]


def test_the_openbci_gui_has_no_labels_large_offsets_a_rail_and_repeated_stamps(name):
    sender = Sender(name, "EEG", 8, 250)
    values, stamps = signal(sender, offset=62_000)
    values[:, 7] = -187_500
    repeats = np.random.default_rng(1).random(len(stamps)) < 0.37
    repeats[0] = False
    _, stream, seen = monitored(sender, values, np.maximum.accumulate(stamps * ~repeats))
    assert {(c.unit, c.unit_guessed) for c in stream.channels} == {("µV", True)}
    fits = seen.all("fitted")[-1].fits
    assert 1 < fits.noise_variance[-1, 0] ** 0.5 < 30 and not fits.valid[-1, 7]


def test_a_ganglion_declares_256_hz_and_sends_200(name):
    sender = Sender(name, "EEG", 4, 256)
    _, stream, seen = monitored(sender, *signal(sender, rate=200))
    assert stream.rate == 200
    assert any("declares 256 Hz but sends 200 Hz" in notice for notice in seen.all("notices"))


def test_the_actichamp_has_markers_and_a_counter_inside_its_eeg(name):
    sender = Sender(name, "EEG", table("C3,C4,Markers,SampleCounter"), 500)
    values, stamps = signal(sender)
    values[:, 2], values[:, 3] = 0, np.arange(len(values))
    values[3000:3005, 2] = 7
    kinds, _, seen = monitored(sender, values, stamps)
    assert eeg_of(kinds) == ["C3", "C4"]
    (marker,) = seen.all("markers")
    assert marker.time_s == pytest.approx(6) and "7" in marker.text


def test_the_unicorn_mixes_eeg_with_motion_battery_and_a_counter(name):
    sender = Sender(name, "Data", 17, 250)
    values, stamps = signal(sender)
    values[:, :8] += 200_000
    values[:, 14], values[:, 15], values[:, 16] = 93, np.arange(len(values)), 1
    kinds, *_ = monitored(sender, values, stamps)
    assert eeg_of(kinds) == list(kinds)[:8]


def test_emotiv_puts_housekeeping_first_and_types_it_eeg(name):
    sender = Sender(name, "EEG", table("Timestamp,Counter,Interpolate,AF3,F7"), 128, "double64")
    values, stamps = signal(sender, offset=4200)
    values[:, 0], values[:, 1], values[:, 2] = unix(stamps), np.arange(len(values)) % 128, 0
    with monitoring(name, record=False) as (session, seen):
        sender.push(values, stamps)
        reach(session, SECONDS - 1)
    assert seen.results[-1].staging.labels == ("AF3", "F7")


@pytest.mark.parametrize("first_pull", [1, 29, 73])
def test_the_polar_h10_stamps_bursts_on_arrival_and_names_its_channel(
    name, monkeypatch, first_pull
):
    """A pull may end anywhere in a burst, and that must not move the start or alter a sample."""
    inlet, pulled = load_lsl().StreamInlet, []

    def pull_chunk(self, timeout, most, min_samples, pull=inlet.pull_chunk):
        values, stamps = pull(
            self, timeout, min(most, 100 if pulled else first_pull), min_samples=1
        )
        pulled.extend(stamps)
        return values, stamps

    monkeypatch.setattr(inlet, "pull_chunk", pull_chunk)
    sender = Sender(name, "ECG", table("ECG lead", "ECG", tag="name"), 130, "int32")
    values, stamps = signal(sender)
    kinds, stream, _ = monitored(sender, values, in_bursts(stamps, 73))
    assert kinds == {"ECG lead": "ecg"} and stream.rate == 130


def test_the_liveamps_stamps_jump_backward_and_forward_again(name):
    sender = Sender(name, "EEG", table("C3,C4"), 500)
    values, stamps = signal(sender)
    stamps[3000:4000] -= 15
    kinds, *_ = monitored(sender, values, stamps)
    assert eeg_of(kinds) == ["C3", "C4"]


def test_units_are_converted_however_they_are_spelt(name):
    scales = {"microvolts": 1, "uV": 1, "µV": 1, "mV": 1e-3, "V": 1e-6, "volts": 1e-6, "-6": 1}
    sender = Sender(name, "EEG", [{"unit": unit} for unit in scales], 100, "double64")
    values, stamps = signal(sender)
    *_, seen = monitored(sender, values[:, :1] * list(scales.values()), stamps)
    variances = seen.all("fitted")[-1].fits.noise_variance[-1]
    np.testing.assert_allclose(variances, variances[0], rtol=1e-6)
