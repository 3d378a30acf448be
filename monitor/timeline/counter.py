"""A channel that counts the device's samples, and so shows exactly which were lost."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.timeline.cadence import FEWEST_SAMPLES, Cadence

COUNTING_SHARE = 0.9  # of its steps are 1; the others are losses, or wrap round
LONGEST_COUNTED_DELAY_S = 5.0  # stamps and counter that part by more are not both the device's
DOUBTFUL_SKIP_S = 0.1  # a counter that fell may have been reset, so the stamps must agree
_COUNTER_LABEL = re.compile(r"count|sample.?(index|n)|pack(et|age)", re.IGNORECASE)


def possible_counters(labels: Sequence[str]) -> Sequence[int]:
    """Return the columns that are named as counters, or else all, unless there is only one."""
    named = [column for column, label in enumerate(labels) if _COUNTER_LABEL.search(label)]
    return named or range(len(labels) if len(labels) > 1 else 0)


def find_counter(samples: np.ndarray) -> int | None:
    """Return the first column that goes up by ones. Several, with no other, are a test signal."""
    if len(samples) < FEWEST_SAMPLES:
        return None
    with np.errstate(invalid="ignore", over="ignore"):
        counts = np.mean(np.diff(samples, axis=0) == 1, axis=0) > COUNTING_SHARE
    if not counts.any() or (len(counts) > 1 and counts.all()):
        return None
    return int(counts.argmax())


class Skip(NamedTuple):
    """`lost` samples are missing before `row`, and perhaps whole cycles of the counter too."""

    row: int
    lost: int
    cycle: float | None
    """The count of values after which the counter wraps round. It is infinite until it has, and
    None from a row at which the counter makes no sense."""


class SampleCounter:
    """Reads the losses from a counter, which may wrap round at any value."""

    def __init__(self, column: int, cadence: Cadence) -> None:
        self.rows = 0
        """The samples read so far."""
        self._column, self._period = column, 1 / cadence.rate
        self._doubtful_s = DOUBTFUL_SKIP_S + cadence.jitter
        self._value = self._step = self._stamp = self._lowest = self._highest = math.nan
        self._cycle = math.inf
        self._sound = False

    def skips(self, stamps: np.ndarray, samples: np.ndarray) -> list[Skip]:
        """Return the rows at which the counter skips, wraps round, fails or recovers."""
        column, count, found = samples[:, self._column], len(stamps), []
        if not self._sound or np.count_nonzero(column != np.arange(1.0, count + 1) + self._value):
            values = np.concatenate([[self._value], column])
            # Large floats cannot count by ones.
            values[np.abs(values) > 2.0 ** (np.finfo(samples.dtype).nmant + 1)] = math.nan
            steps = values[1:] - values[:-1]
            found = self._breaks(stamps, values, steps)
            self._value, self._step = float(values[-1]), float(steps[-1])
        else:
            self._value, self._step = self._value + count, 1.0
        self._stamp = stamps[-1]
        self.rows += count
        return found

    def _breaks(self, stamps: np.ndarray, values: np.ndarray, steps: np.ndarray) -> list[Skip]:
        lowest = np.fmin(np.fmin.accumulate(values), self._lowest)[1:]
        highest = np.fmax(np.fmax.accumulate(values), self._highest)[1:]
        wraps = steps < 0
        cycles = highest - lowest + 1
        lost = steps - 1 + wraps * cycles
        rises = (steps > 0) & (np.append(self._step, steps[:-1]) > 0)
        slack_s = np.where(rises, LONGEST_COUNTED_DELAY_S, self._doubtful_s)
        plausible = lost * self._period <= np.diff(stamps, prepend=self._stamp) + slack_s
        sound = (lost == 0) | ((lost >= 1) & plausible)
        found = []
        for row in np.flatnonzero(np.diff(sound, prepend=self._sound) | (sound & (steps != 1))):
            if sound[row] and wraps[row]:
                self._cycle = float(cycles[row])
            count, cycle = (round(lost[row]), self._cycle) if sound[row] else (0, None)
            found.append(Skip(self.rows + int(row), count, cycle))
        self._lowest, self._highest, self._sound = lowest[-1], highest[-1], bool(sound[-1])
        return found
