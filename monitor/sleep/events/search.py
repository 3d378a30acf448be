"""The seconds in which events were looked for, which are a density's denominator."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from monitor.sleep.events.event import EYE_MOVEMENT


@dataclass(frozen=True)
class Searched:
    """Whether each of some seconds could have given an event of one type on one channel."""

    type: str
    channel: str
    """Empty for arousals, which are found on all the channels together."""
    first_s: int
    flags: np.ndarray


class SearchedSeconds:
    """A night of them, at a byte a second for each type and channel."""

    def __init__(self) -> None:
        self._flags: dict[tuple[str, str], bytearray] = defaultdict(bytearray)

    def add(self, searched: Searched) -> None:
        flags, first = self._flags[searched.type, searched.channel], searched.first_s
        flags.extend(bytes(max(0, first - len(flags))))
        flags[first : first + len(searched.flags)] = searched.flags.tobytes()

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each type and channel that has had a detector."""
        return list(self._flags)

    @property
    def groups(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each type with the channels that have one count: all the eye leads, or else just one."""
        groups: dict[tuple[str, str], tuple[str, ...]] = defaultdict(tuple)
        for kind, channel in self.pairs:
            groups[kind, "" if kind == EYE_MOVEMENT else channel] += (channel,)
        return [(kind, channels) for (kind, _), channels in groups.items()]

    def between(self, event_type: str, channel: str, start_s: int, end_s: int) -> np.ndarray:
        """Return a flag for each second from `start_s`, which is not negative, up to `end_s`."""
        flags = self._flags.get((event_type, channel), bytearray())[start_s:end_s]
        return np.frombuffer(flags.ljust(end_s - start_s, b"\0"), bool)
