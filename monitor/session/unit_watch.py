"""Tells whether a whole night went without a stage because of its EEG's unit."""

import math

import numpy as np

from monitor.history.night import History
from monitor.pipeline.results import Results, Sink
from monitor.signals.unit_check import UnitFault


class UnitWatch(Sink):
    """Follows a night as it goes."""

    def __init__(self) -> None:
        self.fault = ""
        """What is wrong with the unit, if there has been no stage so far."""
        self._staged = False

    def write(self, results: Results) -> None:
        if not self._staged:
            self._staged = any(staged.stages.used.any() for staged in results.staged)
            self.fault = "" if self._staged else self.fault or _first_fault(results.notices)


def unit_fault(history: History) -> str:
    """Return what is wrong with a whole night's unit, if it has no stage."""
    fault = _first_fault(history.notices)
    staged = fault and np.isfinite(history.probabilities(0, math.ceil(history.duration_s))).any()
    return "" if staged else fault


def _first_fault(notices: tuple[str, ...] | list[str]) -> str:
    return next((notice for notice in notices if isinstance(notice, UnitFault)), "")
