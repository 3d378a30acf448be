"""Finds a steady sinusoid within a band of a coloured signal, in one window or in many at once."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from monitor.bayes.ar_fits import lag_phasors
from monitor.bayes.distributions import tail
from monitor.bayes.harmonic import as_signal, fitted_harmonics, harmonic_gain, search_grid
from monitor.bayes.sliding_ar import SlidingAR
from monitor.errors import InputError

_ZOOM = 8  # each refinement divides the step about the peak by this
_DOMINANT = 1 / 3  # of the variance
_MOST_DOMINANT = 2
_NEIGHBOURS = 200  # grid points, or 25 independent frequencies, that share one level of noise


@dataclass(frozen=True, eq=False)
class FrequencyPosterior:
    """Where in a band a steady sinusoid lies, if there is one. Frequencies are in Hz.

    A leading axis (``...``), if any, counts windows. One that has no posterior is NaN.
    """

    frequencies: np.ndarray  # (..., points), in order, and denser about the peak
    density: np.ndarray  # (..., points), per Hz
    log_odds_at: np.ndarray  # (..., points), for a sinusoid at that very frequency, against none
    peak: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    amplitude: np.ndarray  # at the peak, in the signal's unit
    log_odds: np.ndarray  # natural log of the evidence for a sinusoid in the band, against none

    def __getitem__(self, key: int | np.ndarray) -> "FrequencyPosterior":
        return FrequencyPosterior(*(getattr(self, field.name)[key] for field in fields(self)))

    def interval(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """The central credible interval of the frequency, as (low, high)."""
        widths = np.diff(self.frequencies)
        masses = widths * (self.density[..., 1:] + self.density[..., :-1]) / 2
        below, masses = masses.cumsum(axis=-1) - masses, masses + np.finfo(float).tiny
        low, high = (
            self.frequencies[..., 0] + np.vecdot(widths, (share - below).clip(0, masses) / masses)
            for share in (tail(level), 1 - tail(level))
        )
        return low, high


def frequency_posterior(
    signal: ArrayLike, rate: float, band: tuple[float, float], *, whitening_order: int = 2
) -> FrequencyPosterior | None:
    """The frequency of one sinusoid within ``band``, under a flat prior.

    The mean is removed, and the background whitened by an autoregression whose order must be
    low, or it absorbs the peak. Use 0 for a signal that is little but the rhythm, as breathing
    is. Returns None if the signal is flat or more than half missing.
    """
    windows = as_signal(signal, rate)[None]
    found = frequency_posteriors(windows, rate, band, whitening_order=whitening_order)[0]
    return found if np.isfinite(found.log_odds) else None


def frequency_posteriors(
    windows: np.ndarray, rate: float, band: tuple[float, float], *, whitening_order: int = 2
) -> FrequencyPosterior:
    """`frequency_posterior` of each row of ``windows``. No row affects another."""
    n_samples = windows.shape[1]
    grid = search_grid(n_samples, rate, band) / rate
    if not isinstance(whitening_order, int | np.integer) or whitening_order < 0:
        raise InputError(f"The whitening order is {whitening_order}; give 0, 1, 2 or more.")
    order = whitening_order if n_samples >= 2 * whitening_order + 5 else 0
    centred = _centred(windows)
    weights = _spare_dominant(centred, grid, order) if order else np.zeros((len(windows), 0))
    white = _centred(whiten(centred, weights))  # an early spike would otherwise leave an offset
    rows = np.isfinite(white).sum(axis=1)
    usable = np.isfinite(centred).sum(axis=1) >= max(n_samples / 2, 2 * whitening_order + 5)
    usable &= (rows >= 5) & (np.abs(white) > 0).any(axis=1)

    cycles, gain = _refine(white, grid, harmonic_gain(white, grid))
    strongest = _peak(cycles, gain)
    sinusoid = fitted_harmonics(white, 1, strongest)
    gain /= _loudness(white - sinusoid, grid, cycles)
    peak = _peak(cycles, gain)
    moved = (peak != strongest)[:, 0]
    if moved.any():
        sinusoid[moved] = fitted_harmonics(white[moved], 1, peak[moved])
    amplitude = np.sqrt(2 * np.nansum(sinusoid**2, axis=1) / rows.clip(1))
    amplitude /= np.abs(1 - np.vecdot(weights, lag_phasors(peak, 1, order).T))

    frequencies, known = cycles * rate, np.where(usable, 1, np.nan)
    widths = np.gradient(frequencies, axis=1)  # the trapezium rule's weights
    widths[:, [0, -1]] /= 2
    odds = gain * known[:, None] - np.log1p(rows)[:, None]
    top = odds.max(axis=1)
    density = np.exp(np.maximum(odds - top[:, None], -200))  # underflow is slow
    area = np.vecdot(density, widths)
    density /= area[:, None]
    mean = np.vecdot(density * widths, frequencies)
    std = np.sqrt(np.vecdot(density * widths, (frequencies - mean[:, None]) ** 2))
    log_odds = top + np.log(area / (np.ptp(grid) * rate))
    figures = peak[:, 0] * rate * known, mean, std, amplitude * known, log_odds
    return FrequencyPosterior(frequencies, density, odds, *figures)


def fit_background(windows: np.ndarray, order: int) -> np.ndarray:
    """Each window's autoregressive weights, (windows, order); zero if it has no fit."""
    length = windows.shape[1]
    return np.nan_to_num(SlidingAR(1, order, length, length).push(windows.ravel()).mean[:, 0])


def whiten(windows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What ``weights`` (..., order) fail to predict of ``windows``, from sample ``order`` on."""
    order = weights.shape[-1]
    white = windows[..., order:].copy()
    for lag in range(1, order + 1):
        white -= weights[..., lag - 1, None] * windows[..., order - lag : -lag]
    return white


def _centred(windows: np.ndarray) -> np.ndarray:
    """Each window less its mean: exactly zero if it is flat, and NaN where it is missing."""
    present = np.isfinite(windows)
    windows = np.where(present, windows, np.nan).astype(float, copy=False)
    windows -= np.fmax.reduce(windows, axis=1, keepdims=True)
    windows -= (np.nansum(windows, axis=1) / present.sum(axis=1).clip(1))[:, None]
    return windows


def _spare_dominant(windows: np.ndarray, grid: np.ndarray, order: int) -> np.ndarray:
    """`fit_background` of what dominant sinusoids leave: even a low order would notch them out."""
    rest, chosen = windows.copy(), np.arange(len(windows))
    for _ in range(_MOST_DOMINANT):
        gain, rows = harmonic_gain(rest[chosen], grid), np.isfinite(rest[chosen]).sum(axis=1)
        dominated = gain.max(axis=1) > -rows / 2 * np.log1p(-_DOMINANT)
        if not len(chosen := chosen[dominated]):
            break
        peaks = _peak(*_refine(rest[chosen], grid, gain[dominated]))
        rest[chosen] -= fitted_harmonics(rest[chosen], 1, peaks)
    return fit_background(rest, order)


def _refine(
    windows: np.ndarray, grid: np.ndarray, gain: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Add frequencies, and their gain, about each window's peak until they resolve it."""
    cycles, step = np.tile(grid, (len(windows), 1)), grid[1] - grid[0]
    while (coarse := (gain < gain.max(axis=1)[:, None] - 2).sum(axis=1) > gain.shape[1] - 6).any():
        offsets = step / _ZOOM * (np.arange(-4 * _ZOOM, 4 * _ZOOM) + 0.5)
        origins = _peak(cycles, gain)[coarse].clip(grid[0] + 4 * step, grid[-1] - 4 * step)
        # The other windows repeat their first point, which adds no area.
        more, their_gain = (each[:, :1].repeat(len(offsets), axis=1) for each in (cycles, gain))
        more[coarse] = origins + offsets
        their_gain[coarse] = harmonic_gain(windows[coarse], offsets, origins[:, 0])
        cycles, gain = np.hstack([cycles, more]), np.hstack([gain, their_gain])
        order = cycles.argsort(stable=True) + cycles.shape[1] * np.arange(len(cycles))[:, None]
        cycles, gain, step = cycles.take(order), gain.take(order), step / _ZOOM
    return cycles, gain


def _peak(cycles: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return np.take_along_axis(cycles, gain.argmax(axis=1, keepdims=True), axis=1)


def _loudness(noise: np.ndarray, grid: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    """How many times louder than white the noise is about each of ``cycles``, and at least 1.

    In white noise a frequency's gain is exponential, with median log 2.
    """
    count = max(1, len(grid) // _NEIGHBOURS)
    parts = np.array_split(harmonic_gain(noise, grid), count, axis=1)
    medians = np.column_stack([np.sort(part)[:, part.shape[1] // 2] for part in parts])
    levels = np.maximum(1, medians / np.log(2))
    if count == 1:
        return levels
    middles = [part.mean() for part in np.array_split(grid, count)]
    return np.array([np.interp(at, middles, each) for at, each in zip(cycles, levels, strict=True)])
