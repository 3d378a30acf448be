"""Montages, their filters, and reading any stretch of a night."""

import shutil

import numpy as np
import pytest
from scipy import signal

from monitor.files.edf.export import export_recording
from monitor.files.readers import open_recording
from monitor.history import sample_store
from monitor.history.sample_store import SampleStore
from monitor.signals.streams import Chunk
from monitor.ui.review.montages import Trace, built_in
from monitor.ui.review.samples import filtered, read_traces
from tests.files.helpers import noise, on_grid, write_edf
from tests.nights import stream

PSG = "Fp1 F3 F4 C3 C4 O1 O2 M1 M2 E1 E2 Chin1 Chin2 ChinZ ECG Thorax SpO2 Status"
AASM = ["E1-M2", "E2-M2", "F4-M1", "C4-M1", "O2-M1"]


def stored(*chunks):
    store = SampleStore()
    for chunk in chunks:
        store.write(chunk)
    return store


@pytest.mark.parametrize(
    ("labels", "name", "expected"),
    [
        (PSG.split(), "AASM", [*AASM, "Chin1-ChinZ", "ECG", "Thorax", "SpO2"]),
        ([f"EEG {site}-Ref" for site in PSG.split()[:11]], "AASM", AASM),
        (
            ["F3-A2", "C3-A2", "C4-A1", "O1-A2", "LOC-A2"],
            "AASM",
            ["LOC-A2", "F3-A2", "C4-A1", "O1-A2"],
        ),
        (["EEG Fpz-Cz", "EEG Pz-Oz", "EOG h"], "Default", ["EOG h", "EEG Fpz-Cz", "EEG Pz-Oz"]),
        (["TP9", "AF7", "AF8", "TP10"], "Default", ["TP9", "AF7", "AF8", "TP10"]),
        (["Temp"], "As recorded", ["Temp"]),
    ],
)
def test_the_first_montage_is_the_aasms_as_far_as_the_channels_allow(labels, name, expected):
    montage = built_in([stream(labels)])[0]
    assert (montage.name, [trace.label for trace in montage.traces]) == (name, expected)


def test_each_kind_of_channel_has_the_aasms_filters():
    traces = built_in([stream(PSG.split(), 500)])[0].traces
    bands = [(0.3, 35)] * 5 + [(10, 100), (0.3, 70), (0.1, 15), (0, 0)]
    assert [(trace.highpass, trace.lowpass) for trace in traces] == bands


@pytest.mark.parametrize("hertz", [0.1, 0.3, 1, 13, 35, 70])
def test_a_sine_keeps_its_phase_and_has_butterworths_gain(hertz):
    wave = np.sin(2 * np.pi * hertz * np.arange(30_000) / 500 + 1)
    gain = 1.0
    for order, cutoff, kind in ((2, 0.3, "high"), (4, 35, "low")):
        gain *= abs(signal.freqs(*signal.butter(order, cutoff, kind, analog=True), [hertz])[1][0])
    result = filtered(wave + 60_000, 500, Trace("C3", highpass=0.3, lowpass=35))
    np.testing.assert_allclose(result[5000:-5000], gain * wave[5000:-5000], atol=2e-3)


def test_the_notch_takes_both_mains_and_leaves_a_spindle():
    hum50, hum60, spindle = np.sin(2 * np.pi * np.outer([50, 60, 13], np.arange(5000) / 500))
    result = filtered(hum50 + hum60 + spindle, 500, Trace("C3", notch=True))
    np.testing.assert_allclose(result[1000:-1000], spindle[1000:-1000], atol=0.01)


def test_a_page_is_the_derivation_at_the_full_rate_in_microvolts_with_its_gap():
    source, samples = stream(["C4", "M1"], 500, "mV"), noise(50_000, 2)
    store = stored(Chunk(source, 0, samples[:20_000]), Chunk(source, 21_000, samples[21_000:]))
    page, absent = read_traces(store, [Trace("eeg c4", "A1"), Trace("O2")], 30, 60)
    expected = 1000 * (samples[:, 0] - samples[:, 1])
    expected[20_000:21_000] = np.nan
    assert (page.rate, page.start, absent) == (500, 15_000, "not in this recording")
    np.testing.assert_allclose(page.values, expected[15_000:30_001], atol=0.02)


def test_neighbouring_pages_agree_where_they_overlap():
    store = stored(Chunk(stream(["C4"], 256), 0, np.cumsum(noise(40_000, 1) / 10)[:, None]))
    trace = [Trace("C4", highpass=0.3, lowpass=35), Trace("C4", highpass=10)]
    pages = zip(read_traces(store, trace, 28, 62), read_traces(store, trace, 58, 92), strict=True)
    for early, late in pages:
        np.testing.assert_allclose(early.values[-1025:], late.values[:1025], atol=0.1)


def test_a_device_that_came_back_at_another_rate_is_shown_as_it_was_then():
    slow, fast = stream(["C4"], 100), stream(["O2", "C4"], 200)
    store = stored(Chunk(slow, 0, np.ones((6000, 1))), Chunk(fast, 20_000, np.full((9000, 2), 2.0)))
    [early], [late] = (read_traces(store, [Trace("C4")], at, at + 30) for at in (0, 110))
    assert (early.rate, set(early.values), late.rate, set(late.values)) == (100, {1}, 200, {2})


def test_any_stretch_of_an_edf_file_with_gaps_is_what_reading_it_all_gives(tmp_path, monkeypatch):
    write_edf(tmp_path / "a.edf", (("C3", 100), ("Resp", 25)), seconds=60)
    whole = open_recording(tmp_path / "a.edf")
    chunks = [chunk for batch in whole.batches(60) for chunk in batch.chunks]
    later = [Chunk(c.stream, int(500 * c.stream.rate), c.samples) for c in chunks]
    whole._blocks, whole.duration_s = lambda: iter([chunks, later]), 560
    monkeypatch.setattr("monitor.files.edf.export.MOST_FILLER_BYTES", 0)
    export_recording(whole, tmp_path / "b.edf")
    assert b"EDF+D" in (tmp_path / "b.edf").read_bytes()[:256]
    recording = open_recording(tmp_path / "b.edf")
    for index, label in enumerate(("C3", "Resp")):
        grid = np.pad(on_grid(recording, index)[:, 0], 10_000, constant_values=np.nan)
        for start_s in (-2, 41.3, 200, 490.5, 545):
            [page] = read_traces(recording, [Trace(label)], start_s, start_s + 34)
            np.testing.assert_array_equal(
                page.values, grid[10_000 + page.start :][: len(page.values)]
            )


def test_the_temporary_copy_stops_before_it_crowds_the_disk(monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=8_000_000)
    monkeypatch.setattr(sample_store.shutil, "disk_usage", lambda _: usage)
    source = stream(["C4"], 1000)
    store = stored(*(Chunk(source, n * 100_000, np.ones((100_000, 1))) for n in range(20)))
    assert "too little room" in store.problem and 500 <= store.end_s <= 1000
