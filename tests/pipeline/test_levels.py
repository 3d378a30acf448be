"""Slow levels, such as SpO₂, are not high-passed away."""

import numpy as np
import pytest

from monitor.signals.channels import describe_channels
from monitor.signals.quality import FLAT, GOOD
from monitor.signals.streams import Stream
from tests.nights import batches, eeg, results_of


def conditioned(label, unit, rate, level, size=500):
    source = Stream("amp", rate, describe_channels([label, "Chest"], [unit, ""]))
    samples = level + eeg(600, 100, channels=2)[: 120 * rate] / 25
    results = results_of(batches(source, samples, size))
    fits = [fitted.fits.mean for each in results for fitted in each.fitted]
    return np.concatenate([s.samples for each in results for s in each.signals]), np.vstack(fits)


@pytest.mark.parametrize("rate", [1, 8, 256])
@pytest.mark.parametrize(
    ("label", "unit"),
    [("SpO2", "%"), ("SaO2", ""), ("blood_oxygen", ""), ("Pulse", ""), ("T", "DegC"), ("BATT", "")],
)
def test_a_level_is_kept_from_its_first_sample_and_a_waveform_is_centred(label, unit, rate):
    samples, _ = conditioned(label, unit, rate, 96)
    assert np.isfinite(samples[25:]).all()
    assert np.nanmax(abs(samples - [96, 0])) < 6


def test_a_level_is_fitted_about_its_trend_whatever_the_chunks():
    samples, fits = conditioned("SpO2", "%", 256, 96)
    np.testing.assert_allclose(fits, conditioned("Pleth", "", 256, 96)[1], atol=1e-9)
    np.testing.assert_array_equal(samples, conditioned("SpO2", "%", 256, 96, size=333)[0])


def test_a_steady_level_is_no_fault():
    source = Stream("amp", 1, describe_channels(["SpO2", "Chest"], ["%", ""]))
    (results,) = results_of(batches(source, np.full((64, 2), 96.0)))
    assert results.signals[0].quality.tolist() == [[GOOD, FLAT]] * 4
