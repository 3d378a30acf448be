"""Opens outlets with full descriptions."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from monitor.lsl.library import load_lsl
from monitor.version import __version__

FORMAT_VERSION = 1
DEFAULT_BUFFER_S = 360
"""What liblsl queues for each consumer unless told otherwise. Older samples vanish."""
FLUSH_S = 0.2
"""How long to wait before closing an outlet, which drops what it has not sent."""


def buffer_s(rate: float) -> int:
    """How much an outlet may queue: the default, and never only a handful of samples."""
    return max(DEFAULT_BUFFER_S, math.ceil(100 / rate) if rate else 0)


def open_outlet(
    name: str,
    content: str,
    channels: Sequence[Mapping[str, object]],
    *,
    source_id: str,
    rate: float = 0.0,
    value_format: str = "double64",
    **facts: object,
) -> Any:
    """Return a pylsl outlet. `facts` go under `desc/sleep_monitor`."""
    pylsl = load_lsl()
    info = pylsl.StreamInfo(name, content, len(channels), rate, value_format, source_id)
    listing = info.desc().append_child("channels")
    for channel in channels:
        _fill(listing.append_child("channel"), channel)
    versions = {"format_version": FORMAT_VERSION, "version": __version__}
    _fill(info.desc().append_child("sleep_monitor"), versions | facts)
    return pylsl.StreamOutlet(info, max_buffered=buffer_s(rate))


def _fill(element: Any, values: Mapping[str, object]) -> None:
    for tag, value in values.items():
        element.append_child_value(
            tag, str(value).lower() if isinstance(value, bool) else str(value)
        )
