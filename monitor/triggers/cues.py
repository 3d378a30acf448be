"""Times the cues of the rules that are running, and chooses each one's sound and volume."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, cast

from monitor.protocol import QUIETEST_DB, Cue
from monitor.sleep.events.spindles import SHORTEST_S
from monitor.triggers.conditions import Condition
from monitor.triggers.event import OFF_BLOCK, TOO_LATE, EventLog, TriggerEvent

RESPONSE_S = 10.0
"""An arousal this soon after a cue counts as a response to it."""
MOST_STEPPED_DOWN_DB = 20.0
"""How far below its starting volume a rule may be stepped down: a tenth of the amplitude."""

_Mode = Literal["sham", "played", "sent"]


class Player(Protocol):
    """What plays sounds. It answers each `play` with one outcome: the cue, or its drop."""

    @property
    def active(self) -> bool:
        """Whether the user has asked it to play this night's cues."""

    def play(self, cue: TriggerEvent, path: str, most_wait_s: float) -> None:
        """Schedule a cue, which cannot be further off than `most_wait_s` whatever its stamp."""

    def length_s(self, path: str) -> float:
        """How long a sound lasts, or 0 if it has not been loaded."""

    def silence(self, rule: str, reason: str) -> None:
        """End a rule's sound at once, and drop one that has not begun."""

    def outcomes(self) -> list[TriggerEvent]: ...


@dataclass
class _Tally:
    """The cues that a rule has given in one mode. Dropped ones do not count."""

    given: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    # The sounds of the present round, of on blocks and of off blocks.
    rounds: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))
    volume_db: float | None = None
    heard: str = ""
    heard_s: float = -math.inf
    aroused: bool = False

    def add(self, cue: TriggerEvent) -> None:
        self.given += 1
        sounds = self.rounds[cue.reason == OFF_BLOCK]
        if cue.sound in sounds:
            sounds.clear()
        sounds.append(cue.sound)
        if cue.reason != OFF_BLOCK:
            self.counts[cue.sound] += 1
            self.heard, self.heard_s = cue.sound, cue.time_s
            self.volume_db, self.aroused = cue.volume_db, False

    def remaining(self, cue: Cue) -> list[str]:
        return [name for name, most in cue.limits.items() if self.counts[name] < (most or math.inf)]

    def next_volume_db(self, cue: Cue) -> float:
        first_db = cast(float, cue.volume_db)
        if self.volume_db is None:
            return first_db
        volume_db = self.volume_db + (-cue.step_down_db if self.aroused else cue.ramp_db)
        floor_db = max(first_db - MOST_STEPPED_DOWN_DB, QUIETEST_DB)
        return min(round(max(volume_db, floor_db), 6), cast(float, cue.ceiling_db))


class Cues:
    """Call its methods in the order of time. A cue is decided a latency before its own time."""

    def __init__(self, log: EventLog) -> None:
        self.player: Player | None = None
        self.is_late: Callable[[TriggerEvent], bool] = lambda cue: False
        self.most_wait_s: Callable[[TriggerEvent], float] = lambda cue: math.inf
        self.channel = ""
        """The staged channel of cues that name none."""
        self._log = log
        self._signal_s = (0.0, 0.0)
        self._running: dict[str, tuple[float, Condition]] = {}
        self._due_s: dict[str, float] = defaultdict(float)
        self._tallies: dict[tuple[str, _Mode], _Tally] = defaultdict(_Tally)
        self._in_player: dict[str, _Tally] = {}
        self._spindles: dict[str, float] = {}  # since when, by channel
        self._burst_ended_s = self._spindle_ended_s = -math.inf

    def restore(self, events: Sequence[TriggerEvent]) -> None:
        """Go on from a record. An arousal may have been missed, so the volume steps down."""
        modes: dict[str, _Mode] = {}
        for cue in (event for event in events if event.action == "cue"):
            if cue.reason != OFF_BLOCK:
                modes[cue.rule] = "sham" if cue.sham else "played" if cue.played else "sent"
            tally = self._tallies[cue.rule, modes.get(cue.rule, "sent")]
            tally.add(cue)
            tally.aroused = True

    def edit(self, old: Condition, conditions: Sequence[Condition]) -> None:
        """Start from a rule's volume again, if the user has changed it."""
        new = next((each.rule.cue for each in conditions if each.name == old.name), None)
        if not (new and old.rule.cue and new.volume_db == old.rule.cue.volume_db):
            for (name, _), tally in self._tallies.items():
                if name == old.name:
                    tally.volume_db = None

    def start(self, time_s: float, condition: Condition) -> None:
        if condition.rule.cue:
            self._running[condition.name] = time_s, condition

    def stop(self, name: str, reason: str) -> None:
        if self._running.pop(name, None) and self.player:
            self.player.silence(name, reason)
            self.collect()

    def arouse(self, time_s: float, condition: Condition) -> None:
        """Step the volume down, if the last cue was sounding or had just ended."""
        if condition.rule.cue:
            self._tally(condition).aroused |= time_s <= self.sound_end_s(condition) + RESPONSE_S

    def sound_end_s(self, condition: Condition) -> float:
        """When the rule's latest sound ends. Only a player knows of a sound's length."""
        tally = self._tally(condition)
        path = _cue_of(condition).paths.get(tally.heard, "")
        return tally.heard_s + (self.player.length_s(path) if self.player else 0.0)

    def spindle(self, time_s: float, channel: str, in_progress: bool) -> None:
        """A burst began or ended. Any holds cues off, but only a spindle's length does so after."""
        if in_progress:
            self._spindles[channel] = time_s
            return
        self._burst_ended_s = time_s
        if time_s - self._spindles.pop(channel, time_s) >= SHORTEST_S:
            self._spindle_ended_s = time_s

    def forget_spindles(self) -> None:
        self._spindles.clear()

    def are_all_given(self, condition: Condition) -> bool:
        cue = condition.rule.cue
        return bool(cue and cue.count and not self._tally(condition).remaining(cue))

    def cover(self, start_s: float, end_s: float) -> None:
        """There is signal for this stretch. No cue is decided beyond it, or in a gap before it."""
        first_s, last_s = self._signal_s
        self._signal_s = (first_s if start_s <= last_s else start_s), end_s

    def advance(self, time_s: float) -> None:
        """Give the cues of any phase that fall due before a time."""
        while due := [
            (decided_s, name)
            for name, (_, condition) in self._running.items()
            if _cue_of(condition).phase is None
            and (decided_s := self._earliest_s(name)) < min(time_s, self._signal_s[1])
        ]:
            self._give(*min(due))

    def offer(self, _known_s: float, name: str, decided_s: float) -> None:
        """Give a cue if one is due: the phase will be its target a latency after `decided_s`."""
        if name in self._running and decided_s >= self._earliest_s(name):
            self._give(decided_s, name)

    def collect(self) -> None:
        """Log what became of the cues that were handed to the player."""
        for outcome in self.player.outcomes() if self.player else ():
            if tally := self._in_player.pop(outcome.rule, None):
                self._record(outcome, tally)

    def _earliest_s(self, name: str) -> float:
        started_s, condition = self._running[name]
        cue = _cue_of(condition)
        if name in self._in_player or self.are_all_given(condition):
            return math.inf
        in_order_s = self._log.latest_s - (cue.latency or 0)
        earliest_s = max(started_s, self._due_s[name], self._signal_s[0], in_order_s)
        if cue.after_spindle is None:
            return earliest_s
        quiet_s = math.inf if self._spindles else self._spindle_ended_s + cue.after_spindle
        return max(earliest_s, quiet_s, self._burst_ended_s)

    def _tally(self, condition: Condition) -> _Tally:
        """Sham and unplayed cues must not use up the counts, or the ramp, of those to be heard."""
        mode: _Mode = "sham" if self._log.sham else "played" if self._plays(condition) else "sent"
        return self._tallies[condition.name, mode]

    def _plays(self, condition: Condition) -> bool:
        return bool(_cue_of(condition).sounds and self.player and self.player.active)

    def _give(self, decided_s: float, name: str) -> None:
        condition = self._running[name][1]
        cue, tally = _cue_of(condition), self._tally(condition)
        on, off = cue.block_on or 1, cue.block_off or 0
        is_off = tally.given % (on + off) >= on
        sound = _next_sound(condition, tally, is_off=is_off)
        event = self._log.event(
            max(decided_s + (cue.latency or 0), self._log.latest_s),
            "cue",
            name,
            OFF_BLOCK if is_off else "on block" if off else "",
            sham=self._log.sham or is_off,
            sound=sound,
            volume_db=tally.next_volume_db(cue) if sound else None,
            latency_s=cue.latency,
            phase_deg=cue.phase,
            channel=cue.channel or self.channel,
        )
        jitter_s = condition.random("jitter", tally.given).uniform(0, cue.jitter)
        self._due_s[name] = decided_s + cue.interval + jitter_s
        if self.is_late(event):
            self._record(event.dropped(TOO_LATE), tally)
        elif self.player and self._plays(condition):
            self._in_player[name] = tally
            self.player.play(event, cue.paths[sound], self.most_wait_s(event))
            self.collect()
        else:
            self._record(event, tally)

    def _record(self, event: TriggerEvent, tally: _Tally) -> None:
        self._log.add(event)
        if event.action == "cue":
            tally.add(event)


def _cue_of(condition: Condition) -> Cue:
    return cast(Cue, condition.rule.cue)


def _next_sound(condition: Condition, tally: _Tally, *, is_off: bool) -> str:
    """Each round has every sound once. A shuffled one does not begin as the last one ended."""
    cue, this_round = _cue_of(condition), tally.rounds[is_off]
    remaining = tally.remaining(cue)
    choices = [name for name in remaining if name not in this_round]
    if not cue.shuffle:
        return (choices or remaining)[0]
    choices = choices or [name for name in remaining if name != this_round[-1]] or remaining
    return condition.random("sound", tally.given).choice(choices)
