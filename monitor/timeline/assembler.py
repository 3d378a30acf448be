"""Puts the packets of several senders on one timeline, whose zero is the first signal sample."""

from collections.abc import Iterable

import msgspec
import numpy as np

from monitor.errors import InputError
from monitor.signals.overrides import Overrides
from monitor.signals.streams import MAX_DURATION_S, Chunk, Marker, MarkerKind, Stream
from monitor.timeline.connections import CLOCK_RESET_S, Connection, Device, free_name
from monitor.timeline.description import parse_description
from monitor.timeline.grid import Run
from monitor.timeline.packets import (
    ClockOffset,
    Header,
    Packet,
    Restart,
    Samples,
    Suspend,
    marker_text,
)
from monitor.timeline.placed import Placed
from monitor.timeline.stored_times import StoredTimes

PLAUSIBLE_S = 30.0  # stamps further from their arrival are on some other clock
AHEAD_S = 3.0  # a timeline further ahead of the clock is being played fast
NOTED_EARLY_S = 1.0  # streams that connect together begin closer than this
EARLY_MARKERS = 1000  # so many are kept from before the first sample


class Assembler:
    """Places packets. It reads no clock, so a recording gives the live result.

    Joining a connection's consecutive `Samples` changes nothing, as long as its first stays apart
    and no header, clock offset or marker lies between them. `zero` is the clock time of the
    earliest sample, for a file in which that does not come first.

    Signal from before zero is left out, and `early_s` says how long before it began. Given that as
    `lead_in_s`, another assembler puts everything so much later, and leaves out nothing.
    """

    def __init__(
        self, overrides: Overrides, *, zero: float | None = None, lead_in_s: float = 0.0
    ) -> None:
        self.early_s = 0.0
        self.stored_times = StoredTimes(lead_in_s)
        self._lead_in_s = lead_in_s
        self._overrides = overrides
        self._devices: dict[tuple[str | bool, ...], Device] = {}
        self._connections: dict[int, Connection] = {}
        self._lead: Device | None = None
        self._zero = zero
        self._zero_was_given = zero is not None
        self._first: Connection | None = None  # the one whose first sample is zero
        self._zero_is_provisional = False
        self._noted_s = 0.0
        self._foreign_shifts: dict[str, float] = {}
        self._early: list[tuple[float, str]] = []
        self._streams: tuple[Stream, ...] = ()
        self._chunks: list[Chunk] = []
        self._markers: list[Marker] = []
        self._notices: list[str] = []

    def push(self, packets: Iterable[Packet]) -> Placed:
        """Return all that these packets have settled."""
        for packet in packets:
            if isinstance(packet, Header):
                self._connect(packet)
            elif isinstance(packet, Restart):
                self._restart(packet.step)
            elif isinstance(packet, Suspend):
                self._wake(packet)
            elif connection := self._connections.get(packet.connection):
                if isinstance(packet, ClockOffset):
                    self._correct(connection, packet.offset)
                elif len(packet.stamps):
                    self._deliver(connection, packet)
        chunks, markers, notices = self._chunks, self._markers, self._notices
        self._chunks, self._markers, self._notices = [], [], []
        zero = None if self._zero is None else self._zero - self._lead_in_s
        return Placed(self._streams, tuple(chunks), tuple(markers), tuple(notices), clock_zero=zero)

    def flush(self) -> Placed:
        """Return the samples that are still held, at the end of the night."""
        for device in self._devices.values():
            self._drain(device.connection)
        return self.push(())

    def stream_name(self, connection: int) -> str:
        """Return the name that a connection's stream has, or "" if it is not taken."""
        known = self._connections.get(connection)
        return known.device.name if known else ""

    def shifts(self) -> dict[int, float]:
        """Return what takes each delivering connection's stamps to this computer's LSL clock."""
        return {n: each.shift for n, each in self._connections.items() if each.shift is not None}

    def note(self, lsl_time: float, text: str, kind: MarkerKind = "note") -> Marker:
        """Return a marker at this time on this computer's LSL clock."""
        if self._zero is None:
            return Marker(0.0, text, kind=kind)
        # Under a sender that outruns the clock in bursts, a pause must still follow its arming.
        self._noted_s = max(lsl_time + self._ahead() - self._zero, self._noted_s)
        return Marker(self._noted_s, text, kind=kind)

    def _connect(self, header: Header) -> None:
        try:
            description = parse_description(header.xml)
        except InputError as error:
            self._notices.append(f"{error}; it is left out")
            return
        if description.is_result:
            return
        key = (*description.identity, description.is_markers)
        if key not in self._devices:
            overrides = self._overrides
            if self._lead is not None:
                overrides = msgspec.structs.replace(overrides, labels=(), rate=None)
            self._devices[key] = Device(free_name(description, self._devices.values()), overrides)
            if self._lead is None and not description.is_markers:
                self._lead = self._devices[key]
        self._connections[header.connection] = Connection(description, self._devices[key])

    def _restart(self, step: float) -> None:
        for device in self._devices.values():
            self._drain(device.connection)
            device.connection = None
        self._connections.clear()
        self._step_clock(step)

    def _wake(self, suspend: Suspend) -> None:
        if not suspend.seconds:
            return
        for connection in self._connections.values():
            self._drain(connection)
            if connection.foreign and not connection.clock_shift:
                self._foreign_shifts.pop(connection.description.hostname, None)
            connection.wake(suspend.seconds)
        if self._zero is not None:
            time_s, seconds = suspend.unnoticed_at, suspend.seconds
            if time_s is not None:
                self.stored_times.add_suspend(time_s - self._zero, seconds)
            cause = "slept" if time_s is None else "slept, or its clock was put forward,"
            self._notices.append(f"The computer {cause} for {seconds:.0f} s, which is a gap")
        self._step_clock(-suspend.seconds)

    def _step_clock(self, step: float) -> None:
        """This computer's LSL clock now reads `step` more than it would have."""
        self._foreign_shifts = {host: shift + step for host, shift in self._foreign_shifts.items()}
        self._early = [(time + step, text) for time, text in self._early]
        self._zero_is_provisional = False
        if self._zero is not None:
            self._zero += step

    def _deliver(self, connection: Connection, packet: Samples) -> None:
        description, device = connection.description, connection.device
        arrival = packet.arrival
        connection.stamp = float(packet.stamps[-1])
        connection.arrival = float(arrival[-1]) if isinstance(arrival, np.ndarray) else arrival
        if connection.shift is None:
            if not np.isfinite(packet.stamps[[0, -1]]).all():
                return
            self._take_over(connection)
            connection.shift = self._choose_shift(connection, float(packet.stamps[0]))
            device.connection = connection
        if description.is_markers:
            for stamp, values in zip(packet.stamps, packet.values, strict=True):
                self._mark(float(stamp) + connection.shift, marker_text(values))
            return
        if self._zero is None:
            self._set_zero(connection, packet.stamps + connection.shift)
        if connection.timeline is None:
            connection.timeline = device.new_timeline(description, live=arrival is not None)
        values = packet.values if packet.values.dtype.kind == "f" else packet.values.astype(float)
        if description.replay:
            arrival = None  # its stamps are in signal time, at any speed
        timeline, was_fast = connection.timeline, connection.timeline.runs_fast
        self._hand_on(connection, timeline.push(packet.stamps, values, arrival))
        if timeline.runs_fast and not was_fast:
            self._notices.append(
                f"{device.name} now sends faster than {timeline.rate:g} Hz, so the night's clock "
                "runs fast; restart with its true rate as --rate"
            )

    def _take_over(self, connection: Connection) -> None:
        """End the device's earlier connection."""
        old = connection.device.connection
        if old is not None and old is not connection:
            self._drain(old)
            self._connections = {n: c for n, c in self._connections.items() if c is not old}

    def _choose_shift(self, connection: Connection, first: float) -> float:
        """Believe the clock offset if it is plausible. Otherwise go by the time of arrival."""
        description, device = connection.description, connection.device
        shift = connection.clock_shift
        if connection.arrival is None:
            return shift
        ahead = self._ahead()
        now = connection.arrival + ahead
        slack = MAX_DURATION_S if ahead or description.replay else PLAUSIBLE_S
        earliest = -np.inf
        if self._zero is not None and device.stream:
            earliest = self._zero + device.end_s - CLOCK_RESET_S
        for connection.foreign, choice in (
            (False, shift),
            (True, self._foreign_shifts.get(description.hostname, shift)),
        ):
            plausible = first + choice - slack < now < connection.stamp + choice + slack
            if plausible and first + choice > earliest:
                return choice
        shift = now - connection.stamp
        if first + shift < earliest:
            shift = earliest + CLOCK_RESET_S - first
        self._foreign_shifts[description.hostname] = shift
        return shift

    def _ahead(self) -> float:
        """Return how far a night that is played fast has outrun this computer's clock."""
        connection = self._lead.connection if self._lead else None
        if not connection or connection.arrival is None or self._zero is None:
            return 0.0
        ahead = self._zero + connection.device.end_s - connection.arrival
        return ahead if ahead > AHEAD_S else 0.0

    def _set_zero(self, connection: Connection, times: np.ndarray) -> None:
        """A burst that was stamped on arrival began before its first stamp."""
        zero = float(times[0])
        if rate := connection.description.rate:
            earliest = float(np.nanmin(times - np.arange(len(times)) / rate))
            zero = earliest if 0.5 / rate < zero - earliest < CLOCK_RESET_S else zero
        self._zero, self._zero_is_provisional = zero, connection.offset is None
        self._first = connection
        early, self._early = self._early, []
        for time, text in early:
            self._mark(time, text)

    def _correct(self, connection: Connection, offset: float) -> None:
        first = connection.offset is None
        if not connection.take_offset(offset) or connection.shift is None:
            return
        offset = connection.clock_shift
        change = offset - connection.shift
        if connection.foreign and not (first and abs(change) < PLAUSIBLE_S):
            return
        if self._zero_is_provisional and connection is self._first and self._zero is not None:
            # The first sample stays at zero. It is zero's place on the clock that was wrong.
            self._zero_is_provisional = False
            self._zero += change
            stale, host = connection.shift, connection.description.hostname
            for other in self._connections.values():
                if other.shift == stale and other.description.hostname == host:
                    other.shift, other.foreign = offset, False
        elif abs(change) > CLOCK_RESET_S:
            self._drain(connection)
            connection.shift, connection.foreign = offset, False
            connection.timeline = connection.first_index = None
        else:
            connection.shift, connection.foreign = offset, False
            if connection.timeline is not None and connection.first_index is not None:
                connection.timeline.adjust(change)

    def _mark(self, time: float, text: str) -> None:
        if not text or not np.isfinite(time):
            return
        if self._zero is None:
            self._early = [*self._early[1 - EARLY_MARKERS :], (time, text)]
            return
        lead = self._lead.connection if self._lead else None
        if lead and lead.timeline:
            time += lead.timeline.ahead_s
            if lead.timeline.faster_than_real_time:
                time = self._zero + lead.device.end_s
        if time - self._zero < MAX_DURATION_S:
            self._markers.append(Marker(max(time - self._zero + self._lead_in_s, 0.0), text))

    def _drain(self, connection: Connection | None) -> None:
        if connection and connection.timeline:
            self._hand_on(connection, connection.timeline.flush())

    def _hand_on(self, connection: Connection, runs: list[Run]) -> None:
        if not runs:
            return
        if connection.first_index is None:
            connection.first_index = self._begin(connection)
        device = connection.device
        assert device.stream
        for start, samples in runs:
            start += connection.first_index
            device.end = max(start + len(samples), 0)
            start += round(self._lead_in_s * device.stream.rate)
            if start < 0:
                self.early_s = max(self.early_s, -start / device.stream.rate)
                start, samples = 0, samples[-start:]
            if len(samples):
                self._chunks.append(Chunk(device.stream, start, samples))

    def _begin(self, connection: Connection) -> int:
        """Settle a connection's stream, and return the index of its first sample."""
        device, timeline = connection.device, connection.timeline
        assert timeline and timeline.rate and timeline.opening is not None
        assert connection.shift is not None and self._zero is not None
        is_new = device.stream is None
        self._notices += device.settle(connection.description, timeline.rate, timeline.opening)
        self._streams = tuple(each.stream for each in self._devices.values() if each.stream)
        start_s = timeline.origin + connection.shift - self._zero
        index = round(start_s * timeline.rate)
        if is_new and connection is self._first:
            index = 0
        elif abs(start_s) > MAX_DURATION_S:
            index = device.end
            self._notices.append(
                f"{device.name} is stamped on an unrelated clock, so its start is a guess"
            )
        elif not is_new or self._zero_was_given:
            index = max(index, device.end)
        elif start_s + self._lead_in_s < -NOTED_EARLY_S:
            self._notices.append(
                f"{device.name} began {-start_s:.0f} s before the night's first sample. "
                "That part is not analysed, but a recording and its export have it"
            )
        error = start_s - index / timeline.rate
        if abs(error) < CLOCK_RESET_S:
            timeline.adjust(error)
        return index
