"""Staging and analysing whole nights, beside YASA, and how the cost grows."""

import logging
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import psutil

import monitor
from benchmarks.harness import NIGHT, Row, median_time, real_data, side_by_side
from monitor.files.edf.export import export_recording
from monitor.pipeline.core import Pipeline
from monitor.simulator.night import SimulatedNight

# What `analyze` gives for a scored night, but for the AR fits, arousals and the report.
YASA_SCRIPT = """
import sys, mne, numpy as np, pandas as pd, yasa
from scipy.signal import welch
path, out = sys.argv[1:]
raw = mne.io.read_raw_edf(path, preload=True, verbose=False)
notes = mne.read_annotations(path.replace("PSG", "Hypnogram"))
names = dict(zip("W1234R?", ["W", "N1", "N2", "N3", "N3", "REM", "UNS"]))
bouts = [names[text[-1]] for text in notes.description]
scored = yasa.Hypnogram(np.repeat(bouts, (notes.duration // 30).astype(int)).tolist(), scorer="a")
staged = yasa.SleepStaging(raw, eeg_name=raw.ch_names[0]).predict()
codes, rate = scored.upsample_to_data(raw), raw.info["sfreq"]
samples = raw.get_data(units="uV")[0]
spindles, waves = yasa.spindles_detect(raw, hypno=codes), yasa.sw_detect(raw, hypno=codes)
tables = {
    "statistics": pd.DataFrame([scored.sleep_statistics(), staged.sleep_statistics()]),
    "confusion": pd.crosstab(scored.hypno.to_numpy(), staged.hypno.to_numpy()),
    "transitions": scored.transition_matrix()[0],
    "bouts": scored.find_periods("0min"),
    "bands": yasa.bandpower(raw, hypno=codes, include=(0, 1, 2, 3, 4), relative=False),
    "spectra": pd.DataFrame([welch(samples[codes == s], rate, nperseg=512)[1] for s in range(5)]),
    "spindles": spindles.summary(grp_chan=True, grp_stage=True),
    "waves": waves.summary(grp_chan=True, grp_stage=True),
}
for name, table in tables.items():
    table.to_csv(f"{out}/yasa-{name}.csv")
"""


def run(quick: bool) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, path = Path(name), real_data(NIGHT)
        real = [*beside_yasa(path, quick), *whole_jobs(path, folder)] if path else []
        return [*real, *processes(folder, quick), *sizes(quick)]


def beside_yasa(path: Path, quick: bool) -> list[Row]:
    import mne
    import yasa

    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    raw = mne.io.read_raw_edf(path, preload=True, verbose=False)
    six_hours = raw.copy().crop(tmax=6 * 3600)

    def theirs(signal: mne.io.BaseRaw) -> object:
        return yasa.SleepStaging(signal, eeg_name=raw.ch_names[0]).predict()

    night = side_by_side(lambda: monitor.stage(raw), lambda: theirs(raw), repeats=3 if quick else 7)

    pipeline, seconds = Pipeline(monitor.Settings()), []
    for batch in monitor.open_recording(path).batches(1.0):
        start = time.perf_counter()
        reached_s = pipeline.push(batch).time_s
        seconds.append(time.perf_counter() - start)
        if reached_s >= 6 * 3600:
            break
    update, rerun = statistics.median(seconds[-600:]), median_time(lambda: theirs(six_hours), 3)
    return [
        Row("Staging the real night, warm", night[0], "s", "YASA", night[1]),
        Row("One second's update at hour six, whole pipeline", update, "s", "YASA", rerun),
    ]


def measure_process(*arguments: object) -> tuple[float, float]:
    """Return a Python process's seconds, and its peak memory in MB."""
    start, peak = time.perf_counter(), 0
    quiet = subprocess.DEVNULL
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=quiet, stderr=quiet)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.005)
    if process.returncode:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, peak / 1e6


def analyze(path: Path, folder: Path) -> tuple[float, float]:
    return measure_process("-m", "monitor", "analyze", path, "--out", folder, "--overwrite")


def whole_jobs(path: Path, folder: Path) -> list[Row]:
    turns = [
        (analyze(path, folder), measure_process("-c", YASA_SCRIPT, path, folder)) for _ in range(6)
    ]
    ours, theirs = np.median(turns[1:], axis=0)
    return [
        Row("`analyze`, the real night, whole process", ours[0], "s", "YASA", theirs[0]),
        Row("… its peak memory", ours[1], "MB", "YASA", theirs[1]),
    ]


def processes(folder: Path, quick: bool) -> list[Row]:
    helps = [measure_process("-m", "monitor", "--help")[0] for _ in range(5)]
    rows = [Row("`--help`", statistics.median(helps))]
    for hours in (0.72, 7.2) if quick else (7.2, 72):
        path = folder / f"{hours}.edf"
        export_recording(SimulatedNight(hours * 3600, seed=1), path)
        seconds, megabytes = analyze(path, folder)
        job = f"`analyze`, {hours:g} simulated hours of EEG, EOG, EMG, ECG and breathing"
        rows += [Row(job, seconds), Row("… its peak memory", megabytes, "MB")]
    return rows


def sizes(quick: bool) -> list[Row]:
    """The pipeline's cost for a second of simulated signal, in the steps of a live source."""
    rows = []
    for channels, rate, step in [(1, 250, 1), (8, 250, 10), (64, 500, 10), (512, 1000, 50)]:
        night = SimulatedNight(
            40 if quick else 90, rate=rate, eeg_channels=channels, physiology=False
        )
        batches = list(night.batches(step / rate))

        def play(batches: list = batches) -> None:
            pipeline = Pipeline(monitor.Settings())
            for batch in batches:
                pipeline.push(batch)

        job = f"The pipeline, {channels} × {rate} Hz in chunks of {step}"
        rows.append(Row(job, 100 * median_time(play, 3) / night.duration_s, "% of a core"))
    return rows
