"""Gradient descent on the stager's networks. Only this module needs JAX and optax."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from monitor.sleep.stages import STAGES
from monitor.sleep.staging import network
from monitor.sleep.staging.network import Array, Weights
from monitor.training.batches import IMPORTANCE

_NEIGHBOUR_WEIGHT = 0.1  # of the last and the next stage in the loss

# Their steps are scaled afterwards, so that one compiled update serves every schedule.
_MUON = optax.contrib.muon(1.0, ns_steps=4, weight_decay=0.08)
_ADAM = optax.adamw(1.0, weight_decay=1.0, mask=lambda tree: {key: key != "bias" for key in tree})

_Loss = Callable[[Weights, Any, Array], tuple[Array, Array]]


def fit_network(weights: Weights, batches: Iterable[Any], rates: np.ndarray) -> Weights:
    """Train one recurrent network, with a step for each batch at each learning rate in turn.

    A batch is a standardised `Batch`, beside dropout masks for the encoded epochs and the states.
    """
    return _descend(_network_loss, _MUON, weights, batches, rates)


def fit_leads(weights: Weights, batches: Iterable[Any], rates: np.ndarray) -> Weights:
    """Train the leads' networks likewise, on batches of `LeadExamples`."""
    return _descend(_lead_loss, _ADAM, weights, batches, rates)


def _descend(
    loss: _Loss, optimiser: Any, weights: Weights, batches: Iterable[Any], rates: np.ndarray
) -> Weights:
    weights = {name: jnp.asarray(array, jnp.float32) for name, array in weights.items()}
    momentum, state = optimiser.init(weights), None
    for batch, rate in zip(batches, rates.astype(np.float32), strict=True):
        if state is None:
            state = np.zeros_like(batch[-1], np.float32)  # the last mask has its shape
        weights, momentum, state = _step(loss, optimiser, weights, momentum, batch, state, rate)
        jax.block_until_ready(weights)  # or batches would pile up in memory
    return {name: np.asarray(array, float) for name, array in weights.items()}


@partial(jax.jit, static_argnums=(0, 1))
def _step(
    loss: _Loss,
    optimiser: Any,
    weights: Weights,
    momentum: Any,
    batch: Any,
    state: Array,
    rate: Array,
) -> tuple[Weights, Any, Array]:
    gradient, state = jax.grad(loss, has_aux=True)(weights, batch, state)
    updates, momentum = optimiser.update(gradient, momentum, weights)
    return {name: weights[name] + rate * updates[name] for name in weights}, momentum, state


def _network_loss(weights: Weights, batch: Any, state: Array) -> tuple[Array, Array]:
    """Return the loss, and the sequences' states for the next batch."""
    (features, stages, continues), keep_encoded, keep_states = batch

    def forwards(state: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
        state = network.advance(weights["recurrent"], state * inputs[1][:, None], inputs[0], jnp)
        return state, state * keep_states

    def backwards(state: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
        state = network.advance(weights["back_recurrent"], state, inputs[0], jnp)
        return state * inputs[1][:, None], state * keep_states

    encoded = network.encode(weights, features) * keep_encoded
    drive = network.dense(weights, "drive", encoded)
    state, states = jax.lax.scan(forwards, state, (drive, continues))
    if "back_drive" in weights:
        drive = network.dense(weights, "back_drive", encoded)
        _, later = jax.lax.scan(backwards, jnp.zeros_like(state), (drive, continues), reverse=True)
        states = jnp.concatenate([states, later], axis=-1)
    logits = network.read_out(weights, encoded, states)
    targets = jax.nn.one_hot(stages, len(STAGES)) * IMPORTANCE  # all zero where unscored
    losses = optax.softmax_cross_entropy(logits.reshape(targets.shape), targets)
    return losses.mean(axis=(0, 1)) @ jnp.array([1, _NEIGHBOUR_WEIGHT, _NEIGHBOUR_WEIGHT]), state


def _lead_loss(weights: Weights, batch: Any, state: Array) -> tuple[Array, Array]:
    features, used, log_eeg, group, stages = batch
    terms = network.lead_logits(weights, features.swapaxes(0, 1), log_eeg, jnp)
    bias = jnp.einsum("ki,kis->ks", network.answer_inputs(log_eeg, jnp), weights["bias"][group])
    logits = log_eeg + bias + (terms * used.T[..., None]).sum(axis=0)
    return optax.softmax_cross_entropy_with_integer_labels(logits, stages).mean(), state
