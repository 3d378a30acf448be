"""Keeps the computer from sleeping."""

import threading
from collections.abc import Callable


def keep_awake(until: threading.Event, tell: Callable[[str], None]) -> threading.Thread:
    """Hold off sleep on a thread of its own, since asking the desktop can be slow."""

    def hold() -> None:
        try:
            from wakepy import keep

            with keep.running(on_fail="error"):
                until.wait()
        except Exception:
            tell("this computer could not be kept awake; turn off its sleep timer for the night")

    thread = threading.Thread(target=hold, name="awake", daemon=True)
    thread.start()
    return thread
