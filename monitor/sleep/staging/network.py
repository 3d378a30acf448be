"""The recurrent network, written once for NumPy (staging) and JAX (training).

Two dense layers feed a gated recurrent unit, whose state is read out beside its input. Every
weight array may have a leading axis of ensemble members, over which the products broadcast.
"""

from typing import Any

import numpy as np

Array = Any
"""A NumPy or a JAX array."""
Weights = dict[str, Array]


def dense(weights: Weights, name: str, inputs: Array) -> Array:
    """Apply a layer, whose last row is its bias."""
    return inputs @ weights[name][..., :-1, :] + weights[name][..., -1:, :]


def encode(weights: Weights, features: Array) -> Array:
    """Describe each epoch by itself."""
    hidden = dense(weights, "first", features).clip(min=0)
    return dense(weights, "second", hidden).clip(min=0)


def advance(weights: Weights, state: Array, drive: Array, xp: Any = np) -> Array:
    """Take one epoch's step. `drive` is the `drive` layer of the encoded epoch."""
    size = state.shape[-1]
    echo = state @ weights["recurrent"]
    gates = 0.5 + 0.5 * xp.tanh(drive[..., : 2 * size] + echo[..., : 2 * size])
    proposal = xp.tanh(drive[..., 2 * size :] + gates[..., :size] * echo[..., 2 * size :])
    return state + gates[..., size:] * (proposal - state)


def read_out(weights: Weights, encoded: Array, states: Array) -> Array:
    """Return the stages' logits."""
    return dense(weights, "output", states) + encoded @ weights["shortcut"]


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
