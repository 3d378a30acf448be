"""Fourier sums at any frequencies, not only those of the FFT's grid."""

import math

import numpy as np

_BLOCK = 2**15  # phasors held at a time
_FEW_SIGNALS = 8  # for more, one matrix product beats their transforms


def fourier_sums(signals: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    """``Σₜ signals[k, t] exp(−2πi c t)`` for each ``c`` of ``cycles`` (per sample), as (k, c)."""
    count, n = signals.shape
    if len(cycles) > 64 and count <= _FEW_SIGNALS:
        even, step = np.linspace(cycles[0], cycles[-1], len(cycles), retstep=True)
        if np.abs(cycles - even).max() <= 8 * np.spacing(np.abs(cycles).max()):
            return _chirp_z(signals, cycles[0], float(step), len(cycles))

    # With t = width × row + column the phasor factorises, and the sums become a matrix product.
    width = n if count > _FEW_SIGNALS else math.isqrt(n)
    height = -(-n // width)
    rows = np.zeros((count * height, width), signals.dtype)
    rows.reshape(count, height * width)[:, :n] = signals
    sums = np.empty((count, len(cycles)), dtype=complex)
    block = max(16, _BLOCK // width)
    for start in range(0, len(cycles), block):
        part = cycles[start : start + block]
        by_row = (rows @ phasors(part, width).view(rows.dtype)).view(complex)
        if height > 1:
            by_row = (by_row.reshape(count, height, -1) * phasors(part * width, height)).sum(axis=1)
        sums[:, start : start + block] = by_row
    return sums


def phasors(cycles: np.ndarray, n: int) -> np.ndarray:
    """``exp(−2πi c t)`` for ``t`` below ``n``, along a new first axis."""
    powers = np.ones((n, *cycles.shape), dtype=complex)
    powers[1:] = np.exp(-2j * np.pi * cycles)
    return np.cumprod(powers, axis=0, out=powers)


def _chirp_z(signals: np.ndarray, first: float, step: float, count: int) -> np.ndarray:
    """Bluestein's algorithm. SciPy has it in scipy.signal, which takes too long to import."""
    n = signals.shape[1]
    size = 1 << (n + count - 2).bit_length()
    chirp = np.exp(-1j * np.pi * (step * np.arange(max(n, count)) ** 2.0 % 2))
    shifted = signals * np.exp(-2j * np.pi * (first * np.arange(n) % 1)) * chirp[:n]
    kernel = np.concatenate([chirp[n - 1 : 0 : -1], chirp[:count]]).conj()
    convolved = np.fft.ifft(np.fft.fft(shifted, size) * np.fft.fft(kernel, size))
    return convolved[:, n - 1 : n - 1 + count] * chirp[:count]
