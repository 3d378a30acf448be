"""Prepares other recorders' files, such as LabRecorder's, for the assembler.

They do not say when samples arrived, but their clock offsets can be read ahead.
"""

import math
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np

from monitor.files.xdf.packets import StoredStream, Survey, read_packets
from monitor.timeline.assembler import CLOCK_RESET_S
from monitor.timeline.packets import ClockOffset, Header, Packet, Samples

OTHER_EPOCH_S = 1e8  # stamps this far from the sender's LSL clock are in Unix time


class ForeignPackets:
    """The packets of the streams that have samples, each clock offset ahead of its samples."""

    def __init__(self, found: Survey) -> None:
        self._found = found
        senders = ((id, found.streams[id]) for id in found.senders())
        self._streams = {id: stream for id, stream in senders if stream.first_stamp is not None}
        self._unix = {id for id, stream in self._streams.items() if _in_unix_time(stream)}
        self._first_offsets = {id: self._first_offset(id) for id in self._streams}
        starts = [
            (stream.first_stamp or 0.0) + self._first_offsets[id]
            for id, stream in self._streams.items()
            if not stream.description.is_markers
        ]
        self.zero = min(filter(math.isfinite, starts), default=None)
        """When the earliest signal begins, on the recorder's clock."""

    def __iter__(self) -> Iterator[Packet]:
        resets = {
            id: deque(
                (old[0], new[0], new[1])
                for old, new in pairwise(stream.offsets)
                if abs(new[1] - old[1]) > CLOCK_RESET_S and id not in self._unix
            )
            for id, stream in self._streams.items()
        }
        latest: dict[int, float] = {}
        for packet in read_packets(self._found, self._streams):
            if isinstance(packet, Header):
                yield Header(packet.connection, self._distinct_xml(packet.connection))
                yield ClockOffset(packet.connection, 0.0, self._first_offsets[packet.connection])
            elif isinstance(packet, Samples):
                id = packet.connection
                yield from _split_at_resets(packet, resets[id], latest.get(id, packet.stamps[0]))
                latest[id] = packet.stamps[-1]
            elif isinstance(packet, ClockOffset) and packet.connection not in self._unix:
                pending = resets[packet.connection]
                if pending and pending[0][1] == packet.time:
                    pending.popleft()
                yield packet

    def _first_offset(self, id: int) -> float:
        stream = self._streams[id]
        if id not in self._unix:
            return stream.offsets[0][1] if stream.offsets else 0.0
        # The stamp that follows an offset in the file was taken just before it, so the least
        # difference of the two is that of their clocks.
        host = stream.description.hostname
        peers = (self._streams[each] for each in self._unix)
        differences = [
            time + offset - stamp
            for peer in peers
            if peer.description.hostname == host and not peer.description.is_markers
            for time, offset, stamp in peer.offsets[:100]
            if not math.isnan(stamp)
        ]
        if not differences:
            return stream.offsets[0][0] + stream.offsets[0][1] - (stream.first_stamp or 0.0)
        usual = float(np.median(differences))  # the least could be from across a gap
        return min(difference for difference in differences if difference > usual - CLOCK_RESET_S)

    def _distinct_xml(self, id: int) -> str:
        """Keep two like devices that send at the same time from passing for one."""
        stream = self._streams[id]
        has_twin = any(
            other.description.identity == stream.description.identity
            and other.span[0] < stream.span[0] < other.span[1]
            for other in self._streams.values()
        )
        if not has_twin:
            return stream.xml
        info, host = ElementTree.fromstring(stream.xml), ElementTree.Element("hostname")
        host.text = f"{stream.description.hostname} {id}"
        info.insert(0, host)
        return ElementTree.tostring(info, encoding="unicode")


def _in_unix_time(stream: StoredStream) -> bool:
    if not stream.offsets or stream.first_stamp is None:
        return False
    return abs(stream.first_stamp - stream.offsets[0][0]) > OTHER_EPOCH_S


def _split_at_resets(
    packet: Samples, resets: deque[tuple[float, float, float]], previous: float
) -> Iterator[Packet]:
    """Put a new clock's offset where the stamps jump to that clock."""
    id, stamps, values = packet.connection, packet.stamps, packet.values
    while resets:
        old_time, new_time, offset = resets[0]
        jumps = np.diff(stamps, prepend=previous) * np.sign(new_time - old_time) > CLOCK_RESET_S
        jumps &= np.abs(stamps - new_time) < np.abs(stamps - old_time)
        if not jumps.any():
            break
        at = int(jumps.argmax())
        yield Samples(id, stamps[:at], values[:at])
        yield ClockOffset(id, new_time, offset)
        stamps, values, previous = stamps[at:], values[at:], stamps[at]
        resets.popleft()
    yield Samples(id, stamps, values)
