"""What has arrived and not yet been analysed."""

import math
import threading
from collections import deque
from collections.abc import Iterable

from monitor.lsl.device import Receipt
from monitor.settings import Settings
from monitor.signals.streams import Marker
from monitor.timeline.packets import Packet, Samples

MAX_BYTES = 256 * 2**20
_TAKE_BYTES = 2**20
_PACKET_BYTES = 500  # what Python adds to a packet's arrays

Entry = Packet | Marker | Settings | Receipt


class Backlog:
    """A queue that never blocks its writers. When full, it skips the oldest signal samples."""

    def __init__(self) -> None:
        self.skipped = 0
        """How many samples the analysis will never see."""
        self._entries: deque[Entry] = deque()
        self._bytes = 0
        self._weight = self._enough = 0.0
        self._ready = threading.Condition()

    def __bool__(self) -> bool:
        return bool(self._entries)

    def put(self, entries: Iterable[Entry]) -> float:
        """Return how many more samples `take` is waiting for, which is none unless it waits."""
        with self._ready:
            for entry in entries:
                self._entries.append(entry)
                self._bytes += _size(entry)
                self._weight += len(entry.stamps) if isinstance(entry, Samples) else math.inf
            if self._bytes > MAX_BYTES:
                self._skip_oldest()
            if self._weight < self._enough:
                return self._enough - self._weight
            self._ready.notify()
            return 0

    def take(self, timeout: float, enough: float = 1) -> list[Entry]:
        """Wait for `enough` samples, or for anything else, and return the oldest entries.

        New settings come first in their batch or not at all.
        """
        taken: list[Entry] = []
        with self._ready:
            self._enough = enough
            self._ready.wait_for(lambda: self._weight >= enough, timeout)
            self._enough = 0
            floor = self._bytes - _TAKE_BYTES
            in_steps = bool(self._entries) and callable(self._entries[-1])
            while self._entries:
                entry = self._entries[0]
                if taken and isinstance(entry, Settings):
                    break
                self._bytes -= _size(entry)
                taken.append(self._entries.popleft())
                # A replay's step is analysed whole, and ends with a receipt.
                if self._bytes < floor and (callable(entry) or not in_steps):
                    break
            self._weight = math.inf if self._entries else 0
        return taken

    def _skip_oldest(self) -> None:
        kept: list[Entry] = []
        while self._bytes > MAX_BYTES // 2 and self._entries:
            entry = self._entries.popleft()
            if isinstance(entry, Samples) and entry.values.dtype != object:
                self._bytes -= _size(entry)
                self.skipped += len(entry.stamps)
            else:
                kept.append(entry)
        self._entries.extendleft(reversed(kept))


def _size(entry: Entry) -> int:
    if isinstance(entry, Samples):
        return entry.values.nbytes + entry.stamps.nbytes + _PACKET_BYTES
    return 0
