import csv
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import edfio
import numpy as np
import pytest

import monitor
from monitor.report.cohort import Cohort
from monitor.report.measures import COLUMNS
from monitor.session.analysis import OUTPUTS, Job, run_job, run_jobs, unique_stems
from monitor.session.choices import Choices
from monitor.session.stored import StoredNight
from monitor.settings import Rule, Settings
from monitor.simulator.demo import demo_path
from tests.commands import COMMAND, sleep_monitor
from tests.lsl.senders import wait_for
from tests.nights import eeg


def write_night(path, seconds=125, label="C4-M1", note="turned over"):
    lead = edfio.EdfSignal(eeg(seconds)[:, 0], 200, label=label, physical_dimension="uV")
    patient = edfio.Patient(name="Private_Name", birthdate=np.datetime64("1961-03-04").item())
    edfio.Edf([lead], patient=patient, annotations=[edfio.EdfAnnotation(1, None, note)]).write(path)
    return path


def analyse(path, out, settings=None, **options):
    return run_job(Job(path, out, path.stem, Choices.of(settings), **options))


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_tables_hold_the_live_answers(tmp_path):
    path, updates = write_night(tmp_path / "a.edf"), []
    monitor.run(path, updates.append)
    live = {update.time_s: update for update in updates}
    assert analyse(path, tmp_path).summary
    epochs, fits = rows(tmp_path / "a.hypnogram.csv"), rows(tmp_path / "a.fits.csv")
    assert [row["onset_s"] for row in epochs] == ["0", "30", "60", "90"]
    for row in epochs:
        update = live[int(row["onset_s"]) + 30]
        assert row["stage"] == update.stage
        assert float(row["p_N2"]) == pytest.approx(update.probabilities["N2"], abs=1e-5)
    assert [float(row["time_s"]) for row in fits] == list(range(5, 126, 5))
    for row in fits:
        channel = live[float(row["time_s"])].channels[row["channel"]]
        expected = [channel.coefficients[5], channel.coefficient_std[0], channel.noise_std]
        assert [float(row[key]) for key in ("b6", "b1_std", "noise_std")] == pytest.approx(expected)


def test_a_fit_is_listed_at_its_own_time_when_the_hop_does_not_divide_five_seconds(tmp_path):
    analyse(write_night(tmp_path / "a.edf", 30), tmp_path, Settings(hop=7))
    assert [float(row["time_s"]) for row in rows(tmp_path / "a.fits.csv")] == [5, 12, 19, 26]


def test_users_text_stays_text_and_the_patient_stays_private(tmp_path):
    path = write_night(tmp_path / "=a.edf", label="=EEG <i>C4", note="<script>x</script>")
    Cohort(tmp_path).add("=a", analyse(path, tmp_path).summary)
    assert rows(tmp_path / "summary.csv")[0]["night"] == "'=a"
    assert rows(tmp_path / "band_power.csv")[0]["channel"] == "'=EEG <i>C4"
    assert rows(tmp_path / "=a.fits.csv")[0]["channel"] == "'=EEG <i>C4"
    page = (tmp_path / "=a.report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;x" in page and "<script" not in page and "<i>C4" not in page
    assert not re.search("Private|MAR-1961|1961-03", page)
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_a_picked_moment_is_refitted_robustly_with_its_rhythm(tmp_path):
    samples = eeg(40, 100)[:, 0] + 15 * np.sin(2 * np.pi * 11 * np.arange(4000) / 100)
    samples[[1700, 1800, 1900]] += 300
    edfio.Edf([edfio.EdfSignal(samples, 100, label="C4", physical_dimension="uV")]).write(
        tmp_path / "a.edf"
    )
    assert analyse(tmp_path / "a.edf", tmp_path, Settings(mains="off"), inspect_s=(20, 99)).summary
    page = (tmp_path / "a.report.html").read_text(encoding="utf-8")
    assert 3 <= int(re.search(r"discounted (\d+) of 500", page)[1]) < 15
    assert float(re.search(r"Steady rhythms: ([\d.]+) Hz", page)[1]) == pytest.approx(11, abs=0.1)
    assert "The recording ends before this" in page


def test_a_file_cut_short_is_analysed_and_replayed_with_a_notice(tmp_path):
    path = write_night(tmp_path / "a.edf", 70)
    path.write_bytes(path.read_bytes()[:-3000])
    (notice,) = monitor.open_recording(path).notices
    assert f"a.edf: {notice}" in analyse(path, tmp_path).messages
    assert next(StoredNight(path).batches(30)).notices == (notice,)


def test_results_are_replaced_only_when_asked(tmp_path):
    path, report = write_night(tmp_path / "a.edf", 40), tmp_path / "a.report.html"
    report.write_text("mine")
    assert "--overwrite" in analyse(path, tmp_path).messages[0]
    assert report.read_text() == "mine" and not (tmp_path / "a.fits.csv").exists()
    assert analyse(path, tmp_path, overwrite=True).summary
    assert "Sleep report" in report.read_text(encoding="utf-8")


def test_a_failure_while_writing_leaves_nothing(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("monitor.report.night_tables.write_fits", full_disk)
    outcome = analyse(write_night(tmp_path / "a.edf", 40), tmp_path / "out")
    assert "No space" in outcome.messages[0]
    assert not list((tmp_path / "out").iterdir())


@pytest.fixture
def ctrl_c():
    """A shell's background job ignores Ctrl-C, and so would its children."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_while_results_are_being_named_does_not_part_them(tmp_path, monkeypatch, ctrl_c):
    rename = Path.replace

    def interrupted(source, target):
        rename(source, target)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Path, "replace", interrupted)
    assert analyse(write_night(tmp_path / "a.edf", 40), tmp_path / "out").summary
    assert len(list((tmp_path / "out").iterdir())) == len(OUTPUTS)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_leaves_whole_nights_that_are_all_in_the_summary(tmp_path, ctrl_c):
    out = tmp_path / "out"
    first = shutil.copy(demo_path(), tmp_path / "0.edf")
    for index in range(1, 30):
        (tmp_path / f"{index}.edf").hardlink_to(first)  # symbolic links would all be one night
    command = [*COMMAND, "analyze", *tmp_path.iterdir(), "--out", out, "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if b".edf: Staging" in line)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    nights = {row["night"] for row in rows(out / "summary.csv")}
    assert process.returncode == 130 and 0 < len(nights) < 30
    expected = {f"{night}.{name}" for night in nights for name in OUTPUTS}
    expected |= {f"{table}.csv" for table in COLUMNS}
    assert {path.name for path in out.iterdir()} == expected


def test_ctrl_c_while_an_outcome_is_being_dealt_with_loses_no_other(tmp_path, ctrl_c):
    path, out, reported = write_night(tmp_path / "a.edf", 7), tmp_path / "out", set()
    with pytest.raises(KeyboardInterrupt):
        for outcome in run_jobs([Job(path, out, stem, Choices()) for stem in "ab"], 2, float):
            if not reported:
                wait_for(lambda: len(list(out.glob("?.report.html"))) == 2)
                signal.raise_signal(signal.SIGINT)
            reported.add(outcome.job.stem)
    assert reported == {"a", "b"}


@pytest.mark.parametrize("seconds", [1, 7])
def test_a_recording_too_short_to_stage_still_gets_a_report(tmp_path, seconds):
    assert analyse(write_night(tmp_path / "a.edf", seconds), tmp_path).summary
    assert "No epoch has a stage" in (tmp_path / "a.report.html").read_text(encoding="utf-8")


def test_the_demo_report_has_every_section_and_the_triggers_record(tmp_path):
    settings = Settings(rules=(Rule(stage="N3"),), stage_channels=("C4",))
    assert analyse(demo_path(), tmp_path, settings).summary
    page = (tmp_path / "simulated-PSG.report.html").read_text(encoding="utf-8")
    for title in ("Simulated data", "Smoothed hypnogram", "AR spectrogram", "Noise level", "Kappa"):
        assert title in page
    for title in ("States found", "Heart rate", "Breathing rate", "Coupling", "Responses"):
        assert f"<h2>{title}" in page
    starts = [
        row for row in rows(tmp_path / "simulated-PSG.triggers.csv") if row["action"] == "start"
    ]
    assert starts and all(row["stage"] == "N3" and row["sample"] in page for row in starts)


def test_files_of_one_name_get_results_of_their_own():
    paths = [Path(name) for name in ("x/a.edf", "y/a.edf", "y/a.xdf", "y/b.edf")]
    assert unique_stems(paths) == ["x-a", "y-a.edf", "y-a.xdf", "b"]


def test_one_bad_file_does_not_stop_a_batch_on_several_cores(tmp_path):
    nights, out = tmp_path / "nights", tmp_path / "out"
    nights.mkdir()
    shutil.copy(write_night(nights / "a.edf", 65), nights / "c.edf")
    (nights / "b.edf").write_text("not a recording")
    done = sleep_monitor("analyze", nights, "--out", out, "--jobs", 2, status=1)
    assert re.search(r"Error: .*b\.edf", done.stderr) and "Traceback" not in done.stderr
    assert [row["night"] for row in rows(out / "summary.csv")] == ["a", "c"]
    assert (out / "a.fits.csv").read_bytes() == (out / "c.fits.csv").read_bytes()


def test_every_real_file_is_analysed_or_explained(shared, tmp_path):
    refused = {}
    for path in sorted((shared / "files").glob("*/*")):
        if path.suffix not in (".eeg", ".vmrk"):
            job = Job(path, tmp_path, path.name, Choices())
            if not (outcome := run_job(job)).summary:
                refused[path.name] = outcome.messages[0]
    assert set(refused) == {"SC4001EC-Hypnogram.edf", "mind_monitor.csv"}, refused
    assert not any("Error(" in message for message in refused.values())
