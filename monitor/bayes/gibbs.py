"""Gibbs sampling for the linear model with heavy-tailed (Student-t) noise.

Each row has a gamma-distributed weight, and given the weights the closed form holds. In an
autoregression a spike also enters the next rows as a regressor, where weights cannot undo its
pull, so `fit_robust_ar` also draws which samples are spikes and what lay beneath them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from monitor.bayes.ar_fits import lagged
from monitor.bayes.convergence import N_CHAINS, Convergence, assess, chain_lengths
from monitor.bayes.distributions import MEDIAN_DISTANCE, Draws
from monitor.bayes.linear import fit_statistics
from monitor.errors import InputError

DISCOUNTED_BELOW = 0.25  # with the default tails, a residual of about four noise scales
_SPIKE_WIDTH = 5.0  # a spike's value is Cauchy, this many times as wide as the signal
_CLEAN_PER_SPIKE = 100.0  # the share of spikes has the prior Beta(1, this)

# Takes each chain's coefficients, noise variance and weights; may redraw the rows in place.
Repair = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class RobustFit(Draws):
    """Posterior draws of the coefficients under heavy-tailed noise."""

    noise_scale: np.ndarray  # (draws,), the Student-t's scale
    weights: np.ndarray  # mean weight of each row or sample: near 1 if ordinary, NaN if unused
    convergence: Convergence

    @property
    def discounted(self) -> np.ndarray:
        """Which rows or samples the fit all but ignores."""
        return self.weights < DISCOUNTED_BELOW


def fit_robust(
    design: ArrayLike,
    target: ArrayLike,
    *,
    tail_dof: float = 4.0,
    n_draws: int = 1200,
    seed: int = 0,
) -> RobustFit:
    """Fit ``target`` (rows,) on ``design`` (rows, columns), with one weight for each row.

    The smaller ``tail_dof``, the heavier the tails. Non-finite rows are left out.
    """
    design, target = np.asarray(design, dtype=float), np.asarray(target, dtype=float)
    if design.ndim > 2 or target.shape != design.shape[:1]:
        raise InputError(f"The target has shape {target.shape}; give a value for each row.")
    rows = np.column_stack([design, target])
    complete = np.isfinite(rows).all(axis=1)
    rows = np.where(complete, rows.T, 0)[None]
    return _sample(rows, complete, tail_dof, n_draws, np.random.default_rng(seed))


def fit_robust_ar(
    signal: ArrayLike, order: int, *, tail_dof: float = 4.0, n_draws: int = 1200, seed: int = 0
) -> RobustFit:
    """An autoregression of one channel, as given, with one weight for each sample.

    A sample's weight is that of its row, or zero in the draws that take it for a spike.
    """
    signal = np.asarray(signal, dtype=float)
    if signal.ndim != 1:
        raise InputError(f"The signal has shape {signal.shape}; give one channel's samples.")
    design, target = lagged(signal, order)
    complete = np.isfinite(design).all(axis=1) & np.isfinite(target)
    present = np.isfinite(signal)
    observed = np.where(present, signal, 0)
    sizes = np.abs(observed[observed != 0])
    width = float(np.median(sizes)) / MEDIAN_DISTANCE if len(sizes) else 1.0
    spike_width = _SPIKE_WIDTH * width
    spike_density = 1 / (np.pi * spike_width * (1 + (observed / spike_width) ** 2))
    # Starting with the wildest samples as spikes keeps them from dragging the first draw to zero.
    spikes = np.tile(np.abs(observed) > spike_width, (N_CHAINS, 1))
    clean = np.where(spikes, 0, observed)
    lags, now = lagged(clean.T, order)  # views, which follow `clean`
    rows = np.empty((N_CHAINS, order + 1, len(target)))
    rng = np.random.default_rng(seed)

    def lay_out() -> None:
        rows[:, :-1], rows[:, -1] = lags.transpose(1, 2, 0), now.T

    def repair(coefficients: np.ndarray, variance: np.ndarray, weights: np.ndarray) -> np.ndarray:
        count = spikes.sum(axis=1)
        share = rng.beta(1 + count, _CLEAN_PER_SPIKE + present.sum() - count)
        errors, precision = np.zeros((2, N_CHAINS, len(signal) + order))
        errors[:, order:-order] = _errors(rows, coefficients)
        precision[:, order:-order] = weights / variance[:, None]
        chance = rng.random(clean.shape)
        thresholds = spike_density * present * (share / (1 - share))[:, None] * chance
        thresholds /= 1 - chance
        taps = np.column_stack([np.ones(N_CHAINS), -coefficients])
        noise = rng.standard_normal(clean.shape)
        _redraw_spikes(observed, taps, precision, width, thresholds, noise, errors, clean, spikes)
        lay_out()
        return np.hstack([np.ones((N_CHAINS, order)), np.where(complete, weights, 1)]) * ~spikes

    lay_out()
    fit = _sample(rows, complete, tail_dof, n_draws, rng, repair)
    return replace(fit, weights=np.where(present, fit.weights, np.nan))


def _sample(
    rows: np.ndarray,
    complete: np.ndarray,
    tail_dof: float,
    n_draws: int,
    rng: np.random.Generator,
    repair: Repair | None = None,
) -> RobustFit:
    """Run the chains on ``rows`` (chains or 1, columns + 1, rows), the target last."""
    if not 0 < tail_dof < np.inf:
        raise InputError(f"tail_dof is {tail_dof}; give a positive number, such as 4.")
    warm_up, kept = chain_lengths(n_draws)
    weights = complete * rng.exponential(size=(N_CHAINS, len(complete)))  # scattered starts
    draws = np.empty((warm_up + kept, N_CHAINS, rows.shape[1]))
    total: np.ndarray | float = 0.0
    for step in range(warm_up + kept):
        gram = (rows * weights[:, None]) @ rows.mT
        fits = fit_statistics(gram[:, :-1, :-1], gram[:, -1, :-1], gram[:, -1, -1], complete.sum())
        if not fits.valid.all():
            raise InputError(
                "The data are too few, flat or without noise for a robust fit; choose others."
            )
        (coefficients,), (variance,) = fits.draw(1, rng)
        draws[step, :, :-1], draws[step, :, -1] = coefficients, np.sqrt(variance)
        rate = (tail_dof + _errors(rows, coefficients) ** 2 / variance[:, None]) / 2
        weights = complete * rng.standard_gamma((tail_dof + 1) / 2, rate.shape) / rate
        if repair:
            reported = repair(coefficients, variance, weights)
        else:
            reported = np.where(complete, weights, np.nan)
        if step >= warm_up:
            total += reported.mean(axis=0)
    pooled = draws[warm_up:].reshape(-1, draws.shape[-1])
    mean_weights = np.asarray(total) / kept
    return RobustFit(pooled[:, :-1], pooled[:, -1], mean_weights, assess(draws[warm_up:]))


def _errors(rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    return rows[:, -1] - (coefficients[:, None] @ rows[:, :-1])[:, 0]


@njit(cache=True, nogil=True, error_model="numpy")
def _redraw_spikes(
    observed: np.ndarray,
    taps: np.ndarray,
    precision: np.ndarray,
    width: float,
    thresholds: np.ndarray,
    noise: np.ndarray,
    errors: np.ndarray,
    clean: np.ndarray,
    spikes: np.ndarray,
) -> None:
    """Draw, sample by sample, whether it is a spike, and if so the clean value beneath it."""
    for chain in range(len(clean)):
        for t in range(len(observed)):
            # A sample with no row of its own is held only by the signal's overall width.
            sharpness = 0.0 if precision[chain, t] > 0 else 1 / width**2
            pull = sharpness * clean[chain, t]
            for lag in range(taps.shape[1]):
                weighted = precision[chain, t + lag] * taps[chain, lag]
                sharpness += weighted * taps[chain, lag]
                pull += weighted * errors[chain, t + lag]
            expected = clean[chain, t] - pull / sharpness
            density = math.exp(-0.5 * sharpness * (observed[t] - expected) ** 2)
            spike = density * math.sqrt(sharpness / (2 * math.pi)) < thresholds[chain, t]
            value = expected + noise[chain, t] / math.sqrt(sharpness) if spike else observed[t]
            if value != clean[chain, t]:
                for lag in range(taps.shape[1]):
                    errors[chain, t + lag] += taps[chain, lag] * (value - clean[chain, t])
            clean[chain, t], spikes[chain, t] = value, spike
