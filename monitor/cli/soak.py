"""Tries a computer with a simulated device: real LSL, the pipeline, a recording and outlets."""

import math
import tempfile
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from monitor.errors import InputError
from monitor.files.readers import open_recording
from monitor.folders import user_folder
from monitor.lsl.library import lsl_clock
from monitor.lsl.outlets import open_outlet
from monitor.pipeline.results import Results, Sink
from monitor.session.choices import Choices
from monitor.session.opening import Live, open_night
from monitor.settings import Settings

CHANNELS, RATE = 64, 500
CHUNKS_PER_S = 100
_CONNECT_S = 30.0
_REMEMBERED_CHUNKS = 2**16


@dataclass(frozen=True)
class SoakReport:
    """What a soak measured."""

    sent: int
    recorded: int
    """Samples found in the recording afterwards."""
    delays_s: np.ndarray
    """For each fit, from the push of its last sample until it was published."""
    memory_growth: int
    """In bytes, since the end of the warm-up."""
    alarms: tuple[str, ...]


def simulated_noise(channels: int, rate: int) -> np.ndarray:
    """Return the ten seconds that a `NoiseSender` repeats, in µV."""
    return np.random.default_rng(0).normal(0, 20, (10 * rate, channels)).astype(np.float32)


class NoiseSender:
    """Pushes simulated noise in real time, at a rate that is a multiple of 100 Hz."""

    def __init__(self, name: str, channels: int, rate: int) -> None:
        table = [{"label": f"EEG {index + 1}", "unit": "uV"} for index in range(channels)]
        self._outlet = open_outlet(
            name, "EEG", table, source_id=name, rate=rate, value_format="float32", simulated=True
        )
        self._rate = rate
        self._chunks = simulated_noise(channels, rate).reshape(-1, rate // CHUNKS_PER_S, channels)
        self.sent = 0
        self._pushed_at = np.zeros(_REMEMBERED_CHUNKS)

    def wait_for_consumer(self) -> None:
        if not self._outlet.wait_for_consumers(_CONNECT_S):
            raise InputError("a stream on this computer was not found; run `sleep-monitor doctor`")

    def run(self, seconds: float) -> None:
        zero = lsl_clock()
        for index in range(round(seconds * CHUNKS_PER_S)):
            time.sleep(max(0, zero + (index + 1) / CHUNKS_PER_S - lsl_clock()))
            chunk = self._chunks[index % len(self._chunks)]
            self._pushed_at[index % _REMEMBERED_CHUNKS] = lsl_clock()
            self._outlet.push_chunk(chunk, zero + (self.sent + len(chunk) - 1) / self._rate)
            self.sent += len(chunk)

    def pushed_at(self, time_s: np.ndarray) -> np.ndarray:
        """Return when the last samples before these times were pushed."""
        chunks = np.ceil(time_s * CHUNKS_PER_S - 1e-6).astype(int) - 1
        return self._pushed_at[chunks % _REMEMBERED_CHUNKS]


class _Gauge(Sink):
    """Takes delays and memory once the warm-up, which may include compiling, is over."""

    def __init__(self, sender: NoiseSender, warm_up_s: float) -> None:
        self.delays_s: list[float] = []
        self.first_memory = 0
        self._sender, self._warm_up_s = sender, warm_up_s

    def write(self, results: Results) -> None:
        now = lsl_clock()
        for fitted in results.fitted:
            time_s = fitted.time_s[fitted.time_s > self._warm_up_s]
            self.delays_s.extend(now - self._sender.pushed_at(time_s))
        if self.delays_s and not self.first_memory:
            self.first_memory = psutil.Process().memory_info().rss


def soak(
    seconds: float, *, channels: int = CHANNELS, rate: int = RATE, settings: Settings | None = None
) -> SoakReport:
    """Monitor for so long, or until Ctrl-C. The recording, in the data folder, is then deleted."""
    if not (math.isfinite(seconds) and seconds > 0):
        raise InputError("the length of a soak must be above zero")
    name = f"sleep-monitor soak {uuid.uuid4().hex[:8]}"
    sender = NoiseSender(name, channels, rate)
    gauge = _Gauge(sender, min(40.0, seconds / 3))
    user_folder("data").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="soak-", dir=user_folder("data")) as folder:
        path = Path(folder) / "soak.xdf"
        session = open_night(Live([name], path), Choices.of(settings), sinks=[gauge], publish=True)
        session.start()
        try:
            sender.wait_for_consumer()
            with suppress(KeyboardInterrupt):
                sender.run(seconds)
            deadline = time.monotonic() + _CONNECT_S
            while session.running and time.monotonic() < deadline:
                if session.status.stalled or session.status.time_s > (sender.sent - 1) / rate:
                    break
                time.sleep(0.05)
            memory, alarms = psutil.Process().memory_info().rss, session.status.alarms
        finally:
            session.stop()
            session.wait()
        if session.error:
            raise session.error
        batches = open_recording(path).batches(10.0)
        recorded = sum(len(chunk.samples) for batch in batches for chunk in batch.chunks)
    growth = memory - (gauge.first_memory or memory)
    return SoakReport(sender.sent, recorded, np.array(gauge.delays_s), growth, alarms)
