"""Which epochs a person should check first."""

import numpy as np

SHARES = (0.1, 0.2, 0.3)
"""The shares of a night that the Review page offers to check, and that `evaluate` measures."""


def most_doubted(probabilities: np.ndarray, share: float) -> np.ndarray:
    """Mark the share of a night's answers whose likeliest stage is least likely.

    `probabilities` is `(epochs, 5)`. Epochs with no answer, which are NaN, are marked as well.
    """
    sureness = probabilities.max(axis=1)
    doubted = np.isnan(sureness)
    doubted[np.argsort(sureness, kind="stable")[: round(share * (~doubted).sum())]] = True
    return doubted
