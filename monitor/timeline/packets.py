"""Time-stamped data as a sender delivers it, before it has a place on the timeline.

Inlets make packets, the recorder stores them unchanged, and an XDF file gives them back, so a
replay goes the same way as the live night. `connection` numbers each connection to a sender: one
that returns after an outage gets a new number.
"""

from dataclasses import dataclass

import numpy as np

OFFSET_NOISE_S = 0.005
SHORTEST_SUSPEND_S = 2.0  # clocks part by less through delays and small corrections


@dataclass(frozen=True)
class Header:
    """A connection opens. `xml` is the sender's LSL stream description."""

    connection: int
    xml: str


@dataclass(frozen=True)
class Samples:
    """Raw values, `(n, channels)` in the sender's type (objects for text), with raw stamps."""

    connection: int
    stamps: np.ndarray
    values: np.ndarray
    arrival: float | np.ndarray | None = None
    """This computer's LSL clock when they were pulled. Joined packets have one a sample."""


@dataclass(frozen=True)
class ClockOffset:
    """At `time` on the sender's LSL clock, adding `offset` gave this computer's."""

    connection: int
    time: float
    offset: float


@dataclass(frozen=True)
class Restart:
    """The monitor was restarted. Its LSL clock now reads `step` more than it would have."""

    step: float


@dataclass(frozen=True)
class Suspend:
    """This computer slept for `seconds`, while its LSL clock stood still.

    Zero says that it did not, although its wall clock jumped forward.
    """

    seconds: float
    unnoticed_at: float | None = None
    """The LSL time of waking, if the live night went on as if there had been no suspend."""


Packet = Header | Samples | ClockOffset | Restart | Suspend


def offset_matters(in_force: float | None, offset: float) -> bool:
    """Tell whether a clock offset differs from the one in force by more than its noise."""
    return abs(offset) < np.inf and (in_force is None or abs(offset - in_force) > OFFSET_NOISE_S)


def marker_text(values: np.ndarray) -> str:
    """Return one sample of a marker stream as text."""
    if values.dtype.kind in "fiu":
        return " ".join(str(value).removesuffix(".0") for value in values)
    return " ".join(filter(None, (str(value).strip() for value in values)))
