"""A table that grows all night in a temporary file, so that memory does not."""

import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

import numpy as np


class BlockStore:
    """Rows in any order, read back by range and column. Rows never written read as NaN.

    Each block is stored column by column, so one channel's night is read without the others.
    """

    def __init__(
        self, columns: int, block_rows: int, cell: tuple[int, ...] = (), folder: Path | None = None
    ) -> None:
        self.end_row = 0
        self._rows = block_rows
        self._open = np.full((columns, block_rows, *cell), np.nan, np.float32)
        self._open_index: int | None = None
        self._offsets: dict[int, int] = {}
        self._file = tempfile.TemporaryFile(prefix="sleep-monitor-", dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, start: int, rows: np.ndarray) -> None:
        """Store `(n, columns, *cell)` values from row `start` on."""
        self.end_row = max(self.end_row, start + len(rows))
        for index, inside, outside in self._blocks(start, start + len(rows)):
            if index != self._open_index:
                self._turn_to(index)
            self._open[:, inside] = rows[outside].swapaxes(0, 1)

    def scatter(self, rows: np.ndarray, values: np.ndarray) -> None:
        """Store values at increasing rows, and NaN at any between them."""
        if len(rows):
            dense = np.full((rows[-1] - rows[0] + 1, *values.shape[1:]), np.nan, np.float32)
            dense[rows - rows[0]] = values
            self.write(int(rows[0]), dense)

    def read(self, start: int, stop: int, columns: Sequence[int]) -> np.ndarray:
        """Return `(stop - start, len(columns), *cell)` values."""
        shape = (len(columns), max(0, stop - start), *self._open.shape[2:])
        values = np.full(shape, np.nan, np.float32)
        column_bytes, row_bytes = self._open.strides[:2]
        for index, inside, outside in self._blocks(start, stop):
            if index == self._open_index:
                values[:, outside] = self._open[list(columns), inside]
            elif index in self._offsets:
                for target, column in zip(values, columns, strict=True):
                    offset = column * column_bytes + inside.start * row_bytes
                    self._file.seek(self._offsets[index] + offset)
                    self._file.readinto(target[outside])
        return values.swapaxes(0, 1)

    def _blocks(self, start: int, stop: int) -> list[tuple[int, slice, slice]]:
        """List each block that a range touches, with its rows in the block and in the range."""
        blocks = []
        for index in range(start // self._rows, -(-stop // self._rows) if stop > start else 0):
            first = index * self._rows
            low, high = max(start, first), min(stop, first + self._rows)
            blocks.append(
                (index, slice(low - first, high - first), slice(low - start, high - start))
            )
        return blocks

    def _turn_to(self, index: int) -> None:
        """Put the open block in the file, and open another with what it already holds."""
        if self._open_index is not None:
            offset = self._offsets.get(self._open_index, len(self._offsets) * self._open.nbytes)
            self._file.seek(offset)
            self._file.write(self._open.data)
            self._offsets[self._open_index] = offset
        self._open_index = index
        self._open.fill(np.nan)
        if index in self._offsets:
            self._file.seek(self._offsets[index])
            self._file.readinto(self._open.data)
