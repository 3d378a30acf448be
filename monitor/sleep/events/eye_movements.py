"""Rapid eye movements in one EOG lead: a large, steep deflection that starts abruptly.

The size, slope and length are the customary ones. Slow waves and K-complexes reach the lead too, so
a deflection must also stand out from the last half minute, and from the moment before it.
"""

from collections.abc import Iterable

import numpy as np

from monitor.sleep.events.buffers import Blocks, Recent, RunningMedian, runs
from monitor.sleep.events.event import EYE_MOVEMENT, SleepEvent

MIN_RATE = 16.0
MIN_AMPLITUDE_UV, MIN_SLOPE_UV_PER_S, LONGEST_S = 30.0, 250.0, 0.5
MAX_AMPLITUDE_UV = 1000.0  # more is an electrode's jump

STEP_S = 0.05
# An eye takes 30 ms or more. An electrode's pop covers its whole size sooner, as noise on a small
# movement may too.
_POP_S, _POP_SHARE, _LEAST_POP_UV = 0.02, 0.9, 75.0
_MOVING_UV_PER_S = 150.0  # a deflection lasts while it is this steep
_STILL_S, _STILL_SHARE = 0.2, 1 / 3  # the range before it, as a share of its size
_MEDIAN_S, _LEAST_S = 30, 5
_RISE = 7.0  # its steepest step over the median one: 4.7 deviations of Gaussian noise
_RINGING = 5.0  # a next step this much larger is a jump, before which the filters ring
_APART_S = 2.0  # two leads report one movement in the same second or the next


class EyeMovementDetector:
    """Finds them in one lead. A second is `round(rate)` samples."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._seconds, self._steps = Blocks(round(rate)), Blocks(max(1, round(STEP_S * rate)))
        self._step_s = self._steps.length / rate
        self._still, self._longest = round(_STILL_S / self._step_s), int(LONGEST_S / self._step_s)
        kept = self._still + self._longest + 2
        self._signal, self._levels, self._jumps = Recent(kept), Recent(kept), Recent(kept)
        self._pop = max(1, round(_POP_S * rate))
        self._samples = Recent(self._pop)
        self._median = RunningMedian(round(_MEDIAN_S / STEP_S), round(_LEAST_S / STEP_S))

    def push(self, samples: np.ndarray, good: np.ndarray | None = None) -> list[SleepEvent]:
        """Take `(n,)` samples, and whether each second that they complete is good."""
        seconds = self._seconds.push_masked(samples, good)
        if not len(seconds):
            return []
        samples = self._samples.push(seconds.ravel())
        changes = abs(samples[self._pop :] - samples[: -self._pop])
        blocks = self._steps.push(np.column_stack([samples[self._pop :], changes]))
        fresh, jumps = blocks[..., 0].mean(axis=1), self._jumps.push(blocks[..., 1].max(axis=1))
        signal = self._signal.push(fresh)
        steps = np.diff(signal)
        levels = self._levels.push(self._median.push(abs(steps[-len(fresh) :])))
        moving = _MOVING_UV_PER_S * self._step_s
        starts, stops = np.hstack([runs(steps > moving), runs(steps < -moving)])
        sizes, lengths = abs(signal[stops] - signal[starts]), stops - starts
        chosen = (stops >= len(steps) - len(fresh)) & (lengths <= self._longest)
        chosen &= (sizes >= MIN_AMPLITUDE_UV) & (sizes <= MAX_AMPLITUDE_UV)
        chosen &= sizes >= MIN_SLOPE_UV_PER_S * lengths * self._step_s
        chosen &= abs(steps[stops]) < _RINGING * sizes
        starts, stops, sizes = starts[chosen], stops[chosen], sizes[chosen]
        before = signal[starts[:, None] - np.arange(self._still + 1)]
        during = np.minimum(starts[:, None] + np.arange(self._longest), stops[:, None] - 1)
        abrupt = np.ptp(before, axis=1) < _STILL_SHARE * sizes
        chosen = abrupt & (abs(steps[during]).max(axis=1) > _RISE * levels[starts])
        if self._rate * _POP_S >= 1:
            jump = np.maximum(jumps[during], jumps[during + 1]).max(axis=1)
            chosen &= jump < np.maximum(_POP_SHARE * sizes, _LEAST_POP_UV)
        spans = sorted(zip(starts[chosen].tolist(), stops[chosen].tolist(), strict=True))
        return [self._describe(start, stop) for start, stop in spans]

    def _describe(self, start: int, stop: int) -> SleepEvent:
        signal, first = self._signal.values, self._signal.first
        step, second = self._steps.length, self._seconds.length
        change, duration_s = float(signal[stop] - signal[start]), (stop - start) * self._step_s
        return SleepEvent(
            -(-(first + stop + 2) * step // second) * second / self._rate,
            EYE_MOVEMENT,
            ((first + start) * step + (step - 1) / 2) / self._rate,
            duration_s,
            amplitude_uv=abs(change),
            slope_uv_per_s=change / duration_s,
        )


class DistinctMovements:
    """Keeps one event for a movement that several leads show: the first, and then the largest."""

    def __init__(self) -> None:
        self._kept: list[SleepEvent] = []

    def push(self, events: Iterable[SleepEvent]) -> list[SleepEvent]:
        """Take all that the leads report for the same whole seconds, with their channels."""
        distinct = []
        for event in sorted(events, key=lambda each: (each.time_s, -(each.amplitude_uv or 0))):
            self._kept = [each for each in self._kept if each.time_s > event.time_s - _APART_S]
            if not any(_same_movement(event, each) for each in self._kept):
                self._kept.append(event)
                distinct.append(event)
        return distinct


def _same_movement(one: SleepEvent, other: SleepEvent) -> bool:
    between_s = max(one.onset_s, other.onset_s) - min(one.end_s, other.end_s)
    return one.channel != other.channel and between_s < STEP_S / 2
