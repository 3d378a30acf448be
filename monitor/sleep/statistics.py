"""The standard figures of a night's hypnogram."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from monitor.signals.streams import LIGHTS_OFF, LIGHTS_ON, Marker
from monitor.sleep.stages import EPOCH_MIN, EPOCH_S, REM, STAGES, UNKNOWN, WAKE
from monitor.sleep.structure import bouts, cycles
from monitor.sleep.vocabulary import lights

PERSISTENT_MIN = 10.0
"""Unbroken sleep that counts as persistent, as in trials of hypnotics."""


@dataclass(frozen=True)
class SleepStatistics:
    """Durations are in minutes. What a night does not define, such as a latency, is NaN."""

    time_in_bed: float
    total_sleep: float
    efficiency: float
    """Total sleep as a percentage of time in bed. An unknown epoch is neither wake nor sleep."""
    sleep_latency: float
    rem_latency: float
    """From sleep onset."""
    wake_after_onset: float
    """Between the first and the last epoch of sleep."""
    in_stage: dict[str, float]
    unknown: float
    persistent_sleep_latency: float
    wake_after_onset_aasm: float
    """With the final wake, as the AASM's manual counts it."""
    sleep_period: float
    """From the first epoch of sleep to the end of the last."""
    awakenings: float
    """Runs of wake within the sleep period."""
    stage_changes: float
    cycles: float
    """Those that end in REM."""

    def figures(self) -> dict[str, float]:
        """Return every figure under the name of its column in the result tables."""
        return {
            "time_in_bed_min": self.time_in_bed,
            "total_sleep_min": self.total_sleep,
            "efficiency_percent": self.efficiency,
            "sleep_latency_min": self.sleep_latency,
            "rem_latency_min": self.rem_latency,
            "wake_after_onset_min": self.wake_after_onset,
            **{f"{stage}_min": minutes for stage, minutes in self.in_stage.items()},
            "unknown_min": self.unknown,
            "persistent_sleep_latency_min": self.persistent_sleep_latency,
            "wake_after_onset_aasm_min": self.wake_after_onset_aasm,
            "sleep_period_min": self.sleep_period,
            "awakenings": self.awakenings,
            "stage_changes": self.stage_changes,
            "cycles": self.cycles,
            **{
                f"{stage}_percent": 100 * self.in_stage[stage] / (self.total_sleep or math.nan)
                for stage in STAGES[1:]
            },
        }


def sleep_statistics(stages: ArrayLike, markers: Iterable[Marker] = ()) -> SleepStatistics:
    """Summarise stage codes, from the first lights-off to the last lights-on where marked."""
    stages = np.asarray(stages, int)[in_bed(markers)]
    asleep, rem = np.flatnonzero(stages > WAKE), np.flatnonzero(stages == REM)
    known = stages[stages != UNKNOWN]
    minutes = np.bincount(known, minlength=len(STAGES)) * EPOCH_MIN
    starts, lengths, is_sleep = bouts((stages > WAKE).astype(int))
    persistent = starts[(is_sleep == 1) & (lengths * EPOCH_MIN >= PERSISTENT_MIN)]
    # These make a figure NaN in a night with no stage, or no sleep.
    if_staged, if_asleep = (1.0 if len(some) else math.nan for some in (known, asleep))
    first, last = asleep[[0, -1]].tolist() if len(asleep) else (0, 0)
    period = stages[first : last + 1]
    is_awake = period[period != UNKNOWN] == WAKE
    return SleepStatistics(
        time_in_bed=len(stages) * EPOCH_MIN,
        total_sleep=len(asleep) * EPOCH_MIN * if_staged,
        efficiency=100 * len(asleep) / max(len(stages), 1) * if_staged,
        sleep_latency=first * EPOCH_MIN * if_asleep,
        rem_latency=int(rem[0] - first) * EPOCH_MIN if len(rem) else math.nan,
        wake_after_onset=int(is_awake.sum()) * EPOCH_MIN * if_asleep,
        in_stage=dict(zip(STAGES, (minutes * if_staged).tolist(), strict=True)),
        unknown=(len(stages) - len(known)) * EPOCH_MIN,
        persistent_sleep_latency=int(persistent[0]) * EPOCH_MIN if len(persistent) else math.nan,
        wake_after_onset_aasm=int((stages[first:] == WAKE).sum()) * EPOCH_MIN * if_asleep,
        sleep_period=len(period) * EPOCH_MIN * if_asleep,
        awakenings=int((is_awake[1:] & ~is_awake[:-1]).sum()) * if_asleep,
        stage_changes=int(np.count_nonzero(np.diff(known))) * if_staged,
        cycles=sum(cycle.is_complete for cycle in cycles(stages)) * if_staged,
    )


def arousal_index(stages: np.ndarray, onsets_s: Iterable[float]) -> float:
    """Return the arousals in an hour of sleep.

    One counts if it begins in an epoch of sleep, or in the next: it may be what made that wake.
    """
    asleep = np.asarray(stages) > WAKE
    counts = np.append(asleep, False) | np.append(False, asleep & (np.roll(stages, -1) == WAKE))
    epochs = np.floor_divide(list(onsets_s), EPOCH_S).astype(int)
    found = counts[epochs[(epochs >= 0) & (epochs < len(asleep))]].sum()
    return float(found / (asleep.sum() * EPOCH_MIN / 60)) if asleep.any() else math.nan


def in_bed(markers: Iterable[Marker]) -> slice:
    """Return the epochs between lights-off and lights-on. An end that is not marked is None."""
    times: dict[str | None, list[float]] = {LIGHTS_OFF: [], LIGHTS_ON: [], None: []}
    for marker in markers:
        times[lights(marker.text)].append(marker.time_s)
    off_s = min(times[LIGHTS_OFF], default=None)
    # Lights that were switched off again afterwards did not end the night.
    latest_off_s = max(times[LIGHTS_OFF], default=-math.inf)
    on_s = max((time_s for time_s in times[LIGHTS_ON] if time_s > latest_off_s), default=None)
    return slice(*(None if s is None else max(0, round(s / EPOCH_S)) for s in (off_s, on_s)))
