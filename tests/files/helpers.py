"""Small recordings written by edfio, and a way to read a recording whole."""

import edfio
import numpy as np

from monitor.files.readers import open_recording
from monitor.files.scoring.hypnograms import read_scoring


def noise(length, channels=None, seed=0):
    shape = length if channels is None else (length, channels)
    return np.random.default_rng(seed).normal(scale=20, size=shape)


def write_edf(path, signals=(("C3", 100),), seconds=10, **options):
    """Write noise with edfio, as BDF if the name says so, and return the file as edfio reads it."""
    is_bdf = path.suffix.lower() == ".bdf"
    file, signal = (edfio.Bdf, edfio.BdfSignal) if is_bdf else (edfio.Edf, edfio.EdfSignal)
    made = [
        signal(noise(round(seconds * rate), seed=seed), rate, label=label, physical_dimension="uV")
        for seed, (label, rate) in enumerate(signals)
    ]
    file(made, **options).write(path)
    return read_with_edfio(path)


def read_with_edfio(path):
    return (edfio.read_bdf if path.suffix.lower() == ".bdf" else edfio.read_edf)(path.read_bytes())


def patch(path, position, text):
    data = bytearray(path.read_bytes())
    data[position : position + len(text)] = text
    path.write_bytes(data)


def on_grid(recording, stream=0, step_s=7.0):
    """Return a stream's samples at their places, with NaN in the gaps."""
    stream = recording.streams[stream]
    chunks = [c for b in recording.batches(step_s) for c in b.chunks if c.stream == stream]
    grid = np.full((chunks[-1].start + len(chunks[-1].samples), len(stream.channels)), np.nan)
    for chunk in chunks:
        grid[chunk.start : chunk.start + len(chunk.samples)] = chunk.samples
    return grid


def find_hypnogram(path):
    return read_scoring(path, open_recording(path)).hypnogram


def channels_of(recording):
    return [channel for stream in recording.streams for channel in stream.channels]
