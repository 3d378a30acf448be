"""What the `check_` scripts share: reading the folder of docs/data.md, and printing a table."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from monitor import open_recording
from monitor.files.scoring.hypnograms import read_hypnogram
from monitor.pipeline.recording import Recording

NIGHT = "night/ucddb018-PSG.edf"
HALF_HOURS = "spindles/*-PSG.edf"
UCD_RATE = 128
"""Of the night, and of the other patients' epochs."""
READ_S = 600.0


def command_line(description: str | None) -> argparse.ArgumentParser:
    """Return a parser that takes the folder as `data`."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder of scored sleep: see docs/data.md")
    return parser


def files(folder: Path, pattern: str) -> list[Path]:
    """Return the files that match, in order. With none there is nothing to measure, so exit."""
    if not (found := sorted(folder.glob(pattern))):
        raise SystemExit(f"{folder} has no {pattern}; docs/data.md says what it must hold.")
    return found


def scored(path: Path) -> tuple[Recording, np.ndarray]:
    """Return an `X-PSG.edf`, and its scorer's stages."""
    hypnogram = path.with_name(path.name.replace("-PSG", "-Hypnogram"))
    return open_recording(path), read_hypnogram(hypnogram).stages


def ucd_night(folder: Path) -> tuple[Recording, np.ndarray]:
    return scored(*files(folder, NIGHT))


def first_channel(recording: Recording) -> np.ndarray:
    return np.concatenate([batch.chunks[0].samples[:, 0] for batch in recording.batches(READ_S)])


def patients(folder: Path) -> Iterator[dict[str, np.ndarray]]:
    """Yield each patient's `epoch`, `stage`, `rejected` and `samples` in µV, in order of time."""
    for path in files(folder, "wake_and_n3/*.npz"):
        with np.load(path) as arrays:
            order = np.argsort(arrays["epoch"])
            columns = {name: arrays[name][order] for name in ("epoch", "stage", "rejected")}
            yield columns | {"samples": arrays["quarter_uv"][order] / 4}


def print_row(*cells: object) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)
