"""Filler in formats that cannot leave a sample out, marked as MNE marks it."""

import re
from collections.abc import Iterable, Sequence
from operator import attrgetter

import numpy as np

from monitor.signals.runs import runs
from monitor.signals.streams import Chunk, Gap, Marker, Stream

SKIP = "BAD_ACQ_SKIP"
CHANNEL_SIGN = "@@"
"""Follows `SKIP`, with a label, where only that channel is filler."""
_SKIP_TEXT = re.compile(f"{SKIP}(?:{CHANNEL_SIGN}(.*))?", re.IGNORECASE)


class Skips:
    """Sorts annotations into markers and filler, and takes the filler out of chunks."""

    def __init__(
        self, annotations: Iterable[Marker], streams: Sequence[Stream], labels: Sequence[str]
    ) -> None:
        """`labels` are the streams' channels in order, as the annotations spell them."""
        markers = []
        spans: dict[tuple[float, float], set[str]] = {}
        for marker in sorted(annotations, key=attrgetter("time_s")):
            if found := _SKIP_TEXT.fullmatch(marker.text):
                span = (marker.time_s, marker.time_s + marker.duration_s)
                spans.setdefault(span, set()).update([found[1]] if found[1] else labels)
            else:
                markers.append(marker)
        self.markers = tuple(markers)
        self._spans: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._streams = streams
        remaining = iter(labels)
        for stream in streams:
            own = [next(remaining) for _ in stream.channels]
            edges = np.round(np.array(list(spans)).reshape(-1, 2) * stream.rate)
            hit = np.array([[label in named for label in own] for named in spans.values()], bool)
            edges = edges.clip(0, 2**53).astype(np.int64)
            self._spans[stream.name] = edges, hit.reshape(-1, len(own))

    def without_filler(self, chunk: Chunk) -> list[Chunk]:
        """Make filler NaN, in place, and leave out the rows in which all channels are filler."""
        edges, hit = self._spans[chunk.stream.name]
        edges = (edges - chunk.start).clip(0, len(chunk.samples))
        inside = np.flatnonzero(edges[:, 1] > edges[:, 0])
        if not len(inside):
            return [chunk]
        kept = np.ones(len(chunk.samples), bool)
        for index in inside:
            rows = slice(*edges[index])
            chunk.samples[rows, hit[index]] = np.nan
            kept[rows] &= not hit[index].all()
        return [Chunk(chunk.stream, chunk.start + a, chunk.samples[a:b]) for a, b in runs(kept)]

    def extent(self, end_s: float, gaps: Iterable[Gap] = ()) -> tuple[float, tuple[Gap, ...]]:
        """Return the duration without filler at the end, and all gaps, the given ones included."""
        ends = []
        streams_by_gap: dict[tuple[float, float], list[str]] = {}
        given = [(gap.start_s, gap.start_s + gap.length_s) for gap in gaps]
        for stream in self._streams:
            edges, hit = self._spans[stream.name]
            half = 0.5 / stream.rate
            merged: list[list[float]] = []
            for start, stop in sorted([*given, *map(tuple, edges[hit.all(axis=1)] / stream.rate)]):
                if merged and start < merged[-1][1] + half:
                    merged[-1][1] = max(merged[-1][1], stop)
                elif start < min(stop, end_s):
                    merged.append([start, stop])
            ends.append(merged.pop()[0] if merged and merged[-1][1] > end_s - half else end_s)
            for start, stop in merged:
                streams_by_gap.setdefault((float(start), float(stop)), []).append(stream.name)
        found = [
            Gap(start, stop - start, name)
            for (start, stop), names in sorted(streams_by_gap.items())
            for name in ([""] if len(names) == len(self._streams) else names)
        ]
        return float(max(ends)), tuple(found)
