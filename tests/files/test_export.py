import datetime
import tracemalloc

import mne
import numpy as np
import pytest

from monitor.errors import InputError
from monitor.files.arrays import ArrayRecording
from monitor.files.blocks import BlockRecording
from monitor.files.edf import export
from monitor.files.edf.export import export_recording
from monitor.files.readers import open_recording
from monitor.files.scoring.hypnograms import read_hypnogram
from monitor.signals.streams import Channel, Chunk, Gap, Marker, Stream
from monitor.sleep.stages import Hypnogram
from tests.files.helpers import channels_of, find_hypnogram, noise, on_grid, read_with_edfio

START = datetime.datetime(2024, 3, 4, 22, 30, 15, 250_000)
MARKERS = (Marker(1.5, "tone µ", 2), Marker(70.25, "Ann turned over", kind="note"))
EEG = Stream("eeg", 100, (Channel("C3", "µV", "eeg"), Channel("C4", "V", "eeg")))
SAMPLES = (noise(9050, 2) + np.array([62_000, -180_000])) * [1, 1e-6]


class Pieces(BlockRecording):
    name, start_time, markers = "night", START, MARKERS

    def __init__(self, *chunks):
        self.streams = tuple(dict.fromkeys(chunk.stream for chunk in chunks))
        self.duration_s, self._chunks = max(chunk.end_s for chunk in chunks), chunks

    def _blocks(self):
        return ([chunk] for chunk in self._chunks)


@pytest.fixture
def gappy():
    return Pieces(Chunk(EEG, 0, SAMPLES[:2030]), Chunk(EEG, 6010, SAMPLES[6010:]))


@pytest.mark.parametrize(("name", "bits"), [("a.edf", 16), ("a.bdf", 24)])
def test_edfio_and_mne_read_true_times_and_values_at_full_resolution(gappy, tmp_path, name, bits):
    path = tmp_path / name
    assert export_recording(gappy, path, hypnogram=Hypnogram(np.array([0, 0, 4]))) == []
    file, raw = read_with_edfio(path), mne.io.read_raw(path, verbose="error")
    assert file.startdatetime == START
    expected = on_grid(gappy) * [1, 1e6]
    kept = np.isfinite(expected[:, 0])
    half_step = (np.ptp(expected[kept], axis=0).max() + 2) / 2**bits / 2
    for values in (np.array([signal.data for signal in file.signals]), raw.get_data() * 1e6):
        np.testing.assert_allclose(values.T[:9050][kept], expected[kept], rtol=0, atol=half_step)
    notes = {
        (0, 0, "Stages by sleep-monitor"),
        (0, 60, "Sleep stage W"),
        (1.5, 2, "tone µ"),
        (20.3, 39.8, "BAD_ACQ_SKIP"),
        (60, 30, "Sleep stage R"),
        (70.25, 0, "Ann turned over"),
        (90.5, 0.5, "BAD_ACQ_SKIP"),
    }
    assert {(note.onset, note.duration or 0, note.text) for note in file.annotations} == notes
    found = {(n["onset"], round(n["duration"], 6), n["description"]) for n in raw.annotations}
    assert found == notes


@pytest.mark.parametrize("most_filler", [export.MOST_FILLER_BYTES, 0])
def test_gaps_missing_values_and_late_streams_come_back(tmp_path, monkeypatch, most_filler):
    monkeypatch.setattr(export, "MOST_FILLER_BYTES", most_filler)
    belt = Stream("belt", 12.8, (Channel("Ch1", "", "resp"),))
    holed = SAMPLES[:2030].copy()
    holed[:3, 0] = holed[500:520, 1] = np.nan
    recording = Pieces(
        Chunk(EEG, 0, holed), Chunk(belt, 64, noise(128, 1)), Chunk(EEG, 50_010, SAMPLES[:999])
    )
    notices = export_recording(recording, tmp_path / "a.bdf")
    assert read_with_edfio(tmp_path / "a.bdf").is_continuous == bool(most_filler) == (not notices)
    back = open_recording(tmp_path / "a.bdf")
    assert (back.duration_s, channels_of(back)[2].kind) == (recording.duration_s, "resp")
    assert [gap.start_s for gap in back.gaps] == pytest.approx([0, 20.3])
    np.testing.assert_allclose(on_grid(back), on_grid(recording) * [1, 1e6], rtol=0, atol=1e-4)
    np.testing.assert_allclose(on_grid(back, 1), on_grid(recording, 1), rtol=0, atol=1e-4)


def test_our_stages_are_readable_but_are_no_scorers(gappy, tmp_path):
    export_recording(gappy, tmp_path / "a.edf", hypnogram=Hypnogram(np.array([2, -1, 3])))
    assert read_hypnogram(tmp_path / "a.edf").stages.tolist() == [2, -1, 3]
    assert find_hypnogram(tmp_path / "a.edf") is None
    assert open_recording(tmp_path / "a.edf").gaps == (Gap(20.3, pytest.approx(39.8)),)


def test_anonymous_leaves_out_dates_names_and_notes(gappy, tmp_path):
    for name, anonymous in (("named.edf", False), ("anonymous.edf", True)):
        export_recording(gappy, tmp_path / name, participant="P 07", anonymous=anonymous)
        data = (tmp_path / name).read_bytes()
        secrets = [b"Ann turned", b"P_07", b"MAR-2024", b"04.03.24", b"22.30.15"]
        assert [secret in data for secret in secrets] == [not anonymous] * 5


def test_anonymous_export_of_an_earlier_export_has_no_notes_either(gappy, tmp_path):
    usual = ["Lights Off", "Stimulus/S 12", "200", "Sleep stage 2", "Obstructive Apnea"]
    typed = ["Ann", "lights off by Bob", "04.03.24", "born 1970", "arousal 23:10", "仰卧", "J B"]
    gappy.markers += tuple(Marker(80, text) for text in usual + typed)
    export_recording(gappy, tmp_path / "a.edf", hypnogram=Hypnogram(np.array([0])))
    notices = export_recording(
        open_recording(tmp_path / "a.edf"), tmp_path / "b.edf", anonymous=True
    )
    texts = {marker.text for marker in open_recording(tmp_path / "b.edf").markers}
    assert texts == {*usual, "Stages by sleep-monitor", "Sleep stage W"}
    assert notices == ["Markers left out, as they may identify someone: 9."]


def test_anonymous_keeps_a_devices_events_but_no_date_in_them_or_in_a_channel(tmp_path):
    texts = ["cue_A", "began 2024-03-04", "subject p07", "t=1709596795"]
    samples = np.column_stack([noise(200), 1.7e9 + np.arange(200) / 100])
    recording = ArrayRecording(samples, 100, ["C3", "Timestamp"])
    recording.markers = (*(Marker(1, text) for text in texts), Marker(1, "tone", kind="note"))
    export_recording(recording, tmp_path / "a.bdf", participant="P07", anonymous=True)
    file = read_with_edfio(tmp_path / "a.bdf")
    assert [note.text for note in file.annotations] == ["cue_A"]
    assert not file.signals[1].data.any()
    assert file.signals[1].physical_range == (0, 1)


@pytest.mark.parametrize("name", ["a.edf", "a.bdf"])
def test_awkward_channels_survive(tmp_path, name):
    columns = {
        "Status": np.arange(200) // 50 * 21_000 - 5,
        "A very long label, one": np.zeros(200),
        "A very long label, two": np.full(200, np.nan),
        "Zeitstempel ü": 1.7e9 + np.arange(200),
        "EDF Annotations": noise(200) * 1e-7,
    }
    samples = np.column_stack(list(columns.values()))
    recording = ArrayRecording(samples, 100, list(columns), "counts", simulated=True)
    export_recording(recording, tmp_path / name)
    assert len(set(read_with_edfio(tmp_path / name).labels)) == 5
    back = open_recording(tmp_path / name)
    assert back.simulated
    np.testing.assert_array_equal(on_grid(back)[:, :3], samples[:, :3])
    np.testing.assert_allclose(on_grid(back)[:, 3:], samples[:, 3:], rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("rates", [[93.5], [249.873], [0.2], [499.987, 129.94, 1]])
def test_odd_rates_keep_true_times(tmp_path, rates):
    streams = [Stream(str(rate), rate, (Channel(f"t{rate}", "s", "other"),)) for rate in rates]
    clocks = [np.arange(round(600 * stream.rate))[:, None] / stream.rate for stream in streams]
    export_recording(Pieces(*map(Chunk, streams, [0] * 3, clocks)), tmp_path / "a.bdf")
    for signal in read_with_edfio(tmp_path / "a.bdf").signals:
        rate = signal.sampling_frequency
        times = np.arange(int(599 * rate)) / rate
        np.testing.assert_allclose(signal.data[: len(times)], times, rtol=0, atol=1.01 / rate)


def test_a_coarse_edf_is_pointed_out_and_never_clipped(tmp_path):
    samples = np.append(noise(99), 187_500)
    (notice,) = export_recording(ArrayRecording(samples, 100, ["C3"], "uV"), tmp_path / "a.edf")
    assert ".bdf" in notice
    assert read_with_edfio(tmp_path / "a.edf").signals[0].data[-1] == pytest.approx(187_500)


def test_no_file_is_overwritten_and_the_suffix_must_fit(gappy, tmp_path):
    (tmp_path / "a.edf").write_text("precious")
    for name, cause in (("a.edf", "already exists"), ("a.csv", "must end in")):
        with pytest.raises(InputError, match=cause):
            export_recording(gappy, tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


def test_memory_does_not_grow_with_the_samples(tmp_path):
    peaks = []
    for rows in (1_200_000, 4_800_000):
        recording = ArrayRecording(np.broadcast_to(0.5, (rows, 1)), 2000, ["C3"], "uV")
        tracemalloc.start()
        export_recording(recording, tmp_path / f"{rows}.edf")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]
