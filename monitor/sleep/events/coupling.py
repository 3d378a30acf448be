"""How spindles sit on slow waves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from monitor.sleep.events.event import SleepEvent


@dataclass(frozen=True)
class SpindleCoupling:
    """The slow wave's phase at the peaks of one or more spindles."""

    phases_deg: np.ndarray

    @staticmethod
    def of(spindles: Sequence[SleepEvent]) -> "SpindleCoupling":
        return SpindleCoupling(np.array([each.slow_wave_phase_deg for each in spindles], float))

    @property
    def _mean(self) -> complex:
        return complex(np.exp(1j * np.radians(self.phases_deg)).mean())

    @property
    def phase_deg(self) -> float:
        """The circular mean."""
        return float(np.angle(self._mean, deg=True))

    @property
    def strength(self) -> float:
        """The mean vector's length: 1 if all share one phase, and near 0 if none is preferred."""
        return abs(self._mean)

    @property
    def rayleigh_p(self) -> float:
        """The chance of such a strength if no phase is preferred, in Zar's approximation."""
        n = len(self.phases_deg)
        return math.exp(math.sqrt(1 + 4 * n + 4 * n**2 * (1 - self.strength**2)) - 1 - 2 * n)


def on_slow_waves(spindles: Sequence[SleepEvent], waves: Sequence[SleepEvent]) -> list[SleepEvent]:
    """Return the spindles whose peaks lie within one of a channel's slow waves."""
    spans = np.array(sorted([(-math.inf, -math.inf), *((w.onset_s, w.end_s) for w in waves)]))
    peaks_s = np.array([spindle.peak_s for spindle in spindles], float)
    latest = np.searchsorted(spans[:, 0], peaks_s, "right") - 1
    return list(compress(spindles, peaks_s <= spans[latest, 1]))
