"""Finds the streams that senders offer."""

import socket
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from monitor.lsl.library import PRIVATE_SESSION, load_lsl

# How the `source_id` of the monitor's own outlets begins. A description's other marks arrive only
# after connecting.
RESULT_ID = "sleep-monitor-result/"
REPLAY_ID = "sleep-monitor-replay/"

SETTLE_S = 1.0
"""How long a search takes to hear from every outlet."""
_FORGET_S = 4.0  # two rounds of queries


@dataclass(frozen=True)
class FoundStream:
    """An outlet, as it answers a search."""

    name: str
    type: str
    host: str
    channels: int
    rate: float
    """As declared, in Hz. Zero means irregular."""
    local: bool
    format: str = "float32"
    source_id: str = ""
    uid: str = ""
    """Differs for each outlet, and so at each launch of a sender."""
    created: float = 0.0
    selector: str = ""
    """The text that chooses exactly this stream among those found with it."""
    info: Any = field(default=None, compare=False, repr=False)

    @property
    def is_result(self) -> bool:
        return self.source_id.startswith(RESULT_ID)

    @property
    def looks(self) -> tuple[str, str, str]:
        """As much of a device's identity as shows without connecting."""
        return self.host, self.name, self.type

    @property
    def spellings(self) -> tuple[str, ...]:
        """The texts that choose it, from the broadest to the narrowest."""
        typed = f"{self.name}:{self.type}"
        full = f"{typed}@{self.host}"
        narrow = (f"{full}#{identifier}" for identifier in (self.source_id, self.uid) if identifier)
        return self.name, typed, f"{self.name}@{self.host}", full, *narrow


def with_selectors(streams: list[FoundStream]) -> list[FoundStream]:
    """Give each stream its shortest spelling that no other has. A remote one's names its host."""
    uses = Counter(spelling for stream in streams for spelling in set(stream.spellings))

    def selector(stream: FoundStream) -> str:
        spellings = stream.spellings[0 if stream.local else 2 :]
        return next((text for text in spellings if uses[text] == 1), spellings[-1])

    return [replace(stream, selector=selector(stream)) for stream in streams]


class Discovery:
    """Searches in the background. The monitor's own outputs are left out unless `results`.

    `where` narrows the search by an XPath condition on the description, such as `type='EEG'`.
    """

    def __init__(self, *, results: bool = False, where: str = "true()") -> None:
        if not results:
            where = f"({where}) and not(starts-with(source_id,'{RESULT_ID}'))"
        # liblsl puts `session_id='…' and` in front, which binds more tightly than `or`.
        where = f"({where}) or session_id='{PRIVATE_SESSION}' and ({where})"
        self._resolver = load_lsl().ContinuousResolver(pred=where, forget_after=_FORGET_S)
        self._known: dict[str, FoundStream] = {}

    def streams(self) -> list[FoundStream]:
        """Return at once what is visible, this computer's first. A closed outlet lingers 4 s."""
        resolver = self._resolver
        infos = {info.uid(): info for info in resolver.results()} if resolver else {}
        if infos.keys() != self._known.keys():
            found = sorted(map(_found, infos.values()), key=lambda s: (not s.local, s.spellings))
            self._known = {stream.uid: stream for stream in with_selectors(found)}
        return list(self._known.values())

    def close(self) -> None:
        self._resolver = None


def _found(info: Any) -> FoundStream:
    formats = ("undefined", "float32", "double64", "string", "int32", "int16", "int8", "int64")
    return FoundStream(
        name=info.name(),
        type=info.type(),
        host=info.hostname(),
        channels=info.channel_count(),
        rate=info.nominal_srate(),
        local=info.hostname().casefold() == socket.gethostname().casefold(),
        format=formats[info.channel_format()],
        source_id=info.source_id(),
        uid=info.uid(),
        created=info.created_at(),
        info=info,
    )
