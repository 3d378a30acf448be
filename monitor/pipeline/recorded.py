"""A recorded night's own stages and trigger events, in place of those worked out again."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from monitor.pipeline.outputs import TRIGGERS, Records
from monitor.pipeline.processor import Processor
from monitor.pipeline.results import Output, Results, Staged
from monitor.triggers.event import TriggerEvent, TriggerState
from monitor.triggers.waiting import RULE_STATES, RuleState, Wait

NOT_STAGED_LIVE = "no stage was shown live"
"""The reason for a second that could be staged now, but was not then."""


def as_recorded(staged: Staged, recorded: np.ndarray) -> Staged:
    """Put in the `(seconds, 5)` probabilities of `Recording.live_probabilities`."""
    rows = np.rint(staged.stages.time_s).astype(int) - 1
    inside = rows < len(recorded)
    probabilities = np.full_like(staged.stages.probabilities, np.nan)
    probabilities[inside] = recorded[rows[inside]]
    unknown = np.isnan(probabilities[:, 0]).tolist()
    reasons = tuple(
        (reason or NOT_STAGED_LIVE) if lacking else ""
        for reason, lacking in zip(staged.reasons, unknown, strict=True)
    )
    return replace(
        staged, stages=replace(staged.stages, probabilities=probabilities), reasons=reasons
    )


class RecordedTriggers(Processor):
    """Emits the events of a recorded night as they happened, in place of the rules."""

    def __init__(self, events: Sequence[TriggerEvent]) -> None:
        self._events = deque(events)
        self._state = TriggerState()

    def push(self, results: Results) -> Iterator[Output]:
        return self._until(results.time_s)

    def finish(self, results: Results) -> Iterator[Output]:
        """Stop a rule that a crash, or the end of a shortened replay, left running."""
        self._events = deque(
            replace(start, time_s=results.time_s, action="stop", reason="monitoring ended")
            for start in self._state.starts
        )
        return self._until(math.inf)

    def _until(self, time_s: float) -> Iterator[Output]:
        events = []
        while self._events and self._events[0].time_s <= time_s:
            events.append(self._events.popleft())
        if events:
            self._state = self._state.after(events)
            yield Records(RULE_STATES, list(_recorded_states(events)))
            yield Records(TRIGGERS, events)
        yield self._state


def _recorded_states(events: Sequence[TriggerEvent]) -> Iterator[RuleState]:
    """A record says only why each rule last stopped."""
    for event in events:
        if event.action == "start":
            yield RuleState(event.time_s, event.rule, None)
        elif event.action in ("stop", "alert"):
            text = f"stopped ({event.reason})" if event.action == "stop" else "alerted"
            yield RuleState(event.time_s, event.rule, Wait(text, event.time_s))
