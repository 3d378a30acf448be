"""Slow waves and K-complexes: a deep negative half-wave, and the positive one after it.

The band and least amplitudes are those of YASA's `sw_detect`. Its other limits are widened, for
K-complexes. The filter looks both ways, so it shifts no wave, and costs 3 s of delay.
"""

import numpy as np

from monitor.sleep.events.buffers import Blocks, Recent, runs
from monitor.sleep.events.event import SLOW_WAVE, SleepEvent
from monitor.sleep.events.filters import REACH_S, analytic_taps, correlate, design_frequencies
from monitor.sleep.staging.measures import RATE

MIN_TROUGH_UV, MIN_AMPLITUDE_UV = 40.0, 75.0
MAX_AMPLITUDE_UV = 500.0  # more is an artefact
HALF_WAVE_S = (0.125, 1.5)

_CORNERS_HZ = (0.1, 0.3, 1.5, 1.7)  # where the gain starts and ends its rise, and its fall
_BLOCK = 5
_RATE = RATE // _BLOCK
_REACH = REACH_S * _RATE
_LONGEST = round(2 * HALF_WAVE_S[1] * _RATE) + 2
_MARGIN = _RATE // 2  # of good signal on each side of a wave


class SlowWaveDetector:
    """Finds them in one channel at 100 Hz, which a high-pass at `highpass_hz` has been through."""

    def __init__(self, highpass_hz: float = 0.0) -> None:
        gain = np.interp(design_frequencies(_RATE), _CORNERS_HZ, (0, 1, 1, 0))
        taps = analytic_taps(np.sin(np.pi / 2 * gain) ** 2, _RATE, highpass_hz).real
        self._taps = taps - taps.mean()
        self._seconds = Blocks(RATE)
        self._signal = Recent(2 * _REACH + _LONGEST)

    def push(self, samples: np.ndarray, good: np.ndarray | None = None) -> list[SleepEvent]:
        """Take `(n,)` samples, and whether each second that they complete is good."""
        seconds = self._seconds.push_masked(samples, good)
        if not len(seconds):
            return []
        signal = self._signal.push(sum(seconds.reshape(-1, _BLOCK).T) / _BLOCK)
        missing = np.isnan(signal)
        wave = correlate(np.where(missing, 0, signal), self._taps)
        # A wave is a run below zero and the run above zero that follows.
        falls, rises = runs(wave < 0)
        after = runs(wave >= 0)
        _, rows, later = np.intersect1d(rises, after[0], assume_unique=True, return_indices=True)
        edges = np.column_stack([falls[rows], rises[rows], after[1][later]])
        if not len(edges):
            return []
        deep = np.minimum.reduceat(wave, edges.ravel())[::3] < -MIN_TROUGH_UV
        edges = edges[deep & (edges[:, 2] >= _LONGEST)]
        found = [
            self._describe(wave, fall, rise, end)
            for fall, rise, end in edges.tolist()
            if not missing[_REACH + fall - _MARGIN : _REACH + end + _MARGIN].any()
        ]
        return [event for event in found if event]

    def _describe(self, wave: np.ndarray, fall: int, rise: int, end: int) -> SleepEvent | None:
        first = self._signal.first + _REACH

        def time_s(place: int, fraction: float) -> float:
            return ((first + place + fraction) * _BLOCK + (_BLOCK - 1) / 2) / RATE

        def crossing_s(place: int) -> float:
            before, after = wave[place - 1 : place + 1].tolist()
            return time_s(place, after / (before - after))

        def extreme(place: int) -> tuple[float, float]:
            """The time and height of the top of a parabola through three samples."""
            before, middle, after = wave[place - 1 : place + 2].tolist()
            fraction = (before - after) / (2 * (before - 2 * middle + after))
            return time_s(place, fraction), middle - (before - after) * fraction / 4

        onset_s, middle_s, end_s = map(crossing_s, (fall, rise, end))
        trough_s, trough = extreme(fall + int(wave[fall:rise].argmin()))
        peak_s, peak = extreme(rise + int(wave[rise:end].argmax()))
        halves_s = middle_s - onset_s, end_s - middle_s
        if min(halves_s) < HALF_WAVE_S[0] or max(halves_s) > HALF_WAVE_S[1]:
            return None
        if not MIN_AMPLITUDE_UV <= peak - trough <= MAX_AMPLITUDE_UV:
            return None
        return SleepEvent(
            float((first + end + _REACH) // _RATE + 1),
            SLOW_WAVE,
            onset_s,
            end_s - onset_s,
            amplitude_uv=peak - trough,
            peak_s=peak_s,
            trough_s=trough_s,
            slope_uv_per_s=-trough / (middle_s - trough_s),
        )
