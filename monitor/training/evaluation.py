"""Scores a model on nights, and splits nights by subject."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.errors import InputError
from monitor.sleep.agreement import Agreement, agreement
from monitor.sleep.doubt import most_doubted
from monitor.sleep.stages import likeliest
from monitor.sleep.staging.classifier import live_probabilities
from monitor.sleep.staging.hindsight import hindsight
from monitor.sleep.staging.model import Model
from monitor.training.nights import ScoredNight


@dataclass(frozen=True)
class Answers:
    """A model's probabilities for a night, as given at the time and in hindsight."""

    night: ScoredNight
    live: np.ndarray
    smoothed: np.ndarray


@dataclass(frozen=True)
class Fold:
    """Nights to train on, and other subjects' nights to score on."""

    training: list[ScoredNight]
    unseen: list[ScoredNight]


def answer(nights: Sequence[ScoredNight], model: Model) -> list[Answers]:
    """Stage each night from its start, as the live stager would."""
    answers = []
    for night in nights:
        live = live_probabilities(night.measured, model)
        answers.append(Answers(night, live, hindsight(night.measured, live, model)))
    return answers


def pooled(answers: Sequence[Answers], *, smoothed: bool = False) -> Agreement:
    """The agreement over all the nights' epochs together."""
    scored = np.concatenate([each.night.stages for each in answers])
    probabilities = np.concatenate([each.smoothed if smoothed else each.live for each in answers])
    return agreement(scored, likeliest(probabilities), probabilities)


def kappa_after_checking(answers: Sequence[Answers], share: float) -> float:
    """The pooled kappa once each night's most doubted epochs have been given the scorer's stage."""
    corrected = [
        np.where(most_doubted(each.smoothed, share), each.night.stages, likeliest(each.smoothed))
        for each in answers
    ]
    scored = np.concatenate([each.night.stages for each in answers])
    return agreement(scored, np.concatenate(corrected)).kappa


def subjects(nights: Sequence[ScoredNight]) -> list[str]:
    """The nights' subjects, sorted."""
    return sorted({night.subject for night in nights})


def split(nights: Sequence[ScoredNight], folds: int) -> list[Fold]:
    """Sort the subjects and deal them out in turn, each with all of their nights."""
    names = subjects(nights)
    if not 2 <= folds <= len(names):
        raise InputError(
            f"cannot make {folds} folds of {len(names)} subject(s); ask for 2 or more, with a "
            "subject for each, and name files SUBJECT_NIGHT, as in S01_1"
        )
    return [_without(nights, names[fold::folds]) for fold in range(folds)]


def hold_out(nights: Sequence[ScoredNight], one_in: int, base: Model | None) -> Fold | None:
    """Set some subjects aside, none of whom `base` was trained on. None if there are too few."""
    seen = subjects([night for night in nights if base and night.seen_by(base)])
    fold = _without(nights, [name for name in subjects(nights) if name not in seen][::one_in])
    return fold if fold.training and fold.unseen else None


def _without(nights: Sequence[ScoredNight], held: list[str]) -> Fold:
    return Fold(
        training=[night for night in nights if night.subject not in held],
        unseen=[night for night in nights if night.subject in held],
    )
