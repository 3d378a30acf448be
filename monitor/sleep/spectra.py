"""Power spectra of epochs, and the power in the EEG's bands."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

WINDOW_S = 4.0
BANDS = {
    "delta": (0.5, 4.0),
    "theta": (4.0, 8.0),
    "alpha": (8.0, 12.0),
    "sigma": (12.0, 16.0),
    "beta": (16.0, 30.0),
    "gamma": (30.0, 40.0),
}
"""YASA's. Slow-wave activity is the power in `delta`."""
LOWEST_HZ, HIGHEST_HZ = BANDS["delta"][0], BANDS["gamma"][1]
PASSBAND = 0.4
"""Of a sampling rate: above it, anti-alias filters take some of the power."""


def frequencies(rate: float) -> np.ndarray:
    """Return those at which `epoch_spectra` gives the density."""
    every = np.fft.rfftfreq(round(WINDOW_S * rate), 1 / rate)
    return every[every <= min(HIGHEST_HZ, PASSBAND * rate) + 1e-9]


def epoch_spectra(epochs: np.ndarray, rate: float) -> np.ndarray:
    """Return each row's power density, by Welch's mean over half-overlapping Hann windows."""
    length = round(WINDOW_S * rate)
    windows = sliding_window_view(epochs, length, axis=1)[:, :: length - length // 2]
    taper = np.hanning(length + 1)[:-1].astype(epochs.dtype)
    parts = np.fft.rfft((windows - windows.mean(axis=2, keepdims=True)) * taper)
    parts = parts[..., : len(frequencies(rate))]
    density = (parts.real**2 + parts.imag**2).mean(axis=1) * (2 / (rate * (taper @ taper)))
    density[:, 0] /= 2  # 0 Hz has no negative twin
    return density


def band_powers(hertz: np.ndarray, density: np.ndarray) -> dict[str, float]:
    """Integrate a spectrum over each band, by trapezoids. One that it does not reach is NaN."""
    powers = {}
    for band, (low, high) in BANDS.items():
        points = np.r_[low, hertz[(hertz > low) & (hertz < high)], high]
        power = np.trapezoid(np.interp(points, hertz, density), points)
        powers[band] = float(power) if hertz[-1] + 1 / WINDOW_S > high else math.nan
    return powers
