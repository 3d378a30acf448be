import numpy as np

from monitor.files.arrays import ArrayRecording
from monitor.insights.response import Responses
from monitor.signals.streams import Marker
from tests.insights.nights import coloured, eeg_labels, filled, growing

RATE = 250
ONSETS_S = 5 + 3.0123 * np.arange(60)


def wave(time_s):
    return 30 * np.exp(-(((time_s - 0.3) / 0.08) ** 2)) * np.sin(2 * np.pi * 6 * (time_s - 0.3))


def recording(spoil=None):
    time_s = np.arange(190 * RATE) / RATE
    signals = coloured(np.random.default_rng(0), (len(time_s), 3))
    signals += np.outer(wave((time_s - 5) % 3.0123), [1, 0.5, 0])
    if spoil:
        signals[spoil] = np.nan
    markers = [Marker(onset, "tone") for onset in ONSETS_S]
    return ArrayRecording(signals, RATE, eeg_labels(3), "uV", markers=markers)


def test_an_added_response_is_recovered_on_time_within_its_band():
    found = Responses(filled(recording()), "tone", "EEG 0").update()
    truth = np.outer([1, 0.5, 0], wave(found.time_s))
    assert found.trials == 60
    assert np.mean((found.low < truth) & (truth < found.high)) > 0.88
    assert np.median(found.high - found.low) < 8


def test_trial_by_trial_ends_where_the_whole_night_does():
    live, trials = None, []
    for history in growing(recording(), 4):
        live = live or Responses(history, "tone", "EEG 0")
        trials.append(getattr(live.update(), "trials", 0))
    assert trials == sorted(trials) and len(set(trials)) > 40
    np.testing.assert_allclose(
        live.update().mean, Responses(history, "tone", "EEG 0").update().mean
    )


def test_a_gap_costs_its_trials_and_a_lost_site_only_itself():
    gap = Responses(filled(recording(np.s_[: 10 * RATE])), "tone", "EEG 1").update()
    assert (gap.trials, gap.skipped, gap.labels) == (58, 2, ("EEG 1", "EEG 0", "EEG 2"))
    lost = Responses(filled(recording(np.s_[50 * RATE :, 2])), "tone", "EEG 1").update()
    assert (lost.trials, lost.labels) == (60, ("EEG 1", "EEG 0"))
