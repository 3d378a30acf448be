"""Why an armed rule is not running, in words."""

import math
from dataclasses import dataclass

RULE_STATES = "rule_states"


@dataclass(frozen=True)
class Wait:
    """What holds a rule back: since when, if that matters, and for how long, if that is known."""

    text: str
    since_s: float | None = None
    length_s: float | None = None

    def line(self, now_s: float) -> str:
        if self.since_s is None:
            return self.text
        passed_s = max(now_s - self.since_s, 0)
        if self.length_s is not None:
            return f"{self.text}: {span(min(passed_s, self.length_s))} of {span(self.length_s)}"
        return f"{self.text} {f'{int(passed_s)} s' if passed_s < 60 else span(passed_s)} ago"


@dataclass(frozen=True)
class RuleState:
    """From this time on a rule waits, or with None runs."""

    time_s: float
    rule: str
    wait: Wait | None


def span(seconds: float) -> str:
    """Write a length of time as `3:10`, or `1:03:10`."""
    minutes, seconds = divmod(math.floor(seconds + 1e-6), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        if minutes >= 60
        else f"{minutes}:{seconds:02}"
    )
