"""Beat times and heart rate from an ECG.

The detector is of the Pan–Tompkins family (band-pass, square, smooth, threshold), but its threshold
is a median over the last few seconds, not a running state. A stretch therefore gives the same beats
alone as within a whole night, and one artefact cannot blind it.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.errors import InputError

MIN_RATE = 50.0
BLOCK_S = 2.0
"""The threshold is set block by block; even a slow heart beats once in each."""
MEMORY_BLOCKS = 5
SHORTEST_BEAT_S, LONGEST_BEAT_S = 0.25, 2.0

_BAND_HZ = (7.0, 24.0)
_FILTER_S, _COMPLEX_S, _T_WAVE_S = 0.3, 0.12, 0.4
_THRESHOLD = 0.1  # of the typical beat's energy
_T_WAVE_SHARE = 0.35  # of the energy of the beat before it
_CONTRAST = 14.0  # how far beats must rise above the quietest third of the signal
_IRREGULAR = 1.6  # an interval this far from its neighbours' is a missed or false beat


def detect_beats(ecg: np.ndarray, rate: float) -> np.ndarray:
    """Return the R peaks' times in seconds from the first sample, refined between samples.

    Either polarity and any scale will do. Missing, flat and noise-only stretches have no beats.
    """
    if rate < MIN_RATE:
        raise InputError(f"an ECG at {rate:g} Hz is too slow for beats; use {MIN_RATE:g} or more")
    ecg = np.asarray(ecg, dtype=float)
    block = round(BLOCK_S * rate)
    if len(ecg) < block:
        return np.empty(0)
    band = _band_pass(ecg, rate)
    energy = np.convolve(band * band, np.hanning(2 * round(_COMPLEX_S * rate / 2) + 3), "same")
    level, sign = _typical_beat(band, energy, block)

    peaks = 1 + np.flatnonzero((energy[1:-1] > energy[:-2]) & (energy[1:-1] >= energy[2:]))
    peaks = peaks[energy[peaks] > _THRESHOLD * level[peaks // block]]
    peaks = _strongest(peaks, energy[peaks], rate)

    reach = round(_COMPLEX_S * rate / 2)
    peaks = peaks[(peaks > reach) & (peaks < len(ecg) - reach - 1)]
    around = peaks[:, None] + np.arange(-reach, reach + 1)
    tops = peaks - reach + (band[around] * sign[peaks // block, None]).argmax(axis=1)
    before, top, after = band[tops - 1], band[tops], band[tops + 1]
    curvature = before - 2 * top + after
    shift = np.divide(before - after, 2 * curvature, np.zeros(len(tops)), where=curvature != 0)
    return (tops + shift.clip(-0.5, 0.5)) / rate


def heart_rate(beats_s: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    """Return beats a minute at each time, interpolated between the beats on either side.

    Each interval's rate stands at the beat that ends it. It is NaN around an interval that no heart
    would make, or that a missed or false beat explains.
    """
    intervals = np.diff(beats_s)
    if len(intervals) < 2:
        return np.full(len(time_s), np.nan)
    usual = np.median(sliding_window_view(np.pad(intervals, 3, "symmetric"), 7), axis=1)
    sound = (intervals >= SHORTEST_BEAT_S) & (intervals <= LONGEST_BEAT_S)
    sound &= (intervals < usual * _IRREGULAR) & (intervals > usual / _IRREGULAR)
    per_minute = np.divide(60, intervals, np.full(len(intervals), np.nan), where=sound)
    return np.interp(time_s, beats_s[1:], per_minute, left=np.nan, right=np.nan)


def _band_pass(ecg: np.ndarray, rate: float) -> np.ndarray:
    """Filter with no delay and no gain at 0 Hz. Whatever a missing sample touches is zero."""
    half = round(_FILTER_S * rate / 2)
    time_s = np.arange(-half, half + 1) / rate
    low, high = (np.sinc(2 * edge * time_s) * np.hanning(2 * half + 1) for edge in _BAND_HZ)
    padded = np.pad(np.where(np.isfinite(ecg), ecg, np.nan), half, "edge")
    return np.nan_to_num(np.convolve(padded, high / high.sum() - low / low.sum(), "valid"))


def _typical_beat(
    band: np.ndarray, energy: np.ndarray, block: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return for each block a beat's energy, infinite if none stands out, and its polarity."""
    whole = len(band) // block
    bands, energies = (values[: whole * block].reshape(whole, block) for values in (band, energy))
    floor = np.partition(energies, block // 3, axis=1)[:, block // 3]
    figures = np.stack([energies.max(axis=1), floor, bands.max(axis=1) + bands.min(axis=1)])
    figures[:, figures[0] == 0] = np.nan  # a gap says nothing about the beats after it
    # A last, partial block borrows from the one before.
    padded = np.pad(figures, ((0, 0), (MEMORY_BLOCKS - 1, 1)), constant_values=np.nan)
    recent = np.sort(sliding_window_view(padded, MEMORY_BLOCKS, axis=1), axis=-1)
    middle = (np.isfinite(recent).sum(axis=-1, keepdims=True) - 1) // 2
    peak, floor, lean = np.take_along_axis(recent, middle.clip(0), axis=-1)[..., 0]
    return np.where(peak > _CONTRAST * floor, peak, np.inf), np.where(lean < 0, -1.0, 1.0)


def _strongest(peaks: np.ndarray, heights: np.ndarray, rate: float) -> np.ndarray:
    """Drop each peak that is too near a higher one, or is the T wave of a much higher one."""
    keep = np.ones(len(peaks), dtype=bool)
    for lag in range(1, len(peaks)):
        apart_s = (peaks[lag:] - peaks[:-lag]) / rate
        if apart_s.min() >= _T_WAVE_S:
            break
        earlier, later, close = heights[:-lag], heights[lag:], apart_s < SHORTEST_BEAT_S
        keep[:-lag] &= ~(close & (earlier < later))
        keep[lag:] &= ~(close & (earlier >= later))
        keep[lag:] &= ~((apart_s < _T_WAVE_S) & (later < _T_WAVE_SHARE * earlier))
    return peaks[keep]
