"""The night as it stands now, for the terminal and the window."""

import time
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from monitor.pipeline.results import Fitted, Layout, Results, Staged
from monitor.session.source import Sink
from monitor.signals.quality import GRADES
from monitor.sleep.stages import STAGES, UNKNOWN, WAKE, likeliest

State = Literal["waiting", "streaming", "stalled", "finished"]


@dataclass(frozen=True)
class Status:
    """A snapshot. `stage` and `probabilities` are None whenever they would be stale or unknown."""

    state: State = "waiting"
    time_s: float = 0.0
    stage: str | None = None
    probabilities: tuple[float, ...] | None = None
    reason: str = "waiting for a signal"
    """Why there is no stage."""
    in_stage_s: float = 0.0
    asleep_s: float = 0.0
    staged_from: tuple[str, ...] = ()
    staging_note: str = ""
    quality: dict[str, str] = field(default_factory=dict)
    layouts: tuple[Layout, ...] = ()
    fitted: tuple[Fitted, ...] = ()
    """The latest fits of each stream that is not silent."""
    stalled: tuple[str, ...] = ()
    awaited: tuple[str, ...] = ()
    gap_count: int = 0
    armed: bool = False
    cueing: tuple[str, ...] = ()
    alarms: tuple[str, ...] = ()
    """Faults of the recording or the analysis that hold at present."""
    updated: float = field(default_factory=time.monotonic)
    """When the pipeline last answered, by `time.monotonic`."""


class StatusTracker(Sink):
    """Keeps `status` up to date."""

    def __init__(self) -> None:
        self.rewind()

    def rewind(self) -> None:
        self.status = Status()
        self._stage = UNKNOWN
        self._stage_since_s = 0.0
        self._heard_s: dict[str, float] = {}

    def write(self, results: Results) -> None:
        latest = {fitted.layout: fitted for fitted in self.status.fitted + results.fitted}
        silent = self._silent(results)
        alive = (at for at in results.layouts if at.stream.name not in silent)
        status = replace(
            self.status,
            state="streaming" if results.layouts else "waiting",
            time_s=results.time_s,
            staging_note=results.staging_note,
            quality=self._quality(results, silent),
            layouts=results.layouts,
            fitted=tuple(latest[layout] for layout in alive if layout in latest),
            stalled=results.stalled,
            awaited=results.awaited,
            gap_count=self.status.gap_count + len(results.gaps),
            armed=results.armed,
            cueing=results.cueing,
            updated=time.monotonic(),
        )
        if results.layouts and self.status.state != "streaming":
            status = _unknown(status, "warming up")
        for staged in results.staged:
            if staged.reasons:
                status = self._with_stage(status, staged)
        if results.lead_stalled:
            status = replace(_unknown(status, "no signal"), state="stalled")
        elif results.layouts and results.staging is None:
            status = _unknown(status, results.staging_note)
        elif results.staging and results.staging.stream.name in silent:
            status = _unknown(status, "no signal")
        self.status = status

    def close(self) -> None:
        self.status = replace(_unknown(self.status, "finished"), state="finished", cueing=())

    def _silent(self, results: Results) -> set[str]:
        """Name the streams that have stalled, ended or fallen into a gap."""
        for chunk in results.raw:
            self._heard_s[chunk.stream.name] = chunk.end_s
        layouts = filter(None, (*results.layouts, results.staging))
        heard = ((at, self._heard_s.get(at.stream.name, results.time_s)) for at in layouts)
        late = {at.stream.name for at, heard_s in heard if at.is_silent(heard_s, results.time_s)}
        return late.union(results.stalled)

    def _quality(self, results: Results, silent: set[str]) -> dict[str, str]:
        quality = self.status.quality
        if results.layouts is not self.status.layouts:
            labels = (label for layout in results.layouts for label in layout.labels)
            quality = {label: quality.get(label, "missing") for label in labels}
        for signal in results.signals:
            if len(signal.quality):
                grades = (GRADES[grade] for grade in signal.quality[-1])
                quality = quality | dict(zip(signal.layout.labels, grades, strict=True))
        for layout in results.layouts:
            if layout.stream.name in silent:
                quality = quality | dict.fromkeys(layout.labels, "missing")
        return quality

    def _with_stage(self, status: Status, staged: Staged) -> Status:
        stages = staged.stages
        codes = likeliest(stages.probabilities)
        changes = np.flatnonzero(np.diff(codes, prepend=self._stage))
        if len(changes):
            self._stage_since_s = float(stages.time_s[changes[-1]])
        self._stage = int(codes[-1])
        status = replace(status, asleep_s=status.asleep_s + int((codes > WAKE).sum()))
        if self._stage == UNKNOWN:
            return _unknown(status, staged.reasons[-1])
        labels = staged.signal.layout.labels
        return replace(
            status,
            stage=STAGES[self._stage],
            probabilities=tuple(stages.probabilities[-1].tolist()),
            reason="",
            in_stage_s=float(stages.time_s[-1]) - self._stage_since_s,
            staged_from=tuple(labels[column] for column in np.flatnonzero(stages.used[-1])),
        )


def _unknown(status: Status, reason: str) -> Status:
    return replace(
        status, stage=None, probabilities=None, reason=reason, in_stage_s=0.0, staged_from=()
    )
