"""Each detector on noise with known events, and the parts that they share."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy import signal

from monitor.sleep.events.arousals import ArousalDetector
from monitor.sleep.events.buffers import RunningMedian
from monitor.sleep.events.eye_movements import EyeMovementDetector
from monitor.sleep.events.filters import BandPowers
from monitor.sleep.events.slow_waves import SlowWaveDetector
from monitor.sleep.events.spindles import SpindleDetector
from tests.nights import background

RATE = 100
ONSETS_S = np.arange(40, 600, 40) + 0.37
HIGHPASS = signal.butter(2, 0.1, "high", fs=RATE, output="sos")


def with_waves(wave, noise_uv=12, onsets_s=ONSETS_S, seed=0):
    samples = background(onsets_s[-1] + 40, RATE, seed=seed)[:, 0] * noise_uv / 25
    for first in np.rint(onsets_s * RATE).astype(int):
        samples[first : first + len(wave)] += wave
    return samples


def burst(frequency_hz, length_s, height_uv, taper=0.6):
    time_s = np.arange(round(length_s * RATE)) / RATE
    window = signal.windows.tukey(len(time_s), taper)
    return height_uv * window * np.sin(2 * np.pi * frequency_hz * time_s)


def saccade(size_uv, rise_s=0.1):
    time_s = np.arange(6 * RATE) / RATE
    return size_uv * np.minimum(time_s / rise_s, 1) * np.exp(-time_s)


class OneChannelArousals:
    def __init__(self):
        self._detector = ArousalDetector(("C4",))

    def push(self, samples, good=None):
        return self._detector.push(samples[:, None], None if good is None else good[:, None])


SPINDLE, K_COMPLEX, ALPHA = burst(13.2, 1.2, 20), burst(0.8, 1.25, -70, 0), burst(9.5, 6, 20, 0.1)
CASES = {
    "spindle": (SpindleDetector, SPINDLE),
    "slow_wave": (SlowWaveDetector, K_COMPLEX),
    "arousal": (OneChannelArousals, ALPHA),
    "eye_movement": (lambda: EyeMovementDetector(RATE), saccade(-160)),
}


def column(events, name):
    return np.array([getattr(event, name) for event in events])


@pytest.mark.parametrize("kind", CASES)
def test_each_event_is_found_once_and_noise_gives_none(kind):
    make, wave = CASES[kind]
    events = make().push(with_waves(wave))
    assert {event.type for event in events} == {kind}
    np.testing.assert_allclose(column(events, "onset_s"), ONSETS_S, atol=0.7)
    assert make().push(with_waves(0 * wave)) == make().push(np.zeros(6000)) == []


@pytest.mark.parametrize("kind", CASES)
def test_an_event_comes_at_its_stated_time_for_any_chunk_sizes(kind):
    make, wave = CASES[kind]
    samples = with_waves(wave)[: 180 * RATE]
    samples[6000:6123] = np.nan
    good = np.arange(180) != 100
    untouched, detector, events, start = samples.copy(), make(), [], 0
    for stop in np.sort([*np.random.default_rng(1).integers(0, len(samples), 600), len(samples)]):
        for event in detector.push(samples[start:stop], good[start // RATE : stop // RATE]):
            assert start < event.time_s * RATE <= stop
            events.append(astuple(event))
        start = stop
    assert len(events) == 4
    assert events == [astuple(event) for event in make().push(samples, good)]
    np.testing.assert_array_equal(samples, untouched)


@pytest.mark.parametrize("kind", CASES)
def test_bad_seconds_give_no_events_and_spoil_no_others(kind):
    make, wave = CASES[kind]
    samples = with_waves(wave)
    good = np.ones(len(samples) // RATE, bool)
    good[100:300], good[400:406] = False, False
    samples[100 * RATE : 300 * RATE] *= 0.01
    kept_s = ONSETS_S[good[ONSETS_S.astype(int)]]
    np.testing.assert_allclose(column(make().push(samples, good), "onset_s"), kept_s, atol=0.7)


def test_a_spindle_is_measured_and_its_interval_covers_its_frequency():
    onsets_s = np.arange(20, 1220, 6.0)
    events = SpindleDetector().push(with_waves(SPINDLE, onsets_s=onsets_s))
    low, high = column(events, "frequency_low_hz"), column(events, "frequency_high_hz")
    assert np.mean((low <= 13.2) & (high >= 13.2)) > 0.9
    assert np.median(high - low) < 0.5
    assert np.median(column(events, "amplitude_uv")) == pytest.approx(40, rel=0.15)
    assert np.median(column(events, "duration_s")) == pytest.approx(1.1, abs=0.15)
    assert np.mean(column(events, "peak_s") - onsets_s) == pytest.approx(0.6, abs=0.03)


def test_a_spindle_is_known_to_be_in_progress_soon_after_its_start():
    detector = SpindleDetector()
    detector.push(with_waves(burst(13, 1, 20, 0.1)))
    starts_s = np.array([time_s for time_s, on in detector.changes if on])
    waits_s = starts_s[np.searchsorted(starts_s, ONSETS_S)] - ONSETS_S
    assert waits_s.max() < 0.4  # resampling may add 0.1 s
    assert not detector.in_progress


def test_a_spindles_phase_is_that_of_the_slow_wave_before_the_high_pass():
    samples = with_waves(SPINDLE)
    samples += 60 * np.cos(2 * np.pi * 0.77 * np.arange(len(samples)) / RATE)
    band = signal.butter(2, (0.5, 2), "band", fs=RATE, output="sos")
    truth = signal.hilbert(signal.sosfiltfilt(band, samples))
    events = SpindleDetector(0.1).push(signal.sosfilt(HIGHPASS, samples))
    found = np.exp(1j * np.radians(column(events, "slow_wave_phase_deg")))
    at_peaks = truth[np.rint(column(events, "peak_s") * RATE).astype(int)]
    assert len(events) == len(ONSETS_S)
    assert abs(np.angle(found / at_peaks, deg=True)).max() < 2


@pytest.mark.parametrize(
    "wave",
    [burst(10, 1.5, 40), burst(13, 0.15, 40), burst(13, 6, 20), K_COMPLEX * 2],
    ids=["alpha", "too short", "too long", "K-complex"],
)
def test_other_waves_are_not_spindles(wave):
    assert SpindleDetector().push(with_waves(wave)) == []


def test_a_slow_wave_is_measured_where_it_was_before_the_high_pass():
    samples = -60 * np.sin(2 * np.pi * 0.8 * np.arange(100 * RATE) / RATE)
    events = SlowWaveDetector(0.1).push(signal.sosfilt(HIGHPASS, samples))[20:]
    assert len(events) > 50
    np.testing.assert_allclose(column(events, "trough_s") % 1.25, 1.25 / 4, atol=0.01)
    np.testing.assert_allclose(column(events, "peak_s") % 1.25, 1.25 * 3 / 4, atol=0.01)
    np.testing.assert_allclose(column(events, "amplitude_uv"), 120, rtol=0.03)
    np.testing.assert_allclose(column(events, "slope_uv_per_s"), 60 / (1.25 / 4), rtol=0.03)
    assert SlowWaveDetector().push(samples / 2) == []


@pytest.mark.parametrize(
    ("wave", "count"),
    [
        (burst(25, 4, 15, 0.1), len(ONSETS_S)),
        (burst(6, 6, 30, 0.1), len(ONSETS_S)),
        (burst(9.5, 1.5, 20, 0.1), 0),
        (burst(13, 4, 20), 0),
        (np.tile(K_COMPLEX, 4), 0),
        (np.concatenate([ALPHA, np.zeros(5 * RATE), ALPHA]), len(ONSETS_S)),
    ],
    ids=["fast", "theta", "under 3 s", "spindles", "slow waves", "second one within 10 s"],
)
def test_an_arousal_follows_the_aasm_rule(wave, count):
    assert len(OneChannelArousals().push(with_waves(wave))) == count


@pytest.mark.parametrize("rate", [20, 62.5, 100])
def test_an_eye_movement_is_measured_at_any_rate(rate):
    samples = with_waves(saccade(-160), noise_uv=5)
    samples = np.interp(np.arange(0, len(samples), RATE / rate), np.arange(len(samples)), samples)
    events = EyeMovementDetector(rate).push(samples)
    np.testing.assert_allclose(column(events, "onset_s"), ONSETS_S, atol=0.15)
    np.testing.assert_allclose(column(events, "amplitude_uv"), 145, rtol=0.2)
    assert (column(events, "slope_uv_per_s") < -250).all()


@pytest.mark.parametrize("size_uv", [-120, 500])
def test_an_electrodes_pop_is_no_eye_movement_but_a_quick_saccade_is(size_uv):
    pops, quick = (with_waves(saccade(size_uv, rise_s), noise_uv=5) for rise_s in (0.01, 0.04))
    assert EyeMovementDetector(RATE).push(pops) == []
    assert len(EyeMovementDetector(RATE).push(quick)) == len(ONSETS_S)


def test_slow_eye_movements_and_slow_waves_are_not_rapid():
    for wave in (saccade(160, rise_s=0.9), burst(0.8, 1.25, -50, 1)):
        assert EyeMovementDetector(RATE).push(with_waves(wave, noise_uv=8)) == []


def test_band_powers_are_those_of_scipys_butterworth():
    samples = background(10, RATE)[:, 0]
    band = signal.sosfilt(signal.butter(2, (11, 16), "band", fs=RATE, output="sos"), samples)
    powers = BandPowers([(11, 16)], RATE, 5).push(samples)
    np.testing.assert_allclose(powers[0], np.square(band).reshape(-1, 5).mean(axis=1))


def test_the_running_median_is_numpys_and_skips_missing_values():
    random = np.random.default_rng(5)
    values = np.where(random.random(400) < 0.1, np.nan, random.integers(0, 30, 400))
    seen = [values[: end + 1][~np.isnan(values[: end + 1])] for end in range(len(values))]
    expected = [np.median(part[-20:]) if len(part) >= 4 else np.nan for part in seen]
    np.testing.assert_array_equal(RunningMedian(20, 4).push(values), expected)
