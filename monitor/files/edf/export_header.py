"""What an exported file's header says: the records' length, and each signal's scale and label."""

import math
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from monitor.files.edf.format import EXPORT_MARK, FILE_FIELDS, MONTHS, NO_DATE, SIGNAL_FIELDS
from monitor.signals.streams import Channel

_LONGEST_RECORD_S = 60


def record_duration(rates: list[float]) -> float:
    """Return the shortest duration of 8 characters that holds whole samples, or comes nearest."""
    fastest = max(rates)
    counts = np.arange(math.ceil(fastest), math.ceil(fastest * _LONGEST_RECORD_S) + 1)[:100_000]
    odd = counts / fastest
    odd = np.where(odd < 10, odd.round(6), np.where(odd < 100, odd.round(5), odd.round(1)))
    durations = np.concatenate([np.arange(1, _LONGEST_RECORD_S + 1), odd])
    samples = durations[:, None] * rates
    errors = (np.abs(np.maximum(samples.round(), 1) - samples) / samples).max(axis=1)
    return float(durations[np.argmax(errors <= max(errors.min(), 1e-9))])


@dataclass(frozen=True)
class Scale:
    """A channel's ranges as the header spells them, and what takes its samples to `unit`."""

    unit: str
    factor: float
    low: str
    high: str
    digital_low: int
    digital_high: int

    @property
    def step(self) -> float:
        return (float(self.high) - float(self.low)) / (self.digital_high - self.digital_low)


def choose_scale(channel: Channel, low: float, high: float, whole: bool, bits: int) -> Scale:
    """Spend all the bits on the range that the channel uses. Whole numbers stay exact."""
    if low > high:
        low = high = 0.0
    unit, factor = channel.shown_unit, channel.scale
    if channel.kind == "trigger" or max(-low, high) * factor >= 9_999_999:
        unit, factor = channel.unit, 1.0
    low, high, top = low * factor, high * factor, 2 ** (bits - 1)
    if not -9_999_999 <= low <= high < 99_999_999:
        # Only powers of ten fit: a time stamp among the channels, say.
        margin = 0.06 * max(-low, high)
        ends = [f"{end:.1e}".replace("+", "") for end in (low - 2 * margin, high + 2 * margin)]
        return Scale(unit, factor, ends[0], ends[1], -top, top - 1)
    if whole and factor == 1 and high - low < 2 * top - 1:
        first, last = int(low), int(max(high, low + 1))
        shift = 0 if -top <= first and last < top else first + top
        return Scale(unit, factor, str(first), str(last), first - shift, last - shift)
    high = high if high > low else low + 1
    return Scale(unit, factor, _fit(low, ROUND_FLOOR), _fit(high, ROUND_CEILING), -top, top - 1)


def _fit(value: float, rounding: str) -> str:
    """Spell a number in 8 characters, rounded outwards so that nothing is clipped."""
    texts = (f"{Decimal(value).quantize(Decimal(10) ** -n, rounding):f}" for n in range(6, -1, -1))
    return next(text for text in texts if len(text) <= 8)


def _header_text(text: str) -> str:
    """Return the printable ASCII that a header allows."""
    plain = unicodedata.normalize("NFKD", text).replace("μ", "u").replace("°", "deg")
    return "".join(c if " " <= c <= "~" else "_" for c in plain if not unicodedata.combining(c))


def short_labels(labels: list[str]) -> list[str]:
    """Cut labels to 16 characters, and keep them apart."""
    used, result = {"edf annotations", "bdf annotations"}, []
    for label in map(_header_text, labels):
        name, number = label[:16].strip(), 1
        while name.lower() in used:
            number += 1
            name = f"{label[: 15 - len(str(number))]}~{number}"
        used.add(name.lower())
        result.append(name)
    return result


def identity_fields(start: datetime, participant: str, simulated: bool) -> dict[str, object]:
    """Return the fields that say who was recorded, and when."""
    dated = start.date() != NO_DATE.date() and 1985 <= start.year <= 2084
    date = f"{start.day:02}-{MONTHS[start.month - 1]}-{start.year}" if dated else "X"
    return {
        "patient": f"{'_'.join(participant.split())[:70] or 'X'} X X X",
        "recording": f"Startdate {date} X X {EXPORT_MARK}" + " simulated" * simulated,
        "date": f"{start if dated else NO_DATE:%d.%m.%y}",
        "time": f"{start:%H.%M.%S}",
    }


def signal_fields(label: str, kind: str, scale: Scale, count: int) -> dict[str, object]:
    """Return the fields of a signal that has `count` samples in each record."""
    return {
        "label": label,
        "transducer": kind,
        "unit": scale.unit,
        "physical minimum": scale.low,
        "physical maximum": scale.high,
        "digital minimum": scale.digital_low,
        "digital maximum": scale.digital_high,
        "sample count": count,
    }


def header_bytes(head: dict[str, object], signals: list[dict[str, object]]) -> bytes:
    """Lay out the file's fields and each signal's. One that is not given is blank."""

    def field(entry: dict[str, object], name: str, width: int) -> bytes:
        value = entry.get(name, "")
        text = value if isinstance(value, bytes) else _header_text(str(value)).encode()
        return text[:width].ljust(width)

    return b"".join(
        field(entry, name, width)
        for fields, entries in ((FILE_FIELDS, [head]), (SIGNAL_FIELDS, signals))
        for name, width in fields.items()
        for entry in entries
    )
