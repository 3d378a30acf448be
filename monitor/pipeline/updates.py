"""Results as one plain record for each hop, for callbacks and JSON."""

import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from monitor.pipeline.results import Conditioned, Fitted, Layout, Results, Staged
from monitor.pipeline.staging import WARMING_UP
from monitor.signals.quality import GRADES, MISSING
from monitor.signals.streams import Gap, Marker
from monitor.sleep.stages import STAGES
from monitor.triggers.event import TriggerEvent

_EPSILON_S = 1e-6


@dataclass(frozen=True)
class ChannelUpdate:
    """A channel's latest fit and grade. A window that gives no fit has None for all three."""

    coefficients: list[float] | None
    """The posterior means, lag 1 first."""
    coefficient_std: list[float] | None
    noise_std: float | None
    """In `unit`, the signal's own."""
    unit: str
    quality: str


@dataclass(frozen=True)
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


class Updates:
    """Gives an update for each window of the lead stream, with the latest of everything else."""

    def __init__(self) -> None:
        self._stage = Update()
        self._stage_until_s = 0.0
        self._fits: dict[str, tuple] = {}
        self._quality: dict[str, str] = {}
        self._heard_s: dict[str, float] = {}
        self._markers: list[Marker] = []
        self._triggers: list[TriggerEvent] = []
        self._time_s = 0.0
        self._stalled = False

    def push(self, results: Results) -> Iterator[Update]:
        self._markers += results.markers
        self._triggers += results.triggers
        if not results.layouts:
            return
        lead = results.layouts[0]
        # At one moment, grades and stages (0) come before other streams' fits (1) and the lead's.
        events: list[tuple[float, int, Conditioned | Staged | Fitted, int]] = []
        for signal in results.signals:
            events += [(t, 0, signal, row) for row, t in enumerate(signal.quality_time_s.tolist())]
        for staged in results.staged:
            events += [(t, 0, staged, row) for row, t in enumerate(staged.stages.time_s.tolist())]
        for fitted in results.fitted:
            rank = 2 if fitted.layout is lead else 1
            events += [(t, rank, fitted, row) for row, t in enumerate(fitted.time_s.tolist())]
        events.sort(key=lambda event: (round(event[0], 6), event[1]))
        gaps = [gap for gap in results.gaps if gap.stream != lead.stream.name]

        for time_s, rank, part, row in events:
            if isinstance(part, Staged):
                self._take_stage(part, row)
            elif any(_covers(gap, part.layout, time_s) for gap in gaps):
                continue  # a gap is known only once it ends, so smaller batches would lack these
            elif isinstance(part, Fitted):
                self._take_fits(part, row)
            else:
                grades = (GRADES[grade] for grade in part.quality[row].tolist())
                self._quality.update(zip(part.layout.labels, grades, strict=True))
                self._heard_s[part.layout.stream.name] = time_s
            if rank == 2:
                yield self._update(time_s, results)
        if results.lead_stalled and not self._stalled:
            yield self._stall(lead, results)
        self._stalled = results.lead_stalled

    def _take_stage(self, staged: Staged, row: int) -> None:
        self._stage_until_s = float(staged.stages.time_s[row]) + 1
        if reason := staged.reasons[row]:
            self._stage = Update(reason=reason)
            return
        probabilities, labels = staged.stages.probabilities[row], staged.signal.layout.labels
        self._stage = Update(
            stage=STAGES[probabilities.argmax()],
            probabilities=dict(zip(STAGES, probabilities.tolist(), strict=True)),
            reason=None,
            staged_from=[labels[column] for column in np.flatnonzero(staged.stages.used[row])],
        )

    def _take_fits(self, fitted: Fitted, row: int) -> None:
        fits = fitted.fits
        columns = (fits.mean, fits.std, fits.noise_variance, fits.order)
        for channel, mean, std, variance, order in zip(
            fitted.layout.channels, *(column[row].tolist() for column in columns), strict=True
        ):
            if variance > 0:
                self._fits[channel.label] = mean[:order], std[:order], variance**0.5 / channel.scale
            else:
                self._fits.pop(channel.label, None)

    def _update(self, time_s: float, results: Results) -> Update:
        channels = {}
        for layout in results.layouts:
            name = layout.stream.name
            silent = name in results.stalled and layout is not results.layouts[0]
            if silent or layout.is_silent(self._heard_s.get(name, time_s), time_s):
                for label in layout.labels:
                    self._fits.pop(label, None)
                    self._quality.pop(label, None)
                self._heard_s.pop(name, None)
            for channel in layout.channels:
                mean, std, noise = self._fits.get(channel.label, (None, None, None))
                quality = self._quality.get(channel.label, GRADES[MISSING])
                channels[channel.label] = ChannelUpdate(mean, std, noise, channel.unit, quality)
        stage = self._stage
        if results.staging is None:
            stage = Update(reason=results.staging_note)
        elif time_s > self._stage_until_s:
            stage = Update(reason=GRADES[MISSING]) if self._stage_until_s else Update()
        self._time_s = time_s
        markers, triggers = _due(self._markers, time_s), _due(self._triggers, time_s)
        return replace(stage, time_s=time_s, channels=channels, markers=markers, triggers=triggers)

    def _stall(self, lead: Layout, results: Results) -> Update:
        """One update that says so, a moment after the last, since no further window has ended."""
        last = self._update(self._time_s + 0.5 / lead.rate, results)
        triggers, self._triggers = last.triggers + self._triggers, []
        stall = Update(last.time_s, "stalled", reason="stalled")
        silent = {
            channel.label: ChannelUpdate(None, None, None, channel.unit, GRADES[MISSING])
            for channel in lead.channels
        }
        return replace(
            stall, channels=last.channels | silent, markers=last.markers, triggers=triggers
        )


def _covers(gap: Gap, layout: Layout, time_s: float) -> bool:
    return gap.stream == layout.stream.name and 0 < time_s - gap.start_s <= gap.length_s


def _due(pending: list, time_s: float) -> list:
    """Remove and return the items up to a time."""
    if not pending:
        return []
    pending.sort(key=lambda item: item.time_s)
    count = bisect.bisect(pending, time_s + _EPSILON_S, key=lambda item: item.time_s)
    due, pending[:count] = pending[:count], []
    return due
