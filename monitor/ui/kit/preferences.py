"""What the window remembers, in a TOML file that `--config` also reads.

It never holds that triggers were armed, or that sound was on. A participant's code is in it only
as part of a recent file's name.
"""

import tomllib
from itertools import takewhile
from pathlib import Path

import msgspec
import tomli_w

from monitor.errors import InputError
from monitor.files.atomic import atomic_path
from monitor.folders import user_folder
from monitor.settings import Settings

MOST_RECENT = 10


class Display(msgspec.Struct, kw_only=True):
    """The `[display]` table."""

    theme: str = "dark"
    geometry: str = ""
    """The window's place and size, as Qt encodes them."""
    signal_share: float = 0.31
    """How much of the height the signals get."""
    signal_seconds: int = 30
    tab: str = "Night"
    recent: list[str] = []

    def add_recent(self, path: Path) -> None:
        self.recent = list(dict.fromkeys([str(path.absolute()), *self.recent]))[:MOST_RECENT]


def preferences_path() -> Path:
    return user_folder("config") / "settings.toml"


def load(path: Path) -> tuple[Settings, Display | None]:
    """Read a settings file, and its `[display]` table if it has one."""
    try:
        settings = Settings.load(path)
        table = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("display")
        return settings, None if table is None else msgspec.convert(table, Display)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: in [display], {error}") from None


def save(path: Path, settings: Settings, display: Display, *, private: bool = False) -> None:
    """Write a settings file. Only a `private` one, which is not for sharing, lists recent files."""
    table = msgspec.to_builtins(display)
    if not private:
        del table["recent"]
    text = f"{settings.to_toml()}\n{tomli_w.dumps({'display': table})}"
    with atomic_path(path, overwrite=True, private=private) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace")


def recall() -> tuple[Settings, Display]:
    """Return what was remembered, or the defaults."""
    settings, display = load(preferences_path()) if preferences_path().exists() else (None, None)
    return settings or Settings(), display or Display()


def remember(display: Display, settings: Settings | None = None) -> None:
    """Update the file. One that cannot be read raises, and is left for the user to mend.

    Corrections to labels, units and rate are not kept: they would be wrong for the next source.
    """
    stored, shown = recall()
    others = takewhile(lambda name: name not in display.recent, shown.recent)  # other beds' nights
    display.recent = [*others, *display.recent][:MOST_RECENT]
    kept = msgspec.structs.replace(settings or stored, input=stored.input)
    save(preferences_path(), kept, display, private=True)
