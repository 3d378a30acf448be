"""The saved montages, and the choices that the Review page remembers."""

from pathlib import Path

import msgspec

from monitor.errors import InputError
from monitor.files.atomic import atomic_path
from monitor.folders import user_folder
from monitor.ui.review.montages import Montage

VERSION = 1


class Remembered(msgspec.Struct, kw_only=True):
    """What `review.toml` holds."""

    version: int = VERSION
    scorer: str = ""
    montage: str = ""
    """The one last in use."""
    blind: bool = False
    montages: list[Montage] = []


def remembered_path() -> Path:
    return user_folder("config") / "review.toml"


def recall() -> Remembered:
    """Return what was remembered, or the defaults."""
    path = remembered_path()
    try:
        found = msgspec.toml.decode(path.read_text("utf-8-sig"), type=Remembered)
    except FileNotFoundError:
        return Remembered()
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{path} cannot be read ({error}); mend or delete it") from None
    if found.version > VERSION:
        raise InputError(f"{path} is of a later version of this program")
    return found


def remember(**changes: object) -> None:
    """Change some keys. A file that cannot be read raises, and is left for the user to mend."""
    data = msgspec.toml.encode(msgspec.structs.replace(recall(), **changes))
    with atomic_path(remembered_path(), overwrite=True, private=True) as partial:
        partial.write_bytes(data)
