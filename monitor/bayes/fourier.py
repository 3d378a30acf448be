"""Fourier sums at any frequencies, not only those of the FFT's grid."""

import math

import numpy as np

_BLOCK = 2**15  # phasors held at a time


def fourier_sums(signal: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    """``Σₜ signal[t] exp(−2πi c t)`` for each ``c`` of ``cycles`` (per sample)."""
    if len(cycles) > 64:
        even, step = np.linspace(cycles[0], cycles[-1], len(cycles), retstep=True)
        if np.abs(cycles - even).max() <= 8 * np.spacing(np.abs(cycles).max()):
            return _chirp_z(signal, cycles[0], float(step), len(cycles))

    # With t = side × row + column the phasor factorises, and the sums become a matrix product.
    side = math.isqrt(len(signal)) + 1
    square = np.pad(signal, (0, side * side - len(signal))).reshape(side, side)
    sums = np.empty(len(cycles), dtype=complex)
    block = max(16, _BLOCK // side)
    for start in range(0, len(cycles), block):
        part = cycles[start : start + block]
        by_row = (square @ phasors(part, side).view(float)).view(complex)
        sums[start : start + block] = (by_row * phasors(part * side, side)).sum(axis=0)
    return sums


def phasors(cycles: np.ndarray, n: int) -> np.ndarray:
    """``exp(−2πi c t)`` for ``t`` below ``n``, along a new first axis."""
    powers = np.ones((n, *cycles.shape), dtype=complex)
    powers[1:] = np.exp(-2j * np.pi * cycles)
    return np.cumprod(powers, axis=0, out=powers)


def _chirp_z(signal: np.ndarray, first: float, step: float, count: int) -> np.ndarray:
    """Bluestein's algorithm. SciPy has it in scipy.signal, which takes too long to import."""
    n = len(signal)
    size = 1 << (n + count - 2).bit_length()
    chirp = np.exp(-1j * np.pi * (step * np.arange(max(n, count)) ** 2.0 % 2))
    shifted = signal * np.exp(-2j * np.pi * (first * np.arange(n) % 1)) * chirp[:n]
    kernel = np.concatenate([chirp[n - 1 : 0 : -1], chirp[:count]]).conj()
    convolved = np.fft.ifft(np.fft.fft(shifted, size) * np.fft.fft(kernel, size))
    return convolved[n - 1 : n - 1 + count] * chirp[:count]
