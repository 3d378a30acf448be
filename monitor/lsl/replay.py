"""What `stream` and `live` add to LSL so that a replay arrives whole at any speed.

LSL has no flow control, no order between streams and no end. So a replay's last outlet announces
each step as `[seconds sent so far, ended, each other outlet's last stamp in the step, or NaN]`, and
a monitor answers on an outlet of its own with the seconds that it has analysed.
"""

import math
import re
import time
from collections import deque
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from monitor.lsl.discovery import REPLAY_ID, RESULT_ID, Discovery, FoundStream
from monitor.lsl.inlet import Pulled
from monitor.lsl.library import load_lsl
from monitor.lsl.outlets import open_outlet
from monitor.timeline.packets import Samples

_PATIENCE_S = 3.0  # for data that was sent before joining, or by a sender that has died


@dataclass(frozen=True)
class ReplayPart:
    """An outlet's place in a replay, as its `source_id` gives it. The last announces the steps."""

    token: str
    index: int
    count: int

    @classmethod
    def of(cls, stream: FoundStream) -> Self | None:
        match = re.fullmatch(rf"{REPLAY_ID}(\w+)/(\d+)/(\d{{1,3}})", stream.source_id)
        return cls(match[1], int(match[2]), int(match[3])) if match else None

    @property
    def source_id(self) -> str:
        return f"{REPLAY_ID}{self.token}/{self.index}/{self.count}"


def _progress_id(token: str) -> str:
    """The `source_id` under which monitors answer a replay."""
    return f"{RESULT_ID}progress/{token}"


class Follower:
    """Releases a replay's packets in whole steps, so that its streams stay level."""

    def __init__(self, token: str, connections: list[int]) -> None:
        *self._parts, self._announcer = connections
        self.position_s = 0.0
        """How much has been released."""
        self.ended = False
        self.answered = -math.inf
        """When the sender was last let go on, by `time.monotonic`."""
        self._held: dict[int, deque[Pulled]] = {number: deque() for number in self._parts}
        self._reached = dict.fromkeys(self._parts, -math.inf)
        self._steps: deque[np.ndarray] = deque()
        self._moved = time.monotonic()
        self._analysed = 0.0
        self._progress = open_outlet(
            "sleep-monitor progress",
            "ReplayProgress",
            [{"label": "position_s"}],
            source_id=_progress_id(token),
            result=True,
        )

    def push(self, packets: list[Pulled]) -> list[Pulled]:
        """Take packets from any of the replay's connections, and return those that are due."""
        now = time.monotonic()
        if not self._steps and not any(self._held.values()):
            self._moved = now
        for packet in packets:
            if packet.connection != self._announcer:
                self._held[packet.connection].append(packet)
                if isinstance(packet, Samples):
                    self._reached[packet.connection] = packet.stamps[-1]
            elif isinstance(packet, Samples):
                self._steps.extend(packet.values)
        if packets and packets[-1].connection != self._announcer and self._is_last_step():
            self._moved = now
        overdue = now - self._moved > _PATIENCE_S
        limits = np.full(len(self._parts), -np.inf)
        while self._steps and (overdue or self._complete(self._steps[0][2:])):
            step = self._steps.popleft()
            self.position_s, self.ended, self._moved = step[0], bool(step[1]), now
            limits = np.fmax(limits, step[2:])
        if overdue:
            return self.flush()
        return [due for pair in zip(self._parts, limits, strict=True) for due in self._take(*pair)]

    def flush(self) -> list[Pulled]:
        """Return all that is held."""
        return [packet for number in self._parts for packet in self._take(number, math.inf)]

    def answer(self, position_s: float) -> None:
        """Tell the sender how far the analysis has come. It may start listening late."""
        if position_s > self._analysed:
            self._analysed, self.answered = position_s, time.monotonic()
        self._progress.push_sample([self._analysed])

    def _is_last_step(self) -> bool:
        """Whether the end has been announced. It waits for as long as samples keep coming."""
        return bool(self._steps and self._steps[-1][1])

    def _complete(self, stamps: np.ndarray) -> bool:
        return not (stamps > list(self._reached.values())).any()

    def _take(self, number: int, limit: float) -> list[Pulled]:
        held = self._held[number]
        taken: list[Pulled] = []
        while held and limit > -math.inf:
            packet = held.popleft()
            if isinstance(packet, Samples) and packet.stamps[-1] > limit:
                count = int(np.searchsorted(packet.stamps, limit, "right"))
                held.appendleft(_rows(packet, slice(count, None)))
                return [*taken, _rows(packet, slice(count))] if count else taken
            taken.append(packet)
        return taken


class Audience:
    """The monitors that follow a replay, as its sender sees them."""

    def __init__(self, token: str) -> None:
        self._discovery = Discovery(results=True, where=f"source_id='{_progress_id(token)}'")
        self._seen: set[str] = set()
        self._reached: dict[Any, float] = {}

    def slowest(self) -> float | None:
        """Return the least that any monitor has analysed, or None if none is there."""
        for stream in self._discovery.streams():
            if stream.uid not in self._seen:
                self._seen.add(stream.uid)
                self._reached[load_lsl().StreamInlet(stream.info, recover=False)] = 0.0
        for inlet in list(self._reached):
            self._read(inlet, 0.0)
        return min(self._reached.values(), default=None)

    def wait(self, timeout: float) -> None:
        """Wait for the slowest monitor's next answer."""
        self._read(min(self._reached, key=self._reached.__getitem__), timeout)

    def close(self) -> None:
        self._reached.clear()
        self._discovery.close()

    def _read(self, inlet: Any, timeout: float) -> None:
        try:
            answers, _ = inlet.pull_chunk(timeout, min_samples=1)
        except load_lsl().util.LostError:
            del self._reached[inlet]
        else:
            self._reached[inlet] = answers[-1][0] if answers else self._reached[inlet]


def _rows(samples: Samples, rows: slice) -> Samples:
    return replace(samples, stamps=samples.stamps[rows], values=samples.values[rows])
