"""A few rows of scripts/check_accuracy.py, on another lab's night."""

import pytest
from check_accuracy import Trial


@pytest.fixture(scope="module")
def trial(shared):
    return Trial(shared / "sleep")


def test_the_stager_agrees_with_the_scorer(trial):
    score = trial.score(trial.unchanged.live)
    assert score.kappa >= 0.8
    assert score.coverage >= 0.97


def test_an_offset_and_short_drops_together_cost_little(trial):
    assert trial.check("", 50_000 - trial.with_drops(0.02)).passed


def test_a_gain_a_quarter_too_low_costs_no_more_than_the_model_card_says(trial):
    check = trial.check("", 0.75 * trial.signal)
    assert check.unchanged - check.score.kappa < 0.044  # it is 0.042, and one epoch is 0.002
    assert check.score.kappa >= 0.8 and check.score.coverage >= 0.97


@pytest.mark.parametrize("gain", [0.3, 3])
def test_a_headbands_gain_does_not_matter(trial, gain):
    assert trial.as_headband(gain).passed
