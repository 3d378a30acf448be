"""Encodes a night's packets, log and results as XDF chunks."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from monitor.errors import InputError
from monitor.files.xdf import format as xdf
from monitor.pipeline.outputs import TRIGGERS, Records, Series, to_json
from monitor.pipeline.results import Fitted, Results
from monitor.sleep.stages import STAGES
from monitor.timeline.description import FORMATS, parse_description
from monitor.timeline.packets import OFFSET_NOISE_S, ClockOffset, Header, Packet, Samples, Suspend

# Encoded chunks, and whether the rest of the file would be misread without them.
Piece = tuple[bytes, bool]
Columns = tuple[tuple[str, str], ...]

ALIGN_EVERY_S = 5.0  # as often as LabRecorder writes clock offsets
# pyxdf's fit through thousands of offsets of Unix size is off by tenths of a second. So after this
# many equal ones, which show it the usual spacing by which it tells a jump, each interval doubles.
EVEN_OFFSETS = 24


@dataclass
class _Written:
    format: str
    first: float = 0.0
    last: float = 0.0
    count: int = 0
    measured: float = math.nan
    """The latest clock offset that LSL gave."""
    aligned: float | None = None
    """The stamp at which its latest offset to the night's clock was written."""
    offset: float = math.nan
    repeats: int = 0
    held_until: float = math.nan
    """The last stamp for which that offset was still right."""


class XdfEncoder:
    """Keeps track of the streams in a file. It does no I/O.

    The night's clock, to which other readers are led, is this computer's LSL clock as it was when
    the recording began. Restarts have since put it `clock_step` ahead of that.
    """

    def __init__(self, first_own_id: int, clock_step: float = 0.0) -> None:
        self.now = 0.0
        """This computer's LSL clock at the latest arrival."""
        self.byte_rate = 0.0
        """The bytes a second that the senders' declared rates come to."""
        self._next_own_id, self._clock_step = first_own_id, clock_step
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
            # No measurement yet, but a sign that the standard offsets are not measurements.
            yield xdf.offset_chunk(packet.connection, 0.0, math.nan, xdf.MEASURED_OFFSET), True
        elif isinstance(packet, ClockOffset) and packet.connection in self._streams:
            id = packet.connection
            self._streams[id].measured = packet.offset
            yield xdf.offset_chunk(id, packet.time, packet.offset, xdf.MEASURED_OFFSET), False
        elif isinstance(packet, Suspend):
            yield from self.log("suspend", repr(packet.seconds))
        elif isinstance(packet, Samples) and packet.connection in self._streams:
            if not len(packet.stamps):
                return
            data = self._samples(packet.connection, packet.stamps, packet.values)
            if packet.arrival is not None:
                self.now = float(np.max(packet.arrival))
                data = xdf.arrival_chunk(packet.connection, self.now) + data
            yield data, False

    def align(self, shifts: Mapping[int, float]) -> Iterator[Piece]:
        """Give other readers what the timeline adds to each connection's stamps, where due."""
        for id, shift in shifts.items():
            if (stream := self._streams.get(id)) is None:
                continue
            # The timeline ignores small changes of offset, which other readers can fit.
            offset = (
                stream.measured if abs(stream.measured - shift) <= 2 * OFFSET_NOISE_S else shift
            )
            unchanged = offset == stream.offset
            interval_s = ALIGN_EVERY_S * 2 ** max(0, unchanged * stream.repeats - EVEN_OFFSETS)
            if unchanged:
                stream.held_until = stream.last
            if stream.aligned is None or abs(stream.last - stream.aligned) > interval_s:
                if not unchanged and stream.repeats > EVEN_OFFSETS:
                    yield from self._offset(id, stream.held_until, stream.offset)
                yield from self._offset(id, stream.last, offset)

    def marker(self, text: str, stamp: float | None) -> Iterator[Piece]:
        """Add to the one-column stream that other programs import as events."""
        stamps, row = np.array([self.now if stamp is None else stamp]), np.array([[text]], object)
        return self._result("markers", xdf.MARKERS_TYPE, "string", (("marker", ""),), stamps, row)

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
            rows = np.column_stack([staged.stages.probabilities, time_s])
            columns += (("time_s", "s"),)
            yield from self._result(
                "stages", xdf.STAGES_TYPE, "double64", columns, rows[:, -1] + zero, rows
            )
        for fitted in results.fitted:
            yield from self._fits(fitted, zero)
        for series in results.of_kind(Series):
            rows = np.column_stack([series.values, series.time_s])
            columns = (*((label, series.unit) for label in series.labels), ("time_s", "s"))
            yield from self._result(
                series.key, "Series", "double64", columns, rows[:, -1] + zero, rows
            )
        for records in results.of_kind(Records):
            if (items := records.items) and records.key != TRIGGERS:
                stamps = np.array([item.time_s for item in items]) + zero
                rows = np.array([[to_json(item).decode()] for item in items], object)
                yield from self._result(
                    records.key, "Records", "string", (("json", ""),), stamps, rows
                )
        for event in results.triggers:
            text = to_json(event).decode()
            yield from self.log("trigger", text, event.time_s, event.time_s + zero)
            words = ("sham" if event.sham else "", event.action, event.rule, event.sound)
            yield from self.marker(" ".join(filter(None, words)), event.time_s + zero)

    def end(self) -> Iterator[Piece]:
        """Yield the footers. Signal that was never analysed is aligned by LSL's measurement."""
        for id, stream in self._streams.items():
            if stream.aligned is None and stream.count:
                yield from self._offset(id, stream.last, np.nan_to_num(stream.measured))
            yield xdf.footer_chunk(id, stream.first, stream.last, stream.count), True

    def _offset(self, id: int, stamp: float, offset: float) -> Iterator[Piece]:
        """Say what takes a stream's stamp to the night's clock."""
        stream = self._streams[id]
        if math.isfinite(stamp):
            stream.repeats = stream.repeats + 1 if offset == stream.offset else 1
            stream.aligned, stream.offset = stamp, offset
            yield xdf.offset_chunk(id, stamp, offset - self._clock_step), True

    def _fits(self, fitted: Fitted, zero: float) -> Iterator[Piece]:
        """Keep the first window of each second. Replay gives all the others."""
        name, channels = fitted.layout.stream.name, fitted.layout.channels
        seconds = np.floor(fitted.time_s + 1e-9)
        kept = np.diff(seconds, prepend=self._fitted_second.get(name, -1.0)) > 0
        if not kept.any():
            return
        self._fitted_second[name] = seconds[-1]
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
        yield self._samples(id, stamps, rows), False
        if self._streams[id].aligned is None:
            yield from self._offset(id, float(stamps[-1]), 0.0)

    def _samples(self, id: int, stamps: np.ndarray, values: np.ndarray) -> bytes:
        stream = self._streams[id]
        data = xdf.samples_chunk(id, stamps, values, stream.format)
        if not stream.count:
            stream.first = float(stamps[0])
        stream.last, stream.count = float(stamps[-1]), stream.count + len(stamps)
        return data


def _header_piece(id: int, xml: str) -> Piece:
    return xdf.stream_chunk(xdf.STREAM_HEADER, id, xml.encode(errors="replace")), True
