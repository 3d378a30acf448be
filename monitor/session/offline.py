"""Runs a stored night through the pipeline as fast as it will go."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from monitor.files.blocks import block_values, values_per_s
from monitor.history.night import FIT_INTERVAL_S, History
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.pipeline.results import Results
from monitor.session.overlap import Overlap
from monitor.session.stored import StoredNight
from monitor.signals.streams import Marker
from monitor.sleep.stages import EPOCH_S

_SPARE = 1.03  # a batch is just over a reader's block, which would else be cut very unequally

Progress = Callable[[float], object]


def analyse(
    source: Any,
    *,
    fits_every_s: float = FIT_INTERVAL_S,
    progress: Progress = lambda share: None,
    **options: Any,
) -> History:
    """Return the history of a `StoredNight`, or of what one opens, with a stage for each epoch.

    The `options` are the pipeline's.
    """
    night = source if isinstance(source, StoredNight) else StoredNight(source)
    history = History(fits_every_s)
    interval_s = 1 if night.choices.arm else EPOCH_S  # the rules need every second's answer
    options |= {"stage_interval_s": interval_s, "fits_every_s": fits_every_s}
    for results in all_results(night, **options):
        history.write(results)
        progress(history.duration_s / night.recording.duration_s)
    return history


def all_results(
    night: StoredNight, added: Sequence[Marker] = (), **options: Any
) -> Iterator[Results]:
    """Yield a night's results in large batches. `added` are further markers, in time order."""
    recording, waiting = night.recording, deque(added)
    pipeline = Pipeline(
        night.settings, start_time=recording.start_time, triggers=night.triggers, **options
    )
    block_s = _SPARE * block_values(recording.streams) / values_per_s(recording.streams)

    def push(batch: Batch) -> Iterator[Results]:
        for results in overlap.push(pipeline, batch):
            for error in results.errors:
                raise error
            yield results

    with closing(Overlap()) as overlap:
        for batch in night.batches(min(max(block_s, 5), 1800)):
            reached_s = max((chunk.end_s for chunk in batch.chunks), default=0.0)
            while waiting and waiting[0].time_s <= reached_s:
                batch = replace(batch, markers=(*batch.markers, waiting.popleft()))
            yield from push(batch)
            if pipeline.ended:
                break
        yield from push(Batch(markers=tuple(waiting)))
    yield pipeline.finish()
