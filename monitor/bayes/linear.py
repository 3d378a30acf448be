"""The Bayesian linear model ``d = G b + e``, with ``e ~ N(0, σ²I)``, for many data sets at once.

The prior is flat on ``b`` and ``1/σ`` on ``σ``, so ``b`` is Student-t and ``σ²`` inverse gamma
(Rezek 2005, with the corrections in docs/models.md).
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from monitor.bayes.distributions import Interval, InverseGamma, StudentT
from monitor.bayes.factor import factorise, summarise, weigh_orders, workspace
from monitor.errors import InputError


@dataclass(frozen=True, eq=False)
class LinearFits:
    """Posteriors of linear models. Leading axes (``...``) count fits, and can be indexed.

    A fit is invalid, and its figures NaN, if its columns are dependent, if it leaves no
    residual, or if it has too few rows for the noise variance to have a mean.
    """

    mean: np.ndarray  # (..., columns), also the maximum-likelihood coefficients
    std: np.ndarray  # (..., columns), the Student-t's standard deviation
    noise_variance: np.ndarray  # (...), the posterior mean
    rows: np.ndarray  # (...), the rows that were fitted
    order: np.ndarray  # (...), the leading columns in use; the others' mean and std are zero
    factor: np.ndarray  # (..., packed), see monitor.bayes.factor

    def __len__(self) -> int:
        return len(self.noise_variance)

    def __getitem__(self, key: Any) -> Self:
        vectors = (*key, slice(None)) if isinstance(key, tuple) else (key, slice(None))
        return replace(
            self,
            noise_variance=self.noise_variance[key],
            rows=self.rows[key],
            order=self.order[key],
            mean=self.mean[vectors],
            std=self.std[vectors],
            factor=self.factor[vectors],
        )

    @property
    def valid(self) -> np.ndarray:
        return np.isfinite(self.noise_variance)

    @property
    def dof(self) -> np.ndarray:
        """Degrees of freedom: rows less coefficients."""
        return self.rows - self.order

    @property
    def residual(self) -> np.ndarray:
        """The residual sum of squares."""
        return self.noise_variance * (self.dof - 2)

    @property
    def ml_coefficients(self) -> np.ndarray:
        return self.mean

    @property
    def ml_noise_variance(self) -> np.ndarray:
        return self.residual / self.rows

    @property
    def coefficients(self) -> StudentT:
        """Each coefficient's marginal posterior."""
        dof = self._safe_dof[..., None]
        return StudentT(self.mean, self.std * np.sqrt((dof - 2) / dof), dof)

    @property
    def noise(self) -> InverseGamma:
        """The noise variance's marginal posterior."""
        return InverseGamma(self._safe_dof / 2, self.residual / 2)

    @property
    def covariance(self) -> np.ndarray:
        """The coefficients' posterior covariance, (..., columns, columns)."""
        root = self.inverse_root()
        return np.asarray(self.noise_variance)[..., None, None] * (root.mT @ root)

    def interval(self, level: float = 0.95) -> Interval:
        """Credible interval of each coefficient, as (low, high)."""
        return self.coefficients.interval(level)

    def noise_interval(self, level: float = 0.95) -> Interval:
        """Credible interval of the noise variance, as (low, high)."""
        return self.noise.interval(level)

    def predictive(self, row: ArrayLike) -> StudentT:
        """The distribution of a new target, given its row (..., columns) of the design."""
        row = np.asarray(row, dtype=float)
        if row.shape[-1:] != self.mean.shape[-1:]:
            raise InputError(f"The row has shape {row.shape}; give {self.mean.shape[-1]} values.")
        leverage = np.square(self.inverse_root() @ row[..., None]).sum(axis=(-2, -1))
        dof = self._safe_dof
        scale = np.sqrt(self.residual / dof * (1 + leverage))
        return StudentT((self.mean * row).sum(axis=-1), scale, dof)

    def draw(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Joint posterior draws: coefficients (n, ..., columns) and noise variance (n, ...)."""
        variance = self.residual / rng.chisquare(self._safe_dof, (n, *np.shape(self.rows)))
        unit = rng.standard_normal((n, *self.mean.shape))
        offset = (unit[..., None, :] @ self.inverse_root())[..., 0, :]
        return self.mean + np.sqrt(variance)[..., None] * offset, variance

    def log_evidence(self, *, g: float | None = None) -> np.ndarray:
        """Evidence for the models on the first 0, 1, … columns, (..., columns + 1).

        Natural log under Zellner's prior, up to a constant that a fit's models share. Without
        ``g``, each model takes the most likely value that is no less than the number of rows.
        """
        if g is not None and not 0 <= g < np.inf:
            raise InputError(f"g is {g}; give a positive number, or none to have it estimated.")
        evidence = np.empty((*np.shape(self.rows), self.mean.shape[-1] + 1))
        chosen = np.nan if g is None else float(g)
        weigh_orders(_flat(self.factor), np.array(self.rows).ravel(), chosen, _flat(evidence))
        evidence[~self.valid] = np.nan
        return evidence

    def at_order(self, order: ArrayLike) -> Self:
        """The posteriors that use only the first ``order`` columns, on the same rows."""
        shape, n_columns = np.shape(self.rows), self.mean.shape[-1]
        order = np.asarray(order)
        if np.any((order < 0) | (order > n_columns) | (order != order.round())):
            raise InputError(f"These fits hold orders 0 to {n_columns}; choose one of those.")
        order = np.array(np.broadcast_to(order, shape), dtype=np.int64, order="C")
        mean, std, noise_variance = _moments(self.factor, self.rows, order, n_columns)
        return replace(self, mean=mean, std=std, noise_variance=noise_variance, order=order)

    def at_best_order(self) -> Self:
        """Each fit at the order, 1 or more, that has the most evidence."""
        return self.at_order(1 + self.log_evidence()[..., 1:].argmax(axis=-1))

    def inverse_root(self) -> np.ndarray:
        """Lower triangular ``R`` with ``RᵀR = (GᵀG)⁻¹`` on the columns in use, zero elsewhere."""
        n_columns = self.mean.shape[-1]
        i, j = np.tril_indices(n_columns)
        root = np.zeros((*self.mean.shape, n_columns))
        in_use = (i < np.asarray(self.order)[..., None]) & self.valid[..., None]
        root[..., i, j] = np.where(in_use, self.factor[..., : len(i)], 0.0)
        return root

    @property
    def _safe_dof(self) -> np.ndarray:
        """Keeps the arithmetic on invalid fits quiet; their results are NaN regardless."""
        return np.asarray(np.maximum(self.dof, 3))


def fit_linear(design: ArrayLike, target: ArrayLike) -> LinearFits:
    """Fit ``target`` (..., rows) on ``design`` (..., rows, columns); leading axes broadcast.

    Rows that hold a non-finite value are left out.
    """
    design, target = np.asarray(design, dtype=float), np.asarray(target, dtype=float)
    if design.ndim < 2 or not design.shape[-1] or design.shape[-2:-1] != target.shape[-1:]:
        raise InputError(
            f"A design of shape {design.shape} does not match a target of shape {target.shape}; "
            "give (rows, columns) and (rows,)."
        )
    complete = np.isfinite(design).all(axis=-1) & np.isfinite(target)
    if not complete.all():
        design, target = np.where(complete[..., None], design, 0), np.where(complete, target, 0)
    cross = (target[..., None, :] @ design)[..., 0, :]
    return fit_statistics(design.mT @ design, cross, np.vecdot(target, target), complete.sum(-1))


def fit_statistics(
    gram: ArrayLike, cross: ArrayLike, total: ArrayLike, rows: ArrayLike
) -> LinearFits:
    """Fit from ``GᵀG`` (..., columns, columns), ``Gᵀd`` (..., columns), ``dᵀd`` and the rows."""
    gram, cross = np.asarray(gram), np.asarray(cross)
    if not cross.ndim or gram.shape[-2:] != 2 * cross.shape[-1:]:
        raise InputError(
            f"GᵀG of shape {gram.shape} does not match Gᵀd of shape {cross.shape}; "
            "give (columns, columns) and (columns,)."
        )
    n_columns = gram.shape[-1]
    shape = np.broadcast_shapes(gram.shape[:-2], cross.shape[:-1], np.shape(total), np.shape(rows))
    i, j = np.tril_indices(n_columns)
    factor = np.empty((*shape, len(i) + n_columns + 1))
    factor[..., : len(i)] = gram[..., i, j]
    factor[..., len(i) : -1] = cross
    factor[..., -1] = total
    factorise(_flat(factor), n_columns, workspace(n_columns))
    rows, order = np.full(shape, rows, dtype=np.int64), np.full(shape, n_columns, dtype=np.int64)
    return LinearFits(*_moments(factor, rows, order, n_columns), rows, order, factor)


def _moments(
    factor: np.ndarray, rows: np.ndarray, order: np.ndarray, n_columns: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    mean, std = np.empty((2, *order.shape, n_columns))
    noise_variance = np.empty(order.shape)
    outputs = _flat(mean), _flat(std), noise_variance.reshape(-1)
    summarise(_flat(factor), np.array(rows).ravel(), order.ravel(), *outputs)
    return mean, std, noise_variance


def _flat(vectors: np.ndarray) -> np.ndarray:
    """One row for each fit; a view, if the array is contiguous."""
    return np.ascontiguousarray(vectors).reshape(-1, vectors.shape[-1])
