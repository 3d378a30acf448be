"""The networks' inputs: an epoch's measures, and how they differ from the night so far.

Only the last `N_AMPLITUDE` inputs depend on the gain, and they are zero for a channel whose
amplitude cannot be trusted. Elsewhere overall power enters as a difference from its last few
minutes, so that a change of gain is soon forgotten.
"""

import numpy as np
from numba import njit

from monitor.sleep.staging.measures import (
    EDGE,
    ENTROPIES,
    MEASURES,
    SHARES,
    SPECTRAL_ENTROPY,
    VARIANCES,
)

MEMORIES = (10, 50, 240)
"""The time constants of the running means, in epochs."""
N_SCALED = len(MEASURES) + 1
"""The columns of `scaled_measures`."""
N_AMPLITUDE = 1 + len(MEMORIES)
"""A flag, the overall power, and its distance from the slower running means."""
FULL_ENTROPY = np.log([100, 100, 194, 381, 755, 1503])
"""The most that each wavelet level's entropy can be: the log of its number of coefficients."""

_USUAL_LOG_POWER = 5.1  # column 0 of the Sleep-EDF nights, on average
_PREVIOUS, _DEVIATION = len(MEMORIES), len(MEMORIES) + 1  # kept after a measure's means
_LEAST_DEVIATION = 0.1


def count_features(n_measures: int) -> int:
    """How many features `Baselines` makes of this many measures."""
    return 3 + (3 + len(MEMORIES)) * (n_measures - 1) + N_AMPLITUDE


N_FEATURES = count_features(N_SCALED)
"""The inputs of a live network."""


def scaled_measures(measures: np.ndarray) -> np.ndarray:
    """Put measures on even scales. Column 0, the overall log power, alone depends on the gain."""
    power = np.log(measures[..., VARIANCES])
    level = power[..., 1:5].mean(axis=-1, keepdims=True)
    columns = (
        level,
        power - level,
        np.log((FULL_ENTROPY - measures[..., ENTROPIES]).clip(min=0.2)),
        np.log(measures[..., SHARES].clip(min=1e-6)),
        measures[..., SPECTRAL_ENTROPY, None],
        np.log(measures[..., EDGE, None].clip(min=0.5)),
    )
    return np.concatenate(columns, axis=-1)


class Baselines:
    """The running statistics of several channels, as of their last two epochs' ends."""

    def __init__(self, calibrated: np.ndarray, n_measures: int = N_SCALED) -> None:
        self._calibrated = np.asarray(calibrated, bool)
        self._counts = np.zeros((len(calibrated), 2))
        self._memory = np.zeros((len(calibrated), 2, n_measures, len(MEMORIES) + 2))

    def push(self, values: np.ndarray, phases: np.ndarray) -> np.ndarray:
        """Turn scaled measures `(k, channels, measures)` into `(k, channels, features)`.

        The features are each measure, its change over 30 s, its distance from each running mean,
        and the last of those in units of its usual size. A phase is the share of the present epoch
        that has passed, and only rows of phase 1 are remembered. A row of NaN gives zeros.
        """
        features = np.zeros((*values.shape[:2], count_features(values.shape[2])))
        values = np.ascontiguousarray(values, float)
        _follow(values, phases, self._calibrated, self._counts, self._memory, features)
        return features


def sequence_features(values: np.ndarray, calibrated: bool) -> np.ndarray:
    """The features of one channel's consecutive epochs `(n, measures)`, from a fresh start."""
    baselines = Baselines(np.array([calibrated]), values.shape[1])
    return baselines.push(values[:, None], np.ones(len(values)))[:, 0]


def two_way_features(values: np.ndarray, calibrated: bool) -> np.ndarray:
    """Each epoch's features against the epochs before it, and then against those after it."""
    backwards = sequence_features(values[::-1], calibrated)[::-1]
    return np.hstack([sequence_features(values, calibrated), backwards])


@njit(cache=True, nogil=True)
def _follow(
    values: np.ndarray,
    phases: np.ndarray,
    calibrated: np.ndarray,
    counts: np.ndarray,
    memory: np.ndarray,
    features: np.ndarray,
) -> None:
    """A window that ends within an epoch began between the last two ends, so it blends both."""
    for row in range(len(values)):
        phase = phases[row]
        for channel in range(values.shape[1]):
            value, out, trusted = values[row, channel], features[row, channel], calibrated[channel]
            count, kept = counts[channel], memory[channel]
            present = np.isfinite(value.sum())
            if phase == 1:
                count[0] = count[1]
                for measure in range(len(value)):
                    for column in range(kept.shape[2]):
                        kept[0, measure, column] = kept[1, measure, column]
                if present:
                    count[1] += 1
                    _compare(value, count[1], kept[1], True, trusted, 1.0, out)
            elif present:
                _compare(value, count[0] + 1, kept[0], False, trusted, 1 - phase, out)
                _compare(value, count[1] + 1, kept[1], False, trusted, phase, out)


@njit(cache=True, nogil=True)
def _compare(
    values: np.ndarray,
    count: float,
    memory: np.ndarray,
    remember: bool,
    calibrated: bool,
    weight: float,
    features: np.ndarray,
) -> None:
    """Add `weight` times the features of the `count`-th epoch to `features`."""
    features[0] += weight / np.sqrt(min(count, MEMORIES[-1]))  # how young the means are
    column, amplitude = 1, len(features) - N_AMPLITUDE
    if calibrated:
        features[amplitude] += weight
        features[amplitude + 1] += weight * (values[0] - _USUAL_LOG_POWER)
    for measure in range(len(values)):
        value = values[measure]
        if count > 1:
            features[column] += weight * (value - memory[measure, _PREVIOUS])
        column += 1
        step = distance = 0.0
        for scale in range(len(MEMORIES)):
            step = 1 / min(count, MEMORIES[scale])
            mean = memory[measure, scale] + step * (value - memory[measure, scale])
            distance = value - mean
            if remember:
                memory[measure, scale] = mean
            if measure > 0 or scale == 0:
                features[column] += weight * distance
                column += 1
            elif calibrated:
                features[amplitude + 1 + scale] += weight * distance
        deviation = memory[measure, _DEVIATION]
        deviation += step * (abs(distance) - deviation)
        if remember:
            memory[measure, _PREVIOUS], memory[measure, _DEVIATION] = value, deviation
        if measure > 0:
            features[column] += weight * distance / (deviation + _LEAST_DEVIATION)
            features[column + 1] += weight * value
            column += 2
