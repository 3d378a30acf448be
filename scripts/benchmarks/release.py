"""Three whole jobs beside release 0.1.0, which is taken from git, in CPU time."""

import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

import monitor
from benchmarks.files import write_annotated
from benchmarks.harness import NIGHT, Row, real_data
from monitor.files.edf.export import export_recording

RELEASE, COMMIT = "0.1.0", "bb4821a"
ROOT = Path(__file__).resolve().parents[2]
RATE, PIECE_S = 256, 120

# Each prints its CPU seconds last. A command's count from the start of its process.
COMMAND = """
import atexit, runpy, time
atexit.register(lambda: print(time.process_time()))
runpy.run_module("monitor", run_name="__main__")
"""
CALLBACKS = """
import sys, time, monitor
monitor.run(sys.argv[1], lambda update: None, duration=400)
start = time.process_time()
monitor.run(sys.argv[1], lambda update: None)
print(time.process_time() - start)
"""


def run(quick: bool) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        minutes, notes = (10, 20_000) if quick else (60, 200_000)
        wide, noted = wide_night(folder, minutes), folder / "notes.edf"
        write_annotated(noted, notes)
        analyze = COMMAND, "analyze", wide, "--out", "out"
        jobs = {
            f"`analyze`, {minutes} simulated minutes of 256 channels": analyze,
            f"`info`, {notes:,} annotations": (COMMAND, "info", noted),
        }
        if night := real_data(NIGHT):
            jobs["`monitor.run` on the real night, a callback each hop"] = CALLBACKS, night
        sources, rows = (ROOT, released_source(folder)), []
        for job, words in jobs.items():
            turns = [  # the first compiles, and is left out
                [cpu_seconds(source, folder, *words) for source in sources]
                for _ in range(2 if quick else 4)
            ]
            ours, theirs = map(statistics.median, zip(*turns[1:], strict=True))
            rows.append(Row(f"{job}: CPU time", ours, peer=RELEASE, theirs=theirs))
        return rows


def released_source(folder: Path) -> Path:
    archive = folder / "release.tar"
    subprocess.run(["git", "archive", "-o", archive, COMMIT, "monitor"], cwd=ROOT, check=True)
    with tarfile.open(archive) as files:
        files.extractall(folder / RELEASE, filter="data")
    return folder / RELEASE


def cpu_seconds(source: Path, folder: Path, *words: object) -> float:
    """Run a script on one source tree, in an empty folder."""
    with tempfile.TemporaryDirectory(dir=folder) as empty:
        printed = subprocess.check_output(
            [sys.executable, "-c", *map(str, words)],
            cwd=empty,
            env=os.environ | {"PYTHONPATH": str(source)},
            stderr=subprocess.DEVNULL,
        )
    return float(printed.split()[-1])


def wide_night(folder: Path, minutes: int) -> Path:
    """Repeat a piece of deep sleep with its channels turned round, as all of it is slow to make."""
    piece = monitor.SimulatedNight(
        PIECE_S, rate=RATE, eeg_channels=256, stages=["N2", "N3"], physiology=False
    )
    samples = np.concatenate([batch.chunks[0].samples for batch in piece.batches(30)], dtype="f4")
    turned = [np.roll(samples, turn, axis=1) for turn in range(60 * minutes // PIECE_S)]
    labels = [channel.label for channel in piece.streams[0].channels]
    path = folder / "wide.edf"
    export_recording(monitor.ArrayRecording(np.concatenate(turned), RATE, labels, "uV"), path)
    return path
