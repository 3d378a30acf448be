"""A coupled hidden Markov model: two signals, each with its own chain of autoregressive regimes.

Each chain's next regime depends on both present regimes. Filtering and fitting (by
expectation-maximisation) are exact, on the product of the two chains.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from monitor.bayes.ar_fits import lagged
from monitor.bayes.linear import fit_linear, fit_statistics
from monitor.bayes.windows import as_samples, check_counts
from monitor.errors import InputError

MAX_STATES = 6
_PRIOR_ROWS = 5.0  # each regime also sees this many average rows, so that none can collapse
_PRIOR_TRANSITIONS = 0.5
_TRIAL_ITERATIONS = 8  # for each starting point, before the best goes on


@dataclass(frozen=True, eq=False)
class CoupledHMM:
    """Arrays start with the signal, 0 or 1. Each signal's regimes run from calm to noisy."""

    centre: np.ndarray  # (2,), taken off the signals first
    coefficients: np.ndarray  # (2, regimes, 1 + order): the intercept, then lag 1 first
    noise_variance: np.ndarray  # (2, regimes)
    transitions: np.ndarray  # (2, first's regime, second's regime, this signal's next regime)
    occupancy: np.ndarray  # (first's regime, second's regime), the share of the fitted samples

    @property
    def order(self) -> int:
        return self.coefficients.shape[-1] - 1

    @property
    def coupling(self) -> np.ndarray:
        """What the other signal's regime tells about each signal's next, in nats a sample."""
        flow = self.occupancy[..., None] * self.transitions
        alone = _ignoring_the_other(flow)
        alone /= alone.sum(axis=-1, keepdims=True)
        return (flow * np.log(self.transitions / alone)).sum(axis=(1, 2, 3))

    def joint_transitions(self) -> np.ndarray:
        """The transition matrix of the product chain."""
        return np.einsum("abc,abd->abcd", *self.transitions).reshape(self.occupancy.size, -1)


@dataclass(frozen=True, eq=False)
class Regimes:
    """What is known at each sample from it and the samples before."""

    joint: np.ndarray  # (samples, first's regime, second's regime), probabilities
    log_predictive: np.ndarray  # (samples,), of the sample given the past; 0 if nothing is scored

    @property
    def probabilities(self) -> np.ndarray:
        """Each signal's own regime, (samples, 2, regimes)."""
        return np.stack([self.joint.sum(axis=2), self.joint.sum(axis=1)], axis=1)


class RegimeFilter:
    """Follows the regimes live. A missing sample leaves that signal's chain to its dynamics."""

    def __init__(self, model: CoupledHMM) -> None:
        self.model = model
        self._transitions = model.joint_transitions()
        self._belief = model.occupancy.flatten()
        self._past = np.full((model.order, 2), np.nan)

    def push(self, samples: ArrayLike) -> Regimes:
        """Take (n_samples, 2), and return the regimes at each."""
        samples = as_samples(samples, 2)
        joint, log_predictive = np.empty((len(samples), self._belief.size)), np.zeros(0)
        if len(samples):
            held = np.concatenate([self._past, samples - self.model.centre])
            self._past = held[-self.model.order :].copy()
            likelihood, offset = _likelihood(self.model, _rows(held, self.model.order))
            scale = np.empty(len(samples))
            _forward(likelihood, self._transitions, self._belief, joint, scale)
            log_predictive = np.log(scale) + offset
        return Regimes(joint.reshape(-1, *self.model.occupancy.shape), log_predictive)


def fit_coupled_hmm(
    signals: ArrayLike,
    *,
    n_states: int = 2,
    order: int = 2,
    coupled: bool = True,
    tolerance: float = 1e-5,
    max_iterations: int = 100,
) -> CoupledHMM:
    """Fit ``signals`` (samples, 2); with ``coupled=False``, as two separate chains.

    Fitting starts from regimes split by noise, by level and by smoothness, and keeps the best.
    It stops when the likelihood gains less than ``tolerance`` nats a sample.
    """
    signals = as_samples(signals, 2)
    check_counts(n_states=n_states, order=order, max_iterations=max_iterations)
    if n_states > MAX_STATES:
        raise InputError(f"{n_states} regimes a signal are too many; use at most {MAX_STATES}.")
    finite = np.isfinite(signals)
    centre = np.where(finite, signals, 0).sum(axis=0) / np.maximum(finite.sum(axis=0), 1)
    rows = _rows(signals - centre, order)
    pooled = fit_linear(rows[:, :-1].mT, rows[:, -1])
    needed = 5 * n_states * (order + 2)
    if not pooled.valid.all() or rows[:, 0].sum(axis=1).min() < needed:
        raise InputError(
            f"A signal is flat or too short for {n_states} regimes; "
            f"give at least {needed + order} varying samples of each."
        )

    def improve(model: CoupledHMM, iterations: int) -> tuple[float, CoupledHMM]:
        score = -np.inf
        for _ in range(iterations):
            previous, (score, weights, flow) = score, _expect(model, rows)
            model = _maximise(centre, rows, weights, flow, coupled)
            if abs(score - previous) < tolerance * len(signals):
                break
        return score, model

    errors = rows[:, -1] - (pooled.mean[:, None] @ rows[:, :-1])[:, 0]
    sticky = np.einsum("ac,bd->abcd", *[20 * np.eye(n_states) + 1 / n_states] * 2)
    trials = [
        improve(_maximise(centre, rows, _split(cue, n_states), sticky, coupled), _TRIAL_ITERATIONS)
        for cue in (np.abs(errors), rows[:, -1], np.sign(errors * rows[:, 1]))
    ]
    return improve(max(trials, key=lambda trial: trial[0])[1], max_iterations)[1]


def _rows(signals: np.ndarray, order: int) -> np.ndarray:
    """[1, lags, target] as (2, order + 2, rows). An incomplete row is all zero."""
    design, target = lagged(signals, order)
    rows = np.ones((2, order + 2, len(target)))
    rows[:, 1:-1], rows[:, -1] = design.transpose(1, 2, 0), target.T
    return np.where(np.isfinite(rows).all(axis=1, keepdims=True), rows, 0)


def _split(cue: np.ndarray, n_states: int) -> np.ndarray:
    """Weights (2, regimes, rows) that share the rows out by the rank of a smoothed cue."""
    smooth = np.array([np.convolve(each, np.ones(11), "same") for each in cue])
    regime = smooth.argsort(stable=True).argsort() * n_states // cue.shape[1]
    return (regime[:, None] == np.arange(n_states)[:, None]).astype(float)


def _likelihood(model: CoupledHMM, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Likelihood (rows, joint regimes), scaled to a largest value of 1, and the scales' logs."""
    variance = model.noise_variance[..., None]
    errors = rows[:, -1:] - model.coefficients @ rows[:, :-1]
    log_density = (errors**2 / variance + np.log(2 * np.pi * variance)) * (-0.5 * rows[:, :1])
    top = log_density.max(axis=1, keepdims=True)
    first, second = np.exp(np.maximum(log_density - top, -200))
    joint = (first[:, None] * second).reshape(model.occupancy.size, -1)
    return np.ascontiguousarray(joint.T), top.sum(axis=(0, 1))


def _expect(model: CoupledHMM, rows: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The log likelihood, each regime's weight on each row, and the expected transitions."""
    likelihood, offset = _likelihood(model, rows)
    transitions, shape = model.joint_transitions(), model.occupancy.shape
    filtered, scale = np.empty_like(likelihood), np.empty(len(likelihood))
    _forward(likelihood, transitions, model.occupancy.flatten(), filtered, scale)
    # The same recursion, run backwards, gives the likelihood of each row and all that follow.
    future = np.empty_like(likelihood)
    start, unused = np.ones(len(transitions)), np.empty_like(scale)
    _forward(likelihood[::-1].copy(), transitions.T.copy(), start, future, unused)
    future = future[::-1].T.copy()
    predicted = np.column_stack([model.occupancy.ravel(), transitions.T @ filtered[:-1].T])
    future /= (predicted * future).sum(axis=0)
    smoothed = (predicted * future).reshape(*shape, -1)
    flow = transitions * (future[:, 1:] @ filtered[:-1]).T
    weights = np.stack([smoothed.sum(axis=1), smoothed.sum(axis=0)])
    return np.log(scale).sum() + offset.sum(), weights, flow.reshape(shape * 2)


def _maximise(
    centre: np.ndarray, rows: np.ndarray, weights: np.ndarray, flow: np.ndarray, coupled: bool
) -> CoupledHMM:
    weights = weights + _PRIOR_ROWS / rows[:, 0].sum(axis=1)[:, None, None]
    gram = (rows[:, None] * weights[:, :, None]) @ rows[:, None].mT
    fits = fit_statistics(gram[..., :-1, :-1], gram[..., :-1, -1], gram[..., -1, -1], rows.shape[2])
    variance = fits.residual / gram[..., 0, 0]
    rank = variance.argsort()
    flow = flow[np.ix_(*rank, *rank)]
    counts = np.stack([flow.sum(axis=3), flow.sum(axis=2)])
    counts = (counts if coupled else _ignoring_the_other(counts)) + _PRIOR_TRANSITIONS
    occupancy = flow.sum(axis=(2, 3)) + _PRIOR_TRANSITIONS
    if not coupled:
        occupancy = np.outer(occupancy.sum(axis=1), occupancy.sum(axis=0))
    return CoupledHMM(
        centre,
        np.take_along_axis(fits.mean, rank[..., None], axis=1),
        np.take_along_axis(variance, rank, axis=1),
        counts / counts.sum(axis=-1, keepdims=True),
        occupancy / occupancy.sum(),
    )


def _ignoring_the_other(counts: np.ndarray) -> np.ndarray:
    """Pool each signal's transition counts over the other signal's regime."""
    pooled = counts[0].sum(axis=1, keepdims=True), counts[1].sum(axis=0, keepdims=True)
    return np.stack(np.broadcast_arrays(*pooled))


@njit(cache=True, nogil=True, error_model="numpy")
def _forward(
    likelihood: np.ndarray,
    transitions: np.ndarray,
    belief: np.ndarray,
    filtered: np.ndarray,
    scale: np.ndarray,
) -> None:
    """The forward recursion. ``belief`` is the prediction for the next row, before and after."""
    n_states = len(belief)
    for t in range(len(likelihood)):
        total = 0.0
        for i in range(n_states):
            total += belief[i] * likelihood[t, i]
        scale[t] = total
        for i in range(n_states):
            filtered[t, i] = belief[i] * likelihood[t, i] / total
        for j in range(n_states):
            total = 0.0
            for i in range(n_states):
                total += filtered[t, i] * transitions[i, j]
            belief[j] = total
