"""Rules as they apply to one night: named, and with their times on its timeline."""

import math
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from random import Random

from monitor.clock import DAY_S, DailyRange, seconds_until
from monitor.protocol import Rule, by_name

_JUST_PAST_S = 6 * 3600.0  # a clock time up to this long before the start is past, not tomorrow's


@dataclass(frozen=True)
class Condition:
    """A rule, with its times in seconds from the first sample."""

    name: str
    rule: Rule
    after_s: float = -math.inf
    before_s: float = math.inf
    daily: DailyRange | None = None
    """Two clock times, which take the place of `after_s` and `before_s`."""
    seed: str = field(default="", compare=False)

    def in_range(self, time_s: float) -> bool:
        if self.daily:
            return self.daily.holds(time_s)
        return self.after_s <= time_s < self.before_s

    def random(self, purpose: str, number: int) -> Random:
        """Return the source of one draw, which is the same whenever the night is gone through."""
        return Random(f"{self.seed} {self.name} {purpose} {number}")

    def stages(self, count: int) -> tuple[str, ...]:
        """Return the stages to wait for, after so many starts. A draw takes each once a round."""
        stages = self.rule.stages
        if not self.rule.draw:
            return stages
        rounds, place = divmod(count, len(stages))
        return (self.random("stage", rounds).sample(stages, len(stages))[place],)


def conditions_of(rules: tuple[Rule, ...], start_time: datetime | None) -> list[Condition]:
    """Put rules on the timeline of a night, whose start also seeds their draws."""
    night = f"{start_time:%Y-%m-%d %H:%M}" if start_time else ""
    return [
        Condition(
            name,
            rule,
            math.inf
            if start_time is None and needs_clock(rule)
            else _seconds(rule.after, start_time, -math.inf),
            _seconds(rule.before, start_time, math.inf),
            _daily(rule, start_time),
            night if rule.seed is None else str(rule.seed),
        )
        for name, rule in by_name(rules).items()
    ]


def needs_clock(rule: Rule) -> bool:
    """Whether a rule has a clock time."""
    return isinstance(rule.after, time) or isinstance(rule.before, time)


def _daily(rule: Rule, start_time: datetime | None) -> DailyRange | None:
    if start_time and isinstance(rule.after, time) and isinstance(rule.before, time):
        return DailyRange(start_time, rule.after, rule.before)
    return None


def _seconds(moment: float | time | None, start_time: datetime | None, otherwise: float) -> float:
    if not isinstance(moment, time):
        return otherwise if moment is None else moment
    if start_time is None:
        return otherwise
    ahead = datetime.combine(start_time, moment, start_time.tzinfo) - start_time
    ahead_s = (ahead.total_seconds() + _JUST_PAST_S) % DAY_S - _JUST_PAST_S
    return seconds_until(start_time, start_time + timedelta(seconds=ahead_s))
