"""Signals on the night's timeline, whose zero is the first sample."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Kind = Literal["eeg", "eog", "emg", "ecg", "resp", "trigger", "other"]
MarkerKind = Literal["event", "note", "control"]

MAX_CHANNELS = 1024
MAX_RATE = 50_000.0
MAX_DURATION_S = 14 * 86_400.0

MICROVOLTS_PER_UNIT = {"nV": 1e-3, "µV": 1.0, "mV": 1e3, "V": 1e6}

# Marker texts that the monitor acts on, in any letter case.
LIGHTS_OFF, LIGHTS_ON = "lights off", "lights on"
OUT_OF_BED, BACK_IN_BED = "out of bed", "back in bed"
# The texts of `control` markers.
ARM, PAUSE = "arm", "pause"


@dataclass(frozen=True)
class Channel:
    """One signal. Build it with `describe_channels`, which settles its unit and kind."""

    label: str
    unit: str
    kind: Kind
    unit_guessed: bool = False

    @property
    def scale(self) -> float:
        """What takes a sample to `shown_unit`."""
        return MICROVOLTS_PER_UNIT.get(self.unit, 1.0)

    @property
    def shown_unit(self) -> str:
        """The unit after conditioning: µV for any voltage."""
        return "µV" if self.unit in MICROVOLTS_PER_UNIT else self.unit


@dataclass(frozen=True)
class Stream:
    """Channels sampled together. Its name is unique in its source, and lasts across outages."""

    name: str
    rate: float
    channels: tuple[Channel, ...]


@dataclass(frozen=True)
class Chunk:
    """Consecutive samples of a stream, `(n, channels)`, in the channels' own units.

    Sample `i` lies at `(start + i) / stream.rate` seconds. Chunks never overlap. A gap is a jump
    in `start`, and a single missing value is NaN.
    """

    stream: Stream
    start: int
    samples: np.ndarray

    @property
    def end_s(self) -> float:
        return (self.start + len(self.samples)) / self.stream.rate


@dataclass(frozen=True)
class Marker:
    """An `event` from a device or file, a `note` by the user, or a `control` for the triggers."""

    time_s: float
    text: str
    duration_s: float = 0.0
    kind: MarkerKind = "event"


@dataclass(frozen=True)
class Gap:
    """A stretch in which a stream delivered nothing."""

    start_s: float
    length_s: float
    stream: str = ""
