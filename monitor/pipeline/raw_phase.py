"""Predicts the slow wave's phase from a derivation's raw samples, ahead of any resampling."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from monitor.signals.montage import Derivation, Mixer
from monitor.signals.streams import Chunk
from monitor.sleep.events.phase import Forecast, PhasePredictor

_LONG_GAP_S = 20  # after which the predictor would have to learn the signal again in any case


class RawPhase:
    """Keeps a `PhasePredictor` on its stream's timeline, across gaps."""

    def __init__(self, derivation: Derivation, lead_s: float) -> None:
        self._stream, self._mix, self._lead_s = derivation.stream, Mixer([derivation]), lead_s
        self._first = self._next = 0
        self._predictor = PhasePredictor(self._stream.rate, lead_s)

    def push(self, chunks: Iterable[Chunk]) -> Iterator[Forecast]:
        """Yield a forecast for each of the stream's chunks. Its `index` counts as theirs does."""
        for chunk in chunks:
            if chunk.stream != self._stream:
                continue
            missing = chunk.start - self._next
            if missing > _LONG_GAP_S * self._stream.rate:
                self._first = chunk.start
                self._predictor = PhasePredictor(self._stream.rate, self._lead_s)
            elif missing:
                self._predictor.push(np.full(missing, np.nan))
            self._next = chunk.start + len(chunk.samples)
            forecast = self._predictor.push(self._mix(chunk.samples)[:, 0])
            yield replace(forecast, index=self._first + forecast.index)
