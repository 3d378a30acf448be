"""The bytes of EDF and BDF files: the header and the records.

edfio is not used: it loads a whole BDF file, and every record's annotations as objects.
"""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.decoding import decode

FILE_FIELDS = {
    "version": 8, "patient": 80, "recording": 80, "date": 8, "time": 8, "header size": 8,
    "reserved": 44, "record count": 8, "record duration": 8, "signal count": 4,
}  # fmt: skip
SIGNAL_FIELDS = {
    "label": 16, "transducer": 80, "unit": 8, "physical minimum": 8, "physical maximum": 8,
    "digital minimum": 8, "digital maximum": 8, "filter": 80, "sample count": 8, "reserved": 32,
}  # fmt: skip
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
NO_DATE = datetime(1985, 1, 1)
"""What stands in a header whose date was left out."""
EXPORT_MARK = "sleep-monitor/1"
"""The equipment in files that this program writes, with the version of its conventions."""
MAX_RECORD_BYTES = 1 << 28

_UNREAD_FIELDS = ("version", "patient")
_NOT_PRINTABLE = bytes([*range(33), *range(127, 256)])


@dataclass(frozen=True)
class Signal:
    """A signal's place in each record. A physical value is `digital * gain + offset`."""

    label: str
    transducer: str
    unit: str
    prefilter: str
    first: int
    count: int
    gain: float
    offset: float
    calibrated: bool


@dataclass(frozen=True)
class EdfHeader:
    """What a header says, checked against the file's size."""

    path: Path
    sample_bytes: int
    header_bytes: int
    record_bytes: int
    records: int
    record_s: float
    signals: tuple[Signal, ...]
    annotation_signals: tuple[Signal, ...]
    discontinuous: bool
    start_time: datetime | None
    simulated: bool
    exported: bool
    participant: str
    """The code that this monitor exported it with. Nothing else of the patient field is kept."""
    notices: tuple[str, ...]


def read_header(path: Path) -> EdfHeader:
    """Read a file's header, and refuse one that is damaged."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(256)
        is_bdf = start.startswith(b"\xffBIOSEMI")
        if not is_bdf and start[:8].strip(_NOT_PRINTABLE) != b"0":
            raise InputError("it does not begin as EDF and BDF files do; check its format")
        if len(start) < 256:
            raise InputError("it is cut short inside its header; copy it again")
        (head,) = _split(start, FILE_FIELDS, 1)
        count = int(_number(head, "signal count"))
        header_bytes = 256 * (count + 1)
        if count < 1 or header_bytes > size:
            raise InputError(
                f"its header claims {count} signals, which {size} bytes cannot hold; "
                "it is damaged or cut short"
            )
        entries = _split(file.read(256 * count), SIGNAL_FIELDS, count)

    signals: list[Signal] = []
    annotation_signals: list[Signal] = []
    first = 0
    for entry in entries:
        signal = _signal(entry, first)
        first += signal.count
        if signal.count:
            is_text = signal.label.lower() in ("edf annotations", "bdf annotations")
            (annotation_signals if is_text else signals).append(signal)
    sample_bytes = 3 if is_bdf else 2
    record_bytes = first * sample_bytes
    if not 0 < record_bytes <= min(size - header_bytes, MAX_RECORD_BYTES):
        raise InputError(
            f"it has no whole data record: its header claims records of {record_bytes} bytes, and "
            f"{size - header_bytes} bytes follow; it is damaged or cut short"
        )
    records, notices = _record_count(head, *divmod(size - header_bytes, record_bytes))
    exported = EXPORT_MARK in head["recording"]
    code = decode(start[FILE_FIELDS["version"] :].partition(b" ")[0]) if exported else "X"
    return EdfHeader(
        path=path,
        sample_bytes=sample_bytes,
        header_bytes=header_bytes,
        record_bytes=record_bytes,
        records=records,
        record_s=_number(head, "record duration"),
        signals=tuple(signals),
        annotation_signals=tuple(annotation_signals),
        discontinuous=head["reserved"].upper().startswith(("EDF+D", "BDF+D")),
        start_time=_start_time(head),
        simulated="simulated" in head["recording"].lower(),
        exported=exported,
        participant="" if code == "X" else code,
        notices=notices,
    )


def _split(data: bytes, widths: dict[str, int], count: int) -> list[dict[str, str]]:
    entries: list[dict[str, str]] = [{} for _ in range(count)]
    position = 0
    for name, width in widths.items():
        for entry in entries:
            if name not in _UNREAD_FIELDS:  # what follows a NUL is left over in a C string
                field = data[position : position + width].lstrip(b" \0").partition(b"\0")[0]
                entry[name] = decode(field).strip()
            position += width
    return entries


def _optional_number(text: str) -> float:
    try:
        return float(text.encode().strip(_NOT_PRINTABLE).replace(b",", b"."))
    except ValueError:
        return math.nan


def _number(entry: dict[str, str], name: str) -> float:
    value = _optional_number(entry[name])
    if not 0 <= value < 1e9:
        raise InputError(f"its header gives the {name} as {entry[name]!r}; it is damaged")
    return value


def _signal(entry: dict[str, str], first: int) -> Signal:
    low, high, digital_low, digital_high = (
        _optional_number(entry[f"{scale} {end}"])
        for scale in ("physical", "digital")
        for end in ("minimum", "maximum")
    )
    gain = (high - low) / (digital_high - digital_low) if digital_high != digital_low else 0.0
    calibrated = gain != 0 and math.isfinite(gain)
    return Signal(
        label=entry["label"],
        transducer=entry["transducer"],
        unit=entry["unit"] if calibrated else "",
        prefilter=entry["filter"],
        first=first,
        count=int(_number(entry, "sample count")),
        gain=gain if calibrated else 1.0,
        offset=low - digital_low * gain if calibrated else 0.0,
        calibrated=calibrated,
    )


def _record_count(head: dict[str, str], present: int, spare: int) -> tuple[int, tuple[str, ...]]:
    """A recorder that crashes leaves the count at -1, at 0, or at its last update."""
    claimed = _optional_number(head["record count"])
    if claimed == present:
        return present, ()
    if claimed > present:
        cause = f"The file is cut short: its header claims {claimed:.0f} records"
    elif claimed > 0 and spare:
        return int(claimed), (f"The bytes after the last of {claimed:.0f} records were left out.",)
    else:
        cause = f"The file was not closed properly: its record count is {head['record count']!r}"
    return present, (f"{cause}. Its {present} whole records were read.",)


def _start_time(head: dict[str, str]) -> datetime | None:
    """Return the recorder's wall clock, on `NO_DATE` if only the time of day is known."""
    try:
        hour, minute, second = map(int, re.findall(r"\d+", head["time"]))
        start = NO_DATE.replace(hour=hour, minute=minute, second=min(second, 59))
    except ValueError:
        return None
    with suppress(ValueError):
        if full := re.match(r"STARTDATE (\d\d)-(\w{3})-(\d{4})", head["recording"].upper()):
            day, month, year = int(full[1]), MONTHS.index(full[2]) + 1, int(full[3])
        else:
            day, month, short_year = map(int, re.findall(r"\d+", head["date"]))
            year = 1985 + (short_year - 1985) % 100
        start = start.replace(year=year, month=month, day=day)
    return None if start == NO_DATE else start


def read_digital(header: EdfHeader, first: int, count: int) -> np.ndarray:
    """Return these records' integers, a record in each row."""
    size = count * header.record_bytes
    data = np.empty(size + 1, np.uint8)
    spare = header.sample_bytes - 2
    with header.path.open("rb") as file:
        file.seek(header.header_bytes + first * header.record_bytes)
        if file.readinto(data[spare : spare + size].data) != size:
            raise InputError(f"{header.path} shrank while it was being read; open it again")
    if not spare:
        return data[:size].view("<i2").reshape(count, -1)
    # Read each three bytes with the one before them, and shift that one out.
    return (np.ndarray(size // 3, "<i4", data, strides=(3,)) >> 8).reshape(count, -1)
