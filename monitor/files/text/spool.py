"""Keeps parsed samples on disk, so that text is parsed once and memory does not grow."""

import tempfile
import threading
import weakref
from collections.abc import Iterator

import numpy as np

from monitor.errors import InputError


class Spool:
    """Blocks of samples in a private temporary file, which goes when this object does."""

    def __init__(self, channels: int) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._channels = channels
        self._lengths: list[int] = []
        self._lock = threading.Lock()

    def append(self, samples: np.ndarray) -> None:
        """Add a block, `(n, channels)`. All blocks are added before any is read."""
        if not len(samples):
            return
        try:
            np.ascontiguousarray(samples, dtype=float).tofile(self._file)
        except OSError:
            raise InputError(
                f"its samples do not fit in {tempfile.gettempdir()}; "
                "make room there, or set TMPDIR to another folder"
            ) from None
        self._lengths.append(len(samples))

    def blocks(self) -> Iterator[np.ndarray]:
        position = 0
        for length in self._lengths:
            samples = np.empty((length, self._channels))
            with self._lock:
                self._file.seek(position)
                position += self._file.readinto(samples.data)
            yield samples
