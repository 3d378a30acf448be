"""Delay and loss with a simulated device on real LSL, while recording and publishing."""

import numpy as np

from benchmarks.harness import Row
from monitor.cli.soak import soak


def run(quick: bool) -> list[Row]:
    light = soak(30 if quick else 180, channels=64, rate=500)
    median, high = np.percentile(light.delays_s, [50, 99])
    seconds = 30 if quick else 600
    heavy = soak(seconds, channels=256, rate=2000)
    assert light.recorded == light.sent and heavy.sent == seconds * 2000
    job, wide = "Push to published, 64 channels × 500 Hz", f"256 channels × 2 kHz for {seconds} s"
    return [
        Row(f"{job}: median", median),
        Row(f"{job}: 99th percentile", high),
        Row(f"{wide}: not in the recording", heavy.sent - heavy.recorded, "samples"),
        Row(f"{wide}: push to published, median", float(np.median(heavy.delays_s))),
    ]
