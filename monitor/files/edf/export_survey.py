"""What must be known of a stream before it is exported: its ranges and its missing stretches."""

import math

import numpy as np

from monitor.errors import InputError
from monitor.signals.channels import ELECTRODE_KINDS
from monitor.signals.runs import runs
from monitor.signals.streams import Channel, Chunk, Stream

MAX_MISSING_STRETCHES = 200_000
# The bulk of a chunk is the middle 90% of these samples, which no rhythm keeps step with.
_PROBES = np.sort(np.arange(60) * (math.sqrt(5) - 1) / 2 % 1)
_BULK = [3, -4]
_FEWEST_FOR_BULK = 20
# By the file's bits: a value so many bulk widths out would leave the bulk 16 or 256 steps.
_FARTHEST_WIDTHS = {16: 2**12, 24: 2**16}
_FARTHEST_OTHER_WIDTHS = 2**20  # a sensor may be still but for rare pulses, which are its signal
_LEAST_WIDTH_MICROVOLTS = 25.0  # a lead that is mostly dead keeps what it has when alive

Span = tuple[float, float]


class StreamSurvey:
    """A stream's range in each channel, and the stretches in which it has samples or NaN."""

    def __init__(self, stream: Stream) -> None:
        count = len(stream.channels)
        self.stream = stream
        self.low, self.high = np.full(count, np.inf), np.full(count, -np.inf)
        self.whole = np.ones(count, bool)
        self.present: list[list[int]] = []
        self.missing: list[list[list[int]]] = [[] for _ in range(count)]
        self._bulks: list[np.ndarray] = []

    def add(self, chunk: Chunk) -> None:
        values = np.array(chunk.samples.T, dtype=float, order="C")
        _extend(self.present, chunk.start, chunk.start + values.shape[1])
        low, high = values.min(axis=1), values.max(axis=1)
        for index in np.flatnonzero(~(np.isfinite(low) & np.isfinite(high))):
            bad = ~np.isfinite(values[index])
            values[index, bad] = np.nan
            low[index], high[index] = np.fmin.reduce(values[index]), np.fmax.reduce(values[index])
            for first, stop in runs(bad):
                _extend(self.missing[index], chunk.start + first, chunk.start + stop)
        if sum(map(len, self.missing)) > MAX_MISSING_STRETCHES:
            raise InputError(
                f"{self.stream.name} has over {MAX_MISSING_STRETCHES} stretches of missing values, "
                "too many to mark in EDF; keep it in its own format"
            )
        self.low, self.high = np.fmin(self.low, low), np.fmax(self.high, high)
        if values.shape[1] >= _FEWEST_FOR_BULK:
            self._bulks.append(
                np.sort(values[:, (_PROBES * values.shape[1]).astype(int)])[:, _BULK]
            )
        if self.whole.any():
            so_far = values[self.whole]
            self.whole[self.whole] = ~(np.abs(so_far - np.rint(so_far)) > 0).any(axis=1)

    def limits(self, bits: int) -> np.ndarray:
        """Return each channel's least and greatest value that would not flatten the rest."""
        bulks = np.reshape(self._bulks, (-1, len(self.low), 2)).swapaxes(0, 1)
        pairs = zip(self.stream.channels, bulks, strict=True)
        return np.array([_limits(channel, own, bits) for channel, own in pairs]).T

    def seconds(self, spans: list[list[int]]) -> list[Span]:
        return [(first / self.stream.rate, stop / self.stream.rate) for first, stop in spans]


def _limits(channel: Channel, bulks: np.ndarray, bits: int) -> tuple[float, float]:
    """Reach out from the chunks in which the channel is alive, so that a drifting offset stays."""
    bulks = bulks[np.isfinite(bulks).all(axis=1)]
    if channel.kind == "trigger" or not len(bulks):
        return -math.inf, math.inf
    widths, level = bulks[:, 1] - bulks[:, 0], np.quantile(bulks[:, 0], 0.5, method="lower")
    width = float(np.quantile(widths, 0.5, method="lower"))
    if channel.kind in ELECTRODE_KINDS and channel.shown_unit == "µV":
        reach = max(width, _LEAST_WIDTH_MICROVOLTS / channel.scale) * _FARTHEST_WIDTHS[bits]
    else:
        reach = (width or abs(level) or math.inf) * _FARTHEST_OTHER_WIDTHS
    alive = bulks[(widths > 0) & (widths <= reach)]
    return alive.min(initial=level) - reach, alive.max(initial=level) + reach


def _extend(spans: list[list[int]], first: int, stop: int) -> None:
    if spans and spans[-1][1] == first:
        spans[-1][1] = stop
    else:
        spans.append([first, stop])


def complement(spans: list[Span], end_s: float) -> list[Span]:
    """Return the stretches from 0 to `end_s` that no span covers."""
    result, reached = [], 0.0
    for start, stop in [*sorted(spans), (end_s, end_s)]:
        if start > reached + 1e-7:
            result.append((reached, start))
        reached = max(reached, stop)
    return result
