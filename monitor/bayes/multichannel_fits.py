"""The posterior of a multichannel autoregression: coherence and directed influence."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from monitor.bayes.ar_fits import lag_phasors
from monitor.bayes.distributions import Interval, StudentT, draw_interval
from monitor.bayes.factor import zellner_log_evidence
from monitor.bayes.windows import check_counts


@dataclass(frozen=True, eq=False)
class Influence:
    """Whether a source's past helps to predict a target, as (..., target, source).

    The diagonal is each channel's own past.
    """

    strength: np.ndarray  # log of the factor by which the target's residual grows without it
    f_statistic: np.ndarray
    p_value: np.ndarray
    log_odds: np.ndarray  # natural log of the evidence for influence, against none


@dataclass(frozen=True, eq=False)
class MultichannelFits:
    """Posteriors of ``x[t] = c + Σₖ Bₖ x[t−k] + e``, with ``e ~ N(0, Σ)``.

    ``Σ`` is inverse Wishart, and the coefficients given ``Σ`` are matrix normal. A leading axis
    (``...``), if any, counts windows and can be indexed. An invalid fit's figures are NaN.
    """

    order: int
    end: np.ndarray  # (...), samples seen at the window's end
    rows: np.ndarray  # (...)
    weights: np.ndarray  # (..., target, columns): any intercept, then lags from the oldest
    inverse_root: np.ndarray  # (..., columns, columns), R with RᵀR = (GᵀG)⁻¹
    residual: np.ndarray  # (..., channels, channels), the residuals' scatter matrix

    def __len__(self) -> int:
        return len(self.end)

    def __getitem__(self, key: Any) -> Self:
        arrays = ("end", "rows", "weights", "inverse_root", "residual")
        return replace(self, **{name: getattr(self, name)[key] for name in arrays})

    @property
    def n_channels(self) -> int:
        return self.residual.shape[-1]

    @property
    def valid(self) -> np.ndarray:
        return np.isfinite(self.residual[..., 0, 0])

    @property
    def dof(self) -> np.ndarray:
        """Rows less coefficients per target."""
        return self.rows - self.weights.shape[-1]

    @property
    def mean(self) -> np.ndarray:
        """The coefficients, (..., lag, target, source), lag 1 first."""
        return self._by_lag(self.weights)

    @property
    def std(self) -> np.ndarray:
        """The posterior standard deviation of each of `mean`."""
        leverage = np.einsum("...ij,...ij->...j", self.inverse_root, self.inverse_root)
        noise = self.noise_covariance.diagonal(0, -2, -1)
        return self._by_lag(np.sqrt(noise[..., :, None] * leverage[..., None, :]))

    @property
    def noise_covariance(self) -> np.ndarray:
        """The posterior mean of ``Σ``."""
        return self.residual / (self.dof - (self.n_channels + 1))[..., None, None]

    def interval(self, level: float = 0.95) -> Interval:
        """Credible interval of each of `mean`, as (low, high)."""
        dof = (self._safe_dof - self.n_channels + 1)[..., None, None, None]
        return StudentT(self.mean, self.std * np.sqrt(1 - 2 / dof), dof).interval(level)

    def cross_spectrum(self, frequencies: ArrayLike, rate: float) -> np.ndarray:
        """One-sided cross-spectral density, (..., frequencies, channels, channels)."""
        return _cross_spectrum(self.mean, self.noise_covariance, frequencies, rate)

    def coherence(self, frequencies: ArrayLike, rate: float) -> np.ndarray:
        """Magnitude-squared coherence, (..., frequencies, channels, channels)."""
        return _coherence(self.cross_spectrum(frequencies, rate))

    def coherence_band(
        self,
        frequencies: ArrayLike,
        rate: float,
        level: float = 0.95,
        *,
        n_draws: int = 200,
        seed: int = 0,
    ) -> Interval:
        """Pointwise credible band of `coherence`, from posterior draws."""
        draws = zip(*self.draw(n_draws, np.random.default_rng(seed)), strict=True)
        coherences = [_coherence(_cross_spectrum(*draw, frequencies, rate)) for draw in draws]
        return draw_interval(np.array(coherences), level)

    def influence(self) -> Influence:
        """Granger's test of every source on every target, given all the other channels."""
        from scipy.special import fdtrc

        gain = self._gain(self.mean)
        residual = self.residual.diagonal(0, -2, -1)[..., None]
        dof, g = self._safe_dof[..., None, None], self.rows[..., None, None]
        f_statistic = gain / self.order / (residual / dof)
        log_odds = zellner_log_evidence(gain, residual, dof + self.order, self.order, g)
        log_odds -= zellner_log_evidence(0, residual + gain, dof + self.order, 0, g)
        p_value = fdtrc(self.order, dof, f_statistic)
        return Influence(np.log1p(gain / residual), f_statistic, p_value, log_odds)

    def influence_interval(
        self, level: float = 0.95, *, n_draws: int = 400, seed: int = 0
    ) -> Interval:
        """Credible interval of the influence's strength, from posterior draws.

        A strength is never negative, so judge whether there is any by the log odds.
        """
        coefficients, noise = self.draw(n_draws, np.random.default_rng(seed))
        residual = noise.diagonal(0, -2, -1)[..., None] * self._safe_dof[..., None, None]
        return draw_interval(np.log1p(self._gain(coefficients) / residual), level)

    def draw(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Joint posterior draws of `mean` and of ``Σ``, each with a new first axis."""
        check_counts(n_draws=n)
        k = self.n_channels
        shape = (n, *self.residual.shape)
        bartlett = np.tril(rng.standard_normal(shape), -1)
        dof = self._safe_dof[..., None] - np.arange(k)
        bartlett[..., range(k), range(k)] = np.sqrt(rng.chisquare(dof, shape[:-1]))
        root = _where_finite(np.linalg.cholesky, self.residual) @ np.linalg.inv(bartlett).mT
        offset = root @ rng.standard_normal((n, *self.weights.shape)) @ self.inverse_root
        return self._by_lag(self.weights + offset), root @ root.mT

    @property
    def _safe_dof(self) -> np.ndarray:
        return np.asarray(np.maximum(self.dof, self.n_channels + 2))

    def _by_lag(self, weights: np.ndarray) -> np.ndarray:
        """From (..., any, columns) to (..., lag, any, source)."""
        lags = weights[..., -self.order * self.n_channels :]
        lags = lags.reshape(*weights.shape[:-1], self.order, self.n_channels)
        return lags[..., ::-1, :].swapaxes(-3, -2)

    def _gain(self, coefficients: np.ndarray) -> np.ndarray:
        """The sum of squares that each source's lags explain beyond the other columns."""
        root = np.moveaxis(self._by_lag(self.inverse_root), -1, -3)
        by_source = coefficients.swapaxes(-1, -3)  # (..., source, target, lag)
        precision = _where_finite(np.linalg.inv, root @ root.mT)
        return np.vecdot(by_source @ precision, by_source).mT


def _where_finite(function: Any, matrices: np.ndarray) -> np.ndarray:
    """A matrix function that passes the NaN of invalid fits through, where LAPACK would raise."""
    finite = np.isfinite(matrices[..., :1, :1])
    result = function(np.where(finite, matrices, np.eye(matrices.shape[-1])))
    return np.where(finite, result, np.nan)


def _cross_spectrum(
    coefficients: np.ndarray, noise: np.ndarray, frequencies: ArrayLike, rate: float
) -> np.ndarray:
    *leading, order, k, _ = coefficients.shape
    phasors = lag_phasors(frequencies, rate, order).T
    feedback = phasors @ coefficients.reshape(*leading, order, k * k)
    feedback = feedback.reshape(*leading, len(phasors), k, k)
    transfer = _where_finite(np.linalg.inv, np.eye(k) - feedback)
    return 2 / rate * transfer @ noise[..., None, :, :] @ transfer.conj().mT


def _coherence(cross_spectrum: np.ndarray) -> np.ndarray:
    power = cross_spectrum.diagonal(0, -2, -1).real
    return np.abs(cross_spectrum) ** 2 / (power[..., :, None] * power[..., None, :])
