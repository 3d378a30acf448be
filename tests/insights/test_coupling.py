import numpy as np
import pytest

from monitor.files.readers import open_recording
from monitor.insights.coupling import STRONG_LOG_ODDS, couple, default_signals
from monitor.insights.electrodes import check_electrodes, electrodes_of_night
from tests.insights.nights import coloured, eeg_labels, filled, of_array, scalp, simulated


def test_influence_runs_from_the_leader_only():
    signals = coloured(np.random.default_rng(0), (6000, 3), 0.5)
    signals[3:, 1] += signals[:-3, 0]
    found = couple(of_array(signals, 100, ["C3", "C4", "O1"]), ["C3", "C4", "O1"], 50)
    shown = (found.log_odds > STRONG_LOG_ODDS) & ~np.eye(3, dtype=bool)
    assert np.argwhere(shown).tolist() == [[1, 0]]
    np.testing.assert_allclose(found.coherence.mean(axis=1), [0.5, 0, 0], atol=0.05)
    assert found.strength_low[1, 0] < found.strength[1, 0] < found.strength_high[1, 0]


def test_simulated_breathing_drives_the_heart_across_streams_of_two_rates():
    history = simulated()[1]
    found = couple(history, default_signals(history), 1200)
    assert (found.names, found.rate) == (("Heart rate (ECG)", "Resp chest"), 2)
    assert found.log_odds[0, 1] > STRONG_LOG_ODDS > found.log_odds[1, 0]
    assert 60 * found.frequencies[found.coherence.argmax()] == pytest.approx(13.5, abs=1)


def test_real_breathing_drives_the_heart_and_not_the_reverse(shared):
    history = filled(open_recording(shared / "sleep" / "santa_fe_b.csv"))
    found = couple(history, default_signals(history), 3550 / 2)
    assert found.f_statistic[0, 1] == pytest.approx(8.2, abs=1)
    assert found.f_statistic[1, 0] < 1


def test_an_oximeters_dropouts_do_not_hide_what_drives_the_heart():
    breathing, noise = coloured(np.random.default_rng(0), (1400, 2), 0.5).T
    pulse = 64 + 0.1 * (noise + np.roll(breathing, 2))
    pulse[500:520] = pulse[900:910] = 0
    history = of_array(np.c_[pulse, breathing], 2, ["Heart rate", "Chest"])
    assert couple(history, ["Heart rate", "Chest"], 700).strength[0, 1] > 0.4


def test_signals_that_cannot_be_coupled_get_a_reason():
    signals = coloured(np.random.default_rng(1), (6000, 3))
    signals[:, 2] = np.nan
    history = of_array(signals, 100, ["C3", "C4", "O1"])
    assert "O1 is missing" in couple(history, ["C3", "O1"], 60).reason
    assert "Choose" in couple(history, ["C3", "C3", "absent"], 60).reason
    assert "needs" in couple(history, ["C3", "C4"], 1).reason


@pytest.mark.parametrize("channels", [3, 8, 64])
@pytest.mark.parametrize("from_s", [0, 130])
def test_a_swapped_in_noise_channel_is_named(channels, from_s):
    random = np.random.default_rng(channels)
    signals = scalp(random, 8000, channels)
    signals[50 * from_s :, 1] = coloured(random, 8000 - 50 * from_s)
    history = of_array(signals, 50, eeg_labels(channels))
    assert check_electrodes(history, 160).suspect == "EEG 1"
    assert check_electrodes(history, 125).suspect == (None if from_s else "EEG 1")
    assert electrodes_of_night(history).suspects == {"EEG 1": 1}


def test_a_flipped_electrode_is_named_while_a_lost_one_is_marginalised():
    signals = scalp(np.random.default_rng(2), 16_000, 6)
    signals[13_000:, 0], signals[10_000:, 5] = np.nan, 3.0
    signals[13_000:, 2] *= -1
    history = of_array(signals, 100, eeg_labels(6))
    found = check_electrodes(history, 160)
    assert (found.suspect, found.lost) == ("EEG 2", ("EEG 0", "EEG 5"))
    precision = np.linalg.inv(np.cov(history.signal(found.labels, 140, 160).T))
    expected = -precision[0, 2] / np.sqrt(precision[0, 0] * precision[2, 2])
    assert found.partial_correlations[0, 2] == pytest.approx(expected, abs=0.02)


def test_changes_of_stage_accuse_no_electrode():
    history = simulated()[1]
    assert not any(check_electrodes(history, time_s).suspect for time_s in range(30, 1800, 30))
