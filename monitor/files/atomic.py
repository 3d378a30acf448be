"""Writes a file whole or not at all."""

import os
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from monitor.errors import InputError

# On Windows, virus scanners and the search index hold each new file open for a moment.
_RETRY_WAITS_S = (0.01, 0.04, 0.15, 0.3)


class FileInUseError(InputError):
    """Windows lets nobody replace a file that a program has open."""

    strerror = "another program has it open"


def require_new(path: Path, *, overwrite: bool = False) -> None:
    """Refuse a path that is taken, unless the user asked to replace it and it can be."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file")
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} already exists; choose another name, or pass --overwrite")
    if sys.platform == "win32" and path.exists():
        _when_free(path, lambda: path.rename(path))  # it changes nothing, but fails if in use


@contextmanager
def atomic_path(
    path: str | Path, *, overwrite: bool = False, private: bool = False
) -> Iterator[Path]:
    """Yield a hidden path to write to, which becomes `path` if the block ends without an error.

    It has the same suffix. Missing folders are made. Only its owner can read a `private` file.
    """
    path = Path(path)
    require_new(path, overwrite=overwrite)
    partial = path.with_name(f".partial-{secrets.token_hex(6)}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(mode=0o600 if private else 0o666, exist_ok=False)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another place") from None
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        require_new(path, overwrite=overwrite)  # it may have appeared in the meantime
        _when_free(path, lambda: partial.replace(path))
    finally:
        partial.unlink(missing_ok=True)


def _when_free(path: Path, rename: Callable[[], object]) -> None:
    for wait_s in (*_RETRY_WAITS_S, 0):
        try:
            rename()
            return
        except PermissionError:
            if sys.platform != "win32":
                raise
        time.sleep(wait_s)
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only; choose another name")
    raise FileInUseError(f"cannot replace {path}: {FileInUseError.strerror}; close it there")
