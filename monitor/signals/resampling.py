"""Causal resampling by any ratio."""

from fractions import Fraction

import numpy as np
from numba import njit

from monitor.bayes.vectors import SIMD_WIDTH, load, plus, spread, store, times
from monitor.signals import filters


class Resampler:
    """An output sample is NaN if any input under the filter was. Chunk sizes change nothing."""

    def __init__(self, input_rate: float, rate: float, channels: int, *, before: float) -> None:
        """`before` stands for the inputs before the first."""
        ratio = Fraction(input_rate / rate).limit_denominator(2000)
        self._down, self._up = ratio.numerator, ratio.denominator
        self._taps, delay = filters.polyphase(self._up, self._down)
        self._start = np.full((self._taps.shape[1] - 1, channels), before)
        self.delay_s = delay / input_rate
        self.restart(0)

    def restart(self, position: int) -> None:
        """Forget the past, and take the next sample as the input with this index."""
        self.position, self.produced = position, self.outputs_from(position)
        self._recent = self._start.copy()

    def outputs_from(self, inputs: int) -> int:
        """How many outputs so many inputs give."""
        return -(-inputs * self._up // self._down)

    def inputs_for(self, outputs: int) -> int:
        """The fewest inputs that give so many outputs."""
        return (outputs - 1) * self._down // self._up + 1

    def push(self, samples: np.ndarray) -> np.ndarray:
        """Take `(n, channels)`, and return the outputs now due. At equal rates they are these."""
        first = self.produced * self._down - self.position * self._up
        self.position += len(samples)
        count = self.outputs_from(self.position) - self.produced
        self.produced += count
        if self._up == self._down:
            return samples
        output = np.empty((count, samples.shape[1]))
        samples = np.ascontiguousarray(samples)
        _resample(samples, self._recent, self._taps, first, self._down, output)
        return output


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _resample(
    samples: np.ndarray,
    recent: np.ndarray,
    taps: np.ndarray,
    first: int,
    down: int,
    output: np.ndarray,
) -> None:
    """Output `j` lies `(first + j * down) / up` inputs into the chunk."""
    up, length = taps.shape
    count, channels = samples.shape
    kept, grouped = length - 1, channels - channels % SIMD_WIDTH
    oldest, phases = np.empty(len(output), np.uintp), np.empty(len(output), np.uintp)
    for j in range(len(output)):
        oldest[j], phases[j] = divmod(first + j * down, up)

    group = np.empty((kept + count if grouped else 0, SIMD_WIDTH))
    for channel in range(0, grouped, SIMD_WIDTH):
        for i in range(kept):
            store(group, (i, 0), load(recent, (i, channel)))
        for i in range(count):
            store(group, (kept + i, 0), load(samples, (i, channel)))
        for j in range(len(output)):
            totals, start = spread(0.0), np.intp(oldest[j])
            for k in range(length):
                totals = plus(
                    totals, times(spread(taps[phases[j], k]), load(group, (start + k, 0)))
                )
            store(output, (j, channel), totals)
        for i in range(kept):
            store(recent, (i, channel), load(group, (count + i, 0)))

    # The channels left over are too few to fill a vector, so each is summed along its taps.
    single = np.empty(kept + count)
    for channel in range(grouped, channels):
        for i in range(kept):
            single[i] = recent[i, channel]
        for i in range(count):
            single[np.uintp(kept + i)] = samples[i, channel]
        for j in range(len(output)):
            total = 0.0
            for k in range(length):
                total += taps[phases[j], k] * single[oldest[j] + np.uintp(k)]
            output[j, channel] = total
        for i in range(kept):
            recent[i, channel] = single[np.uintp(count + i)]
