"""Scores how unlike coloured noise half a minute of band powers is, by each of several tests.

Noise has a spectrum that is smooth in log-log, and band powers that vary only by chance. EEG has
humps, and waxes and wanes. A score is the sum of the two misfits.
"""

import math
from typing import cast

import numpy as np
from numba import njit

WINDOW = 28
"""The lapped frames that are weighed. They span a second more, and so end before a first stage."""

# In half hertz: narrow bands for the spectrum's shape, and broad ones for its steadiness.
NARROW = np.array([*range(2, 31, 2), 33, 36, 40, 44, 48, 54, 60])
BROAD = np.array([1, 4, 8, 16, 24, 32, 44, 60])
N_NARROW, N_BROAD = len(NARROW) - 1, len(BROAD) - 1

# NumPy integers, since Numba compiles a function anew for each plain constant that it is given.
TESTS = cast(list[int], list(np.arange(6)))
NEW, FAMILIAR, ABOVE_SINE, BELOW_FILTERS, LOW_PASSED, SWELLING = TESTS
# Each test's first narrow band and the one after its last, the same of broad bands, and its degree.
_FORMS = np.array(
    [
        (0, N_NARROW, 0, N_BROAD, 3),  # any cubic
        (0, N_NARROW, 0, N_BROAD, 2),  # a parabola
        (3, N_NARROW, 2, N_BROAD, 3),  # above 4 Hz, clear of a slow sine
        (0, N_NARROW - 4, 0, N_BROAD, 3),  # below 20 Hz, clear of 50 Hz's harmonics and a low-pass
        (0, N_NARROW - 2, 0, N_BROAD - 1, 2),  # a parabola behind any of `_LOW_PASSES`
        (0, N_NARROW - 4, 0, N_BROAD, 3),  # without the gain that all bands share
    ]
)
_LOW_PASSES = [(hertz, order) for hertz in range(18, 27) for order in (2, 3, 4, 6, 8)]
_UNSTEADY_WEIGHT = 1 / 11  # gives the two misfits like deviations in noise

_NARROW_TERMS, _BROAD_TERMS = np.diff(NARROW), np.diff(BROAD)
_LOG_WEIGHTS = np.sqrt(WINDOW * _NARROW_TERMS / 2)  # one over a log power's deviation in noise
_SPREADS, _SHARES = np.sqrt(_BROAD_TERMS / 2), _BROAD_TERMS / _BROAD_TERMS.sum()


def _curves(test: int) -> np.ndarray:
    """An orthonormal basis of a test's weighted polynomials in log frequency, padded with zeros."""
    first, stop, _, _, degree = _FORMS[test]
    places = np.log(NARROW[1:] * NARROW[:-1])[first:stop]
    weighted = np.vander(places, degree + 1) * _LOG_WEIGHTS[first:stop, None]
    padding = (0, _FORMS[:, -1].max() - degree), (first, N_NARROW - stop)
    return np.pad(np.linalg.qr(weighted)[0].T, padding)


def _bends() -> np.ndarray:
    """What each Butterworth low-pass adds to a log spectrum, less what its test's curves follow."""
    hertz, curves = (np.arange(NARROW[-1]) + 0.5) / 2, _curves(LOW_PASSED)
    gains = [1 / (1 + (hertz / corner) ** (2 * order)) for corner, order in _LOW_PASSES]
    bends = np.log(np.add.reduceat(gains, NARROW[:-1], axis=1) / _NARROW_TERMS) * _LOG_WEIGHTS
    bends[:, _FORMS[LOW_PASSED, 1] :] = 0
    return bends - bends @ curves.T @ curves


_CURVES, _BENDS = np.array([_curves(test) for test in TESTS]), _bends()


@njit(cache=True, nogil=True, error_model="numpy")
def score(narrow: np.ndarray, broad: np.ndarray, test: int) -> float:
    """Score a window, which is a ring of `WINDOW` frames for each band."""
    if test == SWELLING:
        gains = common_gains(broad)
        narrow, broad = _levelled(narrow, gains), _levelled(broad, gains)
    return unsteadiness(broad, test) + misfit(log_spectrum(narrow), test)


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})
def unsteadiness(broad: np.ndarray, test: int) -> float:
    """How far the bands stray from their means, in the deviations that noise has.

    Neighbours in time and in frequency are multiplied too, since EEG's bursts span several.
    """
    first, stop = _FORMS[test, 2], _FORMS[test, 3]
    deviations, total = np.empty((N_BROAD + 2, WINDOW + 2)), 0.0
    for t in range(WINDOW):
        deviations[first, t] = deviations[first + 1, t] = 0
    for band in range(first, stop):
        scale, row = WINDOW / _sum(broad, band), band + 2
        for t in range(WINDOW):
            deviations[row, t] = (broad[band, t] * scale - 1) * _SPREADS[band]
        for t in range(2):
            deviations[row, WINDOW + t] = deviations[row, t]
        for t in range(WINDOW):
            near = deviations[row, t] + deviations[row, t + 1] + deviations[row - 1, t]
            far = deviations[row, t + 2] + deviations[row - 2, t]
            total += deviations[row, t] * (near + far / 2)
    return _UNSTEADY_WEIGHT * total


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def misfit(spectrum: np.ndarray, test: int) -> float:
    """Half of the χ² between a `log_spectrum` and the nearest that a test allows."""
    total = gained = 0.0
    for band in range(_FORMS[test, 0], _FORMS[test, 1]):
        total += spectrum[band] ** 2
    for curve in range(_CURVES.shape[1]):
        along = 0.0
        for band in range(N_NARROW):
            along += _CURVES[test, curve, band] * spectrum[band]
        total -= along**2
    for bend in range(len(_BENDS) if test == LOW_PASSED else 0):
        along = 0.0
        for band in range(N_NARROW):
            along += _BENDS[bend, band] * (2 * spectrum[band] - _BENDS[bend, band])
        gained = max(gained, along)
    return (total - gained) / 2


@njit(cache=True, nogil=True)
def log_spectrum(narrow: np.ndarray) -> np.ndarray:
    """The log of each band's power, over the deviation that it has in noise."""
    spectrum = np.empty(N_NARROW)
    for band in range(N_NARROW):
        spectrum[band] = math.log(_sum(narrow, band)) * _LOG_WEIGHTS[band]
    return spectrum


@njit(cache=True, nogil=True, error_model="numpy")
def common_gains(broad: np.ndarray) -> np.ndarray:
    """Each frame's power over the window's, with every frequency counting alike."""
    gains = np.zeros(WINDOW)
    for band in range(N_BROAD):
        weight = _SHARES[band] * WINDOW / _sum(broad, band)
        for t in range(WINDOW):
            gains[t] += weight * broad[band, t]
    return gains


@njit(cache=True, nogil=True, error_model="numpy")
def _levelled(powers: np.ndarray, gains: np.ndarray) -> np.ndarray:
    levelled = np.empty((len(powers), WINDOW))
    for band in range(len(powers)):
        for t in range(WINDOW):
            levelled[band, t] = powers[band, t] / gains[t]
    return levelled


@njit(cache=True, nogil=True, forceinline=True, fastmath={"reassoc"})
def _sum(powers: np.ndarray, band: int) -> float:
    total = 0.0
    for t in range(WINDOW):
        total += powers[band, t]
    return total
