"""The triggers of a night that is taken up again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from monitor.pipeline.cueing import Cueing
from monitor.pipeline.outputs import TRIGGERS, Records
from monitor.pipeline.results import Output, Results
from monitor.triggers.event import TriggerEvent, TriggerState

INTERRUPTED = "monitoring was interrupted"


class ResumedCueing(Cueing):
    """Follows the past disarmed, and takes what the rules did then from their `recorded` events."""

    def __init__(self, recorded: Sequence[TriggerEvent]) -> None:
        super().__init__()
        self._recorded = list(recorded)
        self._past_s: float | None = None
        self._resumed = False

    def push(self, results: Results) -> Iterator[Output | str]:
        if results.source.past:
            if self._past_s is None:
                yield Records(TRIGGERS, self._recorded)
            self._past_s = results.time_s
            markers = tuple(marker for marker in results.markers if marker.kind != "control")
            results = replace(results, markers=markers)
        elif not self._resumed:
            self._resumed, closing = True, self._closing_events(results)
            self._triggers.restore([*self._recorded, *closing])
            yield Records(TRIGGERS, closing)
        yield from super().push(results)

    def _closing_events(self, results: Results) -> list[TriggerEvent]:
        """Stop and pause, where the past ends, whatever it left running."""
        state = TriggerState().after(self._recorded)
        if not (state.starts or state.armed):
            return []
        time_s, zero = max(self._past_s or 0.0, self._recorded[-1].time_s), results.clock_zero
        pause = TriggerEvent(
            time_s,
            "pause",
            "",
            None,
            INTERRUPTED,
            round(time_s * self._triggers.log.rate),
            None if zero is None else zero + time_s,
            self._recorded[-1].sham,
        )
        stops = [replace(pause, action="stop", rule=s.rule, sham=s.sham) for s in state.starts]
        return [*stops, pause] if state.armed else stops
