"""Signal and markers that have their place on the night's timeline."""

from dataclasses import dataclass

from monitor.signals.streams import Chunk, Marker, Stream


@dataclass(frozen=True)
class Placed:
    """All that arrived since the last delivery. It may be empty."""

    streams: tuple[Stream, ...] = ()
    """Every signal stream known so far, whether or not it has a chunk here. Empty: no news."""
    chunks: tuple[Chunk, ...] = ()
    markers: tuple[Marker, ...] = ()
    notices: tuple[str, ...] = ()
    """Things that the user should be told, once."""
    clock_zero: float | None = None
    """Add this to a time on the timeline to get this computer's LSL clock."""
