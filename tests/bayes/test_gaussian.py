import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from monitor import Gaussian, InputError, fit_gaussian


@pytest.fixture
def samples(rng):
    """Six simulated electrodes that see three sources."""
    return 3 + rng.normal(size=(4000, 3)) @ rng.normal(size=(3, 6)) + rng.normal(0, 0.3, (4000, 6))


def reference(gaussian):
    return multivariate_normal(gaussian.mean, gaussian.covariance)


def test_the_fit_and_both_densities_equal_scipy(samples):
    gaussian = fit_gaussian(samples)
    mean, covariance = multivariate_normal.fit(samples)
    assert_allclose(gaussian.mean, mean)
    assert_allclose(gaussian.covariance, covariance)
    for form in (gaussian, gaussian.canonical()):
        assert_allclose(form.log_density(samples), reference(gaussian).logpdf(samples))


def test_both_forms_factorise_into_marginal_and_conditional(samples):
    gaussian, point = fit_gaussian(samples), samples[0]
    for form in (gaussian, gaussian.canonical()):
        marginal = form.marginal([4, 1]).log_density(point[[4, 1]])
        conditional = form.conditional([4, 1], point[[4, 1]]).log_density(point[[0, 2, 3, 5]])
        assert_allclose(marginal, reference(fit_gaussian(samples[:, [4, 1]])).logpdf(point[[4, 1]]))
        assert_allclose(marginal + conditional, reference(gaussian).logpdf(point))


def test_partial_correlation_is_that_of_the_residuals(samples):
    others = np.c_[samples[:, 2:], np.ones(4000)]
    residuals = samples[:, :2] - others @ np.linalg.lstsq(others, samples[:, :2])[0]
    assert_allclose(fit_gaussian(samples).partial_correlations()[:2, :2], np.corrcoef(residuals.T))


def test_a_lost_variable_is_marginalised(samples):
    gaussian, rows = fit_gaussian(samples), samples[:3].copy()
    rows[1, 0] = rows[2] = np.nan
    rest = gaussian.marginal(range(1, 6))
    expected = [reference(gaussian).logpdf(rows[0]), reference(rest).logpdf(rows[1, 1:]), 0]
    assert_allclose(gaussian.log_density(rows), expected)
    predicted = rest.conditional(range(1, 5), rows[1, 2:])
    score = (rows[1, 1] - predicted.mean[0]) / np.sqrt(predicted.covariance[0, 0])
    assert_allclose(gaussian.disagreement(rows)[1, :2], [np.nan, score])


@pytest.mark.parametrize("swapped", range(6))
def test_a_swapped_in_noise_channel_is_named(samples, swapped, rng):
    gaussian, later = fit_gaussian(samples[:2000]), samples[2000:]
    assert_allclose(gaussian.disagreement(later).std(axis=0), 1, atol=0.1)
    later[:, swapped] = rng.permutation(later[:, swapped])
    assert gaussian.disagreement(later).std(axis=0).argmax() == swapped
    assert fit_gaussian(later).explained_share().argmin() == swapped


def test_an_average_reference_needs_shrinkage(samples):
    samples -= samples.mean(axis=1, keepdims=True)
    with pytest.raises(InputError, match="shrinkage"):
        fit_gaussian(samples).partial_correlations()
    assert np.isfinite(fit_gaussian(samples, shrinkage=1e-3).disagreement(samples)).all()


def test_a_lost_value_is_marginalised_out_of_a_conditional():
    gaussian = Gaussian([0, 0, 0], [[1, 0.5, 0.2], [0.5, 1, 0.3], [0.2, 0.3, 1]])
    given = [1, 2], [2, np.nan]
    for found in (gaussian.conditional(*given), gaussian.canonical().conditional(*given).moments()):
        assert_allclose([found.mean.item(), found.covariance.item()], [1, 0.75])
    with pytest.raises(InputError, match="2 of them"):
        gaussian.conditional([1, 2], [2])
    with pytest.raises(InputError, match="from 0 to 2"):
        gaussian.marginal([3])
