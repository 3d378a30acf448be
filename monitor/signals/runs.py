"""Finds the runs of true values in a mask."""

import numpy as np


def run_edges(mask: np.ndarray) -> np.ndarray:
    """Return `(runs, 2)`: the start and stop of each."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def runs(mask: np.ndarray) -> list[list[int]]:
    """List the start and stop of each run."""
    return run_edges(mask).tolist()
