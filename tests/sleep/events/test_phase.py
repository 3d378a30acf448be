"""The predicted phase of the slow wave, against SciPy's filter run both ways."""

import numpy as np
import pytest
from scipy import signal

from monitor.errors import InputError
from monitor.sleep.events.phase import PhasePredictor
from tests.nights import eeg

LEAD_S = 0.05


def deep_sleep(seconds, rate, seed=0):
    """Gaussian, with a broad peak near 1 Hz."""
    peak = signal.butter(1, (0.7, 1.2), "band", fs=rate, output="sos")
    slow = signal.sosfilt(peak, np.random.default_rng(seed).normal(size=seconds * rate))
    return 40 * slow / slow.std() + 0.5 * eeg(seconds, rate, seed=seed + 1)[:, 0]


def truth(samples, rate):
    band = signal.butter(2, (0.5, 2), "band", fs=rate, output="sos")
    return signal.hilbert(signal.sosfiltfilt(band, samples))


@pytest.mark.parametrize("rate", [100, 500])
def test_any_target_is_met_without_bias_whatever_the_offset_and_hum(rate):
    samples = deep_sleep(600, rate)
    hum = 30 * np.sin(2 * np.pi * 49.9 * np.arange(len(samples)) / rate)
    forecast = PhasePredictor(rate, LEAD_S).push((samples + 50_000 + hum)[: -5 * rate])
    actual = truth(samples, rate)[forecast.index + round(LEAD_S * rate)]
    for target in (0, 90, 180, -45):
        errors = np.angle(actual[forecast.reaching(target)] * np.exp(-1j * np.radians(target)))
        assert len(errors) > 120
        assert np.mean(abs(errors) < np.pi / 4) > 0.88
        assert abs(np.angle(np.exp(1j * errors).mean(), deg=True)) < 6


@pytest.mark.parametrize("lead_s", [0, 0.2])
def test_the_stated_uncertainty_is_the_real_one(lead_s):
    samples = deep_sleep(900, 100, seed=2)
    forecast = PhasePredictor(100, lead_s).push(samples[:-500])
    errors = (truth(samples, 100)[forecast.index + round(lead_s * 100)] - forecast.mean)[3000:]
    variance = forecast.variance[3000:].mean()
    assert np.mean(abs(errors) ** 2) == pytest.approx(variance, rel=0.15)
    assert abs(np.mean(errors**2) - forecast.pseudo_variance[3000:].mean()) < 0.15 * variance


@pytest.mark.parametrize("rate", [128, 256])
def test_no_later_sample_changes_a_decision(rate):
    samples, random = deep_sleep(60, rate), np.random.default_rng(3)
    whole = PhasePredictor(rate, LEAD_S).push(samples)
    decided = whole.index[whole.reaching(0)]
    assert len(decided) > 5
    for last in decided:
        altered = np.append(samples[: last + 1], random.normal(0, 300, 5 * rate))
        for given in (altered, samples[: last + 1]):
            other = PhasePredictor(rate, LEAD_S).push(given)
            again = other.index[other.reaching(0)]
            assert again[again <= last].tolist() == decided[decided <= last].tolist()


def test_chunk_sizes_change_nothing():
    samples = deep_sleep(40, 250)
    samples[7000:7010] = np.nan
    whole, predictor = PhasePredictor(250, LEAD_S).push(samples), PhasePredictor(250, LEAD_S)
    cuts = np.sort(np.random.default_rng(4).integers(0, len(samples), 1500))
    parts = [predictor.push(part) for part in np.split(samples, cuts)]
    np.testing.assert_array_equal(np.concatenate([part.mean for part in parts]), whole.mean)
    decided = np.concatenate([part.index[part.reaching(0)] for part in parts])
    assert decided.tolist() == whole.index[whole.reaching(0)].tolist() != []


def test_nothing_is_decided_at_first_after_a_gap_or_on_a_flat_line():
    samples = deep_sleep(120, 100)
    samples[5000:5050], samples[8000:] = np.nan, 12.0
    forecast = PhasePredictor(100, LEAD_S).push(samples)
    decided_s = np.concatenate([forecast.index[forecast.reaching(t)] for t in (0, 90, 180)]) / 100
    for start_s, end_s in ((0, 20), (50, 53.5), (83, 120)):
        assert not np.any((start_s <= decided_s) & (decided_s < end_s))
    assert np.any((decided_s > 53.5) & (decided_s < 60))


def test_an_impossible_lead_or_rate_is_refused():
    with pytest.raises(InputError, match="0 to 1 s ahead, not 2 s"):
        PhasePredictor(100, 2)
    with pytest.raises(InputError, match="20 Hz or more, not 5 Hz"):
        PhasePredictor(5, 0.05)
