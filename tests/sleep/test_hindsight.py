"""The nights are simulated: these guard against a broken model, and measure no real accuracy."""

from dataclasses import replace

import numpy as np
import pytest

import monitor
from monitor.simulator.night import SimulatedNight
from monitor.sleep.agreement import agreement
from monitor.sleep.stages import N1, N2, N3, REM, WAKE
from monitor.sleep.staging.classifier import live_probabilities
from monitor.sleep.staging.hindsight import hindsight
from monitor.sleep.staging.model import load_model
from monitor.sleep.staging.smoothing import smooth
from tests.training import scored

STAGES = np.repeat([WAKE, N1, N2, N3, N2, REM, WAKE], [20, 6, 30, 30, 14, 24, 6])


@pytest.mark.parametrize("physiology", [False, True])
def test_the_shipped_model_finds_the_stages_of_a_simulated_night(physiology):
    night = monitor.stage(SimulatedNight(rate=100, stages=STAGES, physiology=physiology))
    for stages in (night.live, night.smoothed):
        score = agreement(STAGES, stages)
        assert score.kappa > 0.8 and score.recall[[WAKE, N2, N3, REM]].min() > 0.7


def in_hindsight(night):
    return hindsight(night, live_probabilities(night, load_model()), load_model())


def test_later_epochs_revise_earlier_ones_and_unknown_stays_unknown():
    night = scored.night(0).measured
    eeg = night.eeg.copy()
    eeg[10:] = eeg[0]
    eeg[5] = np.nan
    revised, whole = in_hindsight(replace(night, eeg=eeg)), in_hindsight(night)
    assert np.flatnonzero(np.isnan(revised[:, 0])).tolist() == [5]
    assert abs(revised[9] - whole[9]).max() > 0.05
    np.testing.assert_allclose(whole.sum(axis=1), 1)


@pytest.mark.parametrize("epochs", [0, 1])
def test_the_shortest_nights_keep_their_shape(epochs):
    night = scored.night(0).measured
    short = replace(night, eeg=night.eeg[:epochs], leads=night.leads[:epochs])
    assert in_hindsight(short).shape == (epochs, 5)


def test_a_model_without_hindsight_networks_smooths_its_live_answers():
    night, model = scored.night(0).measured, replace(load_model(), hindsight={})
    live = live_probabilities(night, model)
    np.testing.assert_equal(hindsight(night, live, model), smooth(live, model))


def test_reading_a_night_in_blocks_changes_nothing(monkeypatch):
    night = scored.night(0).measured
    whole = in_hindsight(night)
    monkeypatch.setattr("monitor.sleep.staging.hindsight._EPOCHS_AT_ONCE", 7)
    assert len(whole) > 14
    np.testing.assert_allclose(in_hindsight(night), whole, atol=1e-12, equal_nan=False)
