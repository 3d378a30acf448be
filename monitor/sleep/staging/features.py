"""The network's inputs: an epoch's measures, and how they differ from the night so far.

Overall power enters only as a difference from its last few minutes. So no input depends on the
gain, and a change of gain is soon forgotten.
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
N_TRAITS = len(MEASURES) + 1
N_FEATURES = 3 + (3 + len(MEMORIES)) * (N_TRAITS - 1)

_PREVIOUS, _DEVIATION = len(MEMORIES), len(MEMORIES) + 1  # kept after a trait's means
_LEAST_DEVIATION = 0.1

# The most that each level's entropy can be: the log of its number of coefficients.
FULL_ENTROPY = np.log([100, 100, 194, 381, 755, 1503])


def traits(measures: np.ndarray) -> np.ndarray:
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
    """The running statistics of several independent lanes of epochs."""

    def __init__(self, n_lanes: int) -> None:
        self._counts = np.zeros(n_lanes)
        self._memory = np.zeros((n_lanes, N_TRAITS, len(MEMORIES) + 2))

    def push(self, values: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        """Return the features of each row of traits, which is the next epoch of its lane.

        They are each trait, its change since the last epoch, its distance from each running mean,
        and the last of those in units of its usual size.
        """
        features = np.empty((len(values), N_FEATURES))
        _follow(np.ascontiguousarray(values), lanes, self._counts, self._memory, features)
        return features


@njit(cache=True, nogil=True)
def _follow(
    values: np.ndarray,
    lanes: np.ndarray,
    counts: np.ndarray,
    memory: np.ndarray,
    features: np.ndarray,
) -> None:
    for row in range(len(values)):
        lane = lanes[row]
        counts[lane] += 1
        features[row, 0] = 1 / np.sqrt(min(counts[lane], MEMORIES[-1]))  # how young the means are
        column = 1
        for trait in range(N_TRAITS):
            value, kept = values[row, trait], memory[lane, trait]
            features[row, column] = value - kept[_PREVIOUS] if counts[lane] > 1 else 0.0
            kept[_PREVIOUS] = value
            column += 1
            step = distance = 0.0
            for scale in range(len(MEMORIES) if trait > 0 else 1):
                step = 1 / min(counts[lane], MEMORIES[scale])
                kept[scale] += step * (value - kept[scale])
                features[row, column] = distance = value - kept[scale]
                column += 1
            if trait > 0:
                kept[_DEVIATION] += step * (abs(distance) - kept[_DEVIATION])
                features[row, column] = distance / (kept[_DEVIATION] + _LEAST_DEVIATION)
                features[row, column + 1] = value
                column += 2
