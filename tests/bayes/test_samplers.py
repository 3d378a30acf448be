import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from monitor import (
    InputError,
    fit_linear,
    fit_robust,
    fit_robust_ar,
    harmonic_evidence,
    sample_frequencies,
)
from monitor.bayes.ar_fits import lagged
from monitor.bayes.convergence import assess
from tests.bayes.signals import EEG_LIKE, simulate_ar


def test_metropolis_matches_numerical_integration(rng):
    signal = np.sin(2 * np.pi * np.arange(100) / 10) + rng.normal(size=100)
    grid = np.linspace(0.5, 1.5, 2001)
    posterior = np.exp(harmonic_evidence(signal, 10, grid))
    exact = stats.rv_discrete(values=(grid, posterior / posterior.sum()))
    draws = sample_frequencies(signal, 10, 1, band=(0.5, 1.5), n_draws=4000)
    assert_allclose(np.ravel(draws.interval(0.8)), exact.ppf([0.1, 0.9]), atol=0.002)


def test_metropolis_separates_close_harmonics(rng):
    truth = np.array([10, 10.4, 22])
    signal = np.sin(2 * np.pi * np.arange(300)[:, None] / 100 * truth).sum(axis=1)
    draws = sample_frequencies(signal + rng.normal(size=300), 100, 3)
    assert draws.convergence.converged
    assert np.all(abs(draws.mean - truth) < 3 * draws.std)
    assert np.all(draws.std < 0.05)


def test_gibbs_with_light_tails_is_the_closed_form():
    rows = lagged(simulate_ar(EEG_LIKE, 200), 6)
    fit, exact = fit_robust(*rows, tail_dof=1e6, n_draws=2000), fit_linear(*rows)
    assert_allclose((fit.mean - exact.mean) / exact.std, 0, atol=0.1)
    assert_allclose(fit.std, exact.std, rtol=0.06)
    assert_allclose(np.mean(fit.noise_scale**2), exact.noise_variance, rtol=0.02)


def test_gibbs_matches_numerical_integration_in_heavy_tails(rng):
    target = 1 + stats.t(4).rvs(20, random_state=rng)
    centre, scale = np.meshgrid(np.linspace(-1, 3, 200), np.geomspace(0.2, 5, 200))
    posterior = stats.t(4, centre[..., None], scale[..., None]).pdf(target).prod(axis=-1)
    fit = fit_robust(np.ones((20, 1)), target, n_draws=4000)
    assert fit.mean[0] == pytest.approx(np.average(centre, weights=posterior), abs=0.02)
    assert fit.noise_scale.mean() == pytest.approx(np.average(scale, weights=posterior), rel=0.02)


def test_the_robust_autoregression_agrees_with_the_closed_form_in_gaussian_noise():
    signal = simulate_ar(EEG_LIKE, 500)
    fit, exact = fit_robust_ar(signal, 6), fit_linear(*lagged(signal, 6))
    assert np.all(abs(fit.mean - exact.mean) < exact.std)
    assert fit.discounted.sum() <= 2
    assert fit.convergence.converged


@pytest.mark.parametrize("size", [12, 1000])
def test_two_percent_of_spikes_are_marked_and_do_not_move_the_fit(size, rng):
    signal = simulate_ar(EEG_LIKE, 500)
    spikes = rng.choice(np.arange(6, 400), 10, replace=False)
    signal[spikes] += size * rng.choice([-1, 1], 10)
    signal[440:450] = np.nan
    fit = fit_robust_ar(signal, 6)
    assert abs(fit_linear(*lagged(signal, 6)).mean - EEG_LIKE).max() > 0.8
    assert np.all(abs(fit.mean - EEG_LIKE) < 3 * fit.std) and fit.std.max() < 0.12
    assert fit.discounted[spikes].all() and fit.discounted.sum() <= 12
    assert_array_equal(np.isnan(fit.weights), np.isnan(signal))
    assert fit.convergence.converged


def test_the_convergence_report_sees_stuck_and_slow_chains(rng):
    independent = rng.normal(size=(1000, 4, 1))
    assert assess(independent).effective_draws > 3000
    assert "not converged" in str(assess(independent + np.arange(4)[:, None]))
    slow = assess(simulate_ar([0.8], (5000, 4, 1)))
    assert slow.effective_draws == pytest.approx(20_000 * 0.2 / 1.8, rel=0.2)


def test_a_flat_signal_is_refused():
    with pytest.raises(InputError, match="flat"):
        fit_robust_ar(np.zeros(200), 4)
    with pytest.raises(InputError, match="flat"):
        sample_frequencies(np.ones(200), 100, 2)


def test_each_harmonic_keeps_to_its_own_band(rng):
    signal = np.sin(2 * np.pi * np.arange(100)[:, None] * [0.1, 0.2, 0.3]) @ [1, 3, 1]
    bands = np.array([[9, 11], [29, 31]])
    draws = sample_frequencies(signal + rng.normal(size=100), 100, 2, band=bands, n_draws=200)
    assert np.all((bands[:, 0] < draws.draws) & (draws.draws < bands[:, 1]))


def test_mistakes_are_named(rng):
    signal = rng.normal(size=100)
    with pytest.raises(InputError, match="one for each"):
        sample_frequencies(signal, 100, 2, band=[[1, 2]] * 3)
    with pytest.raises(InputError, match="for each row"):
        fit_robust(np.ones((9, 1)), signal)
    with pytest.raises(InputError, match="whole number"):
        fit_robust_ar(signal, 2.5)
