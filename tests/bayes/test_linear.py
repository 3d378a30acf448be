import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.regression.linear_model import OLS

from monitor import InputError, fit_linear, fit_statistics
from tests.bayes.signals import coverage


@pytest.fixture
def problem(rng):
    design = rng.normal(size=(30, 4)) * [1, 1e3, 1e-3, 5]
    return design, design @ [1, 2e-3, 0, -1] + rng.normal(size=30)


def test_the_posterior_matches_statsmodels_and_scipy(problem, rng):
    fit, reference = fit_linear(*problem), OLS(*problem[::-1]).fit()
    coefficients = stats.t(26, reference.params, reference.bse)
    noise = stats.invgamma(13, scale=reference.ssr / 2)
    assert fit.dof == 26
    assert_allclose(fit.ml_coefficients, reference.params)
    assert_allclose(fit.ml_noise_variance, reference.ssr / 30)
    assert_allclose(fit.std, coefficients.std())
    assert_allclose(fit.interval(0.8), reference.conf_int(0.2).T)
    assert_allclose(fit.coefficients.log_density(0.5), coefficients.logpdf(0.5))
    assert_allclose(fit.covariance, reference.cov_params() * 26 / 24)
    assert_allclose(fit.noise_variance, noise.mean())
    assert_allclose(fit.noise_interval(0.9), noise.interval(0.9))
    row = rng.normal(size=4)
    expected = reference.get_prediction(row).conf_int(obs=True)[0]
    assert_allclose(fit.predictive(row).interval(0.95), expected)


def test_intervals_cover_as_stated_with_only_fourteen_rows(rng):
    design, truth = rng.normal(size=(4000, 15, 6)), rng.normal(size=6)
    target = design @ truth + 2 * rng.normal(size=(4000, 15))
    fits = fit_linear(design[:, :14], target[:, :14])
    predicted = fits.predictive(design[:, 14]).interval(0.95)
    assert coverage(fits.interval(0.95), truth) == pytest.approx(0.95, abs=0.01)
    assert coverage(fits.noise_interval(0.95), 4) == pytest.approx(0.95, abs=0.01)
    assert coverage(predicted, target[:, 14]) == pytest.approx(0.95, abs=0.01)


def test_draws_have_the_posterior_moments(problem, rng):
    fit = fit_linear(*problem)
    coefficients, variance = fit.draw(40_000, rng)
    scale = np.outer(fit.std, fit.std)
    assert_allclose(np.cov(coefficients.T) / scale, fit.covariance / scale, atol=0.03)
    assert_allclose(variance.mean(), fit.noise_variance, rtol=0.01)


def test_evidence_is_the_marginal_density_under_zellners_prior(problem):
    design, target = problem
    expected = []
    for order in range(5):
        basis = np.linalg.qr(design).Q[:, :order]
        shape = np.eye(30) + 7 * basis @ basis.T
        # With σ integrated out under 1/σ, the density is a Student-t with no degrees of freedom.
        expected.append(stats.multivariate_t(shape=shape, df=1e-9).logpdf(target))
    evidence = fit_linear(design, target).log_evidence(g=7)
    assert_allclose(np.diff(evidence), np.diff(expected), atol=1e-6)


def test_a_lower_order_is_the_fit_on_the_leading_columns(problem):
    design, target = problem
    lower, direct = fit_linear(design, target).at_order(2), fit_linear(design[:, :2], target)
    assert_allclose(lower.mean, np.r_[direct.mean, 0, 0])
    assert_allclose(lower.std, np.r_[direct.std, 0, 0])
    assert_allclose(lower.covariance, np.pad(direct.covariance, (0, 2)))
    assert_allclose(lower.noise_interval(), direct.noise_interval())


def test_statistics_suffice_and_incomplete_rows_are_left_out(problem):
    design, target = problem
    design[0, 1], target[1] = np.nan, np.inf
    rest, aim = design[2:], target[2:]
    expected = fit_statistics(rest.T @ rest, rest.T @ aim, aim @ aim, 28)
    assert_allclose(fit_linear(design, target).std, expected.std)


def test_dependent_columns_and_too_few_rows_are_invalid(problem):
    design, target = problem
    assert not fit_linear(design[:, [0, 1, 0]], target).valid
    assert not fit_linear(design[:6], target[:6]).valid


def test_mistakes_are_named(problem):
    design, target = problem
    with pytest.raises(InputError, match="does not match"):
        fit_linear(design, target[1:])
    with pytest.raises(InputError, match="level of 95"):
        fit_linear(design, target).interval(95)
    for order in (5, 2.5):
        with pytest.raises(InputError, match="orders 0 to 4"):
            fit_linear(design, target).at_order(order)


def test_shapes_that_differ_are_refused_and_not_broadcast(problem):
    with pytest.raises(InputError, match="does not match"):
        fit_statistics(np.eye(2), [1], 3, 10)
    with pytest.raises(InputError, match="4 values"):
        fit_linear(*problem).predictive([1, 2])
