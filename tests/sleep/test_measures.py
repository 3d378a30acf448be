import numpy as np
import pytest
import pywt
from scipy import signal

from monitor.bayes.sliding_ar import SlidingAR
from monitor.sleep.staging import measures as m
from monitor.sleep.staging.features import Baselines, scaled_measures, sequence_features


@pytest.fixture(scope="module")
def epochs():
    """Simulated: a slow background and a rhythm at 10 Hz."""
    noise = np.random.default_rng(0).normal(size=(2, 40 * m.WINDOW))
    rhythm = signal.lfilter([1], [1, -1.9 * np.cos(0.2 * np.pi), 0.9], noise[1])
    return (signal.lfilter([8], [1, -0.9], noise[0]) + 2 * rhythm).reshape(-1, m.WINDOW)


def measured(epochs):
    fits = SlidingAR(1, m.AR_ORDER, m.WINDOW, m.WINDOW).push(epochs.reshape(-1, 1))
    return m.measure(epochs, fits.spectrum(m.FREQUENCIES, m.RATE)[:, 0])


def by_definition(epoch):
    def entropy(energy):
        shares = energy / (energy.sum() + 1)
        return -shares @ np.log(shares + 1e-12)

    levels = pywt.wavedec(epoch, "db4", level=5)
    hertz, _, frames = signal.stft(epoch, 100, "hann", 200, 100)
    power = np.mean(abs(frames) ** 2, axis=1)
    shares = power / power.sum()
    return [
        *map(np.var, levels),
        *(entropy(level**2) for level in levels),
        *(shares[(hertz >= low) & (hertz <= high)].sum() for low, high in m.BANDS.values()),
        entropy(power),
        hertz[np.argmax(shares.cumsum() >= 0.95)],
    ]


def test_the_ar_posterior_gives_the_tables_measures(epochs):
    ratios = measured(epochs) / [by_definition(epoch) for epoch in epochs]
    assert np.allclose(ratios[:, m.ENTROPIES], 1, atol=1e-3)
    assert np.allclose(np.median(ratios, axis=0), 1, atol=0.08)


def test_short_drops_bias_no_measure(epochs):
    dropped = epochs.copy()
    for start, length in ((300, 5), (1100, 50), (2000, 30), (2970, 30)):
        dropped[:, start : start + length] = np.nan
    before = dropped.copy()

    ratios = np.median(measured(dropped) / measured(epochs), axis=0)

    assert np.allclose(ratios, 1, atol=0.04)
    assert np.allclose(ratios[m.ENTROPIES], 1, atol=0.003)
    assert np.array_equal(dropped, before, equal_nan=True)


def features(measures):
    return sequence_features(scaled_measures(measures), calibrated=False)


def test_no_uncalibrated_feature_depends_on_gain_or_polarity(epochs):
    assert np.allclose(features(measured(-0.01 * epochs)), features(measured(epochs)), atol=1e-6)


def test_a_step_in_gain_is_forgotten_in_twenty_minutes(epochs):
    steady = np.tile(measured(epochs), (3, 1))
    stepped = steady.copy()
    stepped[70:, m.VARIANCES] *= 9
    assert np.allclose(features(stepped)[110:], features(steady)[110:], atol=0.04)


def test_features_within_an_epoch_run_from_those_at_one_end_to_those_at_the_next(epochs):
    values = scaled_measures(measured(epochs))
    rows = [*range(10), 9, 10, 10]
    phases = np.array([1] * 10 + [1e-9, 1 - 1e-9, 1])
    blended = Baselines(np.array([True])).push(values[rows, None], phases)[:, 0]
    np.testing.assert_allclose(blended, sequence_features(values, True)[rows], atol=1e-6)
