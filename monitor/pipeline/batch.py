"""What a source hands to the pipeline."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from monitor.settings import Settings
from monitor.signals.streams import Chunk
from monitor.timeline.placed import Placed

Origin = Literal["live", "replay", "simulated"]


@dataclass(frozen=True)
class SourceInfo:
    """Where a batch comes from."""

    name: str = ""
    origin: Origin = "replay"
    past: bool = False
    """Whether it is not of the present, as in a resumed night's past. Nothing is sent then."""
    device: tuple[str, str] = ("", "")
    """The host and source id of a live night's first stream, which tell beds of one name apart."""


@dataclass(frozen=True)
class Batch(Placed):
    """Placed signal, with what the source and the user have to say about it."""

    settings: Settings | None = None
    """New settings, in force from this batch's chunks on."""
    stalled: tuple[str, ...] = ()
    """The names of the live streams that are silent now."""
    awaited: tuple[str, ...] = ()
    """The names of chosen live streams that have not appeared yet."""
    source: SourceInfo = field(default_factory=SourceInfo)
    arrival: float | None = None
    """When the newest of a live batch's samples reached this computer, by `time.monotonic`."""
    recorded_stages: np.ndarray | None = None
    """From here on, these `Recording.live_probabilities` are shown in place of new ones."""

    @staticmethod
    def of(placed: Placed, **more: Any) -> "Batch":
        """Return what an assembler gave as a batch, with these fields set."""
        return Batch(**vars(placed) | more)

    def by_streams(self) -> list["Batch"]:
        """Cut the batch wherever a stream returned with another rate or other channels.

        In each piece, `streams` describes the chunks.
        """
        pieces, rest = [], self
        for index in reversed(range(len(self.chunks))):
            stream = self.chunks[index].stream
            if rest.streams and stream not in rest.streams:
                pieces.append(replace(rest, chunks=rest.chunks[index + 1 :]))
                streams = tuple(stream if s.name == stream.name else s for s in rest.streams)
                chunks = rest.chunks[: index + 1]
                rest = replace(rest, streams=streams, chunks=chunks, markers=(), notices=())
        return [rest, *reversed(pieces)]

    def split(self, time_s: float) -> tuple["Batch", "Batch"]:
        """Return what lies before a time, with the notices and settings, and the rest."""
        early, late = [], []
        for chunk in self.chunks:
            count = len(chunk.samples)
            if time_s < chunk.end_s:
                count = max(0, math.floor(time_s * chunk.stream.rate + 1e-6) - chunk.start)
            if count:
                early.append(Chunk(chunk.stream, chunk.start, chunk.samples[:count]))
            if count < len(chunk.samples):
                late.append(Chunk(chunk.stream, chunk.start + count, chunk.samples[count:]))
        before = tuple(marker for marker in self.markers if marker.time_s <= time_s)
        after = tuple(marker for marker in self.markers if marker.time_s > time_s)
        return (
            replace(self, chunks=tuple(early), markers=before),
            replace(self, chunks=tuple(late), markers=after, notices=(), settings=None),
        )
