"""Regroups an XDF file's chunks into steps of time."""

import math
from collections import deque
from collections.abc import Iterator

from monitor.pipeline.batch import Batch
from monitor.pipeline.recording import Recording
from monitor.settings import Settings
from monitor.signals.streams import Chunk


class Cutter:
    """Regroups chunks, which come in the file's order, into steps of time."""

    def __init__(
        self,
        recording: Recording,
        step_s: float,
        runs: dict[str, list[list[float]]],
        *,
        awaited: set[str],
    ) -> None:
        """`runs` are each stream's unbroken stretches. The `awaited` streams begin late."""
        self._step_s = step_s
        self._markers = deque(recording.markers)
        self._streams = {stream.name: stream for stream in recording.streams}
        self._awaited = awaited
        self._to_come = {name: deque(stretches) for name, stretches in runs.items()}
        self._complete_s = {name: stretches[0][0] for name, stretches in runs.items()}
        self._queues: dict[str, deque[Chunk]] = {name: deque() for name in self._streams}
        self._settings: Settings | None = None

    def push(self, chunks: tuple[Chunk, ...]) -> Iterator[Batch]:
        for chunk in chunks:
            name = chunk.stream.name
            if name in self._awaited or chunk.stream != self._streams[name]:
                yield from self._steps(math.inf)  # a change of streams begins a batch
                self._streams[name] = chunk.stream
                self._awaited.discard(name)
            self._queues[name].append(chunk)
            stretches, reached_s = self._to_come[name], chunk.end_s
            if reached_s >= stretches[0][1]:
                stretches.popleft()
                reached_s = stretches[0][0] if stretches else math.inf
            self._complete_s[name] = reached_s
        yield from self._steps(min(self._complete_s.values()))

    def change_settings(self, settings: Settings) -> Iterator[Batch]:
        """All that came before the change goes before it."""
        yield from self._steps(math.inf)
        if self._settings:
            yield self._batch([], -math.inf)
        self._settings = settings

    def finish(self) -> Iterator[Batch]:
        yield from self._steps(math.inf)
        if self._markers or self._settings:
            yield self._batch([], math.inf)

    def _steps(self, complete_s: float) -> Iterator[Batch]:
        while heads := [queue[0] for queue in self._queues.values() if queue]:
            first_s = min((head.start + 1) / head.stream.rate for head in heads)
            until_s = max(first_s, math.ceil(first_s / self._step_s) * self._step_s)
            if until_s > complete_s:
                return
            chunks: list[Chunk] = []
            for queue in self._queues.values():
                while queue and queue[0].end_s <= until_s:
                    chunks.append(queue.popleft())
                if queue:
                    early, late = Batch(chunks=(queue.popleft(),)).split(until_s)
                    chunks += early.chunks
                    queue.extendleft(late.chunks)
            yield self._batch(chunks, max(chunk.end_s for chunk in chunks))

    def _batch(self, chunks: list[Chunk], until_s: float) -> Batch:
        markers = []
        while self._markers and self._markers[0].time_s <= until_s:
            markers.append(self._markers.popleft())
        settings, self._settings = self._settings, None
        return Batch(
            tuple(stream for name, stream in self._streams.items() if name not in self._awaited),
            tuple(chunks),
            tuple(markers),
            settings=settings,
            awaited=tuple(name for name in self._streams if name in self._awaited),
        )
