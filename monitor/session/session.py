"""Runs a source through the pipeline and into sinks."""

import logging
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace

from monitor.errors import InputError
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.pipeline.results import Results
from monitor.session.source import Sink, Source
from monitor.session.status import Status, StatusTracker
from monitor.settings import Settings
from monitor.signals.streams import ARM, PAUSE

log = logging.getLogger(__name__)


class Session:
    """One night. Call `run`, or `start` to run it on its own thread and read `status`."""

    def __init__(
        self,
        source: Source,
        settings: Settings,
        sinks: Iterable[Sink] = (),
        *,
        duration_s: float | None = None,
        publish: bool = False,
        arm: bool = False,
    ) -> None:
        self.source = source
        self.settings = settings
        self.error: Exception | None = None
        """What ended a session that ran on its own thread."""
        self.survived: Exception | None = None
        """The latest error in analysis or output that a recorded night carried on through."""
        self._first_settings = settings
        self._duration_s = duration_s
        self._tracker = StatusTracker()
        self._sinks = [self._tracker, source, *sinks]
        try:
            if duration_s is not None and not duration_s > 0:
                raise InputError(f"the duration is {duration_s:g}; it must be above zero")
            self._pipeline = Pipeline(settings, end_s=duration_s)
            if publish:
                from monitor.session.sinks.publisher import Publisher

                self._sinks.insert(0, Publisher(source))
        except BaseException:
            source.close()
            raise
        if arm:
            self.arm()
        self._thread = threading.Thread(
            target=self._run_keeping_error, name="pipeline", daemon=True
        )
        self._failure: str | None = None

    @property
    def status(self) -> Status:
        """The present state, for any thread."""
        alarms = tuple(alarm for alarm in (self.source.alarm, self._failure) if alarm)
        return replace(self._tracker.status, alarms=alarms)

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def run(self) -> None:
        """Monitor until the source ends, the duration is reached, or `stop` is called."""
        with ExitStack() as stack:
            for sink in self._sinks:
                stack.callback(sink.close)
            while self._play():
                self._pipeline = Pipeline(self._first_settings, end_s=self._duration_s)
                for sink in self._sinks:
                    sink.rewind()
            self._deliver(self._pipeline.finish())

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Ask the session to end. `wait` returns once everything is saved."""
        self.source.stop()

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for a started session, and return whether it has ended."""
        self._thread.join(timeout)
        return not self.running

    def mark(self, text: str) -> None:
        """Put a note at the present moment."""
        self.source.mark(text)

    def arm(self) -> None:
        """Let the triggers fire."""
        self.source.mark(ARM, "control")

    def pause_triggers(self) -> None:
        self.source.mark(PAUSE, "control")

    def change_settings(self, settings: Settings) -> None:
        """Analyse differently from now on. Raises `InputError` if the streams do not allow it."""
        self._pipeline.check(settings)
        self.source.change_settings(settings)

    def _run_keeping_error(self) -> None:
        try:
            self.run()
        except Exception as error:
            self.error = error

    def _play(self) -> bool:
        """Take the source's batches, and return whether it wants to start again."""
        for batch in self.source.batches():
            for piece in batch.by_streams():
                results = self._analyse(piece)
                self.settings = results.settings
                self._deliver(results)
            if self._pipeline.ended:
                return False
        return self.source.rewound

    def _analyse(self, batch: Batch) -> Results:
        self._pipeline.start_time = self.source.start_time
        try:
            return self._pipeline.push(batch)
        except Exception as error:
            # A mistake at the very start is the user's to correct; later, the night matters more.
            if not self.source.recorded or (
                isinstance(error, InputError) and not self._tracker.status.layouts
            ):
                raise
            self._report("The analysis failed and was restarted", error)
            results = self._pipeline.finish()
            self._pipeline = Pipeline(self.settings, end_s=self._duration_s, strict=False)
            return results

    def _deliver(self, results: Results) -> None:
        for sink in self._sinks:
            try:
                sink.write(results)
            except Exception as error:
                if not self.source.recorded:
                    raise
                self._report("An output failed", error)

    def _report(self, what: str, error: Exception) -> None:
        failure = f"{what} ({error}). Recording goes on."
        if failure != self._failure:
            log.debug(what, exc_info=error)
            self._failure, self.survived = failure, error
