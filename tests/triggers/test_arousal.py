import numpy as np
import pytest
from scipy import signal

from monitor.protocol import SENSITIVITIES
from monitor.simulator.night import SimulatedNight
from monitor.triggers.arousal import ALPHA, CHIN, FAST, MISSING, ChinArousals, EegArousals

TIME = np.arange(400) / 100
BURSTS = {
    ALPHA: 25 * np.sin(2 * np.pi * 9.5 * TIME),
    FAST: np.diff(np.random.default_rng(0).normal(0, 5, 401)),
}


def sleep(stage, seconds=120):
    """Three EEG channels, EOG, chin EMG and ECG."""
    return next(SimulatedNight(seconds, rate=100, stages=[stage]).batches(1e9)).chunks[0].samples


def flagged(detector, samples, sensitivity="normal"):
    verdicts = detector.push(samples)
    signs = verdicts.signs[:, 0, SENSITIVITIES.index(sensitivity)]
    return verdicts.end[signs > 0] / 100, signs[signs > 0]


@pytest.mark.parametrize("stage", ["N2", "N3", "REM"])
@pytest.mark.parametrize("sign", BURSTS)
@pytest.mark.parametrize("gain", [1e-3, 1, 50])
def test_a_burst_is_found_within_two_seconds_at_any_gain(stage, sign, gain):
    eeg = sleep(stage)[:, 1:2]
    eeg[6000:6400, 0] += BURSTS[sign]
    time_s, signs = flagged(EegArousals(1), gain * eeg)
    assert 60 < time_s[0] <= 62
    assert signs[0] == sign
    assert time_s[-1] < 66


@pytest.mark.parametrize("stage", ["N2", "N3"])
def test_spindles_k_complexes_and_slow_waves_are_no_arousal(stage):
    samples = sleep(stage, 900)
    moving = np.flatnonzero(abs(samples[:, 4]) > 50) / 100
    time_s, _ = flagged(EegArousals(1), samples[:, 1:2])
    assert [t for t in time_s if not (abs(moving - t) < 3).any()] == []


def test_a_higher_sensitivity_finds_all_that_a_lower_does_and_shorter_alpha_too():
    eeg = sleep("N3", 400)[:, 1:2]
    for first, count in zip(range(3000, 40000, 1000), range(40, 400, 10), strict=False):
        eeg[first : first + count, 0] += 1.2 * BURSTS[ALPHA][:count] * np.hanning(count)
    low, normal, high = ({*flagged(EegArousals(1), eeg, each)[0] // 10} for each in SENSITIVITIES)
    assert set() < low < normal < high


def test_muscle_is_found_behind_a_recorders_low_pass():
    eeg = sleep("N2")[:, 1:2]
    eeg[6000:6400, 0] += np.random.default_rng(0).normal(0, 20, 400)
    filtered = signal.sosfilt(signal.butter(8, 28, fs=100, output="sos"), eeg, axis=0)
    assert 60 < flagged(EegArousals(1), filtered.round(1))[0][0] <= 62


def test_a_missing_sample_is_reported_at_once():
    eeg = sleep("N2")[:, :1]
    eeg[3010] = np.nan
    time_s, signs = flagged(EegArousals(1), eeg)
    assert (time_s.tolist(), signs.tolist()) == ([30.25], [MISSING])


def test_a_tense_chin_is_an_arousal_but_heartbeats_and_twitches_are_not():
    samples = sleep("REM")
    chin = samples[:, 4:5] + 0.1 * samples[:, 5:]
    tension = np.random.default_rng(1).normal(0, 30, (300, 1))
    chin[3000:3030] += tension[:30]
    chin[6000:6300] += tension
    time_s, signs = flagged(ChinArousals(1, 100), chin)
    assert 60 < time_s[0] <= 61.5
    assert set(signs) == {CHIN}


@pytest.mark.parametrize("make", [EegArousals, lambda count: ChinArousals(count, 100)])
def test_verdicts_do_not_depend_on_the_chunks_or_on_a_dead_neighbour(make):
    samples = sleep("W", 90)[:, [1, 4, 0]]
    samples[5000:5400] *= 5
    samples[2000:2050, 0] = np.nan
    samples[:, 2] = 0
    whole = make(2).push(samples[:, :2])
    detector, cuts = make(3), np.sort(np.random.default_rng(2).integers(0, 9000, 200))
    parts = [detector.push(part) for part in np.split(samples, [0, *cuts])]
    assert whole.signs.any()
    np.testing.assert_array_equal(np.concatenate([p.signs for p in parts])[:, :2], whole.signs)
    np.testing.assert_array_equal(np.concatenate([p.end for p in parts]), whole.end)
