"""Reads a history back as the results that the pipeline gave, for a cursor that moves over it."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from monitor.history.night import History
from monitor.pipeline.outputs import TRIGGERS, Records
from monitor.pipeline.results import Conditioned, Layout, Output, Results, Staged
from monitor.settings import Settings
from monitor.signals.quality import GRADES, MISSING
from monitor.sleep.staging.stager import Stages
from monitor.triggers.event import TriggerState

_TIME = attrgetter("time_s")


class HistoryReader:
    """Each `read` goes on from the one before, and the first from the start. It gives no fits."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._time_s = -math.inf
        self._triggers = TriggerState()
        self._markers: list = []

    def read(self, end_s: float, settings: Settings, *, samples_s: float, **more: Any) -> Results:
        """Return what lies up to a time, with at most the last `samples_s` of signal."""
        history, start_s, self._time_s = self._history, self._time_s, end_s
        if len(self._markers) != len(history.markers):
            self._markers = sorted(history.markers, key=_TIME)
        records = {
            key: _between(items, start_s, end_s) for key, items in list(history.records.items())
        }
        self._triggers = self._triggers.after(records.get(TRIGGERS, ()))
        outputs: list[Output] = [Records(key, items) for key, items in records.items()]
        outputs += [self._triggers, *history.series(start_s, end_s)]
        layouts, staging, plan = history.layouts, history.staging, history.plan
        if staging is not None:
            outputs.append(self._staged(staging, int(max(start_s, 0)), int(end_s)))
        first_s = max(start_s, end_s - samples_s, 0)
        return Results(
            end_s,
            settings,
            plan,
            layouts,
            staging,
            signals=tuple(self._signal(layout, first_s, end_s) for layout in layouts),
            outputs=tuple(outputs),
            markers=tuple(_between(self._markers, start_s, end_s)),
            gaps=tuple(gap for gap in history.gaps if start_s < gap.start_s <= end_s),
            **more,
        )

    def _signal(self, layout: Layout, start_s: float, end_s: float) -> Conditioned:
        """Give the samples, and the grades of the last whole second."""
        second, labels = int(end_s), layout.labels
        samples = np.empty((0, len(labels)))
        if end_s > start_s:
            samples = self._history.signal(labels, start_s, end_s).astype(float)
        quality = self._history.quality(labels, max(second - 1, 0), second)
        time_s = np.full(len(quality), float(second))
        start = round(start_s * layout.rate)
        return Conditioned(layout, start, samples, time_s, quality, quality != MISSING)

    def _staged(self, layout: Layout, start: int, end: int) -> Staged:
        """Only the last answer has its own channels, leads and reason: no others are shown."""
        probabilities = self._history.probabilities(start, end).astype(float)
        used, leads, reason = self._history.answer_basis(end)
        if len(probabilities) and np.isnan(probabilities[-1, 0]):
            reason = reason or GRADES[MISSING]
        count, used = len(probabilities), used[: len(layout.channels)]
        stages = Stages(
            np.arange(start + 1.0, end + 1),
            probabilities,
            np.broadcast_to(np.array(used, bool), (count, len(used))),
            measures=np.empty((count, 0, 0)),
            calibrated=np.empty((count, 0), bool),
            leads=np.empty((count, 0, 0)),
            leads_used=np.broadcast_to(np.array(leads, bool), (count, len(leads))),
        )
        nothing = np.empty((0, len(layout.channels)))
        signal = Conditioned(layout, 0, nothing, np.empty(0), nothing, nothing)
        return Staged(stages, (reason,) * count, signal)


def _between(items: Sequence, start_s: float, end_s: float) -> Sequence:
    return items[bisect_right(items, start_s, key=_TIME) : bisect_right(items, end_s, key=_TIME)]
