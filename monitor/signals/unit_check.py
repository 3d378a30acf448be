"""Recognises a signal that behaves like EEG, but is a thousand times too large or too small."""

import math

import numpy as np
from numba import njit

from monitor.signals.noise_scores import WINDOW
from monitor.signals.streams import MICROVOLTS_PER_UNIT, Channel

EEG_UV = 1.0, 150.0
"""The RMS from 3 to 42 Hz that EEG has, with a wide margin. Its usual value is about 10 µV."""
LEAST_EVIDENCE = 20  # seconds of one wrong size, less those of any other

_SEEN, _SOUND, _POWER, _EVIDENCE = range(4)


class UnitFault(str):
    """A notice that EEG gets no stage because of its unit. A night with no stage then fails."""


class UnitCheck:
    """A unit does not change in the night, so a lead that has given EEG is never suspected."""

    def __init__(self, channels: int) -> None:
        self._states = np.zeros((channels, 4), np.int64)

    def push(self, rms: np.ndarray, lifelike: np.ndarray) -> np.ndarray:
        """Return the power of 1,000 by which each second is too large, or 0.

        `rms` is from 3 to 42 Hz, and `lifelike` marks the seconds with no fault but their size.
        """
        powers = np.zeros(rms.shape, np.int64)
        _follow(rms, lifelike, self._states, powers)
        return powers


def unit_advice(channel: Channel, power: int) -> UnitFault:
    """Say what is wrong with a channel's unit, and how to put it right."""
    scale = channel.scale / 1000.0**power
    likely = [unit for unit, size in MICROVOLTS_PER_UNIT.items() if math.isclose(size, scale)]
    remedy = f"give --unit {likely[0].replace('µ', 'u')}" if likely else "check its calibration"
    return UnitFault(
        f"{channel.label} is about {1000 ** abs(power):,} times too "
        f"{'large' if power > 0 else 'small'} for EEG in {channel.unit}, so it gets no stage. "
        f"If the electrode is on, the unit is wrong: {remedy}."
    )


@njit(cache=True, nogil=True)
def _follow(rms: np.ndarray, lifelike: np.ndarray, states: np.ndarray, powers: np.ndarray) -> None:
    for channel in range(rms.shape[1]):
        state = states[channel]
        for second in range(rms.shape[0]):
            if state[_SOUND] > WINDOW:
                break
            state[_SEEN] += 1
            thousands = math.log(min(rms[second, channel], 1e30) / EEG_UV[0]) / math.log(1000)
            power = math.floor(thousands)
            if lifelike[second, channel] and 1000 ** (thousands - power) < EEG_UV[1] / EEG_UV[0]:
                if not state[_EVIDENCE]:
                    state[_POWER] = power
                state[_EVIDENCE] += 1 if power == state[_POWER] else -1
                state[_SOUND] += power == 0
            else:
                state[_EVIDENCE] -= 1
            state[_EVIDENCE] = min(max(state[_EVIDENCE], 0), 2 * LEAST_EVIDENCE)
            # Until the first window is whole, coloured noise is lifelike too.
            enough = state[_EVIDENCE] >= LEAST_EVIDENCE and state[_SEEN] > WINDOW
            if enough and lifelike[second, channel]:
                powers[second, channel] = state[_POWER]
