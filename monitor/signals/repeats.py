"""Recognises a signal that repeats itself: a driver's frozen buffer, or a generator's wave."""

import numpy as np
from numba import njit

# Exact repeats are found by each second's fingerprint. One from long ago must have come twice, as
# a recording may hold a stretch again after its sender was restarted.
RECENT_S, REMEMBERED_S = 120, 3600
# About two in three fingerprints recur in a buffer's first repeat, since seconds cut it elsewhere.
LEAST_RECURRING, AMONG_S = 3, 8

# Near repeats are found by correlating the last seconds with those at the likeliest lag. Every
# period up to the longest lag has a multiple among the lags.
SHORTEST_LAG_S, LONGEST_LAG_S, COMPARED_S = 2, 12, 10
SEARCH_EVERY_S = 6
PERIODIC, SWAYING = 0.97, 0.5
"""Correlations. The first leaves 3% of the power to noise, and the second half of it."""
LEAST_SWAYING_S = 9  # slow EEG reaches the second by chance, but not for so long

_RATE = 100
_SMOOTHING = 0.6  # the pole of a low-pass at 8 Hz
_KEPT = (LONGEST_LAG_S + COMPARED_S) * _RATE
_LAGS = (LONGEST_LAG_S - SHORTEST_LAG_S) * _RATE
_TEMPLATE, _TEMPLATE_STEP = 2 * _RATE, 5  # the samples that the search matches, and how sparsely
_PLACES_AT_ONCE = 8  # of those, for each pass over the lags; it divides their number


class RepeatFinder:
    """Follows channels a second at a time."""

    def __init__(self, channels: int) -> None:
        self._seen = 0
        self._fingerprints = np.full((channels, REMEMBERED_S), np.nan, np.float32)
        self._recurred, self._frozen = np.zeros((channels, AMONG_S), bool), np.zeros(channels, bool)
        self._signals = np.zeros((channels, _KEPT + SEARCH_EVERY_S * _RATE), np.float32)
        self._lags, self._swayed_s = np.zeros((2, channels), np.int64)

    def push(self, seconds: np.ndarray, fingerprints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return whether each second repeats, and whether a periodic wave has half of its power.

        `seconds` is `(s, channels, samples)`. A fingerprint of NaN equals no other.
        """
        frozen, periodic, swaying = np.zeros((3, *fingerprints.shape), bool)
        fingerprints = np.ascontiguousarray(fingerprints, np.float32)
        _recall(fingerprints, self._seen, self._fingerprints, self._recurred, self._frozen, frozen)
        _correlate(
            seconds, self._seen, self._signals, self._lags, self._swayed_s, periodic, swaying
        )
        self._seen += len(seconds)
        return frozen | periodic, swaying


@njit(cache=True, nogil=True)
def _recall(
    fresh: np.ndarray,
    seen: int,
    all_earlier: np.ndarray,
    recurred: np.ndarray,
    held: np.ndarray,
    frozen: np.ndarray,
) -> None:
    for channel in range(fresh.shape[1]):
        earlier = all_earlier[channel]
        for second in range(fresh.shape[0]):
            now, fingerprint = seen + second, fresh[second, channel]
            slot, matches = now % REMEMBERED_S, np.int32(0)
            for k in range(min(now, REMEMBERED_S)):
                matches = np.int32(matches + (earlier[k] == fingerprint))
            recurs = matches > 1
            for age in range(1, RECENT_S + 1 if matches == 1 else 0):
                recurs |= earlier[slot - age] == fingerprint
            earlier[slot], recurred[channel, now % AMONG_S] = fingerprint, recurs
            count = 0
            for k in range(AMONG_S):
                count += recurred[channel, k]
            held[channel] = count >= (1 if held[channel] else LEAST_RECURRING)
            frozen[second, channel] = held[channel]


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _correlate(
    seconds: np.ndarray,
    seen: int,
    signals: np.ndarray,
    lags: np.ndarray,
    swayed_s: np.ndarray,
    periodic: np.ndarray,
    swaying: np.ndarray,
) -> None:
    """Search now and then, and follow a lag for as long as it gives a correlation to speak of."""
    errors, picked = np.empty(_LAGS, np.float32), np.empty(_RATE, np.uintp)
    for i in range(_RATE):
        picked[i] = i * seconds.shape[2] // _RATE
    for channel in range(seconds.shape[1]):
        signal = signals[channel]
        for second in range(seconds.shape[0]):
            turn = (seen + second) % SEARCH_EVERY_S
            end = _KEPT + (turn + 1) * _RATE
            fresh, samples = signal[end - _RATE :], seconds[second, channel]
            smoothed = float(signal[end - _RATE - 1])
            for i in range(_RATE):  # smoothed, since a period is seldom a whole number of samples
                smoothed = _SMOOTHING * smoothed + samples[picked[i]]
                fresh[i] = smoothed
            if turn == SEARCH_EVERY_S - 1:
                lags[channel] = _likeliest_lag(signal, errors)
            if lags[channel]:
                start = end - COMPARED_S * _RATE
                recent, earlier = signal[start:end], signal[start - lags[channel] :]
                shared = energy = np.float32(0)
                for i in range(len(recent)):
                    shared += recent[i] * earlier[i]
                    energy += recent[i] * recent[i] + earlier[i] * earlier[i]
                periodic[second, channel] = 2 * shared > PERIODIC * energy
                lags[channel] *= 2 * shared > SWAYING * energy
            swayed_s[channel] = swayed_s[channel] + 1 if lags[channel] else 0
            swaying[second, channel] = swayed_s[channel] >= LEAST_SWAYING_S
            if turn == SEARCH_EVERY_S - 1:
                leaving, staying = signal[:_KEPT], signal[end - _KEPT :]
                for i in range(_KEPT):
                    leaving[i] = staying[i]


@njit(cache=True, nogil=True, fastmath={"contract"})
def _likeliest_lag(signal: np.ndarray, errors: np.ndarray) -> int:
    """The lag at which the signal's end is best matched."""
    longest = LONGEST_LAG_S * _RATE
    for k in range(_LAGS):
        errors[k] = 0
    step = _TEMPLATE_STEP
    for place in range(len(signal) - _TEMPLATE, len(signal), _PLACES_AT_ONCE * step):
        values, earlier = signal[place:], signal[place - longest :]
        for k in range(_LAGS):
            error = errors[k]
            for i in range(0, _PLACES_AT_ONCE * step, step):
                error += (earlier[k + i] - values[i]) * (earlier[k + i] - values[i])
            errors[k] = error
    # Numbers that are not negative are in the order of their bits, whose least is found faster.
    bits, best = errors.view(np.uint32), 0
    least = bits[0]
    for k in range(_LAGS):
        least = min(least, bits[k])
    while bits[best] != least:
        best += 1
    return longest - best
