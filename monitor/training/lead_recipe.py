"""Trains the networks that revise the EEG's answer by the eye and chin leads.

They must learn what a lead shows, and not what is peculiar to the epochs that happen to have one.
So leads are hidden at random, and a `bias` that applies either way takes up the rest. It is fitted
apart by the leads that the night has and those that count in the epoch, and is then thrown away.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from monitor.sleep.stages import STAGES, UNKNOWN
from monitor.sleep.staging.classifier import Classifier
from monitor.sleep.staging.lead_evidence import LEAST_PROBABILITY
from monitor.sleep.staging.lead_features import LeadFeatures
from monitor.sleep.staging.leads import CHIN, LEAD_KINDS
from monitor.sleep.staging.model import Model, lead_shapes
from monitor.sleep.staging.network import Weights
from monitor.training.augmentation import vary_leads
from monitor.training.batches import TrainingSet
from monitor.training.nights import ScoredNight

_WIDTH = 64
_BATCH_EPOCHS = 512
_HIDDEN_SHARE = 0.35
_LEAST_VARIANTS = 40  # or a few nights would be learnt by heart
_CHIN_PASSES = 8  # nights with a chin lead are far fewer than those with an eye lead


class LeadExamples(NamedTuple):
    """Scored epochs that have a lead, a row for each."""

    features: np.ndarray
    used: np.ndarray
    log_eeg: np.ndarray
    group: np.ndarray
    """As bits: which leads the night has, and which count in this epoch."""
    stages: np.ndarray


def nights_with_leads(nights: Sequence[ScoredNight]) -> list[ScoredNight]:
    """The nights in which a scored epoch has both EEG and a lead."""
    return [
        night
        for night in nights
        if (
            night.measured.used.any(axis=1)
            & np.isfinite(night.measured.leads).any(axis=(1, 2))
            & (night.stages != UNKNOWN)
        ).any()
    ]


def fit_leads(
    nights: Sequence[ScoredNight],
    model: Model,
    rates: np.ndarray,
    random: np.random.Generator,
    tick: Callable[[], None],
) -> Weights:
    """Train the model's networks for the leads, or new ones, with a step at each learning rate."""
    from monitor.training import descent

    with_chin = [night for night in nights if np.isfinite(night.measured.leads[:, CHIN]).any()]
    repeated = [*nights, *with_chin * (_CHIN_PASSES - 1)]
    repeated *= math.ceil(_LEAST_VARIANTS / len(repeated))
    parts = _examples(TrainingSet(repeated), model, random)
    examples = LeadExamples(*map(np.concatenate, zip(*parts, strict=True)))
    if not len(examples.stages):
        return model.leads

    def batches() -> Iterator[LeadExamples]:
        for _ in rates:
            rows = random.integers(len(examples.stages), size=_BATCH_EPOCHS)
            batch = LeadExamples(*(array[rows] for array in examples))
            shown = random.random(batch.used.shape) > _HIDDEN_SHARE
            yield batch._replace(used=batch.used & shown)
            tick()

    shapes = lead_shapes(_WIDTH)
    fresh = {name: random.normal(0, 0.1, shape) for name, shape in shapes.items()}
    start = model.leads or fresh | {"output": np.zeros(shapes["output"])}
    bias = np.zeros((4 ** len(LEAD_KINDS), 2 * len(STAGES), len(STAGES)))
    fitted = descent.fit_leads(start | {"bias": bias}, batches(), rates)
    seen = np.reshape(examples.used.any(axis=0), (-1, 1, 1))  # decay must not wear the other away
    return {name: np.where(seen, fitted[name], start[name]) for name in start}


def _examples(
    training: TrainingSet, model: Model, random: np.random.Generator
) -> Iterator[LeadExamples]:
    """The EEG's answers are to variants, and so are about as unsure as on a new sleeper."""
    for night, (values, epochs, calibrated) in training.one_pass(random):
        phases, stages = np.ones(len(epochs)), night.stages[epochs]
        eeg = Classifier(model, np.array([calibrated])).push(values[:, None], phases)
        leads = vary_leads(night.measured.leads[epochs], random)
        features, used = LeadFeatures().push(values, leads, phases), np.isfinite(leads).any(axis=2)
        has = np.broadcast_to(np.isfinite(night.measured.leads).any(axis=(0, 2)), used.shape)
        bits = np.hstack([has, used]) @ 2 ** np.arange(2 * len(LEAD_KINDS))
        rows = used.any(axis=1) & (stages != UNKNOWN)
        yield LeadExamples(
            features.swapaxes(0, 1)[rows].astype(np.float32),
            used[rows],
            np.log(eeg[rows].clip(min=LEAST_PROBABILITY)).astype(np.float32),
            bits[rows],
            stages[rows],
        )
