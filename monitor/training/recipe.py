"""The one recipe behind the shipped model, `train` and `evaluate --folds`."""

import importlib.util
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor

import numpy as np
import psutil

from monitor.errors import InputError
from monitor.sleep.stages import STAGES
from monitor.sleep.staging.model import Model, layer_shapes, model_from_bytes
from monitor.sleep.staging.network import Weights
from monitor.training.batches import LANES, STEPS, Curriculum, end_to_end
from monitor.training.nights import ScoredNight

MEMBERS, WIDTH, MEMORY = 4, 64, 64
PASSES = 22
LEAST_LESSONS = 200
LEARNING_RATE, FINE_TUNING_RATE = 0.01, 0.002
PRIOR_EPOCHS = 20  # of each stage: what the starting transitions weigh against the counted ones
MAX_THREADS = 8
_READ_OUT = ("output", "shortcut")


def require_training_stack() -> None:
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
    courses = [_Course(nights, base, seed) for nights in groups]
    total = sum(course.lessons * course.members for course in courses)
    done, lock, stopped = 0, threading.Lock(), threading.Event()

    def tick() -> None:
        nonlocal done
        if stopped.is_set():
            raise CancelledError
        with lock:
            done += 1
            progress(done / total)

    with ThreadPoolExecutor(min(_cores(), MAX_THREADS)) as pool:
        try:
            jobs = [
                [pool.submit(course.fit_member, member, tick) for member in range(course.members)]
                for course in courses
            ]
            return [
                course.finish([job.result() for job in members])
                for course, members in zip(courses, jobs, strict=True)
            ]
        finally:
            stopped.set()  # on an error or Ctrl-C, the others stop at their next lesson


def _cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()


class _Course:
    """The training of one model."""

    def __init__(self, nights: Sequence[ScoredNight], base: Model | None, seed: int) -> None:
        self._curriculum = curriculum = Curriculum(nights)
        self._seed = seed
        self._rate = FINE_TUNING_RATE if base else LEARNING_RATE
        self._trained_on = frozenset().union(
            base.trained_on if base else (), *(night.fingerprints for night in nights)
        )
        if base is None and not curriculum.counts.all():
            raise InputError(
                f"no epoch is scored {STAGES[curriculum.counts.argmin()]}, so a new model would "
                "never say it; add nights, or use `train --fine-tune`"
            )
        self._start = base.weights if base else self._fresh_weights()
        self.members = len(self._start["recurrent"])
        self.lessons = max(PASSES * int(curriculum.counts.sum()) // (LANES * STEPS), LEAST_LESSONS)

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, *purpose])

    def _fresh_weights(self) -> Weights:
        random = self._random(0)
        weights = {"transitions": np.full((len(STAGES), len(STAGES)), 1 / len(STAGES))}
        for name, shape in layer_shapes(MEMBERS, WIDTH, MEMORY).items():
            if len(shape) == 3:
                size = 1.0 if name in ("first", "second") else 0.3
                weights[name] = random.normal(scale=size / np.sqrt(shape[-2]), size=shape)
        epochs = min(int(self._curriculum.counts.sum()) * 10, 100_000)
        features = end_to_end(self._curriculum.variants(random), epochs).features.astype(float)
        return weights | {"centre": features.mean(axis=0), "spread": features.std(axis=0) + 0.01}

    def fit_member(self, member: int, tick: Callable[[], None]) -> Weights:
        from monitor.training import descent

        random = self._random(1, member)
        weights = {name: array[member] for name, array in self._start.items() if array.ndim == 3}
        width, memory = len(weights["shortcut"]), len(weights["recurrent"])
        centre, spread = (self._start[name].astype(np.float32) for name in ("centre", "spread"))

        def batches() -> Iterator[descent.Batch]:
            for lesson in self._curriculum.lessons(self.lessons, random):
                standard = lesson._replace(features=(lesson.features - centre) / spread)
                yield standard, descent.dropout_masks(width, memory, random)
                tick()

        for name in _READ_OUT:  # for the last and the next stage too, while it learns
            weights[name] = np.tile(weights[name], 3)
        rise_and_fall = np.interp(np.linspace(0, 1, self.lessons + 2), [0, 0.025, 1], [0, 1, 0])
        weights = descent.descend(weights, batches(), self._rate * rise_and_fall[1:-1])
        return weights | {name: weights[name][:, : len(STAGES)] for name in _READ_OUT}

    def finish(self, members: list[Weights]) -> Model:
        """Join the networks, add the smoother's transitions, and round as a model's file does."""
        joined = {name: np.stack([member[name] for member in members]) for name in members[0]}
        counts = self._curriculum.transitions + PRIOR_EPOCHS * self._start["transitions"]
        joined["transitions"] = (counts / counts.sum(axis=1, keepdims=True)).clip(min=1e-4)
        return model_from_bytes(Model(self._start | joined, self._trained_on).to_bytes())
