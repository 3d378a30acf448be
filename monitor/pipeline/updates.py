"""Results as one plain record for each hop, for callbacks and JSON."""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import numpy as np

from monitor.pipeline.outputs import TRIGGERS, Records, Series, to_json
from monitor.pipeline.present import Present
from monitor.pipeline.results import Conditioned, Fitted, Layout, Results, Staged
from monitor.pipeline.staging import WARMING_UP
from monitor.signals.quality import GRADES, MISSING
from monitor.signals.streams import Gap, Marker
from monitor.sleep.stages import STAGES
from monitor.triggers.event import TriggerEvent
from monitor.triggers.waiting import RULE_STATES

_ANSWER_INTERVAL_S = 1.0
_NO_FIT = (None, None, None)
_EPSILON_S = 1e-6
_TRIGGER_WAIT_S = 0.5  # a live trigger waits for the next window only this long after the last
_TIME = attrgetter("time_s")


# These two are not frozen, which would double the cost of making a night's 100,000 of each.
@dataclass
class ChannelUpdate:
    """A channel's latest fit and grade. A window that gives no fit has None for all three."""

    coefficients: list[float] | None
    """The posterior means, lag 1 first."""
    coefficient_std: list[float] | None
    noise_std: float | None
    """In `unit`, the signal's own."""
    unit: str
    quality: str


@dataclass
class Update:
    """The state at the end of one window."""

    time_s: float = 0.0
    """From the first sample, gaps included."""
    status: Literal["streaming", "stalled"] = "streaming"
    stage: str | None = None
    probabilities: dict[str, float] | None = None
    reason: str | None = WARMING_UP
    """Why there is no stage."""
    staged_from: list[str] = field(default_factory=list)
    channels: dict[str, ChannelUpdate] = field(default_factory=dict)
    markers: list[Marker] = field(default_factory=list)
    """Those since the last update."""
    triggers: list[TriggerEvent] = field(default_factory=list)
    outputs: dict[str, Any] = field(default_factory=dict)
    """By key, and as attributes: the records since the last update, or a series' latest row."""

    def __getattr__(self, key: str) -> Any:
        try:
            return vars(self)["outputs"][key]
        except KeyError:
            raise AttributeError(f"an update has no {key!r}") from None

    def to_json(self) -> bytes:
        """Encode it as one JSON object, in which each output is a field."""
        fields = vars(self) | self.outputs
        del fields["outputs"]
        return to_json(fields)


class Updates:
    """Gives an update for each window of the lead stream, with the latest of everything else."""

    def __init__(self) -> None:
        self._present = Present()
        self._fits: dict[str, tuple] = {}
        self._markers: list[Marker] = []
        self._records: dict[str, list] = defaultdict(list)
        self._rows: dict[str, dict[str, float]] = {}
        self._coming_rows: list[_Row] = []
        self._time_s = self._seen_s = 0.0
        self._stalled = False

    def push(self, results: Results) -> Iterator[Update]:
        self._markers += results.markers
        for records in results.of_kind(Records):
            if records.key != RULE_STATES:
                self._records[records.key] += records.items
        for series in results.of_kind(Series):
            for time_s, values in zip(series.time_s.tolist(), series.values.tolist(), strict=True):
                latest = dict(zip(series.labels, values, strict=True))
                self._coming_rows.append(_Row(time_s, series.key, latest))
        queues: list[list] = [self._markers, self._coming_rows, *self._records.values()]
        for pending in queues:
            pending.sort(key=_TIME)
        if results.source.past:
            self._time_s = self._seen_s = results.time_s
        if not results.layouts:
            return
        lead = results.layouts[0]
        gaps = [gap for gap in results.gaps if gap.stream != lead.stream.name]
        for time_s, part, row in _in_order(results):
            self._seen_s = time_s
            if isinstance(part, Staged):
                self._present.take_stage(part, row)
            elif gaps and any(_covers(gap, part.layout, time_s) for gap in gaps):
                continue  # a gap is known only once it ends, so smaller batches would lack these
            elif isinstance(part, Conditioned):
                self._present.take_grades(part, row)
            else:
                part.copy_row(row, self._fits)
                if part.layout is lead:
                    yield self._update(time_s, results)
        if results.lead_stalled and not self._stalled:
            yield self._stall(lead, results)
        elif results.freshness and self._is_urgent(results):
            yield self._between_windows(lead, results)
        self._stalled = results.lead_stalled

    def _update(self, time_s: float, results: Results) -> Update:
        present, channels = self._present, {}
        for layout in results.layouts:
            stalled = layout.stream.name in results.stalled and layout is not results.layouts[0]
            if stalled or present.is_silent(layout, time_s):
                present.forget_grades(layout)
                for label in layout.labels:
                    self._fits.pop(label, None)
            grades = present.grades(layout)
            for channel in layout.channels:
                label = channel.label
                mean, std, noise = self._fits.get(label, _NO_FIT)
                quality = grades.get(label, GRADES[MISSING])
                channels[label] = ChannelUpdate(mean, std, noise, channel.unit, quality)
        answer = present.answer(results, time_s, _ANSWER_INTERVAL_S)
        for row in _due(self._coming_rows, time_s) if self._coming_rows else ():
            self._rows[row.key] = self._rows.get(row.key, {}) | row.values
        outputs: dict[str, Any] = {}
        for key, pending in self._records.items():
            outputs[key] = _due(pending, time_s)
        outputs |= self._rows
        self._time_s = time_s
        return Update(
            time_s,
            "streaming",
            answer.stage,
            dict(zip(STAGES, answer.probabilities, strict=True)) if answer.probabilities else None,
            answer.reason or None,
            list(answer.staged_from),
            channels,
            _due(self._markers, time_s),
            outputs.pop(TRIGGERS, []),
            outputs,
        )

    def _is_urgent(self, results: Results) -> bool:
        """Whether a waiting event would be stale by the time that the next window ends."""
        overdue = results.time_s > self._time_s + _TRIGGER_WAIT_S
        return any(
            (overdue and event.rule) or (event.action == "cue" and not event.played)
            for event in self._records.get(TRIGGERS, ())
        )

    def _between_windows(self, lead: Layout, results: Results) -> Update:
        """One update with all waiting trigger events, dated before the next window's end."""
        moment_s = 0.5 / lead.rate
        update = self._update(max(self._time_s + _EPSILON_S, self._seen_s - moment_s), results)
        return replace(update, triggers=update.triggers + self._records.pop(TRIGGERS, []))

    def _stall(self, lead: Layout, results: Results) -> Update:
        """One update that says so, a moment after the last, since no further window has ended."""
        last = self._update(self._time_s + 0.5 / lead.rate, results)
        triggers = last.triggers + self._records.pop(TRIGGERS, [])
        stall = Update(last.time_s, "stalled", reason="stalled", outputs=last.outputs)
        silent = {
            channel.label: ChannelUpdate(None, None, None, channel.unit, GRADES[MISSING])
            for channel in lead.channels
        }
        return replace(
            stall, channels=last.channels | silent, markers=last.markers, triggers=triggers
        )


class _Row(NamedTuple):
    time_s: float
    key: str
    values: dict[str, float]


class _FitRows:
    """Makes a window's lists only when it is due: a batch of them would keep the collector busy."""

    def __init__(self, fitted: Fitted) -> None:
        self.layout, fits = fitted.layout, fitted.fits
        self._mean, self._std = fits.mean, fits.std
        scales = [channel.scale for channel in self.layout.channels]
        self._noise = (np.sqrt(fits.noise_variance.clip(min=0)) / scales).ravel().tolist()
        self._orders = np.where(fits.noise_variance > 0, fits.order, 0).ravel().tolist()

    def copy_row(self, row: int, latest: dict[str, tuple]) -> None:
        """Set each channel's coefficients, their deviations and its noise level."""
        means, stds, labels = self._mean[row].tolist(), self._std[row].tolist(), self.layout.labels
        first = row * len(labels)
        for column, label in enumerate(labels):
            mean, std, order = means[column], stds[column], self._orders[first + column]
            if order < len(mean):
                del mean[order:], std[order:]
            latest[label] = (mean, std, self._noise[first + column]) if order else _NO_FIT


def _in_order(results: Results) -> Iterator[tuple[float, Conditioned | Staged | _FitRows, int]]:
    """Return the time, owner and number of every row of grades, stages and fits.

    At one moment, grades and stages come first, and the lead stream's fits last.
    """
    fitted = sorted(results.fitted, key=lambda each: each.layout is results.layouts[0])
    parts: Sequence[tuple[np.ndarray, Conditioned | Staged | _FitRows]] = [
        *((signal.quality_time_s, signal) for signal in results.signals),
        *((staged.stages.time_s, staged) for staged in results.staged),
        *((each.time_s, _FitRows(each)) for each in fitted),
    ]
    times = [time_s for column, _ in parts for time_s in column.tolist()]
    owners = [part for column, part in parts for _ in range(len(column))]
    rows = [row for column, _ in parts for row in range(len(column))]
    order = np.round(times, 6).argsort(stable=True).tolist() if times else ()
    return ((times[index], owners[index], rows[index]) for index in order)


def _covers(gap: Gap, layout: Layout, time_s: float) -> bool:
    return gap.stream == layout.stream.name and 0 < time_s - gap.start_s <= gap.length_s


def _due(pending: list, time_s: float) -> list:
    """Remove and return the items up to a time, from a list in time order."""
    if not pending or pending[0].time_s > time_s + _EPSILON_S:
        return []
    count = bisect.bisect(pending, time_s + _EPSILON_S, key=_TIME)
    due, pending[:count] = pending[:count], []
    return due
