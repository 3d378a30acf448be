import dataclasses

import numpy as np
import pytest

from monitor.errors import InputError
from monitor.sleep.stages import N3, REM
from monitor.sleep.staging.model import load_model
from monitor.training import evaluation, recipe
from monitor.training.batches import LANES, STEPS, Curriculum
from tests.training import scored


def kappa(night, model):
    return evaluation.pooled(evaluation.answer([night], model)).kappa


def test_lessons_are_finite_seeded_and_leave_the_nights_untouched():
    night = scored.night(0)
    before = night.measures.copy()
    first, again = (list(Curriculum([night]).lessons(2, np.random.default_rng(1))) for _ in "ab")
    np.testing.assert_equal(first, again)
    np.testing.assert_equal(night.measures, before)
    assert first[0].stages.shape == (STEPS, LANES, 3)
    assert np.isfinite(first[1].features).all()
    assert not first[0].continues[0].any() and first[1].continues[0].any()


def test_training_learns_and_is_repeatable(small_recipe):
    nights = [scored.night(0), scored.night(1)]
    model, again = recipe.fit_models([nights, nights])
    assert model.sha256 == again.sha256
    assert kappa(scored.night(2), model) > 0.4
    assert nights[0].seen_by(model) and not scored.night(2).seen_by(model)


def test_fine_tuning_moves_the_shipped_model_towards_a_labs_scoring(small_recipe, monkeypatch):
    monkeypatch.setattr(recipe, "FINE_TUNING_RATE", recipe.LEARNING_RATE)
    shipped = load_model()
    stages = np.where(scored.STAGES == N3, REM, scored.STAGES)
    taught, unseen = (dataclasses.replace(scored.night(seed), stages=stages) for seed in (0, 1))

    (tuned,) = recipe.fit_models([[taught]], base=shipped)

    assert kappa(unseen, tuned) > kappa(unseen, shipped)
    assert tuned.trained_on > shipped.trained_on


def test_a_new_model_needs_every_stage(small_recipe):
    night = dataclasses.replace(scored.night(0), stages=scored.STAGES.clip(max=N3))
    with pytest.raises(InputError, match="no epoch is scored REM"):
        recipe.fit_models([[night]])
