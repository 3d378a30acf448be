"""Measures one channel of a growing night window by window, each window once."""

import threading
from abc import ABC, abstractmethod
from typing import TypeVar

import numpy as np

from monitor.history.night import History
from monitor.pipeline.results import Layout

# A stream may trail the night's clock by this long before its samples count as missing.
UNSETTLED_S = 30.0
# Samples read at a time, which bounds both memory and how long the history stays locked.
_BATCH_SAMPLES = 2**18


class Tracker(ABC):
    """A row of values for each step of the night, from the window that ends there.

    `update` may run on one thread while others read `rows`. What was measured is dropped when the
    history is rewound or the channel's rate changes.
    """

    def __init__(self, history: History, label: str) -> None:
        self.history, self.label = history, label
        self.rows: tuple[np.ndarray, np.ndarray] = (np.empty(0), np.empty((0, 0), np.float32))
        """Each window's end in seconds, and its values. Replaced as a pair, and never altered."""
        self._source: tuple[int, float] | None = None
        self._buffer = self.rows[1]
        self._updating = threading.Lock()

    @abstractmethod
    def plan(self, layout: Layout) -> tuple[int, int, int]:
        """Return the window and the step in samples, and the number of values in a row."""

    @abstractmethod
    def measure(self, samples: np.ndarray, window: int, step: int, layout: Layout) -> np.ndarray:
        """Return a row for each window of `samples`, which begin and end with a whole one."""

    def update(self) -> bool:
        """Measure the windows completed since the last call. Return whether anything changed."""
        with self._updating:
            before = self.rows
            try:
                self._catch_up()
            except KeyError:
                if self.label in self.history.channels:
                    raise
                if self._source and self._source[0] != self.history.generation:
                    self._restart(None, 0)
            return self.rows is not before

    def _restart(self, source: tuple[int, float] | None, width: int) -> None:
        self._source, self._buffer = source, np.empty((0, width), np.float32)
        self.rows = (np.empty(0), self._buffer)

    def _catch_up(self) -> None:
        history = self.history
        generation, layout = history.generation, history.layout_of(self.label)
        rate = layout.rate
        window, step, width = self.plan(layout)
        if self._source != (generation, rate):
            self._restart((generation, rate), width)
        done, total = len(self.rows[0]), int(history.duration_s * rate + 1e-6) // step
        if total > done:
            total = min(total, self._arrived(rate) // step)
        while done < total:
            stop = min(total, done + max(1, _BATCH_SAMPLES // step))
            first = (done + 1) * step - window
            samples = history.signal([self.label], first / rate, stop * step / rate)[:, 0]
            if history.generation != generation or len(samples) != stop * step - first:
                return
            if stop > len(self._buffer):
                grown = np.empty((max(total, 2 * done), width), np.float32)
                grown[:done] = self._buffer[:done]
                self._buffer = grown
            self._buffer[done:stop] = self.measure(samples, window, step, layout)
            self.rows = (np.arange(1, stop + 1) * (step / rate), self._buffer[:stop])
            done = stop

    def _arrived(self, rate: float) -> int:
        """Count the samples that have arrived, or are too late to."""
        end_s = self.history.duration_s
        start_s = max(0.0, end_s - UNSETTLED_S)
        present = np.flatnonzero(np.isfinite(self.history.signal([self.label], start_s, end_s)))
        return round(start_s * rate) + (int(present[-1]) + 1 if len(present) else 0)


Kept = TypeVar("Kept", bound=Tracker)


def kept_for(tracker: Kept | None, kind: type[Kept], history: History, label: str) -> Kept:
    """Return the tracker if it follows this channel already, or else a new one."""
    return tracker if tracker is not None and tracker.label == label else kind(history, label)
