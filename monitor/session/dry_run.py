"""Tries rules on a stored night."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from monitor.pipeline.cueing import Cueing
from monitor.pipeline.results import Output, Results
from monitor.signals.streams import Marker
from monitor.sleep.scoring import Scoring, without
from monitor.sleep.vocabulary import lights

DRY_RUN = "Dry run: these triggers were only tried on the file, and did not happen on the night."


class DryRun(Cueing):
    """Obeys the lights as the statistics take them: a `scoring`'s replace the `recorded` ones."""

    def __init__(self, recorded: Sequence[Marker], scoring: Scoring) -> None:
        super().__init__(dry_run=True)
        own = [marker for marker in recorded if lights(marker.text)]
        scored = [marker for marker in scoring.with_markers(own) if lights(marker.text)]
        self._replaced, self._coming = without(own, scored), deque(without(scored, own))
        self._announced = False

    def push(self, results: Results) -> Iterator[Output | str]:
        markers = without(results.markers, self._replaced)
        while self._coming and self._coming[0].time_s <= results.time_s:
            markers.append(self._coming.popleft())
        if not self._announced and any(marker.kind == "control" for marker in markers):
            self._announced = True
            yield DRY_RUN
        yield from super().push(replace(results, markers=tuple(markers)))
