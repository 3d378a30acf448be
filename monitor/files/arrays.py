"""Arrays in memory as recordings."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from monitor.errors import InputError
from monitor.files.blocks import (
    BLOCK_VALUES,
    NO_OVERRIDES,
    PROBE_S,
    BlockRecording,
    check_size,
    describe,
)
from monitor.files.mne_formats import MneRecording
from monitor.pipeline.recording import Recording
from monitor.signals.overrides import Overrides
from monitor.signals.streams import MAX_CHANNELS, Chunk, Marker, Stream


class ArrayRecording(BlockRecording):
    """Samples of shape `(n,)` or `(n, channels)` at `rate` Hz. NaN is a missing value.

    `unit` is one unit for all channels or one for each; without it, the unit is guessed.
    """

    def __init__(
        self,
        samples: ArrayLike,
        rate: float,
        labels: Sequence[str] | None = None,
        unit: str | Sequence[str] | None = None,
        *,
        markers: Iterable[Marker] = (),
        start_time: datetime | None = None,
        name: str = "array",
        simulated: bool = False,
        overrides: Overrides = NO_OVERRIDES,
    ) -> None:
        values = np.asarray(samples)
        values = values[:, None] if values.ndim == 1 else values
        if values.dtype.kind not in "fiu":
            raise InputError(f"samples are of type {values.dtype}; they must be real numbers")
        if values.ndim != 2 or not values.size or values.shape[1] > MAX_CHANNELS:
            raise InputError(
                f"samples have shape {values.shape}; they must be (n_samples, n_channels), with "
                f"1 to {MAX_CHANNELS} channels. Transpose an array that has a channel in each row"
            )
        count = values.shape[1]
        labels = [labels] if isinstance(labels, str) else labels
        labels = [""] * count if labels is None else list(labels)
        units = [unit] * count if unit is None or isinstance(unit, str) else list(unit)
        for what, given in (("labels", labels), ("units", units)):
            if len(given) != count:
                raise InputError(
                    f"there are {len(given)} {what} for samples of shape {values.shape}; "
                    "give one for each column"
                )
        rate = float(overrides.rate or rate)
        check_size(rate)
        self.duration_s = len(values) / rate
        check_size(rate, self.duration_s)
        channels = describe(labels, units, None, values[: int(PROBE_S * rate) + 1], overrides)
        self.name, self.start_time, self.simulated = name, start_time, simulated
        self.streams = (Stream(name, rate, channels),)
        self.markers = tuple(sorted(markers, key=lambda marker: marker.time_s))
        self._samples = values

    def _blocks(self) -> Iterator[list[Chunk]]:
        length = BLOCK_VALUES // self._samples.shape[1]
        for start in range(0, len(self._samples), length):
            samples = np.array(self._samples[start : start + length], dtype=float, order="C")
            yield [Chunk(self.streams[0], start, samples)]


def from_mne(raw: Any, overrides: Overrides = NO_OVERRIDES) -> Recording:
    """Return an MNE `Raw` as a recording, without loading or changing it."""
    return MneRecording(raw, "raw", overrides)
