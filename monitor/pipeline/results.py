"""What the pipeline makes of a batch, as arrays over time."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from monitor.bayes.sliding_ar import ARFits
from monitor.settings import Settings
from monitor.signals.streams import Channel, Chunk, Gap, Marker, Stream
from monitor.sleep.staging.stager import Stages
from monitor.triggers.event import TriggerEvent

LATE_S = 5.0
"""How far a stream may lag the others before its last answers stop counting as current."""


@dataclass(frozen=True, eq=False)
class Layout:
    """The channels and derivations that are analysed from one stream. Labels are unique."""

    stream: Stream
    channels: tuple[Channel, ...]
    rate: float
    """The analysis rate."""
    delay_s: float
    """How far resampling makes the conditioned signal lag the timeline."""
    grade_samples: int
    """How many conditioned samples each quality grade covers: a second's, unless they are few."""

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(channel.label for channel in self.channels)

    def is_silent(self, heard_s: float, time_s: float) -> bool:
        """Whether a stream that was last heard at `heard_s` has ended or is in a gap by now."""
        return time_s > heard_s + self.grade_samples / self.rate + LATE_S


@dataclass(frozen=True)
class Conditioned:
    """A stretch of conditioned signal, and the grades that it completed."""

    layout: Layout
    start: int
    samples: np.ndarray
    """`(n, channels)` from `start / layout.rate` seconds, in `shown_unit`, NaN where missing."""
    quality_time_s: np.ndarray
    """`(s,)`: the end of each graded second."""
    quality: np.ndarray
    """`(s, channels)`: indices into `monitor.signals.quality.GRADES`."""
    usable: np.ndarray
    """`(s, channels)`: whether a stage may rest on that second."""


@dataclass(frozen=True)
class Fitted:
    """The AR fits of the windows that a stretch completed, in `shown_unit`."""

    layout: Layout
    time_s: np.ndarray
    """`(k,)`: each window's end."""
    fits: ARFits


@dataclass(frozen=True)
class Staged:
    """The stage at each second that a stretch completed."""

    stages: Stages
    reasons: tuple[str, ...]
    """For each row, why the stage is unknown, or an empty string."""
    signal: Conditioned
    """The staging channels, at 100 Hz. `stages.used` has a column for each."""


@dataclass(frozen=True)
class Results:
    """Everything that one batch completed. Each tuple is in time order within a stream."""

    time_s: float
    """How far the signal has reached."""
    settings: Settings
    layouts: tuple[Layout, ...] = ()
    """What is fitted at present. The first is the lead, whose windows set the pace of updates."""
    staging: Layout | None = None
    """What is staged at present."""
    staging_note: str = ""
    """Why nothing is staged, or that the model was never checked on this montage."""
    start_time: datetime | None = None
    """The clock time of the first sample, where it is known."""
    raw: tuple[Chunk, ...] = ()
    signals: tuple[Conditioned, ...] = ()
    fitted: tuple[Fitted, ...] = ()
    staged: tuple[Staged, ...] = ()
    markers: tuple[Marker, ...] = ()
    gaps: tuple[Gap, ...] = ()
    notices: tuple[str, ...] = ()
    triggers: tuple[TriggerEvent, ...] = ()
    armed: bool = False
    cueing: tuple[str, ...] = ()
    """The rules that allow cueing at `time_s`. Always empty in sham mode."""
    stalled: tuple[str, ...] = ()
    awaited: tuple[str, ...] = ()
    clock_zero: float | None = None

    @property
    def lead_stalled(self) -> bool:
        """Whether the stream that is staged, or else the lead, is silent."""
        lead = self.staging or (self.layouts[0] if self.layouts else None)
        return lead is not None and lead.stream.name in self.stalled


class Sink:
    """Takes results on the session's thread. Wrap one that may block in `Buffered`."""

    def write(self, results: Results) -> None:
        """Take one batch's results. A live source gives some ten a second even when silent."""

    def rewind(self) -> None:
        """Forget the night: a replay is starting again from its beginning."""

    def close(self) -> None:
        """The session has ended."""
