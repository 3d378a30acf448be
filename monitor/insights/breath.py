"""The night's breathing rate."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.history.night import History
from monitor.insights.roles import belt_label
from monitor.insights.track import Track
from monitor.insights.tracker import Tracker
from monitor.insights.unavailable import Unavailable
from monitor.pipeline.results import Layout
from monitor.signals.breathing import WINDOW_S, BreathingRate, breathing_rate, breathing_rates

NO_BELT = Unavailable("There is no breathing belt or airflow channel.")


class BreathingRates(Tracker):
    """The rate of the 30 s before every `step_s`, with its 95% interval."""

    def __init__(self, history: History, label: str, *, step_s: float = WINDOW_S) -> None:
        super().__init__(history, label)
        self._step_s = step_s

    def plan(self, layout: Layout) -> tuple[int, int, int]:
        return round(WINDOW_S * layout.rate), round(self._step_s * layout.rate), 3

    def measure(self, samples: np.ndarray, window: int, step: int, layout: Layout) -> np.ndarray:
        return breathing_rates(sliding_window_view(samples, window)[::step], layout.rate)

    def track(self) -> Track | Unavailable:
        self.update()
        time_s, rows = self.rows
        if np.isnan(rows).all():
            return Unavailable(f"No steady breathing has been found in {self.label} yet.")
        return Track("Breathing rate", "breaths/min", time_s, *rows.T.astype(float))


def breathing_at(history: History, time_s: float) -> BreathingRate | None:
    """The rate of the 30 s before a moment, if there is a belt and it shows one."""
    if (label := belt_label(history)) is None:
        return None
    belt = history.signal([label], time_s - WINDOW_S, time_s)[:, 0]
    return breathing_rate(belt, history.layout_of(label).rate)
