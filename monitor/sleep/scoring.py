"""What people said about a night: its stages, lights, events and artefacts."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from monitor.signals.sites import split_label
from monitor.signals.streams import Marker
from monitor.sleep.stages import Hypnogram
from monitor.sleep.vocabulary import CORRECTED_EVENTS, is_arousal, lights

SAME_TIME_S = 0.01  # a marker that was seen live has its time to within this in the file


@dataclass(frozen=True)
class Span:
    """A stretch of one channel, or of all if `channel` is empty."""

    start_s: float
    end_s: float
    channel: str = ""


@dataclass(frozen=True)
class Scoring:
    """A recording's scoring. Times count from its first sample."""

    hypnogram: Hypnogram | None = None
    """The stages that people gave, and no others."""
    markers: tuple[Marker, ...] = ()
    """Lights, arousals and other events that the recording does not hold itself."""
    artefacts: tuple[Span, ...] = ()
    """What band powers and event densities leave out."""
    corrects_model: bool = False
    """Whether the model's stages stand wherever `hypnogram` has none."""
    source: str = ""
    """The names of the files that gave the stages."""
    notices: tuple[str, ...] = ()
    unreadable: bool = False
    """Whether a scoring was found, but is left out for the reason in `notices`."""
    credits: Mapping[int, str] = field(default_factory=dict)
    """Who staged each epoch, where the files say so, as an export does."""
    editor: str = ""
    """The person whose edits give the stages of the `edited` epochs."""
    edited: frozenset[int] = frozenset()
    aided: int = 0
    """How many of them were staged with the model's answer in view."""
    added: tuple[Marker, ...] = ()
    """The markers that edits add."""
    removed: tuple[Marker, ...] = ()
    """The markers and detections that edits take away."""

    @property
    def names(self) -> dict[int, str]:
        """Who staged each epoch, where that is known. One with no stage was found unscorable."""
        return {**self.credits, **dict.fromkeys(self.edited, self.editor)}

    def artefact_seconds(self, label: str, seconds: int) -> np.ndarray:
        """Mark the seconds that an artefact touches in a channel, or in one of its electrodes."""
        marked = np.zeros(seconds, bool)
        for span in self.artefacts:
            if covers(span.channel, label):
                marked[max(0, math.floor(span.start_s)) : max(0, math.ceil(span.end_s))] = True
        return marked

    def every_arousal(self, markers: Sequence[Marker]) -> list[Marker]:
        """Return the arousals among a night's markers, unless they only correct the detector's."""
        marked = [m for m in markers if m.kind == "event" and is_arousal(m.text)]
        if self.edited and not self.aided:  # scored blind
            return marked
        is_corrected = any(marker.text == CORRECTED_EVENTS for marker in markers)
        return [] if is_corrected or set(marked) <= set(self.added) else marked

    def with_markers(self, recorded: Iterable[Marker]) -> list[Marker]:
        """Return all markers. A scorer's lights markers replace those recorded."""
        if not (self.markers or self.added or self.removed):
            return list(recorded)
        replaced = {lights(marker.text) for marker in self.markers} - {None}
        kept = [marker for marker in recorded if lights(marker.text) not in replaced]
        kept += without(self.markers, kept)
        edited = [*without(kept, (*self.removed, *self.added)), *self.added]
        return sorted(edited, key=lambda marker: marker.time_s)


def covers(marked: str, label: str) -> bool:
    """Whether what is marked on one channel holds for another. Marked on none, it holds for all."""
    electrode = split_label(label)[1].casefold()
    same_site = bool(electrode) and electrode == split_label(marked)[1].casefold()
    return same_site or marked in ("", label, *label.split("-"))


def without(markers: Iterable[Marker], removed: Iterable[Marker]) -> list[Marker]:
    """Leave out the markers that have the text and the times of one of `removed`."""
    near = defaultdict(list)
    for gone in removed:
        for second in {int(gone.time_s - SAME_TIME_S), int(gone.time_s + SAME_TIME_S)}:
            near[gone.text, second].append(gone)
    return [
        marker
        for marker in markers
        if not any(
            max(abs(gone.time_s - marker.time_s), abs(gone.duration_s - marker.duration_s))
            < SAME_TIME_S
            for gone in near.get((marker.text, int(marker.time_s)), ())
        )
    ]


NO_SCORING = Scoring()
