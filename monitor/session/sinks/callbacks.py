"""General sinks: a callback for each update, and a thread that shields the pipeline."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from monitor.pipeline.results import Results, Sink
from monitor.pipeline.updates import Update, Updates
from monitor.session.sinks.guard import CueGuard, TriggerSink
from monitor.triggers.event import TriggerEvent

MAX_BACKLOG_S = 600.0


class Callbacks(TriggerSink):
    """Hands each update, and each event that its `CueGuard` passes, to a function."""

    def __init__(
        self,
        on_update: Callable[[Update], object] | None = None,
        on_trigger: Callable[[TriggerEvent], object] | None = None,
    ) -> None:
        self._on_update, self._on_trigger = on_update, on_trigger
        self._updates = Updates()

    def act(self, event: TriggerEvent) -> None:
        if self._on_trigger:
            self._on_trigger(event)

    def write(self, results: Results) -> None:
        if self._on_update:
            for update in self._updates.push(results):
                self._on_update(update)


class Buffered(Sink):
    """Runs a sink on a thread of its own, so that a slow one never delays a live stage.

    It holds `MAX_BACKLOG_S` of signal. Past that, a source that outruns real time is made to wait,
    but if the sink is that late by the clock too, results are dropped and `write` raises. The
    sink's own error is raised from the next `write` or `close`.
    """

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._queue: deque[tuple[float, Results]] = deque()  # each with when it came
        self._backlog_s = 0.0
        self._changed = threading.Condition()
        self._closed = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._drain, name="sink", daemon=True)
        self._thread.start()

    def write(self, results: Results) -> None:
        if isinstance(self._sink, CueGuard):
            self._sink.newest = results
        with self._changed:
            while self._queue:
                patience_s = self._queue[0][0] + MAX_BACKLOG_S - time.monotonic()
                if patience_s <= 0:
                    raise TimeoutError("it is ten minutes behind, so updates are being dropped")
                if self._backlog_s <= MAX_BACKLOG_S:
                    break
                self._changed.wait(patience_s)
            self._queue.append((time.monotonic(), replace(results, raw=())))
            self._backlog_s += _length_s(results)
            self._changed.notify_all()
        self._raise_error()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()
        self._sink.close()
        self._raise_error()

    def _drain(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._closed)
                if not self._queue:
                    return
                _, results = self._queue.popleft()
                self._backlog_s -= _length_s(results)
                self._changed.notify_all()
            try:
                self._sink.write(results)
            except Exception as error:
                self._error = error

    def _raise_error(self) -> None:
        error, self._error = self._error, None
        if error is not None:
            raise error


def _length_s(results: Results) -> float:
    """The seconds of the lead stream that these results hold."""
    lead = (signal for signal in results.signals if signal.layout is results.layouts[0])
    return sum(len(signal.samples) / signal.layout.rate for signal in lead)
