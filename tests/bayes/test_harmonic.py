import numpy as np
import pytest
from numpy.testing import assert_allclose

from monitor import InputError, fit_harmonics, frequency_posterior, harmonic_evidence
from tests.bayes.signals import coverage, simulate_ar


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
    signals = [amplitude * sine(truth) + each for truth, each in zip(truths, noise, strict=True)]
    found = [frequency_posterior(signal, 100, (11, 16)) for signal in signals]
    assert 0.9 < coverage(np.transpose([each.interval() for each in found]), truths) < 1
    errors = [(each.mean - truth) / each.std for each, truth in zip(found, truths, strict=True)]
    assert 0.75 < np.std(errors) < 1.2
    assert np.median([each.amplitude for each in found]) == pytest.approx(amplitude, rel=0.05)


def test_noise_alone_gives_evidence_against_a_harmonic():
    odds = [
        frequency_posterior(noise, 100, (11, 16)).log_odds
        for noise in simulate_ar([1.2, -0.4], (500, 100)).T
    ]
    assert np.median(odds) < -2
    assert max(odds) < 3


@pytest.mark.parametrize("amplitude", [10, 1000])
def test_a_sine_added_to_real_eeg_is_found_however_strong(night, amplitude):
    windows = night[0][:2_400_000].reshape(-1, 500)[::48] + amplitude * sine(13)
    found = [frequency_posterior(window, 100, (11, 16)) for window in windows]
    assert np.mean([abs(each.peak - 13) < 0.2 and each.log_odds > 3 for each in found]) >= 0.95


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
    with pytest.raises(InputError, match="one channel"):
        harmonic_evidence(np.ones((9, 2)), 100, [1])
