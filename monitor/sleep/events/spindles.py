"""Sleep spindles: sigma power far above its running median, and most of the band around it.

The band and the shortest length are the AASM's. No threshold is absolute, so gain does not matter.
The frequency is the harmonic model's posterior.
"""

import numpy as np
from numba import njit

from monitor.bayes.harmonic import harmonic_gain
from monitor.sleep.events.buffers import Blocks, Recent, RunningMedian
from monitor.sleep.events.event import SPINDLE, SleepEvent
from monitor.sleep.events.filters import REACH_S, BandPowers, correlate, phase_taps
from monitor.sleep.staging.measures import RATE

SIGMA_HZ = (11.0, 16.0)
SHORTEST_S, LONGEST_S = 0.5, 3.0

_BROAD_HZ = (4.5, 30.0)
_HOP, _WINDOW_STEPS = 5, 6  # power over 0.3 s, every 0.05 s
_LAG = 24  # samples: half of that window, and the sigma filter's group delay
_MEDIAN_S, _LEAST_S = 120, 10
# Power over its median. Gaussian noise passes the higher rise in about one window of 1,000. That
# rise and the share must hold for a window's length, which a single sharp wave cannot make them.
_EDGE_RISE, _PEAK_RISE = 3.0, 6.0
_PEAK_SHARE = 0.5
_BEGUN_RISE, _BEGUN_SHARE = 4.5, 0.4  # lower, so that most starts are known within 0.5 s
_TONE_REACH = 35  # samples each side of the peak that give the frequency: a usual spindle's length
_GRID_HZ = np.linspace(9, 18, 361)  # wider than sigma, so that alpha is seen for what it is
_WIDEST_HZ = 2.0  # a wider interval is that of a cycle or two, and not of a rhythm
_REACH = REACH_S * RATE
_LONGEST = round(LONGEST_S * RATE)


class SpindleDetector:
    """Finds spindles in one channel at 100 Hz, which a high-pass at `highpass_hz` has been through.

    A spindle is known to be in progress at once, and is reported 3 to 4 s after its peak.
    """

    def __init__(self, highpass_hz: float = 0.0) -> None:
        self.in_progress = False
        self.changes: list[tuple[float, bool]] = []
        """When, in the last push, `in_progress` changed, and to what. A burst that proves too
        short, too long, too weak or too slow for a spindle is in progress while it lasts."""
        self._steps, self._seconds, self._by_second = (
            Blocks(_HOP),
            Blocks(RATE),
            Blocks(RATE // _HOP),
        )
        self._bands = BandPowers((SIGMA_HZ, _BROAD_HZ), RATE, _HOP)
        self._powers = Recent(_WINDOW_STEPS - 1), Recent(_WINDOW_STEPS - 1)
        self._median, self._levels = RunningMedian(_MEDIAN_S, _LEAST_S), Recent(1)
        self._burst = np.zeros(5)
        self._bursts = np.empty((0, 4))
        self._signal = Recent(2 * _REACH + _LONGEST)
        self._phase_taps = phase_taps(RATE, highpass_hz)

    def push(self, samples: np.ndarray, good: np.ndarray | None = None) -> list[SleepEvent]:
        """Take `(n,)` samples, and whether each second that they complete is good."""
        seconds = self._seconds.push_masked(samples, good)
        self._follow(self._steps.push(samples).ravel(), np.isnan(seconds).any(axis=1))
        if not len(seconds):
            return []
        self._signal.push(seconds.ravel())
        due = self._bursts[:, 1] + _REACH < self._signal.end
        bursts, self._bursts = self._bursts[due], self._bursts[~due]
        return self._describe(bursts) if len(bursts) else []

    def _follow(self, samples: np.ndarray, bad: np.ndarray) -> None:
        first, window = self._powers[0].end, np.full(_WINDOW_STEPS, 1 / _WINDOW_STEPS)
        sigma, broad = (
            correlate(recent.push(powers), window)
            for recent, powers in zip(self._powers, self._bands.push(samples), strict=True)
        )
        latest = self._by_second.push(sigma)[:, -1]
        medians = self._median.push(np.where(bad, np.nan, latest))
        levels = self._levels.push(np.where(bad, np.nan, medians))
        levels = np.repeat(levels, RATE // _HOP)[first % (RATE // _HOP) :]
        bursts, in_progress = _follow_bursts(sigma, broad, levels, first, self._burst)
        flipped = np.flatnonzero(in_progress != np.append(self.in_progress, in_progress[:-1]))
        times_s = (first + flipped + 1) * _HOP / RATE
        self.changes = list(zip(times_s.tolist(), in_progress[flipped].tolist(), strict=True))
        self.in_progress ^= len(flipped) % 2 == 1
        if len(bursts):
            bursts[:, :3] = (bursts[:, :3] + 1) * _HOP - _LAG
            lengths_s = (bursts[:, 2] - bursts[:, 0]) / RATE
            fitting = (lengths_s >= SHORTEST_S) & (lengths_s <= LONGEST_S)
            self._bursts = np.concatenate([self._bursts, bursts[fitting]])

    def _describe(self, bursts: np.ndarray) -> list[SleepEvent]:
        starts, peaks, stops = bursts[:, :3].T.astype(int)
        around = self._signal.around(peaks, _REACH, _REACH)
        offsets = peaks[:, None] + np.arange(-_REACH, _REACH + 1)
        inside = (offsets >= starts[:, None] - _TONE_REACH) & (
            offsets < stops[:, None] + _TONE_REACH
        )
        clean = ~(np.isnan(around) & inside).any(axis=1)
        around = np.nan_to_num(around, copy=False)
        low, frequency, high = _frequencies(around[:, _REACH - _TONE_REACH : _REACH + _TONE_REACH])
        in_band = (frequency >= SIGMA_HZ[0]) & (frequency <= SIGMA_HZ[1])
        phase = np.angle(np.vecdot(around, self._phase_taps), deg=True)
        return [
            SleepEvent(
                float((peaks[row] + _REACH) // RATE + 1),
                SPINDLE,
                float(starts[row] / RATE),
                float((stops[row] - starts[row]) / RATE),
                amplitude_uv=float(np.sqrt(8 * bursts[row, 3])),
                peak_s=float(peaks[row] / RATE),
                frequency_hz=float(frequency[row]),
                frequency_low_hz=float(low[row]),
                frequency_high_hz=float(high[row]),
                slow_wave_phase_deg=float(phase[row]),
            )
            for row in np.flatnonzero(clean & in_band & (high - low < _WIDEST_HZ))
        ]


def _frequencies(windows: np.ndarray) -> np.ndarray:
    """The posterior's 2.5%, 50% and 97.5% points. A first difference whitens the background."""
    gain = harmonic_gain(np.diff(windows), _GRID_HZ / RATE)
    mass = np.exp(gain - gain.max(axis=1, keepdims=True)).cumsum(axis=1)
    return _GRID_HZ[[(mass < share * mass[:, -1:]).sum(axis=1) for share in (0.025, 0.5, 0.975)]]


@njit(cache=True, nogil=True)
def _follow_bursts(
    sigma: np.ndarray, broad: np.ndarray, levels: np.ndarray, first: int, state: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each ended burst's first, strongest and end step and its power, and a flag a step."""
    start, peak, power, held, begun = state
    bursts, count = np.empty((len(sigma) // 2 + 1, 4)), 0
    in_progress = np.empty(len(sigma), np.bool_)
    for step in range(len(sigma)):
        if sigma[step] > _EDGE_RISE * levels[step]:
            if not power:
                start = first + step
            if sigma[step] > power:
                peak, power = first + step, sigma[step]
            if sigma[step] > max(_PEAK_RISE * levels[step], _PEAK_SHARE * broad[step]):
                held += 1
            if sigma[step] > max(_BEGUN_RISE * levels[step], _BEGUN_SHARE * broad[step]):
                begun = 1.0
        else:
            if held >= _WINDOW_STEPS:
                burst = bursts[count]
                burst[0], burst[1], burst[2], burst[3] = start, peak, first + step, power
                count += 1
            power = held = begun = 0.0
        in_progress[step] = begun > 0
    state[0], state[1], state[2], state[3], state[4] = start, peak, power, held, begun
    return bursts[:count], in_progress
