"""Reading and writing simulated recordings, against edfio, MNE and pandas."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import edfio
import mne
import numpy as np
import pandas as pd

from benchmarks.harness import Row, side_by_side
from monitor.files.arrays import ArrayRecording
from monitor.files.edf.export import export_recording
from monitor.files.readers import open_recording

RATE, CHANNELS = 256, 8
LABELS = ["Fp1", "Fp2", "F3", "F4", "C3", "C4", "O1", "O2"]


def run(quick: bool) -> list[Row]:
    hours, repeats = (0.5, 1) if quick else (7, 3)
    samples = np.random.default_rng(0).normal(scale=20, size=(int(hours * 3600 * RATE), CHANNELS))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = _reading(folder / "one.edf", samples[:, :1], repeats)
        rows += _reading(folder / "all.edf", samples, repeats)
        rows += _reading(folder / "all.bdf", samples, repeats)
        rows += _writing(folder, samples, repeats)
        rows += _annotations(folder / "notes.edf", 8000 if quick else 200_000, repeats)
        return rows + _text(folder / "table.csv", samples[: len(samples) // 4], repeats)


def _size(samples: np.ndarray) -> str:
    return f"{len(samples) / RATE / 3600:.2g} h, {samples.shape[1]} × {RATE} Hz"


def _write_with_edfio(path: Path, samples: np.ndarray) -> None:
    is_bdf = path.suffix == ".bdf"
    file, signal = (edfio.Bdf, edfio.BdfSignal) if is_bdf else (edfio.Edf, edfio.EdfSignal)
    signals = [
        signal(column, RATE, label=label, physical_dimension="uV")
        for label, column in zip(LABELS, samples.T, strict=False)
    ]
    file(signals, annotations=[edfio.EdfAnnotation(1, None, "lights off")]).write(path)


def _last_row(path: Path) -> np.ndarray:
    """Read every sample and marker, as `analyze` does."""
    for batch in open_recording(path).batches(300):
        row = batch.chunks[-1].samples[-1]
    return row


def _peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _reading(path: Path, samples: np.ndarray, repeats: int) -> list[Row]:
    def with_edfio() -> list[float]:
        file = (edfio.read_bdf if path.suffix == ".bdf" else edfio.read_edf)(path)
        assert file.annotations
        return [signal.data[-1] for signal in file.signals]

    def with_mne() -> np.ndarray:
        return mne.io.read_raw(path, verbose="error").get_data()[:, -1] * 1e6

    _write_with_edfio(path, samples)
    peers = {"edfio": with_edfio, "MNE": with_mne}
    for peer in peers.values():
        np.testing.assert_allclose(_last_row(path), peer(), atol=1e-6)
    ours, *theirs = side_by_side(lambda: _last_row(path), *peers.values(), repeats=repeats)
    job = f"Read {path.suffix[1:].upper()}+, {_size(samples)}"
    memory = _peak_megabytes(lambda: _last_row(path))
    return [
        *(Row(job, ours, peer=peer, theirs=took) for peer, took in zip(peers, theirs, strict=True)),
        Row(f"{job}: memory", memory, "MB", "edfio", _peak_megabytes(with_edfio)),
    ]


def _writing(folder: Path, samples: np.ndarray, repeats: int) -> list[Row]:
    recording = ArrayRecording(samples, RATE, LABELS, "uV")
    ours, theirs = side_by_side(
        lambda: export_recording(recording, folder / "ours.edf", overwrite=True),
        lambda: _write_with_edfio(folder / "theirs.edf", samples),
        repeats=repeats,
    )
    written = [_last_row(folder / name) for name in ("ours.edf", "theirs.edf")]
    np.testing.assert_allclose(*written, atol=0.01)
    return [Row(f"Write EDF+, {_size(samples)}", ours, peer="edfio", theirs=theirs)]


def _cpu_seconds(job: Callable[[], object]) -> float:
    """Of all threads together."""
    start = time.process_time()
    job()
    return time.process_time() - start


def _text(path: Path, samples: np.ndarray, repeats: int) -> list[Row]:
    """Beside the faster of pandas' engines, if pyarrow is installed. Neither looks for gaps."""
    table = np.column_stack([1.7e9 + np.arange(len(samples)) / RATE, samples])
    np.savetxt(path, table, "%.3f", ",", header=",".join(["timestamps", *LABELS]), comments="")
    np.testing.assert_allclose(_last_row(path), pd.read_csv(path).to_numpy()[-1, 1:])
    read, engines = partial(_last_row, path), ["c", "pyarrow"] if find_spec("pyarrow") else ["c"]
    peers = {f"pandas, {name} engine": partial(pd.read_csv, path, engine=name) for name in engines}
    ours, *theirs = side_by_side(read, *peers.values(), repeats=repeats)
    fastest, peer = min(zip(theirs, peers, strict=True))
    job = f"Read CSV, {path.stat().st_size / 1e6:.0f} MB"
    their_memory = _peak_megabytes(lambda: pd.read_csv(path))  # pyarrow's is not traced
    return [
        Row(f"{job}: wall time", ours, peer=peer, theirs=fastest),
        Row(f"{job}: CPU time", _cpu_seconds(read), peer=peer, theirs=_cpu_seconds(peers[peer])),
        Row(f"{job}: memory", _peak_megabytes(read), "MB", "pandas, c engine", their_memory),
    ]


def write_annotated(path: Path, count: int) -> None:
    """Write an EDF+ file with eight annotations a second."""
    notes = [edfio.EdfAnnotation(n / 8, None, f"event {n}") for n in range(count)]
    signal = edfio.EdfSignal(np.arange(count // 8 * 100) % 99.0, 100, label="C3")
    edfio.Edf([signal], annotations=notes).write(path)


def _annotations(path: Path, count: int, repeats: int) -> list[Row]:
    """Time `info` as a user runs it, beside a script that only counts the annotations."""
    write_annotated(path, count)
    peer = f"import edfio; print(len(edfio.read_edf({str(path)!r}).annotations))"
    ours, theirs = side_by_side(
        *(
            partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True)
            for words in (["-m", "monitor", "info", path], ["-c", peer])
        ),
        repeats=repeats,
    )
    return [Row(f"`info`, {count:,} annotations", ours, peer="edfio", theirs=theirs)]
