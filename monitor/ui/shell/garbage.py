"""Collects garbage on the GUI thread, a little at a time.

Left to itself, Python collects on whichever thread is running. A Qt object that is destroyed off
the GUI thread can crash the process, and a pass over every object stops the window for 0.1 s.
"""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pyqtgraph.Qt import QtCore

INTERVAL_MS = 1000
SLOW_S = 0.005


@contextmanager
def collected_here() -> Iterator[None]:
    """Take over from the automatic collector while the event loop runs."""
    timer = QtCore.QTimer(interval=INTERVAL_MS)
    timer.timeout.connect(_collect)
    gc.disable()
    gc.freeze()
    timer.start()
    try:
        yield
    finally:
        timer.stop()
        reconsider_everything()
        gc.enable()


def reconsider_everything() -> None:
    """Include long-lived objects in the next pass, as is worth while when a night is closed."""
    gc.unfreeze()


def _collect() -> None:
    started = time.thread_time()
    gc.collect()
    if time.thread_time() - started > SLOW_S:
        gc.freeze()  # what has survived is mostly modules and compiled code: pass over it from now
