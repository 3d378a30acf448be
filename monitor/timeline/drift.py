"""Follows a device's crystal against the clock, by the floor of its stamps' residuals."""

import math
from collections import deque
from itertools import accumulate
from operator import add, sub
from statistics import median, median_low

from monitor.timeline.cadence import Cadence
from monitor.timeline.counter import LONGEST_COUNTED_DELAY_S

BLOCK_S = 4.0  # jitter and drift are reviewed this often
FEWEST_BLOCK_SAMPLES = 8
FLOOR_BLOCKS = 3  # the median of so many floors leaves out a stray one
PACE_BLOCKS = 5  # a fall that most of so many blocks share is the sender's pace
MEMORY_S = 36.0  # a floor that has risen out of step with the drift is a delay for so long
COUNTED_MEMORY_S = 300.0  # the same, while a counter shows that nothing was lost
SLOPE_SPANS = 6  # the slope is taken over this part of the memory, so a step spoils few
ALLOWED_DRIFT_S = 0.01  # less is left alone
MOST_DRIFT_S = 1.0  # a sender that falls further behind has lost samples, which is a gap
FASTEST_CORRECTED = 0.08  # stretching cannot remove a larger share of the samples
FILE_PACE = 0.25  # a floor that falls by this share of a block is a file being pushed
REVOCABLE_BLOCKS = 75  # for so long after the last short gap, they may all prove to be delays


class DriftTracker:
    """Says how many samples must be added or removed for the grid to keep true time.

    Only a steady creep of the floor counts. A floor that rises out of step is a delay, and one that
    falls out of step is a delay being made up, and neither may alter a sample.
    """

    def __init__(self, cadence: Cadence, *, counted: bool) -> None:
        """`counted` says that a sample counter shows the losses."""
        self.block = max(round(BLOCK_S * cadence.rate), FEWEST_BLOCK_SAMPLES)
        """The samples from one review to the next."""
        self.faster_than_real_time = cadence.faster_than_real_time
        """Whether the samples are outrunning their stamps, which then mean nothing."""
        self.drift_samples = 0
        """The samples that should have been added by now, less those removed."""
        self.baseline = 0.0
        """Where the floor would be with no delay."""
        self.slope = 0.0
        """What the floor usually rises by in a block."""
        self.ahead_s = 0.0
        """How far gaps that proved to be delays have put the grid ahead of the stamps."""
        self._period = 1 / cadence.rate
        self._began_in_real_time = not cadence.faster_than_real_time
        self._longest_delay_s = LONGEST_COUNTED_DELAY_S if counted else MOST_DRIFT_S
        self._floors = deque([0.0] * FLOOR_BLOCKS, maxlen=FLOOR_BLOCKS)
        self._falls = deque([0.0] * PACE_BLOCKS, maxlen=PACE_BLOCKS)
        # The part of the latest floors' falls that is no drift, and of all earlier ones.
        self._made_up = deque([0.0] * FLOOR_BLOCKS, maxlen=FLOOR_BLOCKS)
        self._made_up_before = 0.0
        memory = round((COUNTED_MEMORY_S if counted else MEMORY_S) / BLOCK_S)
        self._levels = deque([0.0], maxlen=memory)  # the floors' medians, with nothing made up
        self._drift_s = self._adjusted_s = self._revocable_s = 0.0
        self._blocks = self._revocable_until = 0

    @property
    def runs_fast(self) -> bool:
        """Whether the sender has sped up by more than can be corrected."""
        fastest_s = FASTEST_CORRECTED * self.block * self._period
        return self._began_in_real_time and min(self._falls) > fastest_s

    def adjust(self, seconds: float) -> None:
        """Move later samples by `seconds`."""
        self._adjusted_s += seconds

    def add_gap(self, lost_s: float, *, revocable: bool) -> int:
        """Return a gap's length in samples. It is shorter if the grid is ahead, but stays a gap."""
        if revocable and lost_s:
            self._revocable_s += lost_s
            self._revocable_until = self._blocks + REVOCABLE_BLOCKS
        regained_s = min(self.ahead_s, max(lost_s - self._period, 0.0))
        self.ahead_s -= regained_s
        missing = round((lost_s - regained_s) / self._period)
        self._adjusted_s += lost_s - regained_s - missing * self._period
        return missing

    def revoke_gap(self, fall_s: float) -> None:
        """A floor that falls soon after short gaps shows that they were only long delays."""
        revoked_s = min(fall_s, self._revocable_s)
        self.ahead_s += revoked_s
        self._revocable_s -= revoked_s

    def add_floor(self, floor: float, tolerance_s: float) -> bool:
        """Take a block's least residual, and tell whether the block came in real time."""
        self._blocks += 1
        if self._blocks > self._revocable_until:
            self._revocable_s = 0.0
        fall_s = self.undelayed(self._floors[-1], tolerance_s) - floor
        was_faster = self.faster_than_real_time
        self.faster_than_real_time = fall_s > FILE_PACE * self.block * self._period
        self._falls.append(fall_s)
        if was_faster or self.faster_than_real_time:
            self.revoke_gap(max(fall_s, 0.0))
            self._made_up_before, self.baseline = self._drift_s - floor, floor
            self._floors.extend([floor] * FLOOR_BLOCKS)
            self._made_up.extend([0.0] * FLOOR_BLOCKS)
            return False
        self._floors.append(floor)
        self._find_made_up(tolerance_s)
        if self._blocks > 1:  # until then the median is of the initial zeros
            self._find_drift()
        return True

    def undelayed(self, floor: float, tolerance_s: float) -> float:
        """Return a recent floor, or the baseline if that shows it to be delayed."""
        return self.baseline if floor > self.baseline + tolerance_s / 2 else floor

    def follow(self, tolerance_s: float) -> None:
        """Move `drift_samples` just far enough to keep within what the jitter leaves unknown."""
        drift = (self._drift_s + self._adjusted_s) / self._period
        allowed = max(ALLOWED_DRIFT_S, tolerance_s / 2) / self._period + 0.5
        least, most = math.ceil(drift - allowed), math.floor(drift + allowed)
        self.drift_samples = min(max(self.drift_samples, least), most)

    def _find_made_up(self, tolerance_s: float) -> None:
        """A sudden fall is a delay being made up, unless the next blocks fall as fast."""
        usual_s = max(median(self._falls), 0.0)
        self._made_up_before += self._made_up[0]
        self._made_up.append(self._falls[-1])
        for block, fall_s in enumerate(list(self._made_up)):
            self._made_up[block] = fall_s if fall_s - usual_s > tolerance_s / 2 else 0.0
        self.revoke_gap(self._made_up[0])

    def _find_drift(self) -> None:
        """Carry each remembered level forward at the usual slope. The lowest had no delay."""
        made_up = list(accumulate(self._made_up, initial=self._made_up_before))[1:]
        level = median(map(add, self._floors, made_up))
        self._levels.append(level)
        levels = list(self._levels)
        span = max(len(levels) // SLOPE_SPANS, 1)
        self.slope = median_low(map(sub, levels[span:], levels)) / span
        lowest = min(each + age * self.slope for age, each in enumerate(reversed(levels)))
        self._drift_s = lowest if level - lowest < self._longest_delay_s else level
        self.baseline = self._drift_s - made_up[-1]
