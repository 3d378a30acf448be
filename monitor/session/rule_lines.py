"""What each rule is doing, as a line of text."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from monitor.pipeline.results import Results
from monitor.protocol import Rule, by_name
from monitor.triggers.event import CUE_ACTIONS, TriggerEvent, TriggerState
from monitor.triggers.waiting import RULE_STATES, Wait, span

Route = Literal["sound", "LSL", "logged only", "sham", "alert", "as recorded"]


@dataclass(frozen=True)
class Outputs:
    """Where a night's cues go at present."""

    publishing: bool = False
    sounding: bool = False
    recorded: bool = False
    """Whether they are a past night's record, which never sounds."""


@dataclass(frozen=True)
class RuleLine:
    """`text` is such as "waiting: arousal 12 s ago", and `route` is where the rule's cues go."""

    name: str
    text: str
    running: bool
    route: Route
    cues: int = 0
    """Sham ones included."""
    dropped: int = 0
    drop_reason: str = ""
    """Why the latest cue was dropped, unless one has been given since."""

    @property
    def cueing(self) -> bool:
        """Whether anything is going out now."""
        return self.running and self.route in ("sound", "LSL")

    @property
    def detail(self) -> str:
        """The counts and the route, such as "34 cues · 2 dropped · logged only"."""
        counts = (
            f"{self.cues} cue{'s' * (self.cues != 1)}" * bool(self.cues),
            f"{self.dropped} dropped" * bool(self.dropped)
            + f" ({self.drop_reason})" * bool(self.drop_reason),
        )
        route = {"sound": "played", "LSL": "sent over LSL"}.get(self.route, self.route)
        return " · ".join(filter(None, (*counts, route)))

    def __str__(self) -> str:
        return f"{self.name}: {self.text} · {self.detail}"


class RuleLines:
    """Follows results from the night's start."""

    def __init__(self) -> None:
        self._waits: dict[str, Wait | None] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._last: dict[str, TriggerEvent] = {}

    def push(self, results: Results, outputs: Outputs) -> tuple[RuleLine, ...]:
        for state in results.records(RULE_STATES):
            self._waits[state.rule] = state.wait
        for event in results.triggers:
            if event.action in CUE_ACTIONS:
                self._counts[event.rule, event.action] += 1
                self._last[event.rule] = event
        if not results.settings.rules:
            return ()
        starts = {each.rule: each for at in results.of_kind(TriggerState) for each in at.starts}
        lines = []
        for name, rule in by_name(results.settings.rules).items():
            route = _route(rule, results.settings.sham, outputs)
            if start := starts.get(name):
                doing = "cueing" if route in ("sound", "LSL") else "running"
                text = f"{doing} for {span(max(results.time_s - start.time_s, 0))}"
            elif results.armed:
                text = (self._waits.get(name) or Wait("waiting")).line(results.time_s)
            else:
                text = "not armed"
            last = self._last.get(name)
            cues, dropped = self._counts[name, "cue"], self._counts[name, "drop"]
            reason = last.reason if last and last.action == "drop" else ""
            lines.append(RuleLine(name, text, bool(start), route, cues, dropped, reason))
        return tuple(lines)


def _route(rule: Rule, sham: bool, outputs: Outputs) -> Route:
    if outputs.recorded and not outputs.publishing:
        return "as recorded"
    if rule.alert or sham:
        return "alert" if rule.alert else "sham"
    if outputs.sounding and not outputs.recorded and rule.cue and rule.cue.sounds:
        return "sound"
    return "LSL" if outputs.publishing else "logged only"
