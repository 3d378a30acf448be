"""Writes the bytes of an EDF+ or BDF+ file, a block of records at a time.

edfio writes only whole arrays, so its memory would grow with the night.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import BinaryIO

import numpy as np

from monitor.files.blocks import BLOCK_VALUES
from monitor.files.edf.export_header import Scale
from monitor.signals.streams import Chunk, Marker

_BLOCK_BYTES = 1 << 22
_LONGEST_TEXT = 1000


class Records:
    """The records that a file holds: runs, `(first, stop)`, of the night's numbered records."""

    def __init__(self, duration_s: float, kept: Sequence[tuple[int, int]]) -> None:
        self.duration_s, self.kept = duration_s, kept
        self._firsts = [first for first, _ in kept]
        *self._places, self.count = accumulate((stop - first for first, stop in kept), initial=0)

    def left_out_before(self, number: int) -> int:
        run = max(bisect_right(self._firsts, number) - 1, 0)
        return self._firsts[run] - self._places[run]

    def annotation_rows(
        self, markers: list[Marker], zero_s: float, sample_bytes: int
    ) -> np.ndarray:
        """Return each record's time, then the markers nearest to it, spread so that all fit."""
        numbers = np.concatenate([np.arange(*run) for run in self.kept])
        rows = [b"%+.6f\x14\x14\0" % time for time in (zero_s + numbers * self.duration_s).tolist()]
        markers = sorted(markers, key=lambda marker: marker.time_s)
        each = math.ceil(len(markers) / self.count)
        order = np.arange(len(markers))
        wanted = np.searchsorted(numbers, [m.time_s // self.duration_s for m in markers]) * each
        slots = order + np.minimum(
            np.maximum.accumulate(wanted - order), self.count * each - len(markers)
        )
        for marker, slot in zip(markers, slots, strict=True):
            text = "".join(c if c >= " " else " " for c in marker.text[:_LONGEST_TEXT])
            length = f"\x15{marker.duration_s:.6f}" if marker.duration_s > 0 else ""
            entry = f"{zero_s + marker.time_s:+.6f}{length}\x14{text}\x14\0"
            rows[slot // each] += entry.encode(errors="replace")
        width = math.ceil(max(map(len, rows)) / sample_bytes) * sample_bytes
        return np.array(rows, f"S{width}").view(np.uint8).reshape(self.count, width)


@dataclass(frozen=True)
class RecordFile:
    """An open file, in which each stream fills its own part of the records at its own pace."""

    file: BinaryIO
    header_size: int
    record_bytes: int
    sample_bytes: int

    def patch(self, first: int, offset: int, rows: np.ndarray) -> None:
        """Put a row of bytes at `offset` in each record from `first` on."""
        step = max(1, _BLOCK_BYTES // self.record_bytes)
        for done in range(0, len(rows), step):
            part = rows[done : done + step]
            block = np.zeros((len(part), self.record_bytes), np.uint8)
            position = self.header_size + (first + done) * self.record_bytes
            self.file.seek(position)
            self.file.readinto(block.data)  # type: ignore[attr-defined]
            block[:, offset : offset + rows.shape[1]] = part
            self.file.seek(position)
            self.file.write(block.data)


class StreamWriter:
    """Digitises one stream. A missing value repeats the one before, so that it makes no spike."""

    def __init__(
        self, target: RecordFile, records: Records, offset: int, count: int, scales: list[Scale]
    ) -> None:
        """`offset` is the stream's first byte in a record, and `count` its samples there."""
        self._target, self._records, self._offset, self._count = target, records, offset, count
        self._gain = np.array([[s.factor / s.step] for s in scales])
        self._shift = np.array([[s.digital_low - float(s.low) / s.step] for s in scales])
        self._last = np.array([[(s.digital_low + s.digital_high) // 2] for s in scales], "<i4")
        length = max(1, BLOCK_VALUES // (count * len(scales))) * count
        self._buffer = np.empty((len(scales), length), "<i4")
        self._filled = self._written = 0

    def write(self, chunk: Chunk, ratio: float) -> None:
        """`ratio` is the file's rate over the stream's; unless it is 1, take nearest samples."""
        start, samples = chunk.start, chunk.samples
        if ratio != 1:
            edges = np.round((start + np.arange(len(samples) + 1)) * ratio).astype(int)
            start, samples = edges[0], np.repeat(samples, np.diff(edges), axis=0)
        if not len(samples):
            return
        values = np.array(samples.T, dtype=float, order="C")
        values *= self._gain
        values += self._shift
        if not (finite := np.isfinite(values)).all():
            latest = np.maximum.accumulate(finite * np.arange(1, values.shape[1] + 1), axis=1)
            values = np.take_along_axis(np.hstack([self._last, values]), latest, axis=1)
        digital = np.rint(values, out=values).astype("<i4")
        if not self._written + self._filled:
            self._last = digital[:, :1]
        self._fill_to(start - self._records.left_out_before(start // self._count) * self._count)
        self._append(digital)
        self._last = digital[:, -1:]

    def finish(self) -> None:
        self._fill_to(self._records.count * self._count)
        self._flush()

    def _fill_to(self, position: int) -> None:
        length = max(0, position - self._written - self._filled)
        self._append(np.broadcast_to(self._last, (len(self._last), length)))

    def _append(self, digital: np.ndarray) -> None:
        while digital.shape[1]:
            room = self._buffer[:, self._filled :][:, : digital.shape[1]]
            room[:], digital = digital[:, : room.shape[1]], digital[:, room.shape[1] :]
            self._filled += room.shape[1]
            if self._filled == self._buffer.shape[1]:
                self._flush()

    def _flush(self) -> None:
        first = self._written // self._count
        records = min(self._filled // self._count, self._records.count - first)
        if records > 0:
            values = self._buffer[:, : records * self._count].reshape(-1, records, self._count)
            width = self._target.sample_bytes
            data = np.ascontiguousarray(values.transpose(1, 0, 2), "<i2" if width == 2 else "<i4")
            rows = data.view(np.uint8).reshape(-1, data.itemsize)[:, :width].reshape(records, -1)
            self._target.patch(first, self._offset, rows)
        self._written, self._filled = self._written + self._filled, 0
