"""The entropy of each level of a wavelet transform, for many windows at once.

The coefficients are those of `pywt.wavedec` with its symmetric extension. A stage each second
needs a transform each second, and this loop does one several times faster.
"""

import numpy as np
from numba import njit

TAPS = 8
"""The filters' length."""
_TINY = np.finfo(float).tiny
_SQRT_HALF_BITS = np.float64(0.5**0.5).view(np.int64)
_MANTISSA_BITS = 52


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _entropy(energy: np.ndarray, reduced: np.ndarray, exponents: np.ndarray) -> float:
    """The entropy of the shares of `energy`. The logarithm is spelt out so that it vectorises."""
    bits, reduced_bits = energy.view(np.int64), reduced.view(np.int64)
    for i in range(len(energy)):
        exponent = (bits[i] - _SQRT_HALF_BITS) >> _MANTISSA_BITS
        reduced_bits[i] = bits[i] - (exponent << _MANTISSA_BITS)  # from √½ to √2
        exponents[i] = np.int32(exponent)
    total, weighted = _TINY, 0.0
    for i in range(len(energy)):
        z = (reduced[i] - 1) / (reduced[i] + 1)
        w = z * z
        series = 1 + w * (1 / 3 + w * (1 / 5 + w * (1 / 7 + w * (1 / 9 + w * (1 / 11 + w / 13)))))
        total += energy[i]
        weighted += energy[i] * (2 * z * series + np.log(2.0) * exponents[i])
    return np.log(total) - weighted / total


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def level_entropies(
    windows: np.ndarray, low: np.ndarray, high: np.ndarray, depth: int, kept: np.ndarray
) -> np.ndarray:
    """Return `(n, depth + 1)`: the approximation's entropy, then the details' from the coarsest.

    `kept` is empty, or says of each window's coefficients, finest level first, which to count.
    """
    size = windows.shape[1] // 2 + 2 * TAPS
    even, odd, approximation = np.empty(size), np.empty(size), np.empty(size)
    energy, reduced, exponents = np.empty(size), np.empty(size), np.empty(size, np.int32)
    entropies = np.empty((len(windows), depth + 1))
    edge = TAPS // 2 - 1
    for row in range(len(windows)):
        signal, first = windows[row], 0
        for level in range(depth + 1):
            length = len(signal)
            if level < depth:
                count = (length + TAPS - 1) // 2
                inner_even, inner_odd = even[edge:], odd[edge:]
                for i in range(length // 2):
                    inner_even[i], inner_odd[i] = signal[2 * i], signal[2 * i + 1]
                for i in range(edge):
                    even[edge - 1 - i], odd[edge - 1 - i] = signal[2 * i + 1], signal[2 * i]
                for i in range(length // 2, count):
                    inner_even[i] = signal[min(2 * i, 2 * length - 1 - 2 * i)]
                    inner_odd[i] = signal[2 * length - 2 - 2 * i]
                for i in range(count):
                    smooth = detail = 0.0
                    for tap in range(TAPS // 2):
                        a, b = even[i + tap], odd[i + tap]
                        smooth += low[TAPS - 1 - 2 * tap] * a + low[TAPS - 2 - 2 * tap] * b
                        detail += high[TAPS - 1 - 2 * tap] * a + high[TAPS - 2 - 2 * tap] * b
                    approximation[i], energy[i] = smooth, detail * detail
                signal = approximation[:count]
            else:
                count = length
                for i in range(count):
                    energy[i] = signal[i] * signal[i]
            share = 1.0
            if len(kept):
                counted = 0
                for i in range(count):
                    energy[i] *= kept[row, first + i]
                    counted += kept[row, first + i]
                share, first = max(counted / count, 1 / windows.shape[1]), first + count
            entropy = _entropy(energy[:count], reduced[:count], exponents[:count])
            entropies[row, depth - level] = entropy - np.log(share)
    return entropies
