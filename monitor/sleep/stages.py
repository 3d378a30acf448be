"""Sleep stages, and a night of them."""

from dataclasses import dataclass

import numpy as np

STAGES = ("W", "N1", "N2", "N3", "REM")
WAKE, N1, N2, N3, REM = range(5)
HYPNOGRAM_ROWS = (WAKE, REM, N1, N2, N3)
"""From the top, as sleep labs draw them."""
UNKNOWN = -1
EPOCH_S = 30
EPOCH_MIN = EPOCH_S / 60


def stage_name(code: int) -> str:
    """Return `W` … `REM`, or `?`."""
    return "?" if code == UNKNOWN else STAGES[code]


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    """Return the stage code of each row of five probabilities: `UNKNOWN` where it is NaN."""
    return np.where(np.isnan(probabilities[..., 0]), UNKNOWN, probabilities.argmax(axis=-1))


@dataclass(frozen=True)
class Hypnogram:
    """A stage code for each 30 s epoch, counted from the recording's first sample."""

    stages: np.ndarray
    simulated: bool = False
