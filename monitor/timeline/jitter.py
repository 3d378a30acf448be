"""How far a sender's stamps usually stray, and so which of their steps need explaining."""

from collections import deque
from statistics import median

from monitor.timeline.cadence import SHORTEST_UNEVEN_GAP_S, Cadence

JITTER_BLOCKS = 5  # the jitter is the median of so many blocks'
EVEN_JITTER = 0.03  # of a period: with less, the stamps are the samples' own times
SUSPECT_JITTERS = 1.5  # a step of more than this many is not jitter
TOLERATED_JITTERS = 0.75  # a residual within this many of the floor is back on it
EVEN_WINDOW_S = 0.1
UNEVEN_WINDOW_S, WINDOW_BURSTS = 0.5, 8  # whichever is longer holds a burst that came on time


class Jitter:
    """The limits that follow from the recent jitter."""

    def __init__(self, cadence: Cadence, block: int) -> None:
        self._cadence, self._block = cadence, block
        self._recent: deque[float] = deque(maxlen=JITTER_BLOCKS)
        self.add(cadence.jitter)

    def add(self, jitter_s: float) -> None:
        """Take a block's largest usual step."""
        self._recent.append(jitter_s)
        usual_s, period = median(self._recent), 1 / self._cadence.rate
        self.even = usual_s < EVEN_JITTER * period
        least_s = 0.5 * period if self.even else max(1.5 * period, SHORTEST_UNEVEN_GAP_S)
        self.threshold_s = max(least_s, SUSPECT_JITTERS * usual_s)
        """A larger step of the residual is suspect."""
        self.tolerance_s = max(least_s, TOLERATED_JITTERS * usual_s)
        """A residual as near as this to the floor is on it."""
        uneven_s = max(UNEVEN_WINDOW_S, WINDOW_BURSTS * self._cadence.burst_s)
        window_s = EVEN_WINDOW_S if self.even else uneven_s
        self.window = min(max(round(window_s / period), 2), self._block)
        """The samples over which the floor shows."""
