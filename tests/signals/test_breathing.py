import numpy as np
import pytest

from monitor.signals.breathing import breathing_rate


def belt(per_minute, rate, random, noise=0.5):
    time_s = np.arange(30 * rate) / rate
    wave = np.sin(2 * np.pi * per_minute / 60 * time_s + random.uniform(0, 7))
    return wave + noise * random.standard_normal(len(time_s))


def test_the_interval_covers_a_steady_rate_as_stated():
    random = np.random.default_rng(0)
    truths = random.uniform(10, 30, 150)
    found = [breathing_rate(belt(truth, 2, random), 2) for truth in truths]
    covered = [rate.low <= truth <= rate.high for rate, truth in zip(found, truths, strict=True)]
    assert 0.89 <= np.mean(covered) <= 0.995


@pytest.mark.parametrize("rate", [1, 10, 100])
def test_offset_drift_and_a_short_gap_do_not_move_the_rate(rate):
    signal = belt(14, rate, np.random.default_rng(1), 0.1) + np.linspace(500, 530, 30 * rate)
    signal[10 * rate : 13 * rate] = np.nan
    assert breathing_rate(signal, rate).per_minute == pytest.approx(14, abs=0.3)


def test_a_belt_that_shows_no_breath_has_no_rate():
    random = np.random.default_rng(2)
    assert not any(breathing_rate(random.standard_normal(300), 10) for _ in range(30))
    assert breathing_rate(belt(47, 10, random, 0.05), 10) is None  # a slow pulse
    for signal in (np.ones(300), np.full(300, np.nan), np.empty(0), belt(14, 10, random)[:50]):
        assert breathing_rate(signal, 10) is None
