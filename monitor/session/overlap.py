"""Uses a second core where signal comes faster than real time."""

from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.pipeline.results import Results

_RECYCLED_BYTES = 16 << 20  # more than any one array of a batch


class Overlap:
    """Stages each batch on a worker while the caller deals with the ones on either side of it.

    The results are those of `Pipeline.push`, but each comes one call later.
    """

    def __init__(self) -> None:
        # Once glibc has freed a block, it reuses any up to that size, and does not map them afresh.
        np.empty(_RECYCLED_BYTES, np.uint8)
        self._worker = ThreadPoolExecutor(1, "stage")
        self._staged: Future[Results] | None = None

    def push(self, pipeline: Pipeline, batch: Batch, *, wait: bool = False) -> list[Results]:
        """Return the last batch's results; and this one's too, if it has no signal or on `wait`."""
        earlier, self._staged = self._staged, None
        try:
            conditioned = pipeline.condition(batch)
        finally:
            staged = [earlier.result()] if earlier else []
        if wait or not batch.chunks:
            return [pipeline.process(each) for each in (*staged, pipeline.stage(conditioned))]
        coming = self._worker.submit(pipeline.stage, conditioned)
        try:
            done = [pipeline.process(each) for each in staged]
        except BaseException:
            coming.exception()  # the pipeline must be at rest before it is restarted
            raise
        self._staged = coming
        return done

    def close(self) -> None:
        """Wait for the worker, and end it."""
        self._worker.shutdown()
