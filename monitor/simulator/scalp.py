"""Where the simulated electrodes are, and how much of each source they pick up."""

import numpy as np

from monitor.simulator.brain import ALPHA, BACKGROUND, EYES, MUSCLE, SLOW, VERTEX

_FIRST = "F4 C4 O2 F3 C3 O1 Fz Cz Pz Fp1 Fp2 F7 F8 T7 T8 P3 P4 P7 P8 Fpz Oz"
_ROWS = {"Fp": 1, "AF": 0.75, "F": 0.5, "FC": 0.25, "C": 0, "CP": -0.25, "P": -0.5, "PO": -0.75}
_COLUMNS = {"z": 0, "1": -1, "2": 1, "3": -2, "4": 2, "5": -3, "6": 3, "7": -4, "8": 4}
_TEMPORAL = {"FC7": "FT7", "FC8": "FT8", "C7": "T7", "C8": "T8", "CP7": "TP7", "CP8": "TP8"}
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def electrodes(count: int) -> tuple[list[str], np.ndarray]:
    """Return labels, and places `(count, 2)` to the right and front on a head of radius one.

    The 10-20 sites come first, then the other 10-10 sites, then numbered ones.
    """
    sites = {}
    for row, front in (_ROWS | {"O": -1}).items():
        for column, steps in _COLUMNS.items():
            if abs(front) < 1 or abs(steps) <= 1:
                right = steps / 4 * np.sqrt(1 - 0.9 * front**2)
                sites[_TEMPORAL.get(row + column, row + column)] = (right, front)
    labels = list(dict.fromkeys([*_FIRST.split(), *sites]))[:count]
    places = np.concatenate([[sites[label] for label in labels], _spiral(count - len(labels))])
    return labels + [f"E{number + 1}" for number in range(len(labels), count)], places


def pickup(places: np.ndarray, backgrounds: int) -> np.ndarray:
    """Return the gain from each source to each electrode, `(sources, electrodes)`."""
    right, front = places.T
    gains = np.empty((BACKGROUND + backgrounds, len(places)))
    gains[ALPHA] = 0.9 - 0.45 * front
    gains[VERTEX] = 0.3 + 0.8 * np.exp(-(right**2) - 1.5 * front**2)
    gains[SLOW] = 0.9 + 0.3 * front
    gains[EYES] = 0.7 * np.exp(1.6 * (front - 1))
    gains[MUSCLE] = 0.8 + 0.6 * right**2
    distances = np.linalg.norm(_spiral(backgrounds)[:, None] - places, axis=2)
    nearness = np.exp(-1.2 * distances**2)
    gains[BACKGROUND:] = nearness / np.linalg.norm(nearness, axis=0)
    return gains


def _spiral(count: int) -> np.ndarray:
    """Places spread evenly over the head."""
    turns = np.arange(count)
    angles, radii = turns * _GOLDEN_ANGLE, np.sqrt((turns + 0.5) / max(count, 1))
    return np.column_stack([radii * np.sin(angles), radii * np.cos(angles)])
