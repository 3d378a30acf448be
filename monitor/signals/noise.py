"""Recognises what a lead that has lost the scalp gives: noise of a textbook shape, or bare hum.

EEG waxes and wanes, and its spectrum has humps. Electronic noise is steady, and is white, a random
walk, or a power law between the two. A second's cosine transform has nearly independent Gaussian
terms under all of these, so each shape has a likelihood-ratio test, whatever the signal's size.
"""

from functools import cache

import numpy as np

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

_EDGES = np.array([0, 1, 3, 6, 10, 16, 23, 31, 43, 57, 81])  # of the bands, in half hertz
_TERMS = np.diff(_EDGES)
_BANDS = len(_TERMS)
_BAND_MEANS = np.repeat(np.diag(1 / _TERMS), _TERMS, axis=0)
_UNFILTERED = slice(0, -1)  # below 28 Hz, where a recorder's low-pass changes little
_UNRUNG = slice(1, -1)  # and above 0.5 Hz, clear of the high-pass
_FAST = slice(3, -1)  # or above 3 Hz, clear of drift
_RHYTHMS = slice(4, 7)
_TREND_TERMS = 4


class NoiseFinder:
    """Follows channels a second at a time. A missing second comes as zeros, and fits nothing."""

    def __init__(self, channels: int, length: int, frequencies: int) -> None:
        self._basis, self._laws = _basis(length), _laws(length)
        self._mean = np.zeros((1, channels))
        self._earlier = np.full((LONG - 1, channels, 2 * _BANDS + 1), np.nan)
        self._densities = np.full((SHORT - 1, channels, frequencies), np.nan)

    def push(
        self, seconds: np.ndarray, densities: np.ndarray, pops: np.ndarray, hum: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return whether each second ends a stretch of white noise, of drift, and of tones.

        `seconds` is `(s, channels, samples)`, and `densities` their spectra from 1 Hz in steps of
        1 Hz. `pops` marks the seconds to leave out, and `hum` those that mains dominates.
        """
        rows = np.concatenate([self._earlier, np.dstack([self._band_powers(seconds), ~pops])])
        densities = np.concatenate([self._densities, densities])
        self._earlier, self._densities = rows[1 - LONG :].copy(), densities[1 - SHORT :].copy()
        plain, level, calm = rows[..., :_BANDS], rows[..., _BANDS:-1], rows[..., -1]
        white, walk, between = (law[:, 0] for law in self._laws)
        short, long = _Span(plain, calm, SHORT), _Span(plain, calm, LONG)
        levelled, steady = _Span(level, calm, SHORT), short.even()
        rhythms = levelled.power[..., _RHYTHMS].mean(axis=-1)
        faintest = FAINT_UV2 * (seconds.shape[2] / 2) ** 2
        faint = rhythms < faintest

        noisy = short.fits(steady | faint, white, _UNRUNG, WIDE_MISFIT)
        wander = short.power[..., 0] / rhythms
        drifting = wander > DRIFT_RATIO

        # Real EEG can pass for a walk or for pink noise, so those shapes need more evidence: a
        # size that EEG seldom has, a walk that goes on and on, or a sudden rise in power.
        powers = short.power * _TERMS * 2 / seconds.shape[2] ** 2
        large = (powers.sum(axis=-1) > LARGE_UV**2) | (
            powers[..., _FAST].sum(axis=-1) > LARGE_FAST_UV**2
        )
        drifting |= short.fits(large & steady, between, _UNFILTERED)
        drifting |= long.fits(long.even(), walk, _UNFILTERED, WIDE_MISFIT)
        before = np.log(plain[:-MIDDLE])
        alive = spans(before[..., 1:4].mean(axis=2), LONG - MIDDLE).min(axis=-1) > np.log(faintest)
        usual = spans(before[..., _UNFILTERED].mean(axis=2), LONG - MIDDLE).mean(axis=-1)
        rise = np.log(short.power[..., _UNFILTERED]).mean(axis=-1) - usual
        drifting |= short.fits(alive & (rise > CHANGE) & steady, between)

        # The high-pass rings after a fault's onset, and a pop has a tail. Both are mere trends.
        popping = (_recent(calm, MIDDLE) == 0).sum(axis=-1) >= LEAST_POPS
        level_white, _, level_between = (law[:, 1] for law in self._laws)
        level_steady = levelled.even(_FAST)
        changed = alive & (abs(rise) > CHANGE)
        noisy |= levelled.fits(changed & (level_steady | faint), level_white, _FAST, WIDE_MISFIT)
        drifting |= levelled.fits(
            popping & level_steady, np.vstack([level_white, level_between]), _FAST
        )
        still = (wander < STILL_RATIO) | (rhythms < 4 * faintest)
        return noisy, drifting, _tones(densities, hum & steady & still)

    def _band_powers(self, seconds: np.ndarray) -> np.ndarray:
        """Each band's power as it is, and then with the second's trend taken out."""
        count, channels, length = seconds.shape
        terms = (seconds.reshape(-1, length) @ self._basis).reshape(count, channels, 2, -1)
        means = np.concatenate([self._mean, terms[:, :, 0, 0]])
        self._mean, terms[:, :, 0, 0] = means[-1:], np.diff(means, axis=0)
        powers = np.square(terms, out=terms).reshape(-1, _EDGES[-1]) @ _BAND_MEANS
        return powers.reshape(count, channels, -1) + 1e-30


class _Span:
    """The calm seconds among the last `length`."""

    def __init__(self, powers: np.ndarray, calm: np.ndarray, length: int) -> None:
        self._powers, self._calm = _recent(powers, length), _recent(calm, length)
        count = self._calm.sum(axis=-1)
        self._count = np.where(count >= max(LEAST_CALM, length // 2), count, np.nan)
        self.power = np.einsum("scbt,sct->scb", self._powers, self._calm) / self._count[..., None]

    def fits(
        self,
        suspects: np.ndarray,
        laws: np.ndarray,
        bands: slice = slice(None),
        misfit: float = MISFIT,
    ) -> np.ndarray:
        """Which of the suspect spectra have the shape of any row of `laws`."""
        found = suspects.copy()
        if not found.any():
            return found
        terms, power, laws = _TERMS[bands], self.power[suspects][:, bands], laws[:, bands]
        sizes = power @ (terms / laws).T / terms.sum()
        best = (terms.sum() * np.log(sizes) + np.log(laws) @ terms).min(axis=-1)
        found[suspects] = self._count[suspects] * (best - np.log(power) @ terms) < misfit
        return found

    def even(self, bands: slice = _UNFILTERED) -> np.ndarray:
        """Whether every second has the same power."""
        terms = _TERMS[bands]
        weights = terms / terms.sum() / self.power[..., bands]
        sizes = np.einsum("scbt,scb->sct", self._powers[:, :, bands], weights)
        misfit = -terms.sum() * np.einsum("sct,sct->sc", np.log(sizes), self._calm)
        return misfit < self._count + UNEVEN_SIGMAS * np.sqrt(2 * self._count)


def spans(rows: np.ndarray, length: int) -> np.ndarray:
    """Each run of `length` rows on a last axis: `sliding_window_view` less its costly checks."""
    rows = np.ascontiguousarray(rows)
    shape = (len(rows) - length + 1, *rows.shape[1:], length)
    return np.ndarray(shape, rows.dtype, rows.data, strides=(*rows.strides, rows.strides[0]))


def _recent(rows: np.ndarray, length: int) -> np.ndarray:
    """The last `length` seconds at each new one, on a further axis."""
    return spans(rows[LONG - length :], length)


def _tones(densities: np.ndarray, hum: np.ndarray) -> np.ndarray:
    """Harmonics of the mains can alias to any frequency, where no notch awaits them."""
    fast = densities[..., 2:]
    moved, total = abs(np.diff(fast, axis=0)).sum(axis=2), (fast[1:] + fast[:-1]).sum(axis=2)
    tones = spans(moved < STEADY_SHARE * total, SHORT - 1).sum(axis=2)
    tones = tones >= SHORT - 2
    if hum.any():
        spectra = spans(densities, SHORT)[hum].mean(axis=2)
        slow, fast = spectra[:, :3].mean(axis=1), np.median(spectra[:, 14:], axis=1)
        tones[hum] |= slow < HUM_TILT * fast
    return tones


@cache
def _basis(length: int) -> np.ndarray:
    """Cosines at each half hertz, and then the same made blind to a cubic trend."""
    time = (np.arange(length) + 0.5) / length
    cosines = np.cos(np.pi * np.outer(time, np.arange(_EDGES[-1])))
    trends = np.linalg.qr(np.vander(time, _TREND_TERMS))[0]
    return np.hstack([cosines, cosines - trends @ (trends.T @ cosines)])


@cache
def _laws(length: int) -> tuple[np.ndarray, ...]:
    """The band powers of white noise, walks, and all from pink to walks: `(shapes, 2, bands)`."""
    size = 32 * length
    hertz = np.fft.rfftfreq(size, 1 / length)[1:]
    gains = abs(np.fft.rfft(_basis(length), size, axis=0)[1:]) ** 2
    gains[:, 0] *= 4 * np.sin(np.pi * hertz) ** 2 / (1 + (0.1 / hertz) ** 4)
    gains = gains.reshape(len(hertz), 2, -1) @ _BAND_MEANS

    def slopes(*exponents: float) -> np.ndarray:
        return hertz ** -np.c_[list(exponents)]

    def walks(*corners: float) -> np.ndarray:
        """Random walks that sink into white noise at these frequencies."""
        return hertz**-2 + np.c_[list(corners)] ** -2

    between = np.r_[slopes(*np.arange(0.8, 2.05, 0.05)), walks(*np.geomspace(2, 60, 16))]
    spectra = slopes(0.0), walks(50.0, 200.0), between
    return tuple(np.tensordot(shapes, gains, 1) for shapes in spectra)
