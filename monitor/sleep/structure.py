"""How a hypnogram is built: its bouts, transitions and cycles."""

from dataclasses import dataclass

import numpy as np

from monitor.sleep.stages import EPOCH_MIN, REM, STAGES, UNKNOWN, WAKE

# Feinberg and Floyd's (1979) least lengths of a cycle's two periods.
MIN_NREM_PERIOD_MIN = 15.0
MIN_REM_PERIOD_MIN = 5.0


@dataclass(frozen=True)
class Cycle:
    """A period of NREM and the period of REM after it, as epochs' indices."""

    start: int
    rem_start: int
    stop: int

    @property
    def is_complete(self) -> bool:
        """Whether it has its REM. The night's last may not."""
        return self.stop > self.rem_start


def bouts(stages: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the first epoch, the number of epochs and the stage of each run of one stage."""
    edges = np.flatnonzero(np.append(True, np.append(stages[1:] != stages[:-1], True)))
    starts = edges[:-1] if len(stages) else edges[:0]
    return starts, (edges[1:] - edges[:-1])[: len(starts)], stages[starts]


def transitions(stages: np.ndarray) -> np.ndarray:
    """Count how often each stage, a row, is followed in the next epoch by each, a column."""
    size, known = len(STAGES), (stages[:-1] != UNKNOWN) & (stages[1:] != UNKNOWN)
    pairs = stages[:-1][known] * size + stages[1:][known]
    return np.bincount(pairs, minlength=size * size).reshape(size, size)


def cycles(stages: np.ndarray) -> list[Cycle]:
    """Return the sleep cycles, by Feinberg and Floyd's rules.

    REM that less than 15 min of NREM interrupts is one period. It needs 5 min of REM, unless it
    is the first. Wake counts towards neither. REM at sleep onset belongs to no cycle.
    """
    nrem = np.flatnonzero((stages > WAKE) & (stages != REM))
    rem = np.flatnonzero(stages == REM)
    least_nrem = MIN_NREM_PERIOD_MIN / EPOCH_MIN
    nrem_before = np.searchsorted(nrem, rem)
    periods = np.split(np.arange(len(rem)), np.flatnonzero(np.diff(nrem_before) >= least_nrem) + 1)
    found: list[Cycle] = []
    used = 0  # epochs of NREM before the present cycle
    for period in periods if len(rem) else ():
        if nrem_before[period[0]] - used >= least_nrem:
            if found and len(period) * EPOCH_MIN < MIN_REM_PERIOD_MIN:
                continue
            found.append(Cycle(int(nrem[used]), int(rem[period[0]]), int(rem[period[-1]]) + 1))
        used = nrem_before[period[-1]]
    if len(nrem) - used >= least_nrem:
        found.append(Cycle(int(nrem[used]), int(nrem[-1]) + 1, int(nrem[-1]) + 1))
    return found
