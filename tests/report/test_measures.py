import csv
import re
import shutil
from dataclasses import replace
from pathlib import Path

import edfio
import numpy as np
import pytest
from scipy import signal
from typer.testing import CliRunner

import monitor
from monitor.cli.main import build_app
from monitor.errors import InputError
from monitor.files.scoring.hypnograms import read_hypnogram, read_scoring
from monitor.history.night import History
from monitor.history.review import review
from monitor.report.measures import COLUMNS, Measures
from monitor.sleep.events.event import SleepEvent
from monitor.sleep.events.search import Searched
from monitor.sleep.scoring import Scoring, Span
from monitor.sleep.stages import Hypnogram
from monitor.sleep.staging.model import load_model
from monitor.training.subjects import participants_of
from tests.nights import eeg

RATE = 200
SCORED = np.repeat(["W", "N2", "N3", "REM", "W"], [6, 20, 14, 4, 2])
FLAT, ARTEFACT = 10, 12  # epochs of N2


def write_night(path, scored=True):
    samples = eeg(30 * len(SCORED))[:, 0].reshape(len(SCORED), -1)
    slow_wave = 40 * np.sin(2 * np.pi * 1.125 * np.arange(samples.size) / RATE)
    samples += slow_wave.reshape(samples.shape) * (SCORED == "N3")[:, None]
    samples[FLAT, 1000:4000] = samples[FLAT, 1000]
    lead = edfio.EdfSignal(samples.ravel(), RATE, label="C4-M1", physical_dimension="uV")
    edfio.Edf([lead]).write(path)
    rows = [(30 * epoch, 30, stage) for epoch, stage in enumerate(SCORED)]
    rows += [(60, 0, "Lights off"), (30 * ARTEFACT + 5, 2, "Artefact")]
    rows += [(onset, 5, "Arousal") for onset in (70, 250, 500)]
    if scored:
        lines = ["onset,duration,event", *(",".join(map(str, row)) for row in rows)]
        path.with_suffix(".csv").write_text("\n".join(lines))
    return samples


def analyze(*arguments):
    arguments = ["analyze", *map(str, arguments), "--jobs", "1"]
    return CliRunner().invoke(build_app(["analyze", "info"]), arguments, catch_exceptions=False)


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    path = tmp_path_factory.mktemp("scored") / "P07_night2.edf"
    samples = write_night(path)
    night = monitor.stage(path, stages="scorer")
    return path, samples, night, night.to_pandas()


def test_the_statistics_are_the_scorers_from_lights_off(scored):
    (summary,) = scored[3]["summary"].to_dict("records")
    assert (summary["stages_from"], summary["arousals_from"]) == ("scorer", "scorer")
    assert (summary["time_in_bed_min"], summary["sleep_latency_min"]) == (22, 2)
    assert summary["arousal_index"] == pytest.approx(2 / (19 / 60))
    assert set(scored[3]["statistics"].stages_from) == {"scorer", "model"}


def test_spectra_equal_scipys_on_the_clean_epochs(scored):
    _, samples, _, tables = scored
    chosen = np.setdiff1d(np.flatnonzero(SCORED == "N2"), [FLAT, ARTEFACT])
    hertz, density = signal.welch(samples[chosen], RATE, nperseg=4 * RATE)
    ours = tables["spectra"].query("stage == 'N2'")
    assert set(ours.epochs) == {len(chosen)}
    expected = density.mean(axis=0)[(hertz >= 0.5) & (hertz <= 40)]
    np.testing.assert_allclose(ours.density_uv2_per_hz, expected, rtol=0.08)
    (cycle,) = tables["slow_wave_activity"].to_dict("records")
    delta = tables["band_power"].query("band == 'delta'").set_index("stage").absolute_uv2
    band = (hertz >= 0.5) & (hertz <= 4)
    deep = signal.welch(samples[SCORED == "N3"], RATE, nperseg=4 * RATE)[1].mean(axis=0)
    assert delta["N3"] == pytest.approx(np.trapezoid(deep[band], hertz[band]), rel=0.02)
    assert cycle["absolute_uv2"] == pytest.approx((18 * delta["N2"] + 14 * delta["N3"]) / 32)


@pytest.mark.filterwarnings("ignore")
def test_band_powers_equal_yasas_and_its_files_are_read(scored, tmp_path):
    yasa = pytest.importorskip("yasa", reason="YASA is in the `peers` dependency group")
    _, samples, night, tables = scored
    ours = tables["band_power"].query("stage == 'N3'")
    welch = {"average": "mean", "window": "hann"}
    for column, relative in (("absolute_uv2", False), ("relative", True)):
        deep = samples[SCORED == "N3"].ravel()
        theirs = yasa.bandpower(deep, RATE, relative=relative, welch_kwargs=welch)
        np.testing.assert_allclose(ours[column], theirs.iloc[0, :6].astype(float), rtol=0.04)
    hypnogram = night.to_yasa()
    assert (hypnogram.sleep_statistics()["TST"], hypnogram.scorer) == (19, "scorer")
    hypnogram.to_json(tmp_path / "a.json")
    hypnogram.as_events().to_csv(tmp_path / "a.csv")
    for name in ("a.json", "a.csv"):
        np.testing.assert_array_equal(read_hypnogram(tmp_path / name).stages, night.stages)


def test_mne_takes_the_annotations_and_its_files_are_read(scored, tmp_path):
    annotations = scored[2].to_mne()
    found = set(zip(annotations.onset, annotations.duration, annotations.description, strict=True))
    assert {(180, 600, "Sleep stage N2"), (250, 5, "Arousal"), (60, 0, "Lights off")} <= found
    annotations.save(tmp_path / "a.txt")
    np.testing.assert_array_equal(read_hypnogram(tmp_path / "a.txt").stages, scored[2].stages)


def test_every_table_says_whose_stages_it_uses(scored, tmp_path):
    for whose, option in (("scorer", []), ("model", ["--stages", "model", "--overwrite"])):
        assert analyze(scored[0], "--out", tmp_path, *option).exit_code == 0
        for name in ("summary", "bouts", "transitions", "band_power"):
            said = {
                (row["participant"], row["stages_from"]) for row in rows(tmp_path / f"{name}.csv")
            }
            assert said == {("P07", whose)}
        (summary,) = rows(tmp_path / "summary.csv")
        assert bool(summary["total_sleep_min_low"]) == (whose == "model")
    page = (tmp_path / "P07_night2.report.html").read_text(encoding="utf-8")
    assert "<th>Scorer</th><th>Model</th><th>Likely range</th>" in page
    ranged = {row["figure"] for row in rows(tmp_path / "statistics.csv") if row["low"]}
    assert "total_sleep_min" in ranged
    for count in ("awakenings", "stage_changes", "cycles"):
        assert count not in ranged and f"{count}_low" not in summary
    assert re.search(r'>Awakenings</td>\s*(<td>\d+</td>){2}<td class="muted"></td>', page)


def test_a_night_that_is_analysed_again_keeps_its_cells_in_added_columns(scored, tmp_path):
    summary = tmp_path / "summary.csv"
    summary.write_text("night,total_sleep_min,format_version,group\nP07_night2,1,1,control\n")
    assert analyze(scored[0], "--out", tmp_path).exit_code == 0
    assert [(row["total_sleep_min"], row["group"]) for row in rows(summary)] == [
        ("19.0", "control")
    ]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("library", ["mne", "yasa"])
def test_the_models_stages_saved_by_another_library_are_no_scorers(scored, tmp_path, library):
    pytest.importorskip(library)
    night = replace(scored[2], whose="model")
    path = shutil.copy(scored[0], tmp_path / "n.edf")
    if library == "mne":
        night.to_mne().save(tmp_path / "n_annotations.txt")
    else:
        night.to_yasa().to_json(tmp_path / "n_hypno.json")
    found = read_scoring(path, night.recording)
    assert found.hypnogram is None and "a model's" in found.notices[0]


def test_mne_is_told_which_epochs_of_a_corrected_night_are_a_persons(scored):
    edits = Scoring(Hypnogram(np.array([-1, 2])), corrects_model=True, editor="AB", edited={1})
    found = replace(scored[2], scoring=edits).to_mne()
    said = set(zip(found.onset, found.duration, found.description, strict=True))
    assert {(0, 0, "Stages by sleep-monitor"), (30, 30, "Scored by AB")} <= said


def test_a_missing_or_unreadable_scoring_is_an_error(tmp_path):
    write_night(tmp_path / "a.edf", scored=False)
    with pytest.raises(InputError, match="no scorer"):
        monitor.stage(tmp_path / "a.edf", stages="scorer")
    (tmp_path / "a.txt").write_text("4\n" * len(SCORED))
    done = analyze(tmp_path / "a.edf", "--out", tmp_path / "out")
    assert done.exit_code == 1 and "--legend" in done.stderr
    assert rows(tmp_path / "out" / "summary.csv")[0]["stages_from"] == "model"


def test_an_open_summary_of_format_1_loses_no_row(scored, tmp_path, monkeypatch):
    summary, rename = tmp_path / "summary.csv", Path.replace
    summary.write_text("night,total_sleep_min,format_version,group\nold,400.5,1,control\n")

    def locked(source, target):
        if target == summary:
            raise PermissionError(13, "Access is denied")
        return rename(source, target)

    with monkeypatch.context() as excel:
        excel.setattr(Path, "replace", locked)
        done = analyze(scored[0], "--out", tmp_path)
    assert done.exit_code == 0 and "summary.pending.csv" in done.stderr
    assert analyze(scored[0], "--out", tmp_path).exit_code == 1  # the night is not analysed again
    wanted = ("night", "total_sleep_min", "stages_from", "group")
    assert [tuple(row[name] for name in wanted) for row in rows(summary)] == [
        ("P07_night2", "19.0", "scorer", ""),
        ("old", "400.5", "model", "control"),
    ]
    assert not list(tmp_path.glob("*pending*"))


def test_a_users_own_file_is_never_taken_for_a_table(scored, tmp_path):
    assert "cycles" in COLUMNS
    (tmp_path / "cycles.csv").write_text("mine\n")
    with pytest.raises(InputError, match="change --out"):
        analyze(scored[0], "--out", tmp_path)


def test_participants_come_from_names_or_folders():
    names = ["x/SC4001E0-PSG.edf", "x/P07_night2.edf", "Ann/recording.edf", "Bo/recording.edf"]
    assert participants_of(list(map(Path, names))) == ["SC400", "P07", "Ann", "Bo"]


def test_a_staged_derivation_has_band_powers_of_its_own():
    lead, common = eeg(90, channels=2).T
    recording = monitor.ArrayRecording(
        np.c_[lead + 3 * common, 3 * common], RATE, ["C3", "M2"], "uV"
    )
    alone = monitor.ArrayRecording(lead, RATE, ["C3-M2"], "uV")
    derived, expected = (
        monitor.stage(each).to_pandas()["band_power"].query("channel == 'C3-M2'").absolute_uv2
        for each in (recording, alone)
    )
    assert expected.notna().any()
    np.testing.assert_allclose(derived, expected, rtol=1e-3)


def test_densities_are_of_searched_seconds_outside_artefacts():
    history = History()
    history.duration_s = 120.0
    for kind, channel in (("spindle", "C3"), ("arousal", "")):
        history.searched.add(Searched(kind, channel, 0, np.arange(120) >= 15))
    spindles = [(20, 12.0, 170.0), (40, 14.0, -170.0), (52, 11.0, 0.0), (100, 13.0, None)]
    history.records["events"] = [
        SleepEvent(at + 2, "spindle", at, 1, "C3", frequency_hz=hertz, slow_wave_phase_deg=phase)
        for at, hertz, phase in spindles
    ] + [SleepEvent(110, "arousal", 105, 4, "C3")]
    scoring = Scoring(Hypnogram(np.array([2, 2, 2, 3])), artefacts=(Span(45, 60),))
    measures = Measures(history, review(history, load_model(), scoring))
    light, deep = (each for each in measures.events if each.type == "spindle")
    assert (light.stage, light.minutes, light.density, deep.density) == ("N2", 1, 2, 2)
    assert light.mean("frequency_hz") == 13
    assert abs(light.mean("slow_wave_phase_deg")) == pytest.approx(180)
    assert measures.arousals("scorer") == (pytest.approx(60 / 1.5), "detector")


def test_the_real_nights_figures_and_band_powers(shared):
    path = shared / "sleep/night/ucddb018-PSG.edf"
    night = monitor.stage(path, stages="scorer")
    assert (night.statistics.sleep_latency, night.statistics.total_sleep) == (97, 247)
    epochs = edfio.read_edf(path).signals[0].data.reshape(-1, 30 * 128)
    history = night.analyse()
    good = (history.quality(list(history.channels), 0, 30 * len(epochs)) == 0).reshape(-1, 30)
    hertz, density = signal.welch(epochs[good.all(axis=1) & (night.stages == 3)], 128, nperseg=512)
    for row in night.to_pandas()["band_power"].query("stage == 'N3'").itertuples():
        band = (hertz >= row.low_hz) & (hertz <= row.high_hz)
        expected = np.trapezoid(density.mean(axis=0)[band], hertz[band])
        assert row.absolute_uv2 == pytest.approx(expected, rel=0.01)


def test_a_corrected_nights_summary_has_no_kappa_from_its_few_epochs(scored):
    edits = Scoring(Hypnogram(scored[2].stages[:12]), corrects_model=True)
    (summary,) = replace(scored[2], scoring=edits).to_pandas()["summary"].itertuples()
    assert summary.stages_from == "corrected" and np.isnan(summary.kappa_smoothed)
    assert scored[3]["summary"].kappa_smoothed.notna().all()
