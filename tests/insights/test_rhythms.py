import numpy as np
import pytest

from monitor.insights.mains import NO_HUM, find_mains, mains_of_night
from monitor.insights.rhythms import Rhythms
from monitor.insights.unavailable import Unavailable
from monitor.signals.streams import Channel, Chunk, Stream
from tests.insights.nights import coloured, of_array, simulated


def test_the_simulated_alpha_and_spindles_are_told_apart():
    alpha, spindle = Rhythms(simulated()[1], "C4").between()
    assert (alpha.name, spindle.name) == ("Alpha", "Spindle")
    assert alpha.frequency == pytest.approx(10, abs=0.4)
    assert spindle.frequency == pytest.approx(13, abs=0.3)


def test_a_bursts_interval_covers_its_frequency_and_noise_has_no_bursts():
    random, time_s = np.random.default_rng(1), np.arange(3000) / 50
    noise = coloured(random, 200 * 1500)
    assert isinstance(Rhythms(of_array(noise, 50, ["C3"]), "C3").between(), Unavailable)
    wave = np.sin(2 * np.pi * 12.83 * time_s[:1500]) * (np.abs(time_s[:1500] - 5.25) < 0.8)
    (found,) = Rhythms(of_array(noise + 10 * np.tile(wave, 200), 50, ["C3"]), "C3").between()
    assert len(found.bursts.value) > 190
    assert np.mean((found.bursts.low < 12.83) & (found.bursts.high > 12.83)) > 0.88
    assert found.frequency == pytest.approx(12.83, abs=0.01)


def raw(rate, frequency, amplitude, seed=0):
    samples = 5e4 + coloured(np.random.default_rng(seed), (2 * rate, 3))
    samples[:, 1] += amplitude * np.sin(2 * np.pi * frequency * np.arange(2 * rate) / rate)
    samples[:, 2] = np.nan
    channels = tuple(Channel(label, "mV", "eeg") for label in "abc")
    return [Chunk(Stream("amplifier", rate, channels), 0, samples / 1000)]


@pytest.mark.parametrize("rate", [128, 500])
@pytest.mark.parametrize("frequency", [50.1, 59.95])
@pytest.mark.parametrize("amplitude", [5, 30, 5000])
def test_faint_and_loud_mains_are_found_and_measured(rate, frequency, amplitude):
    hum = find_mains(raw(rate, frequency, amplitude))
    assert (hum.nominal, hum.label, hum.unit) == (round(frequency), "b", "µV")
    assert abs(hum.frequency - frequency) < 2 * (hum.high - hum.low) < 0.8
    assert hum.amplitude == pytest.approx(amplitude, rel=0.25)


def test_no_mains_is_claimed_without_it():
    assert all(find_mains(raw(250, 50, 0, seed)) == NO_HUM for seed in range(20))
    assert "fast enough" in find_mains(raw(100, 50, 30)).reason


def test_the_nights_mains_says_how_often_it_was_there():
    assert mains_of_night([raw(250, 60, size) for size in (0, 20, 30, 90)]).share == 0.75
    assert mains_of_night(simulated()[1].raw_excerpts).nominal == 50


def test_a_rhythm_that_fills_the_epoch_is_not_whitened_away():
    wave = 500 * np.sin(2 * np.pi * 0.102 * np.arange(30_000))
    history = of_array(coloured(np.random.default_rng(0), 30_000) + wave, 100, ["C3"])
    (found,) = Rhythms(history, "C3").between()
    assert len(found.bursts.value) == 10 and found.frequency == pytest.approx(10.2, abs=0.02)
