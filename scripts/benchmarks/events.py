"""Detecting a night's spindles and slow waves beside YASA, and how soon a phase is decided."""

import logging
import time

import numpy as np

import monitor
from benchmarks.harness import NIGHT, Row, real_data, side_by_side
from monitor.pipeline.plan import STAGING_HIGHPASS
from monitor.signals.conditioning import Conditioner
from monitor.sleep.events.phase import PhasePredictor
from monitor.sleep.events.slow_waves import SlowWaveDetector
from monitor.sleep.events.spindles import SpindleDetector
from monitor.sleep.staging.measures import RATE

BATCH_S = 1800  # as in `analyze`
PACKETS_A_SECOND = 32


def run(quick: bool) -> list[Row]:
    import yasa

    if not (path := real_data(NIGHT)):
        return []
    logging.disable(logging.WARNING)
    recording = monitor.open_recording(path)
    parts = [chunk.samples for batch in recording.batches(BATCH_S) for chunk in batch.chunks]
    samples, rate = np.concatenate(parts)[:, 0], recording.streams[0].rate

    def ours() -> None:
        conditioner = Conditioner(
            rate, RATE, highpass=STAGING_HIGHPASS, mains=(), remove_jumps=[True]
        )
        detectors = SpindleDetector(STAGING_HIGHPASS), SlowWaveDetector(STAGING_HIGHPASS)
        for part in parts:
            conditioned = conditioner.push(part)[0][:, 0]
            for detector in detectors:
                detector.push(conditioned)

    def theirs() -> None:
        yasa.spindles_detect(samples, rate)
        yasa.sw_detect(samples, rate)

    mine, peer = side_by_side(ours, theirs, repeats=1 if quick else 5)
    job = "A night's spindles and slow waves, with conditioning"
    return [
        Row(job, mine, "s", "YASA", peer),
        *decisions(samples, rate, 120 if quick else 600),
    ]


def decisions(samples: np.ndarray, rate: float, seconds: int) -> list[Row]:
    """Time each packet from its arrival to the decision, refits included."""
    rows = []
    for repeats in (1, 16):
        signal = np.repeat(samples[: int(seconds * rate)], repeats)
        predictor, times = PhasePredictor(rate * repeats, 0.05), []
        for packet in np.split(signal, seconds * PACKETS_A_SECOND):
            start = time.perf_counter()
            predictor.push(packet).reaching(0)
            times.append(time.perf_counter() - start)
        job = f"A phase decision at {rate * repeats:g} Hz"
        rows.append(Row(f"{job}, median", float(np.median(times))))
        rows.append(Row(f"{job}, 99.9th percentile", np.percentile(times, 99.9)))
    return rows
