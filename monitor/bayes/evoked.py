"""An evoked response: trials of sites by time, matrix normal about a common mean.

The two covariances are moment estimates, from the scatter summed over time and over sites.
Unlike maximum likelihood they are updated exactly, at a fixed cost, and need only two trials.
The band uses each point's own scatter. That is exact under the model, and still holds where
the sites do not share one covariance across time.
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
    scale: np.ndarray  # (sites, times), of the Student-t with one degree fewer than trials
    site_covariance: np.ndarray  # (sites, sites), in the signal's unit squared
    time_covariance: np.ndarray  # (times, times), with a mean diagonal of 1

    def interval(self, level: float = 0.95) -> Interval:
        """The pointwise credible band, as (low, high)."""
        return StudentT(self.mean, self.scale, np.asarray(self.n_trials - 1)).interval(level)


class EvokedModel:
    """Gathers trials one by one, in memory that does not grow with their number."""

    def __init__(self, n_sites: int, n_times: int) -> None:
        check_counts(n_sites=n_sites, n_times=n_times)
        check_memory(3 * (int(n_sites) ** 2 + int(n_times) ** 2))
        self.n_trials = 0
        self._mean = np.zeros((n_sites, n_times))
        self._squares = np.zeros((n_sites, n_times))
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
        self._squares += surprise**2
        self._site_scatter += surprise @ surprise.T
        self._time_scatter += surprise.T @ surprise
        return True

    def posterior(self) -> EvokedResponse:
        n, n_times = self.n_trials, self._mean.shape[1]
        mean = self._mean.copy() if n else np.full_like(self._mean, np.nan)
        dof = n - 1 if n > 1 else np.nan
        sites = self._site_scatter / (dof * n_times)
        times = self._time_scatter * n_times / (np.trace(self._time_scatter) or np.nan)
        return EvokedResponse(n, mean, np.sqrt(self._squares / (dof * n)), sites, times)
