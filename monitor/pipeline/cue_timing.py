"""When a cue may be decided, by the slow wave's phase, and whether it can still be given."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from monitor.pipeline.raw_phase import RawPhase
from monitor.pipeline.results import Layout, Results
from monitor.signals.montage import Derivation, derive
from monitor.sleep.events.phase import Forecast
from monitor.triggers.conditions import Condition
from monitor.triggers.event import TriggerEvent, TriggerState

TOLERANCE_S = 0.01
"""How long after its time a cue may still be handed to another program."""
_WAKE_S = 0.008  # while cues are being timed, less signal than this is not worth waking for


class PhaseWatch:
    """Follows the slow wave for each rule that aims at a phase, whether it is running or not."""

    def __init__(self) -> None:
        self.notices: list[str] = []
        self._planned: tuple[Layout | None, Sequence[Condition]] = (None, ())
        self._followers: dict[tuple[Derivation, float], RawPhase] = {}
        self._aims: list[tuple[str, tuple[float, float], int, tuple[Derivation, float]]] = []
        self._used = np.zeros((1, 0), bool)

    def push(
        self, results: Results, conditions: Sequence[Condition]
    ) -> Iterator[tuple[float, str, float]]:
        """Yield for each chance to cue: how far the interlocks had come, the rule, and its time.

        There is none while the stage does not rest on the channel, as nothing then watches it.
        """
        if (layout := results.staging) is None:
            return
        if self._planned != (layout, conditions):
            self._plan(layout, results, conditions)
        answers = [staged.stages for staged in results.staged if len(staged.stages.time_s)]
        used = np.concatenate([self._used, *(stages.used for stages in answers)])
        self._used = used[-1:]
        forecasts: dict[tuple[Derivation, float], list[Forecast]] = {
            key: list(follower.push(results.raw)) for key, follower in self._followers.items()
        }
        answered_s = [time_s for stages in answers for time_s in stages.time_s.tolist()]
        rate = layout.stream.rate
        for name, aim, column, key in self._aims:
            for forecast in forecasts[key]:
                index = forecast.index[forecast.reaching(*aim)]
                known_s = np.ceil((index + 1) * layout.rate / rate) / layout.rate
                watched = used[np.searchsorted(answered_s, known_s, "right"), column]
                for known, last in zip(known_s[watched], index[watched], strict=True):
                    yield float(known), name, int(last) / rate

    def _plan(self, layout: Layout, results: Results, conditions: Sequence[Condition]) -> None:
        if layout is not self._planned[0]:
            self._used = np.zeros((1, len(layout.channels)), bool)
        self._planned, kept = (layout, conditions), self._followers
        self._followers, self._aims, self.notices = {}, [], []
        staged = results.plan.staging.derivations if results.plan.staging else ()
        for condition in conditions:
            if (cue := condition.rule.cue) is None or cue.phase is None:
                continue
            try:
                column = staged.index(derive(cue.channel, staged)) if cue.channel else 0
            except ValueError:
                self.notices.append(
                    f"The rule {condition.name} gives no cues, as its channel {cue.channel} is not "
                    f"staged; choose from {', '.join(layout.labels)}."
                )
                continue
            key = (staged[column], cue.latency or 0.0)
            self._followers[key] = self._followers.get(key) or kept.get(key) or RawPhase(*key)
            self._aims.append((condition.name, (cue.phase, cue.confidence), column, key))


def is_overdue(results: Results, cue: TriggerEvent) -> bool:
    """Whether more than its latency has passed since a live cue's last sample was due here."""
    latency_s, freshness = cue.latency_s or 0.0, results.freshness
    return bool(freshness and freshness.age_s(cue.time_s - latency_s) > latency_s + TOLERANCE_S)


def most_wait_s(results: Results, cue: TriggerEvent) -> float:
    """How far off a cue's time can be, since no sample is newer than its arrival."""
    if (freshness := results.freshness) is None:
        return cue.time_s - results.time_s
    latency_s = cue.latency_s or 0.0
    by_arrival_s = latency_s - freshness.age_s(cue.time_s - latency_s)
    return min(by_arrival_s, cue.time_s - freshness.reached_s)


def samples_to_next_cue(results: Results) -> int | None:
    """Count the samples worth waiting for, if a rule that gives cues may be running."""
    running = any(state.starts for state in results.of_kind(TriggerState))
    if running and results.lead and any(rule.cue for rule in results.settings.rules):
        return math.ceil(_WAKE_S * results.lead.stream.rate)
    return None
