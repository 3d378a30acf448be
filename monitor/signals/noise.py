"""Recognises, within seconds, noise of a textbook shape, or bare hum.

EEG waxes and wanes, and its spectrum has humps. Electronic noise is steady, and is white, a random
walk, or a power law between the two. A second's cosine transform has nearly independent Gaussian
terms under all of these, so each shape has a likelihood-ratio test, whatever the signal's size.
Noise that resembles EEG for longer is left to `coloured_noise`.
"""

import math
from functools import cache

import numpy as np
from numba import njit

from monitor.signals.spectra import BAND_TERMS, BANDS, FREQUENCIES, Spectra, expected_bands

SHORT, MIDDLE, LONG = 8, 16, 28  # the seconds that a test weighs
LEAST_CALM = 4  # seconds without a pop that a test needs
LEAST_POPS = 2
MISFIT, WIDE_MISFIT = 23.0, 30.0  # χ² that noise exceeds once in 200, and once in 2,000
UNEVEN_SIGMAS = 5.0
CHANGE = 1.2  # the mean change of the bands' log power that marks another signal
DRIFT_RATIO = 10_000.0  # of the power below 0.5 Hz to that from 5 to 15 Hz; N3 has a tenth of it
STILL_RATIO = 20.0  # of the same; white noise has about 1, and waking EEG about 100
LARGE_UV, LARGE_FAST_UV = 120.0, 35.0  # RMS in all, and from 3 to 28 Hz, that EEG seldom reaches
FAINT_UV2 = 0.05  # per Hz; noise this faint is made uneven by a converter's steps
STEADY_SHARE = 0.15  # of the power that changes between seconds; for any noise it is a half
HUM_TILT = 2.0  # beside hum, slow power under this many times the fast is not EEG

# Ranges of bands.
_ALL = 0, BANDS
_UNFILTERED = 0, BANDS - 1  # below 28 Hz, where a recorder's low-pass changes little
_UNRUNG = 1, BANDS - 1  # and above 0.5 Hz, clear of the high-pass
_FAST = 3, BANDS - 1  # or above 3 Hz, clear of drift
_SLOW, _RHYTHMS = (1, 4), (4, 7)
_PLAIN, _LEVELLED = range(2)
# What is kept of each second.
_NOTES = _CALM, _SLOW_LOG, _MEAN_LOG, _TONAL = range(4)


class NoiseFinder:
    """Follows channels a second at a time. A missing second comes as zeros, and fits nothing."""

    def __init__(self, channels: int, length: int) -> None:
        self._length, self._laws, self._seen = length, _laws(length), 0
        self._rings = (
            np.full((channels, 2, SHORT, BANDS), np.nan),
            np.full((channels, SHORT, FREQUENCIES), np.nan),
            np.full((channels, len(_NOTES), LONG), np.nan),
        )

    def push(self, spectra: Spectra, pops: np.ndarray, hum: np.ndarray) -> np.ndarray:
        """Return whether each second ends a stretch of white noise, of drift, and of tones.

        `pops` marks the seconds to leave out, and `hum` those that mains dominates.
        """
        found = np.empty((3, *pops.shape), bool)
        state = self._length, self._seen, self._laws, *self._rings
        _follow(spectra.bands, spectra.density, pops, hum, *state, found)
        self._seen += len(pops)
        return found


@njit(cache=True, nogil=True, error_model="numpy")
def _follow(
    new_bands: np.ndarray,
    new_densities: np.ndarray,
    pops: np.ndarray,
    hum: np.ndarray,
    length: int,
    seen: int,
    laws: np.ndarray,
    all_bands: np.ndarray,
    all_densities: np.ndarray,
    all_notes: np.ndarray,
    found: np.ndarray,
) -> None:
    """`laws` is `(2, shapes, BANDS)`, of which the first shape is white."""
    faintest = FAINT_UV2 * (length / 2) ** 2
    white, coloured = laws[_PLAIN, :1], laws[_PLAIN, 1:]
    calm, power, level = np.empty(SHORT), np.empty(BANDS), np.empty(BANDS)
    for channel in range(pops.shape[1]):
        plain, levelled = all_bands[channel, _PLAIN], all_bands[channel, _LEVELLED]
        densities, notes = all_densities[channel], all_notes[channel]
        for second in range(pops.shape[0]):
            now = seen + second
            slot, place = now % SHORT, now % LONG
            for band in range(BANDS):
                plain[slot, band] = new_bands[second, channel, _PLAIN, band]
                levelled[slot, band] = new_bands[second, channel, _LEVELLED, band]
            for k in range(FREQUENCIES):
                densities[slot, k] = new_densities[second, channel, k]
            notes[_CALM, place] = not pops[second, channel]
            notes[_SLOW_LOG, place] = _mean_log(plain[slot], _SLOW)
            notes[_MEAN_LOG, place] = _mean_log(plain[slot], _UNFILTERED)
            notes[_TONAL, place] = _unchanged(densities[slot], densities[slot - 1])

            count, popped, tonal, usual, faintest_log = 0.0, 0, 0.0, 0.0, math.log(faintest)
            alive = True
            for age in range(SHORT):  # a negative index counts from the ring's end
                calm[slot - age] = notes[_CALM, place - age]
                count += notes[_CALM, place - age]
                tonal += notes[_TONAL, place - age] == 1 and age < SHORT - 1
            for age in range(MIDDLE):
                popped += notes[_CALM, place - age] == 0
            for age in range(MIDDLE, LONG):
                alive &= notes[_SLOW_LOG, place - age] > faintest_log
                usual += notes[_MEAN_LOG, place - age] / (LONG - MIDDLE)
            count = count if count >= LEAST_CALM else np.nan
            _average(plain, calm, count, power)
            _average(levelled, calm, count, level)
            steady = _even(plain, calm, count, power, _UNFILTERED)
            rhythms = (level[_RHYTHMS[0]] + level[_RHYTHMS[0] + 1] + level[_RHYTHMS[0] + 2]) / 3
            faint, wander = rhythms < faintest, power[0] / rhythms
            noisy = (steady or faint) and _fits(power, count, white, _UNRUNG, WIDE_MISFIT)
            drifting = wander > DRIFT_RATIO

            # Real EEG can pass for a walk or for pink noise, so those shapes need more evidence:
            # a size that EEG seldom has, or a sudden rise in power.
            rise = _mean_log(power, _UNFILTERED) - usual if alive else 0.0
            large = _rms(power, _ALL, length) > LARGE_UV
            if steady and (large or _rms(power, _FAST, length) > LARGE_FAST_UV):
                drifting |= _fits(power, count, coloured, _UNFILTERED, MISFIT)
            if steady and rise > CHANGE:
                drifting |= _fits(power, count, coloured, _ALL, MISFIT)

            # The high-pass rings after a fault's onset, and a pop has a tail. Both are mere trends.
            if abs(rise) > CHANGE or popped >= LEAST_POPS:
                level_steady = _even(levelled, calm, count, level, _FAST)
                if abs(rise) > CHANGE and (level_steady or faint):
                    noisy |= _fits(level, count, laws[_LEVELLED, :1], _FAST, WIDE_MISFIT)
                if popped >= LEAST_POPS and level_steady:
                    drifting |= _fits(level, count, laws[_LEVELLED], _FAST, MISFIT)

            # Harmonics of the mains can alias to any frequency, where no notch awaits them.
            still = wander < STILL_RATIO or rhythms < 4 * faintest
            bare_hum = hum[second, channel] and steady and still and _lacks_slow_power(densities)
            found[0, second, channel], found[1, second, channel] = noisy, drifting
            found[2, second, channel] = tonal >= SHORT - 2 or bare_hum


@njit(cache=True, nogil=True, error_model="numpy")
def _average(powers: np.ndarray, calm: np.ndarray, count: float, mean: np.ndarray) -> None:
    for band in range(BANDS):
        total = 0.0
        for slot in range(SHORT):
            total += powers[slot, band] * calm[slot]
        mean[band] = total / count


@njit(cache=True, nogil=True, error_model="numpy")
def _mean_log(power: np.ndarray, bands: tuple[int, int]) -> float:
    product = 1.0
    for band in range(bands[0], bands[1]):
        product *= power[band]
    return math.log(product) / (bands[1] - bands[0])


@njit(cache=True, nogil=True, error_model="numpy")
def _rms(power: np.ndarray, bands: tuple[int, int], length: int) -> float:
    total = 0.0
    for band in range(bands[0], bands[1]):
        total += power[band] * BAND_TERMS[band]
    return math.sqrt(2 * total) / length


@njit(cache=True, nogil=True, error_model="numpy")
def _even(
    powers: np.ndarray, calm: np.ndarray, count: float, mean: np.ndarray, bands: tuple[int, int]
) -> bool:
    """Whether every calm second has the same power."""
    product, terms = 1.0, 0
    for slot in range(SHORT):
        size, terms = 0.0, 0
        for band in range(bands[0], bands[1]):
            size += powers[slot, band] / mean[band] * BAND_TERMS[band]
            terms += BAND_TERMS[band]
        product *= size / terms if calm[slot] else 1.0
    return -terms * math.log(product) < count + UNEVEN_SIGMAS * math.sqrt(2 * count)


@njit(cache=True, nogil=True, error_model="numpy")
def _fits(
    power: np.ndarray, count: float, laws: np.ndarray, bands: tuple[int, int], misfit: float
) -> bool:
    """Whether a mean spectrum has the shape of any row of `laws`."""
    for law in laws:
        size, logs, terms = 0.0, 0.0, 0
        for band in range(bands[0], bands[1]):
            size += BAND_TERMS[band] * power[band] / law[band]
            logs += BAND_TERMS[band] * math.log(power[band] / law[band])
            terms += BAND_TERMS[band]
        if count * (terms * math.log(size / terms) - logs) < misfit:
            return True
    return False


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _unchanged(density: np.ndarray, before: np.ndarray) -> bool:
    """Whether the spectrum from 3 Hz up is that of the second before, as only a tone's is."""
    moved = total = 0.0
    for k in range(2, FREQUENCIES):
        moved += abs(density[k] - before[k])
        total += density[k] + before[k]
    return moved < STEADY_SHARE * total


@njit(cache=True, nogil=True)
def _lacks_slow_power(densities: np.ndarray) -> bool:
    """Whether the mean power up to 3 Hz is under `HUM_TILT` times the median from 15 Hz up."""
    slow, stronger = 0.0, 0
    for k in range(FREQUENCIES):
        total = 0.0
        for slot in range(SHORT):
            total += densities[slot, k]
        slow += total / 3 * (k < 3)
        stronger += k >= 14 and HUM_TILT * total > slow
    return 2 * stronger >= FREQUENCIES - 14


@cache
def _laws(length: int) -> np.ndarray:
    """The band powers of white noise, and of all from pink noise to walks: `(2, shapes, BANDS)`."""
    hertz, gains = expected_bands(length)
    gains[:, _PLAIN, 0] /= 1 + (0.1 / hertz) ** 4  # the high-pass
    slopes = hertz ** -np.c_[[0.0, *np.arange(0.8, 2.05, 0.05)]]
    walks = hertz**-2 + np.c_[np.geomspace(2, 60, 16)] ** -2  # that sink into white noise
    return np.ascontiguousarray(np.tensordot(np.r_[slopes, walks], gains, 1).swapaxes(0, 1))
