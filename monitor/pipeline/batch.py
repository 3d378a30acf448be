"""What a source hands to the pipeline."""

from dataclasses import dataclass

from monitor.settings import Settings
from monitor.signals.streams import Chunk, Marker, Stream


@dataclass(frozen=True)
class Batch:
    """All that arrived since the last batch. It may be empty."""

    streams: tuple[Stream, ...] = ()
    """Every signal stream known so far, whether or not it has a chunk here."""
    chunks: tuple[Chunk, ...] = ()
    markers: tuple[Marker, ...] = ()
    notices: tuple[str, ...] = ()
    """Things that the user should be told, once."""
    settings: Settings | None = None
    """New settings, in force from this batch's chunks on."""
    stalled: tuple[str, ...] = ()
    """The names of the live streams that are silent now."""
    awaited: tuple[str, ...] = ()
    """The names of chosen live streams that have not appeared yet."""
    clock_zero: float | None = None
    """Add this to a time on the timeline to get this computer's LSL clock."""
