"""Measure the closed loop from end to end: real EEG in over LSL, and the sound heard coming out.

It needs PulseAudio, and starts a server of its own, so nothing is audible. The night's first deep
sleep is pushed at once through the settling time, and then sent at real speed.

onsets  when clicks aimed at the slow wave's peak are heard, and at what phase
stops   how long a tone goes on after a stop, which added muscle causes
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from pathlib import Path

import numpy as np
from public_data import UCD_RATE as EEG_RATE
from public_data import command_line, first_channel, ucd_night
from scipy.io import wavfile
from scipy.signal import butter, hilbert, sosfiltfilt

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))
os.environ["LSLAPICFG"] = str(ROOT / "tests" / "lsl_loopback.cfg")

import pylsl  # noqa: E402

from monitor import open_recording  # noqa: E402
from monitor.sleep.stages import EPOCH_S, N3  # noqa: E402
from monitor.triggers.event import TriggerEvent  # noqa: E402
from tests.audio.server import DEVICE, RATE, sound_server  # noqa: E402

CHUNK, SETTLING_S = 2, 320
PROTOCOL = """
[[rules]]
stage = ["N2", "N3"]
cue = {{ {} }}
"""
# The monitor would take stamps from so far in the past for those of another clock.
MONITOR = f"""
from monitor.cli.main import main
from monitor.timeline import assembler
assembler.PLAUSIBLE_S = {2 * SETTLING_S}
main()
"""
TONE_S, MUSCLE_EVERY_S, MUSCLE_UV = 20, 40, 15


class Listener:
    """Notes on the LSL clock when each sound begins and ends."""

    def __init__(self) -> None:
        import sounddevice

        self.onsets: list[float] = []
        self.ends = [-np.inf]
        self._offset = np.inf
        self.stream = sounddevice.InputStream(
            RATE, device=DEVICE, channels=1, latency=0.05, callback=self._hear
        )

    def _hear(self, samples: np.ndarray, _frames: int, times: object, _flags: object) -> None:
        self._offset = min(self._offset, pylsl.local_clock() - times.currentTime)
        if len(loud := np.flatnonzero(abs(samples[:, 0]) > 1e-4)):
            first, last = times.inputBufferAdcTime + self._offset + loud[[0, -1]] / RATE
            if first > self.ends[-1] + 0.2:
                self.onsets.append(first)
                self.ends.append(last)
            self.ends[-1] = last


def deep_sleep(folder: Path, seconds: float) -> np.ndarray:
    """The stretch of this length, after the settling time, with the most N3."""
    night, stages = ucd_night(folder)
    samples, deep = first_channel(night), stages == N3
    first = np.convolve(deep, np.ones(int(seconds // EPOCH_S) + 1), "valid").argmax()
    return samples[first * EPOCH_S * EEG_RATE :][: round(seconds * EEG_RATE)]


def send(name: str, samples: np.ndarray) -> float:
    """Send as an amplifier does, and return the first sample's time on the LSL clock."""
    info = pylsl.StreamInfo(name, "EEG", 1, EEG_RATE, "float32", name)
    info.set_channel_labels(["C3-M2"])
    info.set_channel_units(["microvolts"])
    outlet = pylsl.StreamOutlet(info, max_buffered=2 * SETTLING_S)
    outlet.wait_for_consumers(120)
    time.sleep(3)
    zero, sent = pylsl.local_clock() - SETTLING_S, 0
    for end in range(SETTLING_S * EEG_RATE, len(samples), CHUNK):
        time.sleep(max(0, zero + (end - 1) / EEG_RATE - pylsl.local_clock()))
        outlet.push_chunk(samples[sent:end, None], list(zero + np.arange(sent, end) / EEG_RATE))
        sent = end
    return zero


def monitored(samples: np.ndarray, cue: str) -> tuple[tuple[TriggerEvent, ...], Listener, float]:
    """Run `live` on some samples. Return its record, what was heard, and the first stamp."""
    name = f"bed-{uuid.uuid4().hex[:8]}"
    with tempfile.TemporaryDirectory() as home, sound_server():
        protocol, night = Path(home) / "protocol.toml", Path(home) / "night.xdf"
        protocol.write_text(PROTOCOL.format(cue))
        wavfile.write(Path(home) / "tone.wav", RATE, np.sin(np.arange(TONE_S * RATE) / 10))
        options = ["--stream", name, "--config", protocol, "--record", night, "--sound", DEVICE]
        command = [sys.executable, "-c", MONITOR, "live", "--headless", "--arm", *options]
        listener, environment = Listener(), os.environ | {"SLEEP_MONITOR_HOME": home}
        with listener.stream, subprocess.Popen(command, env=environment) as monitor:
            try:
                zero = send(name, samples)
            finally:
                monitor.send_signal(signal.SIGINT)
        return open_recording(night).triggers, listener, zero


def check_onsets(samples: np.ndarray) -> None:
    events, listener, zero = monitored(samples, 'sounds = "click", phase = 0')
    logged = np.array([event.lsl_time for event in events if event.played])
    heard = np.array(listener.onsets)
    drops = Counter(event.reason for event in events if event.action == "drop")
    print(f"{len(logged)} cues logged as played, {len(heard)} heard, dropped: {dict(drops)}")
    errors_ms = 1000 * (heard[abs(heard - logged[:, None]).argmin(axis=1)] - logged)
    print("Heard less logged, in ms:", np.percentile(errors_ms, [0, 50, 100]).round(1))
    print(f"Within 10 ms: {(abs(errors_ms) <= 10).mean():.0%}")
    wave = hilbert(sosfiltfilt(butter(2, (0.5, 2), "band", fs=EEG_RATE, output="sos"), samples))
    phases = np.angle(np.interp((heard - zero) * EEG_RATE, np.arange(len(wave)), wave), deg=True)
    print(f"Phase: median {np.median(phases):.0f}°, {(abs(phases) <= 45).mean():.0%} within 45°")


def check_stops(samples: np.ndarray) -> None:
    time_s = np.arange(len(samples)) / EEG_RATE
    tense = (time_s > SETTLING_S + TONE_S) & ((time_s - SETTLING_S - TONE_S) % MUSCLE_EVERY_S < 2)
    samples = samples + tense * np.random.default_rng(0).normal(0, MUSCLE_UV, len(samples))
    cue = f'sounds = "tone.wav", interval = {TONE_S + 1}, latency = 1'
    events, listener, _ = monitored(samples, cue)
    sounds = list(zip(listener.onsets, listener.ends[1:], strict=True))
    after_ms = [
        round(1000 * (end - stop.lsl_time))
        for stop in events
        if stop.action == "stop" and stop.reason != "monitoring ended"
        for onset, end in sounds
        if onset < stop.lsl_time < onset + TONE_S
    ]
    print(f"{sum(event.played for event in events)} tones logged, {len(sounds)} heard")
    print("From the signal that stopped a rule to silence, in ms:", after_ms)


if __name__ == "__main__":
    checks = {"onsets": check_onsets, "stops": check_stops}
    parser = command_line(__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    excerpt = deep_sleep(arguments.data, SETTLING_S + 60 * arguments.minutes)
    checks[arguments.check](excerpt)
