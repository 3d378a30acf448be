import gzip
from pathlib import Path

import numpy as np
import pytest

from monitor.errors import InputError
from monitor.settings import Settings
from monitor.sleep.staging.model import Model
from monitor.training import evaluation
from monitor.training.measure_tables import read_measure_table
from monitor.training.nights import ScoredNight, read_nights
from monitor.training.subjects import subjects_of
from tests.training import scored


@pytest.mark.parametrize(
    ("names", "groups"),
    [
        ("SC400_1.measures.csv.gz sc400_2.MEASURES.CSV SC401_1.measures.csv", "aab"),
        ("SC4001E0-PSG.edf SC4002E0-PSG.edf SC400_1.measures.csv SC4011E0-PSG.edf", "aaab"),
        ("sub-01_ses-1_eeg.edf sub-01_ses-2_eeg.edf sub-02_ses-1_eeg.edf", "aab"),
        ("ann_1.edf Ann_2.edf ann-night3-PSG.edf ann_2026-03-01.xdf bob_1.edf", "aaaab"),
        ("patient_01.edf patient_02.edf patient_02_2.edf P3N1.edf P3N2.edf", "abbcc"),
        ("ucddb018-PSG.edf ucddb019-PSG.edf", "ab"),
        ("ann/night1.edf ann/night2.edf bob/night1.edf cy/psg.edf", "aabc"),
        ("night1.edf night2.edf", "ab"),
    ],
)
def test_the_nights_of_a_subject_are_recognised(names, groups):
    found = subjects_of([Path(name) for name in names.split()])
    assert [found.index(name) for name in found] == [groups.index(group) for group in groups]


def by_stage(text):
    header, *rows = text.splitlines()
    return "\n".join([header, *sorted(rows, key=lambda row: row.split(",")[1])])


@pytest.mark.parametrize(
    "resave",
    [
        str,
        str.upper,
        str.lower,
        by_stage,
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "\ufeffMy night\n\n" + text.replace(",", "\t").replace("\n", "\r\n\r\n"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, resave):
    path = tmp_path / "a.measures.csv.gz"
    path.write_bytes(gzip.compress(resave(scored.table_text()).encode()))
    measures, stages = read_measure_table(path)
    np.testing.assert_allclose(measures, scored.night(0).measures[:, 0])
    assert np.array_equal(stages, scored.STAGES)


def test_flat_and_incomplete_epochs_are_masked(tmp_path):
    path = tmp_path / "a.measures.csv"
    extra = ["9000,W" + ",0" * 19, "9030,W" + ",1e-30" * 19, "9060,?" + ",1" * 18 + ","]
    path.write_text(scored.table_text() + "\n".join(extra) + "\n")
    measures, stages = read_measure_table(path)
    assert np.isnan(measures[-3:]).all() and stages[-3:].tolist() == [0, 0, -1]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: gzip.compress(text.replace(b"edge_95", b"edge")), "lacks the column edge_95"),
        (lambda text: gzip.compress(text.replace(b",REM,", b",4,")), "'4' is not a stage"),
        (lambda text: gzip.compress(text)[:900], "cut off"),
    ],
)
def test_a_bad_table_is_refused_with_its_name_and_the_cause(tmp_path, spoil, message):
    path = tmp_path / "a.measures.csv.gz"
    path.write_bytes(spoil(scored.table_text().encode()))
    with pytest.raises(InputError, match=rf"a\.measures\.csv\.gz: .*{message}"):
        read_measure_table(path)


def test_a_folder_gives_tables_and_recordings_once_and_tells_what_it_left_out(tmp_path):
    (tmp_path / "ann.csv").write_text(scored.table_text())
    recording = scored.write_recording(tmp_path, "bob")
    scored.write_recording(tmp_path, "cy", scored=False)
    told = []

    ann, bob = read_nights([tmp_path, recording], Settings(), told.append)

    assert (ann.subject, bob.subject) == ("ann", "bob")
    np.testing.assert_allclose(bob.measures[..., :12], ann.measures[..., :12], rtol=0.01)
    assert any("cy-PSG.edf has no hypnogram" in line for line in told)


@pytest.mark.parametrize(
    ("how", "message"), [({"scored": False}, "no hypnogram"), ({"rate": 20}, "too slow")]
)
def test_a_recording_that_cannot_be_scored_says_why(tmp_path, how, message):
    with pytest.raises(InputError, match=message):
        read_nights([scored.write_recording(tmp_path, "ann", **how)], Settings(), print)


def nights_of(subjects):
    return [ScoredNight(subject, np.empty((0, 1, 19)), np.empty(0)) for subject in subjects]


def test_folds_take_every_nth_subject_with_all_their_nights():
    folds = evaluation.split(nights_of("eabbcda"), 2)
    assert [[night.subject for night in fold.unseen] for fold in folds] == [[*"eaca"], [*"bbd"]]
    assert [[night.subject for night in fold.taught] for fold in folds] == [[*"bbd"], [*"eaca"]]
    with pytest.raises(InputError, match="3 folds of 2 subject"):
        evaluation.split(nights_of("aab"), 3)


def test_a_subject_that_the_starting_model_knows_is_never_held_out():
    nights = nights_of("abc")
    base = Model({}, frozenset(nights[0].fingerprints))
    assert evaluation.subjects(evaluation.hold_out(nights, 5, base).unseen) == ["b"]
    assert evaluation.hold_out(nights[:1], 5, None) is None


def test_a_renamed_night_is_known_by_its_hypnogram():
    stages = np.random.default_rng(0).integers(5, size=100)
    taught, renamed = (ScoredNight(name, np.empty(0), stages) for name in "ab")
    assert renamed.seen_by(Model({}, frozenset(taught.fingerprints)))
