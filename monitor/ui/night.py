"""A night as the window sees it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from monitor.runner.playback import Playback
from monitor.sleep.stages import Hypnogram
from monitor.ui.clock import Clock

if TYPE_CHECKING:
    from monitor.history.night import History
    from monitor.runner.session import Session


@dataclass(frozen=True)
class Night:
    """A session, the history that it writes, and a scorer's stages if there are any."""

    session: "Session"
    history: "History"
    scorer: Hypnogram | None = None

    @property
    def playback(self) -> Playback | None:
        """The source, if it is a file. None means that the signal comes over LSL."""
        source = self.session.source
        return source if isinstance(source, Playback) else None

    @property
    def clock(self) -> Clock:
        return Clock(self.session.source.start_time, local=self.playback is None)

    @property
    def irreplaceable(self) -> bool:
        """Whether ending it now would cut a live night short."""
        return self.playback is None and self.session.running and self.history.duration_s > 0

    @property
    def scorer_name(self) -> str:
        return "Simulated" if self.scorer is not None and self.scorer.simulated else "Scorer"
