"""Stages in hindsight: a small network revises each epoch from the live answers around it."""

import numpy as np

from monitor.sleep import network
from monitor.sleep.model import SMOOTHING_OFFSETS, Model, load_model
from monitor.sleep.network import Array, Weights

_FLOOR = 1e-4


def smooth(probabilities: np.ndarray, model: Model | None = None) -> np.ndarray:
    """Revise a night's `(n, 5)` live probabilities, looking up to four minutes ahead.

    Rows of NaN stay unknown.
    """
    weights = (model or load_model()).weights
    return network.softmax(revise(weights, *surroundings(probabilities)))


def surroundings(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each epoch's log probabilities and its neighbours' answers.

    The epoch's own answer stands in for a neighbour that is unknown or outside the night.
    """
    places = np.arange(len(probabilities))[:, None] + np.array(SMOOTHING_OFFSETS)
    around = probabilities[places.clip(0, len(probabilities) - 1)]
    around = np.where(np.isnan(around), probabilities[:, None], around)
    context = np.concatenate([around, np.log(around + _FLOOR) / 4 + 1], axis=2)
    width = context.shape[1] * context.shape[2]
    return np.log(probabilities + _FLOOR), context.reshape(len(context), width)


def revise(weights: Weights, logits: Array, context: Array) -> Array:
    hidden = network.dense(weights, "smoother_hidden", context).clip(min=0)
    return logits + network.dense(weights, "smoother_output", hidden)
