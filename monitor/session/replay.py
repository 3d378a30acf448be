"""A file in the window: analysed once, in the background, and played by moving a cursor."""

import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from monitor.errors import InputError
from monitor.history.night import History
from monitor.history.reader import HistoryReader
from monitor.pipeline.core import check_settings
from monitor.pipeline.fitting import Fitting
from monitor.pipeline.processor import MakeProcessor
from monitor.pipeline.results import Results, Sink
from monitor.session.background import BackgroundAnalysis
from monitor.session.choices import differences
from monitor.session.playback import IDLE_S, READ_S, TICK_S, Playback
from monitor.session.session import Session
from monitor.settings import Settings
from monitor.signals.streams import ARM, PAUSE, Marker, MarkerKind

_TRIGGER_SETTINGS = {"rules", "sham"}


class Replay(Session):
    """The history gets the whole night. The status and the sinks follow the cursor."""

    source: Playback

    def __init__(
        self,
        source: Playback,
        history: History,
        sinks: Iterable[Sink] = (),
        *,
        duration_s: float | None = None,
        publish: bool = False,
        processors: Sequence[MakeProcessor] = (),
    ) -> None:
        super().__init__(
            source, source.night.settings, sinks, duration_s=duration_s, publish=publish
        )
        self.analysis = BackgroundAnalysis(
            source.night, history, end_s=duration_s, processors=processors
        )
        self.length_s = min(source.recording.duration_s, duration_s or math.inf)
        self._history = history
        history.cursor_s = 0.0
        self._added: list[Marker] = []
        self._lock = threading.Lock()  # the cursor's thread against the user's
        self._reader, self._fitting = HistoryReader(history), Fitting()
        self._moved = True
        self._notices_told = 0

    @property
    def at_end(self) -> bool:
        return self.source.position_s >= self.length_s and not self.source.catching_up

    @property
    def position_s(self) -> float:
        return self.source.position_s

    def seek(self, time_s: float) -> None:
        """Move the cursor."""
        with self._lock:
            self.source.position_s, self._moved = min(max(time_s, 0.0), self.length_s), True
            self._history.cursor_s = self.source.position_s
        self.source.wake()

    def mark(self, text: str, time_s: float | None = None) -> None:
        """Put a note at a time, or else at the cursor."""
        self._add(text, "note", time_s)

    def arm(self) -> None:
        """Try the rules from the cursor on."""
        self._add(ARM, "control")

    def pause_triggers(self) -> None:
        self._add(PAUSE, "control")

    def change_settings(self, settings: Settings) -> None:
        """Analyse the whole night with these settings."""
        night = self.source.night
        if settings.input != self.settings.input:
            raise InputError("labels, units and rate are fixed; open the file again to change them")
        check_settings(settings, night.recording.streams)
        self.speaker.prepare(settings)
        if changes := differences(settings, self.settings):
            choices = replace(night.choices, changes=night.choices.changes | changes)
            with self._lock:
                self.source.night = night.with_choices(choices)
                self.settings = settings
                self._renew(afresh=not changes.keys() <= _TRIGGER_SETTINGS)

    def _add(self, text: str, kind: MarkerKind, time_s: float | None = None) -> None:
        with self._lock:
            marker = Marker(self.source.position_s if time_s is None else time_s, text, kind=kind)
            if kind == "control":  # it holds from here on, whatever was chosen for later
                self._added = [
                    each for each in self._added if each.kind != kind or each.time_s < marker.time_s
                ]
                self.source.night = self.source.night.as_dry_run()
            self._added.append(marker)
            self._history.markers.append(marker)
            if self.source.night.dry_run and (kind == "control" or self._history.triggers):
                self._renew(afresh=False)

    def _renew(self, *, afresh: bool) -> None:
        self.analysis.change(self.source.night, self._added, afresh=afresh)
        self._moved = True
        if afresh:
            self._notices_told = 0
        self.source.wake()

    def _results(self) -> Iterator[Results]:
        source = self.source
        self.analysis.start()
        try:
            while not source.stopped:
                idle = (source.paused or self.at_end) and not (self._moved or source.catching_up)
                step_s = source.tick(IDLE_S if idle else TICK_S)
                if self.analysis.error:
                    raise self.analysis.error
                with self._lock:
                    due = list(self._advance(step_s))
                yield from due
        finally:
            self.analysis.stop()
        yield replace(self._read(source.position_s, past=True), notices=())

    def _advance(self, step_s: float) -> Iterator[Results]:
        source = self.source
        position_s, reached_s = source.position_s, min(self.analysis.reached_s, self.length_s)
        if self._moved:
            # Past the analysis, the cursor waits for it, and what has been analysed is shown.
            source.catching_up = position_s > reached_s or not reached_s
            self._tracker.rewind()
            self._reader, self._fitting = HistoryReader(self._history), Fitting()
            yield self._read(min(position_s, reached_s), past=True)
            self._moved = source.catching_up
            return
        if self._publish:
            step_s = min(step_s, READ_S)  # bounds the signal that is read at once
        source.position_s = min(position_s + step_s, reached_s)
        self._history.cursor_s = source.position_s
        yield self._read(source.position_s, past=source.paused or position_s >= self.length_s)

    def _read(self, time_s: float, *, past: bool) -> Results:
        source, notices = self.source, self._history.notices[self._notices_told :]
        self._notices_told += len(notices)
        results = self._reader.read(
            time_s,
            self.settings,
            samples_s=max(READ_S, self.settings.window) if self._publish else 0.0,
            source=source.about(past=past),
            start_time=source.start_time,
            notices=tuple(notices),
        )
        if not self._publish:
            return results
        # The history keeps only some of the fits, so those that are published are made here.
        return replace(results, outputs=(*results.outputs, *self._fitting.push(results)))
