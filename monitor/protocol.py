"""A protocol's settings: its rules and their cues. Their pages in docs/ describe each key."""

import datetime
import re
from collections import Counter
from contextlib import suppress
from numbers import Real
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec

from monitor.errors import InputError, require_range
from monitor.sleep.stages import STAGES

CLICK = "click"
"""The name of the built-in sound."""
SENSITIVITIES = ("low", "normal", "high")
QUIETEST_DB = -90.0  # about the smallest step of a 16-bit sound card

# Chosen on unseen subjects: see `scripts/check_triggers.py`.
_PROBABILITIES: dict[tuple[str, ...], float] = {
    ("N2", "N3"): 0.93,
    ("N3",): 0.7,
    ("REM",): 0.85,
}
_PROBABILITY = 0.9
_PAUSE_S, _ALERT_PAUSE_S = 0.0, 1800.0
# A phase is harder to predict further ahead. Other cues can leave more room for a slow link.
_PHASE_LATENCY_S, _LATENCY_S = 0.1, 0.3
_VOLUME_DB = -30.0
_VERSION_1_KEYS = {
    *("stage", "name", "probability", "hold", "pause", "max_count"),
    *("after", "before", "episode", "into_episode"),
}


class Cue(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The cues that a rule gives while it runs. Durations are in seconds.

    Volumes are gains in dB, where 0 plays a file as it is. See docs/cues.md.
    """

    sounds: tuple[str, ...] | str = ()
    shuffle: bool = False
    count: int | tuple[int, ...] | None = None
    interval: float = 1.5
    jitter: float = 0.0
    phase: float | None = None
    confidence: float = 0.9
    channel: str = ""
    latency: float | None = None
    after_spindle: float | None = None
    block_on: int | None = None
    block_off: int | None = None
    volume_db: float | None = None
    ceiling_db: float | None = None
    ramp_db: float = 0.25
    step_down_db: float = 3.0

    def __post_init__(self) -> None:
        sounds = (self.sounds,) if isinstance(self.sounds, str) else self.sounds
        ceiling_db = _VOLUME_DB if self.ceiling_db is None else self.ceiling_db
        _settle(
            self,
            sounds=tuple(CLICK if str(each).lower() == CLICK else str(each) for each in sounds),
            count=tuple(self.count) if isinstance(self.count, list) else self.count,
        )
        _fill(
            self,
            latency=_LATENCY_S if self.phase is None else _PHASE_LATENCY_S,
            volume_db=min(_VOLUME_DB, ceiling_db),
            block_off=self.block_on,
        )
        _fill(self, ceiling_db=self.volume_db)
        require_range("interval", self.interval, 0.1)
        require_range("phase", self.phase, -360, 360)
        require_range("confidence", self.confidence, 0, 1)
        require_range("latency", self.latency, 0, 1)
        require_range("ceiling_db", self.ceiling_db, QUIETEST_DB, 0)
        require_range("volume_db", self.volume_db, QUIETEST_DB, self.ceiling_db or 0)
        require_range("ramp_db", self.ramp_db, 0, 6)
        for name in ("jitter", "after_spindle", "step_down_db"):
            require_range(name, getattr(self, name), 0)
        for name in ("block_on", "block_off"):
            require_range(name, getattr(self, name), 1)
        if self.block_off and not self.block_on:
            raise InputError("block_off needs block_on, the cues in each on block")
        self._check_sounds()

    @property
    def paths(self) -> dict[str, str]:
        """Each sound by its name in the record, which leaves out the folder."""
        return {PureWindowsPath(path).name: path for path in self.sounds}

    @property
    def limits(self) -> dict[str, int | None]:
        """The most cues of each sound. Cues with no sound have the name `""`."""
        names = list(self.paths) or [""]
        counts = self.count if isinstance(self.count, tuple) else [self.count] * len(names)
        return dict(zip(names, counts, strict=True))

    def _check_sounds(self) -> None:
        names = Counter(PureWindowsPath(path).name for path in self.sounds)
        if "" in names:
            raise InputError(f"sounds has an empty name; give a WAV file, or {CLICK}")
        if twice := [name for name, count in names.items() if count > 1]:
            raise InputError(f"sounds has two named {twice[0]}; give each a name of its own")
        if isinstance(self.count, tuple) and len(self.count) != max(len(names), 1):
            raise InputError(
                f"count has {len(self.count)} numbers for {len(names)} sounds; "
                "give one for each, or one for all"
            )
        for limit in self.limits.values():
            require_range("count", limit, 1)


class Rule(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """When cueing is allowed, or the experimenter is alerted. Durations are in seconds.

    Defaults fill `probability` and `pause`. See docs/closed-loop.md.
    """

    stage: str | tuple[str, ...]
    name: str = ""
    probability: float | None = None
    hold: float = 5.0
    pause: float | None = None
    max_count: int | None = None
    after: Any = None
    """Seconds from the first sample, or a clock time: a `datetime.time`, or text like `1:30`."""
    before: Any = None
    episode: int | None = None
    into_episode: float = 0.0
    sensitivity: str = "normal"
    alert: bool = False
    draw: bool = False
    prompt: str = ""
    seed: int | None = None
    cue: Cue | None = None

    def __post_init__(self) -> None:
        stages = _stages(self.stage)
        after, before = self._moment("after"), self._moment("before")
        _settle(
            self,
            stage=stages if len(stages) > 1 else stages[0],
            after=after,
            before=before,
            sensitivity=self.sensitivity.strip().lower(),
        )
        _fill(
            self,
            probability=_PROBABILITY if self.draw else _PROBABILITIES.get(stages, _PROBABILITY),
            pause=_ALERT_PAUSE_S if self.alert else _PAUSE_S,
        )
        require_range("probability", self.probability, 0.5, 1)
        for name in ("hold", "pause", "into_episode"):
            require_range(name, getattr(self, name), 0)
        for name in ("max_count", "episode"):
            require_range(name, getattr(self, name), 1)
        backwards = isinstance(after, float) and isinstance(before, float) and after > before
        if backwards or (after is not None and after == before):
            raise InputError(f"no time is after {after} and before {before}; widen the range")
        if self.sensitivity not in SENSITIVITIES:
            raise InputError(f"sensitivity is {self.sensitivity!r}; it must be low, normal or high")
        if not isinstance(self.cue, Cue | None):
            raise InputError(f"cue is a {type(self.cue).__name__}; it must be a monitor.Cue")
        if self.alert and self.cue:
            raise InputError("an alert gives no cues; put the cue in a rule of its own")
        for name in ("draw", "prompt"):
            if getattr(self, name) and not self.alert:
                raise InputError(f"{name} is for an alert; make the rule one, or leave it out")

    @property
    def stages(self) -> tuple[str, ...]:
        return (self.stage,) if isinstance(self.stage, str) else self.stage

    def _moment(self, name: str) -> float | datetime.time | None:
        value = getattr(self, name)
        if value is None or (isinstance(value, datetime.time) and value.tzinfo is None):
            return value
        text = str(value).upper().replace(" ", "")
        for form in ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p", "%I%p"):
            with suppress(ValueError):
                return datetime.datetime.strptime(text, form).time()
        if isinstance(value, bool) or not isinstance(value, Real):
            raise InputError(
                f"{name} is {value!r}; it must be a local clock time such as '01:30', "
                "or a number of seconds without quotes"
            )
        require_range(name, float(value), 0)
        return float(value)


def by_name(rules: tuple[Rule, ...]) -> dict[str, Rule]:
    """Give each rule a name of its own."""
    named: dict[str, Rule] = {}
    for rule in rules:
        name = given = rule.name or "+".join(rule.stages)
        copies = 1
        while name in named:
            copies += 1
            name = f"{given} ({copies})"
        named[name] = rule
    return named


def with_sounds_in(rule: Rule, folder: Path | None) -> Rule:
    """Take a rule's relative sound files from a folder, or with None keep only their names."""
    if rule.cue is None:
        return rule
    sounds = tuple(
        name if folder is None or path == CLICK else str(folder / Path(path).expanduser())
        for name, path in rule.cue.paths.items()
    )
    return msgspec.structs.replace(rule, cue=msgspec.structs.replace(rule.cue, sounds=sounds))


def fits_version_1(rule: dict[str, Any]) -> bool:
    """Whether a rule's table has nothing that version 1 of the settings lacked."""
    return isinstance(rule.get("stage"), str) and rule.keys() <= _VERSION_1_KEYS


def from_version_1(rule: dict[str, Any]) -> dict[str, Any]:
    """Return a rule's table with what the keys that it leaves out meant in version 1."""
    if not isinstance(stage := rule.get("stage"), str):
        return rule  # version 1 had no lists of stages
    probability = 0.92 if stage.strip().upper() == "N3" else 0.9
    return {"probability": probability, "hold": 30.0, "pause": 60.0, "sensitivity": "high"} | rule


def _stages(given: Any) -> tuple[str, ...]:
    text = " ".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
    words = set(re.findall(r"[^\s,;+]+", text.upper()))
    if not words or words - set(STAGES):
        raise InputError(f"stage is {given!r}; it must be one or more of {', '.join(STAGES)}")
    return tuple(stage for stage in STAGES if stage in words)


def _settle(struct: msgspec.Struct, **values: Any) -> None:
    for name, value in values.items():
        msgspec.structs.force_setattr(struct, name, value)


def _fill(struct: msgspec.Struct, **defaults: Any) -> None:
    _settle(struct, **{k: v for k, v in defaults.items() if getattr(struct, k) is None})
