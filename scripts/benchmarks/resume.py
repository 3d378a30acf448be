"""How soon `live --resume` publishes a stage again, after a crash late in a simulated night."""

import itertools
import os
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Row
from monitor.files.xdf import format as xdf
from monitor.files.xdf.writer import XdfEncoder
from monitor.lsl.library import load_lsl, lsl_clock
from monitor.settings import Settings
from monitor.simulator.night import SimulatedNight
from monitor.timeline.packets import Header, Samples

CHANNELS, RATE, PACKET = 32, 500, 20


def run(quick: bool) -> list[Row]:
    hours = 1 if quick else 8
    _resume(60)  # compiles whatever is not yet cached
    wall_s, cpu_s = _resume(hours * 3600)
    job = f"`--resume` of {hours} h, {CHANNELS} × {RATE} Hz, until a consumer has a stage sample"
    return [Row(job, wall_s), Row("Its CPU time", cpu_s)]


def _resume(seconds: int) -> tuple[float, float]:
    """Return the wall and CPU seconds from the command's start."""
    pylsl = load_lsl()
    night = SimulatedNight(120, rate=RATE, eeg_channels=CHANNELS, stages=["N2"], physiology=False)
    signal = np.concatenate([c.samples for b in night.batches(30) for c in b.chunks], dtype="f4")
    info = pylsl.StreamInfo(f"bed-{uuid.uuid4().hex[:8]}", "EEG", CHANNELS, RATE, "float32", "id")
    info.set_channel_labels([channel.label for channel in night.streams[0].channels])
    info.set_channel_units("microvolts")
    outlet, done = pylsl.StreamOutlet(info), threading.Event()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data" / "night.xdf"
        _write_night(path, outlet.get_info().as_xml(), signal, seconds)
        threading.Thread(target=_send, args=(outlet, signal, done), daemon=True).start()
        resolver = pylsl.ContinuousResolver("name", f"{info.name()} stage")
        command = [sys.executable, "-m", "monitor", "live", "--resume", "--headless", "--publish"]
        environment, began = os.environ | {"SLEEP_MONITOR_HOME": folder}, time.perf_counter()
        with psutil.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as monitor:
            try:
                while not (found := resolver.results()):
                    assert monitor.poll() is None, "the monitor ended"
                    time.sleep(0.05)
                assert pylsl.StreamInlet(found[0]).pull_sample(120)[0], "no stage was published"
                return time.perf_counter() - began, sum(monitor.cpu_times()[:2])
            finally:
                done.set()
                monitor.kill()


def _write_night(path: Path, xml: str, signal: np.ndarray, seconds: int) -> None:
    """Write what a crash leaves of a night that repeats `signal` until now."""
    path.parent.mkdir()
    end = lsl_clock()
    encoder, random = XdfEncoder(xdf.FIRST_OWN_ID), np.random.default_rng(0)
    pieces = [*encoder.log("settings", Settings().to_toml()), *encoder.packet(Header(1, xml))]
    with path.open("wb") as file:
        file.write(xdf.file_start("", ""))
        for at in range(0, seconds * RATE, PACKET):
            stamps = end - seconds + np.arange(at, at + PACKET) / RATE + random.uniform(0, 0.002)
            # An exact repeat would be a frozen buffer, which costs nothing to stage.
            values = signal[at % len(signal) :][:PACKET] * (1 + at // len(signal) / 1000)
            pieces += encoder.packet(Samples(1, stamps, values, stamps[-1]))
            if at % (60 * RATE) == 0:
                wall = datetime.now().astimezone() - timedelta(seconds=lsl_clock() - stamps[-1])
                pieces += encoder.log("clock", wall.isoformat())
            file.writelines(data for data, _ in pieces)
            pieces = []


def _send(outlet: object, signal: np.ndarray, done: threading.Event) -> None:
    began = time.perf_counter()
    for at in itertools.count(0, PACKET):
        if done.wait(began + (at + PACKET) / RATE - time.perf_counter()):
            return
        outlet.push_chunk(signal[at % len(signal) :][:PACKET])
