import numpy as np
import pytest

from monitor.files.arrays import ArrayRecording
from monitor.insights.breath import BreathingRates, breathing_at
from monitor.insights.heart import Beats, Heart
from monitor.insights.regimes import Regimes
from monitor.insights.unavailable import Unavailable
from monitor.simulator.body import Body
from monitor.simulator.night import SimulatedNight
from tests.insights.nights import filled, growing, of_array, simulated


def test_beats_lie_on_the_timeline_despite_the_resampling_delay():
    night, history = simulated()
    beats, truth = Heart(history).beats(), night.beat_times
    assert history.layout_of("ECG").delay_s > 0.05
    np.testing.assert_allclose(beats[beats > 2], truth[truth > 2][: (beats > 2).sum()], atol=0.003)
    assert beats[-1] > night.duration_s - 4


def test_beats_found_live_are_those_of_the_whole_night():
    live = None
    for history in growing(SimulatedNight(120), 1.7):
        live = live or Beats(history, "ECG")
        live.update()
    np.testing.assert_allclose(live.time_s, Heart(history).beats(), atol=1e-4)


def test_heart_and_breathing_rates_follow_the_simulated_stages():
    history = simulated()[1]
    heart, breath = Heart(history).track(), BreathingRates(history, "Resp chest").track()
    np.testing.assert_allclose(heart.value[[10, 30, 50]], [70, 59, 56], atol=1)
    np.testing.assert_allclose(breath.value[[10, 30, 50]], [16, 13.5, 13], atol=0.5)
    assert Heart(history).at(300) == pytest.approx(70, abs=2)
    assert breathing_at(history, 300).per_minute == pytest.approx(16, abs=0.5)


def switching_body():
    """Heart rate and breathing at 2 Hz, both restless from 600 to 900 s."""
    random, time_s = np.random.default_rng(0), np.arange(0, 1500, 0.5)
    noise = np.where((time_s > 600) & (time_s < 900), 1, 0.1)[:, None]
    signals = np.sin(np.pi / 2 * time_s)[:, None] + noise * random.standard_normal((3000, 2))
    return signals + np.array([64, 0])


def test_a_heart_rate_channel_gives_its_own_level():
    heart = Heart(of_array(switching_body(), 2, ["Heart rate", "Chest"]))
    assert heart.at(1500) == pytest.approx(64, abs=1)
    assert heart.at(300) == pytest.approx(64, abs=1)
    assert np.nanmedian(heart.track().value) == pytest.approx(64, abs=1)


@pytest.mark.parametrize("off_the_finger", [0, 255])
@pytest.mark.parametrize("rate", [1, 2, 10])
def test_an_oximeter_that_is_off_the_finger_gives_no_heart_rate(off_the_finger, rate):
    pulse = np.random.default_rng(0).normal(64, 1, (900 * rate, 1))
    pulse[310 * rate : 590 * rate] = off_the_finger
    track = Heart(of_array(pulse, rate, ["Heart rate"])).track()
    assert np.isnan(track.value[11:19]).all()
    assert np.isfinite(track.value[np.r_[1:10, 20:29]]).all()
    assert 55 < np.nanmin(track.low) < np.nanmax(track.high) < 73


def test_regimes_are_found_and_filtered_live():
    recording, regimes = ArrayRecording(switching_body(), 2, ["Heart rate", "Chest"]), None
    results = []
    for history in growing(recording, 100):
        regimes = regimes or Regimes(history)
        results.append(regimes.update())
    assert isinstance(results[1], Unavailable)
    for found in (results[-1], Regimes(history).update()):
        restless = (found.time_s > 600) & (found.time_s < 900)
        assert found.probabilities[restless, 3].mean() > 0.9
        assert found.probabilities[~restless, 0].mean() > 0.9
    earlier = results[-2].probabilities
    np.testing.assert_array_equal(results[-1].probabilities[: len(earlier)], earlier)

    history.rewind()
    filled(ArrayRecording(switching_body()[:100], 2, ["Heart rate", "Chest"]), history=history)
    assert isinstance(regimes.update(), Unavailable)


@pytest.mark.parametrize("rate", [20, 62.5])
def test_eyes_and_chin_are_the_pair_where_there_are_both(rate):
    time_s = np.arange(0, 900, 1 / rate)
    active = np.column_stack([(time_s > 300) & (time_s < 600), (time_s > 450) & (time_s < 750)])
    leads = np.where(active, 20, 2) * np.random.default_rng(0).standard_normal(active.shape)
    leads[time_s > 850, 1] = 0
    labels = ["EOG", "EMG chin", "Heart rate", "Chest"]
    found = Regimes(of_array(np.tile(leads, 2), rate, labels)).update()
    names = [found.pair.regimes[found.probabilities[2 * s].argmax()] for s in (99, 399, 499, 699)]
    assert names == ["both quiet", "eyes active", "both active", "chin active"]
    assert np.isnan(found.probabilities[2 * 855 :]).all()


def test_a_glitch_does_not_hide_the_regimes():
    signals = switching_body()
    signals[2600, 1] = 1e4
    found = Regimes(of_array(signals, 2, ["Heart rate", "Chest"])).update()
    assert found.probabilities[1300:1700, 3].mean() > 0.9


def test_a_dead_belt_has_no_regime():
    signals = switching_body()
    signals[2000:, 1] = 3
    found = Regimes(of_array(signals, 2, ["Heart rate", "Chest"])).update()
    assert np.isfinite(found.probabilities[100:1900]).all()
    assert np.isnan(found.probabilities[2100:]).all()


def test_leads_that_go_dead_give_no_rates():
    body, time_s = Body(np.zeros(40, int), np.random.default_rng(0)), np.arange(90_000) / 100
    signals = np.column_stack([body.ecg(time_s), 100 * body.breathing(time_s)])
    signals[12_000:] = 1234.5
    history = of_array(signals, 100, ["ECG", "Chest"])
    for track in (Heart(history).track(), BreathingRates(history, "Chest").track()):
        assert np.isfinite(track.value[:3]).all()
        assert np.isnan(track.value[4:]).all()
