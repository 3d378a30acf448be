"""The night as it stands now, for the terminal and the window."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from monitor.pipeline.present import Answer, Present
from monitor.pipeline.results import SILENT_S, Fitted, Layout, Results, Sink, Staged
from monitor.session.rule_lines import Outputs, RuleLine, RuleLines
from monitor.signals.quality import GRADES, MISSING
from monitor.sleep.stages import UNKNOWN, WAKE, likeliest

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
    unknown_s: float = 0.0
    """How long the staged channels have given no stage."""
    asleep_s: float = 0.0
    staged_from: tuple[str, ...] = ()
    lead_kinds: tuple[str, ...] = ()
    """Of the eye and chin leads that the stage rests on."""
    staging_note: str = ""
    quality: dict[str, str] = field(default_factory=dict)
    layouts: tuple[Layout, ...] = ()
    fitted: tuple[Fitted, ...] = ()
    """The latest fits of each stream that is not silent."""
    stalled: tuple[str, ...] = ()
    awaited: tuple[str, ...] = ()
    gap_count: int = 0
    lag_s: float = 0.0
    """How old the newest live signal was once it had been analysed."""
    armed: bool = False
    cueing: tuple[str, ...] = ()
    """The rules that allow cueing, whether or not anything is being sent."""
    rules: tuple[RuleLine, ...] = ()
    alarms: tuple[str, ...] = ()
    """Faults of the recording or the analysis that hold at present."""
    updated: float = field(default_factory=time.monotonic)
    """When the pipeline last answered, by `time.monotonic`."""


class StatusTracker(Sink):
    """Keeps `status` up to date."""

    def __init__(self, outputs: Callable[[], Outputs] = Outputs) -> None:
        self._outputs = outputs
        self.status = Status()
        self.rewind()

    def rewind(self) -> None:
        """Forget the night so far. `status` stands until the next results."""
        self._present, self._rules = Present(), RuleLines()
        self._fitted: dict[Layout, Fitted] = {}
        self._stage = UNKNOWN
        self._stage_since_s = self._in_stage_s = 0.0
        self._asleep_s = self._gap_count = 0

    def write(self, results: Results) -> None:
        present = self._present
        for signal in results.signals:
            if len(signal.quality):
                present.take_grades(signal, -1)
        for staged in results.staged:
            if staged.reasons:
                present.take_stage(staged, -1)
                self._count_stages(staged)
        self._gap_count += len(results.gaps)

        fitted = self._fitted | {each.layout: each for each in results.fitted}
        self._fitted = {}
        quality: dict[str, str] = {}
        for layout in results.layouts:
            if layout.stream.name in results.stalled or present.is_silent(layout, results.time_s):
                quality |= dict.fromkeys(layout.labels, GRADES[MISSING])
                continue
            quality |= present.quality(layout)
            if layout in fitted:
                self._fitted[layout] = fitted[layout]

        state: State = "streaming"
        answer = present.answer(results, results.time_s, SILENT_S)
        if results.lead_stalled:
            state, answer = "stalled", Answer("no signal")
            present.forget_stage()
        elif not results.layouts:
            state, answer = "waiting", Answer(Status.reason)
        live = results.freshness if state == "streaming" else None
        self.status = Status(
            state=state,
            time_s=results.time_s,
            **vars(answer),
            in_stage_s=self._in_stage_s if answer.stage else 0.0,
            unknown_s=self._in_stage_s if self._stage == UNKNOWN else 0.0,
            asleep_s=self._asleep_s,
            staging_note=results.staging_note,
            quality=quality,
            layouts=results.layouts,
            fitted=tuple(self._fitted.values()),
            stalled=results.stalled,
            awaited=results.awaited,
            gap_count=self._gap_count,
            lag_s=live.age_s() if live else 0.0,
            armed=results.armed,
            cueing=results.cueing,
            rules=self._rules.push(results, self._outputs()),
        )

    def close(self) -> None:
        ended = vars(Answer("finished"))
        self.status = replace(
            self.status, **ended, state="finished", in_stage_s=0.0, cueing=(), rules=()
        )

    def _count_stages(self, staged: Staged) -> None:
        time_s, codes = staged.stages.time_s, likeliest(staged.stages.probabilities)
        changes = np.flatnonzero(np.diff(codes, prepend=self._stage))
        if len(changes):
            self._stage_since_s = float(time_s[changes[-1]])
        self._stage, self._in_stage_s = int(codes[-1]), float(time_s[-1]) - self._stage_since_s
        self._asleep_s += int((codes > WAKE).sum())
