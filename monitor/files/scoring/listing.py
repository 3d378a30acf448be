"""What a scoring file says, before it is checked against a recording."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from monitor.signals.streams import Marker
from monitor.sleep.stages import N1, N2, N3, REM, UNKNOWN, WAKE

RK_NUMBERS = {"0": WAKE, "1": N1, "2": N2, "3": N3, "4": N3, "5": REM} | dict.fromkeys(
    ("6", "7", "8", "9", "-1", "-2"), UNKNOWN
)
"""Rechtschaffen and Kales's stages, as Profusion, SleepTrip and Elan number them."""


@dataclass(frozen=True)
class Listing:
    """A file's rows, in its own words. Every reader gives one, and drops no row."""

    texts: list[str]
    onsets: np.ndarray
    durations: np.ndarray
    """Zero where none is given."""
    in_epochs: bool = False
    """Whether onsets and durations count epochs, and not seconds."""
    epoch_s: float | None = None
    """The length of those epochs, if the file gives it."""
    start_time: datetime | None = None
    """The clock at onset zero, on `NO_DATE` if only the time of day is known."""
    may_be_elapsed: bool = False
    """Whether onset zero may be the recording's start, whatever `start_time` says."""
    likely_elapsed: bool = False
    """Whether to take it so if both readings fit equally well."""
    on_wall_clock: bool = False
    """Whether the onsets were written as clock times, and so jump with summer time."""
    may_be_ends: bool = False
    """Whether each onset may really be the time at which its row ends."""
    stage_column: bool = False
    """Whether the texts were given as stages, and not as events of any kind."""
    legend: Mapping[str, int] = field(default_factory=dict)
    """What the file or its format says that its numbers mean."""
    usual_legend: Mapping[str, int] = field(default_factory=dict)
    """What they mean unless the user says otherwise."""
    blank_lines: int = 0
    """How many were passed over, which in a list may have stood for epochs."""
    simulated: bool = False
    by_model: bool = False
    notices: tuple[str, ...] = ()

    @staticmethod
    def of_epochs(texts: Iterable[str], **more: Any) -> "Listing":
        """List a stage for each epoch in turn."""
        texts = list(texts)
        onsets = np.arange(len(texts), dtype=float)
        return Listing(texts, onsets, np.ones(len(texts)), True, stage_column=True, **more)

    @staticmethod
    def of_markers(markers: Iterable[Marker], **more: Any) -> "Listing":
        """List annotations."""
        markers = list(markers)
        times = np.array([(m.time_s, m.duration_s) for m in markers], float).reshape(-1, 2)
        return Listing([marker.text for marker in markers], times[:, 0], times[:, 1], **more)
