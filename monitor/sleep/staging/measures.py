"""The 19 numbers that describe 30 s of EEG at 100 Hz.

They are the columns of a measure table, with two departures. The 13 spectral measures are
integrals of the AR posterior's spectrum, not of a periodogram. And the entropies' shares are
`x / Σx`, not `x / (Σx + 1)`, so that they do not depend on the gain.
"""

from functools import cache

import numpy as np
import pywt

from monitor.sleep.stages import EPOCH_S
from monitor.sleep.staging.wavelets import level_entropies

RATE = 100
"""In Hz: that of Sleep-EDF, on which the shipped model was trained."""
WINDOW = EPOCH_S * RATE
"""The samples in an epoch."""
AR_ORDER = 32
"""Of the stager's own fit. Orders under 16 lose accuracy."""
LEVELS = ("a5", "d5", "d4", "d3", "d2", "d1")
"""The wavelet levels, slowest first."""
BANDS = {"delta": (0.5, 4), "theta": (4, 8), "alpha": (8, 13), "beta": (13, 30), "gamma": (30, 45)}
"""In Hz, both ends included."""
MEASURES = (
    *(f"variance_{level}" for level in LEVELS),
    *(f"entropy_{level}" for level in LEVELS),
    *(f"relative_{band}" for band in BANDS),
    "spectral_entropy",
    "edge_95",
)
"""The measures' names, in order."""
VARIANCES, ENTROPIES, SHARES, SPECTRAL_ENTROPY, EDGE = (
    slice(0, 6),
    slice(6, 12),
    slice(12, 17),
    17,
    18,
)
"""Where each kind lies among the `MEASURES`."""

_STEP_HZ = 0.125
FREQUENCIES = np.arange(_STEP_HZ / 2, RATE / 2, _STEP_HZ)
"""Where `measure` needs the spectrum."""

_WAVELET = pywt.Wavelet("db4")
_DEPTH = len(LEVELS) - 1
WAVELET_GRID = 2**_DEPTH
"""Windows that start a multiple of this many samples apart share their wavelet coefficients."""
_FRAME = 2 * RATE
_BINS = np.fft.rfftfreq(_FRAME, 1 / RATE)


def measure(windows: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Return `(n, 19)` from windows `(n, 3000)` and their one-sided spectra at `FREQUENCIES`.

    A window may have gaps of NaN, but not be empty.
    """
    to_variances, to_bins, to_bands = _weights()
    power = spectra @ to_bins
    shares = power / power.sum(axis=1, keepdims=True)
    measures = np.empty((len(windows), len(MEASURES)))
    measures[:, VARIANCES] = spectra @ to_variances
    measures[:, ENTROPIES] = _wavelet_entropies(windows)
    measures[:, SHARES] = shares @ to_bands
    measures[:, SPECTRAL_ENTROPY] = _entropy(power)
    measures[:, EDGE] = _BINS[(shares.cumsum(axis=1) >= 0.95).argmax(axis=1)]
    return measures


def _entropy(energy: np.ndarray) -> np.ndarray:
    """The entropy of each row's shares."""
    tiny = np.finfo(float).tiny
    total = energy.sum(axis=1) + tiny
    return np.log(total) - np.vecdot(energy, np.log(energy + tiny)) / total


def _wavelet_entropies(windows: np.ndarray) -> np.ndarray:
    """Bridge gaps with lines, which add no burst, and make up for the coefficients lost there."""
    filters = np.array(_WAVELET.dec_lo), np.array(_WAVELET.dec_hi), _DEPTH
    windows = np.ascontiguousarray(windows, float)
    entropies = level_entropies(windows, *filters, np.empty((0, 0), bool))
    gapped = np.flatnonzero(np.isnan(windows.sum(axis=1)))
    if len(gapped):
        bridged, present = windows[gapped], ~np.isnan(windows[gapped])
        for window, kept in zip(bridged, map(np.flatnonzero, present), strict=True):
            window[:] = np.interp(np.arange(WINDOW), kept, window[kept])
        entropies[gapped] = level_entropies(bridged, *filters, present.take(_centres(), axis=1))
    return entropies


@cache
def _centres() -> np.ndarray:
    """Where each coefficient's filter has its centre of energy, in samples, finest level first."""
    low, high = (
        np.square(taps) @ np.arange(len(taps)) for taps in (_WAVELET.dec_lo, _WAVELET.dec_hi)
    )
    centres, length = [], WINDOW
    for depth in range(_DEPTH):
        length = pywt.dwt_coeff_len(length, _WAVELET.dec_len, "symmetric")
        stride = 2**depth
        ends = 2 * stride * (np.arange(length) + 1) - 1 - low * (stride - 1)
        centres.append(ends - high * stride)
    centres.append(ends - low * stride)
    return np.concatenate(centres).round().clip(0, WINDOW - 1).astype(int)


def _response(taps: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """A filter's squared frequency response."""
    turns = np.exp(-2j * np.pi * frequencies / RATE)
    return np.abs(np.polyval(taps, turns)) ** 2


@cache
def _weights() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Matrices from a spectrum to level variances and to 2 s Hann bins, and from bins to bands."""
    levels, passed = [], np.full(len(FREQUENCIES), _STEP_HZ)
    for depth in range(_DEPTH):
        levels.append(passed * _response(_WAVELET.dec_hi, FREQUENCIES * 2**depth))
        passed = passed * _response(_WAVELET.dec_lo, FREQUENCIES * 2**depth)
    levels.append(passed)

    # Every distance from a frequency to a bin is a multiple of half a step: one FFT has them all.
    size = round(2 * RATE / _STEP_HZ)
    kernel = np.abs(np.fft.fft(np.hanning(_FRAME + 1)[:-1], size)) ** 2
    to_bins = sum(
        kernel[np.rint((FREQUENCIES[:, None] + side * _BINS) * size / RATE).astype(int)]
        for side in (-1, 1)
    )
    to_bands = [(low <= _BINS) & (high >= _BINS) for low, high in BANDS.values()]
    return np.transpose(levels[::-1]), np.asarray(to_bins), np.transpose(to_bands).astype(float)
