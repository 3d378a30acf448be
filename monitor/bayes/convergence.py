"""Whether a sampler's chains agree, and how much their draws are worth.

Split R-hat and the effective sample size, as in Gelman et al., Bayesian Data Analysis, 3rd ed.
"""

from dataclasses import dataclass

import numpy as np

from monitor.errors import InputError

N_CHAINS = 4
# The customary limits; 100 draws fix a mean to a tenth of its posterior deviation.
MAX_R_HAT, MIN_EFFECTIVE_DRAWS = 1.05, 100


@dataclass(frozen=True)
class Convergence:
    """The worst figures over a sampler's parameters."""

    r_hat: float  # 1 when the chains, and their halves, agree
    effective_draws: float

    @property
    def converged(self) -> bool:
        return self.r_hat < MAX_R_HAT and self.effective_draws >= MIN_EFFECTIVE_DRAWS

    def __str__(self) -> str:
        verdict = "converged" if self.converged else "not converged"
        return f"{verdict} (R-hat {self.r_hat:.3f}, {self.effective_draws:.0f} effective draws)"


def chain_lengths(n_draws: int) -> tuple[int, int]:
    """The warm-up steps and the kept steps of each chain, for ``n_draws`` kept in all."""
    if n_draws < 10 * N_CHAINS:
        raise InputError(f"{n_draws} draws are too few; ask for at least {10 * N_CHAINS}.")
    kept = int(n_draws) // N_CHAINS
    return max(100, kept // 3), kept


def assess(draws: np.ndarray) -> Convergence:
    """Judge draws of shape (steps, chains, parameters)."""
    n = len(draws) // 2
    halves = np.concatenate([draws[:n], draws[-n:]], axis=1)
    within = halves.var(axis=0, ddof=1).mean(axis=0)
    if not np.all(within > 0):
        return Convergence(np.inf, 0.0)
    pooled = within * (n - 1) / n + halves.mean(axis=0).var(axis=0, ddof=1)
    power = np.abs(np.fft.rfft(halves - halves.mean(axis=0), 2 * n, axis=0)) ** 2
    autocovariance = np.fft.irfft(power.mean(axis=1), axis=0)[: n - n % 2] / (n - 1)
    correlation = 1 - (within - autocovariance) / pooled
    pairs = np.minimum.accumulate(correlation[0::2] + correlation[1::2]).clip(min=0)
    correlation_time = max(1.0, 2 * pairs.sum(axis=0).max() - 1)
    return Convergence(
        float(np.sqrt(pooled / within).max()), float(n * halves.shape[1] / correlation_time)
    )
