"""What a session needs of a source."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal

from monitor.pipeline.batch import Batch
from monitor.pipeline.results import Sink
from monitor.settings import Settings
from monitor.signals.streams import MarkerKind

__all__ = ["Origin", "Sink", "Source"]

Origin = Literal["live", "replay", "simulated"]


class Source(Sink, ABC):
    """Delivers batches. As a sink it sees their results, so that it can record them.

    `stop`, `mark` and `change_settings` may be called from any thread.
    """

    name: str
    origin: Origin
    start_time: datetime | None = None
    """The local clock time of the first sample, once known."""
    recording_path: Path | None = None
    """Where the night is being recorded."""
    rewound = False
    """Whether `batches` ended in order to be called again, from the night's start."""
    catching_up = False
    """Whether batches are of the past, during a seek or a resumed night. Nothing is sent then."""
    recorded = False
    """Whether the source goes on recording if the analysis fails."""

    @property
    def alarm(self) -> str | None:
        """What is wrong with the recording, if anything."""
        return None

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
