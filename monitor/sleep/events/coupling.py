"""How spindles sit on slow waves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.sleep.events.event import SleepEvent


@dataclass(frozen=True)
class SpindleCoupling:
    """The spindles of one channel whose peaks lie within a slow wave."""

    spindles: int
    """How many there are in all."""
    phases_deg: np.ndarray
    """The slow wave's phase at the peak of each that is coupled."""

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


def couple(spindles: Sequence[SleepEvent], slow_waves: Sequence[SleepEvent]) -> SpindleCoupling:
    """Take one channel's events, in any order."""
    spans = np.array(sorted([(-math.inf, -math.inf), *((w.onset_s, w.end_s) for w in slow_waves)]))
    peaks_s = np.array([spindle.peak_s for spindle in spindles], float)
    phases = np.array([spindle.slow_wave_phase_deg for spindle in spindles], float)
    latest = np.searchsorted(spans[:, 0], peaks_s, "right") - 1
    return SpindleCoupling(len(spindles), phases[peaks_s <= spans[latest, 1]])
