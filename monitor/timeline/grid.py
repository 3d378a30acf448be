"""Gives time-stamped samples their places on a regular grid.

Every decision falls at a fixed count of samples, so none depends on how they were cut into chunks.
"""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from monitor.signals.streams import MAX_RATE
from monitor.timeline.cadence import MOST_SAMPLES, Cadence, measure_cadence, opening_length
from monitor.timeline.counter import SampleCounter, Skip, find_counter
from monitor.timeline.drift import MOST_DRIFT_S, DriftTracker
from monitor.timeline.gaps import GapDetector
from monitor.timeline.stretching import Stretcher

LATEST_STAMP = 1e15  # anything else, or NaN, is taken as a stray stamp

Run = tuple[int, np.ndarray]


class Timeline:
    """Places one connection's samples. Its first sample has index 0.

    `fixed` keeps the declared rate whatever the stamps say. `brief` measures the rate in less time.
    `live` waits less long for a delay to be made up. `counters` are the columns that may hold a
    sample counter; one that does is believed over the stamps.
    """

    def __init__(
        self,
        declared_rate: float | None,
        *,
        fixed: bool = False,
        brief: bool = False,
        live: bool = False,
        counters: Sequence[int] = (),
    ) -> None:
        self.rate = declared_rate or None
        """The grid's rate. It is final once any samples have come out."""
        self.origin = math.nan
        """The time of index 0 on the sender's clock, from then on."""
        self.opening: np.ndarray | None = None
        """The samples over which the rate was measured."""
        self.runs_fast = False
        """Whether the sender has ever sped up by more than can be corrected."""
        self._fixed, self._brief, self._live = fixed, brief, live
        self._possible_counters = list(counters)
        self._counter: SampleCounter | None = None
        self._skips: deque[Skip] = deque()
        self._counted_lost = self._placed = 0
        # What waits for its place. The counter's losses are taken out of the stamps and arrivals.
        self._stamps = self._arrivals = np.empty(0)
        self._samples = _Queue()
        self._runs = _Runs()

    @property
    def faster_than_real_time(self) -> bool:
        """Whether the samples are outrunning their stamps, which then mean nothing."""
        return self.opening is not None and self._drift.faster_than_real_time

    @property
    def ahead_s(self) -> float:
        """How far gaps that proved to be delays have put the grid ahead of the stamps."""
        return 0.0 if self.opening is None else self._drift.ahead_s

    def push(
        self, stamps: np.ndarray, samples: np.ndarray, arrival: float | np.ndarray | None = None
    ) -> list[Run]:
        """Return the runs, `(start, samples)`, whose places are now certain.

        `arrival`, on any steady clock, tells a jump of the sender's clock from a gap. `samples` is
        kept and handed on without a copy, so the caller must not reuse it.
        """
        if not len(stamps):
            return []
        usable = np.abs(stamps) < LATEST_STAMP
        if np.count_nonzero(usable) < len(stamps):
            stamps = np.where(usable, stamps, 0.0)
        arrivals = np.empty(len(stamps))
        arrivals[:] = math.nan if arrival is None else arrival
        if self._counter:
            stamps, arrivals = self._without_counted(self._counter, stamps, arrivals, samples)
        if len(self._stamps):
            stamps = np.concatenate([self._stamps, stamps])
            arrivals = np.concatenate([self._arrivals, arrivals])
        self._stamps, self._arrivals = stamps, arrivals
        self._samples.add(samples)
        return self._place(final=False)

    def flush(self) -> list[Run]:
        """Return what is held, judged on what has come so far."""
        return self._place(final=True)

    def adjust(self, seconds: float) -> None:
        """Move later samples by `seconds`, gradually and with no gap, once any have come out."""
        self._drift.adjust(seconds)

    def _place(self, *, final: bool) -> list[Run]:
        if self.opening is None and not self._open(final):
            if len(self._stamps) >= MOST_SAMPLES:  # stamps that give no rate are not kept for ever
                self._stamps = self._arrivals = np.empty(0)
                self._samples = _Queue()
            return []
        gaps, stamps, arrivals, first = self._gaps, self._stamps, self._arrivals, self._placed
        done = 0
        while done < len(stamps):
            if self._skips and self._skips[0].row == first + done:
                _, lost, gaps.counter_cycle = self._skips.popleft()
                self._leave_gap(first + done, lost)
            until = self._skips[0].row - first if self._skips else len(stamps)
            if count := gaps.accept(stamps[done:until]):
                done += count
                if gaps.block_ended and self._review(stamps[done - 1] - arrivals[done - 1]):
                    self._correct_drift(first + done)
            elif (missing := gaps.judge(stamps[done:], arrivals[done:], final=final)) is None:
                break
            else:
                self._leave_gap(first + done, missing)
        self._hand_on(first + done)
        if final:
            self._runs.add(self._stretcher.drain())
        self._stamps, self._arrivals = stamps[done:], arrivals[done:]
        return self._runs.take()

    def _open(self, final: bool) -> bool:
        """Measure the cadence and set up, if enough stamps have come."""
        stamps = self._stamps
        length = opening_length(stamps, self.rate, brief=self._brief) or (
            len(stamps) if final else 0
        )
        cadence = measure_cadence(stamps[:length], self.rate) if length else None
        if cadence is None or cadence.rate > MAX_RATE:
            if not (length and self.rate):
                return False
            cadence = Cadence(self.rate, faster_than_real_time=True)
        if not (self._fixed and self.rate):
            self.rate = cadence.rate
        samples = self._samples.take(len(stamps))
        self._samples.add(samples)
        self._cadence, self.opening = cadence, samples[:length].copy()
        if (column := find_counter(self.opening[:, self._possible_counters])) is not None:
            column = self._possible_counters[column]
            self._counter = SampleCounter(column, cadence)
            self._stamps, self._arrivals = self._without_counted(
                self._counter, stamps, self._arrivals, samples
            )
        self._drift = DriftTracker(cadence, counted=column is not None)
        self._gaps = GapDetector(
            cadence, self._drift, self._stamps[:length], self._arrivals[:length], live=self._live
        )
        self._stretcher = Stretcher(cadence.rate, column)
        self.origin = self._gaps.origin
        return True

    def _without_counted(
        self, counter: SampleCounter, stamps: np.ndarray, arrivals: np.ndarray, samples: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Note the counter's skips, and return the times as if those samples had never been due."""
        lost: int | np.ndarray = self._counted_lost
        first = counter.rows
        if skips := counter.skips(stamps, samples):
            self._skips += skips
            steps = np.zeros(len(stamps), int)
            steps[[skip.row - first for skip in skips]] = [skip.lost for skip in skips]
            lost = lost + steps.cumsum()
            self._counted_lost += int(steps.sum())
        elif not lost:
            return stamps, arrivals
        lost_s = lost / self._cadence.rate
        return stamps - lost_s, arrivals - lost_s

    def _review(self, lead: float) -> bool:
        """End a block, and tell whether the correction of drift must be planned anew."""
        self._gaps.end_block(lead)
        if self.rate != self._cadence.rate:  # the user's rate, which keeps no true time
            return False
        drift, before = self._drift, self._drift.drift_samples
        drift.follow(self._gaps.jitter.tolerance_s)
        self.runs_fast |= drift.runs_fast
        return not before == drift.drift_samples == self._stretcher.added

    def _correct_drift(self, row: int) -> None:
        """Stretch the block from this row, or leave a gap if that could not keep the clock true."""
        self._hand_on(row)
        behind = self._drift.drift_samples - self._stretcher.added
        if behind > MOST_DRIFT_S * self._cadence.rate:
            self._leave_gap(row, behind)
            self._stretcher.added += behind
            behind = 0
        self._stretcher.plan(behind, self._drift.block)

    def _leave_gap(self, row: int, missing: int) -> None:
        if missing:
            self._hand_on(row)
            self._runs.add(self._stretcher.drain())
            self._runs.next_index += missing

    def _hand_on(self, row: int) -> None:
        """Place the samples before this row, which counts from the first sample."""
        if row > self._placed:
            self._runs.add(self._stretcher.push(self._samples.take(row - self._placed)))
            self._placed = row


class _Queue:
    """Samples that wait. They are joined only when taken, as many may wait for seconds."""

    def __init__(self) -> None:
        self._pieces: list[np.ndarray] = []

    def add(self, samples: np.ndarray) -> None:
        self._pieces.append(samples)

    def take(self, count: int) -> np.ndarray:
        samples = _joined(self._pieces)
        self._pieces = [samples[count:]] if count < len(samples) else []
        return samples[:count]


class _Runs:
    """Gathers placed pieces into unbroken runs."""

    def __init__(self) -> None:
        self.next_index = self._end = 0
        self._runs: list[tuple[int, list[np.ndarray]]] = []

    def add(self, pieces: list[np.ndarray]) -> None:
        for piece in filter(len, pieces):
            if not self._runs or self._end != self.next_index:
                self._runs.append((self.next_index, []))
            self._runs[-1][1].append(piece)
            self.next_index = self._end = self.next_index + len(piece)

    def take(self) -> list[Run]:
        runs, self._runs = self._runs, []
        return [(start, _joined(pieces)) for start, pieces in runs]


def _joined(pieces: list[np.ndarray]) -> np.ndarray:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
