"""Follows a device's crystal against the clock, by the floor of its stamps' residuals."""

import math
from collections import deque
from statistics import median

from monitor.timeline.cadence import Cadence

BLOCK_S = 4.0  # jitter and drift are reviewed this often
FEWEST_BLOCK_SAMPLES = 8
FLOOR_BLOCKS = 3  # the median of so many floors leaves out a stray one
ALLOWED_DRIFT_S = 0.01  # less is left alone
MOST_DRIFT_S = 1.0  # a sender that falls further behind has lost samples, which is a gap
FASTEST_CORRECTED = 0.08  # stretching cannot remove a larger share of the samples
FAST_BLOCKS = 5  # so many blocks in a row beyond that are a change of pace
FILE_PACE = 0.25  # a floor that falls by this share of a block is a file being pushed
REVOCABLE_KEPT = 0.9  # at each block, of the gaps that may yet prove to be delays


class DriftTracker:
    """Says how many samples must be added or removed for the grid to keep true time."""

    def __init__(self, cadence: Cadence) -> None:
        self.block = max(round(BLOCK_S * cadence.rate), FEWEST_BLOCK_SAMPLES)
        """The samples from one review to the next."""
        self.faster_than_real_time = cadence.faster_than_real_time
        """Whether the samples are outrunning their stamps, which then mean nothing."""
        self.drift_samples = 0
        """The samples that should have been added by now, less those removed."""
        self._period = 1 / cadence.rate
        self._began_in_real_time = not cadence.faster_than_real_time
        self._floors = deque([0.0], maxlen=FLOOR_BLOCKS)
        self._falls = deque([0.0], maxlen=FAST_BLOCKS)
        self._offset_s = self._revocable_s = 0.0

    @property
    def runs_fast(self) -> bool:
        """Whether the sender has sped up by more than can be corrected."""
        return self._began_in_real_time and min(self._falls) > FASTEST_CORRECTED

    def adjust(self, seconds: float) -> None:
        """Move later samples by `seconds`."""
        self._offset_s += seconds

    def add_gap(self, lost_s: float, *, revocable: bool) -> int:
        """Return a gap's length in samples. What rounding leaves over becomes drift."""
        missing = round(lost_s / self._period)
        self._offset_s += lost_s - missing * self._period
        self._revocable_s += lost_s if revocable else 0.0
        return missing

    def revoke_gap(self, fall_s: float) -> None:
        """A floor that falls soon after short gaps shows that they were only long delays."""
        revoked_s = min(fall_s, self._revocable_s)
        self._offset_s -= revoked_s
        self._revocable_s -= revoked_s

    def add_floor(self, floor: float) -> bool:
        """Take a block's least residual, and tell whether the block came in real time."""
        self._revocable_s *= REVOCABLE_KEPT
        fall_s = self._floors[-1] - floor
        self._falls.append(fall_s / (self.block * self._period))
        was_faster = self.faster_than_real_time
        self.faster_than_real_time = self._falls[-1] > FILE_PACE
        if was_faster or self.faster_than_real_time:
            self._offset_s += fall_s
            self.revoke_gap(max(fall_s, 0.0))
            self._floors.extend([floor] * FLOOR_BLOCKS)
            return False
        self._floors.append(floor)
        return True

    def follow(self, tolerance_s: float) -> None:
        """Move `drift_samples` just far enough to keep within what the jitter leaves unknown."""
        drift = (median(self._floors) + self._offset_s) / self._period
        allowed = max(ALLOWED_DRIFT_S, tolerance_s / 2) / self._period + 0.5
        least, most = math.ceil(drift - allowed), math.floor(drift + allowed)
        self.drift_samples = min(max(self.drift_samples, least), most)
