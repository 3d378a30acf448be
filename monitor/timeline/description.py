"""What a sender says about its stream, in LSL's XML."""

import math
from dataclasses import dataclass
from xml.etree import ElementTree

from monitor.errors import InputError
from monitor.signals.streams import MAX_CHANNELS, MAX_RATE

MOST_RESULTS = 256 * MAX_CHANNELS  # a result has many values for each channel

# LSL's value formats, and their little-endian NumPy types.
FORMATS = {
    "float32": "<f4",
    "double64": "<f8",
    "int8": "<i1",
    "int16": "<i2",
    "int32": "<i4",
    "int64": "<i8",
    "string": "O",
}


@dataclass(frozen=True)
class Description:
    """`labels`, `units` and `types` have an entry a channel, which is empty if none was given."""

    name: str
    type: str
    hostname: str
    source_id: str
    serial_number: str
    rate: float
    """As declared, in Hz. Zero means irregular."""
    format: str
    channel_count: int
    labels: tuple[str, ...]
    units: tuple[str, ...]
    types: tuple[str, ...]
    replay: bool = False
    simulated: bool = False
    is_result: bool = False
    """The monitor's own output, which is never taken as input."""

    @property
    def identity(self) -> tuple[str, str, str, str]:
        """What makes two connections the same device."""
        return self.hostname, self.name, self.type, self.serial_number

    @property
    def is_text(self) -> bool:
        return self.format == "string"

    @property
    def is_markers(self) -> bool:
        """Text, or numbers at no regular rate. A type such as EEG is a signal at any rate."""
        return self.is_text or (self.rate == 0 and self.type.lower() not in _SIGNAL_TYPES)


_SIGNAL_TYPES = {"eeg", "exg", "eog", "emg", "ecg", "ekg", "ppg", "resp", "respiration"}


def parse_description(xml: str) -> Description:
    """Read a stream's description, and refuse one that is broken or past the limits."""
    try:
        info = ElementTree.fromstring(xml)
        count = int(_text(info, "channel_count"))
        rate = float(_text(info, "nominal_srate") or 0)
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"a stream's description is unreadable ({error})") from None
    name, value_format = _text(info, "name"), _text(info, "channel_format")
    is_result = _flag(info, "result")
    if not 1 <= count <= (MOST_RESULTS if is_result else MAX_CHANNELS):
        raise InputError(f"stream {name!r} has {count} channels; it must have 1 to {MAX_CHANNELS}")
    if not (math.isfinite(rate) and 0 <= rate <= MAX_RATE):
        raise InputError(f"stream {name!r} declares {rate:g} Hz; it must be 0 to {MAX_RATE:g}")
    if value_format not in FORMATS:
        raise InputError(
            f"stream {name!r} has values of type {value_format!r}; "
            f"it must be one of {', '.join(FORMATS)}"
        )
    channels = info.findall("desc/channels/channel") or info.findall("desc/channel")

    def column(*tags: str) -> tuple[str, ...]:
        given = tuple(_text(channel, *tags) for channel in channels[:count])
        return given + ("",) * (count - len(given))

    return Description(
        name=name,
        type=_text(info, "type"),
        hostname=_text(info, "hostname"),
        source_id=_text(info, "source_id"),
        serial_number=_text(info, "desc//serial_number", "desc//serial", "desc//SerialNumber"),
        rate=rate,
        format=value_format,
        channel_count=count,
        labels=column("label", "name"),
        units=column("unit"),
        types=column("type"),
        replay=_flag(info, "replay"),
        simulated=_flag(info, "simulated"),
        is_result=is_result,
    )


def _flag(info: ElementTree.Element, tag: str) -> bool:
    return _text(info, f"desc/sleep_monitor/{tag}").lower() == "true"


def _text(element: ElementTree.Element, *paths: str) -> str:
    """Return the text at the first of `paths` that has any."""
    return next(filter(None, ((element.findtext(path) or "").strip() for path in paths)), "")
