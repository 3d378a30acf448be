"""The chunks of XDF 1.0 (github.com/sccn/xdf), and what the monitor adds to them."""

import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from monitor.errors import InputError
from monitor.timeline.description import FORMATS
from monitor.version import __version__

FORMAT_VERSION = 2
MAGIC = b"XDF:"
_LONGEST_HEADER = 2**20  # a damaged length must not read the whole night
FILE_HEADER, STREAM_HEADER, SAMPLES, CLOCK_OFFSET, BOUNDARY, STREAM_FOOTER = range(1, 7)
# Our own chunks, which other readers skip: when the next chunk's samples arrived, a clean end, and
# a clock offset as LSL measured it. A stream with the last, which version 1 lacks, has standard
# offsets that lead to the night's clock. In any other stream those are the measurements.
ARRIVAL, END, MEASURED_OFFSET = 0x5301, 0x5302, 0x5303
BOUNDARY_MARK = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")

# A sender's stream has its connection's number. The monitor's own streams come from here up.
FIRST_OWN_ID = 1 << 30
LOG_TYPE, STAGES_TYPE, MARKERS_TYPE = "Log", "SleepStage", "Markers"
LOG_COLUMNS = ("kind", "text", "time_s")


@dataclass(frozen=True)
class FileHeader:
    """What a file's first chunk says. Another recorder's gives at most `created`."""

    ours: bool = False
    created: datetime | None = None
    participant: str = ""
    model_hash: str = ""


def chunk(tag: int, content: bytes) -> bytes:
    """Encode any chunk."""
    return _number(len(content) + 2) + struct.pack("<H", tag) + content


def stream_chunk(tag: int, stream_id: int, content: bytes) -> bytes:
    """Encode a chunk that belongs to a stream."""
    return chunk(tag, struct.pack("<I", stream_id) + content)


def offset_chunk(stream_id: int, time: float, offset: float, tag: int = CLOCK_OFFSET) -> bytes:
    """Encode a clock offset, and the time at which it held."""
    return stream_chunk(tag, stream_id, struct.pack("<dd", time, offset))


def arrival_chunk(stream_id: int, arrival: float) -> bytes:
    """Encode when the next chunk's samples arrived."""
    return stream_chunk(ARRIVAL, stream_id, struct.pack("<d", arrival))


def samples_chunk(stream_id: int, stamps: np.ndarray, values: np.ndarray, format: str) -> bytes:
    """Encode `(n, channels)` values in one of LSL's formats, each with its stamp."""
    if format == "string":
        content = b"".join(
            struct.pack("<Bd", 8, stamp) + b"".join(map(_text, row))
            for stamp, row in zip(stamps, values, strict=True)
        )
    else:
        fields = [("size", "u1"), ("stamp", "<f8"), ("values", FORMATS[format], values.shape[1:])]
        rows = np.empty(len(stamps), fields)
        rows["size"], rows["stamp"], rows["values"] = 8, stamps, values
        content = rows.tobytes()
    return stream_chunk(SAMPLES, stream_id, _number(len(stamps)) + content)


def footer_chunk(stream_id: int, first: float, last: float, count: int) -> bytes:
    """Encode a stream's first and last stamps, and its count of samples."""
    info = _element(
        "info", {"first_timestamp": first, "last_timestamp": last, "sample_count": count}
    )
    return stream_chunk(STREAM_FOOTER, stream_id, ElementTree.tostring(info))


def file_start(participant: str, model_hash: str) -> bytes:
    """Return the first bytes of a recording."""
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    info = _element("info", {"version": "1.0", "datetime": now})
    own = {"format": FORMAT_VERSION, "release": __version__}
    info.append(_element("sleep_monitor", own | {"participant": participant, "model": model_hash}))
    return MAGIC + chunk(FILE_HEADER, ElementTree.tostring(info))


def upgraded_start(start: bytes) -> bytes:
    """Return a recording's first bytes, at the same length, fit for more of today's streams."""
    old, new = (f"<sleep_monitor><format>{version}<".encode() for version in (1, FORMAT_VERSION))
    return start.replace(old, new, 1)


def parse_file_header(content: bytes) -> FileHeader:
    """Read the first chunk's content, and refuse a later format."""
    try:
        info = ElementTree.fromstring(content)
    except ElementTree.ParseError:
        raise InputError("its XDF header is damaged") from None
    version = info.findtext("sleep_monitor/format")
    if version not in (None, "1", str(FORMAT_VERSION)):
        raise InputError(f"recording format {version} is unknown; upgrade sleep-monitor")
    try:
        created = datetime.fromisoformat(info.findtext("datetime", "")).replace(tzinfo=None)
    except ValueError:
        created = None
    return FileHeader(
        version is not None,
        created,
        info.findtext("sleep_monitor/participant", ""),
        info.findtext("sleep_monitor/model", ""),
    )


def read_file_header(path: Path) -> FileHeader:
    """Read only a file's first chunk."""
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise InputError("it is not an XDF file")
        length = int.from_bytes(file.read(int.from_bytes(file.read(1))), "little")
        return parse_file_header(file.read(min(length, _LONGEST_HEADER))[2:])


def result_header(name: str, type: str, format: str, channels: Iterable[tuple[str, str]]) -> str:
    """Describe one of the monitor's own streams. `channels` are labels with their units."""
    listed = ElementTree.Element("channels")
    listed.extend([_element("channel", {"label": label, "unit": unit}) for label, unit in channels])
    facts = {"name": name, "type": type, "channel_count": len(listed), "nominal_srate": 0}
    info = _element("info", facts | {"channel_format": format})
    description = ElementTree.SubElement(info, "desc")
    description.extend([listed, _element("sleep_monitor", {"result": "true"})])
    return ElementTree.tostring(info, encoding="unicode")


def read_texts(content: bytes, columns: int, stamp: float, period: float) -> list[list]:
    """Decode a chunk of text samples into rows of a stamp and texts, up to any damage.

    `stamp` is the one before, from which omitted stamps count on.
    """
    rows = []
    try:
        count, at = _read_number(content, 0)
        for _ in range(count):
            stamped = content[at] != 0
            stamp = struct.unpack_from("<d", content, at + 1)[0] if stamped else stamp + period
            at += 9 if stamped else 1
            row: list = [stamp]
            for _ in range(columns):
                length, at = _read_number(content, at)
                row.append(content[at : at + length].decode(errors="replace"))
                at += length
            rows.append(row)
    except (IndexError, struct.error):
        pass
    return rows


def _read_number(content: bytes, at: int) -> tuple[int, int]:
    end = at + 1 + content[at]
    return int.from_bytes(content[at + 1 : end], "little"), end


def _number(value: int) -> bytes:
    return struct.pack("<BB", 1, value) if value < 256 else struct.pack("<BI", 4, value)


def _text(value: object) -> bytes:
    encoded = str(value).encode(errors="replace")
    return _number(len(encoded)) + encoded


def _element(tag: str, children: Mapping[str, object]) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    for name, value in children.items():
        # XML cannot hold control characters.
        ElementTree.SubElement(element, name).text = "".join(filter(str.isprintable, str(value)))
    return element


BOUNDARY_CHUNK = chunk(BOUNDARY, BOUNDARY_MARK)
END_CHUNK = chunk(END, b"sleep-monitor ended cleanly")
