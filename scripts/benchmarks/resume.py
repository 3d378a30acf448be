"""How soon `live --resume` publishes a stage again, after a crash late in a simulated night."""

import os
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Row
from monitor.files.xdf import format as xdf
from monitor.files.xdf.writer import XdfEncoder
from monitor.lsl.library import load_lsl
from monitor.settings import Settings
from monitor.simulator.night import SimulatedNight
from monitor.timeline.packets import Header, Samples

CHANNELS, RATE, PACKET = 32, 500, 20


def run(quick: bool) -> list[Row]:
    hours, pylsl = 1 if quick else 8, load_lsl()
    night = SimulatedNight(300, rate=RATE, eeg_channels=CHANNELS, stages=["N2"], physiology=False)
    signal = np.concatenate([c.samples for b in night.batches(30) for c in b.chunks], dtype="f4")
    info = pylsl.StreamInfo(f"bed-{uuid.uuid4().hex[:8]}", "EEG", CHANNELS, RATE, "float32", "id")
    info.set_channel_labels([channel.label for channel in night.streams[0].channels])
    info.set_channel_units("microvolts")
    outlet, done = pylsl.StreamOutlet(info), threading.Event()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data" / "night.xdf"
        write_night(path, outlet.get_info().as_xml(), signal, hours * 3600, pylsl.local_clock())
        threading.Thread(target=_send, args=(outlet, signal, done), daemon=True).start()
        resolver = pylsl.ContinuousResolver("name", f"{info.name()} stage")
        command = [sys.executable, "-m", "monitor", "live", "--resume", "--headless", "--publish"]
        environment, began = os.environ | {"SLEEP_MONITOR_HOME": folder}, time.perf_counter()
        with psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL) as monitor:
            try:
                while not (found := resolver.results()):
                    assert monitor.poll() is None, "the monitor ended"
                    time.sleep(0.05)
                assert pylsl.StreamInlet(found[0]).pull_sample(120)[0], "no stage was published"
                wall_s, cpu_s = time.perf_counter() - began, sum(monitor.cpu_times()[:2])
            finally:
                done.set()
                monitor.kill()
    job = f"`--resume` of {hours} h, {CHANNELS} × {RATE} Hz, until a consumer has a stage sample"
    return [Row(job, wall_s, target="" if quick else "10 s"), Row("Its CPU time", cpu_s)]


def write_night(path: Path, xml: str, signal: np.ndarray, seconds: int, end: float) -> None:
    """Write what a crash leaves of a night that repeats `signal` until the LSL time `end`."""
    path.parent.mkdir()
    encoder, random = XdfEncoder(xdf.FIRST_OWN_ID), np.random.default_rng(0)
    pieces = [*encoder.log("settings", Settings().to_toml()), *encoder.packet(Header(1, xml))]
    with path.open("wb") as file:
        file.write(xdf.file_start("", ""))
        for at in range(0, seconds * RATE, PACKET):
            stamps = end - seconds + np.arange(at, at + PACKET) / RATE + random.uniform(0, 0.002)
            values = signal[at % len(signal) :][:PACKET]
            pieces += encoder.packet(Samples(1, stamps, values, stamps[-1]))
            file.writelines(data for data, _ in pieces)
            pieces = []


def _send(outlet: object, signal: np.ndarray, done: threading.Event) -> None:
    began = time.perf_counter()
    for at in range(0, len(signal), PACKET):
        if done.wait(began + (at + PACKET) / RATE - time.perf_counter()):
            return
        outlet.push_chunk(signal[at : at + PACKET])
