"""Tells lost samples from late ones, and from jumps of the sender's clock.

A sample's *residual* is its stamp less the time that counting samples predicts. Delays only ever
raise it, so its floor is the truth: a floor that steps up is a gap, one that steps down is a jump
of the sender's clock, and one that creeps is drift. A stamp's *lead* is the stamp less its arrival.
"""

import math

import numpy as np

from monitor.signals.streams import MAX_DURATION_S
from monitor.timeline.cadence import SHORTEST_UNEVEN_GAP_S, Cadence, usual_largest
from monitor.timeline.counter import LONGEST_COUNTED_DELAY_S
from monitor.timeline.drift import DriftTracker
from monitor.timeline.jitter import Jitter

LONGEST_HOLD_S = 30.0  # of samples that keep catching up, or that are read from a file
LIVE_HOLD_S = 10.0  # how long live samples wait for a delay to be made up
LOSSY_S = 300.0  # after a true loss they do not wait for so long, or a poor link would always lag
LEAST_PACE = 0.4  # stamps that cover less of a window than this are a backlog arriving
CLOCK_JUMP_S = 5.0  # larger steps are checked against the times of arrival
JUMP_SHARE = 0.1  # a step is a jump if the lead moves by this share of it
SHORTEST_SILENCE_S = 1.5  # at a jump, less silence is no evidence of a gap
STEADY_LEAD_S = 0.5  # in real time the lead moves less in a block, bursts aside
STEADY_OPENING_LEAD_S = 0.6


class GapDetector:
    """Goes through one connection's stamps: `accept` takes usual ones, and `judge` the others."""

    def __init__(
        self,
        cadence: Cadence,
        drift: DriftTracker,
        stamps: np.ndarray,
        arrivals: np.ndarray,
        *,
        live: bool,
    ) -> None:
        """`stamps` and `arrivals` are those on which the cadence was measured."""
        self.counter_cycle: float | None = None
        """With a sample counter, whose losses are already out of the stamps: its cycle."""
        self.jitter = Jitter(cadence, drift.block)
        self._drift, self._period, self._burst_s = drift, 1 / cadence.rate, cadence.burst_s
        self._count, self._base = 0, stamps[0]
        first = self._residuals_of(stamps[: self.jitter.window])
        usual = np.abs(np.diff(first, prepend=0)) <= self.jitter.threshold_s
        self.origin = self._base = stamps[0] + first[np.cumprod(usual, dtype=bool)].min()
        """The time of the first sample, on the sender's clock."""
        self._last_residual = stamps[0] - self._base
        # Of the last block and this one, with gaps and jumps taken out.
        self._residuals = np.zeros(2 * drift.block)
        self._steps = np.zeros(drift.block)
        self._gapless_steps: list[float] = []  # the suspect ones, which count as jitter too
        self._ignored_stamps = self._ignored_in_block = 0
        self._live = live
        self._lossy_until = 0.0  # a count of samples
        self._last_jump_s = 0.0
        self._lead = stamps[-1] - arrivals[-1]
        self._real_time = abs(self._lead - (stamps[0] - arrivals[0])) < STEADY_OPENING_LEAD_S

    @property
    def block_ended(self) -> bool:
        """Whether the last sample accepted was a block's last."""
        return self._count % self._drift.block == 0

    def accept(self, stamps: np.ndarray) -> int:
        """Take stamps up to a suspect one or the block's end, and return how many."""
        block = self._drift.block
        filled = self._count % block
        residuals = self._residuals_of(stamps[: block - filled])
        if self._ignored_stamps:
            residuals = np.full(min(self._ignored_stamps, len(residuals)), self._last_residual)
            self._ignored_stamps -= len(residuals)
            self._ignored_in_block += len(residuals)
        steps = self._steps[filled : filled + len(residuals)]
        steps[0] = residuals[0] - self._last_residual
        np.subtract(residuals[1:], residuals[:-1], out=steps[1:])
        suspect = np.abs(steps, out=steps) > self.jitter.threshold_s
        count = int(suspect.argmax())
        if self._drift.faster_than_real_time or not suspect[count]:
            count = len(steps)
        if count:
            self._residuals[block + filled : block + filled + count] = residuals[:count]
            self._last_residual = residuals[count - 1]
            self._count += count
        return count

    def judge(self, stamps: np.ndarray, arrivals: np.ndarray, *, final: bool) -> int | None:
        """Return how many samples are missing before a suspect one, or None to wait for more."""
        end = self._drift.block + self._count % self._drift.block
        floor = self._residuals[end - self.jitter.window : end].min()
        residual = self._residuals_of(stamps[:1])[0]
        if residual < floor - self.jitter.tolerance_s:
            floor = self._drift.undelayed(floor, self.jitter.tolerance_s)
        if self._is_counted_delay(residual - floor):
            self._gapless_steps.append(abs(residual - self._last_residual))
            self._last_residual = residual
            return 0
        if (rise := self._rise_until_settled(stamps, floor, final)) is None:
            return None
        if (back := self._on_floor(rise)).any():  # it was a late burst, or a few stray stamps
            self._pass_over(max(int(back.argmax()), 1), stamps[0], floor, gap=False)
            return 0
        step_s = float(rise[0] if self.jitter.even and rise[0] < 0 else rise.min())
        if self._is_counted_delay(step_s):
            self._pass_over(max(int(rise.argmin()), 1), stamps[0], floor, gap=False)
            return 0
        if (lasting := self._lasting_step(stamps, floor, step_s, final)) is None:
            return None
        step_s, late = lasting
        lead = stamps[len(rise) - 1] - arrivals[len(rise) - 1]
        missing = self._missing(step_s, lead) if step_s else 0
        self._pass_over(late, stamps[0], floor, gap=missing > 0)
        self._base += step_s
        return missing

    def end_block(self, lead: float) -> None:
        """Hand the block's floor to the drift tracker, and learn from its jitter."""
        self._real_time = abs(lead - self._lead) < STEADY_LEAD_S + self._burst_s
        self._lead = lead
        earlier, latest = self._residuals.reshape(2, -1)
        in_real_time = self._drift.add_floor(float(latest.min()), self.jitter.tolerance_s)
        if in_real_time and self._ignored_in_block < len(latest) / 2:
            suspects = self._gapless_steps
            self.jitter.add(
                usual_largest(np.append(self._steps, suspects) if suspects else self._steps)
            )
        self._gapless_steps.clear()
        self._ignored_in_block = 0
        earlier[:] = latest

    def _residuals_of(self, stamps: np.ndarray) -> np.ndarray:
        counts = np.arange(self._count, self._count + len(stamps), dtype=float)
        return (stamps - self._base) - counts * self._period

    def _on_floor(self, rise: np.ndarray) -> np.ndarray:
        tolerance_s = self.jitter.tolerance_s
        return rise <= tolerance_s if rise[0] > 0 else rise >= -tolerance_s

    def _is_counted_delay(self, rise_s: float) -> bool:
        """Tell whether the counter would have shown a loss of this length."""
        if self.counter_cycle is None:
            return False
        cycle_s = self.counter_cycle * self._period - self.jitter.threshold_s
        return 0 < rise_s < min(cycle_s, LONGEST_COUNTED_DELAY_S)

    def _rise_until_settled(
        self, stamps: np.ndarray, floor: float, final: bool
    ) -> np.ndarray | None:
        """Return the residuals above the floor, until they are back on it or have a new one."""
        length = window = self.jitter.window
        while True:
            rise = self._residuals_of(stamps[:length]) - floor
            if self._on_floor(rise).any():
                return rise
            if len(rise) < length:
                return rise if final else None
            waited = stamps[length - 1] - stamps[0] >= LEAST_PACE * window * self._period
            fall_s = rise[: length // 2].min() - rise[length // 2 :].min()
            settled = waited and fall_s <= self.jitter.tolerance_s
            if rise[0] < 0 or settled or length * self._period > LONGEST_HOLD_S:
                return rise
            length += length // 2

    def _lasting_step(
        self, stamps: np.ndarray, floor: float, step_s: float, final: bool
    ) -> tuple[float, int] | None:
        """Return the part of a step that is not made up, and the count of stamps until then."""
        hold_s = self._hold_s()
        if not SHORTEST_UNEVEN_GAP_S < step_s < hold_s / 2:
            return step_s, 1
        length = round(hold_s / self._period)
        rise = self._residuals_of(stamps[:length]) - floor
        rise -= np.arange(len(rise)) * (self._drift.slope / self._drift.block)
        jumps = rise < -self.jitter.threshold_s  # of the clock, after which nothing compares
        ends = jumps | (rise <= min(self.jitter.tolerance_s, step_s / 2))
        if ends.any():
            end = int(ends.argmax())
            return (step_s, 1) if jumps[end] else (0.0, max(end, 1))
        if len(rise) < length and not final:
            return None
        least_s, noise_s = float(rise.min()), max(self.jitter.tolerance_s, SHORTEST_UNEVEN_GAP_S)
        if least_s > step_s - noise_s:
            return step_s, 1
        return least_s, max(int(np.argmax(rise <= least_s + self.jitter.tolerance_s)), 1)

    def _hold_s(self) -> float:
        """Return how long to wait for a step to be made up. Live, waiting holds everything up."""
        if not self._live:
            return LONGEST_HOLD_S
        likely_lost = self.jitter.even or self._count < self._lossy_until
        return 0.0 if likely_lost and not self._drift.ahead_s else LIVE_HOLD_S

    def _pass_over(self, count: int, stamp: float, floor: float, *, gap: bool) -> None:
        """Take the next stamps, from this one on, to lie on the floor."""
        if not gap:
            residual = (stamp - self._base) - self._count * self._period
            self._gapless_steps.append(abs(residual - self._last_residual))
        self._ignored_stamps, self._last_residual = count, floor

    def _missing(self, step_s: float, lead: float) -> int:
        """Return the samples lost in a step of the floor. The rest is the sender's clock."""
        lost_s, lead_step_s = max(step_s, 0.0), lead - self._lead
        jumps_back = abs(step_s + self._last_jump_s) < self.jitter.tolerance_s
        if self._real_time and abs(step_s) > CLOCK_JUMP_S and lead_step_s / step_s > JUMP_SHARE:
            silence_s = step_s - lead_step_s
            lost_s = silence_s if silence_s > SHORTEST_SILENCE_S else 0.0
            self._lead = lead
        elif jumps_back or step_s > MAX_DURATION_S:
            lost_s = 0.0
        elif step_s < 0:
            self._drift.revoke_gap(-step_s)
        self._last_jump_s = 0.0 if jumps_back else step_s - lost_s
        if self.counter_cycle and lost_s:
            excess_s = math.remainder(lost_s, self.counter_cycle * self._period)
            if abs(excess_s) < self.jitter.threshold_s:  # it lost whole cycles, so this is exact
                lost_s -= excess_s
                self._drift.adjust(excess_s)
        if lost_s:
            self._lossy_until = self._count + LOSSY_S / self._period
        return self._drift.add_gap(lost_s, revocable=lost_s < CLOCK_JUMP_S)
