"""Tells a sleeper's lead from restless noise, by whether it moves when the EEG does.

Pops, or a level that keeps changing, can look just like eyes or muscle. But a real movement shows
on a lead and in the EEG's fastest band at once. So each epoch's rise in the two is ranked among
their recent rises, and a sequential test weighs the pair of ranks. Ranks make it hold for noise of
any size and shape.
"""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from statistics import median

import numpy as np

from monitor.sleep.stages import N2, N3
from monitor.sleep.staging.leads import LOUD, LOUDEST, QUIET, TONE

# All were chosen on the Sleep-EDF telemetry nights, and on simulated noise beside their EEG.
_LEVEL_EPOCHS, _RANKED_EPOCHS = 5, 120
_CLAYTON, _COUPLED_SHARE = 1.5, 0.7  # a real lead's ranks: a Clayton copula, or else independent
# Log odds that a lead is real. It counts from 0. The floor lets a mended lead count again.
_LEAST_ODDS, _NOISE_ODDS, _FIRST_ODDS, _LOST_ODDS, _MOST_ODDS = -14.0, -9.0, -7.0, -2.0, 4.0
# A burst counts against a lead in use while the EEG is calm and in N2 or N3.
_LOUD_BURST, _LOUDEST_BURST = 1.2, 1.6  # in log amplitude, over the quiet seconds
_CALM_RISE, _SURELY_NREM, _BURST_COST = 0.15, 0.8, 3.0


class LeadTrust:
    """Follows one lead through a night. It changes its mind only at the end of an epoch."""

    def __init__(self) -> None:
        self._lead, self._eeg = _Rises(), _Rises()
        self._odds, self._trusted = _FIRST_ODDS, False

    def push(
        self, measures: np.ndarray, fast_power: np.ndarray, eeg: np.ndarray, epoch_ends: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return which windows count, and which are so surely noise that they are best forgotten.

        Each has the lead's measures, the EEG's log power above 25 Hz and the EEG's probabilities.
        """
        counts, odds = np.full(len(measures), self._trusted), np.full(len(measures), self._odds)
        known = np.isfinite(measures[:, TONE] + fast_power)
        for row in np.flatnonzero(epoch_ends & known).tolist():
            self._weigh(measures[row].tolist(), float(fast_power[row]), eeg[row, N2] + eeg[row, N3])
            counts[row:], odds[row:] = self._trusted, self._odds
        return counts, odds < _NOISE_ODDS

    def _weigh(self, steps: list[float], fast_power: float, nrem: float) -> None:
        _, lead_rank = self._lead.push(steps[TONE] + (steps[LOUD] + steps[LOUDEST]) / 3)
        eeg_rise, eeg_rank = self._eeg.push(fast_power)
        odds = self._odds + math.log(_coupling(lead_rank, eeg_rank))
        burst = max(steps[LOUD] - _LOUD_BURST, steps[LOUDEST] - _LOUDEST_BURST) > steps[QUIET]
        if self._trusted and burst and eeg_rise < _CALM_RISE and nrem > _SURELY_NREM:
            odds -= _BURST_COST
        self._odds = min(max(odds, _LEAST_ODDS), _MOST_ODDS)
        self._trusted = self._odds > (_LOST_ODDS if self._trusted else 0)


def _coupling(first: float, second: float) -> float:
    """How many times likelier two ranks are with a real lead than with noise."""
    joint = (first**-_CLAYTON + second**-_CLAYTON - 1) ** (-2 - 1 / _CLAYTON)
    density = (1 + _CLAYTON) * (first * second) ** (-1 - _CLAYTON) * joint
    return 1 - _COUPLED_SHARE + _COUPLED_SHARE * density


class _Rises:
    def __init__(self) -> None:
        self._levels: deque[float] = deque(maxlen=_LEVEL_EPOCHS)
        self._rises: deque[float] = deque(maxlen=_RANKED_EPOCHS)

    def push(self, level: float) -> tuple[float, float]:
        """Return a level's rise over the last few, and the share of recent rises that beat it."""
        rise = level - median(self._levels or [level])
        self._levels.append(level)
        self._rises.append(rise)
        rises = sorted(self._rises)
        below = (bisect_left(rises, rise) + bisect_right(rises, rise)) / 2
        return rise, 1 - below / len(rises)
