"""A sound server of our own, whose two sinks go nowhere and can be listened to."""

import os
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

RATE = 44100
DEVICE, SINKS = "pulse", ("earphones", "loudspeaker")


def pactl(*words):
    return subprocess.run(["pactl", *words], capture_output=True, text=True)


@contextmanager
def sound_server(setenv=os.environ.__setitem__):
    """Run PulseAudio, and point this process and its children at it, away from any real one."""
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder) / "socket"
        modules = [
            f"module-null-sink sink_name={name} rate={RATE} format=float32le norewinds=1"
            for name in SINKS
        ]
        modules.append(f"module-native-protocol-unix socket={socket} auth-anonymous=1")
        command = ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"]
        private = {"XDG_RUNTIME_DIR": folder, "HOME": folder, "XDG_CONFIG_HOME": folder}
        setenv("PULSE_SERVER", f"unix:{socket}")
        with subprocess.Popen(
            [*command, *(f"--load={module}" for module in modules)],
            env=os.environ | private,
            stderr=subprocess.DEVNULL,
        ) as server:
            try:
                while pactl("set-default-sink", SINKS[0]).returncode:
                    assert server.poll() is None, "PulseAudio did not start"
                    time.sleep(0.05)
                pactl("set-default-source", f"{SINKS[0]}.monitor")
                yield server
            finally:
                server.kill()


class Ear:
    """Records a sink's first channel."""

    def __init__(self, sink=SINKS[0]):
        options = ["--format=float32le", f"--rate={RATE}", "--channels=2", "--latency-msec=20"]
        self._process = subprocess.Popen(
            ["parec", f"--device={sink}.monitor", *options], stdout=subprocess.PIPE
        )
        self._data = bytearray(self._process.stdout.read(8))
        self._thread = threading.Thread(target=self._listen)
        self._thread.start()

    @property
    def samples(self):
        data = bytes(self._data)
        return np.frombuffer(data[: len(data) // 8 * 8], np.float32)[::2]

    def listen(self, seconds):
        """Return all that has been heard, once this much more has."""
        wanted = len(self._data) + 8 * RATE * seconds
        while len(self._data) < wanted and self._thread.is_alive():
            time.sleep(0.01)
        return self.samples

    def close(self):
        self._process.kill()
        self._thread.join()

    def _listen(self):
        with self._process as process:
            while data := process.stdout.read1():
                self._data += data
