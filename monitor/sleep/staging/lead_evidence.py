"""Revises the EEG's answer by the eye and chin leads.

Each lead adds a term to the log probabilities, and nothing flows back into the EEG's state. So
wherever no lead can be used, the answer is exactly the EEG's.
"""

import bisect
import math
from collections import deque

import numpy as np

from monitor.sleep.staging import network
from monitor.sleep.staging.features import N_AMPLITUDE, Baselines, count_features
from monitor.sleep.staging.leads import CHIN, LEAD_KINDS, N_LEAD_MEASURES

N_LEAD_FEATURES = count_features(N_LEAD_MEASURES + 1) - 2
"""The inputs of a lead's network."""
LEAST_PROBABILITY = 1e-9
"""Keeps logarithms finite."""

_FLOOR_EPOCHS, _FLOOR_SHARE = 480, 0.05  # a lead's floor: this quantile of its last four hours
_NEAR_FLOOR = 0.1  # in log amplitude
# Heartbeats or spiky noise can pass for activity, so a chin counts only for an hour after a burst.
_BURST = math.log(5.5)  # the loudest second over the tone; white noise gives about 2.4
_BURST_EPOCHS = 120
_GAIN_COLUMNS = [-N_AMPLITUDE, 1 - N_AMPLITUDE]  # leads are placed and filtered too variously


class LeadFeatures:
    """Compares each lead with its night so far, and above all with its quietest epochs."""

    def __init__(self) -> None:
        self._baselines = Baselines(np.ones(len(LEAD_KINDS), bool), N_LEAD_MEASURES + 1)
        self._floors = [_Floor() for _ in LEAD_KINDS]
        self._since_burst = math.inf

    def push(self, measures: np.ndarray, phases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return features `(leads, k, N_LEAD_FEATURES)`, and `(leads, k)`: which can be used."""
        ends = (phases == 1).tolist()
        values = np.concatenate([measures, measures[..., :1]], axis=2)
        for lead, floor in enumerate(self._floors):
            values[:, lead, -1] = list(map(floor.height, measures[:, lead, 0].tolist(), ends))
        used = np.isfinite(values).all(axis=2)
        used[:, CHIN] &= list(map(self._has_moved, measures[:, CHIN, -1].tolist(), ends))
        features = np.delete(self._baselines.push(values, phases), _GAIN_COLUMNS, axis=2)
        return features.swapaxes(0, 1), used.T

    def _has_moved(self, loudest: float, end: bool) -> bool:
        since = 0 if loudest > _BURST else self._since_burst + 1
        if end:
            self._since_burst = since
        return since < _BURST_EPOCHS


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


class LeadEvidence:
    """Follows the leads through a night. A model without `weights` for them ignores them."""

    def __init__(self, weights: network.Weights) -> None:
        self._weights = weights
        self._features: LeadFeatures | None = None

    def push(
        self, eeg: np.ndarray, measures: np.ndarray, phases: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Revise the EEG's `(k, 5)` probabilities by the leads' measures of the same windows.

        Also returns `(k, leads)`: which of them counted.
        """
        if self._features is None:
            if not self._weights or np.isnan(measures).all():
                return eeg, np.zeros(measures.shape[:2], bool)
            self._features = LeadFeatures()
        features, used = self._features.push(measures, phases)
        log_eeg = np.log(eeg.clip(min=LEAST_PROBABILITY))
        terms = network.lead_logits(self._weights, features, log_eeg) * used[..., None]
        counted = np.nan_to_num(terms).any(axis=2).T
        revised = network.softmax(log_eeg + terms.sum(axis=0))
        return np.where(counted.any(axis=1, keepdims=True), revised, eeg), counted
