"""Recognises coloured noise of any slope and size, as a lead that has come off leaves.

Over half a minute, noise has a spectrum that is smooth in log-log, and band powers that vary
only by chance. EEG has humps, and waxes and wanes. The two misfits are summed into one score. Its
limits are percentiles of simulated noise, which `scripts/check_quality.py` prints.
"""

import math
from typing import cast

import numpy as np
from numba import njit

WINDOW = 28
"""The lapped frames that are weighed. They span a second more, and so end before a first stage."""

# NumPy integers, since Numba compiles a function anew for each plain constant that it is given.
TESTS = NEW, FAMILIAR, ABOVE_SINE, BELOW_FILTERS = cast(list[int], list(np.arange(4)))
"""A spectrum that is new to a lead may follow any cubic. One like its earlier EEG must follow a
parabola, and more closely. Beside a slow sine, only what lies above 4 Hz is weighed. For a new
spectrum it is also enough to be smooth below 20 Hz, where no low-pass or harmonic of 50 Hz lies."""
LIMITS = 43.0, 38.0, 33.0, 35.0
"""Each test's score that noise exceeds once in 1,000, 100 (for power laws), 1,000 and 100."""
MEDIAN_SCORE = 26.0  # of noise; the limit falls to it as a spectrum nears one of the lead's EEG
FAMILIAR_MISFIT = 200.0  # χ² between two spectra of which one has twice the other's power
# While a finding stands its limit rises each second, to a score that noise never has.
HELD_RISE, HIGHEST_LIMIT = 0.1, 60.0
KEPT_EVERY, KEPT = 10, 60  # the spectrum of EEG is kept every so many frames, up to so many

# In half hertz: narrow bands for the spectrum's shape, and broad ones for its steadiness.
_NARROW = np.array([*range(2, 31, 2), 33, 36, 40, 44, 48, 54, 60])
_BROAD = np.array([1, 4, 8, 16, 24, 32, 44, 60])
_N_NARROW, _N_BROAD = len(_NARROW) - 1, len(_BROAD) - 1
_NARROW_TERMS, _BROAD_TERMS = np.diff(_NARROW), np.diff(_BROAD)
# For each test: its first narrow band, the one after its last, and its first broad band.
_BANDS = (0, _N_NARROW, 0), (0, _N_NARROW, 0), (3, _N_NARROW, 2), (0, _N_NARROW - 4, 0)
_DEGREES = 3, 2, 3, 3
_UNSTEADY_WEIGHT = 1 / 11  # gives the two misfits like deviations in noise
_FRAMES, _TEST, _FOUND, _WHOLE_BEFORE = range(4)


def _curves(test: int) -> np.ndarray:
    """An orthonormal basis of a test's weighted polynomials in log frequency, padded with zeros."""
    (first, stop, _), degree = _BANDS[test], _DEGREES[test]
    places = np.log(_NARROW[1:] * _NARROW[:-1])[first:stop]
    weighted = np.vander(places, degree + 1) * np.sqrt(_NARROW_TERMS[first:stop, None])
    padding = (0, max(_DEGREES) - degree), (first, _N_NARROW - stop)
    return np.pad(np.linalg.qr(weighted)[0].T, padding)


_CURVES = np.array([_curves(test) for test in TESTS])


class ColouredNoiseFinder:
    """Follows channels a second at a time, passing over those with a gap or a pop."""

    def __init__(self, channels: int) -> None:
        self._state = (
            np.zeros((channels, _N_NARROW, WINDOW)),
            np.zeros((channels, _N_BROAD, WINDOW)),
            np.full((channels, KEPT, _N_NARROW), np.nan),
            np.zeros((channels, 4), np.int64),
            np.zeros(channels),
        )

    def push(self, lapped: np.ndarray, whole: np.ndarray, swaying: np.ndarray) -> np.ndarray:
        """Return whether each second ends a stretch of noise, `(seconds, channels)`.

        `swaying` marks where a periodic wave has much of the power. There, it is enough that the
        signal above a slow sine is noise.
        """
        found = np.empty(whole.shape, bool)
        _follow(lapped, whole, swaying, *self._state, found)
        return found

    def scores(self, test: int) -> np.ndarray:
        """Each channel's score over the latest window."""
        windows = zip(*self._state[:2], strict=True)
        return np.array([_score(*window, test, math.inf) for window in windows])


@njit(cache=True, nogil=True, error_model="numpy")
def _follow(
    lapped: np.ndarray,
    whole: np.ndarray,
    swaying: np.ndarray,
    all_narrow: np.ndarray,
    all_broad: np.ndarray,
    all_kept: np.ndarray,
    states: np.ndarray,
    limits: np.ndarray,
    found: np.ndarray,
) -> None:
    for channel in range(whole.shape[1]):
        narrow, broad, kept = all_narrow[channel], all_broad[channel], all_kept[channel]
        state = states[channel]
        for second in range(whole.shape[0]):
            if whole[second, channel] and state[_WHOLE_BEFORE]:
                terms, slot = lapped[second, channel], state[_FRAMES] % WINDOW
                _sum_bands(terms, _NARROW, narrow, slot)
                _sum_bands(terms, _BROAD, broad, slot)
                state[_FRAMES] += 1
                if state[_FRAMES] >= WINDOW:
                    sway, limit = swaying[second, channel], limits[channel]
                    limits[channel] = _judge(narrow, broad, kept, state, sway, limit)
            state[_WHOLE_BEFORE] = whole[second, channel]
            found[second, channel] = state[_FOUND]


@njit(cache=True, nogil=True, error_model="numpy")
def _judge(
    narrow: np.ndarray,
    broad: np.ndarray,
    kept: np.ndarray,
    state: np.ndarray,
    swaying: bool,
    limit: float,
) -> float:
    """Begin, hold or end a finding, and return its limit. Now and then keep a spectrum of EEG."""
    turn, phase = divmod(state[_FRAMES], KEPT_EVERY)
    test, limit = state[_TEST], min(limit + HELD_RISE, HIGHEST_LIMIT)
    noise = state[_FOUND] == 1 and _score(narrow, broad, test, limit) < limit
    # No test of the whole band can score less than this one, which spares the work for most EEG.
    if not noise and _score(narrow, broad, BELOW_FILTERS, LIMITS[NEW]) < LIMITS[NEW]:
        distance = _least_misfit(_log_spectrum(narrow), kept, turn) / FAMILIAR_MISFIT
        test = FAMILIAR if distance < 1 else NEW
        limit = LIMITS[test]
        strict = MEDIAN_SCORE + (limit - MEDIAN_SCORE) * min(distance, 1)
        noise = _score(narrow, broad, test, limit) < strict
        if test == NEW and not noise:
            test, limit = BELOW_FILTERS, LIMITS[BELOW_FILTERS]
            noise = _score(narrow, broad, test, limit) < limit
    if swaying and not noise:
        test, limit = ABOVE_SINE, LIMITS[ABOVE_SINE]
        noise = _score(narrow, broad, test, limit) < limit
    state[_FOUND], state[_TEST] = noise, test
    if not phase:
        spectrum = _log_spectrum(narrow)
        for band in range(_N_NARROW):
            kept[turn % KEPT, band] = np.nan if noise else spectrum[band]
    return limit


@njit(cache=True, nogil=True, error_model="numpy")
def _sum_bands(terms: np.ndarray, edges: np.ndarray, means: np.ndarray, slot: int) -> None:
    for band in range(len(means)):
        total = 0.0
        for k in range(edges[band], edges[band + 1]):
            total += terms[np.uintp(k)]
        means[band, slot] = total / (edges[band + 1] - edges[band])


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})
def _score(narrow: np.ndarray, broad: np.ndarray, test: int, enough: float) -> float:
    """How unlike noise a window is. Past `enough`, the spectrum's shape is not looked at."""
    first_narrow, stop_narrow, first_broad = _BANDS[test]
    # Each band's deviations from its mean, in those that noise has. Neighbours in time and in
    # frequency are multiplied too, since EEG's bursts span several. The window is a ring.
    deviations = np.empty((_N_BROAD + 2, WINDOW + 2))
    for t in range(WINDOW):
        deviations[first_broad, t] = deviations[first_broad + 1, t] = 0
    unsteady = 0.0
    for band in range(first_broad, _N_BROAD):
        total, spread, row = 0.0, math.sqrt(_BROAD_TERMS[band] / 2), band + 2
        for t in range(WINDOW):
            total += broad[band, t]
        scale = WINDOW / total
        for t in range(WINDOW):
            deviations[row, t] = (broad[band, t] * scale - 1) * spread
        for t in range(2):
            deviations[row, WINDOW + t] = deviations[row, t]
        for t in range(WINDOW):
            near = deviations[row, t] + deviations[row, t + 1] + deviations[row - 1, t]
            far = deviations[row, t + 2] + deviations[row - 2, t]
            unsteady += deviations[row, t] * (near + far / 2)
    if _UNSTEADY_WEIGHT * unsteady > enough:
        return _UNSTEADY_WEIGHT * unsteady

    spectrum, misfit = _log_spectrum(narrow), 0.0
    for band in range(first_narrow, stop_narrow):
        misfit += spectrum[band] ** 2
    for curve in _CURVES[test]:
        along = 0.0
        for band in range(_N_NARROW):
            along += curve[band] * spectrum[band]
        misfit -= along**2
    return _UNSTEADY_WEIGHT * unsteady + misfit / 2


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _log_spectrum(narrow: np.ndarray) -> np.ndarray:
    """The log of each band's power, over the deviation that it has in noise."""
    spectrum = np.empty(_N_NARROW)
    for band in range(_N_NARROW):
        total = 0.0
        for t in range(WINDOW):
            total += narrow[band, t]
        spectrum[band] = math.log(total) * math.sqrt(WINDOW * _NARROW_TERMS[band] / 2)
    return spectrum


@njit(cache=True, nogil=True, error_model="numpy")
def _least_misfit(spectrum: np.ndarray, kept: np.ndarray, turn: int) -> float:
    """The χ² between a spectrum and the nearest of those kept before its own window began."""
    least = math.inf
    for age in range(WINDOW // KEPT_EVERY + 1, KEPT):
        misfit = 0.0
        for band in range(_N_NARROW):
            misfit += (spectrum[band] - kept[(turn - age) % KEPT, band]) ** 2 / 2
        if misfit < least:
            least = misfit
    return least
