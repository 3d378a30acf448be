"""Stages the conditioned EEG, and says why when it cannot."""

from collections.abc import Iterator

import numpy as np

from monitor.pipeline.processor import Processor
from monitor.pipeline.results import Conditioned, Layout, Results, Staged
from monitor.signals.quality import GRADES
from monitor.sleep.stages import EPOCH_S
from monitor.sleep.staging.stager import RATE, Model, Stager, load_model

WARMING_UP = "warming up"


class Staging(Processor):
    """Emits a `Staged` for each stretch of the staged signal, with an answer every `interval_s`."""

    def __init__(self, interval_s: int = 1) -> None:
        self._interval_s = interval_s
        self._staged: tuple[Layout | None, str | None] = (None, None)
        self._stager: _TimelineStager | None = None

    def push(self, results: Results) -> Iterator[Staged | str]:
        layout, model = staged = results.staging, results.settings.model
        if staged != self._staged:
            self._staged, self._stager = staged, None
            if layout is not None:
                channels = len(layout.channels)
                self._stager = _TimelineStager(channels, load_model(model), self._interval_s)
        if self._stager is not None:
            for signal in results.staging_signals:
                yield self._stager.push(signal)
                yield from signal.notices


class _TimelineStager:
    """Keeps a stager on the night's timeline, so that its epochs end at multiples of 30 s."""

    def __init__(self, channels: int, model: Model, interval_s: int) -> None:
        self._stager = Stager(channels, model, interval_s)
        self._position = 0

    def push(self, signal: Conditioned) -> Staged:
        if signal.start > self._position:
            self._skip_to(signal.start, signal.samples.shape[1])
        self._position += len(signal.samples)
        stages = self._stager.push(signal.samples, signal.usable)
        reasons = [""] * len(stages.time_s)
        for row in np.flatnonzero(np.isnan(stages.probabilities[:, 0])):
            second = np.searchsorted(signal.quality_time_s, stages.time_s[row])
            faults = dict.fromkeys(GRADES[grade] for grade in signal.quality[second])
            reasons[row] = WARMING_UP if signal.usable[second].any() else ", ".join(faults)
        return Staged(stages, tuple(reasons), signal)

    def _skip_to(self, position: int, channels: int) -> None:
        epochs, rest = divmod(position - self._position, EPOCH_S * RATE)
        self._stager.skip(epochs)
        seconds = (self._position % RATE + rest) // RATE
        self._stager.push(np.full((rest, channels), np.nan), np.zeros((seconds, channels), bool))
        self._position = position
