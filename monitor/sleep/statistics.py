"""The standard figures of a night's hypnogram."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from monitor.signals.streams import LIGHTS_OFF, LIGHTS_ON, Marker
from monitor.sleep.stages import EPOCH_S, REM, STAGES, UNKNOWN, WAKE

_MINUTES = EPOCH_S / 60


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


def sleep_statistics(stages: np.ndarray, markers: Iterable[Marker] = ()) -> SleepStatistics:
    """Summarise stage codes, from the first lights-off to the last lights-on where marked."""
    stages = np.asarray(stages)[in_bed(markers)]
    asleep, rem = np.flatnonzero(stages > WAKE), np.flatnonzero(stages == REM)
    onset = asleep[0] if len(asleep) else math.nan
    woken = (stages[asleep[0] : asleep[-1]] == WAKE).sum() if len(asleep) else math.nan
    staged = bool((stages != UNKNOWN).any())
    return SleepStatistics(
        time_in_bed=len(stages) * _MINUTES,
        total_sleep=len(asleep) * _MINUTES if staged else math.nan,
        efficiency=100 * len(asleep) / len(stages) if staged else math.nan,
        sleep_latency=float(onset * _MINUTES),
        rem_latency=float((rem[0] - onset) * _MINUTES) if len(rem) else math.nan,
        wake_after_onset=float(woken * _MINUTES),
        in_stage={name: int((stages == code).sum()) * _MINUTES for code, name in enumerate(STAGES)},
        unknown=int((stages == UNKNOWN).sum()) * _MINUTES,
    )


def in_bed(markers: Iterable[Marker]) -> slice:
    """Return the epochs between lights-off and lights-on. An end that is not marked is None."""
    times: dict[str, list[float]] = {LIGHTS_OFF: [], LIGHTS_ON: []}
    for marker in markers:
        # Recorders write "Lights Off", "LightsOff", "LIGHTS_OUT" and "Lights off@@EEG F4-A1".
        letters = "".join(filter(str.isalpha, marker.text.partition("@@")[0].casefold()))
        if letters in ("lightsoff", "lightoff", "lightsout"):
            times[LIGHTS_OFF].append(marker.time_s)
        elif letters in ("lightson", "lighton"):
            times[LIGHTS_ON].append(marker.time_s)
    off_s = min(times[LIGHTS_OFF], default=None)
    # Lights that were switched off again afterwards did not end the night.
    latest_off_s = max(times[LIGHTS_OFF], default=-math.inf)
    on_s = max((time_s for time_s in times[LIGHTS_ON] if time_s > latest_off_s), default=None)
    return slice(*(None if s is None else max(0, round(s / EPOCH_S)) for s in (off_s, on_s)))
