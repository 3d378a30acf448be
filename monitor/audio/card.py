"""One sound device, kept running, that plays one sound at a time at a chosen moment.

Moments are by `time.perf_counter`, and are those at which a sample leaves the device.
"""

import re
import threading
import time
from collections import deque
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from monitor.audio.server import ServerWatch
from monitor.errors import InputError

BUFFER_S = 0.04
"""Longer than the window keeps the interpreter busy, yet short enough to stop a sound in time."""
WARM_UP_S = 2.5
"""A stream's own times can be far out for its first two seconds, and an underflow restarts it."""
LEASE_S = 0.5
"""A sound ends when nobody has called `renew` for this long."""
NOT_READY, BUSY = "the sound device was not ready", "another sound was playing"
LATE, LOST = "the sound would have been late", "the sound device was lost"

_SILENT_S = 2.0  # a device that asks for nothing for this long has gone
_FADE_S = 0.005  # cutting a sound off at once would make a click of its own
_FOLLOWS_DEFAULT = re.compile(r"Sound Mapper|Primary Sound Driver")  # Windows' aliases
_SERVER_ALIASES = ("default", "pulse", "pipewire")
_SERVER_API = "PulseAudio"  # the server moves even a stream that named its sink
_open_cards: set["SoundCard"] = set()


@dataclass
class Voice:
    """A sound on its way. Exactly one of `onset` and `failure` comes to be set."""

    samples: np.ndarray
    gain: float
    due: float
    slack_s: float
    """How much later than `due` it may begin."""
    onset: float | None = None
    failure: str | None = None
    position: int = 0
    ending: bool = False


def output_devices() -> dict[int, str]:
    """Return the name of each device that can play, by its number."""
    library = _library()
    if not _open_cards:  # PortAudio looks for devices only when it starts
        library._terminate()
        library._initialize()
    apis = library.query_hostapis()
    return {
        device["index"]: device["name"] + f", {apis[device['hostapi']]['name']}" * (len(apis) > 1)
        for device in library.query_devices()
        if device["max_output_channels"] and not _FOLLOWS_DEFAULT.search(device["name"])
    }


class SoundCard:
    """`device` is a name, or a part of just one. It is never exchanged for another."""

    def __init__(self, device: str, buffer_s: float = BUFFER_S) -> None:
        library, (number, self.name) = _library(), _choose(device)
        about = library.query_devices(number)
        self.rate = round(about["default_samplerate"])
        self._lock = threading.Lock()
        self._voice: Voice | None = None
        self._lost: str | None = None
        self._server: ServerWatch | None = None
        # What takes the stream's clock to ours. A callback that had to wait reads it too high.
        self._offsets: deque[float] = deque(maxlen=50)
        self._leased_until = self.ready_at = 0.0
        try:
            self._stream = library.OutputStream(
                self.rate,
                device=number,
                channels=min(about["max_output_channels"], 2),
                dtype="float32",
                latency=buffer_s,
                callback=self._fill,
                finished_callback=lambda: self._lose("it has stopped"),
                dither_off=True,
            )
            self._stream.start()
        except library.PortAudioError as error:
            raise InputError(f"the sound device {self.name!r} cannot be opened: {error}") from None
        try:
            api = library.query_hostapis(about["hostapi"])["name"]
            if about["name"] in _SERVER_ALIASES or api == _SERVER_API:
                self._server = ServerWatch(self.name, lambda: self._lose("it was changed"))
        except InputError:
            self._stream.close()
            raise
        self._called = time.perf_counter()
        self.ready_at = self._called + WARM_UP_S
        _open_cards.add(self)

    @property
    def lost(self) -> str | None:
        """Why the device is no longer used. Once lost, it stays so."""
        if time.perf_counter() > self._called + _SILENT_S:
            self._lose("it no longer answers")
        return self._lost

    def play(
        self, samples: np.ndarray, volume_db: float | None, due: float, slack_s: float
    ) -> Voice:
        """Schedule `(n, 1 or 2)` samples. With no volume it goes through the motions, silently."""
        if samples.shape[1] > self._stream.channels:
            samples = samples.mean(axis=1, keepdims=True)
        gain = 0.0 if volume_db is None else 10 ** (min(volume_db, 0) / 20)
        voice, lost = Voice(samples, gain, due, slack_s), self.lost
        self.renew()
        with self._lock:
            if lost or self._voice:
                voice.failure = LOST if lost else BUSY
            else:
                self._voice = voice
        return voice

    def renew(self, extra_s: float = 0.0) -> None:
        """Let what is playing, or is about to, go on for `LEASE_S` and this much longer."""
        self._leased_until = time.perf_counter() + LEASE_S + extra_s

    def silence(self, voice: Voice, reason: str) -> None:
        """Fade a sound out, or fail it if it has not begun."""
        with self._lock:
            if voice is self._voice:
                self._end(voice, reason)

    def close(self) -> None:
        if self._server:
            self._server.close()
        self._lose("it was closed")
        self._stream.close()
        _open_cards.discard(self)

    def _lose(self, reason: str) -> None:
        with self._lock:
            self._lost = self._lost or reason
            if self._voice:
                self._end(self._voice, LOST)
            self._voice = None

    def _end(self, voice: Voice, reason: str) -> None:
        voice.ending = True
        if voice.onset is None:
            voice.failure, self._voice = reason, None

    def _fill(self, out: np.ndarray, frames: int, times: Any, flags: Any) -> None:
        out.fill(0)
        self._called = now = time.perf_counter()
        self._offsets.append(now - times.currentTime)
        leaves = times.outputBufferDacTime + min(self._offsets)
        if not (times.currentTime and times.outputBufferDacTime):  # some drivers give no times
            leaves = now + self._stream.latency
        if flags.output_underflow:
            self.ready_at = now + WARM_UP_S
        with self._lock:
            if (voice := self._voice) is None:
                return
            if now > self._leased_until:
                self._end(voice, "the analysis stood still")
            first = 0
            if voice.onset is None:
                first = max(round((voice.due - leaves) * self.rate), 0)
                if voice.failure or first >= frames:
                    return
                if voice.due < self.ready_at or leaves > voice.due + voice.slack_s or now > leaves:
                    self._end(voice, NOT_READY if voice.due < self.ready_at else LATE)
                    return
                voice.onset = leaves + first / self.rate
            self._write(voice, out[first:])

    def _write(self, voice: Voice, out: np.ndarray) -> None:
        part = voice.gain * voice.samples[voice.position : voice.position + len(out)]
        if voice.ending:
            part = part[: round(_FADE_S * self.rate)]
            part = part * np.linspace(1, 0, len(part))[:, None]
        out[: len(part)] = part
        voice.position += len(part)
        if voice.ending or voice.position >= len(voice.samples):
            self._voice = None


def _library() -> ModuleType:
    try:
        import sounddevice
    except OSError:
        raise InputError(
            "sound needs the PortAudio library; on Debian or Ubuntu, install libportaudio2"
        ) from None
    return sounddevice


def _choose(wanted: str) -> tuple[int, str]:
    devices, text = output_devices().items(), wanted.strip().casefold()
    found = [each for each in devices if text in (name := each[1].casefold(), name.split(", ")[0])]
    found = found or [each for each in devices if text and text in each[1].casefold()]
    if len(found) != 1:
        names = "; ".join(name for _, name in found or devices)
        problem = f"{len(found) or 'no'} sound devices are named {wanted!r}"
        raise InputError(f"{problem}; choose from {names}" if names else "there is no sound device")
    return found[0]
