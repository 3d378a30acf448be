"""The multivariate Gaussian, in moment form and in canonical form."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from monitor.bayes.factor import SINGULAR
from monitor.errors import InputError

Variables = Sequence[int] | np.ndarray


@dataclass(frozen=True, eq=False)
class Gaussian:
    """The moment form. Methods that take samples marginalise over the non-finite values."""

    mean: np.ndarray
    covariance: np.ndarray

    def __post_init__(self) -> None:
        _as_arrays(self)

    @cached_property
    def _precision(self) -> np.ndarray:
        return _inverse(self.covariance)

    def canonical(self) -> "CanonicalGaussian":
        return CanonicalGaussian(self._precision @ self.mean, self._precision.copy())

    def marginal(self, keep: Variables) -> "Gaussian":
        """The distribution of the variables ``keep``, in that order."""
        keep, _ = _partition(keep, len(self.mean))
        return Gaussian(self.mean[keep], self.covariance[np.ix_(keep, keep)])

    def conditional(self, given: Variables, values: ArrayLike) -> "Gaussian":
        """The distribution of the other variables when ``given`` have ``values``."""
        given, values, rest = _observed(given, values, len(self.mean))
        gain, covariance = _eliminate(self.covariance, rest, given)
        return Gaussian(self.mean[rest] + gain @ (values - self.mean[given]), covariance)

    def log_density(self, samples: ArrayLike) -> np.ndarray:
        """Natural log of the density at ``samples`` (..., variables)."""
        samples = np.asarray(samples, dtype=float)
        density = np.empty(samples.shape[:-1])
        for rows, _, centred, precision in self._by_pattern(samples):
            constant = np.linalg.slogdet(precision / (2 * np.pi)).logabsdet
            density.reshape(-1)[rows] = (constant - np.vecdot(centred @ precision, centred)) / 2
        return density

    def disagreement(self, samples: ArrayLike) -> np.ndarray:
        """How far each value lies from what the other variables predict, in standard deviations.

        The result has the shape of ``samples`` (..., variables). Under the model its root mean
        square is 1; a variable that has gone wrong has the largest.
        """
        samples = np.asarray(samples, dtype=float)
        scores = np.full(samples.shape, np.nan)
        for rows, present, centred, precision in self._by_pattern(samples):
            standardised = centred @ precision / np.sqrt(np.diag(precision))
            if standardised.size == scores.size:
                return standardised.reshape(samples.shape)
            scores.reshape(-1, len(self.mean))[np.ix_(rows, present)] = standardised
        return scores

    def partial_correlations(self) -> np.ndarray:
        """The correlation of each pair, given all the other variables."""
        scale = np.sqrt(np.diag(self._precision))
        return 2 * np.eye(len(scale)) - self._precision / np.outer(scale, scale)

    def explained_share(self) -> np.ndarray:
        """The share of each variable's variance that the others predict."""
        return 1 - 1 / (np.diag(self._precision) * np.diag(self.covariance))

    def _by_pattern(self, samples: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """For each set of variables present: rows, variables, centred values and precision."""
        if samples.shape[-1:] != self.mean.shape:
            raise InputError(
                f"Samples of shape {samples.shape} do not fit; give (..., {len(self.mean)})."
            )
        samples = samples.reshape(-1, len(self.mean))
        finite = np.isfinite(samples)
        if finite.size and finite.all():
            yield *map(np.arange, samples.shape), samples - self.mean, self._precision
            return
        patterns = np.packbits(finite, axis=1)
        order = np.lexsort(patterns.T)
        changes = np.flatnonzero(np.diff(patterns[order], axis=0).any(axis=1)) + 1
        for rows in np.split(order, changes) if len(order) else ():
            present = np.flatnonzero(finite[rows[0]])
            marginal = self.marginal(present)
            centred = samples[np.ix_(rows, present)] - marginal.mean
            yield rows, present, centred, marginal._precision


@dataclass(frozen=True, eq=False)
class CanonicalGaussian:
    """The canonical form: ``precision`` is ``Σ⁻¹`` and ``information`` is ``Σ⁻¹μ``."""

    information: np.ndarray
    precision: np.ndarray

    def __post_init__(self) -> None:
        _as_arrays(self)

    def moments(self) -> Gaussian:
        covariance = _inverse(self.precision)
        return Gaussian(covariance @ self.information, covariance)

    def marginal(self, keep: Variables) -> "CanonicalGaussian":
        """The distribution of the variables ``keep``, in that order."""
        keep, rest = _partition(keep, len(self.information))
        gain, precision = _eliminate(self.precision, keep, rest)
        return CanonicalGaussian(self.information[keep] - gain @ self.information[rest], precision)

    def conditional(self, given: Variables, values: ArrayLike) -> "CanonicalGaussian":
        """The distribution of the other variables when ``given`` have ``values``."""
        given, values, rest = _observed(given, values, len(self.information))
        kept, n = self.marginal(np.r_[rest, given]), len(rest)
        information = kept.information[:n] - kept.precision[:n, n:] @ values
        return CanonicalGaussian(information, kept.precision[:n, :n])

    def log_density(self, samples: ArrayLike) -> np.ndarray:
        """Natural log of the density at ``samples`` (..., variables)."""
        return self.moments().log_density(samples)


def fit_gaussian(samples: ArrayLike, *, shrinkage: float = 0.0) -> Gaussian:
    """Maximum likelihood from the complete rows of ``samples`` (rows, variables).

    ``shrinkage`` takes that share off every correlation. A little, such as 1e-3, makes dependent
    variables usable, as the channels of an average reference are.
    """
    samples = np.asarray(samples, dtype=float)
    if not 0 <= shrinkage <= 1:
        raise InputError(f"The shrinkage is {shrinkage}; give a share from 0 to 1.")
    if samples.ndim != 2 or (complete := np.isfinite(samples).all(axis=1)).sum() < 2:
        raise InputError(
            "A Gaussian needs (rows, variables) with at least two complete rows; "
            "leave out any variable that is missing throughout."
        )
    centred = samples[complete]
    first = centred[0].copy()
    centred -= first  # leaves a constant variable with exactly zero variance
    centred -= (shift := centred.mean(axis=0))
    covariance = centred.T @ centred / len(centred)
    covariance *= 1 - shrinkage * (1 - np.eye(len(covariance)))
    return Gaussian(first + shift, covariance)


def _as_arrays(form: Gaussian | CanonicalGaussian) -> None:
    """Hold a form's vector and matrix as arrays of floats, however they were given."""
    for name, value in vars(form).items():
        object.__setattr__(form, name, np.asarray(value, dtype=float))
    vector, matrix = vars(form).values()
    if vector.ndim != 1 or matrix.shape != 2 * vector.shape:
        raise InputError(f"Shapes {vector.shape} and {matrix.shape} differ; give (n,) and (n, n).")


def _partition(chosen: Variables, n: int) -> tuple[np.ndarray, np.ndarray]:
    try:
        indices = np.arange(n)[np.atleast_1d(chosen) if np.size(chosen) else slice(0)]
    except IndexError:
        raise InputError(f"A variable is unknown; give numbers from 0 to {n - 1}.") from None
    return indices, np.setdiff1d(np.arange(n), indices)


def _observed(given: Variables, values: ArrayLike, n: int) -> tuple[np.ndarray, ...]:
    """The given variables that have a finite value, those values, and the variables not given."""
    given, rest = _partition(given, n)
    values = np.atleast_1d(np.asarray(values, dtype=float))
    if values.shape != given.shape:
        raise InputError(f"The values have shape {values.shape}; give {len(given)} of them.")
    return given[np.isfinite(values)], values[np.isfinite(values)], rest


def _eliminate(
    matrix: np.ndarray, keep: np.ndarray, drop: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The regression of block ``keep`` on block ``drop``, and the Schur complement."""
    cross = matrix[np.ix_(keep, drop)]
    gain = cross @ _inverse(matrix[np.ix_(drop, drop)])
    return gain, matrix[np.ix_(keep, keep)] - gain @ cross.T


def _inverse(matrix: np.ndarray) -> np.ndarray:
    try:
        root = np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        root = np.zeros_like(matrix)
    if not np.all(np.diag(root) ** 2 > SINGULAR * np.abs(np.diag(matrix))):
        raise InputError(
            "A variable is constant, or a combination of the others; "
            "leave it out, or fit with some shrinkage."
        )
    inverse_root = np.linalg.inv(root)
    return inverse_root.T @ inverse_root
