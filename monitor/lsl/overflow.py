"""Notices when LSL has dropped part of a backlog, which it does without any sign."""

import math

import numpy as np

from monitor.lsl.outlets import DEFAULT_BUFFER_S

_FULL_S = 0.9 * DEFAULT_BUFFER_S  # a backlog that was cut is as long as a queue, less its draining
_HOLE_S = 1.0  # a longer step between two stamps is not jitter
_DRAINED_S = 1.0  # a backlog's holes are all pulled within this time of each other


class OverflowWatch:
    """Adds up the holes in the stamps of a backlog that is long enough to have filled a queue."""

    def __init__(self, rate: float) -> None:
        self._period = 1 / rate
        self._backlog_s = self._missing_s = 0.0
        self._stamp = math.nan
        self._pulled = self._last_hole = -math.inf

    def push(self, stamps: np.ndarray, now: float) -> None:
        """Take the stamps of one pull, which was made at `now`."""
        self._backlog_s = max(0.0, self._backlog_s - (now - self._pulled))
        if not self._backlog_s:
            self._missing_s = 0.0
        self._backlog_s += len(stamps) * self._period
        if stamps[-1] - np.fmin(self._stamp, stamps[0]) > _HOLE_S:
            holes = np.diff(stamps, prepend=self._stamp) - self._period
            if missing_s := float(holes[holes > _HOLE_S].sum()):
                self._missing_s, self._last_hole = self._missing_s + missing_s, now
        self._stamp, self._pulled = stamps[-1], now

    def take_lost_s(self, now: float) -> float:
        """Return the seconds that a drained backlog lacked, once."""
        if self._backlog_s < _FULL_S or now - self._last_hole < _DRAINED_S:
            return 0.0
        lost_s, self._missing_s = self._missing_s, 0.0
        return lost_s
