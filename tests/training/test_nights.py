import gzip
from pathlib import Path

import edfio
import numpy as np
import pytest

from monitor.errors import InputError
from monitor.settings import Settings
from monitor.simulator.night import SimulatedNight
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
    np.testing.assert_allclose(measures, scored.night(0).measured.eeg[:, 0])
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
    np.testing.assert_allclose(bob.measured.eeg[..., :12], ann.measured.eeg[..., :12], rtol=0.01)
    assert any("cy-PSG.edf has no hypnogram" in line for line in told)


@pytest.mark.parametrize(
    ("how", "message"), [({"scored": False}, "no hypnogram"), ({"rate": 20}, "too slow")]
)
def test_a_recording_that_cannot_be_scored_says_why(tmp_path, how, message):
    with pytest.raises(InputError, match=message):
        read_nights([scored.write_recording(tmp_path, "ann", **how)], Settings(), print)


def write_leads(path, rate, seconds=36 * 30):
    night = SimulatedNight(rate=100, eeg_channels=1, stages=scored.STAGES)
    chunks = [batch.chunks[0].samples for batch in night.batches(600)]
    samples = np.concatenate(chunks)[: 100 * seconds]
    samples[np.arange(len(samples)) % 3000 < 100, 2] *= 5  # a chin that never twitches is noise
    samples = samples[:: 100 // rate]
    labels = {1: "EOG horizontal", 2: "EMG submental"}
    signals = [
        edfio.EdfSignal(samples[:, column], rate, label=label, physical_dimension="uV")
        for column, label in labels.items()
    ]
    path.parent.mkdir(exist_ok=True)
    edfio.Edf(signals).write(path)


def test_leads_go_with_the_table_of_their_name_whether_cut_to_20_hz_or_not(tmp_path):
    scored.write_tables(tmp_path, 3)
    write_leads(tmp_path / "s0_1.LEADS.edf", 20)
    write_leads(tmp_path / "leads" / "S1_1.leads.edf", 100)
    write_leads(tmp_path / "S9_1.leads.edf", 20)
    told = []

    cut, whole, none = (n.measured.leads for n in read_nights([tmp_path], Settings(), told.append))

    assert np.isfinite(cut).mean() > 0.5 and np.isnan(none).all()
    assert np.nanmedian(abs(cut - whole)) < 0.1
    assert told == [
        f"{tmp_path / 'S9_1.leads.edf'} has no measure table of its name. It is left out."
    ]
    (alone,) = read_nights([tmp_path / "S0_1.measures.csv"], Settings(), print)
    np.testing.assert_equal(alone.measured.leads, cut)


def test_leads_of_another_length_than_their_table_are_refused(tmp_path):
    scored.write_tables(tmp_path, 1)
    write_leads(tmp_path / "S0_1.leads.edf", 20, seconds=600)
    with pytest.raises(InputError, match="lasts 20 epochs and its table has 36"):
        read_nights([tmp_path], Settings(), print)


def nights_of(subjects):
    return [ScoredNight(subject, None, np.empty(0)) for subject in subjects]


def test_folds_take_every_nth_subject_with_all_their_nights():
    folds = evaluation.split(nights_of("eabbcda"), 2)
    assert [[night.subject for night in fold.unseen] for fold in folds] == [[*"eaca"], [*"bbd"]]
    assert [[night.subject for night in fold.training] for fold in folds] == [[*"bbd"], [*"eaca"]]
    with pytest.raises(InputError, match="3 folds of 2 subject"):
        evaluation.split(nights_of("aab"), 3)


def test_a_subject_that_the_starting_model_knows_is_never_held_out():
    nights = nights_of("abc")
    base = Model({}, trained_on=frozenset(nights[0].fingerprints))
    assert evaluation.subjects(evaluation.hold_out(nights, 5, base).unseen) == ["b"]
    assert evaluation.hold_out(nights[:1], 5, None) is None


def test_a_renamed_night_is_known_by_its_hypnogram():
    stages = np.random.default_rng(0).integers(5, size=100)
    trained, renamed = (ScoredNight(name, None, stages) for name in "ab")
    assert renamed.seen_by(Model({}, trained_on=frozenset(trained.fingerprints)))
