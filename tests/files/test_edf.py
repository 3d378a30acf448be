import datetime
import tracemalloc

import edfio
import numpy as np
import pytest

from monitor.errors import InputError
from monitor.files.readers import open_recording
from monitor.signals.overrides import Overrides
from monitor.signals.streams import Gap, Marker
from tests.files.helpers import channels_of, on_grid, patch, read_with_edfio, write_edf

MIXED = (("C3", 100), ("Flow", 12.8), ("C3", 100))
NOTES = [edfio.EdfAnnotation(0, None, "lights off"), edfio.EdfAnnotation(6.5, 2, "仰卧")]


@pytest.mark.parametrize("name", ["night.edf", "night.BDF"])
@pytest.mark.parametrize("step_s", [0.001, 0.37, float("inf")])
def test_each_signal_keeps_its_rate_and_values_at_any_step(tmp_path, name, step_s):
    signals = write_edf(tmp_path / name, MIXED).signals
    recording = open_recording(tmp_path / name)
    assert [stream.rate for stream in recording.streams] == [100, 12.8]
    assert [channel.label for channel in channels_of(recording)] == ["C3", "C3 (2)", "Flow"]
    fast, slow = on_grid(recording, 0, step_s), on_grid(recording, 1, step_s)
    for values, signal in zip([fast[:, 0], slow[:, 0], fast[:, 1]], signals, strict=True):
        np.testing.assert_allclose(values, signal.data, atol=1e-9)


@pytest.mark.parametrize("rate", [100, 20_000])
def test_annotations_come_once_in_the_batch_that_covers_them(tmp_path, rate):
    start = datetime.time(22, 30, 0, 250_000)
    write_edf(tmp_path / "a.edf", [("C3", rate)], annotations=NOTES, starttime=start)
    recording = open_recording(tmp_path / "a.edf")
    assert recording.start_time.time() == start
    found = [
        (n, marker) for n, batch in enumerate(recording.batches(1)) for marker in batch.markers
    ]
    assert found == [(0, Marker(0, "lights off")), (6, Marker(6.5, "仰卧", 2))]


@pytest.mark.parametrize("said", [b"F+D", b"F+C"])
def test_a_gap_stays_a_gap(tmp_path, said):
    path = tmp_path / "a.edf"
    data = write_edf(path, seconds=4, annotations=NOTES[:1]).signals[0].data
    moved = path.read_bytes().replace(b"+2\x14\x14\0\0\0", b"+7.5\x14\x14\0")
    path.write_bytes(moved.replace(b"+3\x14\x14\0\0\0", b"+8.5\x14\x14\0").replace(b"F+C", said))
    recording = open_recording(path)
    assert bool(recording.notices) == (said == b"F+C")
    assert (recording.gaps, recording.duration_s) == ((Gap(2, 5.5),), 9.5)
    expected = np.concatenate([data[:200], np.full(550, np.nan), data[200:]])
    np.testing.assert_allclose(on_grid(recording)[:, 0], expected, atol=1e-9)


@pytest.mark.parametrize("count", [b"10      ", b"-1      ", b"0       ", b"99999999", b"        "])
def test_a_crashed_recording_gives_its_whole_records_and_a_notice(tmp_path, count):
    path = tmp_path / "a.edf"
    data = write_edf(path).signals[0].data
    path.write_bytes(path.read_bytes()[:-450])
    patch(path, 236, count)
    recording = open_recording(path)
    np.testing.assert_allclose(on_grid(recording)[:, 0], data[:700], atol=1e-9)
    assert "7 whole records" in recording.notices[0]


@pytest.mark.parametrize(
    ("date", "start"),
    [
        (b"24.04.89", datetime.datetime(1989, 4, 24, 22, 5)),
        (b"2/ 1/24 ", datetime.datetime(2024, 1, 2, 22, 5)),
        (b"00.00.00", datetime.datetime(1985, 1, 1, 22, 5)),
    ],
)
def test_odd_dates_and_foreign_bytes_in_the_header_do_no_harm(tmp_path, date, start):
    path = tmp_path / "a.edf"
    write_edf(path)
    patch(path, 8, "Müller Jörg".encode("latin-1"))
    patch(path, 168, date + b"22:05:00")
    patch(path, 244, b"1,0")
    patch(path, 352, b"\xb5V")
    recording = open_recording(path)
    assert (recording.start_time, recording.duration_s) == (start, 10)
    assert channels_of(recording)[0].unit == "µV"
    assert "ller" not in repr(vars(recording))


def test_the_spelt_date_wins_and_labels_may_be_latin_1(tmp_path):
    write_edf(tmp_path / "a.edf")
    patch(tmp_path / "a.edf", 88, b"Startdate 04-Mar-2024 X")
    patch(tmp_path / "a.edf", 168, b"03.04.2422.05.00")
    patch(tmp_path / "a.edf", 256, "Körper".encode("latin-1"))
    recording = open_recording(tmp_path / "a.edf")
    assert recording.start_time == datetime.datetime(2024, 3, 4, 22, 5)
    assert channels_of(recording)[0].label == "Körper"


@pytest.mark.parametrize("unit", [b"\xb5V", "µV".encode(), "μV".encode(), b"\x83\xcaV"])
def test_microvolts_are_known_in_any_encoding(tmp_path, unit):
    write_edf(tmp_path / "a.edf")
    patch(tmp_path / "a.edf", 352, unit)
    (channel,) = channels_of(open_recording(tmp_path / "a.edf"))
    assert (channel.unit, channel.unit_guessed) == ("µV", False)


def test_stray_bytes_garble_nothing(tmp_path):
    path = tmp_path / "a.edf"
    notes = [edfio.EdfAnnotation(1, None, "RXveil"), edfio.EdfAnnotation(2, 0.5, "Éveil 覚醒")]
    reference = write_edf(path, [("C4 ImpXXdance", 100), ("C3XXXX", 100)], annotations=notes)
    data = path.read_bytes().replace(b"RXveil", b"R\xe9veil").replace(b"pXXd", "péd".encode())
    path.write_bytes(data.replace(b"C3XXXX", b"C3\0old").replace(b"100 ", b"100\xff"))
    patch(path, 0, b"0\xa0")
    patch(path, 8, b"\xff\xfe\0\xd8")
    recording = open_recording(path)
    assert [channel.label for channel in channels_of(recording)] == ["C4 Impédance", "C3"]
    assert recording.markers == (Marker(1, "Réveil"), Marker(2, "Éveil 覚醒", 0.5))
    np.testing.assert_allclose(on_grid(recording)[:, 1], reference.signals[1].data, atol=1e-8)


@pytest.mark.parametrize(
    ("position", "text", "cause"),
    [
        (0, b"<html>", "does not begin as EDF"),
        (252, b"9999", "claims 9999 signals"),
        (252, b"-3", "signal count"),
        (244, b"0 ", "--rate"),
        (244, b"1e-9", "at most 50000 Hz"),
        (244, b"9999999", "days"),
        (472, b"99999999", "no whole data record"),
    ],
)
def test_an_absurd_header_is_refused_with_its_cause(tmp_path, position, text, cause):
    write_edf(tmp_path / "a.edf")
    patch(tmp_path / "a.edf", position, text)
    with pytest.raises(InputError, match=cause):
        open_recording(tmp_path / "a.edf")


def test_random_damage_gives_a_recording_or_a_message(tmp_path):
    path, random = tmp_path / "a.edf", np.random.default_rng(1)
    write_edf(path, MIXED[:1], seconds=3, annotations=NOTES)
    whole, outcomes = path.read_bytes().replace(b"F+C", b"F+D"), set()
    for _ in range(400):
        data = np.frombuffer(whole, np.uint8).copy()
        data[random.integers(160, len(data), 12)] = random.choice(list(b"0159-+.e \0\x14\xff"), 12)
        path.write_bytes(data[: random.choice([len(data), random.integers(len(data))])].tobytes())
        try:
            outcomes.add(len(list(open_recording(path).batches(1))) > 0)
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_the_recording_field_says_simulated_and_the_user_corrects_the_rest(tmp_path):
    write_edf(tmp_path / "a.edf", MIXED, recording=edfio.Recording(additional=["Simulated"]))
    recording = open_recording(tmp_path / "a.edf", Overrides(rate=200, labels=("F3", "F4")))
    assert recording.simulated
    assert (recording.duration_s, recording.streams[1].rate) == (5, 25.6)
    assert [channel.label for channel in channels_of(recording)] == ["F3", "F4", "Flow"]


@pytest.mark.parametrize("name", ["a.edf", "a.bdf"])
def test_memory_does_not_grow_with_length(tmp_path, name):
    path, peaks = tmp_path / name, []
    write_edf(path, [("C3", 1000)], seconds=1, annotations=NOTES[:1])
    patch(path, 236, b"-1")
    for megabytes in (6, 60):
        with path.open("r+b") as file:
            file.truncate(megabytes << 20)
        tracemalloc.start()
        assert sum(1 for _ in open_recording(path).batches(300)) > 5
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize(
    ("name", "duration_s", "markers", "eeg"),
    [
        ("short_psg.edf", 300, 0, 2),
        ("mne_test.edf", 6, 5, 136),
        ("uneven_samp.edf", 110, 0, 2),
        ("duplicate_labels.edf", 10, 0, 3),
        ("stim_channel.edf", 600, 0, 1),
        ("biosemi.bdf", 1, 0, 66),
        ("bdf_stim_channel.bdf", 10, 0, 3),
        ("utf8_subsecond.edf", 698, 5, 1),
        ("generator_halfsec.bdf", 30, 0, 5),
        ("evt.bdf", 1081, 1081, 0),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning:edfio")
def test_real_files_read_as_edfio_reads_them(shared, name, duration_s, markers, eeg):
    path = shared / "files" / "edf" / name
    recording, reference = open_recording(path), read_with_edfio(path)
    assert (recording.duration_s, len(recording.markers)) == (duration_s, markers)
    assert [channel.kind for channel in channels_of(recording)].count("eeg") == eeg
    onsets = [marker.time_s for marker in recording.markers]
    assert onsets == pytest.approx([note.onset for note in reference.annotations])
    for number, stream in enumerate(recording.streams):
        signals = [each for each in reference.signals if each.sampling_frequency == stream.rate]
        for values, signal in zip(on_grid(recording, number).T, signals, strict=True):
            is_status = name.endswith(".bdf") and signal.label == "Status"
            expected = signal.digital & 0xFFFF if is_status else signal.data
            np.testing.assert_allclose(values, expected, atol=1e-8)


def test_a_real_gap_and_a_real_hypnogram(shared):
    recording = open_recording(shared / "files" / "edf" / "merged_plusD.edf")
    assert (recording.gaps, recording.duration_s) == ((Gap(6, 43_194),), 43_206)
    assert [batch.chunks[0].start for batch in recording.batches(30)] == [0, 43_200 * 512]
    with pytest.raises(InputError, match="no signal"):
        open_recording(shared / "files" / "edf" / "SC4001EC-Hypnogram.edf")
