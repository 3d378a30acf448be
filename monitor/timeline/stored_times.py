"""Takes the times that a live night stored to its timeline as it is read now."""

import numpy as np


class StoredTimes:
    """They move for a lead-in, and for each suspend that the live night did not notice."""

    def __init__(self, lead_in_s: float) -> None:
        self._wakings_s: list[float] = []
        self._moves_s = [0.0]
        self._lead_in_s = lead_in_s

    def add_suspend(self, time_s: float, seconds: float) -> None:
        """Note one that began at this time, which counts the earlier ones but not the lead-in."""
        self._wakings_s.append(time_s - self._moves_s[-1])
        self._moves_s.append(self._moves_s[-1] + seconds)

    def moves(self, stored_s: float | np.ndarray) -> np.ndarray:
        """Return how much later each of these times now is."""
        passed = np.searchsorted(self._wakings_s, stored_s, side="right")
        return np.array(self._moves_s)[passed] + self._lead_in_s
