"""Takes the real window through a benchmark's steps, and measures it on the way."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

# A job's steps: a generator that yields the condition to wait for before it goes on.
Steps = Iterator[Callable[[], object]]


def drive(shown: Any, steps: Callable[[Any], Steps]) -> None:
    """Run the real window, full size and with every channel in view, through some steps."""
    from pyqtgraph.Qt import QtCore

    from monitor.ui.shell.app import application, run_window
    from monitor.ui.shell.window import MainWindow

    app = application()

    def all_steps() -> Steps:
        (window,) = (each for each in app.topLevelWidgets() if isinstance(each, MainWindow))
        try:
            window.setGeometry(0, 0, 1920, 1080)
            window.page.splitter.setSizes([6700, 3300])
            yield from steps(window)
        finally:
            window.quit()

    def follow(remaining: Steps, ready: Callable[[], object] | None) -> None:
        if ready := next(remaining, None) if ready is None or ready() else ready:
            QtCore.QTimer.singleShot(100, lambda: follow(remaining, ready))

    later(lambda: follow(all_steps(), None))
    run_window(shown)


@contextmanager
def measuring(window: Any, found: dict, name: str, *, stalls: bool = True) -> Iterator[None]:
    """Count the frames that were painted, and time a 10 ms timer's longest wait."""
    from pyqtgraph.Qt import QtCore

    view, ticks, timer = window.page.signal, [time.perf_counter()], QtCore.QTimer(interval=10)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    if stalls:
        timer.start()
    frames, used_s, own_s = view.frames, time.process_time(), time.thread_time()
    yield
    timer.stop()
    ticks.append(time.perf_counter())
    seconds = ticks[-1] - ticks[0]
    if len(view.channels) < len(window.page.night.history.channels) or window.alarms.pending:
        raise RuntimeError(
            f"channels were out of view, or there were alarms: {window.alarms.pending}"
        )
    found[name] = {
        "rate": (view.frames - frames) / seconds,
        "load": 100 * (time.process_time() - used_s) / seconds,
        "own": 100 * (time.thread_time() - own_s) / seconds,
        "stall": max(late - early for early, late in pairwise(ticks)),
    }


def after(seconds: float) -> Callable[[], bool]:
    """Return a condition that holds once this long has passed."""
    end = time.monotonic() + seconds
    return lambda: time.monotonic() >= end


def later(action: Callable[[], object]) -> None:
    """Do something once the event loop runs."""
    from pyqtgraph.Qt import QtCore

    QtCore.QTimer.singleShot(0, action)
