"""The one interface through which every stored night is read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from monitor.pipeline.batch import Batch
from monitor.settings import Settings
from monitor.signals.streams import Gap, Marker, Stream
from monitor.triggers.event import TriggerEvent


class Recording(ABC):
    """A stored night. Memory does not grow with its length."""

    name: str
    streams: tuple[Stream, ...]
    duration_s: float
    """From the first sample to the end of the last, gaps included."""
    start_time: datetime | None = None
    gaps: tuple[Gap, ...] = ()
    markers: tuple[Marker, ...] = ()
    notices: tuple[str, ...] = ()
    simulated: bool = False
    participant: str = ""
    """The code that was given when this monitor recorded it."""
    settings: Settings | None = None
    """What the night began with, if this monitor recorded it."""
    model_hash = ""
    """Of the stager that it began with."""
    triggers: tuple[TriggerEvent, ...] = ()
    """What the triggers did on that night."""
    prefilters: tuple[str, ...] = ()
    """The filters that the file names for each of the streams' channels, if its format can."""
    lead_in_s = 0.0
    """How long before the analysed night this begins. See `with_early_signal`."""

    def with_early_signal(self) -> "Recording":
        """Return the night with any signal that came too late to move its zero, which is moved."""
        return self

    def live_probabilities(self) -> np.ndarray | None:
        """Return `(seconds, 5)`, if recorded: row `i` is what was shown at `i + 1` s, or NaN."""
        return None

    @abstractmethod
    def batches(self, step_s: float) -> Iterator[Batch]:
        """Yield the night from its start, about `step_s` seconds of every stream at a time.

        Each marker comes once, in the batch that covers its time. Gaps yield nothing. The samples
        do not depend on `step_s`, and each call starts afresh.
        """
