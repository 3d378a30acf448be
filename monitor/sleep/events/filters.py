"""The detectors' filters: power in bands, and the slow wave without phase distortion."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from monitor.signals import filters

Band = tuple[float, float]

PHASE_BAND_HZ = (0.5, 2.0)
"""The slow wave's phase is the Hilbert phase after this second-order Butterworth, run both ways."""
REACH_S = 3
"""How far a slow-wave filter looks each way. By then its response is 0.2% of its peak."""
_DESIGN_S = 64  # a filter is designed on a grid of frequencies that is one over this fine


class BandPowers:
    """Mean squares in steps of `hop` samples, after a second-order Butterworth for each band."""

    def __init__(self, bands_hz: Sequence[Band], rate: float, hop: int) -> None:
        self._sections = np.array([_bandpass(band, rate) for band in bands_hz])
        self._state = np.zeros((len(bands_hz), 4))
        self._hop = hop

    def push(self, samples: np.ndarray) -> np.ndarray:
        """Take whole steps of one channel. Return `(bands, steps)`, NaN where any is missing."""
        powers = np.empty((len(self._state), len(samples) // self._hop))
        samples = np.require(samples, float, ["C", "W"])
        _band_powers(samples, self._sections, self._state, self._hop, powers)
        return powers


def _bandpass(band_hz: Band, rate: float) -> list[float]:
    """Return the gain, and `a1, a2` of two sections, each of which has zeros at ±1."""
    low, high = np.tan(np.pi * np.array(band_hz) / rate)
    poles = np.roots([1, (high - low) * np.exp(1j * np.pi / 4), low * high])
    gain = (high - low) ** 2 / np.prod(abs(1 - poles) ** 2)
    first, second = (1 + poles) / (1 - poles)
    return [gain, -2 * first.real, abs(first) ** 2, -2 * second.real, abs(second) ** 2]


@njit(cache=True, nogil=True)
def _band_powers(
    samples: np.ndarray, sections: np.ndarray, state: np.ndarray, hop: int, powers: np.ndarray
) -> None:
    for band in range(len(sections)):
        gain, a1, a2, c1, c2 = sections[band]
        z0, z1, z2, z3 = state[band]
        for step in range(powers.shape[1]):
            total = 0.0
            for index in range(step * hop, (step + 1) * hop):
                x = gain * samples[index]
                y = x + z0
                z0, z1 = z1 - a1 * y, -x - a2 * y
                out = y + z2
                z2, z3 = z3 - c1 * out, -y - c2 * out
                total += out * out
            powers[band, step] = total / hop
            if not total > 1e-100:  # missing, or a dying tail whose arithmetic would be slow
                z0 = z1 = z2 = z3 = 0.0
        state[band, 0], state[band, 1], state[band, 2], state[band, 3] = z0, z1, z2, z3


def design_frequencies(rate: float) -> np.ndarray:
    """The positive frequencies at which `analytic_taps` takes a response."""
    return np.fft.rfftfreq(2 * round(_DESIGN_S * rate / 2), 1 / rate)[1:]


def analytic_taps(response: np.ndarray, rate: float, highpass_hz: float) -> np.ndarray:
    """Return the weights that give a band's analytic signal, from `REACH_S` before to after.

    They undo the conditioner's high-pass, if any, which would bring each wave forward.
    """
    if highpass_hz:
        biquad = filters.highpass(highpass_hz, rate)
        response = response / filters.response(biquad, design_frequencies(rate), rate)
    impulse = np.fft.ifft(np.append(0, 2 * response), 2 * len(response))
    reach = round(REACH_S * rate)
    return impulse[np.arange(reach, -reach - 1, -1)]


def phase_taps(rate: float, highpass_hz: float, lead_s: float = 0.0) -> np.ndarray:
    """`analytic_taps` for the slow wave's phase, `lead_s` after the middle sample."""
    low, high = PHASE_BAND_HZ
    frequencies = design_frequencies(rate)
    detuning = (frequencies**2 - low * high) / (frequencies * (high - low))
    advance = np.exp(2j * math.pi * frequencies * lead_s)
    return analytic_taps(advance / (1 + detuning**4), rate, highpass_hz)


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def correlate(signal: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Weigh each whole window of a signal. Unlike BLAS, it rounds alike wherever the window is."""
    output = np.empty(len(signal) - len(taps) + 1)
    for first in range(len(output)):
        total = 0.0
        for tap in range(len(taps)):
            total += taps[tap] * signal[np.uintp(first + tap)]
        output[first] = total
    return output
