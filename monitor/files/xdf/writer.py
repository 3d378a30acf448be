"""Encodes a night's packets, log and results as XDF chunks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np

from monitor.errors import InputError
from monitor.files.xdf import format as xdf
from monitor.pipeline.results import Fitted, Results
from monitor.sleep.stages import STAGES
from monitor.timeline.description import FORMATS, parse_description
from monitor.timeline.packets import ClockOffset, Header, Packet, Samples

# Encoded chunks, and whether the rest of the file would be misread without them.
Piece = tuple[bytes, bool]
Columns = tuple[tuple[str, str], ...]


@dataclass
class _Written:
    format: str
    first: float = 0.0
    last: float = 0.0
    count: int = 0


class XdfEncoder:
    """Keeps track of the streams in a file. It does no I/O."""

    def __init__(self, first_own_id: int) -> None:
        self.now = 0.0
        """This computer's LSL clock at the latest arrival."""
        self.past_s = -math.inf
        """Results up to this time are in the file already."""
        self.byte_rate = 0.0
        """The bytes a second that the senders' declared rates come to."""
        self._next_own_id = first_own_id
        self._streams: dict[int, _Written] = {}
        self._own_ids: dict[tuple[str, Columns], int] = {}
        self._byte_rates: dict[tuple[str, ...], float] = {}
        self._fitted_second: dict[str, float] = {}

    def packet(self, packet: Packet) -> Iterator[Piece]:
        if isinstance(packet, Header):
            try:
                description = parse_description(packet.xml)
            except InputError:
                return  # the assembler tells the user
            self._streams[packet.connection] = _Written(description.format)
            width = description.channel_count * np.dtype(FORMATS[description.format]).itemsize
            self._byte_rates[description.identity] = description.rate * (width + 9)
            self.byte_rate = sum(self._byte_rates.values())
            yield _header_piece(packet.connection, packet.xml)
        elif isinstance(packet, ClockOffset) and packet.connection in self._streams:
            yield xdf.offset_chunk(packet.connection, packet.time, packet.offset), False
        elif isinstance(packet, Samples) and packet.connection in self._streams:
            if not len(packet.stamps):
                return
            data = self._samples(packet.connection, packet.stamps, packet.values)
            if packet.arrival is not None:
                self.now = float(np.max(packet.arrival))
                data = xdf.arrival_chunk(packet.connection, self.now) + data
            yield data, False

    def log(
        self, kind: str, text: str, time_s: float | None = None, stamp: float | None = None
    ) -> Iterator[Piece]:
        row = np.array([[kind, text, "" if time_s is None else repr(float(time_s))]], object)
        columns = tuple((label, "") for label in xdf.LOG_COLUMNS)
        stamps = np.array([self.now if stamp is None else stamp])
        for data, _ in self._result("log", xdf.LOG_TYPE, "string", columns, stamps, row):
            yield data, True

    def results(self, results: Results) -> Iterator[Piece]:
        zero = results.clock_zero or 0.0
        for staged in results.staged:
            time_s, columns = staged.stages.time_s, tuple((f"p_{stage}", "") for stage in STAGES)
            rows = np.column_stack([staged.stages.probabilities, time_s])[time_s > self.past_s]
            columns += (("time_s", "s"),)
            yield from self._result(
                "stages", xdf.STAGES_TYPE, "double64", columns, rows[:, -1] + zero, rows
            )
        for fitted in results.fitted:
            yield from self._fits(fitted, zero)
        for event in results.triggers:
            if event.time_s > self.past_s:
                text = msgspec.json.encode(event, enc_hook=lambda number: number.item()).decode()
                yield from self.log("trigger", text, event.time_s, event.time_s + zero)

    def end(self) -> Iterator[Piece]:
        for id, stream in self._streams.items():
            yield xdf.footer_chunk(id, stream.first, stream.last, stream.count), True
        yield xdf.END_CHUNK, True

    def _fits(self, fitted: Fitted, zero: float) -> Iterator[Piece]:
        """Keep the first window of each second. Replay gives all the others."""
        name, channels = fitted.layout.stream.name, fitted.layout.channels
        seconds = np.floor(fitted.time_s + 1e-9)
        kept = np.diff(seconds, prepend=self._fitted_second.get(name, -1.0)) > 0
        if not kept.any():
            return
        self._fitted_second[name] = seconds[-1]
        kept &= fitted.time_s > self.past_s
        stamps, mean = fitted.time_s[kept] + zero, fitted.fits.mean[kept]
        lags = range(1, mean.shape[2] + 1)
        columns = tuple((f"{channel.label} b{lag}", "") for channel in channels for lag in lags)
        rows = mean.reshape(len(mean), len(columns))
        yield from self._result(f"{name} coefficients", "AR", "float32", columns, stamps, rows)
        columns = tuple((channel.label, channel.shown_unit) for channel in channels)
        rows = np.sqrt(fitted.fits.noise_variance[kept]).clip(max=np.finfo(np.float32).max)
        yield from self._result(f"{name} noise", "Noise", "float32", columns, stamps, rows)

    def _result(
        self,
        name: str,
        type: str,
        format: str,
        columns: Columns,
        stamps: np.ndarray,
        rows: np.ndarray,
    ) -> Iterator[Piece]:
        """Add to one of our own streams. Other columns begin another stream of the same name."""
        if not len(rows):
            return
        if (id := self._own_ids.get((name, columns))) is None:
            id = self._own_ids[name, columns] = self._next_own_id
            self._next_own_id += 1
            self._streams[id] = _Written(format)
            yield _header_piece(
                id, xdf.result_header(f"sleep-monitor {name}", type, format, columns)
            )
            # These stamps are on the recorder's own clock, which other readers need to be told.
            yield xdf.offset_chunk(id, float(stamps[0]), 0.0), False
        yield self._samples(id, stamps, rows), False

    def _samples(self, id: int, stamps: np.ndarray, values: np.ndarray) -> bytes:
        stream = self._streams[id]
        data = xdf.samples_chunk(id, stamps, values, stream.format)
        if not stream.count:
            stream.first = float(stamps[0])
        stream.last, stream.count = float(stamps[-1]), stream.count + len(stamps)
        return data


def _header_piece(id: int, xml: str) -> Piece:
    return xdf.stream_chunk(xdf.STREAM_HEADER, id, xml.encode(errors="replace")), True
