"""What the detectors keep from one chunk to the next."""

import numpy as np
from numba import njit


class Blocks:
    """Cuts a signal into whole blocks, `(blocks, length, ...)`, and keeps the rest for later."""

    def __init__(self, length: int) -> None:
        self.length = length
        self._rest: np.ndarray | None = None

    def push(self, samples: np.ndarray) -> np.ndarray:
        if self._rest is not None and len(self._rest):
            samples = np.concatenate([self._rest, samples])
        count = len(samples) // self.length
        self._rest = samples[count * self.length :].copy()
        return samples[: count * self.length].reshape(count, self.length, *samples.shape[1:])

    def push_masked(self, samples: np.ndarray, good: np.ndarray | None) -> np.ndarray:
        """Like `push`, with NaN for each completed block that is not `good`."""
        blocks = self.push(samples)
        return blocks if good is None or good.all() else np.where(good[:, None], blocks, np.nan)


class Recent:
    """The newest values of a series and the `kept` before them. Before its start it is NaN."""

    def __init__(self, kept: int, *shape: int) -> None:
        self._kept = kept
        self.values = np.full((kept, *shape), np.nan)
        self.end = 0
        """How many values the series has had."""

    @property
    def first(self) -> int:
        """The index in the series of `values[0]`."""
        return self.end - len(self.values)

    def push(self, values: np.ndarray) -> np.ndarray:
        self.values = np.concatenate([self.values[-self._kept :], values])
        self.end += len(values)
        return self.values

    def around(self, indices: np.ndarray, before: int, after: int) -> np.ndarray:
        """Return a row for each index of the series, from `before` it to `after` it inclusive."""
        return self.values[indices[:, None] + (np.arange(-before, after + 1) - self.first)]


class RunningMedian:
    """The median of the last `length` values that are not NaN, once there are `least` of them."""

    def __init__(self, length: int, least: int) -> None:
        self._ring, self._ordered = np.zeros((2, length))
        self._least, self._seen = least, 0

    def push(self, values: np.ndarray) -> np.ndarray:
        """Return the median as it stands after each value."""
        medians = np.array(values, float)
        self._seen = _slide_median(medians, self._ring, self._ordered, self._seen, self._least)
        return medians


@njit(cache=True, nogil=True)
def _slide_median(
    values: np.ndarray, ring: np.ndarray, ordered: np.ndarray, seen: int, least: int
) -> int:
    length = len(ring)
    for index, value in enumerate(values):
        if not np.isnan(value):
            hole = seen
            if seen >= length:
                hole = 0
                while ordered[hole] != ring[seen % length]:
                    hole += 1
            while hole > 0 and ordered[hole - 1] > value:
                ordered[hole] = ordered[hole - 1]
                hole -= 1
            while hole < min(seen, length) - 1 and ordered[hole + 1] < value:
                ordered[hole] = ordered[hole + 1]
                hole += 1
            ordered[hole] = ring[seen % length] = value
            seen += 1
        count = min(seen, length)
        middle = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
        values[index] = middle if count >= least else np.nan
    return seen


def runs(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where each run of true flags starts and stops, if both its ends are in view."""
    edges = np.flatnonzero(flags[1:] != flags[:-1])[int(flags[0]) :] + 1
    return edges[:-1:2], edges[1::2]
