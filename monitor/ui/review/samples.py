"""Reads a page's samples at their full rate, and filters them for the eye."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np

from monitor.settings import MAINS_FREQUENCIES
from monitor.signals.filters import NOTCH_WIDTH_HZ
from monitor.signals.montage import Derivation, Mixer
from monitor.signals.streams import Channel, Chunk, Stream
from monitor.ui.review.montages import Trace, resolve

HIGHPASS_ORDER, LOWPASS_ORDER = 2, 4
# A high-pass forgets all but a thousandth of a step in 1.5 periods of its cut-off.
SETTLING_PERIODS, LEAST_MARGIN_S, MOST_MARGIN_S = 1.5, 2.0, 30.0
SPOTS, SPOT_S = 7, 10.0  # of the night, from which an automatic scale is taken


class Samples(Protocol):
    """Where any stretch of a night can be read."""

    @property
    def streams(self) -> tuple[Stream, ...]: ...

    def excerpt(self, start_s: float, end_s: float) -> list[Chunk]: ...


@dataclass(frozen=True)
class Shown:
    """A trace's filtered samples in `channel.shown_unit`, from sample `start` of the night."""

    channel: Channel
    rate: float
    start: int
    values: np.ndarray


def read_traces(
    samples: Samples, traces: Sequence[Trace], start_s: float, end_s: float
) -> list[Shown | str]:
    """Return each trace between two times, or why it cannot be shown."""
    margin_s = max(map(_margin_s, traces), default=0)
    chunks = samples.excerpt(start_s - margin_s, end_s + margin_s)
    # A device may come back with other channels, so the page's own description comes first.
    latest = {stream.name: stream for stream in (*samples.streams, *(c.stream for c in chunks))}
    streams = tuple(latest.values())
    found = [resolve(trace.channel, trace.reference, streams) for trace in traces]
    shown: list[Shown | str] = [item if isinstance(item, str) else "" for item in found]
    for stream in streams:
        own = {
            row: item
            for row, item in enumerate(found)
            if isinstance(item, Derivation) and item.stream == stream
        }
        if not own:
            continue
        rate, mix = stream.rate, Mixer(list(own.values()))
        first, last = math.floor((start_s - margin_s) * rate), math.ceil((end_s + margin_s) * rate)
        values = np.full((len(own), last - first), np.nan)
        for chunk in (chunk for chunk in chunks if chunk.stream == stream):
            low, high = max(chunk.start, first), min(chunk.start + len(chunk.samples), last)
            if low < high:
                piece = chunk.samples[low - chunk.start : high - chunk.start]
                values[:, low - first : high - first] = mix(piece).T
        start, stop = math.floor(start_s * rate), math.ceil(end_s * rate) + 1
        for (row, item), raw in zip(own.items(), values, strict=True):
            spare = math.ceil((margin_s - _margin_s(traces[row])) * rate)
            spare = min(spare, start - first)
            smooth = filtered(raw[spare : len(raw) - spare], rate, traces[row])
            page = smooth[start - first - spare : stop - first - spare]
            shown[row] = Shown(item.channel, rate, start, page)
    return shown


def filtered(values: np.ndarray, rate: float, trace: Trace) -> np.ndarray:
    """Filter with Butterworth gains and no delay, so that events are seen where they are."""
    known = np.isfinite(values)
    if not (trace.highpass or trace.lowpass or trace.notch) or not known.any():
        return np.where(known, values, np.nan)
    count, places = len(values), np.arange(len(values))
    if not known.all():
        values = np.interp(places, places[known], values[known])
    # Without the line between its ends, the stretch joins up with itself, as the FFT takes it to.
    line = np.linspace(values[0], values[-1], count)
    length = _quick_length(count)
    spectrum = np.fft.rfft(values - line, length)
    spectrum *= _gains(length, rate, trace.highpass, trace.lowpass, trace.notch)
    result = np.fft.irfft(spectrum, length)[:count]
    return np.where(known, result if trace.highpass else result + line, np.nan)


def usual_ranges(samples: Samples, traces: Sequence[Trace], length_s: float) -> list[float]:
    """Return each trace's median peak-to-peak size over the night: 0 if it is flat or absent."""
    sizes: list[list[float]] = [[] for _ in traces]
    for start_s in (np.arange(SPOTS) + 0.5) / SPOTS * max(length_s - SPOT_S, 0):
        spot = read_traces(samples, traces, start_s, start_s + SPOT_S)
        for found, shown in zip(sizes, spot, strict=True):
            if isinstance(shown, Shown) and np.isfinite(shown.values).any():
                found.append(np.nanmax(shown.values) - np.nanmin(shown.values))
    return [float(np.median(found)) if found else 0.0 for found in sizes]


def _margin_s(trace: Trace) -> float:
    cutoff = trace.highpass or trace.lowpass or math.inf
    return min(max(SETTLING_PERIODS / cutoff, LEAST_MARGIN_S), MOST_MARGIN_S)


def _quick_length(count: int) -> int:
    """Return the least length of at least `count` that is a power of two times 1, 3, 5 or 9."""
    return min(odd << max(math.ceil(math.log2(count / odd)), 0) for odd in (1, 3, 5, 9))


@lru_cache(maxsize=64)
def _gains(length: int, rate: float, highpass: float, lowpass: float, notch: bool) -> np.ndarray:
    frequencies = np.fft.rfftfreq(length, 1 / rate)
    power = np.ones(len(frequencies))
    with np.errstate(divide="ignore", over="ignore"):
        if highpass:
            power /= 1 + (highpass / frequencies) ** (2 * HIGHPASS_ORDER)
        if 0 < lowpass < rate / 2:
            power /= 1 + (frequencies / lowpass) ** (2 * LOWPASS_ORDER)
        for mains in (mains for mains in MAINS_FREQUENCIES if notch and mains < rate / 2):
            power /= 1 + (NOTCH_WIDTH_HZ / 2 / (frequencies - mains)) ** 4
    return np.sqrt(power)
