import json
from pathlib import Path

import edfio
import mne
import pytest
from typer.testing import CliRunner

from monitor.cli.main import build_app
from monitor.errors import InputError
from tests.files.helpers import find_hypnogram, read_with_edfio, write_edf


def run(*arguments):
    app = build_app(["info", "export"])
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def night(tmp_path):
    notes = [edfio.EdfAnnotation(1, None, "\x1b[31m[bold]tone")]
    patient = edfio.Patient(name="Ann_Smith")
    write_edf(
        tmp_path / "a.edf", [("C3", 100), ("Chin", 50)], 60, annotations=notes, patient=patient
    )
    (tmp_path / "a-Hypnogram.txt").write_text("W\nN2\n")
    return tmp_path / "a.edf"


def test_info_gives_the_contents_as_json(night):
    contents = json.loads(run("info", night, "--json").stdout)
    assert (contents["duration_s"], contents["gaps"]) == (60, [])
    assert contents["scored_epochs"] == {"W": 1, "N2": 1}
    assert [list(channel.values())[:4] for channel in contents["channels"]] == [
        ["C3", 100, "µV", "eeg"],
        ["Chin", 50, "µV", "emg"],
    ]


def test_info_shows_words_as_plain_text_and_no_name(night):
    text = run("info", night).output
    assert "[bold]tone" in text
    assert "\x1b" not in text
    assert "Smith" not in text


def test_info_takes_a_rate_and_shows_a_guess_as_one(tmp_path):
    (tmp_path / "a.csv").write_text("Cz\n" + "12.5\n-30.1\n" * 100)
    text = run("info", tmp_path / "a.csv", "--rate", 100).stdout
    assert "0:00:02" in text
    assert "µV (guessed)" in text


def test_a_bad_hypnogram_does_not_hide_the_recording(night):
    night.with_name("a-Hypnogram.txt").write_text("1\n4\n")
    result = run("info", night, "--json")
    assert json.loads(result.stdout)["scored_epochs"] is None
    assert "hypnogram cannot be used" in result.stderr


def test_export_takes_the_scorers_stages_along_and_not_the_name(night):
    out = night.with_name("b.bdf")
    run("export", night, out)
    assert find_hypnogram(out).stages.tolist() == [0, 2]
    assert b"Smith" not in out.read_bytes()


@pytest.mark.parametrize("anonymous", [False, True])
def test_edfio_and_mne_find_our_recordings_gaps_markers_and_stages(tmp_path, anonymous):
    source, out = Path(__file__).parents[1] / "files" / "version1.xdf", tmp_path / "a.edf"
    run("export", source, out, *["--anonymous"] * anonymous)
    expected = {(0, 0, "Stages by sleep-monitor"), (0, 30, "Sleep stage ?")}
    expected |= {(32, 3, "BAD_ACQ_SKIP"), (4, 0, "tone")}
    expected |= set() if anonymous else {(10, 0, "lights off")}
    file, raw = read_with_edfio(out), mne.io.read_raw(out, verbose="error")
    assert {(note.onset, note.duration or 0, note.text) for note in file.annotations} == expected
    assert {(n["onset"], n["duration"], n["description"]) for n in raw.annotations} == expected
    assert file.duration == raw.n_times / raw.info["sfreq"] == 40
    assert file.patient.code == ("X" if anonymous else "P1")


def test_export_never_replaces_its_input(night):
    with pytest.raises(InputError, match="the recording itself"):
        run("export", night, night, "--overwrite")
    with pytest.raises(InputError, match="no recording that is not in"):
        run("export", night.parent, night.parent.parent)


def test_a_real_xdf_file_keeps_its_gap_and_markers(shared, tmp_path):
    source = shared / "files" / "xdf" / "clock_resets.xdf"
    run("export", source, tmp_path / "a.edf")
    before, after = (
        json.loads(run("info", p, "--json").stdout) for p in (source, tmp_path / "a.edf")
    )
    assert after["gaps"][0] == pytest.approx(before["gaps"][0])
    notes = [n for n in read_with_edfio(tmp_path / "a.edf").annotations if n.text[:3] != "BAD"]
    times = [marker["time_s"] for marker in before["markers"]]
    assert [note.onset for note in notes] == pytest.approx(times, abs=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_mne_bids_reads_an_exported_data_set_back(night, tmp_path):
    import mne_bids

    root = tmp_path / "study"
    for session in "12":
        run("export", night, root, "--participant", "P-7", "--session", session)
    with pytest.raises(InputError, match="--session"):
        run("export", night, root, "--participant", "P7", "--session", "2")
    path = mne_bids.BIDSPath("P7", "2", "sleep", datatype="eeg", root=root)
    raw = mne_bids.read_raw_bids(path, verbose="error")
    assert dict(zip(raw.ch_names, raw.get_channel_types(), strict=True)) == {
        "C3": "eeg",
        "Chin": "emg",
    }
    stages = [(a["onset"], a["description"]) for a in raw.annotations if a["duration"] == 30]
    assert stages == [(0, "Sleep stage W"), (30, "Sleep stage N2")]
    assert (root / "participants.tsv").read_text() == "participant_id\nsub-P7\n"
    assert not any(b"Ann_Smith" in file.read_bytes() for file in root.rglob("*.*"))

    theirs = path.copy().update(root=tmp_path / "theirs")
    written = mne_bids.write_raw_bids(raw, theirs, verbose="error").fpath
    for file in (path.fpath, written):
        contents = json.loads(run("info", file, "--json").stdout)
        assert contents["scored_epochs"] == {"W": 1, "N2": 1}
        assert contents["scoring_file"].endswith("_events.tsv") and not contents["notices"]
