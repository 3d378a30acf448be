"""An evoked response: trials of sites by time, matrix normal about a common mean.

The two covariances are moment estimates, from the scatter summed over time and over sites.
Unlike maximum likelihood they are updated exactly, at a fixed cost, and need only two trials.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from monitor.bayes.distributions import Interval, StudentT
from monitor.bayes.windows import check_counts, check_memory
from monitor.errors import InputError


@dataclass(frozen=True, eq=False)
class EvokedResponse:
    """The posterior of the mean response. Its spread is NaN until there are two trials."""

    n_trials: int
    mean: np.ndarray  # (sites, times)
    scale: np.ndarray  # (sites, times), of the Student-t
    dof: float
    site_covariance: np.ndarray  # (sites, sites), in the signal's unit squared
    time_covariance: np.ndarray  # (times, times), with a mean diagonal of 1

    def interval(self, level: float = 0.95) -> Interval:
        """The pointwise credible band, as (low, high)."""
        return StudentT(self.mean, self.scale, np.asarray(self.dof)).interval(level)


class EvokedModel:
    """Gathers trials one by one, in memory that does not grow with their number."""

    def __init__(self, n_sites: int, n_times: int) -> None:
        check_counts(n_sites=n_sites, n_times=n_times)
        check_memory(3 * (n_sites**2 + n_times**2))
        self.n_trials = 0
        self._mean = np.zeros((n_sites, n_times))
        self._site_scatter = np.zeros((n_sites, n_sites))
        self._time_scatter = np.zeros((n_times, n_times))

    def add(self, trial: ArrayLike) -> bool:
        """Take a trial (sites, times). One with a non-finite value is left out, giving False."""
        trial = np.asarray(trial, dtype=float)
        if trial.shape != self._mean.shape:
            raise InputError(f"A trial has shape {trial.shape}; give {self._mean.shape}.")
        if not np.isfinite(trial).all():
            return False
        self.n_trials += 1
        surprise = trial - self._mean
        self._mean += surprise / self.n_trials
        surprise *= np.sqrt(1 - 1 / self.n_trials)
        self._site_scatter += surprise @ surprise.T
        self._time_scatter += surprise.T @ surprise
        return True

    def posterior(self) -> EvokedResponse:
        n, n_times = self.n_trials, self._mean.shape[1]
        mean = self._mean.copy() if n else np.full_like(self._mean, np.nan)
        total = np.trace(self._site_scatter) or np.nan
        sites, times = self._site_scatter / total, self._time_scatter / total
        # Pooling over correlated sites and times is worth this much (after Satterthwaite).
        site_overlap, time_overlap = np.sum(sites**2), np.sum(times**2)
        dof = (n - 1) / (site_overlap + time_overlap - site_overlap * time_overlap)
        sites *= total / (max(n - 1, 1) * n_times)
        times *= n_times
        scale = np.sqrt(np.outer(np.diag(sites), np.diag(times)) / max(n, 1))
        return EvokedResponse(n, mean, scale, float(dof), sites, times)
