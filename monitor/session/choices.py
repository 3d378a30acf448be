"""What the user asks of a night, and the one order in which settings override each other."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from monitor.settings import Settings
from monitor.triggers.protocols import PROTOCOLS, SLOW_WAVES


@dataclass(frozen=True)
class Choices:
    """`changes` override, key by key, what a night was recorded with, or else `defaults`."""

    changes: dict[str, Any] = field(default_factory=dict)
    defaults: Settings = field(default_factory=Settings)
    arm: bool = False
    """Whether the triggers start armed."""

    @staticmethod
    def of(settings: Settings | None, *, arm: bool = False) -> "Choices":
        """Take the values in which some settings differ from the built-in ones."""
        return Choices(differences(settings or Settings(), Settings()), arm=arm)

    def for_demo(self, *, arm: bool) -> "Choices":
        """Add a ready protocol, unless there are rules. Only `arm` it if cues can go nowhere."""
        if self.over().rules:
            return self
        changes = self.changes | {"rules": PROTOCOLS[SLOW_WAVES]}
        return replace(self, changes=changes, arm=self.arm or arm)

    def over(self, recorded: Settings | None = None) -> Settings:
        """Return the settings to use. A recorded model that has gone gives way to the shipped."""
        if recorded and model_has_gone(recorded):
            recorded = recorded.changed(model=None)
        return (recorded or self.defaults).changed(**self.changes)


def model_has_gone(recorded: Settings) -> bool:
    """Whether a night's settings name a stager's file that is no longer there."""
    return bool(recorded.model and not Path(recorded.model).is_file())


def differences(settings: Settings, base: Settings) -> dict[str, Any]:
    """Return the changes that turn `base` into `settings`."""
    new, old = msgspec.to_builtins(settings), msgspec.to_builtins(base)
    changes = {key: value for key, value in new.items() if value != old[key]}
    if "input" in changes:
        changes["input"] = {k: v for k, v in new["input"].items() if v != old["input"][k]}
    return changes
