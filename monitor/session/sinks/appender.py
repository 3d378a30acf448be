"""Appends to a file from threads of its own, and rides out a full, failing or slow disk."""

import os
import shutil
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

WRITE_EVERY_S = 0.1
SYNC_EVERY_S = 2.0
MARK_EVERY_S = 5.0
STUCK_S = 10.0
MOST_WAITING_BYTES = 128 << 20
MOST_BYTES_A_WRITE = 1 << 20


class Appender:
    """The file always ends with a whole piece. What cannot be written yet waits in memory.

    `mark` is written between pieces every few seconds, for readers to find their place by.
    """

    def __init__(self, path: Path, descriptor: int, size: int, mark: bytes) -> None:
        self.free_bytes: int | None = None
        self.lost_bytes = 0
        """How much was given up because too much was waiting."""
        self._path, self._descriptor, self._size, self._mark = path, descriptor, size, mark
        self._lock = threading.Lock()
        self._waiting: deque[bytes] = deque()
        self._waiting_bytes = 0
        self._write_error: str | None = None
        self._sync_error: str | None = None
        self._progress = self._marked = time.monotonic()
        self._closing = threading.Event()
        # A slow sync must not hold up the writes, which are what survives a killed process.
        self._syncer = threading.Thread(target=self._keep_syncing, name="sync", daemon=True)
        self._writer = threading.Thread(target=self._keep_writing, name="record", daemon=True)
        self._syncer.start()
        self._writer.start()

    @property
    def fault(self) -> str | None:
        """Why the file is not being written at present."""
        stuck = self._waiting and time.monotonic() - self._progress > STUCK_S
        return self._write_error or self._sync_error or ("the disk is stuck" if stuck else None)

    @property
    def unwritten_bytes(self) -> int:
        return self.lost_bytes + self._waiting_bytes

    def add(self, pieces: Iterable[tuple[bytes, bool]]) -> None:
        """Queue each piece. Past the limit of memory, only those marked essential are kept."""
        for data, essential in pieces:
            with self._lock:
                if essential or self._waiting_bytes + len(data) <= MOST_WAITING_BYTES:
                    self._waiting.append(data)
                    self._waiting_bytes += len(data)
                else:
                    self.lost_bytes += len(data)

    def close(self) -> None:
        """Write and sync what waits. It gives up on a disk that is stuck."""
        self._closing.set()
        self._progress = time.monotonic()
        while self._writer.is_alive() and time.monotonic() - self._progress <= 3 * STUCK_S:
            self._writer.join(WRITE_EVERY_S)

    def _keep_writing(self) -> None:
        while not self._closing.wait(WRITE_EVERY_S):
            self._write_waiting()
        self._write_waiting()
        self._syncer.join()
        self._sync()
        try:
            os.close(self._descriptor)
        except OSError as error:
            self._write_error = _reason(error)

    def _write_waiting(self) -> None:
        self._progress = time.monotonic()
        while self._waiting:
            pieces, size = [], 0
            with self._lock:
                for piece in self._waiting:
                    pieces.append(piece)
                    size += len(piece)
                    if size >= MOST_BYTES_A_WRITE:
                        break
            due = self._progress - self._marked > MARK_EVERY_S
            if not self._write(b"".join([self._mark if due else b"", *pieces])):
                return
            self._progress = time.monotonic()
            self._marked = self._progress if due else self._marked
            with self._lock:
                self._waiting_bytes -= size
                for _ in pieces:
                    self._waiting.popleft()

    def _write(self, data: bytes) -> bool:
        try:
            os.lseek(self._descriptor, self._size, os.SEEK_SET)
            if self._write_error:
                os.ftruncate(self._descriptor, self._size)
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError as error:
            with suppress(OSError):
                os.ftruncate(self._descriptor, self._size)
            self._write_error = _reason(error)
            return False
        self._size += len(data)
        self._write_error = None
        return True

    def _keep_syncing(self) -> None:
        while not self._closing.wait(SYNC_EVERY_S):
            self._sync()

    def _sync(self) -> None:
        try:
            os.fsync(self._descriptor)
            self.free_bytes = shutil.disk_usage(self._path.parent).free
            self._sync_error = None if self._path.exists() else "the file was moved or deleted"
        except OSError as error:
            self._sync_error = _reason(error)


def _reason(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
