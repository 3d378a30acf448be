"""The boards that can be connected, and how one headset is spelt."""

import importlib.util
import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from monitor.errors import InputError

PREFIX = "brainflow:"
"""Among streams' names, it marks a headset. The rest is the text of `--device`."""
PLAYBACK, SYNTHETIC = "playback", "synthetic"


@dataclass(frozen=True)
class Board:
    title: str
    identifier: str
    """Its name in BrainFlow's `BoardIds`."""
    address: str
    """What tells one of them from another, in words."""
    example: str
    dongle: bool = False


_NAME, _PORT = "Bluetooth name or address", "dongle's serial port"
BOARDS = {
    "muse-2": Board("Muse 2", "MUSE_2_BOARD", _NAME, "Muse-1A2B"),
    "muse-s": Board("Muse S", "MUSE_S_BOARD", _NAME, "MuseS-1A2B"),
    "muse-s-athena": Board("Muse S Athena", "MUSE_S_ATHENA_BOARD", _NAME, "MuseS-1A2B"),
    "muse-2016": Board("Muse 2016", "MUSE_2016_BOARD", _NAME, "Muse-1A2B"),
    "cyton": Board("Cyton", "CYTON_BOARD", _PORT, "COM3", dongle=True),
    "cyton-daisy": Board("Cyton Daisy", "CYTON_DAISY_BOARD", _PORT, "COM3", dongle=True),
    "ganglion": Board("Ganglion", "GANGLION_NATIVE_BOARD", _NAME, "Ganglion-1a2b"),
    "unicorn": Board("Unicorn", "UNICORN_BOARD", "serial number", "UN-2021.05.36"),
    SYNTHETIC: Board("Synthetic", "SYNTHETIC_BOARD", "name, if you like", "test"),
}


@dataclass(frozen=True)
class Headset:
    """One of `BOARDS` at an address, or a file that BrainFlow saved from such a board."""

    key: str
    address: str
    playback: bool = False

    @property
    def board(self) -> Board:
        return BOARDS[self.key]

    @property
    def selector(self) -> str:
        """The text that chooses it among streams."""
        return f"{PREFIX}{f'{PLAYBACK}:' * self.playback}{self.key}:{self.address}"

    @property
    def source_id(self) -> str:
        """What a resumed night connects it by. A file is not played again."""
        return self.name if self.playback else self.selector

    @property
    def name(self) -> str:
        """Its stream's name. A file's own name may say whose it is, so that is left out."""
        which = PLAYBACK if self.playback else PureWindowsPath(self.address).name
        return f"{self.board.title} {which}".strip()


def parse_headset(text: str) -> Headset:
    """Read `BOARD:ADDRESS` or `playback:BOARD:FILE`, with or without `PREFIX`."""
    key, address = _split(text.removeprefix(PREFIX))
    if playback := key == PLAYBACK:
        key, address = _split(address)
    if key not in BOARDS:
        raise InputError(f"the board is {key!r}; it must be one of {', '.join(BOARDS)}")
    if playback:
        if not Path(address).is_file():
            raise InputError(f"there is no file {address!r} to play back")
        return Headset(key, str(Path(address).absolute()), playback)
    # BrainFlow would take the first in range, at each reconnection too: perhaps the next bed's.
    if not address and key != SYNTHETIC:
        board = BOARDS[key]
        raise InputError(f"give the {board.title}'s {board.address}, as in {key}:{board.example}")
    return Headset(key, address)


def brainflow_problem() -> str:
    """Say why no headset can be connected, or nothing if one can."""
    if importlib.util.find_spec("brainflow") is None:
        return "headsets need BrainFlow; install sleep-monitor with its `devices` extra"
    return ""


def _split(text: str) -> tuple[str, str]:
    word, _, rest = text.partition(":")
    return re.sub(r"[\s_]+", "-", word.strip().casefold()), rest.strip()
