"""A variational Gaussian mixture that prunes the components it does not need.

The model and priors are those of scikit-learn's ``BayesianGaussianMixture`` with full
covariances and a Dirichlet prior (Bishop 2006, section 10.2). One departure: two components are
merged whenever that raises the bound, which plain iteration takes hundreds of steps to achieve.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from monitor.bayes.windows import as_samples, check_counts, check_memory
from monitor.errors import InputError

CONCENTRATION = 1e-3  # of the Dirichlet prior on the weights: small, to favour few components
_RIDGE = 1e-6  # on the standardised prior covariance, for points that lie in a subspace
_MERGE_EVERY = 10  # iterations
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Mixture:
    """The components that survived, heaviest first."""

    weights: np.ndarray  # (components,)
    means: np.ndarray  # (components, features)
    covariances: np.ndarray  # (components, features, features)
    counts: np.ndarray  # (components,), the expected number of points in each
    converged: bool

    def __len__(self) -> int:
        return len(self.weights)

    def responsibilities(self, points: ArrayLike) -> np.ndarray:
        """Each component's probability, (points, components); NaN for a non-finite point."""
        centre = self.weights @ self.means
        points = as_samples(points, len(centre)) - centre
        finite = np.isfinite(points).all(axis=1)
        result = np.full((len(points), len(self)), np.nan)
        features = _features(points[finite])
        result[finite] = _assign(features, self.counts, self.means - centre, self.covariances)[0].T
        return result

    def labels(self, points: ArrayLike) -> np.ndarray:
        """Each point's likeliest component; −1 for a non-finite point."""
        probabilities = self.responsibilities(points)
        return np.where(np.isnan(probabilities[:, 0]), -1, probabilities.argmax(axis=1))


def fit_mixture(
    points: ArrayLike,
    max_components: int = 8,
    *,
    seed: int = 0,
    tolerance: float = 1e-4,
    max_iterations: int = 300,
) -> Mixture:
    """Cluster the finite rows of ``points`` (points, features).

    Iteration stops when the bound gains less than ``tolerance`` nats a point.
    """
    points = np.asarray(points, dtype=float)
    check_counts(max_components=max_components, max_iterations=max_iterations)
    if points.ndim != 2 or (finite := np.isfinite(points).all(axis=1)).sum() < 2:
        raise InputError("A mixture needs (points, features) with at least two finite points.")
    points = points[finite]
    n_points, n_features = points.shape
    check_memory(n_points * ((n_features + 2) ** 2 // 2 + 4 * max_components))
    centre = points.mean(axis=0)
    scale = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1)
    points = (points - centre) / scale
    prior = points.T @ points / (n_points - 1) + _RIDGE * np.eye(n_features)
    features = _features(points)

    shares = _k_means(points, max_components, np.random.default_rng(seed))
    sums = shares @ features.T
    bound, converged = -np.inf, False
    for iteration in range(1, max_iterations + 1):
        sums = sums[sums[:, 0] >= min(0.5, sums[:, 0].max())]
        shares, normaliser, coefficients = _assign(features, *_components(sums, prior))
        sums = shares @ features.T
        entropy = normaliser - np.vdot(coefficients, sums)
        previous, bound = bound, entropy + _log_marginal(sums, prior).sum()
        converged = abs(bound - previous) < tolerance * n_points
        if converged or iteration % _MERGE_EVERY == 0:
            merged = _merge(shares, sums, prior)
            if converged and len(merged) == len(sums):
                break
            sums, converged = merged, False

    counts, means, covariances = _components(sums[np.argsort(-sums[:, 0])], prior)
    weights = (counts + CONCENTRATION) / (counts + CONCENTRATION).sum()
    covariances *= np.outer(scale, scale)
    return Mixture(weights, means * scale + centre, covariances, counts, bool(converged))


def _features(points: np.ndarray) -> np.ndarray:
    """1, x and the products xᵢxⱼ as rows. Both steps of an iteration are linear in these."""
    extended = np.vstack([np.ones(len(points)), points.T])
    return np.vstack([extended[i] * extended[i:] for i in range(len(extended))])


def _upper(size: int) -> np.ndarray:
    return np.arange(size)[:, None] <= np.arange(size)


def _components(sums: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Counts, means and covariances of the normal-Wishart posteriors, from summed features."""
    n_features = len(prior)
    upper = _upper(n_features + 1)
    moments = np.empty((len(sums), *upper.shape))
    moments[:, upper] = moments.mT[:, upper] = sums
    counts, totals = sums[:, 0], moments[:, 0, 1:]
    means = totals / (counts[:, None] + 1)
    scatter = prior + moments[:, 1:, 1:] - means[:, :, None] * totals[:, None, :]
    return counts, means, scatter / (counts + n_features)[:, None, None]


def _assign(
    features: np.ndarray, counts: np.ndarray, means: np.ndarray, covariances: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray]:
    """Responsibilities (components, points), their summed log normaliser, and the coefficients
    that turn features into unnormalised log responsibilities."""
    from scipy.special import digamma

    n_features = means.shape[1]
    dof = counts + n_features
    precisions = np.linalg.inv(covariances)
    pulls = (precisions @ means[..., None])[..., 0]
    log_determinant = digamma((dof[:, None] - np.arange(n_features)) / 2).sum(axis=1)
    log_determinant -= np.linalg.slogdet(covariances).logabsdet + n_features * np.log(dof)
    constant = log_determinant - n_features / (counts + 1) - np.vecdot(pulls, means)
    quadratic = (precisions * (np.eye(n_features) / 2 - 1))[:, _upper(n_features)]
    constant = digamma(counts + CONCENTRATION) + constant / 2
    coefficients = np.hstack([constant[:, None], pulls, quadratic])
    shares = coefficients @ features
    top = shares.max(axis=0)
    shares -= top
    np.exp(np.maximum(shares, -200, out=shares), out=shares)  # underflow is slow
    total = shares.sum(axis=0)
    shares *= 1 / total
    return shares, top.sum() + np.log(total).sum(), coefficients


def _log_marginal(sums: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Each component's part of the bound, which is zero for an empty one."""
    from scipy.special import gammaln

    counts, _, covariances = _components(np.vstack([sums, np.zeros_like(sums[0])]), prior)
    n_features = len(prior)
    dof = counts + n_features
    log_scatter = np.linalg.slogdet(covariances).logabsdet + n_features * np.log(dof)
    value = gammaln((dof[:, None] - np.arange(n_features)) / 2).sum(axis=1)
    value += (
        gammaln(counts + CONCENTRATION) - (dof * log_scatter + n_features * np.log1p(counts)) / 2
    )
    return value[:-1] - value[-1]


def _merge(shares: np.ndarray, sums: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Merge the disjoint pairs of components whose union raises the bound, best first."""
    if len(sums) == 1:
        return sums
    first, second = np.triu_indices(len(sums), 1)
    alone = _log_marginal(sums, prior) - np.vecdot(shares, np.log(shares + _TINY))
    gains = _log_marginal(sums[first] + sums[second], prior) - alone[first] - alone[second]
    for pair, (a, b) in enumerate(zip(first, second, strict=True)):
        union = shares[a] + shares[b]
        gains[pair] -= union @ np.log(union + _TINY)
    sums, free, kept = sums.copy(), np.ones(len(sums), dtype=bool), np.ones(len(sums), dtype=bool)
    for pair in np.argsort(-gains)[: np.count_nonzero(gains > 0)]:
        a, b = first[pair], second[pair]
        if free[a] and free[b]:
            sums[a] += sums[b]
            free[a] = free[b] = kept[b] = False
    return sums[kept]


def _k_means(points: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Hard responsibilities (clusters, points), from k-means++ and a few of Lloyd's steps."""
    norms = np.vecdot(points, points)
    chosen = [int(rng.integers(len(points)))]
    nearest = np.square(points - points[chosen[0]]).sum(axis=1)
    while len(chosen) < n_clusters and nearest.sum() > 1e-9:
        candidates = rng.choice(len(points), 4, p=nearest / nearest.sum())
        distances = norms[candidates, None] - 2 * points[candidates] @ points.T + norms
        distances = distances.clip(0, nearest)
        best = distances.sum(axis=1).argmin()
        chosen.append(candidates[best])
        nearest = distances[best]
    centres = points[chosen]
    for _ in range(10):
        closeness = centres @ points.T - np.vecdot(centres, centres)[:, None] / 2
        shares = (closeness == closeness.max(axis=0)).astype(float)
        centres = shares @ points / np.maximum(shares.sum(axis=1), 1)[:, None]
    return shares / shares.sum(axis=0)
