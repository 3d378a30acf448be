"""Runs a source through the pipeline and into sinks."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from monitor.errors import InputError
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline, check_settings
from monitor.pipeline.cue_timing import samples_to_next_cue
from monitor.pipeline.cueing import Cueing
from monitor.pipeline.fitting import samples_to_next_fit
from monitor.pipeline.processor import MakeProcessor, Processor
from monitor.pipeline.results import Results, Sink
from monitor.session.overlap import Overlap
from monitor.session.playback import Playback
from monitor.session.rule_lines import Outputs
from monitor.session.sinks.guard import CueGuard
from monitor.session.sinks.sound import Speaker
from monitor.session.source import Source
from monitor.session.status import Status, StatusTracker
from monitor.session.unit_watch import UnitWatch
from monitor.session.ward.files import BedFile
from monitor.session.ward.reporter import BedReporter
from monitor.settings import Settings
from monitor.signals.streams import ARM, PAUSE

log = logging.getLogger(__name__)

_POLL_S = 0.1  # Windows does not interrupt an endless wait


class Session:
    """One night, made by `open_night`. Call `run`, or `start` it on a thread and read `status`."""

    def __init__(
        self,
        source: Source,
        settings: Settings,
        sinks: Iterable[Sink] = (),
        *,
        duration_s: float | None = None,
        publish: bool = False,
        processors: Sequence[MakeProcessor] = (),
        speaker: Speaker | None = None,
    ) -> None:
        self.source, self._publish = source, publish
        self.settings = settings
        self.error: Exception | None = None
        """What ended a session that ran on its own thread."""
        self.survived: Exception | None = None
        """The latest error in analysis or output that a recorded night carried on through."""
        self.unit_watch = UnitWatch()
        self.reporter: BedReporter | None = None
        """What tells the wards of it, if it is a bed."""
        self.speaker = speaker or Speaker()
        """It is silent until it is opened."""
        if isinstance(source, Playback):
            self.speaker.at_real_speed = lambda: source.speed == 1
        self._tracker = StatusTracker(self._outputs)
        own = [self._tracker, self.unit_watch, *filter(None, [source.recorder])]
        self._sinks: list[Sink] = [CueGuard(self.speaker), *own, *sinks]
        self._closing = threading.Lock()
        self._make_pipeline = partial(
            Pipeline, end_s=duration_s, triggers=self._triggers, processors=processors
        )
        try:
            if duration_s is not None and not duration_s > 0:
                raise InputError(f"the duration is {duration_s:g}; it must be above zero")
            self._pipeline = self._make_pipeline(settings)
            if publish:
                from monitor.session.sinks.publisher import Publisher

                self._sinks.insert(0, CueGuard(Publisher(source.participant)))
        except BaseException:
            source.close()
            raise
        self._thread = threading.Thread(
            target=self._run_keeping_error, name="pipeline", daemon=True
        )
        self._failure: str | None = None

    @property
    def status(self) -> Status:
        """The present state, for any thread."""
        alarms = tuple(filter(None, (self.source.alarm, self.speaker.alarm, self._failure)))
        return replace(self._tracker.status, alarms=alarms)

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    @property
    def at_end(self) -> bool:
        """Whether it stands at a file's end, and waits to be moved."""
        return False

    def join_ward(self, file: BedFile, *, publish: bool) -> None:
        """Be a bed of this computer's ward, and with `publish` of others. Call it before `run`."""
        self.reporter = BedReporter(self, file, publish=publish)
        self._sinks.append(self.reporter)

    def run(self) -> None:
        """Monitor until the source ends, the duration is reached, or `stop` is called."""
        with ExitStack() as stack:
            for sink in self._sinks:
                if sink is not self.source.recorder:
                    stack.callback(sink.close)
            stack.callback(self._close_source)  # first, since an output may be slow to close
            for results in self._results():
                self._deliver(results)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Ask the session to end. `wait` returns once everything is saved."""
        self.source.stop()

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for a started session, and return whether it has ended."""
        self._thread.join(timeout)
        return not self.running

    def end(self, patience_s: float) -> bool:
        """Stop and wait. If all stands still for this long, save the recording and return False."""
        self.stop()
        stopped = time.monotonic()
        while not self.wait(_POLL_S):
            if time.monotonic() > max(stopped, self._tracker.status.updated) + patience_s:
                self._close_source()
                return self.wait(patience_s / 2)
        return True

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
        check_settings(settings, self._pipeline.streams)
        self.speaker.prepare(settings)
        self.source.change_settings(settings)

    def _triggers(self) -> Processor:
        """Only rules that run on a signal as it comes may hand cues to the speaker."""
        triggers = self.source.triggers()
        if isinstance(triggers, Cueing) and not self.source.is_file:
            triggers.play_through(self.speaker)
        return triggers

    def _outputs(self) -> Outputs:
        recorded = isinstance(self.source, Playback) and not self.source.night.dry_run
        return Outputs(self._publish, self.speaker.active, recorded)

    def _run_keeping_error(self) -> None:
        try:
            self.run()
        except Exception as error:
            self.error = error

    def _close_source(self) -> None:
        with self._closing:
            self.source.close()

    def _results(self) -> Iterator[Results]:
        source = self.source
        with closing(Overlap()) as overlap:
            for batch in source.batches():
                about = source.about(past=source.catching_up)
                for piece in replace(batch, source=about).by_streams():
                    for results in self._analyse(piece, overlap):
                        self.settings = results.settings
                        wanted = samples_to_next_cue(results) or samples_to_next_fit(results)
                        source.wanted_samples = wanted or source.wanted_samples
                        yield results
                if self._pipeline.ended:
                    break
        yield self._pipeline.finish()

    def _analyse(self, batch: Batch, overlap: Overlap) -> list[Results]:
        """Only a resumed night's past is overlapped: the present cannot wait for the next batch."""
        self._pipeline.start_time = self.source.start_time
        try:
            return overlap.push(self._pipeline, batch, wait=not batch.source.past)
        except Exception as error:
            # A mistake at the very start is the user's to correct; later, the night matters more.
            if not self.source.recorded or (
                isinstance(error, InputError) and not self._tracker.status.layouts
            ):
                raise
            return [self._restart(batch, error)]

    def _restart(self, batch: Batch, error: Exception) -> Results:
        """Go on without the batch's samples. Its markers count, as one may pause the triggers."""
        what = "The analysis failed and was restarted"
        try:
            self._pipeline.restart()
            results = self._pipeline.push(replace(batch, streams=(), chunks=()))
            if results.armed:
                what += "; cueing waits until the stage has settled again"
        except Exception:
            self._pipeline = self._make_pipeline(self.settings)
            self._pipeline.restart()
            results = Results(self._tracker.status.time_s, self.settings)
            what += ", and the triggers are no longer armed"
        self._report(what, error)
        return results

    def _deliver(self, results: Results) -> None:
        for sink in self._sinks:
            try:
                sink.write(results)
            except Exception as error:
                self._report("An output failed", error)
        for failure in results.errors:
            self._report("A processor failed and is left out", failure)

    def _report(self, what: str, error: Exception) -> None:
        """Raise an alarm if the night is being recorded, and otherwise the error."""
        if not self.source.recorded:
            raise error
        failure = f"{what} ({error}). Recording goes on."
        if failure != self._failure:
            log.debug(what, exc_info=error)
            self._failure, self.survived = failure, error
