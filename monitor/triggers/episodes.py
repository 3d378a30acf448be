"""Numbers each stage's episodes as the night goes on, as in "the second REM period"."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from monitor.sleep.stages import STAGES, UNKNOWN

SURE = 0.7
CONFIRM_S = 90.0
"""A run of a stage counts once its probability has been `SURE` or more for this long."""
APART_S = 900.0
"""A run that comes to count this long after the last one ended begins a new episode."""


@dataclass
class _Episode:
    onset_s: float
    confirmed_s: float
    last_s: float


class Episodes:
    """What `at` says of a time depends on no answer that came after it."""

    def __init__(self) -> None:
        self._episodes: list[list[_Episode]] = [[] for _ in STAGES]
        self._stage, self._since_s = UNKNOWN, 0.0

    def push(self, time_s: np.ndarray, probabilities: np.ndarray) -> None:
        """Take the stager's next answers."""
        if not len(time_s):
            return
        stages = np.where(probabilities.max(axis=1) >= SURE, probabilities.argmax(axis=1), UNKNOWN)
        starts = [0, *(np.flatnonzero(stages[1:] != stages[:-1]) + 1).tolist()]
        for start, end in zip(starts, [*starts[1:], len(stages)], strict=True):
            if stages[start] != self._stage:
                self._stage, self._since_s = int(stages[start]), float(time_s[start])
            last_s, confirmed_s = float(time_s[end - 1]), self._since_s + CONFIRM_S
            if self._stage == UNKNOWN or last_s < confirmed_s:
                continue
            episodes = self._episodes[self._stage]
            if episodes and confirmed_s <= episodes[-1].last_s + APART_S:
                episodes[-1].last_s = last_s
            else:
                episodes.append(_Episode(self._since_s, confirmed_s, last_s))

    def at(self, stage: int, time_s: float) -> tuple[int, float] | None:
        """Return the number of the stage's episode at a time, from 1, and the seconds into it."""
        episodes = self._episodes[stage]
        number = bisect_right(episodes, time_s, key=lambda episode: episode.confirmed_s)
        if not number or time_s > episodes[number - 1].last_s + APART_S:
            return None
        return number, time_s - episodes[number - 1].onset_s
