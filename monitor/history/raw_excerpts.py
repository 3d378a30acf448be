"""Short pieces of the signal before conditioning, in which mains can still be seen."""

import math
from collections import defaultdict

import numpy as np

from monitor.signals.streams import Chunk, Stream

EXCERPT_S = 2.0
INTERVAL_S = 600.0
MAX_KEPT_CHANNELS = 16  # of each stream, in the excerpts that stay all night


class RawExcerpts:
    """The latest unbroken 2 s of each stream, and the first 2 s of every ten minutes."""

    def __init__(self) -> None:
        self.latest: dict[str, Chunk] = {}
        self.kept: dict[int, list[Chunk]] = defaultdict(list)
        self._pending: dict[str, list[Chunk]] = {}

    def write(self, chunk: Chunk) -> None:
        stream = chunk.stream
        pending = self._pending.get(stream.name, [])
        if pending and (pending[-1].stream != stream or _end(pending[-1]) != chunk.start):
            pending = []
        pending = self._pending[stream.name] = [*pending, chunk]
        length, start = math.ceil(EXCERPT_S * stream.rate), pending[0].start
        if _end(chunk) - start < 2 * length and (
            stream.name in self.latest or _end(chunk) - start < length
        ):
            return
        latest = _cut(pending, stream, _end(chunk) - length, length)
        self.latest[stream.name], self._pending[stream.name] = latest, [latest]

        narrow = Stream(stream.name, stream.rate, stream.channels[:MAX_KEPT_CHANNELS])
        first_s, last_s = start / stream.rate, latest.start / stream.rate
        for index in range(math.ceil(first_s / INTERVAL_S), math.floor(last_s / INTERVAL_S) + 1):
            if all(kept.stream.name != stream.name for kept in self.kept[index]):
                first = math.ceil(index * INTERVAL_S * stream.rate)
                self.kept[index].append(_cut(pending, narrow, first, length))


def _cut(pieces: list[Chunk], stream: Stream, start: int, length: int) -> Chunk:
    """Copy some rows of consecutive chunks, and as many columns as `stream` has."""
    parts = [
        piece.samples[max(start - piece.start, 0) : start + length - piece.start]
        for piece in pieces
        if piece.start < start + length
    ]
    return Chunk(stream, start, np.concatenate([part[:, : len(stream.channels)] for part in parts]))


def _end(chunk: Chunk) -> int:
    return chunk.start + len(chunk.samples)
