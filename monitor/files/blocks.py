"""What the readers share: checked streams, and batches cut from the blocks that they read."""

import math
from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np

from monitor.errors import InputError
from monitor.pipeline.batch import Batch
from monitor.pipeline.recording import Recording
from monitor.signals.channels import describe_channels
from monitor.signals.overrides import Overrides
from monitor.signals.streams import MAX_DURATION_S, MAX_RATE, Channel, Chunk, Stream

NO_OVERRIDES = Overrides()
PROBE_S = 10.0
BLOCK_VALUES = 1 << 19
"""The samples, over all channels, that a reader holds at once. But see `block_values`."""
_LEAST_BLOCK_S, _MOST_BLOCKS = 32, 4


def block_values(streams: Sequence[Stream]) -> int:
    """More for many channels, since the analysis has a cost for each block, however brief."""
    wanted = round(_LEAST_BLOCK_S * values_per_s(streams))
    return min(max(wanted, BLOCK_VALUES), _MOST_BLOCKS * BLOCK_VALUES)


def values_per_s(streams: Sequence[Stream]) -> float:
    """The samples in a second, over all channels."""
    return sum(stream.rate * len(stream.channels) for stream in streams)


class BlockRecording(Recording):
    """A recording that is read in large blocks, however small the batches asked for."""

    @abstractmethod
    def _blocks(self) -> Iterator[Sequence[Chunk]]:
        """Yield the chunks of one stretch of time after another."""

    def batches(self, step_s: float) -> Iterator[Batch]:
        times = [marker.time_s for marker in self.markers]
        sent = 0
        for block in self._blocks():
            for chunks in _steps(block, step_s):
                due = max(sent, bisect_left(times, max(chunk.end_s for chunk in chunks)))
                yield Batch(self.streams, chunks, self.markers[sent:due])
                sent = due
        if sent < len(times):
            yield Batch(self.streams, markers=self.markers[sent:])


def _steps(block: Sequence[Chunk], step_s: float) -> Iterator[tuple[Chunk, ...]]:
    if not block:
        return
    start_s = min(chunk.start / chunk.stream.rate for chunk in block)
    end_s = max(chunk.end_s for chunk in block)
    step_s = min(max(step_s, 1 / max(chunk.stream.rate for chunk in block)), end_s - start_s)
    steps: dict[int, list[Chunk]] = {}
    for chunk in block:
        rate, first = chunk.stream.rate, 0
        while first < len(chunk.samples):
            number = int(((chunk.start + first + 0.5) / rate - start_s) / step_s)
            edge = math.ceil((start_s + (number + 1) * step_s) * rate - 0.5) - chunk.start
            last = max(edge, first + 1)
            piece = Chunk(chunk.stream, chunk.start + first, chunk.samples[first:last])
            steps.setdefault(number, []).append(piece)
            first = last
    for number in sorted(steps):
        yield tuple(steps[number])


def describe(
    labels: Sequence[str | None],
    units: Sequence[str | None] | None,
    types: Sequence[str | None] | None,
    probe: np.ndarray,
    overrides: Overrides,
) -> tuple[Channel, ...]:
    """Describe a file's channels, with the user's corrections."""
    return describe_channels(
        labels,
        units,
        types,
        probe=probe,
        new_labels=overrides.labels,
        unit=overrides.unit,
        units_by_label=overrides.units,
        kinds_by_label=overrides.kinds,
    )


def check_size(rate: float, duration_s: float = 0.0) -> None:
    """Refuse a rate or a length that no sleep recording has."""
    if not 0 < rate <= MAX_RATE:
        raise InputError(f"its rate is {rate:g} Hz; it must be above 0 and at most {MAX_RATE:g} Hz")
    if not duration_s <= MAX_DURATION_S:
        raise InputError(
            f"it spans {duration_s / 86_400:.4g} days, and at most {MAX_DURATION_S / 86_400:g} "
            "can be read; check its times and rate, or split it"
        )
