"""A simulated sleeper's breathing and heart, as functions of time."""

import math

import numpy as np

from monitor.sleep.stages import EPOCH_S

# By stage.
_BREATHS_A_MINUTE = np.array([16.0, 14.5, 13.5, 13.0, 16.5])
_BEATS_A_MINUTE = np.array([70.0, 64.0, 59.0, 56.0, 66.0])

_SINUS_ARRHYTHMIA = 0.035  # how far each breath moves the beats, as a share of their interval
_WANDER_STEP_S = 3.0
_WANDER_KNOTS = 4099
_GRID_S = 0.125
_MARGIN_S = 2.0

_BEAT_S = np.linspace(-0.4, 0.45, 851)
_BEAT = sum(  # the P, Q, R, S and T waves: time from R, width and µV
    height * np.exp(-0.5 * ((_BEAT_S - centre) / width) ** 2)
    for centre, width, height in (
        (-0.17, 0.025, 110),
        (-0.03, 0.01, -110),
        (0, 0.012, 1000),
        (0.032, 0.011, -220),
        (0.25, 0.045, 260),
    )
)


class Body:
    """Rates follow the stages and wander, and the heart quickens with each breath in."""

    def __init__(self, stages: np.ndarray, random: np.random.Generator) -> None:
        stages = np.pad(stages, 1, mode="edge")
        self._edges_s = EPOCH_S * (np.arange(len(stages) + 1) - 1.0)
        self._breaths, self._beats = (
            np.cumsum([0, *(rates[stages] * EPOCH_S / 60)])
            for rates in (_BREATHS_A_MINUTE, _BEATS_A_MINUTE)
        )
        self._wanders = random.standard_normal((3, _WANDER_KNOTS))

    def breathing(self, time_s: np.ndarray) -> np.ndarray:
        """The chest's expansion, about ±1."""
        return (1 + 0.1 * self._wander(0, time_s)) * np.sin(self._breath_angle(time_s))

    def beat_times(self, start_s: float, end_s: float) -> np.ndarray:
        """The R peaks in a span. They do not depend on the span."""
        grid = _GRID_S * np.arange(math.floor(start_s / _GRID_S), math.ceil(end_s / _GRID_S) + 1)
        count = np.interp(grid, self._edges_s, self._beats) + 0.04 * self._wander(1, grid)
        count += _SINUS_ARRHYTHMIA * np.sin(self._breath_angle(grid))
        beats = np.interp(np.arange(math.ceil(count[0]), count[-1]), count, grid)
        return beats[(start_s <= beats) & (beats < end_s)]

    def ecg(self, time_s: np.ndarray) -> np.ndarray:
        """A chest lead in µV, whose baseline moves with the breath."""
        beats = self.beat_times(time_s[0] - _MARGIN_S, time_s[-1] + _MARGIN_S)
        nearest = beats[np.searchsorted((beats[1:] + beats[:-1]) / 2, time_s)]
        baseline = 30 * np.sin(self._breath_angle(time_s))
        return np.interp(time_s - nearest, _BEAT_S, _BEAT) + baseline

    def _breath_angle(self, time_s: np.ndarray) -> np.ndarray:
        breaths = np.interp(time_s, self._edges_s, self._breaths)
        return 2 * np.pi * (breaths + 0.04 * self._wander(2, time_s))

    def _wander(self, which: int, time_s: np.ndarray) -> np.ndarray:
        """Slow noise of about unit size."""
        place = time_s / _WANDER_STEP_S
        knots = np.arange(math.floor(place[0]), math.ceil(place[-1]) + 1)
        return np.interp(place, knots, self._wanders[which, knots % _WANDER_KNOTS])
