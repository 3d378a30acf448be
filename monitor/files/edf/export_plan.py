"""What must be known before an EDF file is written: ranges, missing stretches and the records."""

import math
import unicodedata
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from monitor.errors import InputError
from monitor.files.blocks import runs
from monitor.signals.channels import ELECTRODE_KINDS
from monitor.signals.streams import Channel, Chunk, Stream

STEP_S = 30.0
MAX_MISSING_STRETCHES = 200_000
_LONGEST_RECORD_S = 60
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


def header_text(text: str) -> str:
    """Return the printable ASCII that a header allows."""
    plain = unicodedata.normalize("NFKD", text).replace("μ", "u").replace("°", "deg")
    return "".join(c if " " <= c <= "~" else "_" for c in plain if not unicodedata.combining(c))


def short_labels(labels: list[str]) -> list[str]:
    """Cut labels to 16 characters, and keep them apart."""
    used, result = {"edf annotations", "bdf annotations"}, []
    for label in map(header_text, labels):
        name, number = label[:16].strip(), 1
        while name.lower() in used:
            number += 1
            name = f"{label[: 15 - len(str(number))]}~{number}"
        used.add(name.lower())
        result.append(name)
    return result
