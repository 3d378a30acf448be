"""Notices when this computer has slept, which on Linux and macOS stops its LSL clock."""

import sys
import time
from collections.abc import Callable

from monitor.timeline.packets import SHORTEST_SUSPEND_S, Suspend

_LONGEST_READING_S = 0.1  # clocks that were read further apart cannot be compared


def clock_with_sleep() -> float:
    """Return the time on a clock that runs on during sleep, and that nobody sets."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    elif sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC)
    else:
        return time.perf_counter()


class SuspendWatch:
    """Compares the LSL clock with those that do not stop."""

    def __init__(self, lsl_clock: Callable[[], float]) -> None:
        self._lsl_clock = lsl_clock
        self._leads: tuple[float, float] | None = None
        self.poll()

    def poll(self) -> list[Suspend]:
        """Return a suspend if there was one since the last call, or the wall clock was set on."""
        now = self._lsl_clock()
        leads = clock_with_sleep() - now, time.time() - now
        if self._lsl_clock() - now > _LONGEST_READING_S:
            return []
        before, self._leads = self._leads or leads, leads
        if (slept_s := leads[0] - before[0]) > SHORTEST_SUSPEND_S:
            return [Suspend(slept_s)]
        return [Suspend(0.0)] if leads[1] - before[1] > SHORTEST_SUSPEND_S else []
