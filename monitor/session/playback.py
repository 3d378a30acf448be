"""Plays a stored night as a source, at a speed."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator

from monitor.errors import InputError
from monitor.pipeline.batch import Batch, SourceInfo
from monitor.pipeline.processor import MakeProcessor
from monitor.session.naming import public_name
from monitor.session.source import Source
from monitor.session.stored import StoredNight
from monitor.settings import Settings
from monitor.signals.streams import Marker, MarkerKind

READ_S = 30.0
TICK_S = 0.025
IDLE_S = 0.1


class Playback(Source):
    """A night at `speed` times real time; `math.inf` is as fast as possible."""

    is_file = True

    def __init__(self, night: StoredNight, *, speed: float = 1.0, read_s: float = READ_S) -> None:
        if not speed > 0:
            raise InputError(f"the speed is {speed:g}; it must be above zero")
        self.night, self.recording = night, night.recording
        self.name, self.participant = self.recording.name, self.recording.participant
        self._public_name = public_name(self.recording)
        self.origin = "simulated" if self.recording.simulated else "replay"
        self.start_time = self.recording.start_time
        self.speed = speed
        self._read_s = read_s
        self.paused = False
        self.position_s = 0.0
        self.stopped = False
        self._woken = threading.Event()
        self._requests: deque[Batch] = deque()
        self._tick: float | None = None

    @property
    def triggers(self) -> MakeProcessor:
        return self.night.triggers

    def about(self, *, past: bool) -> SourceInfo:
        return SourceInfo(self._public_name, self.origin, past)

    def stop(self) -> None:
        self.stopped = True
        self.wake()

    def wake(self) -> None:
        """Cut the present tick short."""
        self._woken.set()

    def mark(self, text: str, kind: MarkerKind = "note") -> None:
        self._requests.append(Batch(markers=(Marker(self.position_s, text, kind=kind),)))

    def change_settings(self, settings: Settings) -> None:
        self._requests.append(Batch(settings=settings))

    def batches(self) -> Iterator[Batch]:
        for batch in self.night.batches(self._read_s):
            yield from self._paced(batch)
            if self.stopped:
                return

    def tick(self, length_s: float) -> float:
        """Wait until this long after the last tick, and return how much signal has fallen due."""
        last = self._tick or time.monotonic()
        self._woken.wait(max(0.0, last + length_s - time.monotonic()))
        self._woken.clear()
        self._tick = time.monotonic()
        if self.paused:
            return 0.0
        return math.inf if self.speed == math.inf else (self._tick - last) * self.speed

    def _paced(self, batch: Batch) -> Iterator[Batch]:
        """Yield a batch in pieces, each when it is due. A gap is not waited for."""
        if not batch.chunks:
            yield batch
            return
        while batch.chunks and not self.stopped:
            while self._requests:
                yield self._requests.popleft()
            first_s = min(chunk.start / chunk.stream.rate for chunk in batch.chunks)
            if first_s > self.position_s + READ_S:
                self.position_s = first_s
            until_s = self.position_s + self.tick(0 if self.speed == math.inf else TICK_S)
            self.position_s = min(until_s, max(chunk.end_s for chunk in batch.chunks))
            head, batch = batch.split(until_s)
            yield head
        if not self.stopped and batch.markers:
            yield batch
