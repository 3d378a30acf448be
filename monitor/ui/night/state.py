"""A night as the window sees it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from monitor.sleep.scoring import NO_SCORING, Scoring
from monitor.sleep.stages import Hypnogram
from monitor.ui.kit.clock import Clock

if TYPE_CHECKING:
    from monitor.history.night import History
    from monitor.session.replay import Replay
    from monitor.session.session import Session


@dataclass
class Night:
    """A session, the history that it writes, and what people said about the night."""

    session: "Session"
    history: "History"
    scoring: Scoring = NO_SCORING
    noted: bool = False
    """Whether the user has added a note."""
    reported: bool = False
    """Whether a saved report has all of the night and its notes."""

    def mark(self, text: str) -> None:
        self.session.mark(text)
        self.noted, self.reported = True, False

    @property
    def scorer(self) -> Hypnogram | None:
        return self.scoring.hypnogram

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
        return self.replay is None and self.session.running and self.history.duration_s > 0

    @property
    def unsaved(self) -> bool:
        """Whether only the window has it: a live night with no recording, or a replay's notes."""
        if self.replay is not None:
            return self.noted and not self.reported
        recorded = self.session.source.recording_path is not None
        return self.history.duration_s > 0 and not (recorded or self.reported)

    @property
    def scorer_name(self) -> str:
        return "Simulated" if self.scorer is not None and self.scorer.simulated else "Scorer"
