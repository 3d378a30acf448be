"""Hindsight from the live answers alone: the backward pass of a hidden Markov model.

A live answer already holds the past, so it stands in for the forward pass. Later answers repeat
much of what their predecessors knew, so the transitions and the evidence both count for less than
they would in a true Markov model.
"""

import numpy as np

from monitor.sleep.staging.model import Model, load_model

_TRANSITION_POWER = 0.5
_EVIDENCE_POWER = 0.3
_SHARPNESS = 0.75  # keeps the result calibrated


def smooth(probabilities: np.ndarray, model: Model | None = None) -> np.ndarray:
    """Revise a night's `(n, 5)` live probabilities by what came later. Rows of NaN stay so."""
    weights = (model or load_model()).weights
    transitions = weights["transitions"] ** _TRANSITION_POWER
    transitions /= transitions.sum(axis=1, keepdims=True)
    evidence = np.nan_to_num(probabilities, nan=1.0) ** _EVIDENCE_POWER
    future = np.ones(probabilities.shape)
    for epoch in range(len(future) - 1, 0, -1):
        message = transitions @ (evidence[epoch] * future[epoch])
        future[epoch - 1] = message / message.sum()
    # Later answers lean the same way as this one, so half of training's lean is taken back.
    revised = (probabilities * future / np.sqrt(weights["importance"])) ** _SHARPNESS
    return revised / revised.sum(axis=1, keepdims=True)
