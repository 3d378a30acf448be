"""Tells how old a live signal is from when it arrived, whatever its stamps say."""

import math
import time
from dataclasses import dataclass

MAX_LAG_S = 1.5
"""Signal that is older than this allows no cueing."""
LATE = "results were late"
# How much slower than its rate a sender may steadily run: one that declares 256 Hz sends 250.
_MAX_DRIFT = 0.03
_CRYSTAL_DRIFT = 0.001  # all that is allowed a sender that fell behind at once, and stays so


@dataclass(frozen=True)
class Freshness:
    """The staged stream's pace. Clock times are by `time.monotonic`.

    The promptest delivery so far sets when each sample is due. Waiting for the analysis, or for a
    sender that has fallen behind that pace, makes a sample old.
    """

    reached_s: float
    """How far the stream has come."""
    arrival: float
    """When that part arrived."""
    zero: float = math.inf
    """When the first sample was due, going by the deliveries before that one."""

    def after(self, reached_s: float, arrival: float) -> "Freshness":
        """Take the next delivery."""
        # A long wait is no drift, and must not make what piled up in it look younger.
        passed_s = max(0.0, min(reached_s - self.reached_s, arrival - self.arrival, MAX_LAG_S))
        zero = min(self.zero, self.arrival - self.reached_s)
        drift = _CRYSTAL_DRIFT if arrival - reached_s - zero > MAX_LAG_S else _MAX_DRIFT
        return Freshness(reached_s, arrival, zero + drift * passed_s)

    def age_s(self, time_s: float = math.inf) -> float:
        """How old the signal at a time is now, or else the newest."""
        return time.monotonic() - min(self.zero + min(time_s, self.reached_s), self.arrival)
