"""The harmonic model: a cosine and a sine for each frequency, in white noise.

Amplitudes and noise are integrated out under Zellner's prior with ``g`` = the number of samples.
Non-finite samples are left out.
"""

import numpy as np
from numpy.typing import ArrayLike

from monitor.bayes.factor import zellner_log_evidence
from monitor.bayes.fourier import fourier_sums, phasors
from monitor.bayes.linear import LinearFits, fit_linear
from monitor.bayes.windows import check_rate
from monitor.errors import InputError

_OVERSAMPLING = 8  # grid points per 1/duration, the width of a weak harmonic's peak


def harmonic_design(n_samples: int, rate: float, frequencies: ArrayLike) -> np.ndarray:
    """A cosine and a sine column for each of ``frequencies`` (..., n): (..., n_samples, 2n)."""
    cycles = np.ascontiguousarray(frequencies, dtype=float) / rate
    return np.moveaxis(phasors(-cycles, n_samples).view(float), 0, -2)


def fit_harmonics(signal: ArrayLike, rate: float, frequencies: ArrayLike) -> LinearFits:
    """The posterior of the cosine and sine amplitudes at known frequencies, in that order.

    Zero and the Nyquist frequency have only the cosine.
    """
    signal, cycles = as_signal(signal, rate), _as_cycles(frequencies, rate)
    keep = np.ones(2 * len(cycles), dtype=bool)
    keep[1::2] = _has_sine(cycles)
    return fit_linear(harmonic_design(len(signal), 1, cycles)[:, keep], signal)


def fitted_harmonics(signals: np.ndarray, rate: float, frequencies: ArrayLike) -> np.ndarray:
    """The sum of sinusoids at ``frequencies`` (..., n) nearest to ``signals`` (..., samples).

    It exists even where there is no noise, and is NaN where the signal is missing.
    """
    present, cycles = np.isfinite(signals), np.atleast_1d(frequencies) / rate
    design = harmonic_design(signals.shape[-1], 1, cycles).mT.copy()
    design[..., 1::2, :][~_has_sine(cycles)] = 0
    design *= present[..., None, :]
    gram = design @ design.mT
    np.einsum("...ii->...i", gram)[:] += 1e-14 * gram.diagonal(0, -2, -1) + 1e-300
    amplitudes = np.linalg.solve(gram, design @ np.where(present, signals, 0)[..., None])
    return np.where(present, (amplitudes.mT @ design)[..., 0, :], np.nan)


def harmonic_evidence(signal: ArrayLike, rate: float, frequencies: ArrayLike) -> np.ndarray:
    """Natural log evidence, up to a constant, for one harmonic at each of ``frequencies``.

    The signal is taken as given. If it is all zero or missing, the evidence is NaN.
    """
    signal, cycles = as_signal(signal, rate), _as_cycles(frequencies, rate)
    present = signal[np.isfinite(signal)]
    if not (total := present @ present) > 0:
        return np.full(np.shape(frequencies), np.nan)
    idle = zellner_log_evidence(0, total, len(present), 1 + _has_sine(cycles), len(present))
    return (idle + harmonic_gain(signal[None], cycles)[0]).reshape(np.shape(frequencies))


def harmonic_gain(
    signals: np.ndarray, cycles: np.ndarray, origins: np.ndarray | None = None
) -> np.ndarray:
    """Log evidence beyond that of a harmonic which explains nothing, as (signals, cycles).

    Frequencies are in cycles per sample, from each signal's own entry of ``origins`` if given.
    """
    present, n = np.isfinite(signals), signals.shape[1]
    filled, rows = np.where(present, signals, 0), present.sum(axis=1, keepdims=True)
    total = np.maximum(np.vecdot(filled, filled), np.finfo(float).tiny)[:, None]
    shift = 1.0 if origins is None else phasors(origins, n).T
    projection = fourier_sums(filled * shift, cycles)
    # GᵀG has eigenvalues (rows ± |overlap|) / 2, where overlap = Σ exp(−2iωt).
    at = cycles if origins is None else origins[:, None] + cycles
    if present.all():
        turn = 2 * at - np.round(2 * at)
        overlap = n * np.sinc(n * turn) / np.sinc(turn) * np.exp(-1j * np.pi * (n - 1) * turn)
    else:
        overlap = fourier_sums(present * shift**2, 2 * cycles)
    determinant = rows**2 - np.abs(overlap) ** 2
    awkward = determinant <= 1e-4 * rows**2  # at or beside zero and Nyquist: fit these directly
    explained = rows * np.abs(projection) ** 2 - (projection**2 * overlap.conj()).real
    explained *= 2 / np.where(awkward, 1, determinant)
    for row, column in np.argwhere(awkward & (rows > 0)) if awkward.any() else ():
        fitted = fitted_harmonics(signals[row], 1, np.broadcast_to(at, awkward.shape)[row, column])
        explained[row, column] = np.nansum(fitted**2)
    share = np.minimum(explained / total, 1)
    return zellner_log_evidence(share, 1 - share, rows, 0, rows)


def search_grid(n_samples: int, rate: float, band: tuple[float, float]) -> np.ndarray:
    """Even frequencies across ``band``, close enough that no peak falls between them.

    They stop just inside it, as the evidence jumps at the single points zero and Nyquist.
    """
    if np.shape(band) != (2,):
        raise InputError(f"The band is {band!r}; give (low, high) in Hz.")
    low, high = band
    if not 0 <= low < high <= rate / 2:
        raise InputError(
            f"The band {low:g} to {high:g} Hz cannot be searched at {rate:g} Hz; "
            f"give a rising band within 0 to {rate / 2:g} Hz."
        )
    count = max(64, int(_OVERSAMPLING * (high - low) * n_samples / rate))
    margin = 0.01 * (high - low) / count
    return np.linspace(low + margin, high - margin, count)


def as_signal(signal: ArrayLike, rate: float) -> np.ndarray:
    signal = np.asarray(signal, dtype=float)
    if signal.ndim != 1 or not len(signal):
        raise InputError(f"The signal has shape {signal.shape}; give one channel's samples.")
    check_rate(rate)
    return signal


def _as_cycles(frequencies: ArrayLike, rate: float) -> np.ndarray:
    cycles = np.ravel(frequencies).astype(float) / rate
    if not np.isfinite(cycles).all():
        raise InputError("A frequency is not finite; give frequencies in Hz.")
    return cycles


def _has_sine(cycles: np.ndarray) -> np.ndarray:
    """False at zero, at Nyquist and at their aliases, where the sine is zero at every sample."""
    return np.abs(2 * cycles - np.round(2 * cycles)) > 1e-12
