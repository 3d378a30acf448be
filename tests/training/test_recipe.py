from dataclasses import replace

import numpy as np
import pytest

from monitor.errors import InputError
from monitor.sleep.stages import N2, N3, REM
from monitor.sleep.staging.leads import EYE, SPREAD, TONE, no_leads
from monitor.sleep.staging.model import load_model
from monitor.training import evaluation, recipe
from monitor.training.batches import BATCH_EPOCHS, TrainingSet
from monitor.training.lead_recipe import fit_leads
from tests.training import scored


def kappa(nights, model):
    return evaluation.pooled(evaluation.answer(nights, model)).kappa


def one_member():
    """The shipped model's first live network, and its leads."""
    model = load_model()
    weights = {name: each[:1] if each.ndim == 3 else each for name, each in model.weights.items()}
    return replace(model, weights=weights, hindsight={})


def test_batches_are_finite_seeded_and_leave_the_nights_untouched():
    night = scored.night(0)
    before = night.measured.eeg.copy()
    first, again = (
        list(TrainingSet([night]).batches(2, np.random.default_rng(1), two_way=False)) for _ in "ab"
    )
    np.testing.assert_equal(first, again)
    np.testing.assert_equal(night.measured.eeg, before)
    assert first[0].stages.size == 3 * BATCH_EPOCHS
    assert np.isfinite(first[1].features).all()
    assert not first[0].continues[0].any() and first[1].continues[0].any()


def test_training_learns_and_is_repeatable(small_recipe):
    nights = [scored.night(0), scored.night(1)]
    model, again = recipe.fit_models([nights, nights])
    assert model.sha256 == again.sha256
    assert kappa([scored.night(2)], model) > 0.4
    answers = evaluation.answer([scored.night(2)], model)
    assert evaluation.pooled(answers, smoothed=True).kappa > 0.4
    assert model.uses_amplitude and not model.lead_kinds
    assert nights[0].seen_by(model) and not scored.night(2).seen_by(model)


def test_fine_tuning_moves_the_shipped_model_towards_a_labs_scoring(small_recipe, monkeypatch):
    monkeypatch.setattr(recipe, "FINE_TUNING_RATE", recipe.LEARNING_RATE)
    shipped = one_member()
    stages = np.where(scored.STAGES == N3, REM, scored.STAGES)
    training, unseen = (replace(scored.night(seed), stages=stages) for seed in (0, 1))

    (tuned,) = recipe.fit_models([[training]], base=shipped)

    assert kappa([unseen], tuned) > kappa([unseen], shipped)
    np.testing.assert_equal(tuned.leads, shipped.leads)
    assert tuned.trained_on > shipped.trained_on


def test_a_new_model_needs_every_stage(small_recipe):
    night = replace(scored.night(0), stages=scored.STAGES.clip(max=N3))
    with pytest.raises(InputError, match="no epoch is scored REM"):
        recipe.fit_models([[night]])


def test_a_lead_is_learnt_where_the_eeg_cannot_tell(small_recipe):
    def with_eyes(seed):
        """Half of the N2 is rescored REM, and only the eye lead shows which."""
        night, random = scored.night(seed % 2), np.random.default_rng(seed)
        stages, eeg = np.tile(night.stages, 3), np.tile(night.measured.eeg, (3, 1, 1))
        stages = np.where((stages == N2) & (random.random(len(stages)) < 0.5), REM, stages)
        leads = no_leads(len(stages))
        leads[:, EYE] = random.normal(0, 0.1, leads[:, EYE].shape)
        leads[:, EYE, SPREAD] += 2.0 * (stages == REM)[:, None]
        leads[:, EYE, TONE] = np.log(eeg[:, 0, 5]) / 2  # it moves with the EEG
        return replace(night, measured=replace(night.measured, eeg=eeg, leads=leads), stages=stages)

    nights, eeg_only = [with_eyes(seed) for seed in range(16)], replace(one_member(), leads={})
    rates = recipe.schedule(300, recipe.LEARNING_RATE)

    leads = fit_leads(nights[:8], eeg_only, rates, np.random.default_rng(0), lambda: None)

    model = replace(eeg_only, leads=leads)
    assert model.lead_kinds == ("eog",)
    assert kappa(nights[8:], model) > kappa(nights[8:], eeg_only) + 0.1


def test_a_model_that_saw_no_calibrated_night_gives_amplitude_no_weight(small_recipe):
    night = scored.night(0)
    leads = np.random.default_rng(0).normal(size=night.measured.leads.shape)
    measured = replace(night.measured, calibrated=np.array([False]), leads=leads)
    (model,) = recipe.fit_models([[replace(night, measured=measured)]])
    assert not model.uses_amplitude and "eog" in model.lead_kinds
