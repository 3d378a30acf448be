"""The monitor for samples that the caller already has."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike

from monitor.errors import InputError
from monitor.files.arrays import ArrayRecording
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.pipeline.processor import MakeProcessor
from monitor.pipeline.updates import Update, Updates
from monitor.settings import Settings
from monitor.signals.streams import ARM, Chunk, Marker


class Monitor:
    """Gives the updates of `run` for chunks that you push, with no threads and no LSL.

    `unit` is one unit for all channels, or one for each. `arm` arms the settings' rules, and
    `start_time` is the first sample's, for rules with clock times.
    """

    def __init__(
        self,
        rate: float,
        labels: Sequence[str],
        unit: str | Sequence[str],
        *,
        settings: Settings | None = None,
        processors: Sequence[MakeProcessor] = (),
        arm: bool = False,
        start_time: datetime | None = None,
    ) -> None:
        settings = settings or Settings()
        if (unit is None or not len(unit)) and not settings.input.unit:
            raise InputError("the unit is needed; give nV, uV, mV or V")
        unseen = np.full((1, 1 if isinstance(labels, str) else len(labels)), np.nan)
        (self._stream,) = ArrayRecording(
            unseen, rate, labels, unit, overrides=settings.input
        ).streams
        self._pipeline = Pipeline(settings, start_time=start_time, processors=processors)
        self._updates, self._position = Updates(), 0
        self.notices: list[str] = []
        """What the user should know, such as which channels are staged."""
        self._analyse(Batch((self._stream,), markers=(Marker(0.0, ARM, kind="control"),) * arm))

    def push(self, samples: ArrayLike) -> list[Update]:
        """Take the next `(n_samples, n_channels)` values, in which NaN or masked is missing."""
        if isinstance(samples, np.ma.MaskedArray):
            samples = np.ma.filled(samples.astype(float), np.nan)
        values, width = np.asarray(samples), len(self._stream.channels)
        if values.ndim == 1 and (width == 1 or not values.size):
            values = values.reshape(-1, width)
        if values.dtype.kind not in "fiu" or values.shape[1:] != (width,):
            raise InputError(
                f"samples are {values.dtype} of shape {values.shape}; they must be real numbers "
                f"of shape (n_samples, {width})"
            )
        if not len(values):
            return []
        chunk = Chunk(self._stream, self._position, np.array(values, float, order="C"))
        self._position += len(values)
        return self._analyse(Batch(chunks=(chunk,)))

    def _analyse(self, batch: Batch) -> list[Update]:
        results = self._pipeline.push(batch)
        for error in results.errors:
            raise error
        self.notices += results.notices
        return list(self._updates.push(results))
