"""Causal removal of offset and mains, and resampling to the analysis rate."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from monitor.bayes.vectors import aligned_zeros
from monitor.signals import filters
from monitor.signals.resampling import Resampler

MIN_GRADE_SAMPLES = 16
JUMP_RATIO = 300.0
"""A step this many times an EEG channel's usual one is a glitch or a new offset, and is removed."""
ZERO_RATIO = 8.0
"""One this many times the usual, to exactly zero, begins a dropout that the sender filled."""
LARGEST = 1e30
"""A value of this size is missing, as it would overflow where it is stored."""

# Columns of a tally: what the raw samples of one graded stretch were like. The fingerprint is the
# least value of a leaky sum of their steps, which recurs only where the samples do.
PRESENT, LOWEST, HIGHEST, AT_LOWEST, AT_HIGHEST, HUM_ENERGY, FINGERPRINT = range(7)
_EMPTY_TALLY = np.array([0, math.inf, -math.inf, 0, 0, 0, math.inf])
_LEAK_S = 0.1

# Hum from above Nyquist folds down among the signal, so its notch acts only while it is there:
# while it has this share of the energy of the second differences. White noise gives it a fifth.
_FOLDED_SHARE = 0.5
# Evidence gains 1 in such a second and fades in any other, so the notch outlasts muscle bursts.
_ENOUGH_EVIDENCE, _MOST_EVIDENCE, _FADING = 2.0, 6.0, 0.1

# Channels are filtered side by side, in groups. A group's state is flat, with a row of `_GROUP`
# values for each name, so that the compiler can tell the rows apart and vectorise the loop.
_GROUP = 16
_TURN = 16  # samples that a group takes before the next does, so that wide rows stay in the cache
_ROWS = 25
(
    _PRESENT, _LOWEST, _HIGHEST, _AT_LOWEST, _AT_HIGHEST, _HUM_ENERGY, _FINGERPRINT,
    _Z0, _Z1, _Z2, _Z3, _Z4, _Z5,  # the biquads' delays
    _OFFSET, _PREVIOUS, _STEP, _USUAL_STEP, _ABSENT, _STILL, _LEAKY_SUM,
    _FOLDED_ENERGY, _CURVATURE, _EVIDENCE, _JUMP_RATIO, _LONGEST_STILL,
) = range(0, _ROWS * _GROUP, _GROUP)  # fmt: skip


class Conditioner:
    """Conditions the channels of one stream. The output does not depend on the chunk sizes.

    An output sample is NaN if any input under the resampling filter was not finite. Of two `mains`
    frequencies, one above Nyquist is removed only from channels that show its alias.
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
        self._resampler = Resampler(input_rate, rate, len(remove_jumps), before=0.0)
        self.delay_s = self._resampler.delay_s
        self.grade_samples = max(round(rate), MIN_GRADE_SAMPLES)
        notches = [filters.notch(frequency, input_rate) for frequency in mains]
        unused = [filters.PASS_THROUGH] * (2 - len(notches))
        self._biquads = (filters.highpass(highpass, input_rate), *notches, *unused)
        # The second difference's gain in power at each folded frequency, and 0 at any other.
        self._folded = tuple(
            (2 * math.sin(math.pi * frequency / input_rate)) ** 4 * (frequency > input_rate / 2)
            for frequency in (mains if len(mains) == 2 else (0, 0))
        )
        self._second = max(2, round(input_rate))
        self._is_eeg = np.resize(remove_jumps, (-(-len(remove_jumps) // _GROUP), _GROUP))
        self.restart(0)

    @property
    def position(self) -> int:
        """The index of the next input."""
        return self._resampler.position

    @property
    def produced(self) -> int:
        """The index of the next output."""
        return self._resampler.produced

    def restart(self, position: int) -> None:
        """Forget the past, and take the next sample as the input with this index."""
        self._resampler.restart(position)
        self._states = states = aligned_zeros(len(self._is_eeg), _ROWS * _GROUP)
        states[:, :_Z0] = np.repeat(_EMPTY_TALLY, _GROUP)
        for row, value in (
            (_ABSENT, math.inf),
            (_EVIDENCE, _ENOUGH_EVIDENCE),
            (_JUMP_RATIO, np.where(self._is_eeg, JUMP_RATIO, math.inf)),
            (_LONGEST_STILL, np.where(self._is_eeg, 1, 30) * self._second),
        ):
            states[:, row : row + _GROUP] = value

    def push(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Take `(n, channels)`. Return the outputs now due, and a tally for each graded stretch."""
        count, channels = samples.shape
        resampler, length, position = self._resampler, self.grade_samples, self.position
        due = resampler.outputs_from(position + count)
        stops = range((self.produced // length + 1) * length, due + 1, length)
        ends = [resampler.inputs_for(stop) - position for stop in stops]
        tallies = np.empty((len(ends), channels, len(_EMPTY_TALLY)))
        filtered = np.empty((count, channels))
        _filter(
            np.require(samples, float, ["C", "W"]),
            self._biquads,
            self._folded,
            self._second,
            np.array([*ends, count]),
            self._states,
            tallies,
            filtered,
        )
        return resampler.push(filtered), tallies


@njit(cache=True, nogil=True)
def _filter(
    samples: np.ndarray,
    biquads: tuple[filters.Biquad, ...],
    folded: tuple[float, ...],
    second: int,
    ends: np.ndarray,
    states: np.ndarray,
    tallies: np.ndarray,
    filtered: np.ndarray,
) -> None:
    """Run the three biquads, and tally the raw samples up to each of `ends`."""
    for stretch in range(len(ends)):
        begin, end = ends[stretch - 1] * (stretch > 0), ends[stretch]
        turn = _TURN if len(states) > 1 else max(end - begin, 1)
        for start in range(begin, end, turn):
            stop = min(start + turn, end)
            for group in range(len(states)):
                state, first = states[group], group * _GROUP
                width = min(_GROUP, samples.shape[1] - first)
                _advance(
                    samples, start, stop, first, width, biquads, folded, second, state, filtered
                )
        for group in range(len(states) if stretch < len(tallies) else 0):
            state, first = states[group], group * _GROUP
            for c in range(min(_GROUP, samples.shape[1] - first)):
                for column in range(len(_EMPTY_TALLY)):
                    tallies[stretch, first + c, column] = state[column * _GROUP + c]
                    state[column * _GROUP + c] = _EMPTY_TALLY[column]
                hum = state[_FOLDED_ENERGY + c] > _FOLDED_SHARE * state[_CURVATURE + c]
                evidence = state[_EVIDENCE + c] + (1.0 if hum else -_FADING)
                state[_EVIDENCE + c] = min(max(evidence, 0.0), _MOST_EVIDENCE)
                state[_FOLDED_ENERGY + c] = state[_CURVATURE + c] = 0.0


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _advance(
    samples: np.ndarray,
    begin: int,
    end: int,
    first: int,
    width: int,
    biquads: tuple[filters.Biquad, ...],
    folded: tuple[float, ...],
    second: int,
    state: np.ndarray,
    filtered: np.ndarray,
) -> None:
    """Take one group through some samples. A missing one leaves all but `_ABSENT` as it was."""
    high, notch, other = biquads
    smoothing, leak = 1 / second, max(1 - 1 / (_LEAK_S * second), 0.0)
    for i in range(begin, end):
        for c in range(min(width, _GROUP)):
            raw = samples[np.uintp(i), np.uintp(first + c)]
            absent, usual, offset = state[_ABSENT + c], state[_USUAL_STEP + c], state[_OFFSET + c]
            z0, z1, z2 = state[_Z0 + c], state[_Z1 + c], state[_Z2 + c]
            z3, z4, z5 = state[_Z3 + c], state[_Z4 + c], state[_Z5 + c]
            step, leaky = raw - state[_PREVIOUS + c], state[_LEAKY_SUM + c]
            # After a second, zeros are a flat signal. What follows them has an offset of its own.
            was_zero = (state[_PREVIOUS + c] == 0) & (state[_STILL + c] > 0) & (usual == 0)
            afresh = (absent > second) | (was_zero & (state[_JUMP_RATIO + c] < math.inf))
            if afresh:
                step = usual = 0.0
            size, limit = abs(step), usual * state[_JUMP_RATIO + c]
            filled = (raw == 0) & (usual > 0) & (size > limit * (ZERO_RATIO / JUMP_RATIO))
            if (usual > 0) & (size > limit):
                offset, size = offset + step, limit
            usual = usual + (size - usual) * smoothing if usual else size
            still = (state[_STILL + c] + 1) * (step == 0)
            # Start afresh, so that neither a new offset nor the filters' dying tail is fitted.
            if afresh | (still > state[_LONGEST_STILL + c]):
                z0 = z1 = z2 = z3 = z4 = z5 = leaky = 0.0
                offset = raw
            leaky = leak * leaky + step

            passed, z0, z1 = _biquad(high, raw - offset, z0, z1)
            once, z2, z3 = _biquad(notch, passed, z2, z3)
            twice, z4, z5 = _biquad(other, once, z4, z5)
            hum, other_hum = passed - once, once - twice
            clean = twice
            if state[_EVIDENCE + c] < _ENOUGH_EVIDENCE:
                clean += hum * (folded[0] > 0) + other_hum * (folded[1] > 0)

            present = (abs(raw) < LARGEST) & (not filled)
            filtered[np.uintp(i), np.uintp(first + c)] = clean if present else np.nan
            state[_ABSENT + c] = 0.0 if present else absent + 1
            if not present:
                continue
            state[_Z0 + c], state[_Z1 + c], state[_Z2 + c] = z0, z1, z2
            state[_Z3 + c], state[_Z4 + c], state[_Z5 + c] = z3, z4, z5
            state[_FOLDED_ENERGY + c] += folded[0] * hum * hum + folded[1] * other_hum * other_hum
            state[_CURVATURE + c] += (step - state[_STEP + c]) ** 2
            state[_OFFSET + c], state[_PREVIOUS + c], state[_STEP + c] = offset, raw, step
            state[_USUAL_STEP + c], state[_STILL + c], state[_LEAKY_SUM + c] = usual, still, leaky

            lowest, highest = state[_LOWEST + c], state[_HIGHEST + c]
            state[_PRESENT + c] += 1
            state[_HUM_ENERGY + c] += (passed - clean) ** 2
            state[_AT_LOWEST + c] = state[_AT_LOWEST + c] * (raw >= lowest) + (raw <= lowest)
            state[_AT_HIGHEST + c] = state[_AT_HIGHEST + c] * (raw <= highest) + (raw >= highest)
            state[_LOWEST + c], state[_HIGHEST + c] = min(lowest, raw), max(highest, raw)
            state[_FINGERPRINT + c] = min(state[_FINGERPRINT + c], leaky)


@njit(cache=True, nogil=True, fastmath={"contract"})
def _biquad(taps: filters.Biquad, x: float, z0: float, z1: float) -> tuple[float, float, float]:
    """Return the output and the new delays, in transposed direct form II."""
    y = taps[0] * x + z0
    return y, taps[1] * x + z1 - taps[3] * y, taps[2] * x - taps[4] * y
