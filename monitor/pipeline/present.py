"""The latest stage and grades, and whether they are still current."""

from dataclasses import dataclass
from itertools import compress

from monitor.pipeline.results import Conditioned, Layout, Results, Staged
from monitor.pipeline.staging import WARMING_UP
from monitor.signals.quality import GRADES, MISSING
from monitor.sleep.stages import STAGES
from monitor.sleep.staging.leads import LEAD_KINDS


@dataclass(frozen=True)
class Answer:
    """A stage with its probabilities and the channels that it rests on, or why there is none."""

    reason: str = WARMING_UP
    stage: str | None = None
    probabilities: tuple[float, ...] | None = None
    staged_from: tuple[str, ...] = ()
    lead_kinds: tuple[str, ...] = ()


class Present:
    """Give it rows of results in time order, and ask it about a time from then on."""

    def __init__(self) -> None:
        self._answer = Answer()
        self._answered_s: float | None = None
        self._grades: dict[str, tuple[float, dict[str, str]]] = {}  # by stream, with their time

    def take_stage(self, staged: Staged, row: int) -> None:
        stages, labels = staged.stages, staged.signal.layout.labels
        self._answered_s = float(stages.time_s[row])
        if reason := staged.reasons[row]:
            self._answer = Answer(reason)
            return
        probabilities = tuple(stages.probabilities[row].tolist())
        used = tuple(compress(labels, stages.used[row].tolist()))
        stage = STAGES[probabilities.index(max(probabilities))]
        kinds = tuple(compress(LEAD_KINDS, stages.leads_used[row].tolist()))
        self._answer = Answer("", stage, probabilities, used, kinds)

    def take_grades(self, signal: Conditioned, row: int) -> None:
        name = signal.layout.stream.name
        grades = (GRADES[grade] for grade in signal.quality[row].tolist())
        known = self._grades[name][1] if name in self._grades else {}
        known.update(zip(signal.layout.labels, grades, strict=True))
        self._grades[name] = float(signal.quality_time_s[row]), known

    def answer(self, results: Results, time_s: float, max_age_s: float) -> Answer:
        """Return the stage, unless it is older than `max_age_s`."""
        if results.staging is None:
            return Answer(results.staging_note)
        if self._answered_s is not None and time_s > self._answered_s + max_age_s:
            return Answer(GRADES[MISSING])
        return self._answer

    def is_silent(self, layout: Layout, time_s: float) -> bool:
        """Whether a stream that was graded before has ended or is in a gap by now."""
        latest = self._grades.get(layout.stream.name)
        return latest is not None and layout.is_silent(latest[0], time_s)

    def forget_stage(self) -> None:
        """Drop the stage of a signal that has stalled."""
        self._answer, self._answered_s = Answer(), None

    def forget_grades(self, layout: Layout) -> None:
        """Drop the grades of a stream that is silent."""
        self._grades.pop(layout.stream.name, None)

    def grades(self, layout: Layout) -> dict[str, str]:
        """Return the latest grade of each of a stream's channels that has had one."""
        latest = self._grades.get(layout.stream.name)
        return latest[1] if latest else {}

    def quality(self, layout: Layout) -> dict[str, str]:
        """Return each channel's latest grade."""
        known = self.grades(layout)
        return {label: known.get(label, GRADES[MISSING]) for label in layout.labels}
