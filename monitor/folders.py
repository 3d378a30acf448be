"""Where the user's recordings, settings and downloads live."""

import os
from pathlib import Path
from typing import Literal

import platformdirs


def user_folder(purpose: Literal["data", "config", "cache"]) -> Path:
    """Return the platform's folder, or one under `SLEEP_MONITOR_HOME`. It may not exist yet."""
    if home := os.environ.get("SLEEP_MONITOR_HOME"):
        return Path(home) / purpose
    return getattr(platformdirs, f"user_{purpose}_path")("sleep-monitor", appauthor=False)
