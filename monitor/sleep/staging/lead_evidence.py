"""Revises the EEG's answer by the eye and chin leads.

Each lead adds a term to the log probabilities, and nothing flows back into the EEG's state. So
wherever no lead can be used, the answer is exactly the EEG's.
"""

import numpy as np

from monitor.sleep.staging import network
from monitor.sleep.staging.lead_features import LeadFeatures
from monitor.sleep.staging.lead_trust import LeadTrust
from monitor.sleep.staging.leads import LEAD_KINDS, TONE

LEAST_PROBABILITY = 1e-9
"""Keeps logarithms finite."""

_FAST_POWER = [0, 6]  # the scaled measures whose sum is the log power of the fastest level


class LeadEvidence:
    """Follows the leads through a night. A model without `weights` for them ignores them."""

    def __init__(self, weights: network.Weights) -> None:
        self._weights = weights
        self._features = LeadFeatures()
        self._trust = [LeadTrust() for _ in LEAD_KINDS]
        self._begun = False

    def push(
        self, eeg: np.ndarray, values: np.ndarray, measures: np.ndarray, phases: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Revise the EEG's `(k, 5)` probabilities, given its scaled measures and the leads'.

        Also returns `(k, leads)`: which of them counted.
        """
        used = np.isfinite(measures[..., TONE]) & bool(self._weights)
        if not (self._begun or used.any()):
            return eeg, used
        self._begun = True
        mean = network.mean_answer(np.nan_to_num(values), np.isfinite(values).all(axis=2))
        fast_power, measures = mean[:, _FAST_POWER].sum(axis=1), measures.copy()
        for lead, trust in enumerate(self._trust):
            counts, noise = trust.push(measures[:, lead], fast_power, eeg, phases == 1)
            used[:, lead] &= counts
            measures[noise, lead] = np.nan
        features = self._features.push(mean, measures, phases)
        log_eeg = np.log(eeg.clip(min=LEAST_PROBABILITY))
        terms = network.lead_logits(self._weights, features, log_eeg) * used.T[..., None]
        counted = np.nan_to_num(terms).any(axis=2).T
        revised = network.softmax(log_eeg + terms.sum(axis=0))
        return np.where(counted.any(axis=1, keepdims=True), revised, eeg), counted
