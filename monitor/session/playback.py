"""Plays a stored night as a source, with pause, speed and seek."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator

from monitor.errors import InputError
from monitor.pipeline.batch import Batch
from monitor.pipeline.recording import Recording
from monitor.session.source import Source
from monitor.settings import Settings
from monitor.signals.streams import Marker, MarkerKind

READ_S = 30.0
TICK_S = 0.025
IDLE_S = 0.1


class Playback(Source):
    """A recording at `speed` times real time; `math.inf` is as fast as possible.

    A backward seek plays again from the start, unpaced, so its results are those of the first time.
    With `linger`, `batches` waits at the end for a seek. With `own_settings`, the changes of
    settings and the arming that a recording holds are left out.
    """

    def __init__(
        self,
        recording: Recording,
        *,
        speed: float = 1.0,
        linger: bool = False,
        own_settings: bool = False,
    ) -> None:
        if not speed > 0:
            raise InputError(f"the speed is {speed:g}; it must be above zero")
        self.recording = recording
        self.name = recording.name
        self.origin = "simulated" if recording.simulated else "replay"
        self.start_time = recording.start_time
        self.speed = speed
        self.paused = False
        self.at_end = False
        self.position_s = 0.0
        self._linger = linger
        self._own_settings = own_settings
        self._target_s = 0.0
        self._stopped = threading.Event()
        self._requests: deque[tuple[str, MarkerKind] | Settings] = deque()
        # What the user did, with when, so that it happens again after a backward seek.
        self._actions: list[tuple[float, Marker | Settings]] = []
        self._actions_done = 0

    def seek(self, time_s: float) -> None:
        self._target_s = min(max(time_s, 0.0), self.recording.duration_s)
        self.rewound = self.rewound or self._target_s < self.position_s

    def stop(self) -> None:
        self._stopped.set()

    def mark(self, text: str, kind: MarkerKind = "note") -> None:
        self._requests.append((text, kind))

    def change_settings(self, settings: Settings) -> None:
        self._requests.append(settings)

    def batches(self) -> Iterator[Batch]:
        self.rewound = self.at_end = False
        self.position_s, self._actions_done = 0.0, 0
        self._tick = time.monotonic()
        yield Batch(notices=self.recording.notices)
        for batch in self.recording.batches(READ_S):
            yield from self._paced(batch.without_controls() if self._own_settings else batch)
            if self._interrupted():
                break
        else:
            self.at_end, self.catching_up = True, False
            while self._linger and not self._stopped.wait(IDLE_S) and not self.rewound:
                yield from self._due_actions()
                yield Batch()
        self.rewound = self.rewound and not self._stopped.is_set()

    def _interrupted(self) -> bool:
        return self.rewound or self._stopped.is_set()

    def _paced(self, batch: Batch) -> Iterator[Batch]:
        """Yield a batch in pieces, each when it is due. A gap is not waited for."""
        while batch.chunks and not self._interrupted():
            yield from self._due_actions()
            first_s = min(chunk.start / chunk.stream.rate for chunk in batch.chunks)
            if first_s > self.position_s + READ_S:
                self.position_s = first_s
            until_s = self._wait()
            if self._actions_done < len(self._actions):
                until_s = min(until_s, self._actions[self._actions_done][0])
            self.position_s = min(until_s, max(chunk.end_s for chunk in batch.chunks))
            head, batch = batch.split(until_s)
            yield head
        if not self._interrupted() and (batch.markers or batch.settings or batch.notices):
            yield batch

    def _wait(self) -> float:
        """Wait one tick, and return the time up to which the signal is then due."""
        self.catching_up = self._target_s > self.position_s
        if not self.catching_up and (self.paused or self.speed != math.inf):
            tick_s = IDLE_S if self.paused else TICK_S
            self._stopped.wait(max(0.0, self._tick + tick_s - time.monotonic()))
        now = time.monotonic()
        elapsed_s, self._tick = now - self._tick, now
        if self.catching_up:
            return self._target_s
        if self.paused:
            return self.position_s
        return math.inf if self.speed == math.inf else self.position_s + elapsed_s * self.speed

    def _due_actions(self) -> Iterator[Batch]:
        while self._requests:
            request = self._requests.popleft()
            if isinstance(request, Settings):
                action: Marker | Settings = request
                # The user's latest choice replaces those made for later in the night.
                later = self._actions[self._actions_done :]
                kept = [entry for entry in later if isinstance(entry[1], Marker)]
                self._actions[self._actions_done :] = kept
            else:
                action = Marker(self.position_s, request[0], kind=request[1])
            index = sum(time_s <= self.position_s for time_s, _ in self._actions)
            self._actions.insert(index, (self.position_s, action))
        for time_s, action in self._actions[self._actions_done :]:
            if time_s > self.position_s:
                break
            self._actions_done += 1
            yield Batch(markers=(action,)) if isinstance(action, Marker) else Batch(settings=action)
