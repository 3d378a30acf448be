"""Where the user's recordings, settings and downloads live."""

import atexit
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Literal

import platformdirs


def user_folder(purpose: Literal["data", "config", "cache"]) -> Path:
    """Return the platform's folder, or one under `SLEEP_MONITOR_HOME`. It may not exist yet."""
    if home := os.environ.get("SLEEP_MONITOR_HOME"):
        return Path(home) / purpose
    return getattr(platformdirs, f"user_{purpose}_path")("sleep-monitor", appauthor=False)


def try_writing(folder: Path) -> None:
    """Make a folder, and raise `OSError` if it takes no new file."""
    # On Windows `os.access` ignores a folder's rights, and `tempfile` then tries names without end.
    trial = folder / f"trial-{os.urandom(6).hex()}"
    folder.mkdir(parents=True, exist_ok=True)
    trial.touch()
    trial.unlink()


def ensure_compile_cache() -> None:
    """In a read-only install, give Numba a folder for its code. Without one it refuses to run."""
    with suppress(OSError):
        chosen = os.environ.get("NUMBA_CACHE_DIR")
        return try_writing(Path(chosen) if chosen else Path(__file__).with_name("__pycache__"))
    try:
        try_writing(folder := user_folder("cache") / "compiled")
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="sleep-monitor-"))  # private, since it holds code
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    if numba := sys.modules.get("numba"):
        numba.config.reload_config()
