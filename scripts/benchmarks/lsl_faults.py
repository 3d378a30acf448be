"""A sped-up simulated night on real LSL, whose sender is killed, frozen and restarted at random."""

import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
import pyxdf

from benchmarks.harness import Row
from monitor.lsl.library import lsl_clock
from monitor.session.live import LiveSource
from monitor.session.session import Session
from monitor.settings import Settings

RATE, SPEED = 250, 300
FAULTS = ("kill", "freeze", "restart", "gap", "nan")
# For each line "first last nan" it sends those seconds of 8 EEG channels and a sample counter.
SENDER = f"""
import sys, time, numpy as np, pylsl
info = pylsl.StreamInfo(sys.argv[1], "EEG", 9, {RATE}, "double64", sys.argv[2])
info.set_channel_labels("F3 F4 C3 C4 P3 P4 O1 O2 Counter".split())
outlet, born, random = pylsl.StreamOutlet(info), time.monotonic(), np.random.default_rng(0)
assert outlet.wait_for_consumers(60)
print(time.monotonic() - born, flush=True)
for line in sys.stdin:
    first, last, nan = map(int, line.split())
    for second in range(first, last):
        chunk = random.normal(0, 20, ({RATE}, 9)) + (np.nan if second < first + nan else 0)
        chunk[:, -1] = np.arange(second * {RATE}, (second + 1) * {RATE})
        outlet.push_chunk(chunk, float(sys.argv[3]) + chunk[-1, -1] / {RATE})
        time.sleep(1 / {SPEED})
    time.sleep(0.1)  # a sample is delivered once it has left the sender
    print(flush=True)
"""


class Device:
    """The sender's process, across its launches."""

    def __init__(self) -> None:
        self.name = self.source_id = uuid.uuid4().hex
        self.pickups_s: list[float] = []
        self._zero = lsl_clock()

    def launch(self) -> None:
        command = [sys.executable, "-c", SENDER, self.name, self.source_id, str(self._zero)]
        self.process = psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pickups_s.append(float(self.process.stdout.readline()))

    def send(self, first: int, last: int, nan_s: int) -> None:
        self.process.stdin.write(f"{first} {last} {nan_s}\n".encode())
        self.process.stdin.flush()
        assert self.process.stdout.readline()

    def end(self, *, kill: bool) -> None:
        if kill:
            self.process.kill()
        self.process.communicate()


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def freeze(device: Device, session: Session, second: int) -> float:
    """Send one more second, freeze, and return how long the stall took to show."""
    # As in real time, the analysis is up to date when the silence begins.
    wait_until(lambda: session.status.time_s > second - 1)
    began = time.monotonic()
    device.send(second, second + 1, 0)
    device.process.suspend()
    wait_until(lambda: session.status.time_s > second and session.status.state == "stalled")
    device.process.resume()
    return time.monotonic() - began


def run(quick: bool) -> list[Row]:
    hours, count = (3, 15) if quick else (12, 100)
    random = np.random.default_rng(0)
    ends = [*np.sort(random.choice(np.arange(1, hours * 60), count, replace=False)), hours * 60]
    faults = [*random.permutation(np.resize(FAULTS, count)), "none"]
    device, memory, stalls_s, sent = Device(), [], [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "night.xdf"
        source = LiveSource([device.name], Settings(), record=path)
        session = Session(source, Settings(), publish=True)
        session.start()
        try:
            device.launch()
            second = nan_s = 0
            for minute, fault in zip(ends, faults, strict=True):
                device.send(second, 60 * minute, nan_s)
                sent.append((second, 60 * minute))
                if session.status.time_s >= 3600:
                    memory.append(psutil.Process().memory_info().rss)
                second, nan_s = 60 * minute, 5 * (fault == "nan")
                if fault == "freeze":
                    stalls_s.append(freeze(device, session, second))
                    sent.append((second, second + 1))
                    second += 1
                elif fault in ("kill", "restart"):
                    device.end(kill=fault == "kill")
                    if fault == "restart":
                        device.source_id = uuid.uuid4().hex
                    device.launch()
                if fault in ("kill", "restart", "gap"):
                    second += int(random.integers(1, 30))
            wait_until(lambda: session.status.state == "stalled")
        finally:
            device.end(kill=True)
            alarms = session.status.alarms
            session.stop()
            session.wait()
        assert not (alarms or session.error), alarms or session.error
        streams, _ = pyxdf.load_xdf(
            path, [{"name": device.name}], synchronize_clocks=False, dejitter_timestamps=False
        )
    recorded = np.concatenate([stream["time_series"][:, -1] for stream in streams])
    expected = np.concatenate([np.arange(first * RATE, last * RATE) for first, last in sent])
    assert len(np.unique(recorded)) == len(recorded), "a sample was recorded twice"
    night = f"{hours} h of 8 channels × {RATE} Hz with {count} faults"
    missing = len(np.setdiff1d(expected, recorded, assume_unique=True))
    growth = (max(memory) - memory[0]) / 1e6
    return [
        Row(f"{night}: delivered but not in the file", missing, "samples"),
        Row(f"{night}: memory growth after hour one", growth, "MB"),
        Row(f"{night}: error of the night's length", abs(session.status.time_s - hours * 3600)),
        Row("Silence until shown as stalled, at most", max(stalls_s)),
        Row("A sender's return until picked up, at most", max(device.pickups_s[1:])),
    ]
