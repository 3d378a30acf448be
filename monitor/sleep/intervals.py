"""Intervals for a model's sleep statistics, from hypnograms drawn from its posterior."""

import math

import numpy as np

from monitor.sleep.stages import UNKNOWN, likeliest
from monitor.sleep.statistics import sleep_statistics

DRAWS = 400
LEVEL = 0.95
_FITTING_ROUNDS = 100
_FLOOR = 1e-9  # keeps every stage and transition possible


def draw_hypnograms(
    probabilities: np.ndarray, transitions: np.ndarray, count: int = DRAWS
) -> np.ndarray:
    """Return `(count, epochs)` stage codes, the same at each call. Rows of NaN stay unknown.

    They come from the Markov chain that gives each epoch its `probabilities`, and ties neighbours
    together by the odds in `transitions`. For a hidden Markov model that is the exact posterior.
    """
    known = ~np.isnan(probabilities[:, 0])
    marginals = probabilities[known] + _FLOOR
    marginals /= marginals.sum(axis=1, keepdims=True)
    # Iterative proportional fitting scales each pair's table until both its margins are right.
    odds, after = np.asarray(transitions, float) + _FLOOR, np.ones_like(marginals[1:])
    for _ in range(_FITTING_ROUNDS):
        before = marginals[:-1] / (after @ odds.T)
        after = marginals[1:] / (before @ odds)
    steps = np.cumsum(odds * after[:, None, :], axis=2)
    steps /= steps[..., -1:]
    chances = np.random.default_rng(0).random((len(marginals), count, 1), np.float32)
    drawn = np.zeros((len(marginals), count), np.int8)
    for epoch, chance in enumerate(chances):
        limits = steps[epoch - 1][drawn[epoch - 1]] if epoch else np.cumsum(marginals[:1], axis=1)
        drawn[epoch] = (chance > limits[:, :-1]).sum(axis=1)
    stages = np.full((count, len(known)), UNKNOWN, np.int8)
    stages[:, known] = drawn.T
    return stages


def statistic_intervals(
    probabilities: np.ndarray, transitions: np.ndarray
) -> dict[str, tuple[float, float]]:
    """Return the central 95% of each of `SleepStatistics.figures`, over drawn hypnograms.

    The likeliest stages change less often than any draw's, so an interval is widened where it
    would not hold their figure. Draws that do not define a figure are left out of its interval.
    """
    best = sleep_statistics(likeliest(probabilities)).figures()
    draws = draw_hypnograms(probabilities, transitions)
    drawn = np.array([list(sleep_statistics(stages).figures().values()) for stages in draws])
    intervals = {}
    for (name, value), values in zip(best.items(), np.sort(drawn.T), strict=True):
        values = values[~np.isnan(values)]
        if math.isnan(value) or not len(values):
            intervals[name] = math.nan, math.nan
            continue
        tail = int(len(values) * (1 - LEVEL) / 2)
        intervals[name] = min(float(values[tail]), value), max(float(values[-1 - tail]), value)
    return intervals
