"""Jobs with no peer, each at two sizes: the report, export, seeking, MNE's formats, training."""

import importlib.util
import tempfile
import time
from functools import partial
from pathlib import Path

import mne
import numpy as np

import monitor
from benchmarks.harness import Row, median_time, real_data
from monitor.files.edf.export import export_recording
from monitor.history.night import History
from monitor.report.page import write_report
from monitor.session.offline import analyse
from monitor.session.opening import open_night


def run(quick: bool) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        sizes = (0.2, 1) if quick else (1, 8)
        rows = [row for hours in sizes for row in on_a_night(Path(folder), hours)]
    if importlib.util.find_spec("jax") and (tables := real_data("cassette")):
        rows += training(tables, quick)
    return rows


def on_a_night(folder: Path, hours: float) -> list[Row]:
    path, settings = folder / f"{hours}.edf", monitor.Settings()
    export_recording(monitor.SimulatedNight(hours * 3600, seed=2), path)
    night = monitor.open_recording(path)
    export = partial(export_recording, night, folder / "copy.bdf", overwrite=True)
    report = partial(write_report, folder / "report.html", analyse(night), overwrite=True)
    about = {"name": "", "start_time": None, "settings": settings, "origin": "simulated"}

    fif = folder / f"{hours}_raw.fif"
    samples = np.random.default_rng(0).normal(0, 2e-5, (8, round(hours * 3600 * 256)))
    raw = mne.io.RawArray(samples, mne.create_info(8, 256, "eeg"), verbose=False)
    raw.save(fif, verbose=False)

    def read_fif() -> int:
        return sum(1 for _ in monitor.open_recording(fif).batches(600))

    def play() -> None:
        open_night(night, history=History()).analysis.complete()

    return [
        Row(f"The report, {hours:g} simulated hours", median_time(lambda: report(**about), 1)),
        Row(f"Export to BDF, {hours:g} h", median_time(export, 1)),
        Row(f"Fill in a file behind the window, {hours:g} h", median_time(play, 1)),
        Row(f"Read FIF, {hours:g} h, 8 × 256 Hz", median_time(read_fif, 1)),
    ]


def training(tables: Path, quick: bool) -> list[Row]:
    from monitor.training.nights import read_nights
    from monitor.training.recipe import fit_models

    nights, rows = read_nights([tables], monitor.Settings(), print), []
    for count in (12,) if quick else (12, len(nights)):
        start = time.perf_counter()
        fit_models([nights[:count]])
        rows.append(Row(f"Training on {count} nights, on every core", time.perf_counter() - start))
    return rows
