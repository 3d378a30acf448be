import numpy as np
import pytest
from numpy.testing import assert_allclose

from monitor import InputError, fit_harmonics, frequency_posterior, harmonic_evidence
from monitor.bayes.frequency_search import frequency_posteriors
from tests.bayes.signals import coverage, from_poles, simulate_ar


def sine(frequency, n=500, rate=100, phase=0.4):
    return np.sin(2 * np.pi * frequency * np.arange(n) / rate + phase)


def direct_evidence(signal, rate, frequency):
    time = np.flatnonzero(np.isfinite(signal))
    signal, angle = signal[time], 2 * np.pi * frequency * time / rate
    columns = [np.cos(angle)] if frequency % (rate / 2) == 0 else [np.cos(angle), np.sin(angle)]
    residual, g = np.linalg.lstsq(np.transpose(columns), signal)[1][0], len(signal)
    shrunk = residual + (signal @ signal - residual) / (1 + g)
    return -len(columns) / 2 * np.log(1 + g) - g / 2 * np.log(shrunk)


@pytest.mark.parametrize("missing", [0, 20])
@pytest.mark.parametrize(
    "frequencies",
    [np.linspace(0, 5, 201), np.geomspace(1e-6, 4.9, 90), [5, 4.999999, 10, 7.3, -1, 0]],
)
def test_the_evidence_is_exact_on_any_grid(frequencies, missing, rng):
    signal = 0.5 + sine(1, 101, 10) + rng.normal(size=101)
    signal[30 : 30 + missing] = np.nan
    expected = [direct_evidence(signal, 10, frequency) for frequency in frequencies]
    assert_allclose(harmonic_evidence(signal, 10, frequencies), expected, atol=1e-7, rtol=0)


def test_the_papers_sine_is_located_in_nine_runs_of_ten(rng):
    grid, shares = np.linspace(0, 5, 1001), []
    for _ in range(200):
        posterior = np.exp(harmonic_evidence(sine(1, 100, 10) + rng.normal(size=100), 10, grid))
        shares.append(posterior[abs(grid - 1) <= 0.1].sum() / posterior.sum())
    assert np.mean(np.array(shares) >= 0.95) >= 0.9


def test_amplitudes_are_recovered_with_only_a_cosine_at_zero(rng):
    signal = 3 + 2 * sine(7, phase=0) + rng.normal(size=500)
    assert_allclose(fit_harmonics(signal, 100, [0, 7]).mean, [3, 0, 2], atol=0.2)


@pytest.mark.parametrize("amplitude", [1, 10])
def test_the_error_bar_covers_in_coloured_noise(amplitude, rng):
    truths, noise = rng.uniform(12, 15, 150), simulate_ar([0.9], (500, 150)).T
    found = frequency_posteriors(amplitude * sine(truths[:, None]) + noise, 100, (11, 16))
    assert 0.9 < coverage(found.interval(), truths) < 1
    assert 0.75 < np.std((found.mean - truths) / found.std) < 1.2
    assert np.median(found.amplitude) == pytest.approx(amplitude, rel=0.05)


@pytest.mark.parametrize("band", [(11, 16), (0, 50)])
def test_a_window_has_the_same_posterior_alone_as_among_others(band):
    windows = simulate_ar([0.9], (500, 12)).T + np.geomspace(0.01, 1e4, 12)[:, None] * sine(13)
    windows[1], windows[2], windows[9, 50:90] = 0.1, np.nan, np.inf
    together = frequency_posteriors(windows, 100, band)
    assert np.isnan(together.mean[1:3]).all()
    for row in (0, *range(3, 12)):
        alone, among = frequency_posterior(windows[row], 100, band), together[row]
        for name in ("mean", "std", "amplitude", "log_odds"):
            assert getattr(among, name) == pytest.approx(getattr(alone, name), rel=1e-5)
        assert_allclose(among.interval(), alone.interval(), rtol=1e-7)


def test_the_posterior_equals_numerical_integration(rng):
    signal, grid = sine(13) + rng.normal(size=500), np.linspace(11, 16, 20_001)
    signal -= signal.mean()
    odds = np.exp(harmonic_evidence(signal, 100, grid) + 250 * np.log(signal @ signal))
    found = frequency_posterior(signal, 100, (11, 16), whitening_order=0)
    quantiles = np.interp([0.025, 0.975], odds.cumsum() / odds.sum(), grid)
    assert_allclose(found.interval(), quantiles, atol=0.002)
    assert found.log_odds <= np.log(odds.mean()) + 0.01  # a loud band can only lower it


def test_noise_alone_gives_evidence_against_a_harmonic():
    odds = frequency_posteriors(simulate_ar([1.2, -0.4], (500, 100)).T, 100, (11, 16)).log_odds
    assert np.median(odds) < -2
    assert max(odds) < 3


@pytest.mark.parametrize("band", [(11, 16), (0, 50)])
def test_a_broad_hump_that_whitening_leaves_is_seldom_a_harmonic(band):
    humps = simulate_ar(from_poles([0.8, 0.8], [0.135, 0.35]), (500, 100)).T
    assert np.mean(frequency_posteriors(humps, 100, band).log_odds > 3) <= 0.05


@pytest.mark.parametrize("place", [0, 1, 250, 499])
def test_a_spike_is_no_harmonic(place, rng):
    signal = rng.normal(size=500)
    signal[place] = 2e9
    assert frequency_posterior(signal, 100, (0, 50)).log_odds < 0


@pytest.mark.parametrize("amplitude", [10, 1000])
def test_a_sine_added_to_real_eeg_is_found_however_strong(night, amplitude):
    windows = night[0][:2_400_000].reshape(-1, 500)[::48] + amplitude * sine(13)
    found = frequency_posteriors(windows, 100, (11, 16))
    assert np.mean((abs(found.peak - 13) < 0.2) & (found.log_odds > 3)) >= 0.95


def test_strong_mains_is_found_across_a_gap_and_an_offset():
    signal = 5e4 + 300 * sine(60, 1000, 250) + simulate_ar([0.9], 1000)
    signal[100:200] = np.nan
    found = frequency_posterior(signal, 250, (45, 65))
    assert (found.mean, found.amplitude) == pytest.approx((60, 300), rel=0.01)


def test_a_flat_or_mostly_missing_signal_has_no_posterior():
    assert frequency_posterior(np.full(500, 0.1), 100, (1, 5)) is None
    assert frequency_posterior(np.r_[sine(3, 200), np.full(300, np.nan)], 100, (1, 5)) is None


def test_mistakes_are_named():
    with pytest.raises(InputError, match="within 0 to 50 Hz"):
        frequency_posterior(sine(3), 100, (55, 65))
    with pytest.raises(InputError, match=r"give \(low, high\)"):
        frequency_posterior(sine(3), 100, 3)
    with pytest.raises(InputError, match="one channel"):
        harmonic_evidence(np.ones((9, 2)), 100, [1])
