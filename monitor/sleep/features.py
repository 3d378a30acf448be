"""The network's inputs: an epoch's measures, and how they differ from the night so far.

Absolute power enters only as a difference from its own past, so no input depends on the gain.
"""

import numpy as np
from numba import njit

from monitor.sleep.measures import (
    EDGE,
    ENTROPIES,
    MEASURES,
    SHARES,
    SPECTRAL_ENTROPY,
    VARIANCES,
)

MEMORIES = np.array([10.0, 240.0])
"""The time constants of the running means, in epochs."""
N_TRAITS = len(MEASURES) + 1
N_FEATURES = N_TRAITS * (1 + len(MEMORIES))

# The most that each level's entropy can be: the log of its number of coefficients.
_FULL_ENTROPY = np.log([100, 100, 194, 381, 755, 1503])


def traits(measures: np.ndarray) -> np.ndarray:
    """Put measures on even scales. Column 0, the overall log power, alone depends on the gain."""
    power = np.log(measures[..., VARIANCES])
    level = power[..., 1:5].mean(axis=-1, keepdims=True)
    columns = (
        level,
        power - level,
        np.log((_FULL_ENTROPY - measures[..., ENTROPIES]).clip(min=0.2)),
        np.log(measures[..., SHARES].clip(min=1e-6)),
        measures[..., SPECTRAL_ENTROPY, None],
        np.log(measures[..., EDGE, None].clip(min=0.5)),
    )
    return np.concatenate(columns, axis=-1)


class Baselines:
    """The running means of several independent lanes of epochs."""

    def __init__(self, n_lanes: int) -> None:
        self._counts = np.zeros(n_lanes)
        self._means = np.zeros((n_lanes, len(MEMORIES), N_TRAITS))

    def push(self, values: np.ndarray, lanes: np.ndarray) -> np.ndarray:
        """Return the features of each row of traits, which is the next epoch of its lane."""
        features = np.empty((len(values), N_FEATURES))
        _follow(np.ascontiguousarray(values), lanes, MEMORIES, self._counts, self._means, features)
        return features


@njit(cache=True, nogil=True)
def _follow(
    values: np.ndarray,
    lanes: np.ndarray,
    memories: np.ndarray,
    counts: np.ndarray,
    means: np.ndarray,
    features: np.ndarray,
) -> None:
    width = values.shape[1]
    for row in range(len(values)):
        lane = lanes[row]
        counts[lane] += 1
        for trait in range(width):
            features[row, trait] = values[row, trait]
        features[row, 0] = 1 / np.sqrt(min(counts[lane], memories[-1]))  # how young the means are
        for scale in range(len(memories)):
            step = 1 / min(counts[lane], memories[scale])
            for trait in range(width):
                means[lane, scale, trait] += step * (values[row, trait] - means[lane, scale, trait])
                distance = values[row, trait] - means[lane, scale, trait]
                features[row, (scale + 1) * width + trait] = distance
