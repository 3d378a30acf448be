"""Keeps the computer from sleeping."""

import ctypes
import sys
import threading
from collections.abc import Callable

# The size of Windows' SYSTEM_POWER_CAPABILITIES, and the place of its flag `AoAc`.
_CAPABILITIES_BYTES, _AOAC = 76, 20
_RELEASE_S = 1.0  # the system releases it anyway when the process ends


class KeepAwake:
    """Holds off sleep until `close`, on a thread of its own: asking the desktop can be slow."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._hold, args=[notify], name="awake", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(_RELEASE_S)

    def _hold(self, notify: Callable[[str], None]) -> None:
        try:
            from wakepy import keep

            display_on = has_modern_standby()
            with (keep.presenting if display_on else keep.running)(on_fail="error"):
                if display_on:
                    notify("This computer sleeps when its display is off, so the display stays on")
                self._closed.wait()
        except Exception:
            notify("This computer could not be kept awake; turn off its sleep timer for the night")


def has_modern_standby() -> bool:
    """Whether this is a Windows computer that suspends programs once its display is off."""
    capabilities = ctypes.create_string_buffer(_CAPABILITIES_BYTES)
    if sys.platform == "win32":
        ctypes.WinDLL("powrprof").GetPwrCapabilities(capabilities)
    return capabilities.raw[_AOAC] != 0
