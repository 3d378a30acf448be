"""Runs each kind of job once, so that Numba has compiled and cached what they need.

It monitors a stream of its own, so confine LSL with `LSLAPICFG` first.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import monitor
from monitor.simulator.demo import demo_path

RATE = 256  # not the stager's, so that it is resampled


def sleep_monitor(*arguments: object) -> None:
    command = [sys.executable, "-P", "-m", "monitor", *map(str, arguments)]
    # Into no pipe: Wine's desktop, which the first window starts, would inherit it and hold it.
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def record(path: Path) -> None:
    name = f"warm-up-{os.getpid()}"
    night = demo_path(), "--name", name, "--speed", "max", "--duration", "120"
    sender = subprocess.Popen([sys.executable, "-P", "-m", "monitor", "stream", *night])
    try:
        sleep_monitor("live", "--json", "--stream", name, "--record", path, "--duration", 100)
    finally:
        sender.kill()
        sender.wait()


def warm_up(folder: Path) -> None:
    night = monitor.SimulatedNight(120, rate=RATE, eeg_channels=2, physiology=False)
    samples = next(night.batches(1e9)).chunks[0].samples[:, :2]
    table = folder / "table.csv"
    np.savetxt(table, samples, "%.2f", ",", header="C3-M2,C4-M1", comments="")
    sleep_monitor("analyze", demo_path(), "--out", folder, "--inspect", 600)
    sleep_monitor("analyze", table, "--out", folder, "--rate", RATE, "--unit", "uV")
    sleep_monitor("demo", "--speed", "max", "--duration", 300, "--arm")
    record(folder / "night.xdf")
    sleep_monitor("analyze", folder / "night.xdf", "--out", folder)
    monitor.fit_multichannel(samples.astype(float), 4)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["SLEEP_MONITOR_HOME"] = home
        warm_up(Path(home))
