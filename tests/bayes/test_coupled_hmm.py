import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from monitor import InputError, RegimeFilter, fit_coupled_hmm
from tests.bayes.signals import in_chunks

# The chance of being noisy next, by both present regimes: the second follows the first.
TO_NOISY = np.array([[[0.02, 0.02], [0.98, 0.98]], [[0.02, 0.7], [0.3, 0.98]]])
FEEDBACK, NOISE = np.array([0.9, -0.3]), np.array([1.0, 3.0])


@pytest.fixture(scope="module")
def simulated():
    rng = np.random.default_rng(0)
    regimes, signals = np.zeros((8000, 2), dtype=int), rng.normal(size=(8000, 2))
    for t, chance in enumerate(rng.random((7999, 2)), start=1):
        regimes[t] = chance < TO_NOISY[:, *regimes[t - 1]]
        signals[t] = FEEDBACK[regimes[t]] * signals[t - 1] + NOISE[regimes[t]] * signals[t]
    return signals, regimes


@pytest.fixture(scope="module")
def model(simulated):
    return fit_coupled_hmm(simulated[0][:4000], order=1)


def held_out_gain(signals, **options):
    """Nats a sample by which coupling predicts the second half better than separate chains."""
    half = len(signals) // 2
    coupled, separate = (
        RegimeFilter(fit_coupled_hmm(signals[:half], coupled=each, **options)).push(signals)
        for each in (True, False)
    )
    return np.mean(coupled.log_predictive[half:] - separate.log_predictive[half:])


def test_a_simulated_coupling_is_recovered(simulated, model):
    signals, regimes = simulated
    assert_allclose(model.transitions[..., 1], TO_NOISY, atol=0.08)
    assert_allclose(model.coefficients[..., 1], [FEEDBACK] * 2, atol=0.06)
    assert_allclose(model.noise_variance, [NOISE**2] * 2, rtol=0.12)
    assert model.coupling[1] > 0.03 > 0.003 > model.coupling[0]
    assert np.mean(RegimeFilter(model).push(signals).probabilities.argmax(-1) == regimes) > 0.9
    assert held_out_gain(signals, order=1) > 0.02


def test_the_filter_equals_a_sum_over_every_path(simulated, model):
    x = simulated[0][:5] - model.centre
    means = model.coefficients[..., 0] + model.coefficients[..., 1] * x[:-1, :, None]
    density = norm(means, np.sqrt(model.noise_variance)).pdf(x[1:, :, None])
    last = np.zeros((2, 2))
    for path in itertools.product(np.ndindex(2, 2), repeat=5):
        weight = model.occupancy[path[0]]
        for t, c in np.ndindex(4, 2):
            regime = path[t + 1][c]
            weight *= model.transitions[c, *path[t], regime] * density[t, c, regime]
        last[path[-1]] += weight
    regimes = RegimeFilter(model).push(simulated[0][:5])
    assert_allclose(regimes.joint[-1], last / last.sum())
    assert_allclose(regimes.log_predictive.sum(), np.log(last.sum()))


def test_the_filter_rides_out_gaps_and_spikes_in_any_chunks(simulated, model, rng):
    signals = simulated[0][:300].copy()
    signals[50:80, 0], signals[120], signals[200] = np.nan, np.inf, 1e9
    whole = RegimeFilter(model).push(signals).joint
    parts = in_chunks(RegimeFilter(model).push, signals, rng)
    assert_allclose(np.concatenate([part.joint for part in parts]), whole)
    assert_allclose(whole.sum(axis=(1, 2)), 1)


def test_on_real_signals_coupling_predicts_as_separate_chains_do(heart_and_breath):
    assert held_out_gain(heart_and_breath) == pytest.approx(0.001, abs=0.001)
    assert held_out_gain(heart_and_breath, n_states=3) == pytest.approx(-0.007, abs=0.002)


def test_a_flat_signal_is_refused(simulated):
    with pytest.raises(InputError, match="flat"):
        fit_coupled_hmm(simulated[0] * [1, 0])
