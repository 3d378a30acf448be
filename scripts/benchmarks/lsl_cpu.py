"""The CPU that it takes to receive and filter a simulated stream, beside MNE-LSL."""

import subprocess
import sys
import time
import uuid
from collections import deque
from contextlib import closing

import numpy as np
from mne_lsl.stream import StreamLSL
from scipy.signal import sosfilt

from benchmarks.harness import Row
from monitor.cli.soak import simulated_noise
from monitor.session.live import LiveSource
from monitor.settings import Settings
from monitor.signals import filters
from monitor.signals.conditioning import Conditioner

CHANNELS, RATE, HIGHPASS, MAINS = 64, 1000, 1.0, (50, 60)
WARM_UP_S = 4.0
SECTIONS = [filters.highpass(HIGHPASS, RATE), *(filters.notch(each, RATE) for each in MAINS)]
SOS = np.insert(np.array(SECTIONS), 3, 1.0, axis=1)
SENDER = f"""
import sys
from monitor.cli.soak import NoiseSender
NoiseSender(sys.argv[1], {CHANNELS}, {RATE}).run(3600)
"""


def ours(name: str, seconds: float) -> tuple[float, np.ndarray]:
    conditioner = Conditioner(
        RATE, RATE, highpass=HIGHPASS, mains=MAINS, remove_jumps=[True] * CHANNELS
    )
    latest: deque[np.ndarray] = deque(maxlen=1)
    readings = []
    with closing(LiveSource([name], Settings(), record=False)) as source:
        batches = source.batches()
        for length_s in (WARM_UP_S + 3, seconds):
            end = time.monotonic() + length_s
            while time.monotonic() < end:
                latest.extend(conditioner.push(chunk.samples)[0] for chunk in next(batches).chunks)
            readings.append(time.process_time())
    return (readings[1] - readings[0]) / seconds, latest[0][-1]


def theirs(name: str, seconds: float, **options: float) -> tuple[float, np.ndarray]:
    stream = StreamLSL(bufsize=2, name=name).connect(timeout=5, **options)
    stream.filter(HIGHPASS, None, iir_params={"sos": SOS}, verbose=False)
    time.sleep(WARM_UP_S)
    start = time.process_time()
    time.sleep(seconds)
    used = (time.process_time() - start) / seconds
    latest = stream.get_data()[0][:, -1].copy()
    stream.disconnect()
    return used, latest


def run(quick: bool) -> list[Row]:
    seconds, name = 5 if quick else 30, uuid.uuid4().hex
    with subprocess.Popen([sys.executable, "-c", SENDER, name]) as sender:
        try:
            runs = [
                ours(name, seconds),
                theirs(name, seconds),
                theirs(name, seconds, acquisition_delay=0.01),
            ]
        finally:
            sender.kill()
    noise = simulated_noise(CHANNELS, RATE)
    steady = sosfilt(SOS, np.tile(noise, (2, 1)), axis=0)[len(noise) :]
    for _, latest in runs:
        assert np.abs(steady - latest).max(axis=1).min() < 0.01, "the filters differ"
    mine, default, slower = (100 * used for used, _ in runs)
    job = "Taking in 64 channels × 1 kHz in 10 ms chunks, filtered"
    return [
        Row(job, mine, "% CPU", "MNE-LSL StreamLSL", default),
        Row(job, mine, "% CPU", "the same, polling every 10 ms instead of 1 ms", slower),
    ]
