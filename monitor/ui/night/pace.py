"""Notices when the analysis of a live stream runs slower than the signal arrives."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from monitor.session.status import Status

# An amplifier's clock may run this much slower than ours, in seconds a second.
CLOCK_DRIFT = 1e-3


class Pace:
    """Compares the signal that has been analysed with the time that has passed."""

    def __init__(self) -> None:
        self._least_s = math.inf

    def lag_s(self, status: "Status") -> float:
        """How much later the results are than at their promptest since the stream last began."""
        if status.state != "streaming":  # nothing is waiting to be analysed
            self._least_s = math.inf
            return 0.0
        delay_s = (1 - CLOCK_DRIFT) * status.updated - status.time_s
        self._least_s = min(self._least_s, delay_s)
        return delay_s - self._least_s
