"""Gives back the packets that an XDF file holds, in the order in which they were written."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from monitor.errors import InputError
from monitor.files.xdf import format as xdf
from monitor.files.xdf.blocks import Block, read_blocks
from monitor.files.xdf.suspends import unlogged_suspends, with_suspend
from monitor.pipeline.batch import Batch
from monitor.settings import Settings
from monitor.signals.streams import Marker
from monitor.timeline.assembler import Assembler
from monitor.timeline.cadence import LONGEST_MEASURE_S
from monitor.timeline.description import FORMATS, Description, parse_description
from monitor.timeline.packets import (
    ClockOffset,
    Header,
    Packet,
    Restart,
    Samples,
    Suspend,
    offset_matters,
)

Entry = Packet | Marker | Settings

_LOG_CHECKS: dict[str, Callable] = {
    "clock": datetime.fromisoformat,
    "restart": float,
    "suspend": float,
}


@dataclass
class StoredStream:
    """What the survey finds of one stream."""

    xml: str
    description: Description
    first_stamp: float | None = None
    """None if it has no samples."""
    span: tuple[int, int] = (0, 0)
    """Where its first and last samples lie in the file."""
    offsets: list[list[float]] = field(default_factory=list)
    """Each clock offset's time and value, and the stream's next stamp after it."""
    offset_tag: int = xdf.CLOCK_OFFSET
    """The kind of chunk that holds its clock offsets as they were measured."""


@dataclass
class Survey:
    """What a look at each chunk's head tells."""

    path: Path
    size: int
    header: xdf.FileHeader = field(default_factory=xdf.FileHeader)
    streams: dict[int, StoredStream] = field(default_factory=dict)
    highest_id: int = -1
    whole_size: int = len(xdf.MAGIC)
    """The end of the last whole chunk."""
    notices: list[str] = field(default_factory=list)
    log: list[tuple[float, str, str]] = field(default_factory=list)
    """The stamp, kind and text of each line that the monitor logged."""

    def senders(self) -> list[int]:
        """Return the ids of the streams that are not the monitor's own."""
        return [id for id, stream in self.streams.items() if not stream.description.is_result]

    def results(self, type: str) -> list[int]:
        described = ((id, stream.description) for id, stream in self.streams.items())
        return [id for id, each in described if each.is_result and each.type == type]


def survey(path: Path) -> Survey:
    """Look through a file once, without decoding its signals."""
    found = Survey(path, path.stat().st_size)
    skipped = 0
    for block in read_blocks(path, found.size):
        skipped += block.position - found.whole_size
        found.whole_size = block.position + int(block.ends[-1])
        for row in np.flatnonzero(block.tags == xdf.FILE_HEADER)[:1].tolist():
            found.header = xdf.parse_file_header(block.content(row))
        for row in np.flatnonzero(block.tags == xdf.STREAM_HEADER).tolist():
            xml = block.content(row).decode(errors="replace")
            found.highest_id = max(found.highest_id, int(block.ids[row]))
            try:
                found.streams[int(block.ids[row])] = StoredStream(xml, parse_description(xml))
            except InputError as error:
                found.notices.append(f"{error}; it is left out")
        for id in found.streams.keys() & np.unique(block.ids).tolist():
            stream, mine = found.streams[id], block.ids == id
            if not stream.description.is_result:
                _take_in(stream, block, mine, offsets=not found.header.ours)
            elif stream.description.type == xdf.LOG_TYPE:
                rows = np.flatnonzero(mine & (block.tags == xdf.SAMPLES))
                lines = _Decoded(block, rows, id, stream.description, 0.0).take(len(rows))
                found.log += (line[:3] for line in _log_lines(lines))
    if skipped:
        found.notices.append(f"{skipped} damaged bytes inside the file were skipped")
    if found.whole_size < found.size:
        found.notices.append("the file is cut short; it is read up to its last whole chunk")
    return found


def _take_in(stream: StoredStream, block: Block, mine: np.ndarray, *, offsets: bool) -> None:
    rows = np.flatnonzero(mine & (block.tags == xdf.SAMPLES) & (block.ends - block.starts > 2))
    rows = rows[(block.ends[rows] - block.starts[rows] > 9) | _has_samples(block, rows)]
    if len(rows):
        first, last = (block.position + block.starts[rows[[0, -1]]]).tolist()
        if stream.first_stamp is None:
            stream.first_stamp, stream.span = float(block.numbers[rows[0], 0]), (first, last)
        stream.span = stream.span[0], last
    if stream.offset_tag != xdf.MEASURED_OFFSET and xdf.MEASURED_OFFSET in block.tags[mine]:
        stream.offset_tag = xdf.MEASURED_OFFSET
    if offsets:
        at = np.flatnonzero(mine & (block.tags == xdf.CLOCK_OFFSET))
        at = at[np.isfinite(block.numbers[at]).all(axis=1)]
        following = np.append(block.numbers[rows, 0], math.nan)[np.searchsorted(rows, at)]
        stream.offsets += np.column_stack([block.numbers[at], following]).tolist()


def _has_samples(block: Block, rows: np.ndarray) -> np.ndarray:
    """For chunks of a few bytes, whose count's first byte is all of it."""
    return np.frombuffer(block.data, np.uint8)[block.starts[rows] + 1] > 0


def read_packets(found: Survey, ids: Collection[int]) -> Iterator[Packet]:
    """Yield these streams' packets, with samples joined wherever the assembler cannot tell."""
    stamps: dict[int, float] = {}
    offsets: dict[int, float] = {}
    counts: dict[int, int] = {}
    for block in read_blocks(found.path, found.whole_size):
        events: dict[int, Packet] = {}
        signals = []
        for id in set(ids).intersection(np.unique(block.ids).tolist()):
            stream, mine = found.streams[id], block.ids == id
            for row in np.flatnonzero(mine & (block.tags == xdf.STREAM_HEADER)).tolist():
                events[row] = Header(id, stream.xml)
            rows = np.flatnonzero(mine & (block.tags == stream.offset_tag))
            for row, (time, offset) in zip(
                rows.tolist(), block.numbers[rows].tolist(), strict=True
            ):
                if offset_matters(offsets.get(id), offset):
                    events[row], offsets[id] = ClockOffset(id, time, offset), offset
            rows = np.flatnonzero(mine & (block.tags == xdf.SAMPLES))
            samples = _Decoded(block, rows, id, stream.description, stamps.get(id, 0.0))
            if not len(samples.rows):
                continue
            # Markers, and the samples that make a stream known, keep their exact places.
            description, seen = stream.description, counts.get(id, 0)
            opening = LONGEST_MEASURE_S * description.rate + 1 if found.header.ours else 1
            apart = samples.chunks_within(math.inf if description.is_markers else opening - seen)
            counts[id] = seen + len(samples.stamps)
            for index in range(apart):
                events[samples.rows[index]] = samples.take(index + 1)
            stamps[id] = float(samples.stamps[-1])
            if apart < len(samples.rows):
                signals.append(samples)
        for row in [*sorted(events), len(block.tags)]:
            for samples in signals:
                if (until := int(samples.rows.searchsorted(row))) > samples.taken:
                    yield samples.take(until)
            if row in events:
                yield events[row]


class _Decoded:
    """One stream's samples in a block, to be taken in order."""

    def __init__(
        self, block: Block, rows: np.ndarray, id: int, description: Description, stamp: float
    ) -> None:
        period, count = 1 / description.rate if description.rate else 0.0, description.channel_count
        if description.is_text:
            texts: list[list] = []
            counts = np.zeros(len(rows), int)
            for index, row in enumerate(rows):
                more = xdf.read_texts(block.content(row), count, stamp, period)
                texts += more
                counts[index] = len(more)
                stamp = texts[-1][0] if texts else stamp
            table = np.array(texts, object).reshape(-1, count + 1)
            self.stamps, self._values = table[:, 0].astype(float), table[:, 1:]
        else:
            dtype = np.dtype(FORMATS[description.format])
            self.stamps, self._values, counts = block.unpack(rows, dtype, count, stamp, period)
        self.rows, counts = rows[counts > 0], counts[counts > 0]
        self.taken = 0
        self._id = id
        self._edges = np.append(0, np.cumsum(counts))
        before = np.maximum(self.rows - 1, 0)
        self._arrivals = np.where(
            block.tags[before] == xdf.ARRIVAL, block.numbers[before, 0], np.nan
        )

    def chunks_within(self, count: float) -> int:
        """Return how many chunks hold the first `count` samples."""
        return int(self._edges[:-1].searchsorted(count))

    def take(self, until: int) -> Samples:
        """Return the chunks up to this one as a packet."""
        first, self.taken = self.taken, until
        arrivals, edges = self._arrivals[first:until], self._edges[first : until + 1]
        arrival = None if np.isnan(arrivals).all() else np.repeat(arrivals, np.diff(edges))
        part = slice(edges[0], edges[-1])
        return Samples(self._id, self.stamps[part], self._values[part], arrival)


def _log_lines(packet: Samples) -> Iterator[tuple[float, Any, str, float]]:
    """Yield each line's stamp, kind, text and time on the timeline. Damaged ones are left out."""
    for stamp, row in zip(packet.stamps.tolist(), packet.values, strict=True):
        with suppress(ValueError):
            kind, text, time_s = row
            if kind in _LOG_CHECKS:
                _LOG_CHECKS[kind](text)
            yield stamp, kind, text, float(time_s or 0)


def wall_clocks(found: Survey) -> list[tuple[float, datetime]]:
    """Return the logged pairs of this computer's LSL clock and its wall clock."""
    return [
        (stamp, datetime.fromisoformat(text)) for stamp, kind, text in found.log if kind == "clock"
    ]


def read_entries(found: Survey) -> Iterator[Entry]:
    """Yield one of our recordings as the live source saw it, and the suspends that it did not."""
    suspends = unlogged_suspends(found.log)
    row: tuple[float, str] | None = None  # a `clock` row that a suspend follows
    minute: list[Entry] = []
    for entry in _entries_and_clocks(found):
        if isinstance(entry, tuple):
            if row:
                yield from with_suspend(minute, row[0], suspends[row[1]])
            row, minute = entry if entry[1] in suspends else None, []
        elif row:
            minute.append(entry)
        else:
            yield entry


def _entries_and_clocks(found: Survey) -> Iterator[Entry | tuple[float, str]]:
    logs = found.results(xdf.LOG_TYPE)
    for packet in read_packets(found, found.senders() + logs):
        if not (isinstance(packet, Samples) and packet.connection in logs):
            yield packet
            continue
        for stamp, kind, text, time_s in _log_lines(packet):
            if kind in ("event", "note", "control"):
                yield Marker(time_s, text, kind=kind)
            elif kind == "settings":
                yield Settings.from_toml(text)
            elif kind == "restart":
                yield Restart(float(text))
            elif kind == "suspend":
                yield Suspend(float(text))
            elif kind == "clock":
                yield stamp, text


def assemble(entries: Iterable[Entry], assembler: Assembler) -> Iterator[Batch]:
    """Yield a batch for each entry that gives anything."""
    for entry in entries:
        if isinstance(entry, Settings):
            yield Batch.of(assembler.push(()), settings=entry)
        elif isinstance(entry, Marker):
            time_s = entry.time_s + float(assembler.stored_times.moves(entry.time_s))
            yield Batch.of(assembler.push(()), markers=(replace(entry, time_s=time_s),))
        elif (batch := Batch.of(assembler.push([entry]))).chunks or batch.markers or batch.notices:
            yield batch
