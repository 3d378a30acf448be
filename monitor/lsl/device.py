"""Follows one chosen device through its outages, and never swaps it for another."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from monitor.errors import InputError
from monitor.lsl.choice import replay_parts
from monitor.lsl.discovery import FoundStream
from monitor.lsl.inlet import Inlet, Pulled, has_gone
from monitor.lsl.replay import Follower, ReplayPart
from monitor.timeline.description import Description
from monitor.timeline.packets import Packet

STALLED_S = 1.5
_SUCCESSOR_AFTER_S = 0.5  # silence after which a successor is tried
_DUPLICATE_AFTER_S = 1.0  # an outlet beside a working one for this long is another device
_PROBE_EVERY_S = 1.0

Receipt = Callable[[], None]
"""To be called once the packets that it came with have been analysed."""
Deliver = Callable[[Sequence[Packet], Receipt | None], float | None]
"""It may return how many more samples the next result needs."""


class Link:
    """The connections to one launch of a sender: one, or one to each outlet of a replay."""

    def __init__(self, streams: Sequence[FoundStream], numbers: Iterator[int]) -> None:
        self.inlets = [Inlet(stream, next(numbers)) for stream in streams]
        self.stream, self.description = streams[0], self.inlets[0].description
        self.follower: Follower | None = None
        self.recorded = self.inlets
        if part := ReplayPart.of(self.stream):
            self.follower = Follower(part.token, [inlet.number for inlet in self.inlets])
            self.recorded = self.inlets[:-1]
        self.rejected = False
        self._subscribed = False

    @property
    def heard(self) -> float:
        """When the sender last gave a sign of life. A replay that waits for us is alive."""
        answered = self.follower.answered if self.follower else -math.inf
        return max(answered, *(inlet.heard for inlet in self.inlets))

    @property
    def lost(self) -> bool:
        return any(inlet.lost for inlet in self.inlets)

    def subscribe(self) -> None:
        if not self._subscribed:
            for inlet in reversed(self.inlets):
                inlet.subscribe()
            self._subscribed = True

    def start(
        self, receive: Callable[["Link", list[Pulled]], float | None], notify: Callable[[str], None]
    ) -> None:
        for inlet in self.inlets:
            inlet.start(partial(receive, self), notify)

    def close(self) -> None:
        for inlet in self.inlets:
            inlet.close()


class Device:
    """The same device has the same host, name, type and serial number.

    While it is silent, outlets that may be its return are connected on trial, and the first to
    deliver a sample takes over.
    """

    def __init__(
        self,
        link: Link,
        found: Sequence[FoundStream],
        numbers: Iterator[int],
        deliver: Deliver,
        notify: Callable[[str], None],
        excluded: frozenset[str] = frozenset(),
    ) -> None:
        self.link = link
        self._numbers, self._deliver, self._notify = numbers, deliver, notify
        self._lock = threading.Lock()
        self._others: list[Link] = []  # on trial, or rejected and not yet closed
        self._first_seen: dict[str, float] = {}
        self._retry_at: dict[str, float] = {}
        self._probe_at = 0.0
        self._own = {link.stream.uid}
        self.excluded = excluded
        """The uids and source ids of lookalikes that are known to be other devices."""
        for stream in self._lookalikes(found):
            if stream.uid != link.stream.uid:
                self._exclude_duplicate(stream)
        deliver([inlet.header for inlet in link.recorded], None)
        link.start(self._receive, self._notify)

    @property
    def stalled(self) -> bool:
        """Whether a signal is silent. Markers may be silent all night."""
        return not self.link.description.is_markers and self._silent_for(STALLED_S)

    @property
    def ended(self) -> bool:
        """Whether it is a replay, and all of it has been delivered."""
        with self._lock:
            return bool(self.link.follower and self.link.follower.ended)

    def resembles(self, stream: FoundStream) -> bool:
        """Whether a stream has the host, name and type of one of this device's."""
        return any(inlet.stream.looks == stream.looks for inlet in self.link.inlets)

    def poll(self, found: Sequence[FoundStream]) -> None:
        """Close dead connections and try new ones. Call it often, from one thread."""
        if follower := self.link.follower:
            follower.answer(0)
            with self._lock:
                self._pass_on([])
        visible = {stream.uid for stream in found}
        with self._lock:
            for link in self._others:
                link.rejected |= (
                    link.lost or link.stream.uid not in visible or not self._replaceable()
                )
            finished = [link for link in self._others if link.rejected]
            self._others = [link for link in self._others if not link.rejected]
        for link in finished:
            link.close()
        self._release_if_gone(visible)
        self._own &= visible | {self.link.stream.uid}
        for stream in sorted(self._lookalikes(found), key=lambda stream: -stream.created):
            if self._may_be_return(stream):
                self._try(stream, found)
                break

    def close(self) -> None:
        """Deliver every sample that has arrived, and disconnect."""
        with self._lock:
            links = [*self._others, self.link]
        for link in links:
            link.close()
        if follower := self.link.follower:
            self._deliver(follower.flush(), None)
            self.link.follower = None

    def _release_if_gone(self, visible: set[str]) -> None:
        """Close a dead sender's inlets, whose searches would use up the ports that outlets need."""
        link, now = self.link, time.monotonic()
        suspect = link.stream.uid not in visible or not link.description.is_markers
        if suspect and self._silent_for(_SUCCESSOR_AFTER_S) and now >= self._probe_at:
            self._probe_at = now + _PROBE_EVERY_S
            if not link.lost and has_gone(link.stream):
                link.close()

    def _lookalikes(self, found: Sequence[FoundStream]) -> list[FoundStream]:
        return [stream for stream in found if stream.looks == self.link.stream.looks]

    def _silent_for(self, seconds: float) -> bool:
        rate = self.link.stream.rate
        return time.monotonic() - self.link.heard > max(seconds, 1.5 / rate if rate else 0)

    def _replaceable(self) -> bool:
        return (
            self.link.lost
            or self.link.description.is_markers
            or self._silent_for(_SUCCESSOR_AFTER_S)
        )

    def _may_be_return(self, stream: FoundStream) -> bool:
        now, link = time.monotonic(), self.link
        if stream.uid == link.stream.uid:
            # A connection over a network can break without either end closing.
            if not (link.lost or (self.stalled and not stream.local)):
                return False
        elif stream.uid not in self._own and (
            link.heard > self._first_seen.setdefault(stream.uid, now) + _DUPLICATE_AFTER_S
        ):
            self._exclude_duplicate(stream)
        return (
            self._replaceable()
            and self.excluded.isdisjoint((stream.uid, stream.source_id))
            and now >= self._retry_at.get(stream.uid, 0)
            and all(other.stream.uid != stream.uid for other in self._others)
        )

    def _exclude_duplicate(self, stream: FoundStream) -> None:
        """With no serial number to tell them apart, two that ran at once are two devices."""
        if not self.link.description.serial_number:
            self.excluded |= {stream.uid, stream.source_id} - {"", self.link.stream.source_id}

    def _try(self, stream: FoundStream, found: Sequence[FoundStream]) -> None:
        part = ReplayPart.of(stream)
        if not (streams := replay_parts(part, found) if part else [stream]):
            return
        try:
            link = Link(streams, self._numbers)
            if identity(link.description) != identity(self.link.description):
                raise InputError(f"{stream.name} is now another device, or a replay")
            link.subscribe()
        except ConnectionError:
            self._retry_at[stream.uid] = time.monotonic() + _PROBE_EVERY_S
        except InputError as error:
            self.excluded |= {stream.uid}
            self._notify(f"{error}; it is not taken")
        else:
            with self._lock:
                self._others.append(link)
            link.start(self._receive, self._notify)

    def _receive(self, link: Link, packets: list[Pulled]) -> float | None:
        with self._lock:
            if link is not self.link:
                link.rejected |= not self._replaceable()
                if link.rejected:
                    return None
                self._take_over(link)
            return self._pass_on(packets)

    def _take_over(self, link: Link) -> None:
        old, self.link = self.link, link
        old.rejected = True
        self._others = [old, *(other for other in self._others if other is not link)]
        self._own.add(link.stream.uid)
        self._first_seen.clear()
        held = old.follower.flush() if old.follower else []
        self._deliver([*held, *(inlet.header for inlet in link.recorded)], None)

    def _pass_on(self, packets: list[Pulled]) -> float | None:
        if not (follower := self.link.follower):
            return self._deliver(packets, None)
        before_s = follower.position_s
        due = follower.push(packets)
        if due or follower.position_s != before_s:
            self._deliver(due, partial(follower.answer, follower.position_s))
        return None


def identity(description: Description) -> tuple[object, ...]:
    """What makes two connections one device. A replay under its name is never the sleeper."""
    return description.identity, description.replay, description.simulated
