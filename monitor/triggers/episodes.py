"""Numbers the episodes of any stages as the night goes on, as in "the second REM period"."""

import math
from array import array
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from monitor.sleep.stages import STAGES

SURE = 0.7
CONFIRM_S = 90.0
"""A run of a stage counts once its probability has been `SURE` or more for this long."""
APART_S = 900.0
"""A run that comes to count this long after the last one ended begins a new episode."""

_WIDTH = 1 + len(STAGES)


@dataclass
class _Count:
    read: int = 0
    run_since_s: float | None = None
    number: int = 0
    onset_s: float = 0.0
    last_s: float = -math.inf


class Episodes:
    """Keeps every answer, since a rule for other stages may be added later in the night."""

    def __init__(self) -> None:
        self._answers = array("d")
        self._counts: dict[tuple[str, ...], _Count] = defaultdict(_Count)

    def push(self, time_s: np.ndarray, probabilities: np.ndarray) -> None:
        """Take the stager's next answers."""
        if len(time_s):
            self._answers.frombytes(
                np.column_stack([time_s, probabilities]).astype(float).tobytes()
            )

    def at(self, stages: tuple[str, ...], time_s: float) -> tuple[int, float] | None:
        """Return the number of the stages' episode, from 1, and when it began.

        Ask in the order of time. No answer that came after `time_s` counts.
        """
        count, answers = self._counts[stages], self._answers
        columns = [1 + STAGES.index(stage) for stage in stages]
        while count.read < len(answers) and (now_s := answers[count.read]) <= time_s:
            if not sum(answers[count.read + column] for column in columns) >= SURE:
                count.run_since_s = None
            elif count.run_since_s is None:
                count.run_since_s = now_s
            elif now_s >= (confirmed_s := count.run_since_s + CONFIRM_S):
                if confirmed_s > count.last_s + APART_S:
                    count.number, count.onset_s = count.number + 1, count.run_since_s
                count.last_s = now_s
            count.read += _WIDTH
        return (count.number, count.onset_s) if time_s <= count.last_s + APART_S else None
