"""Recognises coloured noise of any slope and size, as a lead that has come off leaves.

It weighs the tests of `noise_scores`, more strictly for a spectrum like the lead's earlier EEG.
The limits are percentiles of simulated noise's scores, which `scripts/check_quality.py` prints.
Numba's cache does not notice edits to `noise_scores`: delete `__pycache__` after one.
"""

import math

import numpy as np
from numba import njit

from monitor.signals import noise_scores as tests
from monitor.signals.noise_scores import BROAD, N_BROAD, N_NARROW, NARROW, WINDOW, score

LIMITS = 43.0, 38.0, 33.0, 35.0, 34.0, 26.0
"""The scores that a test's kind of noise exceeds once in 1,000, 100, 1,000, 100, 100 and 50."""
LEAST_SWELL = (
    0.06  # the covariance of neighbouring frames' gains; a size that swings by half has 0.08
)
MEDIAN_SCORE = 26.0  # of noise; the limit falls to it as a spectrum nears one of the lead's EEG
FAMILIAR_LOW_PASS_MARGIN = 8.0  # with half of it, real wake and N3 lose 1% more of their epochs
FAMILIAR_MISFIT = 200.0  # χ² between two spectra of which one has twice the other's power
# While a finding stands, by any test, its limit rises each second, to a score that noise never has.
HELD_RISE, HIGHEST_LIMIT = 0.1, 60.0
KEPT_EVERY, KEPT = 10, 60  # the spectrum of EEG is kept every so many frames, up to so many
THOROUGH_EVERY = 4  # frames between tries of the two costly tests; it divides `WINDOW`
CLICKS_APART_S = 3  # closer ones, such as heartbeats, are part of the signal

_STATE = _FRAMES, _TEST, _FOUND, _WHOLE_BEFORE, _SINCE_CLICK = range(5)


class ColouredNoiseFinder:
    """Follows channels a second at a time, passing over those with a gap, a pop or a lone click."""

    def __init__(self, channels: int) -> None:
        self._state = (
            np.zeros((channels, N_NARROW, WINDOW)),
            np.zeros((channels, N_BROAD, WINDOW)),
            np.full((channels, KEPT, N_NARROW), np.nan),
            np.zeros((channels, len(_STATE)), np.int64),
            np.zeros(channels),
        )

    def push(
        self, lapped: np.ndarray, whole: np.ndarray, clicks: np.ndarray, swaying: np.ndarray
    ) -> np.ndarray:
        """Return whether each second ends a stretch of noise, `(seconds, channels)`.

        `swaying` marks where a periodic wave has much of the power. There, it is enough that the
        signal above a slow sine is noise.
        """
        found = np.empty(whole.shape, bool)
        _follow(lapped, whole, clicks, swaying, *self._state, found)
        return found

    def scores(self, test: int) -> np.ndarray:
        """Each channel's score over the latest window."""
        windows = zip(*self._state[:2], strict=True)
        return np.array([score(*window, test) for window in windows])


@njit(cache=True, nogil=True, error_model="numpy")
def _follow(
    lapped: np.ndarray,
    whole: np.ndarray,
    clicks: np.ndarray,
    swaying: np.ndarray,
    all_narrow: np.ndarray,
    all_broad: np.ndarray,
    all_kept: np.ndarray,
    states: np.ndarray,
    rises: np.ndarray,
    found: np.ndarray,
) -> None:
    for channel in range(whole.shape[1]):
        narrow, broad, kept = all_narrow[channel], all_broad[channel], all_kept[channel]
        state = states[channel]
        for second in range(whole.shape[0]):
            state[_SINCE_CLICK] += 1
            taken = whole[second, channel]
            if clicks[second, channel]:
                taken &= state[_SINCE_CLICK] < CLICKS_APART_S
                state[_SINCE_CLICK] = 0
            if taken and state[_WHOLE_BEFORE]:
                terms, slot = lapped[second, channel], state[_FRAMES] % WINDOW
                _sum_bands(terms, NARROW, narrow, slot)
                _sum_bands(terms, BROAD, broad, slot)
                state[_FRAMES] += 1
                if state[_FRAMES] >= WINDOW:
                    rises[channel] = (rises[channel] + HELD_RISE) * state[_FOUND]
                    _judge(narrow, broad, kept, state, swaying[second, channel], rises[channel])
            state[_WHOLE_BEFORE] = taken
            found[second, channel] = state[_FOUND]


@njit(cache=True, nogil=True, error_model="numpy")
def _judge(
    narrow: np.ndarray,
    broad: np.ndarray,
    kept: np.ndarray,
    state: np.ndarray,
    swaying: bool,
    rise: float,
) -> None:
    """Begin, hold or end a finding. Now and then keep a spectrum of EEG."""
    turn, phase = divmod(state[_FRAMES], KEPT_EVERY)
    test = state[_TEST]
    limit = min(LIMITS[test] + rise, HIGHEST_LIMIT)
    noise = state[_FOUND] == 1 and score(narrow, broad, test) < limit
    if not noise:
        thorough = state[_FOUND] == 1 or state[_FRAMES] % THOROUGH_EVERY == 0
        noise, test = _begins(narrow, broad, kept, turn, thorough)
        if swaying and not noise:
            test = tests.ABOVE_SINE
            noise = score(narrow, broad, test) < LIMITS[test]
    state[_FOUND], state[_TEST] = noise, test
    if not phase:
        spectrum = tests.log_spectrum(narrow)
        for band in range(N_NARROW):
            kept[turn % KEPT, band] = np.nan if noise else spectrum[band]


@njit(cache=True, nogil=True, error_model="numpy")
def _begins(
    narrow: np.ndarray, broad: np.ndarray, kept: np.ndarray, turn: int, thorough: bool
) -> tuple[bool, int]:
    """Whether a window is noise, and by which test. Most EEG is too unsteady to need its shape."""
    low_passed = swelling = math.inf  # by how much they exceed their limits
    if thorough and tests.unsteadiness(broad, tests.LOW_PASSED) < LIMITS[tests.LOW_PASSED]:
        low_passed = score(narrow, broad, tests.LOW_PASSED) - LIMITS[tests.LOW_PASSED]
    if thorough and _swells(broad):
        swelling = score(narrow, broad, tests.SWELLING) - LIMITS[tests.SWELLING]
    unsteady, altered = tests.unsteadiness(broad, tests.NEW), min(low_passed, swelling) < 0
    if unsteady > LIMITS[tests.NEW] and not altered:
        return False, tests.NEW
    spectrum = tests.log_spectrum(narrow)
    below = unsteady + tests.misfit(spectrum, tests.BELOW_FILTERS)  # no whole band scores less
    if below > LIMITS[tests.NEW] and not altered:
        return False, tests.NEW
    distance = _least_misfit(spectrum, kept, turn) / FAMILIAR_MISFIT
    if distance < 1:
        margin = (LIMITS[tests.FAMILIAR] - MEDIAN_SCORE) * (1 - distance)
        if unsteady + tests.misfit(spectrum, tests.FAMILIAR) < LIMITS[tests.FAMILIAR] - margin:
            return True, tests.FAMILIAR
        # A lead's own EEG often swells, and is often smooth behind its low-pass.
        return low_passed + margin + FAMILIAR_LOW_PASS_MARGIN < 0, tests.LOW_PASSED
    if unsteady + tests.misfit(spectrum, tests.NEW) < LIMITS[tests.NEW]:
        return True, tests.NEW
    if below < LIMITS[tests.BELOW_FILTERS]:
        return True, tests.BELOW_FILTERS
    return min(low_passed, swelling) < 0, tests.LOW_PASSED if low_passed < 0 else tests.SWELLING


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _swells(broad: np.ndarray) -> bool:
    gains, total = tests.common_gains(broad), 0.0
    for t in range(WINDOW):
        total += (gains[t] - 1) * (gains[t - 1] - 1)
    return total > LEAST_SWELL * WINDOW


@njit(cache=True, nogil=True, error_model="numpy")
def _sum_bands(terms: np.ndarray, edges: np.ndarray, means: np.ndarray, slot: int) -> None:
    for band in range(len(means)):
        total = 0.0
        for k in range(edges[band], edges[band + 1]):
            total += terms[np.uintp(k)]
        means[band, slot] = total / (edges[band + 1] - edges[band])


@njit(cache=True, nogil=True, error_model="numpy")
def _least_misfit(spectrum: np.ndarray, kept: np.ndarray, turn: int) -> float:
    """The χ² between a spectrum and the nearest of those kept before its own window began."""
    least = math.inf
    for age in range(WINDOW // KEPT_EVERY + 1, KEPT):
        misfit = 0.0
        for band in range(N_NARROW):
            misfit += (spectrum[band] - kept[(turn - age) % KEPT, band]) ** 2 / 2
        if misfit < least:
            least = misfit
    return least
