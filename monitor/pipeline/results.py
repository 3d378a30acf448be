"""What the pipeline makes of a batch, as arrays over time."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from monitor.bayes.ar_fits import ARFits
from monitor.pipeline.batch import SourceInfo
from monitor.pipeline.freshness import MAX_LAG_S, Freshness
from monitor.pipeline.outputs import TRIGGERS, Records, Series
from monitor.pipeline.plan import Plan
from monitor.settings import Settings
from monitor.signals.streams import Channel, Chunk, Gap, Marker, Stream
from monitor.sleep.events.search import Searched
from monitor.sleep.staging.stager import Stages
from monitor.triggers.event import TriggerEvent, TriggerState

SILENT_S = 5.0
"""How far a stream may lag the others before its last answers stop counting as current."""

_Kind = TypeVar("_Kind")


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
        return time_s > heard_s + self.grade_samples / self.rate + SILENT_S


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
    centred: np.ndarray | None = None
    """If `samples` holds levels such as SpO₂, the same with those high-passed too."""
    notices: tuple[str, ...] = ()
    """What the grades have newly shown that the user must put right."""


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


Output = Fitted | Staged | TriggerState | Series | Records | Searched


@dataclass(frozen=True)
class Results:
    """Everything that one batch completed. Each tuple is in time order within a stream."""

    time_s: float
    """How far the signal has reached."""
    settings: Settings
    plan: Plan = field(default_factory=Plan)
    layouts: tuple[Layout, ...] = ()
    """What is fitted at present. The first is the lead, whose windows set the pace of updates."""
    staging: Layout | None = None
    """What is staged at present."""
    start_time: datetime | None = None
    """The clock time of the first sample, where it is known."""
    source: SourceInfo = field(default_factory=SourceInfo)
    raw: tuple[Chunk, ...] = ()
    signals: tuple[Conditioned, ...] = ()
    """Of the `layouts`."""
    staging_signals: tuple[Conditioned, ...] = ()
    outputs: tuple[Output, ...] = ()
    """What the processors have emitted."""
    markers: tuple[Marker, ...] = ()
    gaps: tuple[Gap, ...] = ()
    notices: tuple[str, ...] = ()
    errors: tuple[Exception, ...] = ()
    """Of the user's own processors, each of which is left out from then on."""
    stalled: tuple[str, ...] = ()
    awaited: tuple[str, ...] = ()
    clock_zero: float | None = None
    freshness: Freshness | None = None
    """None unless the signal is live."""

    def of_kind(self, kind: type[_Kind]) -> list[_Kind]:
        """Return the outputs of one class."""
        return [output for output in self.outputs if isinstance(output, kind)]

    def records(self, key: str) -> list[Any]:
        """Return the records that were emitted under a key."""
        return [item for each in self.of_kind(Records) if each.key == key for item in each.items]

    @property
    def fitted(self) -> list[Fitted]:
        return self.of_kind(Fitted)

    @property
    def staged(self) -> list[Staged]:
        return self.of_kind(Staged)

    @property
    def triggers(self) -> list[TriggerEvent]:
        return self.records(TRIGGERS)

    @property
    def armed(self) -> bool:
        return any(state.armed for state in self.of_kind(TriggerState))

    @property
    def cueing(self) -> tuple[str, ...]:
        """The rules that allow cueing at `time_s`. Always empty in sham mode."""
        states = self.of_kind(TriggerState)
        return tuple(start.rule for state in states for start in state.starts if not start.sham)

    @property
    def staging_note(self) -> str:
        """Why nothing is staged, or that the model was never checked on this montage."""
        return self.plan.staging_note

    @property
    def lead(self) -> Layout | None:
        """What is staged, or else the first of what is fitted."""
        return self.staging or (self.layouts[0] if self.layouts else None)

    @property
    def lead_stalled(self) -> bool:
        return self.lead is not None and self.lead.stream.name in self.stalled

    def is_late(self, time_s: float = math.inf) -> bool:
        """Whether the signal at a time, or else the newest, is by now too old to cue on."""
        return self.freshness is not None and self.freshness.age_s(time_s) > MAX_LAG_S


class Sink:
    """Takes results on the session's thread. Wrap one that may block in `Buffered`."""

    def write(self, results: Results) -> None:
        """Take one batch's results. A live source gives some ten a second even when silent."""

    def close(self) -> None:
        """The session has ended."""
