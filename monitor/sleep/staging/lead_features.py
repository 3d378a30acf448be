"""The inputs of the leads' networks: each lead against its night so far, and the EEG beside it.

None depends on a gain, as leads are placed and filtered too variously.
"""

import bisect
import math
from collections import deque

import numpy as np

from monitor.sleep.staging.features import N_AMPLITUDE, Baselines, count_features
from monitor.sleep.staging.leads import LEAD_KINDS, N_LEAD_MEASURES

# A lead is described by groups of four measures, each led by a log amplitude: its steps, its
# spread, and the EEG. The EEG's show how much of the lead is slow waves or a movement of the head.
_GROUP = 4
_GROUPS = N_LEAD_MEASURES // _GROUP + 1
_EEG_COLUMNS = [0, 1, 6, 12]  # overall power, the slowest level's, the fastest's, and its entropy
_GAIN_COLUMN = 1 - N_AMPLITUDE

N_LEAD_FEATURES = _GROUPS * (count_features(_GROUP + 1) - 1)
"""The inputs of a lead's network."""

_FLOOR_EPOCHS, _FLOOR_SHARE = 480, 0.05  # a lead's floor: this quantile of its last four hours
_NEAR_FLOOR = 0.1  # in log amplitude


class LeadFeatures:
    """Compares each lead with its night so far, and above all with its quietest epochs."""

    def __init__(self) -> None:
        self._floors = [_Floor() for _ in range(len(LEAD_KINDS) * _GROUPS)]
        self._baselines = Baselines(np.ones(len(self._floors), bool), _GROUP + 1)

    def push(self, eeg: np.ndarray, measures: np.ndarray, phases: np.ndarray) -> np.ndarray:
        """Turn the EEG's scaled measures `(k, N_SCALED)` and the leads' into `(leads, k, n)`."""
        present = np.isfinite(measures).any(axis=2, keepdims=True)
        groups = np.dstack([measures, np.where(present, eeg[:, None, _EEG_COLUMNS], np.nan)])
        groups = groups.reshape(len(groups), len(self._floors), _GROUP)
        ends, heights = (phases == 1).tolist(), np.empty(groups.shape[:2])
        for group, floor in enumerate(self._floors):
            heights[:, group] = list(map(floor.height, groups[:, group, 0].tolist(), ends))
        features = self._baselines.push(np.dstack([groups, heights]), phases)
        features = np.delete(features, _GAIN_COLUMN, axis=2)
        return features.reshape(len(features), len(LEAD_KINDS), N_LEAD_FEATURES).swapaxes(0, 1)


class _Floor:
    def __init__(self) -> None:
        self._recent: deque[float] = deque()
        self._sorted: list[float] = []

    def height(self, level: float, remember: bool) -> float:
        """How far a log amplitude lies above the floor, on a scale that is finest near it."""
        if math.isnan(level):
            return level
        floor = self._sorted[int(_FLOOR_SHARE * len(self._sorted))] if self._sorted else level
        if remember:
            self._recent.append(level)
            bisect.insort(self._sorted, level)
            if len(self._recent) > _FLOOR_EPOCHS:
                self._sorted.remove(self._recent.popleft())
        return math.log(_NEAR_FLOOR + max(level - floor, 0))
