import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal
from statsmodels.tsa.api import VAR

from monitor import InputError, SlidingMultichannelAR, fit_linear, fit_multichannel
from tests.bayes.signals import coverage, in_chunks, simulate_ar


def driven_pair(n, seed=0):
    """Simulated: the first signal drives the second, with a delay of one sample."""
    source, noise = simulate_ar([0.9, -0.5], n, seed), simulate_ar([], n, seed + 1)
    return np.column_stack([source, noise + 0.5 * np.roll(source, 1)])


@pytest.mark.parametrize("trend", ["c", "n"])
def test_the_fit_equals_statsmodels(trend, rng):
    signals = simulate_ar([0.7], (5000, 3)) @ rng.normal(size=(3, 3)) + 4
    fit = fit_multichannel(signals, 4, intercept=trend == "c")
    reference = VAR(signals).fit(4, trend=trend)
    shrink = (fit.dof - 4) / fit.dof
    assert_allclose(fit.mean, reference.coefs, atol=1e-10)
    assert_allclose(fit.noise_covariance * shrink, reference.sigma_u)
    assert_allclose(fit.std.mT.reshape(12, 3) * np.sqrt(shrink), reference.stderr[-12:])
    expected = [[reference.test_causality(i, j).test_statistic for j in range(3)] for i in range(3)]
    assert_allclose(fit.influence().f_statistic, expected)


@pytest.mark.parametrize(("n_channels", "order"), [(3, 5), (4, 4), (8, 6), (16, 1)])
def test_wide_models_equal_statsmodels(n_channels, order, rng):
    signals = rng.normal(size=(400, n_channels))
    fit = SlidingMultichannelAR(n_channels, order, 300, 20).push(signals)[-1]
    reference = VAR(signals[100:]).fit(order)
    assert_allclose(fit.mean, reference.coefs, atol=1e-10)
    assert_allclose(fit.residual, reference.resid.T @ reference.resid, atol=1e-9)


def test_one_channel_is_the_linear_model():
    samples = simulate_ar([0.7], 40)
    fit = fit_multichannel(samples[:, None], 1, intercept=False)
    assert_allclose(
        np.ravel(fit.interval()), np.ravel(fit_linear(samples[:-1, None], samples[1:]).interval())
    )


@pytest.mark.parametrize("hop", [1, 7, 49, 98, 99, 130])
def test_sliding_equals_refitting_whatever_the_chunks_spikes_and_gaps(hop, rng):
    signals = driven_pair(600)
    signals[120, 0], signals[300:303, 1] = 2e9, np.nan
    whole = SlidingMultichannelAR(2, 2, 100, hop).push(signals)
    parts = in_chunks(SlidingMultichannelAR(2, 2, 100, hop).push, signals, rng)
    assert_array_equal(np.concatenate([part.std for part in parts]), whole.std)
    assert_array_equal(np.concatenate([part.end for part in parts]), np.arange(100, 601, hop))
    for fit in whole[whole.end > 220][::-3]:
        window = signals[fit.end - 100 : fit.end]
        expected = fit_linear(np.c_[window[1:-1], window[:-2], np.ones(98)], window[2:, 1])
        assert_allclose(fit.mean[:, 1].ravel(), expected.mean[:4], atol=1e-10)


def test_influence_has_a_direction_and_its_interval_holds_the_truth():
    fit = fit_multichannel(driven_pair(2000), 2)
    influence, (low, high) = fit.influence(), fit.influence_interval()
    assert influence.log_odds[1, 0] > 50 and influence.log_odds[0, 1] < -3
    assert influence.p_value[1, 0] < 1e-9 < 0.01 < influence.p_value[0, 1]
    assert (
        low[1, 0]
        < fit_multichannel(driven_pair(200_000), 2).influence().strength[1, 0]
        < high[1, 0]
    )


def test_the_cross_spectrum_and_coherence_match_welch():
    signals = driven_pair(200_000)
    fit = fit_multichannel(signals, 2)
    frequencies, expected = signal.csd(*signals.T, fs=100, nperseg=64, detrend=False)
    assert_allclose(fit.cross_spectrum(frequencies, 100)[1:-1, 1, 0], expected[1:-1], rtol=0.15)
    expected = signal.coherence(*signals.T, fs=100, nperseg=64, detrend=False)[1]
    assert_allclose(fit.coherence(frequencies, 100)[:, 0, 1], expected, atol=0.03)


def test_intervals_and_the_coherence_band_cover_as_stated():
    fits = SlidingMultichannelAR(2, 2, 300, 300).push(driven_pair(90_000))
    truth = np.array([[[0.9, 0], [0.5, 0]], [[-0.5, 0], [0, 0]]])
    drive = abs(signal.freqz(0.5, [1, -0.9, 0.5], [5.0, 15.0], fs=100)[1]) ** 2
    band = np.array(fits.coherence_band([5, 15], 100))[..., 0, 1]
    assert coverage(fits.interval(), truth) == pytest.approx(0.95, abs=0.02)
    assert coverage(band, drive / (1 + drive)) == pytest.approx(0.95, abs=0.03)


def test_breathing_drives_heart_rate_and_not_the_reverse(heart_and_breath):
    signals = heart_and_breath[2350:3550]
    influence = fit_multichannel(signals - signals.mean(axis=0), 6, intercept=False).influence()
    assert_allclose(influence.f_statistic[[0, 1], [1, 0]], [8.2, 0.4], atol=0.05)
    assert influence.log_odds[0, 1] > 0 > influence.log_odds[1, 0]


@pytest.mark.parametrize("dead", [0, 3.3, np.nan])
def test_a_dead_channel_makes_the_fit_invalid(dead):
    fit = fit_multichannel(np.c_[driven_pair(200), np.full(200, dead)], 2)
    figures = [fit.std, fit.coherence_band([1], 10), fit.influence().log_odds]
    assert not fit.valid
    assert all(np.isnan(figure).all() for figure in [*figures, fit.influence_interval()])


def test_too_short_a_signal_is_refused():
    with pytest.raises(InputError, match="at least 23"):
        fit_multichannel(driven_pair(20), 6)
