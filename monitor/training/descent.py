"""Gradient descent on the stager's networks. Only this module needs JAX and optax."""

from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from monitor.sleep import network, smoothing
from monitor.sleep.network import Array, Weights
from monitor.sleep.stages import STAGES
from monitor.training.lessons import LANES, Lesson

DROPOUT = 0.2
NEIGHBOUR_WEIGHT = 0.3

# Its step is scaled afterwards, so that one compiled update serves every schedule.
_OPTIMISER = optax.contrib.muon(1.0, ns_steps=4, weight_decay=0.1)

Loss = Callable[[Weights, Any, Any], tuple[Array, Any]]
"""Takes the weights, a batch and what the last batch left; returns the loss and what is left."""


def descend(
    loss: Loss, weights: Weights, batches: Iterable[Any], rates: np.ndarray, carried: Any = None
) -> Weights:
    """Take a step for each batch, at each learning rate in turn."""
    weights = {name: jnp.asarray(array, jnp.float32) for name, array in weights.items()}
    momentum = _OPTIMISER.init(weights)
    for batch, rate in zip(batches, rates.astype(np.float32), strict=True):
        weights, momentum, carried = _step(loss, weights, momentum, batch, carried, rate)
        jax.block_until_ready(weights)  # or batches would pile up in memory
    return {name: np.asarray(array, float) for name, array in weights.items()}


@jax.jit(static_argnums=0)
def _step(
    loss: Loss, weights: Weights, momentum: Any, batch: Any, carried: Any, rate: Array
) -> tuple[Weights, Any, Any]:
    gradient, carried = jax.grad(loss, has_aux=True)(weights, batch, carried)
    updates, momentum = _OPTIMISER.update(gradient, momentum, weights)
    return {name: weights[name] + rate * updates[name] for name in weights}, momentum, carried


def staging_loss(weights: Weights, batch: tuple[Lesson, Array, Array], state: Array) -> Any:
    """The batch is a standardised lesson, the stages' weights and the dropout masks."""
    lesson, importance, (keep_encoded, keep_states) = batch

    def step(state: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
        drive, continues = inputs
        state = network.advance(weights, state * continues[:, None], drive, jnp)
        return state, state

    encoded = network.encode(weights, lesson.features) * keep_encoded
    drive = network.dense(weights, "drive", encoded)
    state, states = jax.lax.scan(step, state, (drive, lesson.continues))
    logits = network.read_out(weights, encoded, states * keep_states)
    losses = _cross_entropy(logits.reshape(*lesson.stages.shape, -1), lesson.stages, importance)
    return losses.mean(axis=(0, 1)) @ jnp.array([1, NEIGHBOUR_WEIGHT, NEIGHBOUR_WEIGHT]), state


def dropout_masks(width: int, memory: int, random: np.random.Generator) -> list[np.ndarray]:
    """One mask a lane, for the encoded epochs and for the states."""
    kept = (random.random((LANES, size)) > DROPOUT for size in (width, memory))
    return [mask.astype(np.float32) / (1 - DROPOUT) for mask in kept]


def smoothing_loss(weights: Weights, batch: tuple[Array, Array, Array, Array], _: None) -> Any:
    logits, context, stages, importance = batch
    revised = smoothing.revise(weights, logits, context)
    return _cross_entropy(revised, stages, importance).mean(), None


def _cross_entropy(logits: Array, stages: Array, importance: Array) -> Array:
    targets = (stages[..., None] == jnp.arange(len(STAGES))) * importance  # all zero where unscored
    return optax.softmax_cross_entropy(logits, targets)
