"""Takes a stream's chunks through derivation, conditioning and grading, keeping its gaps."""

from collections.abc import Iterator

import numpy as np

from monitor.pipeline.plan import ChainPlan
from monitor.pipeline.results import Conditioned, Layout
from monitor.signals.conditioning import LARGEST, Conditioner
from monitor.signals.kinds import is_level
from monitor.signals.montage import Mixer
from monitor.signals.quality import Grader
from monitor.signals.resampling import Resampler
from monitor.signals.streams import Chunk

# A gap goes through as missing samples. Of a longer one than this, only the start does.
LONG_GAP_S = 120.0
SHOWN_GAP_S = 35.0
MAX_VALUES = 1 << 19  # handled at once


class SignalChain:
    """The conditioned signal is continuous, except for a jump in `start` across a long gap."""

    def __init__(self, plan: ChainPlan) -> None:
        channels = tuple(item.channel for item in plan.derivations)
        self._mix = Mixer(plan.derivations)
        self._conditioner = conditioner = Conditioner(
            plan.stream.rate,
            plan.rate,
            highpass=plan.highpass,
            mains=plan.mains,
            remove_jumps=[channel.kind == "eeg" for channel in channels],
        )
        self._levels = [column for column, channel in enumerate(channels) if is_level(channel)]
        self._level_resampler = Resampler(
            plan.stream.rate, plan.rate, len(self._levels), before=np.nan
        )
        length = conditioner.grade_samples
        self._grader = Grader(channels, plan.rate, length)
        self.layout = Layout(plan.stream, channels, plan.rate, conditioner.delay_s, length)
        self._started = False

    def push(self, chunk: Chunk) -> list[Conditioned]:
        return [*self._cross_gap(chunk.start), *self._condition(self._mix(chunk.samples))]

    def _cross_gap(self, start: int) -> Iterator[Conditioned]:
        missing, rate = start - self._conditioner.position, self.layout.stream.rate
        long = missing > max(LONG_GAP_S * rate, 1000)
        if self._started and missing > 0:
            count = round(SHOWN_GAP_S * rate) if long else missing
            yield from self._condition(np.broadcast_to(np.nan, (count, len(self.layout.channels))))
        if long or not self._started:
            self._conditioner.restart(start)
            self._level_resampler.restart(start)
            self._grader.restart(self._conditioner.produced)
            self._started = True

    def _condition(self, samples: np.ndarray) -> Iterator[Conditioned]:
        layout, step = self.layout, MAX_VALUES // samples.shape[1]
        for first in range(0, len(samples), step):
            start, advised = self._conditioner.produced, len(self._grader.advice)
            raw = samples[first : first + step]
            output, tallies = self._conditioner.push(raw)
            grades, usable = self._grader.push(output, tallies)
            centred = None
            if self._levels:
                centred, output, levels = output, output.copy(), raw[:, self._levels].astype(float)
                levels[~(abs(levels) < LARGEST)] = np.nan
                output[:, self._levels] = self._level_resampler.push(levels)
            if len(output):
                ends = start // layout.grade_samples + np.arange(1, len(grades) + 1)
                time_s = ends * layout.grade_samples / layout.rate
                notices = tuple(self._grader.advice[advised:])
                yield Conditioned(layout, start, output, time_s, grades, usable, centred, notices)
