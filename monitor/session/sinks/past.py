"""Fills in the history of a resumed night, once monitoring has caught up with the present."""

import threading
from collections.abc import Iterator
from functools import partial

from monitor.history.night import History
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.pipeline.recorded import RecordedTriggers
from monitor.pipeline.results import Results, Sink
from monitor.settings import Settings
from monitor.sleep.stages import EPOCH_S


class PastAnalysis(Sink):
    """Analyses the past's `batches` in full, on a thread. Catching up has only staged them."""

    def __init__(self, batches: Iterator[Batch], settings: Settings, history: History) -> None:
        self._batches, self._settings, self._history = batches, settings, history
        self._thread = threading.Thread(target=self._analyse, name="past", daemon=True)
        self._starting = threading.Lock()
        history.complete = self.complete

    def write(self, results: Results) -> None:
        if not results.source.past:
            self._start()

    def complete(self) -> None:
        """Return once the history has the whole past, even after the session has ended."""
        self._start()
        self._thread.join()

    def _start(self) -> None:
        with self._starting:
            if self._thread.ident is None:
                self._thread.start()

    def _analyse(self) -> None:
        past, no_triggers = History(), partial(RecordedTriggers, ())
        try:
            pipeline = Pipeline(
                self._settings,
                stage_interval_s=EPOCH_S,
                fits_every_s=past.fit_interval_s,
                triggers=no_triggers,
            )
            pipeline.restart()  # a chosen channel may be missing, as in the live night
            for batch in self._batches:
                for piece in batch.by_streams():
                    past.write(pipeline.push(piece))
            past.write(pipeline.finish())
        except Exception as error:
            self._history.notices.append(
                f"Not all of the night before the interruption can be shown ({error})."
            )
        self._history.add_past(past)
