"""Keeps folders out of the report, which is passed around: their names give the user's away."""

import os
import re
from pathlib import Path

_FOLDERS = re.compile(
    r"(?<![\w)/\\.])(?:[A-Za-z]:[\\/]+|\\\\+|(?:~|\.\.?)[\\/]+|(?P<posix>/))"
    r'(?:[^\\/\n";:]+(?<![\s~])(?<! \.)(?<! \.\.)[\\/]+)*'
)
_USUAL_ROOTS = {"home", "Users", "Volumes", "media", "mnt", "root", "run"}


def without_folders(text: str) -> str:
    """Return a text with each path in it cut down to its file's name."""
    if (home := Path.home()).name:
        text = re.sub(rf"(?<!\w){re.escape(str(home))}(?![\w-])", "~", text)
    return _FOLDERS.sub(lambda found: "" if _is_path(found) else found[0], text)


def _is_path(found: re.Match[str]) -> bool:
    """A marker such as `/muse/elements/blink` is none."""
    if not found["posix"]:
        return True
    root = found[0].split("/")[1]
    return root in _USUAL_ROOTS or (bool(root) and os.path.isdir(f"/{root}"))  # noqa: PTH112
