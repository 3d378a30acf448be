"""Conditioning beside SciPy, and grading, on simulated EEG."""

import numpy as np
from scipy import signal

from benchmarks.harness import Row, median_time, side_by_side
from monitor.signals import filters
from monitor.signals.conditioning import Conditioner
from monitor.signals.quality import Grader
from monitor.signals.streams import Channel
from monitor.simulator.night import SimulatedNight

HIGHPASS, MAINS, OUTPUT_RATE, CHUNK_S = 0.1, (50, 60), 100, 4


def simulated(channels: int, rate: int, seconds: int) -> list[np.ndarray]:
    night = SimulatedNight(
        seconds, rate=rate, eeg_channels=channels, stages=["N2"], physiology=False
    )
    return [batch.chunks[0].samples.astype(float) for batch in night.batches(CHUNK_S)]


def condition(chunks: list[np.ndarray], rate: int) -> list[tuple[np.ndarray, np.ndarray]]:
    eeg = [True] * chunks[0].shape[1]
    conditioner = Conditioner(rate, OUTPUT_RATE, highpass=HIGHPASS, mains=MAINS, remove_jumps=eeg)
    return [conditioner.push(chunk) for chunk in chunks]


def with_scipy(samples: np.ndarray, rate: int) -> np.ndarray:
    biquads = [filters.highpass(HIGHPASS, rate), *(filters.notch(each, rate) for each in MAINS)]
    filtered = signal.sosfilt(np.insert(np.array(biquads), 3, 1.0, axis=1), samples)
    return signal.resample_poly(filtered, OUTPUT_RATE, rate, axis=1)


def grade(conditioned: list[tuple[np.ndarray, np.ndarray]]) -> None:
    channels = [Channel(str(i), "µV", "eeg") for i in range(conditioned[0][0].shape[1])]
    grader = Grader(channels, OUTPUT_RATE, OUTPUT_RATE)
    for samples, tallies in conditioned:
        grader.push(samples, tallies)


def run(quick: bool) -> list[Row]:
    seconds = 60 if quick else 240
    chunks = simulated(64, 1000, seconds)
    by_channel = np.ascontiguousarray(np.concatenate(chunks).T)
    ours, theirs = side_by_side(
        lambda: condition(chunks, 1000), lambda: with_scipy(by_channel, 1000)
    )
    conditioned = condition(simulated(256, 256, seconds), 256)
    peer = "SciPy's sosfilt and resample_poly"
    return [
        Row(f"Condition {seconds} s of 64 × 1 kHz", ours, "s", peer, theirs),
        Row(f"Grade {seconds} s of 256 channels", median_time(lambda: grade(conditioned))),
    ]
