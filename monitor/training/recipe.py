"""The one recipe behind the shipped model, `train` and `evaluate --folds`."""

import importlib.util
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import psutil

from monitor.errors import InputError
from monitor.sleep.stages import STAGES
from monitor.sleep.staging.features import N_AMPLITUDE, N_FEATURES
from monitor.sleep.staging.model import Model, model_from_bytes, network_shapes
from monitor.sleep.staging.network import Weights
from monitor.training.batches import BATCH_EPOCHS, IMPORTANCE, TrainingSet, end_to_end
from monitor.training.lead_recipe import fit_leads, nights_with_leads
from monitor.training.nights import ScoredNight

# The sizes and rates were chosen on a third of the cassette subjects.
MEMBERS, HINDSIGHT_MEMBERS = 4, 4
"""The live networks of a new model, and those that read in both directions."""
WIDTH, MEMORY = 96, 64
"""A network's dense units, and its recurrent units."""
PASSES = 20
"""How often a network sees the equal of all scored epochs."""
LEAST_BATCHES, MOST_LEAD_BATCHES = 200, 3000
"""The fewest steps for a network, and the most for the leads."""
LEARNING_RATE, FINE_TUNING_RATE = 0.012, 0.002
"""At their peak."""
_DROPOUT = 0.15
_PRIOR_EPOCHS = 20  # of each stage: what the starting transitions weigh against the counted ones
_MAX_THREADS = 8
_READ_OUT = ("output", "shortcut")


def require_training_stack() -> None:
    """Raise `InputError` unless the `train` extra is installed."""
    if not all(map(importlib.util.find_spec, ("jax", "optax"))):
        raise InputError("training needs JAX and optax; run: pip install 'sleep-monitor[train]'")


def fit_models(
    groups: Sequence[Sequence[ScoredNight]],
    *,
    base: Model | None = None,
    seed: int = 0,
    progress: Callable[[float], object] = lambda share: None,
) -> list[Model]:
    """Train a model on each group of nights, from scratch or from `base`.

    `progress` is told the share of the work that is done. The networks are trained side by side,
    and each has random numbers of its own, so the result does not depend on their timing.
    """
    require_training_stack()
    trainings = [_Training(nights, base, seed) for nights in groups]
    total = sum(training.steps for training in trainings)
    done, lock, stopped = 0, threading.Lock(), threading.Event()

    def tick() -> None:
        nonlocal done
        if stopped.is_set():
            raise CancelledError
        with lock:
            done += 1
            progress(done / total)

    with ThreadPoolExecutor(min(_cores(), _MAX_THREADS)) as pool:
        try:
            jobs = [
                [pool.submit(training.fit_member, *member, tick) for member in training.members]
                for training in trainings
            ]
            return [
                training.finish([job.result() for job in members], tick)
                for training, members in zip(trainings, jobs, strict=True)
            ]
        finally:
            stopped.set()  # on an error or Ctrl-C, the others stop at their next batch


def _cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()


def schedule(steps: int, rate: float) -> np.ndarray:
    """Learning rates that rise quickly, and fall to nothing."""
    return rate * np.interp(np.linspace(0, 1, steps + 2), [0, 0.025, 1], [0, 1, 0])[1:-1]


class _Training:
    """The training of one model. Fine-tuning keeps the networks that the base has."""

    def __init__(self, nights: Sequence[ScoredNight], base: Model | None, seed: int) -> None:
        self._set, self._with_leads = TrainingSet(nights), nights_with_leads(nights)
        self._seed = seed
        self._rate = FINE_TUNING_RATE if base else LEARNING_RATE
        if base is None and not self._set.counts.all():
            raise InputError(
                f"no epoch is scored {STAGES[self._set.counts.argmin()]}, so a new model would "
                "never say it; add nights, or use `train --fine-tune`"
            )
        start = base or self._fresh_model()
        known = start.trained_on.union(*(night.fingerprints for night in nights))
        self._start = replace(start, trained_on=known)
        self._batches = max(PASSES * int(self._set.counts.sum()) // BATCH_EPOCHS, LEAST_BATCHES)
        self._lead_batches = min(self._batches, MOST_LEAD_BATCHES) if self._with_leads else 0
        self.members = [
            (two_way, member)
            for two_way, weights in ((False, start.weights), (True, start.hindsight))
            for member in range(len(weights.get("recurrent", ())))
        ]
        self.steps = len(self.members) * self._batches + self._lead_batches

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, *purpose])

    def _fresh_model(self) -> Model:
        even = {"transitions": np.full((len(STAGES),) * 2, 1 / len(STAGES))}
        return Model(self._fresh(MEMBERS, False) | even, self._fresh(HINDSIGHT_MEMBERS, True))

    def _fresh(self, members: int, two_way: bool) -> Weights:
        random, weights = self._random(0, two_way), {}
        for name, shape in network_shapes(members, WIDTH, MEMORY, two_way=two_way).items():
            if len(shape) == 3:
                size = 1.0 if name in ("first", "second") else 0.3
                weights[name] = random.normal(scale=size / np.sqrt(shape[-2]), size=shape)
        # The amplitude's inputs start with no weight, and keep none if no night is calibrated.
        inputs = np.arange(weights["first"].shape[1] - 1)
        weights["first"][:, inputs[inputs % N_FEATURES >= N_FEATURES - N_AMPLITUDE]] = 0
        epochs = min(int(self._set.counts.sum()) * 10, 100_000)
        features = end_to_end(self._set.sequences(random, two_way=two_way), epochs).features
        mean, deviation = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
        return weights | {"centre": mean, "spread": np.where(deviation, deviation + 0.01, 1)}

    def fit_member(self, two_way: bool, member: int, tick: Callable[[], None]) -> Weights:
        from monitor.training import descent

        random = self._random(1, two_way, member)
        start = self._start.hindsight if two_way else self._start.weights
        weights = {name: array[member] for name, array in start.items() if array.ndim == 3}
        sizes = len(weights["shortcut"]), len(weights["recurrent"])
        centre, spread = (start[name].astype(np.float32) for name in ("centre", "spread"))

        def batches() -> Iterator[tuple]:
            for batch in self._set.batches(self._batches, random, two_way=two_way):
                kept = (random.random((batch.stages.shape[1], size)) > _DROPOUT for size in sizes)
                masks = (mask.astype(np.float32) / (1 - _DROPOUT) for mask in kept)
                yield batch._replace(features=(batch.features - centre) / spread), *masks
                tick()

        for name in _READ_OUT:  # for the last and the next stage too, while it learns
            weights[name] = np.tile(weights[name], 3)
        weights = descent.fit_network(weights, batches(), schedule(self._batches, self._rate))
        return weights | {name: weights[name][:, : len(STAGES)] for name in _READ_OUT}

    def finish(self, members: list[Weights], tick: Callable[[], None]) -> Model:
        """Join the networks, add the transitions and the leads, and round as a file does."""
        start, count = self._start, len(self._start.weights["recurrent"])
        counts = self._set.transitions + _PRIOR_EPOCHS * start.weights["transitions"]
        stages = {
            "transitions": (counts / counts.sum(axis=1, keepdims=True)).clip(min=1e-4),
            "importance": IMPORTANCE,
        }
        model = replace(
            start,
            weights=start.weights | _stack(members[:count]) | stages,
            hindsight=start.hindsight | _stack(members[count:]),
        )
        if self._with_leads:
            rates = schedule(self._lead_batches, self._rate if start.leads else LEARNING_RATE)
            leads = fit_leads(self._with_leads, model, rates, self._random(2), tick)
            model = replace(model, leads=leads)
        return model_from_bytes(model.to_bytes())


def _stack(members: list[Weights]) -> Weights:
    names = members[0] if members else ()
    return {name: np.stack([member[name] for member in members]) for name in names}
