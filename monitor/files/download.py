"""Fetches a night of PhysioNet's Sleep-EDF, checked against its published checksums."""

import re
from collections.abc import Callable
from pathlib import Path

import pooch

from monitor.errors import InputError
from monitor.folders import user_folder

PHYSIONET = "https://physionet.org/files/sleep-edfx/1.0.0/"
CHECKSUMS = "SHA256SUMS.txt"
TIMEOUT_S = 30

_NIGHT = re.compile(r"S[CT]\d{4}(?=([A-Z]\w)?(-PSG(\.EDF)?)?$)")
_ENTRY = re.compile(
    r"^([0-9a-f]{64})[ *]+(?:\./)?((?:[\w-]+/)?(S[CT]\d{4})\w\w-(?:PSG|Hypnogram)\.edf)\s*$", re.M
)

Progress = Callable[[str, int, int], None]
"""Takes a file's name, the bytes so far, and its size or 0."""


def download_night(
    night: str,
    folder: Path | None = None,
    *,
    mirror: str = PHYSIONET,
    progress: Progress | None = None,
) -> list[Path]:
    """Return a night's recording and hypnogram, and fetch those that are missing or damaged."""
    if not (code := _NIGHT.match(night.strip().upper())):
        raise InputError(f"{night!r} is no Sleep-EDF night; give one such as SC4001 or ST7011")
    if not mirror.startswith(("https://", "http://")):
        raise InputError(f"the mirror is {mirror!r}; give an address that starts with https://")
    mirror = mirror.rstrip("/") + "/"
    folder = folder or user_folder("cache") / "sleep-edf"
    listing = _fetch(mirror + CHECKSUMS, None, folder, None)
    entries = _ENTRY.findall(listing.read_text(encoding="utf-8", errors="replace"))
    files = {remote: digest for digest, remote, owner in entries if owner == code[0]}
    if not files:
        listing.unlink()  # it may be a login page, or cut short
        if not entries:
            raise InputError(f"{mirror}{CHECKSUMS} is no list of checksums; check the connection")
        nights = sorted({owner for _, _, owner in entries})
        near = [name for name in nights if name[:4] == code[0][:4]] or nights
        raise InputError(f"Sleep-EDF has no night {code[0]}; it has {', '.join(near[:8])} and more")
    order = sorted(files, key=lambda remote: "Hypnogram" in remote)
    return [_fetch(mirror + remote, files[remote], folder, progress) for remote in order]


class _Bar:
    """The part of a progress bar that pooch calls."""

    def __init__(self, name: str, progress: Progress | None) -> None:
        self._name, self._progress = name, progress
        self.total = self._done = 0

    def update(self, count: int) -> None:
        self._done += count
        if self._progress:
            self._progress(self._name, min(self._done, self.total or self._done), self.total)

    def reset(self) -> None:
        self._done = 0

    close = reset


def _fetch(url: str, digest: str | None, folder: Path, progress: Progress | None) -> Path:
    name = url.rpartition("/")[2]
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(_Bar(name, progress), chunk_size=1 << 16, timeout=TIMEOUT_S)
    try:
        return Path(pooch.retrieve(url, digest, name, folder, downloader=downloader))
    except OSError as error:
        response = getattr(error, "response", None)
        cause = error.strerror or "the connection failed"
        cause = cause if response is None else f"the server answered {response.status_code}"
        raise InputError(f"cannot fetch {url} to {folder}: {cause}; try again later") from error
    except ValueError as error:
        raise InputError(
            f"{name} does not match its published checksum, so it was not kept; try again"
        ) from error
