import sys

import mne
import numpy as np
import pytest
import scipy.io

from monitor.errors import InputError
from monitor.files.arrays import ArrayRecording, from_mne
from monitor.files.readers import SUFFIXES, find_recordings, open_recording
from monitor.signals.streams import Gap, Marker
from tests.files.helpers import channels_of, noise, on_grid


@pytest.fixture
def raw():
    info = mne.create_info(["C3", "left", "STI 014"], 100, ["eeg", "eog", "stim"])
    raw = mne.io.RawArray(noise(1000, 3).T * [[1e-6], [1e-6], [0]], info, 500, verbose="error")
    return raw.set_annotations(mne.Annotations([1, 4], [0.5, 2], ["tone", "BAD_ACQ_SKIP"]))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("contents", [None, b"", b"Dear all,\nhello\n", bytes(range(256)) * 9])
def test_a_missing_empty_or_wrong_file_is_refused_by_name(tmp_path, suffix, contents):
    path = tmp_path / f"wrong{suffix}"
    if contents is not None:
        path.write_bytes(contents)
    with pytest.raises(InputError, match=rf"^.*wrong{suffix}.*$"):
        open_recording(path)


@pytest.mark.parametrize(("name", "remedy"), [("a.eeg", r"\.vhdr"), ("a.pdf", r"\.edf \.bdf")])
def test_another_suffix_says_what_to_open(tmp_path, name, remedy):
    (tmp_path / name).write_text("x")
    with pytest.raises(InputError, match=remedy):
        open_recording(tmp_path / name)


def test_folders_give_recordings_but_not_hypnograms_or_results(tmp_path):
    wanted = ["a-PSG.EDF", "b.xdf", "c.csv", "deep/d.vhdr"]
    others = "a-Hypnogram.edf c.hypnogram.csv c.fits.csv c.report.html summary.csv ._b.xdf"
    (tmp_path / "deep").mkdir()
    for name in [*wanted, *others.split(), "deep/d.eeg", "c_stages.txt", "README.txt"]:
        (tmp_path / name).touch()
    found = find_recordings([tmp_path, tmp_path / "b.xdf", tmp_path / "gone.edf"])
    assert found == [tmp_path / name for name in [*wanted, "gone.edf"]]


def test_a_folder_without_recordings_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no recording"):
        find_recordings([tmp_path])


def test_an_array_is_a_recording():
    samples = noise(250)
    recording = ArrayRecording(samples, 100, markers=[Marker(9, "late"), Marker(1, "tone")])
    np.testing.assert_array_equal(on_grid(recording, step_s=1)[:, 0], samples)
    texts = [[marker.text for marker in batch.markers] for batch in recording.batches(1)]
    assert texts == [[], ["tone"], [], ["late"]]
    (channel,) = channels_of(recording)
    assert (channel.kind, channel.unit, channel.unit_guessed) == ("eeg", "µV", True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.zeros((2, 5000)), 100), "Transpose"),
        ((np.zeros((9, 2)), 100, ["C3"]), "1 labels"),
        ((np.zeros(9), 0), "rate"),
        ((["a"], 100), "real numbers"),
    ],
)
def test_a_wrong_array_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        ArrayRecording(*arguments)


@pytest.mark.parametrize("name", [None, "night.fif", "night.FIF.gz"])
def test_mne_data_keeps_kinds_markers_and_gaps(raw, tmp_path, name):
    expected = raw.get_data().T
    expected[400:600] = np.nan
    if name:
        raw.save(tmp_path / name.lower(), fmt="double", verbose="error")
        (tmp_path / name.lower()).rename(tmp_path / name)
    recording = open_recording(tmp_path / name) if name else from_mne(raw)
    assert [(each.kind, each.unit) for each in channels_of(recording)] == [
        ("eeg", "V"),
        ("eog", "V"),
        ("trigger", ""),
    ]
    assert (recording.markers, recording.gaps) == ((Marker(1, "tone", 0.5),), (Gap(4, 2),))
    np.testing.assert_array_equal(on_grid(recording), expected)


def test_eeglab_is_read(tmp_path):
    samples = noise(500, 2)
    places = np.array([("C3",), ("C4",)], [("labels", object)])
    contents = {"data": samples.T, "srate": 100.0, "nbchan": 2, "pnts": 500, "trials": 1}
    scipy.io.savemat(tmp_path / "a.set", contents | {"xmin": 0.0, "chanlocs": places, "event": []})
    np.testing.assert_allclose(on_grid(open_recording(tmp_path / "a.set")), samples * 1e-6, 1e-6)


def test_without_mne_the_message_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mne", None)
    (tmp_path / "a.vhdr").write_text("x")
    with pytest.raises(InputError, match=r"sleep-monitor\[mne\]"):
        open_recording(tmp_path / "a.vhdr")


@pytest.mark.parametrize(
    ("name", "shape"),
    [("test", (7900, 32)), ("test_old_layout_latin1_software_filter", (251, 29))],
)
def test_real_brainvision_files(shared, tmp_path, name, shape):
    path = shared / "files" / "brainvision" / f"{name}.vhdr"
    assert on_grid(open_recording(path)).shape == shape
    for kept in (path, path.with_suffix(".vmrk")):
        (tmp_path / kept.name).write_bytes(kept.read_bytes())
    with pytest.raises(InputError, match=rf"missing \({name}.eeg"):
        open_recording(tmp_path / path.name)
