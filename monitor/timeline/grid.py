"""Gives time-stamped samples their places on a regular grid.

Every decision falls at a fixed count of samples, so none depends on how they were cut into chunks.
"""

import math

import numpy as np

from monitor.signals.streams import MAX_RATE
from monitor.timeline.cadence import MOST_SAMPLES, Cadence, measure_cadence, opening_length
from monitor.timeline.drift import MOST_DRIFT_S, DriftTracker
from monitor.timeline.gaps import GapDetector
from monitor.timeline.stretching import Stretcher

LATEST_STAMP = 1e15  # anything else, or NaN, is taken as a stray stamp

Run = tuple[int, np.ndarray]


class Timeline:
    """Places one connection's samples. Its first sample has index 0.

    `fixed` keeps the declared rate whatever the stamps say. `brief` measures the rate in less time.
    """

    def __init__(
        self, declared_rate: float | None, *, fixed: bool = False, brief: bool = False
    ) -> None:
        self.rate = declared_rate or None
        """The grid's rate. It is final once any samples have come out."""
        self.origin = math.nan
        """The time of index 0 on the sender's clock, from then on."""
        self.opening: np.ndarray | None = None
        """The samples over which the rate was measured."""
        self.runs_fast = False
        """Whether the sender has ever sped up by more than can be corrected."""
        self._fixed, self._brief = fixed, brief
        self._held: tuple[np.ndarray, ...] = ()
        self._runs = _Runs()

    @property
    def faster_than_real_time(self) -> bool:
        """Whether the samples are outrunning their stamps, which then mean nothing."""
        return self.opening is not None and self._drift.faster_than_real_time

    def push(
        self, stamps: np.ndarray, samples: np.ndarray, arrival: float | np.ndarray | None = None
    ) -> list[Run]:
        """Return the runs, `(start, samples)`, whose places are now certain.

        `arrival`, on any steady clock, tells a jump of the sender's clock from a gap. `samples` is
        kept and handed on without a copy, so the caller must not reuse it.
        """
        if not len(stamps):
            return []
        stamps = np.where(np.abs(stamps) < LATEST_STAMP, stamps, 0.0)
        arrivals = np.full(len(stamps), math.nan if arrival is None else arrival)
        new: tuple[np.ndarray, ...] = (stamps, arrivals, samples)
        if self._held:
            new = tuple(np.concatenate(pair) for pair in zip(self._held, new, strict=True))
        return self._place(*new, final=False)

    def flush(self) -> list[Run]:
        """Return what is held, judged on what has come so far."""
        if self._held:
            return self._place(*self._held, final=True)
        if self.opening is not None:
            self._runs.add(self._stretcher.drain())
        return self._runs.take()

    def adjust(self, seconds: float) -> None:
        """Move later samples by `seconds`, gradually and with no gap, once any have come out."""
        self._drift.adjust(seconds)

    def _place(
        self, stamps: np.ndarray, arrivals: np.ndarray, samples: np.ndarray, *, final: bool
    ) -> list[Run]:
        if self.opening is None and not self._open(stamps, arrivals, samples, final):
            # Stamps that give no rate are not kept for ever.
            self._held = (stamps, arrivals, samples) if len(stamps) < MOST_SAMPLES else ()
            return []
        gaps, stretcher = self._gaps, self._stretcher
        done = sent = 0
        while done < len(stamps):
            if count := gaps.accept(stamps[done:]):
                done += count
                if gaps.block_ended and self._review(stamps[done - 1] - arrivals[done - 1]):
                    self._runs.add(stretcher.push(samples[sent:done]))
                    sent = done
                    self._correct_drift()
                continue
            missing = gaps.judge(stamps[done:], arrivals[done:], final=final)
            if missing is None:
                break
            if missing:
                self._runs.add(stretcher.push(samples[sent:done]))
                sent = done
                self._skip(missing)
        self._runs.add(stretcher.push(samples[sent:done]))
        if final:
            self._runs.add(stretcher.drain())
        held = done < len(stamps)
        self._held = (stamps[done:], arrivals[done:], samples[done:]) if held else ()
        return self._runs.take()

    def _open(
        self, stamps: np.ndarray, arrivals: np.ndarray, samples: np.ndarray, final: bool
    ) -> bool:
        """Measure the cadence and set up, if enough stamps have come."""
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
        self._cadence, self.opening = cadence, samples[:length].copy()
        self._drift = DriftTracker(cadence)
        self._gaps = GapDetector(cadence, self._drift, stamps[:length], arrivals[:length])
        self._stretcher = Stretcher(cadence.rate)
        self.origin = self._gaps.origin
        return True

    def _review(self, lead: float) -> bool:
        """End a block, and tell whether the correction of drift must be planned anew."""
        self._gaps.end_block(lead)
        if self.rate != self._cadence.rate:  # the user's rate, which keeps no true time
            return False
        drift, before = self._drift, self._drift.drift_samples
        drift.follow(self._gaps.jitter.tolerance_s)
        self.runs_fast |= drift.runs_fast
        return not before == drift.drift_samples == self._stretcher.added

    def _correct_drift(self) -> None:
        """Stretch the next block, or leave a gap if that could not keep the clock true."""
        behind = self._drift.drift_samples - self._stretcher.added
        if behind > MOST_DRIFT_S * self._cadence.rate:
            self._skip(behind)
            self._stretcher.added += behind
            behind = 0
        self._stretcher.plan(behind, self._drift.block)

    def _skip(self, count: int) -> None:
        self._runs.add(self._stretcher.drain())
        self._runs.next_index += count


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
        return [
            (start, pieces[0] if len(pieces) == 1 else np.concatenate(pieces))
            for start, pieces in runs
        ]
