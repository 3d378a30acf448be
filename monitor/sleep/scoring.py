"""What people said about a night: its stages, lights, events and artefacts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from monitor.signals.streams import Marker
from monitor.sleep.stages import Hypnogram
from monitor.sleep.vocabulary import lights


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
    """The name of the file that gave the stages."""
    notices: tuple[str, ...] = ()
    unreadable: bool = False
    """Whether a scoring was found, but is left out for the reason in `notices`."""

    def artefact_seconds(self, label: str, seconds: int) -> np.ndarray:
        """Mark the seconds that an artefact touches in a channel, or in one of its electrodes."""
        marked = np.zeros(seconds, bool)
        for span in self.artefacts:
            if span.channel in ("", label, *label.split("-")):
                marked[max(0, math.floor(span.start_s)) : max(0, math.ceil(span.end_s))] = True
        return marked

    def with_markers(self, recorded: Iterable[Marker]) -> list[Marker]:
        """Return all markers. A scorer's lights markers replace those recorded."""
        if not self.markers:
            return list(recorded)
        replaced = {lights(marker.text) for marker in self.markers} - {None}
        kept = [marker for marker in recorded if lights(marker.text) not in replaced]
        known = set(kept)
        added = [marker for marker in self.markers if marker not in known]
        return sorted(kept + added, key=lambda marker: marker.time_s)


NO_SCORING = Scoring()
