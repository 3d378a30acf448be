"""The networks' layers, written once for NumPy (staging) and JAX (training).

Two dense layers feed a gated recurrent unit, whose state is read out beside its input. Every
layer may have a leading axis of ensemble members, over which the products broadcast.
"""

from typing import Any

import numpy as np

Array = Any
"""A NumPy or a JAX array."""
Weights = dict[str, Array]
"""A network's arrays by name."""


def standardise(weights: Weights, features: Array) -> Array:
    """Scale features as they were in training."""
    return (features - weights["centre"]) / weights["spread"]


def dense(weights: Weights, name: str, inputs: Array) -> Array:
    """Apply a layer, whose last row is its bias."""
    return inputs @ weights[name][..., :-1, :] + weights[name][..., -1:, :]


def encode(weights: Weights, features: Array) -> Array:
    """Describe each epoch by itself, from its standardised features."""
    hidden = dense(weights, "first", features).clip(min=0)
    return dense(weights, "second", hidden).clip(min=0)


def advance(recurrent: Array, state: Array, drive: Array, xp: Any = np) -> Array:
    """Take one epoch's step. `drive` is the `drive` layer of the encoded epoch."""
    size = state.shape[-1]
    fed_back = state @ recurrent
    gates = 0.5 + 0.5 * xp.tanh(drive[..., : 2 * size] + fed_back[..., : 2 * size])
    proposal = xp.tanh(drive[..., 2 * size :] + gates[..., :size] * fed_back[..., 2 * size :])
    return state + gates[..., size:] * (proposal - state)


def read_out(weights: Weights, encoded: Array, states: Array) -> Array:
    """Return the stages' logits."""
    return dense(weights, "output", states) + encoded @ weights["shortcut"]


def answer_inputs(log_eeg: Array, xp: Any = np) -> Array:
    """The EEG's answer as a lead's network sees it: probabilities, and logs of a like size."""
    return xp.concatenate([xp.exp(log_eeg), log_eeg / 4], axis=-1)


def lead_logits(weights: Weights, features: Array, log_eeg: Array, xp: Any = np) -> Array:
    """What each lead adds to the EEG's log probabilities `(k, 5)`, as `(leads, k, 5)`."""
    hidden = dense(weights, "first", features) + answer_inputs(log_eeg, xp) @ weights["answer"]
    return dense(weights, "output", hidden.clip(min=0))


def softmax(logits: np.ndarray) -> np.ndarray:
    """Turn logits into probabilities along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def mean_answer(answers: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Average `(k, channels, 5)` over the channels that were used. With none it is NaN."""
    voters = used.sum(axis=1, keepdims=True)
    return (answers * used[..., None]).sum(axis=1) / np.where(voters, voters, np.nan)
