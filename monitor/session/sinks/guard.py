"""The one guard between the triggers and anything that may act on them."""

from collections.abc import Container, Iterator
from dataclasses import replace

from monitor.pipeline.cue_timing import is_overdue
from monitor.pipeline.freshness import LATE
from monitor.pipeline.outputs import TRIGGERS, Records
from monitor.pipeline.results import Results, Sink
from monitor.triggers.event import TOO_LATE, TriggerEvent, TriggerState


class TriggerSink(Sink):
    """A sink that may take long over each event, and so gets each just as it has been judged."""

    def act(self, event: TriggerEvent) -> None:
        """Take an event, ahead of the results that hold it."""


class CueGuard(Sink):
    """Lets a sink see cueing only while the results are current at the moment that it gets them.

    A start that has grown old on its way is held back, and a rule that the sink believes to be
    running is stopped, unless `newest` shows that it still runs. Once the results are current
    again, a rule that still runs starts afresh. A cue or alert that can no longer be acted on in
    time becomes a drop. Of the past, the sink gets only the notices.
    """

    def __init__(self, sink: Sink) -> None:
        self.newest: Results | None = None
        """The last results in the queue before it, if there is one."""
        self._sink = sink
        self._told: dict[str, TriggerEvent] = {}  # the starts that the sink has no stop for

    def write(self, results: Results) -> None:
        if results.source.past:
            results = replace(results, raw=(), signals=(), outputs=(), markers=(), gaps=())
        if self._told or results.triggers or results.cueing:
            results = self._guarded(results)
        self._sink.write(results)

    def close(self) -> None:
        self._sink.close()

    def _guarded(self, results: Results) -> Results:
        events = []
        for event in self._events(results):
            events.append(event)
            if isinstance(self._sink, TriggerSink):
                self._sink.act(event)
        others = (
            output
            for output in results.outputs
            if not isinstance(output, TriggerState) and getattr(output, "key", "") != TRIGGERS
        )
        starts = tuple(start for start in _starts(results) if start.rule in self._told)
        state = TriggerState(results.armed, starts)
        return replace(results, outputs=(*others, Records(TRIGGERS, events), state))

    def _events(self, results: Results) -> Iterator[TriggerEvent]:
        for event in results.triggers:
            if self._passes(event, results):
                stale = _is_stale(event, results, self._running(results))
                yield event.dropped(TOO_LATE) if stale else event
        for rule in sorted(self._told.keys() - self._running(results).keys()):
            reason = LATE if results.is_late() else "playback moved or paused"
            yield replace(_moved(self._told.pop(rule), results), action="stop", reason=reason)
        for rule, start in sorted(self._running(results).items()):
            still_runs = start in _starts(self.newest or results)
            if rule not in self._told and still_runs and not results.is_late():
                self._told[rule] = _moved(start, results)
                yield self._told[rule]

    def _running(self, results: Results) -> dict[str, TriggerEvent]:
        """Return the starts in these results that are known to hold now."""
        starts, newest = _starts(results), self.newest or results
        if results.is_late():
            starts = [s for s in starts if s in _starts(newest) and not newest.is_late()]
        return {start.rule: start for start in starts}

    def _passes(self, event: TriggerEvent, results: Results) -> bool:
        if event.sham:
            return True
        if event.action == "start":
            if results.is_late(event.time_s):
                return False
            self._told[event.rule] = event
        return event.action != "stop" or self._told.pop(event.rule, None) is not None


def _starts(results: Results) -> list[TriggerEvent]:
    states = results.of_kind(TriggerState)
    return [start for state in states for start in state.starts if not start.sham]


def _is_stale(event: TriggerEvent, results: Results, running: Container[str]) -> bool:
    """A cue that the monitor has played is a fact, which nobody is asked to act on."""
    if event.action == "alert":
        return results.is_late(event.time_s)
    if event.action != "cue" or event.played or event.sham or results.freshness is None:
        return False
    return event.rule not in running or is_overdue(results, event)


def _moved(event: TriggerEvent, results: Results) -> TriggerEvent:
    """Date an event at the end of these results."""
    time_s, zero = results.time_s, results.clock_zero
    sample = round(time_s * results.lead.stream.rate) if results.lead else event.sample
    lsl_time = None if zero is None else zero + time_s
    return replace(event, time_s=time_s, sample=sample, lsl_time=lsl_time)
