"""Intervals for a model's sleep statistics, from hypnograms drawn from its posterior."""

import math
from collections.abc import Sequence

import numpy as np

from monitor.sleep.stages import STAGES, UNKNOWN, likeliest
from monitor.sleep.statistics import sleep_statistics

DRAWS = 400
LEVEL = 0.95
WITH_INTERVALS = (
    *("total_sleep_min", "efficiency_percent", "sleep_latency_min", "rem_latency_min"),
    *("wake_after_onset_min", *(f"{stage}_min" for stage in STAGES)),
    "persistent_sleep_latency_min",
)
"""The figures whose intervals held a scorer's on at least 85% of unseen nights.

Efficiency and minutes of wake follow from total sleep. Counts, such as awakenings, fall far short.
"""
NO_INTERVAL = (math.nan, math.nan)
NIGHT_BIAS = np.array([0.9, 0.6, 0.65, 1.5, 1.0])
"""For each stage, the deviation between nights of the model's error in its log probability.

A model errs the same way all night on one sleeper. Without this, intervals hold a scorer's minutes
in a stage on only half of nights. They were chosen out of fold, on a third of Sleep-EDF's subjects.
"""
_BIASES = 50  # drawn, each for several hypnograms
_FITTING_ROUNDS = 60
_FLOOR = 1e-9  # keeps every stage and transition possible


def draw_hypnograms(
    probabilities: np.ndarray,
    transitions: np.ndarray,
    count: int = DRAWS,
    bias: np.ndarray = NIGHT_BIAS,
) -> np.ndarray:
    """Return `(count, epochs)` stage codes, the same at each call. Rows of NaN stay unknown.

    Each comes from the Markov chain that gives every epoch its `probabilities`, under a drawn
    `bias`, and ties neighbours together by the odds in `transitions`. With no bias, that is a
    hidden Markov model's exact posterior.
    """
    known, random = ~np.isnan(probabilities[:, 0]), np.random.default_rng(0)
    errors = random.normal(size=(_BIASES // 2, len(bias))) * bias
    marginals = (probabilities[known, None] + _FLOOR) * np.exp(np.r_[errors, -errors])
    marginals /= marginals.sum(axis=2, keepdims=True)
    odds = np.asarray(transitions, float) + _FLOOR
    weights = np.concatenate([marginals[:1], _column_scales(marginals, odds)])
    drawn = np.zeros((len(marginals), count), np.int8)
    chosen = np.arange(count) % _BIASES
    for epoch, weight in enumerate(weights):
        limits = np.cumsum(weight[chosen] * (odds[drawn[epoch - 1]] if epoch else 1), axis=1)
        drawn[epoch] = (random.random((count, 1)) * limits[:, -1:] > limits[:, :-1]).sum(axis=1)
    stages = np.full((count, len(known)), UNKNOWN, np.int8)
    stages[:, known] = drawn.T
    return stages


def _column_scales(marginals: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Scale `odds` to the margins of each pair of epochs, by iterative proportional fitting."""
    earlier, later = (part.reshape(-1, len(odds)) for part in (marginals[:-1], marginals[1:]))
    columns, backwards = np.ones_like(later), np.ascontiguousarray(odds.T)
    for _ in range(_FITTING_ROUNDS):
        columns = later / ((earlier / (columns @ backwards)) @ odds)
    return columns.reshape(marginals[1:].shape)


def statistic_intervals(
    probabilities: np.ndarray, transitions: np.ndarray, names: Sequence[str] = WITH_INTERVALS
) -> dict[str, tuple[float, float]]:
    """Return the central 95% of each named `SleepStatistics.figures`, over drawn hypnograms.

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
            intervals[name] = NO_INTERVAL
            continue
        tail = int(len(values) * (1 - LEVEL) / 2)
        intervals[name] = min(float(values[tail]), value), max(float(values[-1 - tail]), value)
    return {name: intervals[name] for name in names}
