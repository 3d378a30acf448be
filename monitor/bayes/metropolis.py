"""Metropolis–Hastings over the frequencies of several harmonics at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from monitor.bayes.convergence import N_CHAINS, Convergence, assess, chain_lengths
from monitor.bayes.distributions import Draws
from monitor.bayes.harmonic import (
    as_signal,
    fitted_harmonics,
    harmonic_design,
    harmonic_evidence,
    search_grid,
)
from monitor.bayes.linear import fit_linear
from monitor.bayes.windows import check_counts
from monitor.errors import InputError

_JUMP_SHARE = 0.1  # of proposals go anywhere in the band, to find other peaks
_TARGET_ACCEPTANCE = 0.4


@dataclass(frozen=True, eq=False)
class FrequencyDraws(Draws):
    """Posterior draws of several frequencies, in Hz, lowest first."""

    acceptance: float
    convergence: Convergence


def sample_frequencies(
    signal: ArrayLike,
    rate: float,
    n_harmonics: int,
    *,
    band: ArrayLike | None = None,
    n_draws: int = 2000,
    seed: int = 0,
) -> FrequencyDraws:
    """Draw the frequencies of ``n_harmonics`` sinusoids in white noise, the signal as given.

    The prior is flat over ``band``, by default zero to Nyquist: one ``(low, high)`` for all, or
    one for each. Amplitudes and noise are integrated out as in `harmonic_evidence`.
    """
    signal = as_signal(signal, rate)
    check_counts(n_harmonics=n_harmonics)
    bands = np.asarray((0, rate / 2) if band is None else band, dtype=float)
    if bands.shape not in ((2,), (n_harmonics, 2)):
        raise InputError(f"The band has shape {bands.shape}; give (low, high), or one for each.")
    grids = [
        search_grid(len(signal), rate, each) for each in np.broadcast_to(bands, (n_harmonics, 2))
    ]
    lows, seconds, highs = np.transpose([grid[[0, 1, -1]] for grid in grids])
    present = signal[np.isfinite(signal)]
    if len(present) <= 3 * n_harmonics + 2 or np.ptp(present) == 0:
        raise InputError(
            f"The signal is flat or too short for {n_harmonics} harmonics; "
            "give a longer one, or ask for fewer."
        )

    def log_evidence(frequencies: np.ndarray) -> np.ndarray:
        design = harmonic_design(len(signal), rate, frequencies)
        evidence = fit_linear(design, signal).log_evidence(g=len(present))[:, -1]
        return np.where(np.isnan(evidence), -np.inf, evidence)

    rng = np.random.default_rng(seed)
    warm_up, kept = chain_lengths(n_draws)
    state = np.array([_start(signal, rate, grids, rng) for _ in range(N_CHAINS)])
    current = log_evidence(state)
    directions, steps = np.eye(n_harmonics), np.full(state.shape, seconds - lows)
    draws, accepted = np.empty((warm_up + kept, *state.shape)), np.zeros(warm_up + kept)
    for sweep in range(warm_up + kept):
        if sweep == warm_up // 2:  # close frequencies are correlated: step along their axes
            if bands.ndim == 1:
                state.sort()
            recent = draws[sweep // 3 : sweep] - draws[sweep // 3 : sweep].mean(axis=0)
            directions = np.linalg.svd(recent.reshape(-1, n_harmonics), full_matrices=False).Vh
        for k in range(n_harmonics):
            jump = rng.random(N_CHAINS) < _JUMP_SHARE
            proposal = state + ~jump[:, None] * np.outer(rng.normal(0, steps[:, k]), directions[k])
            proposal[jump, k] = rng.uniform(lows[k], highs[k], jump.sum())
            proposed = log_evidence(proposal)
            accept = ((proposal > lows) & (proposal < highs)).all(axis=1)
            accept &= proposed + rng.exponential(size=N_CHAINS) > current
            state[accept], current[accept] = proposal[accept], proposed[accept]
            accepted[sweep] += accept.mean() / n_harmonics
            if sweep < warm_up:
                steps[:, k] *= np.exp(0.3 * ~jump * (accept - _TARGET_ACCEPTANCE))
        draws[sweep] = np.sort(state)
    draws = draws[warm_up:]
    acceptance = float(accepted[warm_up:].mean())
    return FrequencyDraws(draws.reshape(-1, n_harmonics), acceptance, assess(draws))


def _start(
    signal: np.ndarray, rate: float, grids: list[np.ndarray], rng: np.random.Generator
) -> list[float]:
    """Draw each frequency in turn from the posterior of what the earlier ones leave."""
    left = signal
    found: list[float] = []
    for grid in grids:
        inner = grid[1:-1]
        evidence = harmonic_evidence(left, rate, inner) + rng.gumbel(size=len(inner))
        found.append(inner[evidence.argmax()] + rng.uniform(-0.1, 0.1) * (grid[1] - grid[0]))
        left = signal - fitted_harmonics(signal, rate, found)
    return found
