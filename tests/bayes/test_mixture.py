import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import cohen_kappa_score
from sklearn.mixture import BayesianGaussianMixture

from monitor import InputError, SlidingAR, fit_mixture
from monitor.bayes.mixture import CONCENTRATION


@pytest.fixture
def blobs(rng):
    parts = [(600, [0, 0, 0]), (300, [6, 0, 2]), (100, [0, 7, -3])]
    shaped = [
        centre + rng.normal(size=(n, 3)) @ (np.eye(3) + rng.normal(0, 0.3, (3, 3)))
        for n, centre in parts
    ]
    return np.vstack(shaped) * [1, 10, 0.5] + 100


def test_the_fit_equals_scikit_learn(blobs):
    ours = fit_mixture(blobs, 3, tolerance=1e-12)
    theirs = BayesianGaussianMixture(
        n_components=3,
        weight_concentration_prior_type="dirichlet_distribution",
        weight_concentration_prior=CONCENTRATION,
        tol=1e-9,
        reg_covar=0,
        random_state=0,
    ).fit(blobs)
    order = np.argsort(-theirs.weights_)
    assert_allclose(ours.weights, theirs.weights_[order], atol=1e-5)
    assert_allclose(ours.means, theirs.means_[order], atol=1e-4)
    assert_allclose(ours.covariances, theirs.covariances_[order], atol=1e-3)
    assert_allclose(ours.responsibilities(blobs), theirs.predict_proba(blobs)[:, order], atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_needless_components_are_pruned(blobs, seed):
    mixture = fit_mixture(blobs, 10, seed=seed)
    assert mixture.converged
    assert_allclose(mixture.weights, [0.6, 0.3, 0.1], atol=0.02)
    assert len(fit_mixture(blobs[:600], 8, seed=seed)) == 1
    assert_array_equal(fit_mixture(blobs, 10, seed=seed).means, mixture.means)


def test_missing_points_are_left_out_and_unlabelled(blobs):
    blobs[0, 1] = np.nan
    mixture = fit_mixture(blobs)
    assert_array_equal(mixture.means, fit_mixture(blobs[1:]).means)
    assert_array_equal(mixture.labels(blobs[[0, 1, -1]]), [-1, 0, 2])
    with pytest.raises(InputError, match="two finite points"):
        fit_mixture(blobs[:2])


@pytest.mark.parametrize(
    "points", [np.full((50, 3), 0.1), np.eye(2, 6), np.eye(3).repeat(20, axis=0)]
)
def test_degenerate_points_still_get_labels(points):
    assert_allclose(fit_mixture(points).responsibilities(points).sum(axis=1), 1)


def test_clusters_of_a_real_night_follow_its_hypnogram(night):
    samples, stages = night
    points = SlidingAR(1, 6, 3000, 3000).push(samples).mean[:, 0]
    labels, named = fit_mixture(points).labels(points), stages.copy()
    for label in set(labels):
        names, counts = np.unique(stages[labels == label], return_counts=True)
        named[labels == label] = names[counts.argmax()]
    assert cohen_kappa_score(stages, named) > 0.72
