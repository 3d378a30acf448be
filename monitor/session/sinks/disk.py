"""Opens, locks and syncs a file in each system's own way."""

import errno
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

# Windows and its network shares keep readers out of a locked byte, so lock one past any real end.
_LOCKED_BYTE = 1 << 40


def open_locked(path: Path, *, new: bool) -> int:
    """Open a file as its only writer, or raise `BlockingIOError`. A new one is private.

    The lock is on the file, whatever its name and whoever asks, and ends with the descriptor.
    """
    flags = os.O_RDWR | getattr(os, "O_BINARY", 0) | (os.O_CREAT | os.O_EXCL if new else 0)
    descriptor = os.open(path, flags, 0o600)
    try:
        _lock(descriptor)
    except OSError as error:  # any other error is a file system without locks, which must serve
        if error.errno in (errno.EAGAIN, errno.EACCES):
            os.close(descriptor)
            raise BlockingIOError(error.errno, "another monitor is recording to it") from None
    return descriptor


def sync(descriptor: int) -> None:
    """Wait until what was written would survive a power cut."""
    if sys.platform == "darwin":
        import fcntl

        # There fsync stops at the drive's cache. Some file systems can do no more.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Make a new file's name survive a power cut, on systems that can open a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)


def read_at(descriptor: int, position: int, count: int) -> bytes:
    """Return up to `count` bytes. It moves the descriptor's position."""
    os.lseek(descriptor, position, os.SEEK_SET)
    return os.read(descriptor, count)


def write_at(descriptor: int, position: int, data: bytes) -> None:
    """Write all of `data`. It moves the descriptor's position."""
    os.lseek(descriptor, position, os.SEEK_SET)
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        if sys.platform == "linux":
            region = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, _LOCKED_BYTE, 1, 0)
            fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, region)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
