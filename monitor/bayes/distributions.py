"""Posteriors and their credible intervals: the linear models' two marginals, and draws."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from monitor.errors import InputError

Interval = tuple[np.ndarray, np.ndarray]

Z_95 = 1.96
"""Standard deviations on either side of a normal variable's mean that hold 95% of it."""
MEDIAN_DISTANCE = 0.6745
"""Of a normal variable from its mean, in standard deviations."""


def tail(level: float) -> float:
    """The probability on each side of a central credible interval."""
    if not 0 < level < 1:
        raise InputError(f"A credible level of {level} is impossible; give a share such as 0.95.")
    return (1 - level) / 2


def draw_interval(draws: np.ndarray, level: float) -> Interval:
    """The central credible interval of posterior draws, which run along the first axis."""
    outside = tail(level)
    low, high = np.quantile(draws, [outside, 1 - outside], axis=0)
    return low, high


def _per_distinct(function: Callable[[np.ndarray], np.ndarray], values: ArrayLike) -> np.ndarray:
    """Quantiles are slow, and a night of fits has few distinct degrees of freedom."""
    distinct, where = np.unique(values, return_inverse=True)
    return function(distinct)[where].reshape(np.shape(values))


@dataclass(frozen=True, eq=False)
class Draws:
    """A sampler's posterior."""

    draws: np.ndarray  # (draws, parameters)

    @property
    def mean(self) -> np.ndarray:
        return self.draws.mean(axis=0)

    @property
    def std(self) -> np.ndarray:
        return self.draws.std(axis=0)

    def interval(self, level: float = 0.95) -> Interval:
        """The central credible interval of each parameter, as (low, high)."""
        return draw_interval(self.draws, level)


@dataclass(frozen=True)
class StudentT:
    """Student-t distributions; the fields broadcast against each other."""

    centre: np.ndarray
    scale: np.ndarray
    dof: np.ndarray

    def interval(self, level: float = 0.95) -> Interval:
        """The central credible interval, as (low, high)."""
        from scipy.special import stdtrit

        upper = 1 - tail(level)
        half = self.scale * _per_distinct(lambda dof: stdtrit(dof, upper), self.dof)
        return self.centre - half, self.centre + half

    def log_density(self, value: ArrayLike) -> np.ndarray:
        """The natural log of the density; NaN where the scale is zero."""
        from scipy.special import betaln

        with np.errstate(divide="ignore", invalid="ignore"):
            distance = ((value - self.centre) / self.scale) ** 2 / self.dof
            constant = betaln(0.5, self.dof / 2) + np.log(self.scale * np.sqrt(self.dof))
        return -(self.dof + 1) / 2 * np.log1p(distance) - constant


@dataclass(frozen=True)
class InverseGamma:
    """Inverse gamma distributions; the fields broadcast against each other."""

    shape: np.ndarray
    scale: np.ndarray

    def interval(self, level: float = 0.95) -> Interval:
        """The central credible interval, as (low, high)."""
        from scipy.special import gammainccinv, gammaincinv

        outside = tail(level)
        return (
            self.scale / _per_distinct(lambda shape: gammainccinv(shape, outside), self.shape),
            self.scale / _per_distinct(lambda shape: gammaincinv(shape, outside), self.shape),
        )
