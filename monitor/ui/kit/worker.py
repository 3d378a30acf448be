"""Runs work off the GUI thread."""

import threading
from collections.abc import Callable
from typing import Any

from pyqtgraph.Qt import QtCore

Task = tuple[Callable[[], Any], Callable[[Any], None], Callable[[Exception], None] | None]


class Worker(QtCore.QObject):
    """Runs one job at a time on a thread, and hands its result back on the GUI thread.

    Of the jobs submitted while one runs, only the newest is kept. A job must touch no widget.
    """

    _finished = QtCore.Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self._thread: threading.Thread | None = None
        self._next: Task | None = None
        self._outcome: tuple[Callable[[Any], None], Any] | None = None
        self._closed = False
        self._finished.connect(self._deliver, QtCore.Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        """Whether a job is running, or its result has not been handed back yet."""
        return self._thread is not None

    def submit(
        self,
        job: Callable[[], Any],
        done: Callable[[Any], None],
        failed: Callable[[Exception], None] | None = None,
    ) -> None:
        """Call `done(job())`, or `failed(error)`. With no `failed`, the window shows the error."""
        if self._closed:
            return
        self._next = (job, done, failed)
        if not self.busy:
            self._start_next()

    def shutdown(self) -> None:
        """Wait for the running job, and drop its result and any other job."""
        self._closed, self._next = True, None
        if self._thread is not None:
            self._thread.join()
        self._thread = self._outcome = None

    def _start_next(self) -> None:
        task, self._next = self._next, None
        if task is not None:
            self._thread = threading.Thread(target=self._run, args=task, name=self._name)
            self._thread.start()

    def _run(self, job: Callable[[], Any], done: Callable, failed: Callable | None) -> None:
        try:
            self._outcome = (done, job())
        except Exception as error:
            self._outcome = (failed or _raise, error)
        self._finished.emit()

    def _deliver(self) -> None:
        if self._thread is None or self._outcome is None:
            return
        self._thread.join()
        (callback, value), self._outcome, self._thread = self._outcome, None, None
        self._start_next()
        callback(value)


def _raise(error: Exception) -> None:
    raise error
