"""What the sliding models share: checking their sizes and input, and counting windows."""

import numpy as np
from numpy.typing import ArrayLike

from monitor.errors import InputError

MAX_STATE_BYTES = 2**32


def check_counts(**counts: int) -> None:
    """Refuse any of the named values that is not a whole number of 1 or more."""
    for name, value in counts.items():
        if not isinstance(value, int | np.integer) or value < 1:
            raise InputError(f"{name} is {value!r}; give a whole number of 1 or more.")


def check_rate(rate: float) -> None:
    if not 0 < rate < np.inf:
        raise InputError(f"The rate is {rate}; give a positive rate in Hz.")


def check_memory(n_values: int) -> None:
    """Refuse a model whose state would take more than `MAX_STATE_BYTES`."""
    if 8 * n_values > MAX_STATE_BYTES:
        raise InputError(
            f"This model would need {8 * n_values / 2**30:.0f} GiB, past the limit of "
            f"{MAX_STATE_BYTES // 2**30}; use fewer channels, a shorter window or a longer hop."
        )


def as_samples(samples: ArrayLike, n_channels: int) -> np.ndarray:
    """``samples`` as contiguous floats, (samples, channels). One channel may come as a vector."""
    try:
        samples = np.ascontiguousarray(samples, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"The samples are not rows of {n_channels} numbers; give those.") from None
    if samples.ndim == 1 and (n_channels == 1 or not len(samples)):
        return samples.reshape(-1, n_channels)
    if samples.ndim != 2 or samples.shape[1] != n_channels:
        raise InputError(
            f"Samples of shape {samples.shape} do not fit; give (n_samples, {n_channels})."
        )
    return samples


def completed_windows(seen: int, window: int, hop: int) -> int:
    return max(0, (seen - window) // hop + 1)
