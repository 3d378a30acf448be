"""Connects to the chosen streams as they appear, and keeps them connected."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Sequence

from monitor.errors import InputError
from monitor.lsl.choice import another_sleepers, default_streams, named_streams
from monitor.lsl.device import Deliver, Device, Link
from monitor.lsl.discovery import SETTLE_S, Discovery, FoundStream
from monitor.lsl.earlier import EarlierStreams
from monitor.lsl.inlet import has_gone
from monitor.lsl.replay import ReplayPart

ANY_EEG = "an EEG stream from this computer"
_TICK_S = 0.1
_RETRY_S = 5.0

# By uid, the name that chose each new link, or None for an earlier stream, and the link's outlets.
_Choices = dict[str, tuple[str | None, list[FoundStream]]]


class Acquisition:
    """Hands raw packets to `deliver` from its own threads. No names means this computer's EEG.

    A stream is subscribed to as soon as it is seen, but taken only when the search has had time to
    show that it is the only one. Its samples are queued meanwhile.

    A resumed night takes its `earlier` streams again, named or not, and no other EEG. A new night
    takes a second device's EEG only if it is known to be `one_sleeper`'s.
    """

    def __init__(
        self,
        names: Sequence[str],
        discovery: Discovery,
        deliver: Deliver,
        notify: Callable[[str], None],
        *,
        first_connection: int = 1,
        earlier: EarlierStreams | None = None,
        one_sleeper: bool = False,
    ) -> None:
        self.devices: list[Device] = []
        self.error: Exception | None = None
        """Why no signal can be taken. Once one has been, problems are only notices."""
        self._discovery, self._deliver, self._notify = discovery, deliver, notify
        self._numbers = itertools.count(first_connection)
        # Each name, and the host on which it was found.
        self._hosts: dict[str, str | None] = dict.fromkeys(names or [ANY_EEG])
        self._names, self._one_sleeper = names, one_sleeper
        self._earlier = earlier if earlier and earlier.lead else None
        # The labels of the earlier streams that have not returned.
        self._missing: tuple[str, ...] = ()
        if self._earlier:
            self._hosts = {name: self._earlier.host_of(name) for name in names}
            self._missing = tuple(self._earlier.by_label)
        self._pending: dict[str, Link] = {}
        self._ignored: set[str] = set()  # uids of outlets that have gone, or are another sleeper's
        self._retry_at: dict[str, float] = {}
        self._outlook: object = None
        self._outlook_since = 0.0
        self._told: set[str] = set()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="acquisition", daemon=True)

    @property
    def awaited(self) -> tuple[str, ...]:
        """The chosen streams that have not been found yet."""
        return (*self._missing, *(name for name, host in self._hosts.items() if host is None))

    @property
    def excluded(self) -> frozenset[str]:
        """The uids and source ids of lookalikes that are known to be other devices."""
        return frozenset().union(*(device.excluded for device in self.devices))

    @property
    def signals(self) -> list[Device]:
        return [device for device in self.devices if not device.link.description.is_markers]

    @property
    def ended(self) -> bool:
        """Whether every signal was a replay, and has come to its end."""
        signals = self.signals
        return bool(signals) and all(device.ended for device in signals)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Deliver every sample that has arrived, and disconnect."""
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()
        for device in self.devices:
            device.close()
        self._pending.clear()
        self._discovery.close()

    def _run(self) -> None:
        while self.error is None:
            closing = self._closing.wait(_TICK_S)
            try:
                found = self._discovery.streams()
                if not closing:
                    for device in self.devices:
                        device.poll(found)
                if self._pending or not closing:
                    self._take_new(found, at_once=closing)
            except Exception as error:  # nothing may end a night that has begun
                if self.signals:
                    self._tell(str(error))
                else:
                    self.error = error
            if closing:
                return

    def _take_new(self, found: list[FoundStream], *, at_once: bool) -> None:
        found = [stream for stream in found if stream.uid not in self._ignored]
        chosen, problems = self._choices(found)
        if changed := (outlook := (list(chosen), problems)) != self._outlook:
            self._outlook, self._outlook_since = outlook, time.monotonic()
        if changed or not self.signals:
            # A sender that was just relaunched is listed twice for a while.
            self._ignored.update(stream.uid for stream in found if problems and has_gone(stream))
            if any(stream.uid in self._ignored for stream in found):
                return
        settled = time.monotonic() - self._outlook_since >= SETTLE_S
        if settled:
            for problem in problems:
                self._refuse(problem)
            if not chosen:
                self._explain_waiting(found)
        if problems and not self.signals:
            return
        self._pending = {uid: link for uid, link in self._pending.items() if uid in chosen}
        for uid, (name, streams) in chosen.items():
            if time.monotonic() < self._retry_at.get(uid, 0):
                continue
            try:
                link = self._pending.pop(uid, None) or Link(streams, self._numbers)
                if name is None and self._earlier and not self._earlier.labels([link.description]):
                    self._ignored.add(uid)
                    self._tell(
                        f"{link.stream.name} is another device, or a replay; it is not taken"
                    )
                    continue
                # A replay waits for its first subscriber, so there is no hurry.
                if settled or not link.follower:
                    link.subscribe()
                if settled or (at_once and not link.follower):
                    self._take(name, link, found)
                else:
                    self._pending[uid] = link
            except ConnectionError:
                self._retry_at[uid] = time.monotonic() + _RETRY_S
                self._tell(f"{streams[0].name} does not answer; check its sender and the firewall")
            except InputError as problem:
                self._retry_at[uid] = math.inf
                self._refuse(str(problem))

    def _choices(self, found: list[FoundStream]) -> tuple[_Choices, list[str]]:
        """Return the links to make, and what stands in the way of others."""
        chosen: _Choices = {}
        problems = []
        taken = {inlet.stream.uid for device in self.devices for inlet in device.link.inlets}
        free = [stream for stream in found if stream.uid not in taken]
        for label in self._missing:
            assert self._earlier
            try:
                if streams := self._earlier.returned(label, free, self._names):
                    chosen.setdefault(streams[0].uid, (None, streams))
            except InputError as problem:
                problems.append(str(problem))
        for name in self._hosts:
            try:
                for streams in self._choose(name, found, taken):
                    if streams[0].uid not in chosen:
                        self._check_sleeper(streams[0], chosen)
                        chosen[streams[0].uid] = name, streams
            except InputError as problem:
                problems.append(str(problem))
        return chosen, problems

    def _check_sleeper(self, stream: FoundStream, chosen: _Choices) -> None:
        others = [device.link.stream for device in self.devices]
        others += [streams[0] for _, streams in chosen.values()]
        if not self._one_sleeper and (problem := another_sleepers(stream, others)):
            raise InputError(problem)

    def _choose(
        self, name: str, found: list[FoundStream], taken: set[str]
    ) -> list[list[FoundStream]]:
        """Return what a name adds to the devices already taken, as the outlets of each link."""
        host = self._hosts[name]
        if name == ANY_EEG:
            streams = [] if host else default_streams(found)
        else:
            if host:  # a device's further streams may come later, but only from the same computer
                found = [
                    stream
                    for stream in found
                    if stream.host == host
                    and not ReplayPart.of(stream)
                    and not any(device.resembles(stream) for device in self.devices)
                ]
            streams = (self._earlier.additions if self._earlier else named_streams)(name, found)
            if self._earlier and not self.signals:  # nothing is added until the sleeper is back
                return []
        if streams and streams[0].uid in taken:
            self._hosts[name] = streams[0].host
            return []
        is_replay = streams and ReplayPart.of(streams[0])
        return [streams] if is_replay else [[stream] for stream in streams]

    def _take(self, name: str | None, link: Link, found: list[FoundStream]) -> None:
        stream = link.stream
        if any(link.description.identity == d.link.description.identity for d in self.devices):
            raise InputError(
                f"two chosen streams are both {stream.name!r} on {stream.host}; "
                "give one another name in its sender"
            )
        excluded = self._earlier.excluded if self._earlier else frozenset()
        device = Device(link, found, self._numbers, self._deliver, self._notify, excluded)
        self.devices = [*self.devices, device]
        if name is not None:
            self._hosts[name] = stream.host
        elif self._earlier:
            back = self._earlier.labels(inlet.description for inlet in link.recorded)
            self._missing = tuple(label for label in self._missing if label not in back)
        where = "this computer" if stream.local else stream.host
        self._notify(f"Connected to {stream.name} ({stream.type}) on {where}")

    def _explain_waiting(self, found: list[FoundStream]) -> None:
        if not self.awaited and not self.signals:  # only markers were named
            self._hosts = self._hosts | {ANY_EEG: None}
        if self.awaited:
            visible = ", ".join(repr(stream.selector) for stream in found)
            hint = (
                f"; visible for --stream: {visible}"
                if visible and not (self.signals or self._earlier)
                else ""
            )
            self._tell(f"Waiting for {' and '.join(self.awaited)}{hint}")

    def _refuse(self, problem: str) -> None:
        if not self.signals:
            raise InputError(problem)
        self._tell(problem)

    def _tell(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._notify(text)
