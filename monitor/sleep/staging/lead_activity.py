"""Tells a lead at rest from noise, by what the lead did before.

Over half of a real lead's epochs are as steady as Gaussian noise, so no window can be judged alone.
A steady window counts only soon after an active one, and only at a level that the lead has had.
Faint activity, which noise shows now and then, is believed only of a lead that was lately active.
"""

import math
from collections import deque

import numpy as np

# Of the steps. Gaussian noise of any colour has about 3, and passes 4 in one window of a thousand.
_ACTIVE_KURTOSIS, _FAINT_KURTOSIS = 5.0, 4.0
# On the Sleep-EDF telemetry nights, these four cost the leads little of their worth.
_HOLD_S, _FAINT_HOLD_S = 60, 600
_LEVEL_EPOCHS = 40
_LEVEL_MARGIN = math.log(2)


class LeadActivity:
    """Follows one lead through a night. Only windows that end an epoch are remembered."""

    def __init__(self) -> None:
        self._active_s = -math.inf
        self._levels: deque[float] = deque(maxlen=_LEVEL_EPOCHS)

    def push(
        self, time_s: np.ndarray, levels: np.ndarray, kurtosis: np.ndarray, epoch_ends: np.ndarray
    ) -> np.ndarray:
        """Return which windows count. `levels` are log amplitudes, NaN for a faulty window."""
        counts = np.zeros(len(levels), bool)
        for row in np.flatnonzero(np.isfinite(levels)).tolist():
            now, level, active = time_s[row], float(levels[row]), kurtosis[row] > _FAINT_KURTOSIS
            recent = now - self._active_s <= (_FAINT_HOLD_S if active else _HOLD_S)
            counts[row] = kurtosis[row] > _ACTIVE_KURTOSIS or (recent and self._is_familiar(level))
            if counts[row] and epoch_ends[row]:
                self._levels.append(level)
                if active:
                    self._active_s = now
        return counts

    def _is_familiar(self, level: float) -> bool:
        # The last epoch is left out, as it may hold the start of the noise.
        earlier = list(self._levels)[:-1] or self._levels
        return min(earlier) - _LEVEL_MARGIN < level < max(earlier) + _LEVEL_MARGIN
