"""The harmonic model: a cosine and a sine for each frequency, in white noise.

Amplitudes and noise are integrated out under Zellner's prior with ``g`` = the number of samples.
Non-finite samples are left out.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from monitor.bayes.ar_fits import lag_phasors, lagged
from monitor.bayes.distributions import tail
from monitor.bayes.factor import zellner_log_evidence
from monitor.bayes.fourier import fourier_sums, phasors
from monitor.bayes.linear import LinearFits, fit_linear
from monitor.errors import InputError

_OVERSAMPLING = 8  # grid points per 1/duration, the width of a weak harmonic's peak
_ZOOM = 16  # each refinement divides the step about the peak by this
_DOMINANT = 1 / 3  # of the variance


@dataclass(frozen=True, eq=False)
class FrequencyPosterior:
    """Where in a band a steady sinusoid lies, if there is one. Frequencies are in Hz."""

    frequencies: np.ndarray  # increasing, and denser about the peak
    density: np.ndarray  # per Hz
    peak: float
    mean: float
    std: float
    amplitude: float  # at the peak, in the signal's unit
    log_odds: float  # natural log of the evidence for a sinusoid in the band, against none

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The central credible interval of the frequency."""
        steps = np.diff(self.frequencies) * (self.density[1:] + self.density[:-1]) / 2
        outside = tail(level)
        low, high = np.interp([outside, 1 - outside], np.r_[0, steps.cumsum()], self.frequencies)
        return float(low), float(high)


def harmonic_design(n_samples: int, rate: float, frequencies: ArrayLike) -> np.ndarray:
    """A cosine and a sine column for each of ``frequencies`` (..., n): (..., n_samples, 2n)."""
    return np.moveaxis(phasors(-np.atleast_1d(frequencies) / rate, n_samples).view(float), 0, -2)


def fit_harmonics(signal: ArrayLike, rate: float, frequencies: ArrayLike) -> LinearFits:
    """The posterior of the cosine and sine amplitudes at known frequencies, in that order.

    Zero and the Nyquist frequency have only the cosine.
    """
    signal = as_signal(signal, rate)
    return fit_linear(_independent_columns(len(signal), rate, np.ravel(frequencies)), signal)


def fitted_harmonics(signal: np.ndarray, rate: float, frequencies: ArrayLike) -> np.ndarray:
    """The sum of sinusoids nearest to the signal, even one without noise; NaN where missing."""
    present = np.isfinite(signal)
    design = _independent_columns(len(signal), rate, np.ravel(frequencies))
    amplitudes = np.linalg.lstsq(design[present], signal[present])[0]
    return np.where(present, design @ amplitudes, np.nan)


def harmonic_evidence(signal: ArrayLike, rate: float, frequencies: ArrayLike) -> np.ndarray:
    """Natural log evidence, up to a constant, for one harmonic at each of ``frequencies``.

    The signal is taken as given. If it is all zero or missing, the evidence is NaN.
    """
    signal = as_signal(signal, rate)
    cycles = np.ravel(frequencies).astype(float) / rate
    if not np.isfinite(cycles).all():
        raise InputError("A frequency is not finite; give frequencies in Hz.")
    present = np.isfinite(signal)
    signal, rows = np.where(present, signal, 0), int(present.sum())
    total = signal @ signal
    if not total > 0:
        return np.full(np.shape(frequencies), np.nan)

    # GᵀG has eigenvalues (rows ± |overlap|) / 2, where overlap = Σ exp(−2iωt).
    projection = fourier_sums(signal, cycles)
    if present.all():
        offset = 2 * cycles - np.round(2 * cycles)
        overlap = rows * np.sinc(rows * offset) / np.sinc(offset)
        overlap = overlap * np.exp(-1j * np.pi * offset * (rows - 1))
    else:
        overlap = fourier_sums(present.astype(float), 2 * cycles)
    determinant = rows**2 - np.abs(overlap) ** 2
    awkward = determinant < 1e-4 * rows**2  # at or beside zero and Nyquist: fit these directly
    explained = 2 * (rows * np.abs(projection) ** 2 - (projection**2 * overlap.conj()).real)
    explained /= np.where(awkward, 1, determinant)
    columns = np.full(len(cycles), 2)
    for index in np.flatnonzero(awkward):
        fitted = fitted_harmonics(np.where(present, signal, np.nan), 1, cycles[index])
        explained[index], columns[index] = np.nansum(fitted**2), 1 + _has_sine(cycles[index])
    residual = np.maximum(total - explained, 0)
    evidence = zellner_log_evidence(explained, residual, rows, columns, rows)
    return evidence.reshape(np.shape(frequencies))


def frequency_posterior(
    signal: ArrayLike, rate: float, band: tuple[float, float], *, whitening_order: int = 2
) -> FrequencyPosterior | None:
    """The frequency of one sinusoid within ``band``, under a flat prior.

    The mean is removed, and the background whitened by an autoregression whose order must be
    low, or it absorbs the peak. Use 0 for a signal that is little but the rhythm, as breathing
    is. Returns None if the signal is flat or more than half missing.
    """
    signal = as_signal(signal, rate)
    grid = search_grid(len(signal), rate, band)
    if whitening_order < 0:
        raise InputError(f"The whitening order is {whitening_order}; give 0 or more.")
    present = signal[np.isfinite(signal)]
    if len(present) < max(len(signal) / 2, 2 * whitening_order + 5) or np.ptp(present) == 0:
        return None
    centred = np.where(np.isfinite(signal), signal - present.mean(), np.nan)
    white, background = _whiten(centred, rate, grid, whitening_order)
    rows, total = np.isfinite(white).sum(), np.nansum(white**2)
    if rows < 5 or not total > 0:
        return None

    frequencies, gain = _scan(white, rate, grid)
    peak = frequencies[gain.argmax()]
    sinusoid = fitted_harmonics(white, rate, peak)
    # In white noise a frequency's gain is exponential with median log 2. Where whitening has left
    # the band louder than that, the gains are scaled down to the band's own noise.
    gain /= np.fmax(1, np.median(_gain(white - sinusoid, rate, grid)) / np.log(2))

    density = np.exp(gain - gain.max())
    area = np.trapezoid(density, frequencies)
    density /= area
    mean = np.trapezoid(density * frequencies, frequencies)
    std = np.sqrt(np.trapezoid(density * (frequencies - mean) ** 2, frequencies))
    log_odds = gain.max() + np.log(area / np.ptp(frequencies)) - np.log1p(rows)
    amplitude = np.sqrt(2 * np.nanmean(sinusoid**2))
    amplitude /= abs(1 - background @ lag_phasors(peak, rate, len(background))[:, 0])
    figures = map(float, (peak, mean, std, amplitude, log_odds))
    return FrequencyPosterior(frequencies, density, *figures)


def search_grid(n_samples: int, rate: float, band: tuple[float, float]) -> np.ndarray:
    """Even frequencies across ``band``, close enough that no peak falls between them.

    They stop just inside it, as the evidence jumps at the single points zero and Nyquist.
    """
    low, high = band
    if not 0 <= low < high <= rate / 2:
        raise InputError(
            f"The band {low:g} to {high:g} Hz cannot be searched at {rate:g} Hz; "
            f"give a rising band within 0 to {rate / 2:g} Hz."
        )
    count = max(65, int(_OVERSAMPLING * (high - low) * n_samples / rate))
    margin = 0.01 * (high - low) / count
    return np.linspace(low + margin, high - margin, count)


def as_signal(signal: ArrayLike, rate: float) -> np.ndarray:
    signal = np.asarray(signal, dtype=float)
    if signal.ndim != 1 or not len(signal):
        raise InputError(f"The signal has shape {signal.shape}; give one channel's samples.")
    if not 0 < rate < np.inf:
        raise InputError(f"The rate is {rate}; give a positive rate in Hz.")
    return signal


def _has_sine(cycles: np.ndarray) -> np.ndarray:
    """False at zero, at Nyquist and at their aliases, where the sine is zero at every sample."""
    return np.abs(2 * cycles - np.round(2 * cycles)) > 1e-12


def _independent_columns(n_samples: int, rate: float, frequencies: np.ndarray) -> np.ndarray:
    keep = np.ones(2 * len(frequencies), dtype=bool)
    keep[1::2] = _has_sine(frequencies / rate)
    return harmonic_design(n_samples, rate, frequencies)[:, keep]


def _gain(signal: np.ndarray, rate: float, frequencies: np.ndarray) -> np.ndarray:
    """Log evidence beyond that of a harmonic which explains nothing."""
    rows, total = np.isfinite(signal).sum(), np.nansum(signal**2) or np.nan
    idle = zellner_log_evidence(0, total, rows, 2, rows)
    return harmonic_evidence(signal, rate, frequencies) - idle


def _scan(signal: np.ndarray, rate: float, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies and their `_gain`, on ``grid`` refined until it resolves the peak."""
    gain, step = _gain(signal, rate, grid), grid[1] - grid[0]
    while (gain < gain.max() - 2).sum() > len(gain) - 6:
        step /= _ZOOM
        finer = grid[gain.argmax()] + step * (np.arange(-4 * _ZOOM, 4 * _ZOOM) + 0.5)
        finer = finer[(finer > grid[0]) & (finer < grid[-1])]
        order = np.argsort(np.r_[grid, finer])
        grid, gain = np.r_[grid, finer][order], np.r_[gain, _gain(signal, rate, finer)][order]
    return grid, gain


def _whiten(
    signal: np.ndarray, rate: float, grid: np.ndarray, order: int
) -> tuple[np.ndarray, np.ndarray]:
    """The signal less what its background's autoregression predicts, and those coefficients."""
    if not order:
        return signal, np.zeros(0)
    # Even a low order would notch out a sinusoid that dominates, so fit what such a one leaves.
    frequencies, gain = _scan(signal, rate, grid)
    rest = signal - fitted_harmonics(signal, rate, frequencies[gain.argmax()])
    dominant = np.nansum(rest**2) < (1 - _DOMINANT) * np.nansum(signal**2)
    background = fit_linear(*lagged(rest if dominant else signal, order))
    if not background.valid:
        return signal, np.zeros(0)
    design, target = lagged(signal, order)
    return target - design @ background.mean, background.mean
