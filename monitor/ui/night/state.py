"""A night as the window sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from monitor.errors import InputError
from monitor.signals.streams import Marker
from monitor.sleep.scoring import NO_SCORING, Scoring
from monitor.sleep.stages import Hypnogram
from monitor.ui.kit.clock import Clock

if TYPE_CHECKING:
    from monitor.history.night import History
    from monitor.session.replay import Replay
    from monitor.session.session import Session
    from monitor.settings import Settings
    from monitor.ui.review.samples import Samples


@dataclass
class Night:
    """A session, the history that it writes, and what people said about the night."""

    session: "Session"
    history: "History"
    unedited: Scoring = NO_SCORING
    """The scoring that came with the file."""
    reported: bool = False
    """Whether a saved report has all of the night and its edits."""
    begin: "Callable[[Settings], Night] | None" = None
    """If this is only a hook-up check, what opens the night itself."""
    checked: bool = False
    """Whether it follows a hook-up check."""

    def __post_init__(self) -> None:
        """Make the night before its session starts, so that every sample is kept for review."""
        from monitor.files.edf.reader import EdfRecording
        from monitor.files.edits.night import NightEdits
        from monitor.history.sample_store import SampleStore

        source, replay = self.session.source, self.replay
        path = replay.source.night.path if replay else source.recording_path
        named = replay.source.night.choices.over().input.hypnogram if replay else None
        self.edits = NightEdits(path, source, named)
        self._scorer: tuple[tuple | None, Hypnogram | None] = (None, None)
        self._store: SampleStore | None = None
        self.samples: Samples
        if replay and isinstance(replay.source.recording, EdfRecording):
            self.samples = replay.source.recording
        else:
            self.samples = self._store = SampleStore(
                replay.source.recording.streams if replay else ()
            )
            self.history.raw_sinks.append(self._store.write)

    def mark(self, text: str, time_s: float | None = None) -> None:
        """Put a note at a time, or else now. Only a live night's present goes in its recording."""
        self.reported = False
        if self.replay:
            time_s = self.replay.position_s if time_s is None else time_s
            self.replay.mark(text, time_s)
        if time_s is None:
            self.session.mark(text)
            return
        try:
            self.edits.add_note(Marker(time_s, text, kind="note"))
            where, as_expected = self.edits.whereabouts
        except InputError as error:
            where, as_expected = f"The note is NOT saved: {error}.", False
        if not as_expected and where not in self.history.notices:
            self.history.notices.append(where)

    @property
    def scoring(self) -> Scoring:
        """What people said about the night, with their edits."""
        return self.edits.apply(self.unedited, self.history.markers)

    @property
    def scorer(self) -> Hypnogram | None:
        if self._scorer[0] != self.edits.revision:
            self._scorer = (self.edits.revision, self.scoring.hypnogram)
        return self._scorer[1]

    @property
    def readable_s(self) -> float:
        """How far `samples` reach."""
        if self._store is None and self.replay:
            return self.replay.length_s
        return self._store.end_s if self._store else 0.0

    @property
    def unreadable_reason(self) -> str:
        """Why there is no signal after `readable_s`."""
        if self._store and self._store.problem:
            return f"The signal from here on cannot be shown: {self._store.problem}."
        return "The file is still being read." if self.replay else "There is no signal yet."

    @property
    def replay(self) -> "Replay | None":
        """The session, if it plays a file. None means that the signal comes over LSL."""
        return cast("Replay", self.session) if self.history.cursor_s is not None else None

    @property
    def clock(self) -> Clock:
        return Clock(self.session.source.start_time)

    @property
    def irreplaceable(self) -> bool:
        """Whether ending it now would cut a live night short."""
        live = self.replay is None and self.begin is None
        return live and self.session.running and self.history.duration_s > 0

    @property
    def unsaved(self) -> bool:
        """Whether only the window has it: a live night with no recording, or edits with no file."""
        if self.replay is not None or self.edits.unsaved:
            return self.edits.unsaved and not self.reported
        recorded = self.session.source.recording_path is not None
        return self.history.duration_s > 0 and not (recorded or self.reported or self.begin)

    @property
    def scorer_name(self) -> str:
        return "Simulated" if self.scorer is not None and self.scorer.simulated else "Scorer"
