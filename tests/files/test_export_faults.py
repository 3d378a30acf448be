"""What an export makes of triggers, filters, wild samples and devices that change."""

import edfio
import mne
import numpy as np
import pytest

from monitor.files.edf.export import export_recording
from monitor.files.readers import open_recording
from monitor.signals.streams import Channel, Chunk, Stream
from monitor.triggers.event import TriggerEvent
from tests.files.helpers import noise, on_grid, read_with_edfio
from tests.files.test_export import EEG, SAMPLES, Pieces


def stream_of(*labels, rate=100, unit="µV", kind="eeg"):
    return Stream("Amp", rate, tuple(Channel(label, unit, kind) for label in labels))


@pytest.mark.parametrize("anonymous", [False, True])
def test_trigger_starts_and_stops_are_annotations(tmp_path, anonymous):
    recording = Pieces(Chunk(EEG, 0, SAMPLES))
    recording.triggers = tuple(
        TriggerEvent(time_s, action, "Ann's", "REM", "", 0, sham=time_s == 40)
        for time_s, action in [(1, "arm"), (10, "start"), (20.5, "stop"), (40, "start")]
    )
    export_recording(recording, tmp_path / "a.edf", anonymous=anonymous)
    notes = mne.read_annotations(tmp_path / "a.edf")
    found = [
        (note["onset"], note["description"]) for note in notes if "rigger" in note["description"]
    ]
    rule = "" if anonymous else ": Ann's"
    assert found == [
        (10, f"Trigger start{rule}"),
        (20.5, f"Trigger stop{rule}"),
        (40, f"Sham trigger start{rule}"),
    ]


def test_the_prefilter_field_is_kept_with_its_channel(tmp_path):
    filters = {"C3": "HP:0.1Hz LP:75Hz N:50Hz", "Belt": "HP:DC set by Bob", "C4": ""}
    signals = [
        edfio.EdfSignal(noise(rate * 5), rate, label=label, prefiltering=text)
        for (label, text), rate in zip(filters.items(), [100, 10, 100], strict=True)
    ]
    edfio.Edf(signals).write(tmp_path / "a.edf")
    for anonymous, expected in ((False, filters), (True, filters | {"Belt": "HP:DC"})):
        path = tmp_path / f"{anonymous}.edf"
        export_recording(open_recording(tmp_path / "a.edf"), path, anonymous=anonymous)
        assert {s.label: s.prefiltering for s in read_with_edfio(path).signals} == expected


@pytest.mark.parametrize("name", ["a.edf", "a.bdf"])
@pytest.mark.parametrize(("wild", "length"), [(1e9, 1), (-3e38, 3), (5e6, 4000)])
def test_wild_samples_are_marked_as_missing_and_flatten_nothing(tmp_path, name, wild, length):
    samples = noise(18_000, 2) + 62_000
    samples[5000 : 5000 + length, 0] = wild
    stream = stream_of("C3", "C4")
    [notice] = export_recording(Pieces(Chunk(stream, 0, samples)), tmp_path / name)
    assert notice.endswith(f"missing: {length} in C3.")
    expected = np.where(samples == wild, np.nan, samples)
    np.testing.assert_allclose(
        on_grid(open_recording(tmp_path / name)), expected, atol=0.01, rtol=0
    )


def test_a_wide_range_that_is_signal_is_kept(tmp_path):
    times = np.arange(30_000)
    columns = {
        Channel("drifting", "µV", "eeg"): noise(30_000) + 200_000 * (times > 20_000),
        Channel("mostly dead", "µV", "eeg"): noise(30_000) * np.where(times > 29_900, 20, 1e-5),
        Channel("pulses", "V", "other"): 1e-5 * noise(30_000) + 5 * (times % 999 == 0),
        Channel("codes", "", "other"): 40_000.0 * (times == 77),
    }
    samples = np.column_stack(list(columns.values()))
    recording = Pieces(Chunk(Stream("Amp", 100, tuple(columns)), 0, samples))
    export_recording(recording, tmp_path / "a.edf")
    assert np.isfinite(on_grid(open_recording(tmp_path / "a.edf"))).all()


def test_a_device_that_comes_back_changed_loses_no_sample(tmp_path):
    first, second, third = noise(1000, 2), noise(1000, 3, seed=1), noise(2500, 1, seed=2)
    recording = Pieces(
        Chunk(stream_of("C3", "C4"), 0, first),
        Chunk(stream_of("O1", "C3", "C4"), 1200, second),
        Chunk(stream_of("C3", rate=250), 6000, third),
        Chunk(stream_of("C3", "C4"), 4000, first),
    )
    recording.streams = recording.streams[:1]
    channels, rate = export_recording(recording, tmp_path / "a.bdf")
    assert "At 12 s" in channels and "250 Hz" in rate
    file = read_with_edfio(tmp_path / "a.bdf")
    assert file.labels == ("C3", "C4", "O1", "C3~2")
    np.testing.assert_allclose(file.signals[3].data[6000:8500], third[:, 0], atol=1e-4)
    expected = np.full((5000, 3), np.nan)
    expected[:1000, :2] = expected[4000:, :2] = first
    expected[1200:2200] = second[:, [1, 2, 0]]
    np.testing.assert_allclose(on_grid(open_recording(tmp_path / "a.bdf")), expected, atol=1e-4)
