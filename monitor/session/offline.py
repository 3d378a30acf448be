"""Runs a stored night through the pipeline as fast as it will go."""

from collections.abc import Callable

from monitor.history.night import FIT_INTERVAL_S, History
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.pipeline.recording import Recording
from monitor.settings import Settings
from monitor.signals.streams import ARM, Marker
from monitor.sleep.stages import EPOCH_S

BATCH_VALUES = 500_000

Progress = Callable[[float], object]


def analyse(
    recording: Recording,
    settings: Settings | None = None,
    *,
    fits_every_s: float = FIT_INTERVAL_S,
    stage_only: bool = False,
    progress: Progress = lambda share: None,
) -> History:
    """Return a recording's history, with a stage for each epoch.

    Given `settings`, their rules are armed from the start. Without, a night that this monitor
    recorded goes as it went live.
    """
    chosen = settings or recording.settings or Settings()
    armed = any(marker.kind == "control" for marker in recording.markers)
    cueing = not stage_only and (bool(settings.rules) if settings else armed)
    pipeline = Pipeline(
        chosen,
        stage_interval_s=1 if cueing else EPOCH_S,
        start_time=recording.start_time,
        stage_only=stage_only,
    )
    history = History(fits_every_s)
    history.notices += recording.notices
    if settings and cueing:
        history.write(pipeline.push(Batch(markers=(Marker(0.0, ARM, kind="control"),))))
    values_per_s = sum(stream.rate * len(stream.channels) for stream in recording.streams)
    for batch in recording.batches(min(max(BATCH_VALUES / values_per_s, 5), 1800)):
        history.write(pipeline.push(batch.without_controls() if settings else batch))
        progress(history.duration_s / recording.duration_s)
    history.write(pipeline.finish())
    return history
