import numpy as np
import pytest

from monitor.errors import InputError
from monitor.signals.heartbeats import detect_beats, heart_rate
from monitor.simulator.body import Body

BODY = Body(np.array([0, 2, 3, 4]), np.random.default_rng(0))
TRUTH = BODY.beat_times(0, 120)


def ecg(rate=100):
    return BODY.ecg(np.arange(120 * rate) / rate)


def distances(these, those):
    return np.abs(these[:, None] - those).min(axis=1)


@pytest.mark.parametrize("rate", [64, 100, 500])
@pytest.mark.parametrize("gain", [1, -1e-6])
def test_beats_are_timed_between_samples_at_any_polarity_and_scale(rate, gain):
    beats = detect_beats(gain * (ecg(rate) + 30_000), rate)
    assert distances(beats, TRUTH).max() < 0.003
    assert distances(TRUTH[1:-1], beats).max() < 0.003


def test_noise_and_a_huge_artefact_cost_only_the_beats_beside_them():
    signal = ecg() + 60 * np.random.default_rng(1).standard_normal(12_000)
    signal[6000:6030] += 50_000
    missed = TRUTH[1:-1][distances(TRUTH[1:-1], detect_beats(signal, 100)) > 0.02]
    assert np.all(np.abs(missed - 60.1) < 1)


def test_a_gap_has_no_beats_and_no_heart_rate():
    signal = ecg()
    signal[4000:6000] = np.nan
    beats = detect_beats(signal, 100)
    outside = TRUTH[(np.abs(TRUTH - 50) > 10.5) & (np.abs(TRUTH - 60) < 59)]
    assert distances(outside, beats).max() < 0.003
    assert distances(beats, TRUTH).max() < 0.05
    rates = heart_rate(beats, np.array([20.0, 41, 50, 59, 75]))
    np.testing.assert_allclose(rates, [70, np.nan, np.nan, np.nan, 56], atol=6)


@pytest.mark.parametrize("fill", [0.0, 7.0, np.nan, np.inf, "noise"])
def test_what_is_no_ecg_has_no_heart_rate(fill):
    noise = np.random.default_rng(2).standard_normal(60_000)
    beats = detect_beats(noise if fill == "noise" else np.full(3000, fill), 100)
    assert np.isnan(heart_rate(beats, np.arange(600.0))).all()


def test_a_missed_beat_is_not_read_as_a_slow_heart():
    rates = heart_rate(np.delete(np.arange(0, 30, 0.8), 15), np.arange(2, 28, 0.5))
    np.testing.assert_allclose(rates[np.isfinite(rates)], 75)
    assert 0 < np.isnan(rates).sum() < 7


def test_too_slow_an_ecg_is_refused():
    with pytest.raises(InputError, match="too slow"):
        detect_beats(np.zeros(1000), 20)


def test_beats_of_a_real_arrhythmic_ecg_agree_with_sleepecg():
    import sleepecg
    from scipy.signal import resample_poly

    signal, rate = sleepecg.get_toy_ecg()
    theirs = sleepecg.detect_heartbeats(signal, rate) / rate
    ours = detect_beats(resample_poly(signal, 100, rate), 100)
    assert np.mean(distances(theirs, ours) < 0.1) > 0.97
    assert np.mean(distances(ours, theirs) < 0.1) > 0.93
    assert np.median(distances(theirs, ours)) < 0.002
