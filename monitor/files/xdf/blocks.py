"""Reads an XDF file a block of whole chunks at a time, and steps over damage."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numba import njit

from monitor.errors import InputError
from monitor.files.xdf.format import (
    ARRIVAL,
    BOUNDARY_MARK,
    CLOCK_OFFSET,
    MAGIC,
    MEASURED_OFFSET,
    SAMPLES,
)

BLOCK_BYTES = 4 << 20
MAX_CHUNK_BYTES = 1 << 31


@dataclass(frozen=True)
class Block:
    """Whole chunks, a row each. `starts` and `ends` bound what follows the stream's id."""

    data: bytes
    position: int
    """Where `data` begins in the file."""
    tags: np.ndarray
    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    numbers: np.ndarray
    """`(rows, 2)`: a first stamp, an arrival, or a clock offset's time and value. Else NaN."""

    def content(self, row: int) -> bytes:
        return self.data[self.starts[row] : self.ends[row]]

    def unpack(
        self, rows: np.ndarray, dtype: np.dtype, channels: int, stamp: float, period: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the stamps and values in one numeric stream's chunks, and each chunk's count.

        `stamp` is the one before, from which omitted stamps count on.
        """
        starts, ends, width = self.starts[rows], self.ends[rows], dtype.itemsize * channels
        room = int((ends - starts).sum()) // (width + 1)
        stamps, values = np.empty(room), np.empty((room, width), np.uint8)
        counts = np.zeros(len(rows), np.int64)
        data = np.frombuffer(self.data, np.uint8)
        total = _unpack(data, starts, ends, stamp, period, stamps, values, counts)
        return stamps[:total], values[:total].view(dtype), counts


def read_blocks(path: Path, size: int) -> Iterator[Block]:
    """Yield the chunks in the first `size` bytes. Only damage lies between two blocks."""
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise InputError("it is not an XDF file")
        position, wanted = len(MAGIC), 0
        while position < size:
            file.seek(position)
            length = min(max(wanted, BLOCK_BYTES), size - position)
            data = file.read(length)
            if len(data) < length:
                raise InputError("it became shorter while it was being read")
            room = min(length, BLOCK_BYTES) // 4 + 1
            table, numbers = np.empty((room, 4), np.int64), np.empty((room, 16), np.uint8)
            count, used, wanted = _scan(np.frombuffer(data, np.uint8), table, numbers)
            if count:
                if used < length and count > 1 and table[count - 1, 0] == ARRIVAL:
                    count, wanted = count - 1, 0  # it stays with its samples
                    used = int(table[count - 1, 3])
                tags, ids, starts, ends = table[:count].T
                if count > 1 or tags[0] != ARRIVAL or not 0 < wanted <= size - position - used:
                    yield Block(
                        data, position, tags, ids, starts, ends, numbers[:count].view("<f8")
                    )
                    position += used
                else:
                    wanted += used
            elif not 0 < wanted <= min(size - position, MAX_CHUNK_BYTES):
                position, wanted = _after_boundary(file, position, size), 0


def _after_boundary(file: BinaryIO, position: int, size: int) -> int:
    while position < size:
        file.seek(position)
        found = file.read(BLOCK_BYTES + len(BOUNDARY_MARK)).find(BOUNDARY_MARK)
        if found >= 0:
            return position + found + len(BOUNDARY_MARK)
        position += BLOCK_BYTES
    return size


@njit(cache=True, nogil=True)
def _integer(data: np.ndarray, at: int, length: int) -> int:
    value = 0
    for index in range(length):
        value |= np.int64(data[at + index]) << (8 * index)  # type: ignore[assignment]
    return value


@njit(cache=True, nogil=True)
def _scan(data: np.ndarray, table: np.ndarray, numbers: np.ndarray) -> tuple[int, int, int]:
    """Return the count of chunks, their bytes, and the next one's bytes, or 0 if it is damaged."""
    count, at = 0, 0
    while at < len(data) and count < len(table):
        digits = _integer(data, at, 1)
        if digits != 1 and digits != 4 and digits != 8:
            return count, at, 0
        start = at + 1 + digits
        if start > len(data):
            return count, at, 1 + digits
        length = _integer(data, at + 1, digits)
        if not 2 <= length <= MAX_CHUNK_BYTES:
            return count, at, 0
        end = start + length
        if end > len(data):
            return count, at, end - at
        tag, stream = _integer(data, start, 2), -1
        start += 2
        if (tag in (ARRIVAL, MEASURED_OFFSET) or (2 <= tag <= 6 and tag != 5)) and start + 4 <= end:
            stream = _integer(data, start, 4)
            start += 4
        table[count, 0], table[count, 1], table[count, 2], table[count, 3] = tag, stream, start, end
        size = 16 if tag in (CLOCK_OFFSET, MEASURED_OFFSET) else 8 if tag == ARRIVAL else 0
        if tag == SAMPLES and start < end:
            start += _integer(data, start, 1) + 2
            size = 8 if start < end and data[start - 1] else 0
        size = size if start + size <= end else 0
        for index in range(16):
            numbers[count, index] = data[start + index] if index < size else 255  # NaN
        count, at = count + 1, end
    return count, at, 1


@njit(cache=True, nogil=True)
def _unpack(
    data: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    stamp: float,
    period: float,
    stamps: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
) -> int:
    total, width = 0, values.shape[1]
    bits = stamps.view(np.int64)
    for row in range(len(starts)):
        at, end = starts[row], ends[row]
        if at >= end or data[at] > 8 or at + 1 + data[at] > end:
            continue
        digits = _integer(data, at, 1)
        declared = _integer(data, at + 1, digits)
        at += 1 + digits
        while counts[row] < declared and at < end:
            stamped = data[at] != 0
            at += 9 if stamped else 1
            if at + width > end:
                break
            if stamped:
                bits[total] = _integer(data, at - 8, 8)
            else:
                stamps[total] = stamp + period
            stamp = stamps[total]
            source, target = data[at : at + width], values[total]
            for index in range(width):
                target[index] = source[index]
            at, total = at + width, total + 1
            counts[row] += 1
    return total
