"""General sinks: a callback for each update, and a thread that shields the pipeline."""

import queue
import threading
from collections.abc import Callable
from dataclasses import replace

from monitor.pipeline.results import Results
from monitor.pipeline.updates import Update, Updates
from monitor.runner.source import Sink
from monitor.sleep.trigger_event import TriggerEvent

MAX_BACKLOG_S = 600.0


class Callbacks(Sink):
    """Hands each update, and each trigger event, to a function."""

    def __init__(
        self,
        on_update: Callable[[Update], object] | None = None,
        on_trigger: Callable[[TriggerEvent], object] | None = None,
    ) -> None:
        self._on_update, self._on_trigger = on_update, on_trigger
        self.rewind()

    def write(self, results: Results) -> None:
        if self._on_trigger:
            for event in results.triggers:
                self._on_trigger(event)
        if self._on_update:
            for update in self._updates.push(results):
                self._on_update(update)

    def rewind(self) -> None:
        self._updates = Updates()


class Buffered(Sink):
    """Runs a sink on a thread of its own, so that a slow one never delays a live stage.

    Once it is `MAX_BACKLOG_S` of signal behind, results are dropped and `write` raises.
    The sink's own error is raised from the next `write` or `close`.
    """

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._queue: queue.SimpleQueue[Results | None] = queue.SimpleQueue()
        self._error: Exception | None = None
        self._queued_s = self._done_s = 0.0
        self._thread = threading.Thread(target=self._drain, name="sink", daemon=True)
        self._thread.start()

    def write(self, results: Results) -> None:
        if self._queued_s - self._done_s > MAX_BACKLOG_S and not self._queue.empty():
            raise TimeoutError("it has fallen ten minutes behind, so updates are being dropped")
        self._queued_s = results.time_s
        self._queue.put(replace(results, raw=()))
        self._raise_error()

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()
        self._sink.close()
        self._raise_error()

    def _drain(self) -> None:
        while (results := self._queue.get()) is not None:
            self._done_s = results.time_s
            try:
                self._sink.write(results)
            except Exception as error:
                self._error = error

    def _raise_error(self) -> None:
        error, self._error = self._error, None
        if error is not None:
            raise error
