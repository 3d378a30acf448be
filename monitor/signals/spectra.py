"""The three spectra of each second that the quality tests use, from one matrix product."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit

from monitor.bayes.vectors import (
    SIMD_WIDTH,
    aligned_zeros,
    load,
    plus,
    spread,
    store,
    times,
    whole_vectors,
)

FREQUENCIES = 42
"""The tapered spectrum runs from 1 Hz to this, in steps of 1 Hz."""
BAND_EDGES = np.array([0, 1, 3, 6, 10, 16, 23, 31, 43, 57, 81])
"""Of the cosine transform's bands, in half hertz."""
BAND_TERMS = np.diff(BAND_EDGES)
BANDS = len(BAND_TERMS)
LAPPED_TERMS = 60
"""The lapped transform reaches 30 Hz, in steps of half a hertz."""

_COSINE_TERMS, _TREND_TERMS = int(BAND_EDGES[-1]), 4
_ROWS = 4  # seconds that are transformed at once, and so share each load from the basis
_FLOOR = 1e-30  # keeps the logarithms of a flat signal finite
# Where each transform's columns begin.
_SINE, _COSINE, _TREND, _FIRST_HALF, _SECOND_HALF = np.cumsum(
    [FREQUENCIES, FREQUENCIES, _COSINE_TERMS, _TREND_TERMS, LAPPED_TERMS]
).tolist()


class Spectra(NamedTuple):
    """Each begins with the axes `(seconds, channels)`."""

    density: np.ndarray
    """Hann-tapered and blind to drift, in µV² per Hz."""
    bands: np.ndarray
    """`(…, 2, BANDS)`: the mean squared cosine terms, as they are and with the trend removed.
    The lowest is the change in the mean since the second before."""
    lapped: np.ndarray
    """The squared terms of a modified cosine transform of this second and the one before. They
    leak little, and for noise they are independent, from second to second too."""


class SpectrumMeter:
    """Follows channels a second at a time."""

    def __init__(self, channels: int, length: int) -> None:
        self._panels, self._trend_terms = _panels(length), _basis(length)[1]
        self._means, self._halves = np.zeros(channels), np.zeros((channels, LAPPED_TERMS))

    def push(self, seconds: np.ndarray) -> Spectra:
        """Take `(seconds, channels, samples)`, with zeros where samples are missing."""
        count, channels, length = seconds.shape
        shapes = (FREQUENCIES,), (2, BANDS), (LAPPED_TERMS,)
        spectra = Spectra(*(np.empty((count, channels, *shape)) for shape in shapes))
        state = self._panels, self._trend_terms, self._means, self._halves
        _measure(seconds.reshape(-1, length), *state, *spectra)
        return spectra


def expected_bands(length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a fine grid of frequencies, and what unit power at each adds to `Spectra.bands`."""
    basis, trend_terms = _basis(length)
    plain = basis[:, _COSINE:_TREND]
    both = np.stack([plain, plain - basis[:, _TREND:_FIRST_HALF] @ trend_terms], axis=1)
    hertz = np.fft.rfftfreq(32 * length, 1 / length)[1:]
    gains = abs(np.fft.rfft(both, 32 * length, axis=0)[1:]) ** 2
    gains[:, 0, 0] *= 4 * np.sin(np.pi * hertz) ** 2
    return hertz, np.add.reduceat(gains, BAND_EDGES[:-1], axis=2) / BAND_TERMS


@njit(cache=True, nogil=True, error_model="numpy")
def _measure(
    rows: np.ndarray,
    panels: np.ndarray,
    trend_terms: np.ndarray,
    means: np.ndarray,
    halves: np.ndarray,
    density: np.ndarray,
    bands: np.ndarray,
    lapped: np.ndarray,
) -> None:
    levelled, latest = np.empty(_COSINE_TERMS), np.empty((_ROWS, len(panels) * SIMD_WIDTH))
    for second in range(density.shape[0]):
        for channel in range(density.shape[1]):
            row = second * density.shape[1] + channel
            if row % _ROWS == 0:
                _transform(rows, row, panels, latest)
            terms = latest[row % _ROWS]
            for k in range(FREQUENCIES):
                density[second, channel, k] = terms[k] ** 2 + terms[_SINE + k] ** 2 + _FLOOR
            for k in range(LAPPED_TERMS):
                whole = halves[channel, k] + terms[_SECOND_HALF + k]
                lapped[second, channel, k] = whole**2 + _FLOOR
                halves[channel, k] = terms[_FIRST_HALF + k]
            for k in range(_COSINE_TERMS):
                value = terms[_COSINE + k]
                for degree in range(_TREND_TERMS):
                    value -= terms[_TREND + degree] * trend_terms[degree, k]
                levelled[k] = value
            terms[_COSINE], means[channel] = terms[_COSINE] - means[channel], terms[_COSINE]
            for band in range(BANDS):
                plain = level = 0.0
                for k in range(BAND_EDGES[band], BAND_EDGES[band + 1]):
                    plain += terms[np.uintp(_COSINE + k)] ** 2
                    level += levelled[np.uintp(k)] ** 2
                bands[second, channel, 0, band] = plain / BAND_TERMS[band] + _FLOOR
                bands[second, channel, 1, band] = level / BAND_TERMS[band] + _FLOOR


@njit(cache=True, nogil=True)
def _transform(rows: np.ndarray, first: int, panels: np.ndarray, terms: np.ndarray) -> None:
    """Multiply `_ROWS` rows by the basis. Unlike BLAS, it rounds alike wherever a row is."""
    last = len(rows) - 1
    one, two = rows[first], rows[min(first + 1, last)]
    three, four = rows[min(first + 2, last)], rows[min(first + 3, last)]
    for panel in range(len(panels)):
        a = b = c = d = spread(0.0)
        for i in range(rows.shape[1]):
            weights = load(panels, (panel, i, 0))
            a = plus(a, times(spread(one[i]), weights))
            b = plus(b, times(spread(two[i]), weights))
            c = plus(c, times(spread(three[i]), weights))
            d = plus(d, times(spread(four[i]), weights))
        store(terms, (0, panel * SIMD_WIDTH), a)
        store(terms, (1, panel * SIMD_WIDTH), b)
        store(terms, (2, panel * SIMD_WIDTH), c)
        store(terms, (3, panel * SIMD_WIDTH), d)


@cache
def _panels(length: int) -> np.ndarray:
    """The basis a vector of columns at a time: `(panels, length, SIMD_WIDTH)`."""
    basis = _basis(length)[0]
    padded = np.pad(basis, ((0, 0), (0, whole_vectors(basis.shape[1]) - basis.shape[1])))
    panels = aligned_zeros(padded.shape[1] // SIMD_WIDTH, length, SIMD_WIDTH)
    panels[:] = padded.reshape(length, -1, SIMD_WIDTH).swapaxes(0, 1)
    return panels


@cache
def _basis(length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return every transform's columns, and the cosine terms of the trends among them."""
    time = np.arange(length) / length
    taper = np.sin(np.pi * time)[:, None] ** 2
    waves = np.exp(2j * np.pi * np.outer(time, np.arange(1, FREQUENCIES + 1)))
    waves = _blind_to_drift(taper * waves, taper)
    waves *= np.sqrt(2 / length) / (np.linalg.norm(waves, axis=0) + _FLOOR)

    time = time + 0.5 / length
    cosines = np.cos(np.pi * np.outer(time, np.arange(_COSINE_TERMS)))
    trends = np.linalg.qr(np.vander(time, _TREND_TERMS))[0]

    time = np.r_[time, time + 1]
    taper = np.sin(np.pi * time / 2)[:, None] ** 2
    lapped = np.cos(np.pi * np.outer(time + 0.5, np.arange(LAPPED_TERMS) + 0.5))
    lapped = _blind_to_drift(np.sin(np.pi / 2 * taper) * lapped, taper)  # Vorbis's window
    columns = waves.real, waves.imag, cosines, trends, lapped[:length], lapped[length:]
    return np.hstack(columns), trends.T @ cosines


def _blind_to_drift(waves: np.ndarray, taper: np.ndarray) -> np.ndarray:
    """Change the waves, least at their ends, so that a straight line has no terms."""
    lines = np.vander(np.linspace(0, 1, len(waves)), 2)
    return waves - taper * lines @ np.linalg.solve(lines.T @ (taper * lines), lines.T @ waves)
