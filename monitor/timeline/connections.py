"""What the assembler remembers about each device, and each connection to it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

import numpy as np

from monitor.signals.channels import describe_channels
from monitor.signals.overrides import Overrides
from monitor.signals.streams import Kind, Stream
from monitor.timeline.counter import possible_counters
from monitor.timeline.description import Description
from monitor.timeline.grid import Timeline
from monitor.timeline.packets import offset_matters

CLOCK_RESET_S = 1.0  # a larger change of offset is a new clock, not drift

Texts = tuple[str, ...]


@dataclass(eq=False)
class Device:
    """One sender's stream, across outages."""

    name: str
    overrides: Overrides
    description: Description | None = None
    """What `stream` was made from."""
    stream: Stream | None = None
    connection: "Connection | None" = None
    """The one that is delivering."""
    end: int = 0
    """The index after the last sample handed on."""

    @property
    def end_s(self) -> float:
        return self.end / self.stream.rate if self.stream else 0.0

    def new_timeline(self, description: Description, *, live: bool) -> Timeline:
        """Return a timeline for a connection to this device."""
        rate, fixed = description.rate, description.replay
        if self.overrides.rate:
            rate, fixed = self.overrides.rate, True
        elif self.stream and self.description and self.description.rate == description.rate:
            rate, fixed = self.stream.rate, False  # as measured, unless that has changed
        counters = () if description.replay else possible_counters(description.labels)
        brief = self.stream is not None
        return Timeline(rate, fixed=fixed, brief=brief, live=live, counters=counters)

    def settle(self, description: Description, rate: float, probe: np.ndarray) -> list[str]:
        """Take on a new connection's rate and channels, and return what the user should know."""
        old, before = self.stream, self.description
        if old and before and _channel_facts(before) == _channel_facts(description):
            channels = old.channels  # guesses must not change in the night
        else:
            new_labels = self.overrides.labels[: description.channel_count if old else None]
            channels = describe_channels(
                *_channel_facts(description),
                stream_type=description.type,
                probe=probe,
                new_labels=new_labels,
                unit=self.overrides.unit,
                units_by_label=self.overrides.units,
                kinds_by_label=_settled_kinds(description, len(new_labels)) | self.overrides.kinds,
            )
        stream = Stream(self.name, rate, channels)
        self.description = description
        if stream == old:
            return []
        self.end, self.stream = int(np.ceil(self.end_s * rate - 1e-6)), stream
        notices = []
        if old and old.rate != rate:
            notices.append(f"{self.name} is back at {rate:g} Hz; it was at {old.rate:g} Hz")
        elif not old and rate != description.rate and not self.overrides.rate:
            declared = f"{description.rate:g} Hz" if description.rate else "no rate"
            notices.append(
                f"{self.name} declares {declared} but sends {rate:g} Hz, which is used; "
                "if it is playing a file, give the file's rate with --rate"
            )
        if old and old.channels != channels:
            notices.append(
                f"{self.name} is back with other channels: "
                f"{len(channels)} now, {len(old.channels)} before"
            )
        return notices


@dataclass(eq=False)
class Connection:
    description: Description
    device: Device
    offset: float | None = None
    """The latest clock offset."""
    offset_is_stale: bool = False
    """This computer has slept since it was measured, and LSL may repeat it for a while."""
    shift: float | None = None
    """What takes a stamp to this computer's clock. It is chosen at the first samples."""
    foreign: bool = False
    """The stamps are not on the sender's LSL clock, so `shift` came from their arrival."""
    timeline: Timeline | None = None
    first_index: int | None = None
    """Where the timeline's index 0 lies in the device's stream."""
    stamp: float = 0.0
    arrival: float | None = None
    """The latest sample's stamp and arrival."""

    @property
    def clock_shift(self) -> float:
        """The offset, but exactly zero for a sender that shares this computer's clock."""
        return self.offset if self.offset and offset_matters(0.0, self.offset) else 0.0

    def wake(self, slept_s: float) -> None:
        """Go on after this computer has slept. Only another computer's clock is sure to run on."""
        self.timeline = self.first_index = None
        if self.clock_shift and self.shift is not None:
            self.shift -= slept_s
            self.offset_is_stale = True
        elif self.foreign:
            self.shift = None

    def take_offset(self, offset: float) -> bool:
        """Put a clock offset in force, and tell whether it is news."""
        stale = self.offset_is_stale and abs(offset - self.clock_shift) < CLOCK_RESET_S
        if stale or not offset_matters(self.offset, offset):
            return False
        self.offset, self.offset_is_stale = offset, False
        return True


def free_name(description: Description, devices: Iterable[Device]) -> str:
    """Return a name for a new device's stream that none of these has."""
    taken = {device.name for device in devices}
    name = description.name or description.type or "stream"
    choices = [name, f"{name} {description.type}".strip()]
    choices += [f"{name} ({number + 2})" for number in range(len(taken))]
    return next(choice for choice in choices if choice not in taken)


def _settled_kinds(description: Description, relabelled: int) -> dict[str, Kind]:
    """A replay's types are its file's kinds. A channel that the user relabels is judged afresh."""
    if not description.replay:
        return {}
    kinds = {kind.upper(): kind for kind in get_args(Kind)}
    pairs = zip(description.labels[relabelled:], description.types[relabelled:], strict=True)
    return {label: kinds[declared] for label, declared in pairs if declared in kinds}


def _channel_facts(description: Description) -> tuple[Texts, Texts, Texts]:
    return description.labels, description.units, description.types
