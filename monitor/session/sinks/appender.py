"""Appends to a file from threads of its own, and rides out a full, failing or slow disk."""

import errno
import itertools
import os
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from monitor.session.sinks import disk

WRITE_EVERY_S = 0.1
SYNC_EVERY_S = 2.0
MARK_EVERY_S = 5.0
STUCK_S = 10.0
MOST_WAITING_BYTES = 128 << 20
MOST_BYTES_A_WRITE = 1 << 20


class Appender:
    """The file always ends with a whole piece. What cannot be written yet waits in memory.

    `mark` is written between pieces every few seconds, for readers to find their place by.
    A file that is deleted or moved is saved again whole from `descriptor`, which must be readable.
    """

    def __init__(
        self, path: Path, descriptor: int, size: int, mark: bytes, notify: Callable[[str], None]
    ) -> None:
        self.path = path
        """Where the whole file is. It changes only if another file takes its name."""
        self.misplaced: str | None = None
        """Why a deleted or moved file could not be saved again."""
        self.free_bytes: int | None = None
        self.lost_bytes = 0
        """How much was given up because too much was waiting."""
        self._descriptor, self._size, self._mark, self._notify = descriptor, size, mark, notify
        self._has_identity = self._is_at_path()  # some network drives number a file anew each time
        self._lock = threading.Lock()
        self._waiting: deque[bytes] = deque()
        self._waiting_bytes = 0
        self._write_error: str | None = None
        self._sync_error: str | None = None
        self._progress = self._marked = self._checked = time.monotonic()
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
            if time.monotonic() - self._checked > SYNC_EVERY_S:
                self._keep_at_path()
        self._keep_at_path()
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
            if self._write_error:
                os.ftruncate(self._descriptor, self._size)
            disk.write_at(self._descriptor, self._size, data)
        except OSError as error:
            with suppress(OSError):
                os.ftruncate(self._descriptor, self._size)
            self._write_error = _reason(error)
            return False
        self._size += len(data)
        self._write_error = None
        return True

    def _keep_at_path(self) -> None:
        """Save the file again if its path no longer leads to it."""
        try:
            if not (self._is_at_path() if self._has_identity else self.path.exists()):
                self._save_again()
                self._notify(
                    f"The recording was moved or deleted; it is saved again as {self.path}"
                )
            self.misplaced = None
        except OSError as error:
            self.misplaced = _reason(error)
        finally:
            self._checked = time.monotonic()

    def _is_at_path(self) -> bool:
        try:
            return os.path.samestat(self.path.stat(), os.fstat(self._descriptor))
        except (FileNotFoundError, NotADirectoryError):
            return False

    def _save_again(self) -> None:
        """Copy all that is written to a new file, and go on there. Nothing is overwritten."""
        folder, stem = self.path.parent, self.path.stem
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if shutil.disk_usage(folder).free < self._size:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        numbered = (self.path.with_stem(f"{stem}-{number}") for number in itertools.count(2))
        path = next(p for p in itertools.chain([self.path], numbered) if not os.path.lexists(p))
        copy = disk.open_locked(path, new=True)
        try:
            position = 0
            while data := disk.read_at(self._descriptor, position, MOST_BYTES_A_WRITE):
                disk.write_at(copy, position, data)
                position, self._progress = position + len(data), time.monotonic()
            disk.sync(copy)  # replacing the descriptor frees the only other copy
            disk.sync_folder(folder)
            os.dup2(copy, self._descriptor, inheritable=False)
        except OSError:
            path.unlink()
            raise
        finally:
            os.close(copy)
        self.path = path
        self._has_identity = self._is_at_path()

    def _keep_syncing(self) -> None:
        disk.sync_folder(self.path.parent)
        while not self._closing.wait(SYNC_EVERY_S):
            self._sync()

    def _sync(self) -> None:
        try:
            disk.sync(self._descriptor)
            self._sync_error = None
        except OSError as error:
            self._sync_error = _reason(error)
        with suppress(OSError):
            self.free_bytes = shutil.disk_usage(self.path.parent).free


def _reason(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
