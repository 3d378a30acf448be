"""Keeps the likeliest stage from flickering between epochs' ends.

Where two stages are about equally likely, the lead passes back and forth between them. So within
an epoch a rival takes over only once it is clearly ahead. Until then the two are reported level,
with the standing stage just in front. An answer at an epoch's end is never altered.
"""

import math

import numpy as np

from monitor.sleep.stages import UNKNOWN

_CLEAR_LEAD = 0.25  # in probability; on the UCD night it leaves few changes but the epochs' own
_AHEAD = 0.002  # survives rounding to three decimals


class Hysteresis:
    """Takes a night's answers in order."""

    def __init__(self) -> None:
        self._standing = UNKNOWN

    def push(self, probabilities: np.ndarray, phases: np.ndarray) -> np.ndarray:
        """Return steadier `(k, 5)` probabilities. Rows of phase 1 or of NaN stay as they are."""
        rows = probabilities.tolist()
        for row, phase in zip(rows, phases.tolist(), strict=True):
            top = max(row)
            if math.isnan(top):
                self._standing = UNKNOWN
            elif phase == 1 or self._standing == UNKNOWN or top > row[self._standing] + _CLEAR_LEAD:
                self._standing = row.index(top)
            elif top > row[self._standing]:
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
