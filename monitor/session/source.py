"""What a session needs of a source."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from monitor.pipeline.batch import Batch, Origin, SourceInfo
from monitor.pipeline.cueing import Cueing
from monitor.pipeline.processor import MakeProcessor
from monitor.settings import Settings
from monitor.signals.streams import MarkerKind

if TYPE_CHECKING:
    from monitor.session.sinks.recorder import Recorder


class Source(ABC):
    """Delivers batches. `stop`, `mark` and `change_settings` may be called from any thread."""

    name: str
    origin: Origin
    participant = ""
    """The code of who is asleep. It is never sent over LSL."""
    device = ("", "")
    is_file = paused = False
    start_time: datetime | None = None
    """The local clock time of the first sample, once known."""
    recording_path: Path | None = None
    """Where the night is being recorded."""
    recorder: "Recorder | None" = None
    """What stores the packets as they arrive. The session also gives it the results."""
    catching_up = False
    """Whether batches are of the past, as in a resumed night."""
    reconnect_by = -math.inf
    """Until this `time.monotonic`, a resumed night's silent streams are not yet lost."""
    recorded = False
    """Whether the source goes on recording if the analysis fails."""
    wanted_samples: float = math.inf
    """How many more samples the next result needs. Waking for fewer would waste CPU."""

    @property
    def triggers(self) -> MakeProcessor:
        """What gives the trigger events."""
        return Cueing

    @property
    def alarm(self) -> str | None:
        """What is wrong with the recording, if anything."""
        return None

    def about(self, *, past: bool) -> SourceInfo:
        """Return what the results, and so the outlets, say of it."""
        return SourceInfo(self.name, self.origin, past, self.device)

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """Yield batches as they are due, and an empty one at least every 0.1 s, until the end."""

    @abstractmethod
    def stop(self) -> None:
        """Make `batches` end soon."""

    @abstractmethod
    def mark(self, text: str, kind: MarkerKind = "note") -> None:
        """Put a marker at the present moment."""

    @abstractmethod
    def change_settings(self, settings: Settings) -> None:
        """Send new settings along with the next batch."""

    def close(self) -> None:  # noqa: B027
        """Let go of the signal, and save whatever was recorded."""
