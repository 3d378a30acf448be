"""An endless supply of training batches, cut from ever new variants of the nights."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from monitor.errors import InputError
from monitor.sleep.stages import STAGES, UNKNOWN
from monitor.sleep.staging.features import Baselines, traits
from monitor.training.augmentation import vary
from monitor.training.nights import ScoredNight

LANES, STEPS = 64, 16
_BATCHES_AT_ONCE = 96


class Lesson(NamedTuple):
    """Arrays of `(STEPS, LANES, ...)`. Each lane goes on from the lesson before."""

    features: np.ndarray
    stages: np.ndarray
    """Of this epoch, the last and the next. Guessing all three teaches more than one does."""
    continues: np.ndarray
    """False where a lane's state must start afresh."""


class Curriculum:
    """The usable epochs of each channel of each night."""

    def __init__(self, nights: Sequence[ScoredNight]) -> None:
        self._runs = []
        for night in nights:
            for measures in night.measures.swapaxes(0, 1):
                usable = np.isfinite(measures).all(axis=1)
                if (night.stages[usable] != UNKNOWN).any():
                    self._runs.append((measures[usable], night.stages[usable]))
        if not self._runs:
            raise InputError("no scored epoch has usable EEG to train on; check the channels")
        stages = np.concatenate([stages for _, stages in self._runs])
        self.counts = np.bincount(stages[stages != UNKNOWN], minlength=len(STAGES))
        """The scored epochs of each stage."""
        self.transitions = np.zeros((len(STAGES), len(STAGES)))
        """How often each stage was followed by each."""
        for _, run in self._runs:
            scored = (run[:-1] != UNKNOWN) & (run[1:] != UNKNOWN)
            np.add.at(self.transitions, (run[:-1][scored], run[1:][scored]), 1)
        variances = [traits(measures).var(axis=0) for measures, _ in self._runs]
        means = [traits(measures).mean(axis=0) for measures, _ in self._runs]
        self._spread = np.sqrt(np.mean(variances, axis=0) + np.var(means, axis=0)).clip(min=0.01)

    def variants(self, random: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the traits and stages of one variant after another."""
        while True:
            for index in random.permutation(len(self._runs)):
                measures, stages = self._runs[index]
                yield vary(measures, stages, self._spread, random)

    def lessons(self, count: int, random: np.random.Generator) -> Iterator[Lesson]:
        variants = self.variants(random)
        for done in range(0, count, _BATCHES_AT_ONCE):
            batches = min(count - done, _BATCHES_AT_ONCE)
            features, stages, continues = (
                np.moveaxis(array.reshape(LANES, batches, STEPS, *array.shape[1:]), 0, 2)
                for array in end_to_end(variants, batches * STEPS * LANES)
            )
            continues[0, 0] = False
            yield from map(Lesson, features, stages, continues)


def end_to_end(variants: Iterator[tuple[np.ndarray, np.ndarray]], epochs: int) -> Lesson:
    """Put variants end to end in a single lane, until it has this many epochs."""
    parts, length = [], 0
    while length < epochs:
        values, stages = next(variants)
        features = Baselines(1).push(values, np.zeros(len(values), int)).astype(np.float32)
        padded = np.concatenate([[UNKNOWN], stages, [UNKNOWN]])
        targets = np.column_stack([stages, padded[:-2], padded[2:]])
        parts.append((features, targets, np.arange(len(stages)) > 0))
        length += len(stages)
    return Lesson(*(np.concatenate(arrays)[:epochs] for arrays in zip(*parts, strict=True)))
