"""Times and durations as the window writes them."""

from dataclasses import dataclass
from datetime import datetime

from monitor.clock import Ticks, clock_text, clock_ticks


@dataclass(frozen=True)
class Clock:
    """Turns seconds from the first sample into clock time, or elapsed time if `start` is None."""

    start: datetime | None = None

    def text(self, time_s: float, *, seconds: bool = True) -> str:
        return clock_text(self.start, time_s, seconds=seconds)

    def ticks(self, start_s: float, end_s: float, most: int) -> Ticks:
        """Return at most about `most` round clock times in a range, with their texts."""
        return clock_ticks(self.start, start_s, end_s, most)


def elapsed(time_s: float) -> str:
    """`3:12:40`."""
    return clock_text(None, time_s)


def duration(time_s: float) -> str:
    """`40 s`, `14 min` or `3 h 12 min`."""
    minutes = int(time_s // 60)
    if not minutes:
        return f"{int(time_s)} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"
