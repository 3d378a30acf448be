"""An endless supply of training batches, cut from ever new variants of the nights."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from monitor.errors import InputError
from monitor.sleep.stages import STAGES, UNKNOWN
from monitor.sleep.staging.features import scaled_measures, sequence_features, two_way_features
from monitor.training.augmentation import Variant, vary
from monitor.training.nights import ScoredNight

IMPORTANCE = np.array([1, 1, 1, 1.6, 1], np.float32)
"""Each stage's weight in the loss. N3 is what goes missing on a new recorder."""
BATCH_EPOCHS = 1024
"""The epochs in a batch."""
_STEPS, _TWO_WAY_STEPS = 16, 32  # of a sequence in a batch; a backward state cannot be carried on
_BATCHES_AT_ONCE = 96


class Batch(NamedTuple):
    """Arrays of `(steps, sequences, ...)`. Each sequence goes on from the batch before."""

    features: np.ndarray
    stages: np.ndarray
    """Of this epoch, the last and the next. Guessing all three teaches more than one does."""
    continues: np.ndarray
    """False where a sequence's state must start afresh."""


class TrainingSet:
    """The usable epochs of each channel of each night."""

    def __init__(self, nights: Sequence[ScoredNight]) -> None:
        self._runs = [
            (night, channel, usable)
            for night in nights
            for channel, usable in enumerate(map(np.flatnonzero, night.measured.used.T))
            if (night.stages[usable] != UNKNOWN).any()
        ]
        if not self._runs:
            raise InputError("no scored epoch has usable EEG to train on; check the channels")
        self.counts = np.zeros(len(STAGES), int)
        """The scored epochs of each stage."""
        self.transitions = np.zeros((len(STAGES), len(STAGES)))
        """How often each stage was followed by each."""
        variances, means = [], []
        for night, channel, usable in self._runs:
            run, values = night.stages[usable], scaled_measures(night.measured.eeg[usable, channel])
            self.counts += np.bincount(run[run != UNKNOWN], minlength=len(STAGES))
            scored = (run[:-1] != UNKNOWN) & (run[1:] != UNKNOWN)
            np.add.at(self.transitions, (run[:-1][scored], run[1:][scored]), 1)
            variances.append(values.var(axis=0))
            means.append(values.mean(axis=0))
        self._spread = np.sqrt(np.mean(variances, axis=0) + np.var(means, axis=0)).clip(min=0.01)

    def one_pass(self, random: np.random.Generator) -> Iterator[tuple[ScoredNight, Variant]]:
        """Yield new variants of every channel, in a random order, each beside its night."""
        for index in random.permutation(len(self._runs)):
            night, channel, usable = self._runs[index]
            measures, stages = night.measured.eeg[usable, channel], night.stages[usable]
            calibrated = bool(night.measured.calibrated[channel])
            for variant in vary(measures, stages, calibrated, self._spread, random):
                yield night, variant._replace(epochs=usable[variant.epochs])

    def sequences(self, random: np.random.Generator, *, two_way: bool) -> Iterator[Batch]:
        """Yield one variant after another without end, each as a single sequence."""
        features = two_way_features if two_way else sequence_features
        while True:
            for night, (values, epochs, calibrated) in self.one_pass(random):
                padded = np.concatenate([[UNKNOWN], night.stages[epochs], [UNKNOWN]])
                yield Batch(
                    features(values, calibrated).astype(np.float32),
                    np.column_stack([padded[1:-1], padded[:-2], padded[2:]]),
                    np.arange(len(epochs)) > 0,
                )

    def batches(self, count: int, random: np.random.Generator, *, two_way: bool) -> Iterator[Batch]:
        """Yield this many batches, for a live network or one that reads in both directions."""
        sequences = self.sequences(random, two_way=two_way)
        steps = _TWO_WAY_STEPS if two_way else _STEPS
        for done in range(0, count, _BATCHES_AT_ONCE):
            batches = min(count - done, _BATCHES_AT_ONCE)
            features, stages, continues = (
                np.moveaxis(array.reshape(-1, batches, steps, *array.shape[1:]), 0, 2)
                for array in end_to_end(sequences, batches * BATCH_EPOCHS)
            )
            continues[0, 0] = False
            yield from map(Batch, features, stages, continues)


def end_to_end(sequences: Iterator[Batch], epochs: int) -> Batch:
    """Join sequences into one, until it has this many epochs."""
    parts, length = [], 0
    while length < epochs:
        parts.append(next(sequences))
        length += len(parts[-1].stages)
    return Batch(*(np.concatenate(arrays)[:epochs] for arrays in zip(*parts, strict=True)))
