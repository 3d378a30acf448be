"""Causal removal of offset and mains, and resampling to the analysis rate."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numba import njit

from monitor.signals import filters

MIN_GRADE_SAMPLES = 16
JUMP_RATIO = 300.0
"""A step this many times an EEG channel's usual one is a glitch or a new offset, and is removed."""

# Columns of a tally: what the raw samples of one graded stretch were like.
PRESENT, LOWEST, HIGHEST, AT_LOWEST, AT_HIGHEST, HUM_ENERGY = range(6)
_EMPTY_TALLY = np.array([0, math.inf, -math.inf, 0, 0, 0])
# Columns of a channel's state. The first six are the biquads' delays.
_OFFSET, _PREVIOUS, _USUAL_STEP, _ABSENT, _STILL = range(6, 11)


class Conditioner:
    """Conditions the channels of one stream. The output does not depend on the chunk sizes.

    An output sample is NaN if any input under the resampling filter was not finite.
    """

    def __init__(
        self,
        input_rate: float,
        rate: float,
        *,
        highpass: float,
        mains: Sequence[float],
        remove_jumps: Sequence[bool],
    ) -> None:
        ratio = Fraction(input_rate / rate).limit_denominator(2000)
        self._down, self._up = ratio.numerator, ratio.denominator
        self._taps, delay = filters.polyphase(self._up, self._down)
        self.delay_s = delay / input_rate
        self.grade_samples = max(round(rate), MIN_GRADE_SAMPLES)
        notches = [filters.notch(frequency, input_rate) for frequency in mains]
        unused = [filters.PASS_THROUGH] * (2 - len(notches))
        self._biquads = np.array([filters.highpass(highpass, input_rate), *notches, *unused])
        self._jump_ratios = np.where(remove_jumps, JUMP_RATIO, math.inf)
        self._second = max(2, round(input_rate))
        self.restart(0)

    def restart(self, position: int) -> None:
        """Forget the past, and take the next sample as the input with this index."""
        channels = len(self._jump_ratios)
        self.position = position
        self.produced = self._outputs_from(position)
        self._state = np.zeros((channels, 11))
        self._state[:, _ABSENT] = math.inf
        self._recent = np.zeros((channels, self._taps.shape[1] - 1))
        self._tally = np.tile(_EMPTY_TALLY, (channels, 1))

    def push(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Take `(n, channels)`. Return the outputs now due, and a tally for each graded stretch."""
        count, channels = samples.shape
        produced = self._outputs_from(self.position + count)
        output = np.empty((produced - self.produced, channels))
        length, down, up, position = self.grade_samples, self._down, self._up, self.position
        last_outputs = range((self.produced // length + 1) * length - 1, produced, length)
        ends = [last * down // up + 1 - position for last in last_outputs]
        tallies = np.empty((len(ends), channels, len(_EMPTY_TALLY)))
        filtered = np.empty((channels, self._recent.shape[1] + count))
        filtered[:, : self._recent.shape[1]] = self._recent
        _filter(
            np.require(samples, float, ["C", "W"]),
            self._biquads,
            self._jump_ratios,
            self._second,
            np.array([*ends, count]),
            self._state,
            self._tally,
            tallies,
            filtered,
        )
        first = self.produced * down - position * up
        _resample(filtered, self._taps, first, down, output)
        self._recent = filtered[:, count:]
        self.position, self.produced = self.position + count, produced
        return output, tallies

    def _outputs_from(self, inputs: int) -> int:
        return -(-inputs * self._up // self._down)


@njit(cache=True, nogil=True)
def _filter(
    samples: np.ndarray,
    biquads: np.ndarray,
    jump_ratios: np.ndarray,
    second: int,
    ends: np.ndarray,
    states: np.ndarray,
    open_tallies: np.ndarray,
    tallies: np.ndarray,
    filtered: np.ndarray,
) -> None:
    """Run the three biquads, and tally the raw samples up to each of `ends`."""
    lead = filtered.shape[1] - samples.shape[0]
    for channel in range(samples.shape[1]):
        state, tally, begin = states[channel], open_tallies[channel], 0
        z0, z1, z2, z3, z4, z5 = state[0], state[1], state[2], state[3], state[4], state[5]
        offset, previous = state[_OFFSET], state[_PREVIOUS]
        usual_step, absent = state[_USUAL_STEP], state[_ABSENT]
        still = state[_STILL]
        longest_still = second if jump_ratios[channel] < math.inf else 30 * second
        for stretch in range(len(ends)):
            present, hum = tally[PRESENT], tally[HUM_ENERGY]
            lowest, at_lowest = tally[LOWEST], tally[AT_LOWEST]
            highest, at_highest = tally[HIGHEST], tally[AT_HIGHEST]
            for i in range(begin, ends[stretch]):
                raw = samples[i, channel]
                if not abs(raw) < 1e30:  # more would overflow where it is stored
                    filtered[channel, lead + i] = np.nan
                    absent += 1
                    continue
                if absent > second:  # start from this sample, so that its offset leaves no trace
                    z0 = z1 = z2 = z3 = z4 = z5 = usual_step = 0.0
                    offset = previous = raw
                step, limit = abs(raw - previous), usual_step * jump_ratios[channel]
                if usual_step > 0 and step > limit:
                    offset, step = offset + (raw - previous), limit
                usual_step = usual_step + (step - usual_step) / second if usual_step else step
                still = still + 1 if raw == previous else 0.0
                if still > longest_still:  # or the filters' dying tail would be fitted as a signal
                    z0 = z1 = z2 = z3 = z4 = z5 = 0.0
                    offset = raw
                previous, absent = raw, 0.0

                x = raw - offset
                y = biquads[0, 0] * x + z0
                z0 = biquads[0, 1] * x + z1 - biquads[0, 3] * y
                z1 = biquads[0, 2] * x - biquads[0, 4] * y
                x = biquads[1, 0] * y + z2
                z2 = biquads[1, 1] * y + z3 - biquads[1, 3] * x
                z3 = biquads[1, 2] * y - biquads[1, 4] * x
                clean = biquads[2, 0] * x + z4
                z4 = biquads[2, 1] * x + z5 - biquads[2, 3] * clean
                z5 = biquads[2, 2] * x - biquads[2, 4] * clean
                filtered[channel, lead + i] = clean

                present += 1
                hum += (y - clean) * (y - clean)
                at_lowest = 1.0 if raw < lowest else at_lowest + (raw == lowest)
                at_highest = 1.0 if raw > highest else at_highest + (raw == highest)
                lowest, highest = min(lowest, raw), max(highest, raw)
            begin = ends[stretch]
            tally[PRESENT], tally[HUM_ENERGY] = present, hum
            tally[LOWEST], tally[AT_LOWEST] = lowest, at_lowest
            tally[HIGHEST], tally[AT_HIGHEST] = highest, at_highest
            if stretch < len(tallies):
                for column in range(len(tally)):
                    tallies[stretch, channel, column] = tally[column]
                    tally[column] = _EMPTY_TALLY[column]
        state[0], state[1], state[2], state[3], state[4], state[5] = z0, z1, z2, z3, z4, z5
        state[_OFFSET], state[_PREVIOUS] = offset, previous
        state[_USUAL_STEP], state[_ABSENT], state[_STILL] = usual_step, absent, still


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _resample(
    filtered: np.ndarray, taps: np.ndarray, first: int, down: int, output: np.ndarray
) -> None:
    """Output `j` lies `(first + j * down) / up` inputs into the chunk."""
    up, length = taps.shape
    whole, part = down // up, down % up
    for channel in range(output.shape[1]):
        oldest, phase = first // up, first % up
        for j in range(output.shape[0]):
            total = 0.0
            for k in range(length):
                total += taps[np.uintp(phase), k] * filtered[channel, np.uintp(oldest + k)]
            output[j, channel] = total
            oldest, phase = oldest + whole, phase + part
            if phase >= up:
                oldest, phase = oldest + 1, phase - up
