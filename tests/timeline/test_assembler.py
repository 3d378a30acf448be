from dataclasses import replace

import numpy as np
import pytest

from monitor.signals.overrides import Overrides
from monitor.timeline.assembler import Assembler
from monitor.timeline.packets import ClockOffset, Header, Samples
from tests.senders import (
    by_arrival,
    description_xml,
    eventful_night,
    marker,
    marker_header,
    on_grid,
    signal,
)

AMP = Header(0, description_xml())


def run(packets, **overrides):
    assembler = Assembler(Overrides(**overrides))
    return [*(assembler.push([packet]) for packet in packets), assembler.flush()]


def gathered(batches, what):
    return [item for batch in batches for item in getattr(batch, what)]


def test_streams_and_markers_share_a_timeline_that_starts_at_the_first_sample():
    batches = run(eventful_night())
    assert [(each.name, each.rate) for each in batches[-1].streams] == [
        ("Amp", 100),
        ("Heart", 130),
    ]
    assert batches[-1].clock_zero == pytest.approx(5000, abs=0.011)
    (eeg, _), (ecg, _) = on_grid(batches).values()
    breaks = np.flatnonzero(np.diff(eeg) > 1)
    assert eeg[0] == 0 and eeg[-1] / 100 == pytest.approx(125, abs=0.05)
    assert eeg[breaks + 1] / 100 == pytest.approx([30.94, 80], abs=0.06)
    assert ecg[[0, -1]] / 130 == pytest.approx([0.5, 120.5], abs=0.05)
    markers = gathered(batches, "markers")
    assert [each.text for each in markers] == ["tone", "über <b>"]
    assert [each.time_s for each in markers] == pytest.approx([12, 75], abs=0.011)


def test_streams_of_one_name_are_told_apart_and_our_results_are_not_input():
    assembler = Assembler(Overrides())
    result = "<sleep_monitor><result>true</result></sleep_monitor>"
    batch = assembler.push(
        [
            AMP,
            Header(1, description_xml(type="PPG")),
            Header(2, description_xml(type="PPG", host="there")),
            Header(3, description_xml("Fits", desc=result)),
            Header(4, "<info>"),
            *signal(3, 0, 5),
        ]
    )
    assert [assembler.stream_name(n) for n in range(4)] == ["Amp", "Amp PPG", "Amp (2)", ""]
    assert not batch.chunks and "unreadable" in batch.notices[0]


@pytest.mark.parametrize("arrival_known", [True, False])
@pytest.mark.parametrize("late", [0, 3, 40])
def test_a_late_clock_offset_moves_no_sample_and_makes_no_gap(late, arrival_known):
    eeg = signal(0, 100, 10, clock=7e5)
    eeg = eeg if arrival_known else [replace(packet, arrival=None) for packet in eeg]
    offset = ClockOffset(0, 7e5, -7e5)
    batches = run([AMP, marker_header(1), *eeg[:late], offset, *eeg[late:], marker(1, 109, "x")])
    assert np.array_equal(on_grid(batches)["Amp"][0], np.arange(1000))
    assert gathered(batches, "markers")[0].time_s == pytest.approx(9, abs=1e-6)


def test_another_computers_drifting_clock_follows_its_offsets():
    packets = [Header(0, description_xml(host="there"))]
    for index, packet in enumerate(signal(0, 0, 900, size=100)):
        # Its clock and its crystal both gain 0.1%, so that its stamps alone look perfect.
        if index % 5 == 0:
            packets.append(ClockOffset(0, index + 500, -500 - index * 1e-3))
        packets.append(replace(packet, stamps=packet.stamps + 500, arrival=packet.arrival * 0.999))
    indices, _ = on_grid(run(packets))["Amp"]
    assert np.diff(indices).max() == 1
    assert indices[-1] / 100 == pytest.approx(899.1, abs=0.05)


@pytest.mark.parametrize("clock", [0, -990, 1.7e9])
def test_a_device_returns_after_a_true_gap_whatever_its_clock(clock):
    back = [Header(1, AMP.xml), *signal(1, 1017.25, 10, clock=clock)]
    batches = run([AMP, *signal(0, 1000, 10), *back])
    assert np.array_equal(on_grid(batches)["Amp"][0], np.r_[0:1000, 1725:2725])
    assert not gathered(batches, "notices")


def test_a_device_that_returns_changed_is_checked_afresh():
    back = [
        Header(1, description_xml(rate=256, channels=3)),
        *signal(1, 12, 9, rate=200, channels=3),
    ]
    batches = run([AMP, *signal(0, 0, 10), *back])
    [stream] = batches[-1].streams
    assert (stream.name, stream.rate, len(stream.channels)) == ("Amp", 200, 3)
    assert gathered(batches, "chunks")[-1].end_s == 21
    rate, channels = gathered(batches, "notices")
    assert "200 Hz" in rate and "3 now" in channels


@pytest.mark.parametrize(("declared", "sent"), [(100, 100), (100, 80), (250, 250), (256, 200)])
def test_a_device_that_returns_with_uneven_stamps_is_measured_in_under_2_s(declared, sent):
    assembler = Assembler(Overrides())
    assembler.push([AMP, *signal(0, 0, 10, jitter=0.005)])
    back = signal(1, 20, 1.8, rate=sent, size=5, jitter=0.005)
    batch = assembler.push([Header(1, description_xml(rate=declared)), *back])
    assert batch.chunks[-1].end_s == pytest.approx(21.8, abs=0.03)
    assert batch.streams[0].rate == pytest.approx(sent, rel=0.005)


@pytest.mark.parametrize("size", [4, 12, 30, 56, 100])
def test_bursts_from_a_device_that_returns_make_no_false_gaps(size):
    back = signal(1, 20, 30, size=size, jitter=0.01)
    back = [replace(each, stamps=np.full_like(each.stamps, each.arrival)) for each in back]
    batches = run([AMP, *signal(0, 0, 10), Header(1, AMP.xml), *back])
    assert (np.diff(on_grid(batches)["Amp"][0]) > 1).sum() == 1
    assert not gathered(batches, "notices")


@pytest.mark.parametrize(("later_rate", "told"), [(102, 0), (120, 1), (200, 1)])
def test_a_sender_that_speeds_up_beyond_correction_is_reported_once(later_rate, told):
    night = [*signal(0, 0, 10, jitter=0.01), *signal(0, 10, 60, rate=later_rate, jitter=0.01)]
    notices = gathered(run([AMP, *night]), "notices")
    assert ["runs fast" in notice for notice in notices] == [True] * told


def test_a_replays_kinds_are_kept_unless_the_user_gives_others():
    types = {"Channel 1": "EEG", "Event marker": "OTHER", "Pulse": "ECG", "C3": "EEG"}
    table = "".join(
        f"<channel><label>{label}</label><type>{kind}</type></channel>"
        for label, kind in types.items()
    )
    desc = f"<channels>{table}</channels><sleep_monitor><replay>true</replay></sleep_monitor>"
    packets = signal(0, 0, 5, channels=4)
    packets = [replace(packet, values=0 * packet.values) for packet in packets]
    batches = run(
        [Header(0, description_xml(channels=4, desc=desc)), *packets], kinds={"c3": "eog"}
    )
    kinds = [channel.kind for channel in batches[-1].streams[0].channels]
    assert kinds == ["eeg", "other", "ecg", "eog"]


def test_a_night_played_fast_keeps_its_gaps_across_connections_and_its_notes():
    def fast(packets):
        return [replace(each, arrival=1000 + (each.arrival - 1000) / 500) for each in packets]

    assembler = Assembler(Overrides())
    first = fast(signal(0, 1000, 20) + signal(0, 1060, 20))
    batch = assembler.push([AMP, *first, Header(1, AMP.xml), *fast(signal(1, 1300, 10))])
    assert np.array_equal(on_grid([batch])["Amp"][0], np.r_[0:2000, 6000:8000, 30_000:31_000])
    assert assembler.note(1000.62, "now").time_s == pytest.approx(310, abs=0.01)


def test_senders_on_one_unknown_clock_stay_aligned():
    eeg = signal(0, 50, 10, clock=1.7e9)
    late = replace(marker(1, 55, "x", clock=1.7e9), arrival=55.8)
    batches = run([AMP, marker_header(1), *by_arrival(eeg, [late])])
    assert gathered(batches, "markers")[0].time_s == pytest.approx(5, abs=1e-5)


def test_irregular_numbers_and_early_markers_become_markers():
    codes = Header(1, description_xml("Codes", 0, 1, type="Markers", format="int32"))
    early, late = (Samples(1, np.array([t]), np.array([[7]], np.int32), t) for t in (48.0, 52.0))
    batches = run([AMP, codes, early, *signal(0, 50, 3), late])
    assert [(m.time_s, m.text) for m in gathered(batches, "markers")] == [(0, "7"), (2, "7")]


def test_labels_and_rate_are_overridden_on_the_first_signal_only():
    packets = [marker_header(2), AMP, Header(1, description_xml("Other"))]
    packets += by_arrival(signal(0, 0, 5), signal(1, 0, 5))
    first, second = run(packets, labels=("C3",), rate=125, unit="mV")[-1].streams
    assert (first.rate, first.channels[0].label, first.channels[0].unit) == (125, "C3", "mV")
    assert (second.rate, second.channels[0].label, second.channels[0].unit) == (100, "Ch1", "mV")


def test_a_note_is_placed_by_this_computers_clock():
    assembler = Assembler(Overrides())
    assert assembler.note(40, "early").time_s == 0
    assembler.push([AMP, *signal(0, 50, 5, clock=1.7e9)])
    note = assembler.note(70, "arm", "control")
    assert (note.time_s, note.kind) == (pytest.approx(20, abs=0.002), "control")
    assert assembler.note(69, "pause", "control").time_s == note.time_s  # never before the last


def test_markers_stay_with_their_samples_after_a_delay_that_passed_for_a_gap():
    eeg = signal(0, 0, 80, jitter=0.002)
    eeg[100:400] = [replace(each, stamps=each.stamps + 0.5) for each in eeg[100:400]]
    batches = run([AMP, marker_header(1), *eeg, marker(1, 79, "x")])
    indices, samples = on_grid(batches)["Amp"]
    assert np.array_equal(samples, np.concatenate([each.values for each in eeg]))
    assert indices[7900] == 7950
    assert gathered(batches, "markers")[0].time_s == pytest.approx(79.5, abs=0.01)


@pytest.mark.parametrize(("channels", "column"), [(17, 15), (2, 0)])
def test_an_unlabelled_counter_is_believed(channels, column):
    eeg = signal(0, 0, 60, channels=channels, jitter=0.005)
    for number, packet in enumerate(eeg):
        packet.values[:, column] = 10 * number + np.arange(10)
        packet.stamps[:] += 0.3 * (number > 100)
    batches = run([Header(0, description_xml(channels=channels)), *eeg[:300], *eeg[301:]])
    indices, samples = on_grid(batches)["Amp"]
    assert np.array_equal(indices, samples[:, column]) and len(indices) == 5990
