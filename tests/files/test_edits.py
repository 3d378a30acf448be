"""Edits files: what they keep, whom they credit, and what uses them."""

import csv
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

import monitor
from monitor.errors import InputError
from monitor.files.edf.export import export_recording
from monitor.files.edits.format import MarkerEdit, Redo, StageEdit, Undo
from monitor.files.edits.journal import NOT_SCORED, Journal
from monitor.files.edits.night import NightEdits
from monitor.files.readers import find_recordings, open_recording
from monitor.files.scoring.hypnograms import read_scoring, scoring_or_notice
from monitor.history.event_markers import detected_markers
from monitor.history.event_summary import events_of
from monitor.history.review import review
from monitor.report.event_table import event_rows
from monitor.report.measures import Measures
from monitor.report.night_tables import write_hypnogram
from monitor.session.choices import Choices
from monitor.session.exported_stages import exported_stages
from monitor.session.offline import analyse
from monitor.settings import Settings
from monitor.signals.overrides import Overrides
from monitor.signals.streams import Marker
from monitor.sleep.doubt import most_doubted
from monitor.sleep.stages import N1, N2, REM, STAGES, UNKNOWN
from monitor.sleep.staging.model import load_model
from monitor.training.nights import read_nights
from tests.cli.test_info_export import run
from tests.files.helpers import read_with_edfio


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("night") / "n.edf"
    stages = ["W"] * 2 + ["N2"] * 18
    export_recording(monitor.SimulatedNight(rate=100, eeg_channels=1, stages=stages), path)
    return path


@pytest.fixture(scope="module")
def history(original):
    return analyse(original)


@pytest.fixture
def path(original, tmp_path):
    return shutil.copy(original, tmp_path / "n.edf")


def edits_by(name, path, *lines):
    edits = NightEdits(path, open_recording(path))
    edits.choose(name)
    for line in lines:
        edits.add(line)
    return edits


def scoring_of(path, **options):
    return read_scoring(path, open_recording(path), Overrides(**options))


def reviewed(path, history):
    return review(history, load_model(), scoring_of(path))


def test_any_run_of_edits_undos_and_redos_reads_back_as_a_plain_stack_gives_it(path):
    rng, edits = np.random.default_rng(0), edits_by("AB", path)
    states, place = [{}], 0
    for action, epoch, code in rng.integers(0, [4, 8, 6], (300, 3)).tolist():
        if action < 2:
            edits.add(StageEdit(30 * epoch, (*STAGES, None)[code]))
            states[place + 1 :] = [states[place] | {epoch: code if code < 5 else NOT_SCORED}]
        else:
            edits.add(Undo() if action == 2 else Redo())
        place = min(max(place + (-1 if action == 2 else 1), 0), len(states) - 1)
        expected = [states[place].get(epoch, NOT_SCORED) for epoch in range(8)]
        assert edits.chosen.stages(8).tolist() == expected
    assert Journal.read(edits.chosen.path).stages(8).tolist() == expected


def test_an_edit_survives_the_programs_sudden_death_and_the_recording_is_untouched(path, original):
    program = f"""
import os, pathlib, types
from monitor.files.edits.format import StageEdit
from monitor.files.edits.night import NightEdits
edits = NightEdits(pathlib.Path({str(path)!r}), types.SimpleNamespace(start_time=None))
edits.choose("AB")
edits.add(StageEdit(60, "REM"))
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode != 0
    assert scoring_of(path).hypnogram.stages.tolist() == [UNKNOWN, UNKNOWN, REM]
    assert path.read_bytes() == original.read_bytes()
    assert find_recordings([path.parent]) == [path]


def test_a_file_cut_at_any_byte_gives_its_whole_lines_and_can_be_added_to(path):
    file = edits_by("Zoë", path, StageEdit(0, "W"), StageEdit(30, "N1")).chosen.path
    data = file.read_bytes()
    for size in range(0, len(data), 5):
        file.write_bytes(data[:size])
        whole = max(data[: size + 1].count(b"\n") - 1, 0)
        edits = edits_by("Zoë", path, StageEdit(60, "REM"))
        assert edits.chosen.path == file
        assert list(Journal.read(file).stage_edits) == [*range(whole), 2]


def test_a_recorded_nights_own_marker_can_be_removed(tmp_path):
    path = shutil.copy(Path(__file__).with_name("version1.xdf"), tmp_path / "n.xdf")
    first, *rest = open_recording(path).markers
    edits_by("AB", path, MarkerEdit(removed=(replace(first, time_s=np.float64(first.time_s)),)))
    assert scoring_of(path).with_markers(open_recording(path).markers) == rest


def test_a_damaged_later_or_foreign_file_is_named_and_never_written_to(path):
    file = edits_by("AB", path, StageEdit(0, "W"), StageEdit(30, "W")).chosen.path
    good = file.read_text()
    start = json.loads(good.splitlines()[0])["recording_start"]
    tomorrow = (datetime.fromisoformat(start) + timedelta(days=1)).isoformat()
    for old, new, cause in [
        ('"W"', '"N7"', "line 2 is damaged"),
        ('"version":1', '"version":2', "has version 2"),
        (start, tomorrow, "a night that began"),
    ]:
        file.write_text(text := good.replace(old, new, 1))
        with pytest.raises(InputError, match=cause):
            edits_by("ab", path)
        scoring = scoring_or_notice(path, open_recording(path))
        assert scoring.unreadable and scoring.hypnogram is None and cause in scoring.notices[0]
        assert file.read_text() == text


def test_two_windows_of_one_scorer_lose_none_of_each_others_edits(path):
    first, second = edits_by("AB", path), edits_by("ab", path)
    for epoch in range(4):
        (first, second)[epoch % 2].add(StageEdit(30 * epoch, "N1"))
    assert scoring_of(path).hypnogram.stages.tolist() == [N1] * 4


@pytest.mark.skipif(sys.platform == "win32", reason="a folder's mode does not bind on Windows")
def test_a_read_only_folder_gets_another_place_that_is_named_and_found_again(path, private_home):
    if os.geteuid() == 0:  # no mode binds root, but a name that cannot be a file does
        path.with_name("n.edf.ab.edits.jsonl").symlink_to("gone/gone")
    path.parent.chmod(0o555)
    try:
        edits = edits_by("AB", path, StageEdit(0, "REM"))
        where, as_expected = edits.whereabouts
        assert not as_expected and str(private_home) in where and "could not be written" in where
        edits_by("AB", path, StageEdit(30, "N1"))
        assert scoring_of(path).hypnogram.stages.tolist() == [REM, N1]
    finally:
        path.parent.chmod(0o755)


def test_edits_move_whole_to_the_other_place_when_their_folder_goes(original, tmp_path):
    (tmp_path / "stick").mkdir()
    edits = edits_by("AB", shutil.copy(original, tmp_path / "stick" / "n.edf"), StageEdit(0, "N1"))
    shutil.rmtree(tmp_path / "stick")
    edits.add(StageEdit(30, "N2"))
    assert Journal.read(edits.chosen.path).stages().tolist() == [N1, N2]
    assert not (tmp_path / "stick").exists() and not edits.unsaved

    (tmp_path / "stick").mkdir()  # it comes back, with an edit that was made elsewhere
    path = shutil.copy(original, tmp_path / "stick" / "n.edf")
    header, first, _ = edits.chosen.path.read_text().splitlines(keepends=True)
    path.with_name(edits.chosen.path.name).write_text(header + first.replace("N1", "N3"))
    scoring = scoring_of(path)
    assert scoring.hypnogram.stages.tolist() == [N1, N2] and "has others" in scoring.notices[0]


def test_of_two_scorers_the_fuller_is_used_and_the_other_can_be_named(path):
    other = edits_by("A/B", path, StageEdit(0, "W")).chosen.path
    edits_by("Z", path, StageEdit(0, "N1"), StageEdit(30, "N1"))
    scoring = scoring_of(path)
    assert scoring.editor == "Z" and other.name in scoring.notices[0]
    scoring = scoring_of(path, hypnogram=str(other))
    assert (scoring.editor, scoring.notices, len(scoring.hypnogram.stages)) == ("A/B", (), 1)
    for name in ("", "...", "Model"):
        with pytest.raises(InputError):
            edits_by(name, path)


def test_only_a_persons_epochs_are_a_scorers_in_tables_and_training(path, history, tmp_path):
    edits_by("AB", path, StageEdit(150, "REM", "N2"), StageEdit(180, "?"))
    night = reviewed(path, history)
    assert night.stages_from == "corrected" and night.statistics.figures()["REM_min"] == 0.5
    assert night.smoothed_agreement.epochs == 1
    write_hypnogram(tmp_path / "out.csv", night, None, simulated=True)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    columns = ("scorer_stage", "final_stage", "final_stage_by")
    assert [tuple(row[name] for name in columns) for row in rows[4:8]] == [
        ("?", rows[4]["smoothed_stage"], "model"),
        ("REM", "REM", "AB"),
        ("?", "?", "AB"),
        ("?", rows[7]["smoothed_stage"], "model"),
    ]
    [taught] = read_nights([path], Settings(), lambda notice: None)
    assert np.flatnonzero(taught.stages != UNKNOWN).tolist() == [5]


def test_edits_correct_a_scoring_file_whose_unscored_epochs_stay_unscored(path, history):
    path.with_name("n-Hypnogram.txt").write_text("\n".join(["W", "?"] + ["N2"] * 18))
    edits_by("AB", path, StageEdit(60, "N1"))
    night = reviewed(path, history)
    assert night.stages[:4].tolist() == [0, UNKNOWN, N1, N2] and night.stages_from == "scorer"
    assert night.givers[:4] == ["scorer", "", "AB", "scorer"]


def test_an_export_has_the_corrected_night_and_credits_each_epoch(path, history, tmp_path):
    artefact = MarkerEdit(added=(Marker(200.0, "Artefact@@C4-M1", 4.0),))
    edits_by("Ann Lee", path, StageEdit(150, "REM"), StageEdit(180, "N2"), artefact)
    out = tmp_path / "out" / "x.edf"
    run("export", path, out, "--anonymous")
    notes = [(a.onset, a.duration, a.text) for a in read_with_edfio(out).annotations]
    assert {(150, 60, "Scored by a person"), (200, 4, "Artefact@@C4-M1")} <= set(notes)
    stages = [
        text.split()[-1].replace("R", "REM")
        for _, length, text in notes
        if text.startswith("Sleep stage")
        for _ in range(int(length // 30))
    ]
    assert stages == [(*STAGES, "?")[code] for code in reviewed(path, history).stages]
    assert b"Ann Lee" not in out.read_bytes()
    again = scoring_of(out)
    assert again.corrects_model
    assert np.flatnonzero(again.hypnogram.stages != UNKNOWN).tolist() == [5, 6]


@pytest.mark.parametrize("target", ["x.edf", "bids"])
@pytest.mark.parametrize("is_scored", [False, True])
def test_a_reopened_export_has_the_same_stages_by_the_same_people(path, history, is_scored, target):
    if is_scored:
        path.with_name("n-Hypnogram.txt").write_text("N2\n" * 20)
    edits_by("Ann Lee", path, StageEdit(150, "REM"), StageEdit(180, "?"))
    run("export", path, path.parent / "out" / target)
    [out] = find_recordings([path.parent / "out"])
    before, after = reviewed(path, history), reviewed(out, history)
    assert after.givers == before.givers and after.givers[5:7] == ["Ann Lee"] * 2
    assert after.stages.tolist() == before.stages.tolist()


def test_a_second_export_keeps_each_persons_epochs_with_or_without_the_name(path):
    edits_by("Ann Lee", path, StageEdit(150, "REM"), StageEdit(180, "N2"))
    run("export", path, first := path.with_name("first.edf"))
    run("export", first, path.with_name("anonymous.edf"), "--anonymous")
    assert scoring_of(path.with_name("anonymous.edf")).names == dict.fromkeys((5, 6), "a person")
    edits_by("Bo", first, StageEdit(180, "N1"))
    run("export", first, path.with_name("second.edf"))
    assert scoring_of(path.with_name("second.edf")).names == {5: "Ann Lee", 6: "Bo"}


def test_edits_keep_their_place_in_an_export_that_begins_earlier(path):
    edits_by("AB", path, StageEdit(60, "N1"), MarkerEdit(added=(Marker(70.0, "Arousal", 3.0),)))
    analysed, whole = open_recording(path), open_recording(path)
    whole.lead_in_s = 2.5
    found = exported_stages(path, analysed, whole, Choices(), anonymous=False)
    assert {Marker(62.5, "Scored by AB", 30), Marker(72.5, "Arousal", 3)} <= set(found.markers)
    assert (found.start_s, found.by_model, found.hypnogram.stages[2]) == (2.5, True, N1)


def test_moved_lights_artefacts_and_edited_detections_reach_the_figures(path, history):
    def figures():
        measures = Measures(history, reviewed(path, history))
        spindles = next(e for e in measures.events if (e.type, e.stage) == ("spindle", "N2"))
        epochs = measures.spectra[0].by_stage["N2"].epochs
        return measures.night.bed.start, epochs, len(spindles.events), spindles.minutes

    _, epochs, count, minutes = figures()
    [off] = [marker for marker in open_recording(path).markers if marker.text == "lights off"]
    spindles = [m for m in detected_markers(history, 300, 600) if m.text.startswith("Spindle")]
    edits = edits_by("AB", path, MarkerEdit((off,), (Marker(30.0, "lights off"),)))
    edits.add(MarkerEdit(removed=tuple(spindles[:2])))
    assert figures() == (1, epochs, count - 2, minutes)
    first, third = (Marker(m.time_s, "Spindle", 1.0) for m in (spindles[0], spindles[2]))
    edits.add(MarkerEdit(added=(first, third)))  # the third is there already
    assert figures() == (1, epochs, count - 1, minutes)
    rows = event_rows(Measures(history, reviewed(path, history)), None, simulated=True)
    assert [row[0] for row in rows if row[-1] == "person"] == [first.time_s, third.time_s]
    edits.add(MarkerEdit(added=(Marker(300.0, "Artefact", 60.0),)))
    assert figures()[1::2] == (epochs - 2, pytest.approx(minutes - 1))


def test_one_added_arousal_corrects_the_detectors_index_unless_scoring_was_blind(path, history):
    before = sum(event.type == "arousal" for event in events_of(history, reviewed(path, history)))
    edits = edits_by("AB", path, MarkerEdit(added=(Marker(400.0, "Arousal", 4.0),)))
    for model, found_by in (("N2", "corrected"), (None, "scorer")):
        edits.add(StageEdit(390, "N2", model))
        night = reviewed(path, history)
        assert Measures(history, night).arousals("scorer")[1] == found_by
    assert sum(event.type == "arousal" for event in events_of(history, night)) == before + 1


@pytest.mark.parametrize(("model", "found_by"), [("N2", "detector"), (None, "scorer")])
def test_an_added_arousal_does_not_become_the_nights_only_one_in_an_export(
    path, history, model, found_by
):
    arousal = MarkerEdit(added=(Marker(400.0, "Arousal", 4.0),))
    edits_by("AB", path, arousal, StageEdit(390, "N2", model))
    run("export", path, out := path.with_name("out.edf"), "--anonymous")
    night = reviewed(out, analyse(out, stage_only=True))
    assert Measures(history, night).arousals("scorer")[1] == found_by


def test_the_most_doubted_epochs_are_the_least_sure_and_those_with_no_answer():
    sure = np.array([0.9, np.nan, 0.4, 0.99, 0.6, 0.8])
    probabilities = np.column_stack([sure, *[(1 - sure) / 4] * 4])
    assert np.flatnonzero(most_doubted(probabilities, 0.4)).tolist() == [1, 2, 4]
