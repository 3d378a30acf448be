"""Every setting, its limits, and the TOML file that holds them."""

import datetime
import logging
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any, Literal

import msgspec
import tomli_w

from monitor.errors import InputError, require_range
from monitor.protocol import Rule as Rule
from monitor.protocol import fits_version_1, from_version_1, with_sounds_in
from monitor.signals.overrides import Overrides
from monitor.sleep.vocabulary import parse_legend

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
NO_VERSION = (
    "The settings have no version, so their rules take the present defaults, which run far more "
    "than those of 0.1.0. Begin the file with `version = 2`, or `version = 1` for the old ones."
)
MAX_ORDER = 64
AUTO_MAX_ORDER = 20
MAINS_FREQUENCIES = (50, 60)

# Values that are words from a fixed list, and the letter case that each list uses.
_WORD_CASE = {"order": str.lower, "mains": str.lower}


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How signals are analysed. Durations are in seconds and frequencies in Hz."""

    channels: tuple[str, ...] = ()
    """Labels or derivations to fit. Empty means all."""
    stage_channels: tuple[str, ...] = ()
    """Labels or derivations to stage from. Empty means the best EEG among `channels`."""
    order: int | Literal["auto"] = 6
    window: float = 5.0
    hop: float = 0.25
    analysis_rate: float = 100.0
    highpass: float = 0.1
    mains: Literal["both", "off"] | int = "both"
    model: str | None = None
    """A stager's file. None means the shipped one."""
    input: Overrides = msgspec.field(default_factory=Overrides)
    rules: tuple[Rule, ...] = ()
    sham: bool = False
    """Log every trigger and cue, but send no start and play nothing."""

    def __post_init__(self) -> None:
        if isinstance(self.order, str) and self.order != "auto":
            raise InputError(f"order is {self.order!r}; it must be a whole number or 'auto'")
        require_range("order", self.max_order, 1, MAX_ORDER)
        require_range("window", self.window, 0.1, 3600)
        require_range("hop", self.hop, 0.001, 3600)
        require_range("analysis_rate", self.analysis_rate, 1, 5000)
        require_range("highpass", self.highpass, 0.001, self.analysis_rate / 4)
        if self.mains not in ("both", "off", *MAINS_FREQUENCIES):
            raise InputError(f"mains is {self.mains!r}; it must be 50, 60, 'both' or 'off'")
        parse_legend(self.input.legend)
        needed = 2 * self.max_order + 3
        if round(self.window * self.analysis_rate) < needed:
            raise InputError(
                f"a window of {self.window:g} s is too short for order {self.max_order}; "
                f"use at least {needed / self.analysis_rate:g} s, or a lower order"
            )

    @property
    def max_order(self) -> int:
        """The order that is fitted; `auto` chooses among those up to it."""
        return AUTO_MAX_ORDER if self.order == "auto" else self.order

    def changed(self, **changes: Any) -> "Settings":
        """Return a checked copy with these values. A table such as `input` is merged."""
        table = msgspec.to_builtins(self)
        for name, value in msgspec.to_builtins(changes).items():
            table[name] = table[name] | value if name == "input" else value
        return _from_table(table)

    def to_toml(self) -> str:
        table = msgspec.to_builtins(self, builtin_types=[datetime.time])
        return tomli_w.dumps({"version": FORMAT_VERSION} | _without_none(table))

    @staticmethod
    def from_toml(text: str) -> "Settings":
        return _from_table(_table_of(text))

    @staticmethod
    def load(path: str | Path) -> "Settings":
        """Read a TOML file. A relative model, hypnogram or sound is taken from its folder."""
        return _from_table(keys_in(path))


def keys_in(path: str | Path) -> dict[str, Any]:
    """Return the checked values of just the keys that a TOML file sets."""
    try:
        table = _table_of(Path(path).read_text(encoding="utf-8-sig"))
        rules = _from_table(table).rules
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be; save it so") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    folder = Path(path).absolute().parent
    if "model" in table:
        table["model"] = str(folder / table["model"])
    if rules:
        table["rules"] = [with_sounds_in(rule, folder) for rule in rules]
    if scoring := table.get("input", {}).get("hypnogram"):
        table["input"]["hypnogram"] = str(folder / scoring)
    return table


def _table_of(text: str) -> dict[str, Any]:
    try:
        table = _folded(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not valid TOML: {error}") from None
    version = table.pop("version", None)
    if version is not None and str(version) not in ("1", str(FORMAT_VERSION)):
        raise InputError(f"settings format {version} is unknown; upgrade sleep-monitor")
    rules = table.get("rules")
    if isinstance(rules, list) and all(isinstance(rule, dict) for rule in rules):
        if str(version) == "1":
            table["rules"] = [from_version_1(rule) for rule in rules]
        elif version is None and rules and all(map(fits_version_1, rules)):
            log.warning(NO_VERSION)
    table.pop("display", None)  # the window's own table
    return table


def _from_table(table: dict[str, Any]) -> Settings:
    try:
        return msgspec.convert(table, Settings, strict=False)
    except msgspec.ValidationError as error:
        message = (
            str(error).replace("$.", "").replace("Object contains unknown field", "no setting")
        )
        raise InputError(message) from None


def _folded(value: Any, key: str = "") -> Any:
    """Settle the letter case of keys and fixed words. Channel labels keep theirs."""
    if key == "kinds" and isinstance(value, dict):
        return {label: str(kind).lower() for label, kind in value.items()}
    if key == "legend" and isinstance(value, dict):
        return ",".join(f"{word}={stage}" for word, stage in value.items())
    if key != "units" and isinstance(value, dict):
        names = {name: name.lower().replace("-", "_") for name in value}
        if twice := [name for name, count in Counter(names.values()).items() if count > 1]:
            raise InputError(f"{twice[0]} is set twice, in two spellings; keep one")
        return {names[name]: _folded(item, names[name]) for name, item in value.items()}
    if isinstance(value, list):
        return [_folded(item) for item in value]
    return _WORD_CASE[key](value) if key in _WORD_CASE and isinstance(value, str) else value


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_none(item) for name, item in value.items() if item is not None}
    return [_without_none(item) for item in value] if isinstance(value, list | tuple) else value
