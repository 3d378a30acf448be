"""Designs the conditioning filters. SciPy has them too, but takes half a second to import."""

import math

import numpy as np

NOTCH_WIDTH_HZ = 3.0
HALF_LENGTH = 10  # of the resampling filter, in samples of the slower rate
KAISER_BETA = 6.0
PASS_THROUGH = (1.0, 0.0, 0.0, 0.0, 0.0)

Biquad = tuple[float, float, float, float, float]
"""`b0, b1, b2, a1, a2`."""


def highpass(cutoff: float, rate: float) -> Biquad:
    """A second-order Butterworth high-pass."""
    k = math.tan(math.pi * cutoff / rate)
    gain = 1 / (1 + math.sqrt(2) * k + k * k)
    return gain, -2 * gain, gain, 2 * (k * k - 1) * gain, (1 - math.sqrt(2) * k + k * k) * gain


def notch(frequency: float, rate: float) -> Biquad:
    """A notch with unit gain at 0 Hz. Above Nyquist it removes the frequency's alias."""
    cosine = math.cos(2 * math.pi * frequency / rate)
    radius = math.exp(-math.pi * NOTCH_WIDTH_HZ / rate)
    a1, a2 = -2 * radius * cosine, radius * radius
    gain = (1 + a1 + a2) / (2 - 2 * cosine)
    return gain, -2 * cosine * gain, gain, a1, a2


def response(biquad: Biquad, hertz: np.ndarray, rate: float) -> np.ndarray:
    """A biquad's complex gain at each frequency."""
    b0, b1, b2, a1, a2 = biquad
    delay = np.exp(-2j * np.pi * hertz / rate)
    return np.polyval([b2, b1, b0], delay) / np.polyval([a2, a1, 1], delay)


def polyphase(up: int, down: int) -> tuple[np.ndarray, float]:
    """Return a Kaiser-windowed sinc's taps by phase, oldest sample first, and its delay in inputs.

    It is 6 dB down at the slower rate's Nyquist frequency, like `scipy.signal.resample_poly`.
    """
    if up == down:
        return np.ones((1, 1)), 0.0
    stretch = max(1.0, down / up)
    delay = HALF_LENGTH * stretch
    ages = np.arange(math.floor(2 * delay), -1, -1) + np.arange(up)[:, None] / up - delay
    inside = np.clip(1 - (ages / delay) ** 2, 0, None)
    taps = np.sinc(ages / stretch) * np.i0(KAISER_BETA * np.sqrt(inside)) * (inside > 0)
    return taps / taps.sum(axis=1, keepdims=True), delay
