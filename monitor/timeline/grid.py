"""Gives time-stamped samples their places on a regular grid.

A sample's *residual* is its stamp less the time that counting samples predicts. Delays only ever
raise it, so its floor is the truth: a floor that steps up is a gap, one that steps down is a jump
of the sender's clock, and one that creeps is the device's crystal. Every decision falls at a fixed
count of samples, so none depends on how they were cut into chunks.
"""

import math
from collections import deque
from statistics import median

import numpy as np

from monitor.signals.streams import MAX_DURATION_S, MAX_RATE
from monitor.timeline.cadence import (
    MOST_SAMPLES,
    SHORTEST_UNEVEN_GAP_S,
    Cadence,
    measure_cadence,
    opening_length,
    usual_largest,
)
from monitor.timeline.drift import Slipper

LATEST_STAMP = 1e15  # anything else, or NaN, is taken as a stray stamp
BLOCK_S = 4.0  # jitter and drift are reviewed this often
LONGEST_HOLD_S = 30.0
ALLOWED_DRIFT_S = 0.01
MOST_OWED_S = 1.0  # a sender that falls further behind has lost samples, which is a gap
MOST_SLIPPED = 0.08  # of the samples
CLOCK_JUMP_S = 5.0  # larger steps are checked against the times of arrival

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
        self.hurried = False
        """Whether the samples are outrunning their stamps, which then mean nothing."""
        self.outrun = False
        """Whether the sender has sped up beyond what slips can take out, so that time runs fast."""
        self._fixed, self._brief = fixed, brief
        self._held: tuple[np.ndarray, ...] = ()
        self._drift = self._last = 0.0
        self._next = self._run_end = self._due = 0
        self._runs: list[tuple[int, list[np.ndarray]]] = []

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
            self._emit(self._slipper.drain())
        return self._take_runs()

    def adjust(self, seconds: float) -> None:
        """Move later samples by `seconds`, gradually and with no gap."""
        self._drift += seconds

    def _place(
        self, stamps: np.ndarray, arrivals: np.ndarray, samples: np.ndarray, *, final: bool
    ) -> list[Run]:
        if self.opening is None and not self._open(stamps, arrivals, samples, final):
            # Stamps that give no rate are not kept for ever.
            self._held = (stamps, arrivals, samples) if len(stamps) < MOST_SAMPLES else ()
            return []
        done = sent = 0
        while done < len(stamps):
            filled = self._count % self._block
            residuals = self._residuals_of(stamps[done : done + self._block - filled])
            if self._excused:
                residuals = np.full(min(self._excused, len(residuals)), self._last)
                self._excused -= len(residuals)
            steps = residuals.copy()
            steps[0] -= self._last
            steps[1:] -= residuals[:-1]
            np.abs(steps, out=steps)
            suspect = steps > self._threshold
            count = int(suspect.argmax())
            if self.hurried or not suspect[count]:
                count = len(steps)
            if count:
                self._steps[filled : filled + count] = steps[:count]
                self._recent[self._block + filled :][:count] = residuals[:count]
                self._last = residuals[count - 1]
                self._count += count
                done += count
                if filled + count == self._block:
                    owed = self._review(stamps[done - 1] - arrivals[done - 1])
                    if owed != self._due or owed != self._slipper.slipped:
                        self._due = owed
                        self._emit(self._slipper.push(samples[sent:done]))
                        sent = done
                        self._catch_up(owed)
                continue
            missing = self._judge(stamps[done:], arrivals[done:], final)
            if missing is None:
                break
            if missing:
                self._emit(self._slipper.push(samples[sent:done]) + self._slipper.drain())
                sent = done
                self._next += missing
            else:
                self._doubted.append(steps[0])
        self._emit(self._slipper.push(samples[sent:done]))
        if final:
            self._emit(self._slipper.drain())
        held = done < len(stamps)
        self._held = (stamps[done:], arrivals[done:], samples[done:]) if held else ()
        return self._take_runs()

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
            cadence = Cadence(self.rate, hurried=True)
        if not (self._fixed and self.rate):
            self.rate = cadence.rate
        self.opening, self.hurried = samples[:length].copy(), cadence.hurried
        self._period = 1 / cadence.rate
        self._block = max(round(BLOCK_S * cadence.rate), 8)
        self._keeps_time = self.rate == cadence.rate
        self._slipper = Slipper(cadence.rate)
        self._burst_s = cadence.burst_s
        self._jitters = deque([cadence.jitter], maxlen=5)
        self._set_limits()
        self._count = self._excused = 0
        self._base = stamps[0]
        first = self._residuals_of(stamps[: min(self._window, length)])
        steady = np.cumprod(np.abs(np.diff(first, prepend=0)) <= self._threshold, dtype=bool)
        self.origin = self._base = stamps[0] + first[steady].min()
        self._last = stamps[0] - self._base
        # The residuals of the last block and this one, with gaps and jumps taken out.
        self._recent: np.ndarray = np.zeros(2 * self._block)
        self._steps: np.ndarray = np.zeros(self._block)
        self._doubted: list[float] = []
        self._floors = deque([0.0], maxlen=3)
        self._falls = deque([0.0], maxlen=5)
        self._began_hurried = cadence.hurried
        self._jumped = self._doubtful_s = 0.0
        self._lead = stamps[length - 1] - arrivals[length - 1]
        self._real_time = abs(self._lead - (stamps[0] - arrivals[0])) < 0.6
        return True

    def _set_limits(self) -> None:
        jitter = median(self._jitters)
        self._even = jitter < 0.03 * self._period
        least = 0.5 * self._period
        if not self._even:
            least = max(1.5 * self._period, SHORTEST_UNEVEN_GAP_S)
        self._threshold = max(least, 1.5 * jitter)
        self._tolerance = max(least, 0.75 * jitter)
        hold_s = 0.1 if self._even else max(0.5, 8 * self._burst_s)
        self._window = min(max(round(hold_s / self._period), 2), self._block)

    def _residuals_of(self, stamps: np.ndarray) -> np.ndarray:
        counts = np.arange(self._count, self._count + len(stamps))
        return (stamps - self._base) - counts * self._period

    def _judge(self, stamps: np.ndarray, arrivals: np.ndarray, final: bool) -> int | None:
        """Return how many samples are missing before a suspect one, or None to wait for more."""
        end = self._block + self._count % self._block
        floor = self._recent[end - self._window : end].min()
        length = self._window
        while True:
            rise = self._residuals_of(stamps[:length]) - floor
            back = rise <= self._tolerance if rise[0] > 0 else rise >= -self._tolerance
            if back.any():  # it was a late burst, or a few stray stamps
                self._excused, self._last = max(int(back.argmax()), 1), floor
                return 0
            if len(rise) < length:
                if not final:
                    return None
                break
            waited = stamps[length - 1] - stamps[0] >= 0.4 * self._window * self._period
            falling = rise[length // 2 :].min() < rise[: length // 2].min() - self._tolerance
            if rise[0] < 0 or (waited and not falling) or length * self._period > LONGEST_HOLD_S:
                break
            length += length // 2
        step = float(rise[0] if self._even and rise[0] < 0 else rise.min())
        lead = stamps[len(rise) - 1] - arrivals[len(rise) - 1]
        missing = round(self._lost_time(step, lead) / self._period)
        self._base += step
        self._excused, self._last = 1, floor
        return missing

    def _lost_time(self, step: float, lead: float) -> float:
        """Return the part of a step in the floor that is a gap. The rest is the sender's clock."""
        lost = max(step, 0.0)
        if self._real_time and abs(step) > CLOCK_JUMP_S and (lead - self._lead) / step > 0.1:
            lost = step - (lead - self._lead)
            lost = lost if lost > 1.5 else 0.0
            self._lead = lead
        elif abs(step + self._jumped) < self._tolerance or step > MAX_DURATION_S:
            lost = 0.0  # the clock has jumped back to where it was
        elif step < 0:
            self._give_back(-step)
        if lost:
            self._doubtful_s += lost if lost < CLOCK_JUMP_S and not self._even else 0.0
            self._drift += lost - round(lost / self._period) * self._period
        self._jumped = 0.0 if abs(step + self._jumped) < self._tolerance else step - lost
        return lost

    def _give_back(self, fall_s: float) -> None:
        """A floor that falls soon after short gaps shows that they were only long delays."""
        returned = min(fall_s, self._doubtful_s)
        self._drift -= returned
        self._doubtful_s -= returned

    def _review(self, lead: float) -> int:
        """End a block, and return the net count of slips that is due since the start."""
        self._real_time = abs(lead - self._lead) < 0.5 + self._burst_s
        self._lead = lead
        self._doubtful_s *= 0.9
        latest = self._recent[self._block :]
        floor = float(latest.min())
        fall = (self._floors[-1] - floor) / (self._block * self._period)
        was_hurried, self.hurried = self.hurried, fall > 0.25
        if was_hurried or self.hurried:
            self._drift += self._floors[-1] - floor
            self._give_back(max(self._floors[-1] - floor, 0.0))
            self._floors.extend([floor] * 3)
        else:
            self._floors.append(floor)
            steps = np.append(self._steps, self._doubted) if self._doubted else self._steps
            self._jitters.append(usual_largest(steps))
            self._set_limits()
        self._doubted = []
        self._recent[: self._block] = latest
        if not self._keeps_time:
            return 0
        self._falls.append(fall)
        self.outrun |= min(self._falls) > MOST_SLIPPED and not self._began_hurried
        drift = (median(self._floors) + self._drift) / self._period
        allowed = max(ALLOWED_DRIFT_S, self._tolerance / 2) / self._period + 0.5
        return min(max(self._due, math.ceil(drift - allowed)), math.floor(drift + allowed))

    def _catch_up(self, owed: int) -> None:
        """Plan the slips that are owed, or leave a gap if they could not keep the clock true."""
        slipper = self._slipper
        if (owed - slipper.slipped) * self._period > MOST_OWED_S:
            self._emit(slipper.drain())
            self._next += owed - slipper.slipped
            slipper.slipped = owed
        slipper.plan(owed - slipper.slipped, self._block)

    def _emit(self, pieces: list[np.ndarray]) -> None:
        for piece in pieces:
            if not len(piece):
                continue
            if not self._runs or self._run_end != self._next:
                self._runs.append((self._next, []))
            self._runs[-1][1].append(piece)
            self._next = self._run_end = self._next + len(piece)

    def _take_runs(self) -> list[Run]:
        runs, self._runs = self._runs, []
        return [
            (start, pieces[0] if len(pieces) == 1 else np.concatenate(pieces))
            for start, pieces in runs
        ]
