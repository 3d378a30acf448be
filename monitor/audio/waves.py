"""Sounds as samples: WAV files, and the built-in click."""

import struct
import warnings
from fractions import Fraction

import numpy as np

from monitor.errors import InputError
from monitor.protocol import CLICK

LONGEST_S = 60.0
FASTEST_HZ = 384_000  # the most that studios use; the filter for a wild rate would fill the memory
CLICK_S, _CLICK_EDGE_S = 0.05, 0.005  # the usual burst of slow-wave stimulation
_CLICK_LOWEST_HZ = 100.0  # earphones give little below this


def load_sound(path: str, rate: int) -> np.ndarray:
    """Return `(n, 1 or 2)` samples at a rate, with full scale at 1. Raises `InputError`."""
    if path == CLICK:
        return _click(rate)
    from scipy.io import wavfile

    try:
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):  # of tags
            warnings.filterwarnings("error", "Reached EOF", wavfile.WavFileWarning)
            own_rate, values = wavfile.read(path)
    except OSError as error:
        raise InputError(f"the sound {path} cannot be read: {error.strerror}") from None
    except wavfile.WavFileWarning:
        raise InputError(f"the sound {path} is cut short; copy or save it again") from None
    except (ValueError, TypeError, EOFError, struct.error, UnboundLocalError, ZeroDivisionError):
        raise InputError(f"the sound {path} is not an uncompressed WAV file; convert it") from None
    if not 0 < len(values) <= LONGEST_S * own_rate or values.size > 2 * len(values):
        raise InputError(f"the sound {path} must be mono or stereo, and last up to {LONGEST_S:g} s")
    if own_rate > FASTEST_HZ:
        raise InputError(f"the sound {path} has a rate of {own_rate} Hz; the most is {FASTEST_HZ}")
    samples = values.reshape(len(values), -1).astype(float)
    if values.dtype.kind != "f":
        samples = samples / 2 ** (8 * values.itemsize - 1) - (values.dtype.kind == "u")
    if not np.isfinite(samples).all():
        raise InputError(f"the sound {path} has samples that are not numbers; save it again")
    if own_rate != rate:
        from scipy.signal import resample_poly

        samples = resample_poly(samples, *Fraction(rate, own_rate).as_integer_ratio())
    return samples.clip(-1, 1).astype(np.float32)


def _click(rate: int) -> np.ndarray:
    """Pink noise, the same every time, whose peak is full scale."""
    time_s = np.arange(round(CLICK_S * rate)) / rate
    frequencies = np.fft.rfftfreq(len(time_s), 1 / rate)
    sizes = (frequencies >= _CLICK_LOWEST_HZ) / np.sqrt(frequencies.clip(min=1))
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, len(frequencies))
    noise = np.fft.irfft(sizes * np.exp(1j * phases), len(time_s))
    noise *= (np.minimum(time_s, CLICK_S - time_s) / _CLICK_EDGE_S).clip(max=1)
    return (noise / abs(noise).max()).astype(np.float32)[:, None]
