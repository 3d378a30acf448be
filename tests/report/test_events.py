"""The events' table and report sections, from a night whose spindles sit on its slow waves."""

import csv
import re

import numpy as np
import pytest

import monitor
from monitor.history.events import densities
from monitor.session.analysis import Job, run_job
from monitor.session.choices import Choices
from monitor.session.offline import analyse
from monitor.sleep.events.coupling import SpindleCoupling
from tests.nights import eeg

RATE, LABEL = 100, "=C4<b>"
ONSETS_S = np.arange(45, 610, 10.0)


@pytest.fixture(scope="module")
def samples():
    """Every 10 s a slow wave of 1.25 s, with a spindle on its positive peak."""
    samples, time_s = eeg(615, RATE)[:, 0] / 2, np.arange(2 * RATE) / RATE
    wave = -70 * np.sin(2 * np.pi * 0.8 * time_s) * (time_s < 1.25)
    wave += 25 * np.sin(2 * np.pi * 13 * time_s) * np.exp(-0.5 * ((time_s - 0.94) / 0.2) ** 2)
    for first in (ONSETS_S * RATE).astype(int):
        samples[first : first + len(wave)] += wave
    return samples


@pytest.fixture(scope="module")
def results(samples, tmp_path_factory):
    import edfio

    folder = tmp_path_factory.mktemp("events")
    signal = edfio.EdfSignal(samples, RATE, label=f"EEG {LABEL}", physical_dimension="uV")
    scoring = [edfio.EdfAnnotation(0, 600, "Sleep stage 2")]
    edfio.Edf([signal], annotations=scoring).write(folder / "n.edf")
    run_job(Job(folder / "n.edf", folder, "n", Choices()))
    with (folder / "n.events.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file)), (folder / "n.report.html").read_text("utf-8")


def test_the_table_has_each_event_with_its_own_measures_and_the_scorers_stage(results):
    rows, _ = results
    spindles, waves = ([r for r in rows if r["type"] == kind] for kind in ("spindle", "slow_wave"))
    assert [float(r["trough_s"]) for r in waves] == pytest.approx(ONSETS_S + 0.31, abs=0.1)
    assert [float(r["peak_s"]) for r in spindles] == pytest.approx(ONSETS_S + 0.94, abs=0.15)
    assert {r["frequency_hz"] for r in waves} == {r["trough_s"] for r in spindles} == {""}
    assert [r["stage"] for r in waves] == ["N2"] * (len(waves) - 1) + ["?"]  # in a part of an epoch
    assert {(r["channel"], r["stages_from"]) for r in rows} == {(f"EEG {LABEL}", "scorer")}


def test_the_report_gives_the_densities_and_the_coupling(results):
    _, page = results
    cells = {
        row[0]: row[1:]
        for row in (re.findall("<td>(.*?)</td>", r) or [""] for r in page.split("<tr>"))
    }
    assert float(cells["Spindles a minute"][3]) == pytest.approx(6, abs=0.5)
    count, phase, strength, chance = cells["On a detected slow wave"][1:5]
    assert int(count) == len(ONSETS_S) - 1
    assert abs(float(phase.rstrip("°"))) < 20 and float(strength) > 0.9 and chance == "&lt; 0.001"
    assert "never been compared with a scorer" in page and LABEL not in page


def test_python_gets_the_same_events(samples, results):
    night = monitor.stage(monitor.ArrayRecording(samples, RATE, ["C4"], "uV"))
    assert night.to_pandas()["events"]["type"].tolist() == [row["type"] for row in results[0]]
    assert list(night.to_mne().description).count("Detected spindle@@C4") == len(ONSETS_S) - 1


def test_a_density_counts_only_the_seconds_that_were_searched(samples):
    broken = samples.copy()
    broken[130 * RATE : 160 * RATE] = broken[180 * RATE : 240 * RATE] = np.nan
    history = analyse(monitor.ArrayRecording(broken, RATE, ["C4"], "uV"), fits=False)
    found = densities(history, np.array([60, 120, 180, 240]))
    np.testing.assert_allclose(found["spindle"], [6, 6, np.nan], atol=0.5)


def test_the_rayleigh_test_is_calibrated():
    phases = np.random.default_rng(0).uniform(-180, 180, (2000, 15))
    chances = np.array([SpindleCoupling(row).rayleigh_p for row in phases])
    assert np.mean(chances < 0.05) == pytest.approx(0.05, abs=0.015)
