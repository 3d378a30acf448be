"""Times and durations as the window writes them."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)


@dataclass(frozen=True)
class Clock:
    """Turns seconds from the first sample into clock time, or elapsed time if `start` is None."""

    start: datetime | None = None
    local: bool = False
    """Whether the night is in this computer's time zone, and so follows its summer time."""

    def text(self, time_s: float, *, seconds: bool = True) -> str:
        if self.start is None:
            return elapsed(time_s) if seconds else elapsed(time_s)[:-3]
        if self.local:
            moment = datetime.fromtimestamp(self.start.timestamp() + time_s)
        else:
            moment = self.start + timedelta(seconds=time_s)
        return moment.strftime("%H:%M:%S" if seconds else "%H:%M")

    def ticks(self, start_s: float, end_s: float, most: int) -> list[tuple[float, str]]:
        """Return at most about `most` round clock times in a range, with their texts."""
        needed = (end_s - start_s) / max(most, 1)
        step = next((step for step in TICK_STEPS_S if step >= needed), math.ceil(needed))
        offset = 0.0
        if self.start is not None:
            midnight = self.start.replace(hour=0, minute=0, second=0, microsecond=0)
            offset = (self.start - midnight).total_seconds()
        first = math.ceil((max(start_s, 0) + offset) / step)
        times = (n * step - offset for n in range(first, math.floor((end_s + offset) / step) + 1))
        return [(time_s, self.text(time_s + 1e-3, seconds=step < 60)) for time_s in times]


def elapsed(time_s: float) -> str:
    """`3:12:40`."""
    minutes, seconds = divmod(int(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def duration(time_s: float) -> str:
    """`40 s`, `14 min` or `3 h 12 min`."""
    minutes = int(time_s // 60)
    if not minutes:
        return f"{int(time_s)} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"
