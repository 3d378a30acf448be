"""Fills a history with a whole stored night, on a thread of its own."""

import math
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from monitor.history.night import History
from monitor.pipeline.outputs import TRIGGERS, Records
from monitor.pipeline.results import Results
from monitor.session.offline import all_results
from monitor.session.stored import StoredNight
from monitor.signals.streams import Marker
from monitor.triggers.waiting import RULE_STATES


class BackgroundAnalysis:
    """The `options` are the pipeline's. The user's markers are in the history, and are obeyed."""

    def __init__(self, night: StoredNight, history: History, **options: Any) -> None:
        self.reached_s = 0.0
        """Up to here the history is final. Infinite once all of it is."""
        self.error: Exception | None = None
        self._night, self._history, self._options = night, history, options
        self._markers: Sequence[Marker] = ()
        self._written: float = 0  # how many batches the history has; infinite once it has all
        self._lock = threading.Lock()
        self._run = 0
        self._thread = threading.Thread()  # the latest run's
        self._idle = True

    def start(self) -> None:
        """Go through the night, unless that has been done or is under way."""
        with self._lock:
            if self._idle and self.reached_s < math.inf:
                self._begin()

    def change(self, night: StoredNight, markers: Sequence[Marker], *, afresh: bool) -> None:
        """Start again with other choices or markers; `afresh` if more than triggers will differ."""
        with self._lock:
            self.reached_s = 0.0
            self._night, self._markers = night, sorted(markers, key=lambda marker: marker.time_s)
            if afresh:
                self._written = 0
                self._history.rewind()
                self._history.markers += markers
            self._begin()

    def complete(self) -> None:
        """Return once the history has the whole night, even after `stop`."""
        while self.reached_s < math.inf:
            if self.error:
                raise self.error
            self.start()
            self._thread.join()

    def stop(self) -> None:
        with self._lock:
            self._run += 1
            self._idle, thread = True, self._thread
        if thread.is_alive():
            thread.join()

    def _begin(self) -> None:
        """Begin a new run. Of what the history has already, only the triggers are renewed."""
        self._run += 1
        self.reached_s, self._idle = 0.0, False
        self._history.forget_triggers()
        thread = threading.Thread(
            target=self._analyse, args=(self._run, self._thread), name="analysis", daemon=True
        )
        thread.start()
        self._thread = thread  # only now can another thread join it

    def _analyse(self, run: int, earlier: threading.Thread) -> None:
        if earlier.is_alive():
            earlier.join()  # a recording is read by one thread at a time
        try:
            markers, fits = self._markers, self._written < math.inf
            everything = all_results(
                self._night,
                markers,
                fits=fits,
                fits_every_s=self._history.fit_interval_s,
                **self._options,
            )
            for count, results in enumerate(everything, 1):
                with self._lock:
                    if run != self._run:
                        return
                    self._keep(count, results, markers)
            with self._lock:
                if run == self._run:
                    self._written = self.reached_s = math.inf
        except Exception as error:
            self.error = error

    def _keep(self, count: int, results: Results, added: Sequence[Marker]) -> None:
        if count > self._written:
            self._written = count
            markers = tuple(marker for marker in results.markers if marker not in added)
            self._history.write(replace(results, markers=markers))
        else:
            for key in (TRIGGERS, RULE_STATES):
                self._history.add_records(Records(key, results.records(key)))
            self._history.notices += [n for n in results.notices if n not in self._history.notices]
        self.reached_s = results.time_s
