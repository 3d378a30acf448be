import numpy as np
import pytest
from scipy import signal

from monitor.signals import filters
from monitor.signals.conditioning import Conditioner
from tests.nights import eeg


def conditioner(input_rate, channels=1, rate=100.0, mains=(50, 60)):
    return Conditioner(input_rate, rate, highpass=0.1, mains=mains, remove_jumps=[True] * channels)


def sine(frequency, rate, seconds, delay_s=0.0):
    return np.sin(2 * np.pi * frequency * (np.arange(round(seconds * rate)) / rate - delay_s))


def test_the_high_pass_is_scipys_butterworth():
    numerator, denominator = signal.butter(2, 0.1, "highpass", fs=250)
    assert filters.highpass(0.1, 250) == pytest.approx([*numerator, *denominator[1:]], abs=1e-12)


def test_without_resampling_it_equals_scipy_started_from_the_first_sample():
    samples = np.random.default_rng(0).normal(50_000, 20, (3000, 1))
    output, _ = conditioner(100, mains=()).push(samples)
    sections = signal.butter(2, 0.1, "highpass", fs=100, output="sos")
    np.testing.assert_allclose(output, signal.sosfilt(sections, samples - samples[0], 0), atol=1e-7)


@pytest.mark.parametrize("rate", [93.0, 128, 130, 200, 250.33, 256, 500, 2048])
def test_a_rhythm_keeps_its_size_and_lags_by_the_stated_delay(rate):
    resampler = conditioner(rate, mains=())
    output, _ = resampler.push(sine(12, rate, 60)[:, None])
    assert abs(len(output) - 6000) <= 1
    expected = sine(12, 100, 60, resampler.delay_s)
    np.testing.assert_allclose(output[3000:5900, 0], expected[3000:5900], atol=0.02)


@pytest.mark.parametrize("rate", [93, 100, 110, 128, 250, 1000])
@pytest.mark.parametrize("hum", [50, 60])
def test_mains_and_offset_are_removed(rate, hum):
    output, _ = conditioner(rate).push(50_000 + 1000 * sine(hum, rate, 30)[:, None])
    assert np.abs(output[-500:]).max() < 0.01


def test_a_folded_notch_acts_only_on_the_channel_and_the_time_that_have_the_hum():
    clean = eeg(120, 100, channels=2)
    hummed = clean.copy()
    hummed[3000:6000, 1] += 10 * sine(60.03, 100, 30)
    output, _ = conditioner(100, 2).push(hummed)
    unnotched, _ = conditioner(100, 2, mains=(50,)).push(clean)
    np.testing.assert_allclose(output[100:, 0], unnotched[100:, 0], atol=1e-9)
    np.testing.assert_allclose(output[11_000:], unnotched[11_000:], atol=1e-6)
    hum = np.exp(2j * np.pi * 60.03 / 100 * np.arange(2500))
    assert 2 * abs(np.mean(output[3500:6000, 1] * hum)) < 0.3


@pytest.mark.parametrize("rate", [100, 256])
def test_a_channel_is_conditioned_alike_alone_and_among_many(rate):
    samples = np.random.default_rng(0).normal(500, 20, (2000, 35))
    samples[700:1100:50, ::3] = np.nan
    together = conditioner(rate, 35).push(samples)
    for channel in (0, 17, 33):
        alone = conditioner(rate).push(samples[:, [channel]])
        for one, all_of_them in zip(alone, together, strict=True):
            np.testing.assert_allclose(one[:, 0], all_of_them[:, channel], rtol=1e-9, atol=1e-7)


def test_nothing_above_the_new_nyquist_frequency_comes_through():
    output, _ = conditioner(500).push(1000 * sine(90, 500, 30)[:, None])
    assert np.abs(output[-500:]).max() < 1


@pytest.mark.parametrize("seed", range(5))
def test_chunk_sizes_change_nothing_and_the_input_is_untouched(seed):
    rng = np.random.default_rng(seed)
    rate = rng.choice([100, 128, 250, 512])
    samples = rng.normal(1000, 20, (5000, 19))
    samples[rng.integers(5000, size=5), 0] = np.nan
    samples[2000:2700, 1] = np.inf
    original, cut = samples.copy(), conditioner(rate, 19)
    pieces = [cut.push(piece) for piece in np.split(samples, np.sort(rng.integers(5000, size=200)))]
    for whole, parts in zip(
        conditioner(rate, 19).push(samples), zip(*pieces, strict=True), strict=True
    ):
        np.testing.assert_array_equal(whole, np.concatenate(parts))
    np.testing.assert_array_equal(samples, original)


def test_a_missing_sample_blanks_only_its_own_channel_for_the_filters_length():
    samples = np.random.default_rng(1).normal(0, 20, (2500, 2))
    samples[1000, 0] = np.nan
    output, _ = conditioner(250, 2).push(samples)
    assert np.flatnonzero(np.isnan(output[:, 0])).tolist() == list(range(400, 421))
    assert np.isfinite(output[:, 1]).all()


@pytest.mark.parametrize("fault", [slice(5000, 5001), slice(5000, None)], ids=["spike", "step"])
def test_a_huge_jump_does_not_ring_through_the_high_pass(fault):
    samples = np.random.default_rng(2).normal(0, 20, (10_000, 1))
    samples[fault] += 2e9
    output, _ = conditioner(250).push(samples)
    assert np.abs(output).max() < 150


@pytest.mark.parametrize("offset", [500, -62_000])
@pytest.mark.parametrize("size", [7, 5000])
def test_a_dropout_filled_with_zeros_is_a_gap(offset, size):
    filled, gapped = eeg(20, 250) + offset, eeg(20, 250) + offset
    for dropout in (slice(1000, 1001), slice(2000, 2012), slice(3000, 3240)):
        filled[dropout], gapped[dropout] = 0, np.nan
    each = conditioner(250)
    output = np.concatenate([each.push(filled[at : at + size])[0] for at in range(0, 5000, size)])
    np.testing.assert_allclose(output, conditioner(250).push(gapped)[0], atol=1e-9)


@pytest.mark.parametrize("seconds", [1.2, 3, 10])
def test_lasting_zeros_are_flat_and_the_offset_does_not_ring_after_them(seconds):
    samples, end = eeg(30, 100) + 500, round(100 * (5 + seconds))
    samples[500:end] = 0
    output, _ = conditioner(100).push(samples)
    assert not output[605:end].any() and np.abs(output[end:]).max() < 150


def test_zeros_that_a_signal_passes_through_or_that_are_not_eeg_are_kept():
    rounded = eeg(60, 100).round(-1)
    assert (rounded == 0).mean() > 0.1 and np.isfinite(conditioner(100).push(rounded)[0]).all()
    switch = Conditioner(100, 100, highpass=0.1, mains=(), remove_jumps=[False])
    assert np.isfinite(switch.push(5.0 * (np.arange(1000)[:, None] % 300 < 200))[0]).all()
