"""A figure followed through the night."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Track:
    """Values over time, each with a bar from `low` to `high`. All three are NaN where unknown."""

    name: str
    unit: str
    time_s: np.ndarray
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
