"""Keeps the likeliest stage from flickering between epochs' ends.

A stage that has stood for a while gives way as soon as another passes it. After a change, a rival
needs a lead, which dwindles with time. Until it has that lead the two are reported level, with the
standing stage just in front. An answer at an epoch's end is never altered.
"""

import math

import numpy as np

from monitor.sleep.stages import EPOCH_S, UNKNOWN

# Chosen on Sleep-EDF nights interpolated to seconds, with the UCD night and DREAMS in view.
_FIRST_LEAD = 0.5  # in probability, just after a change
_SETTLING_S = 120  # by when no lead is needed
_AHEAD = 0.002  # survives rounding to three decimals


class Hysteresis:
    """Takes a night's answers in order."""

    def __init__(self) -> None:
        self._standing, self._changed_s = UNKNOWN, -math.inf

    def push(self, probabilities: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """Return steadier `(k, 5)` probabilities for these times. Rows of NaN stay as they are."""
        rows = probabilities.tolist()
        for row, second in zip(rows, seconds.tolist(), strict=True):
            top = max(row)
            if math.isnan(top):
                self._standing = UNKNOWN
            elif self._standing == UNKNOWN:
                self._standing = row.index(top)
            elif (leader := row.index(top)) != self._standing:
                needed = _FIRST_LEAD * (1 - (second - self._changed_s) / _SETTLING_S)
                if second % EPOCH_S == 0 or top - row[self._standing] > needed:
                    self._standing, self._changed_s = leader, second
                else:
                    _level(row, self._standing)
        return np.array(rows).reshape(probabilities.shape)


def _level(row: list[float], standing: int) -> None:
    """Make the least change that puts `standing` ahead: pool it with the stages above it."""
    rivals = sorted(set(range(len(row))) - {standing}, key=row.__getitem__, reverse=True)
    total, pooled = row[standing] - _AHEAD, 1
    for rival in rivals:
        if row[rival] <= total / pooled:
            break
        total, pooled = total + row[rival], pooled + 1
    for rival in rivals[: pooled - 1]:
        row[rival] = total / pooled
    row[standing] = total / pooled + _AHEAD
