"""Gradient descent on the stager's networks. Only this module needs JAX and optax."""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from monitor.sleep.stages import STAGES
from monitor.sleep.staging import network
from monitor.sleep.staging.model import IMPORTANCE
from monitor.sleep.staging.network import Array, Weights
from monitor.training.batches import LANES, Lesson

DROPOUT = 0.2
NEIGHBOUR_WEIGHT = 0.3

# Its step is scaled afterwards, so that one compiled update serves every schedule.
_OPTIMISER = optax.contrib.muon(1.0, ns_steps=4, weight_decay=0.1)

Batch = tuple[Lesson, list[np.ndarray]]
"""A standardised lesson and its dropout masks."""


def descend(weights: Weights, batches: Iterable[Batch], rates: np.ndarray) -> Weights:
    """Train one network: take a step for each batch, at each learning rate in turn."""
    state = jnp.zeros((LANES, len(weights["recurrent"])))
    weights = {name: jnp.asarray(array, jnp.float32) for name, array in weights.items()}
    momentum = _OPTIMISER.init(weights)
    for batch, rate in zip(batches, rates.astype(np.float32), strict=True):
        weights, momentum, state = _step(weights, momentum, batch, state, rate)
        jax.block_until_ready(weights)  # or batches would pile up in memory
    return {name: np.asarray(array, float) for name, array in weights.items()}


@jax.jit
def _step(
    weights: Weights, momentum: Any, batch: Batch, state: Array, rate: Array
) -> tuple[Weights, Any, Array]:
    gradient, state = jax.grad(_loss, has_aux=True)(weights, batch, state)
    updates, momentum = _OPTIMISER.update(gradient, momentum, weights)
    return {name: weights[name] + rate * updates[name] for name in weights}, momentum, state


def _loss(weights: Weights, batch: Batch, state: Array) -> tuple[Array, Array]:
    """Return the loss, and the lanes' states for the next lesson."""
    lesson, (keep_encoded, keep_states) = batch

    def step(state: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
        drive, continues = inputs
        state = network.advance(weights, state * continues[:, None], drive, jnp)
        return state, state

    encoded = network.encode(weights, lesson.features) * keep_encoded
    drive = network.dense(weights, "drive", encoded)
    state, states = jax.lax.scan(step, state, (drive, lesson.continues))
    logits = network.read_out(weights, encoded, states * keep_states)
    targets = jax.nn.one_hot(lesson.stages, len(STAGES)) * IMPORTANCE  # all zero where unscored
    losses = optax.softmax_cross_entropy(logits.reshape(targets.shape), targets)
    return losses.mean(axis=(0, 1)) @ jnp.array([1, NEIGHBOUR_WEIGHT, NEIGHBOUR_WEIGHT]), state


def dropout_masks(width: int, memory: int, random: np.random.Generator) -> list[np.ndarray]:
    """One mask a lane, for the encoded epochs and for the states."""
    kept = (random.random((LANES, size)) > DROPOUT for size in (width, memory))
    return [mask.astype(np.float32) / (1 - DROPOUT) for mask in kept]
