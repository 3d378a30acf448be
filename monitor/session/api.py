"""The monitor as plain Python calls."""

import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.history.review import Review, review
from monitor.pipeline.recording import Recording
from monitor.pipeline.updates import Update
from monitor.session.offline import analyse
from monitor.session.playback import Playback
from monitor.session.session import Session
from monitor.session.sinks.callbacks import Buffered, Callbacks
from monitor.session.source import Sink, Source
from monitor.settings import Settings
from monitor.sleep.staging.stager import load_model
from monitor.triggers.event import TriggerEvent


def run(
    source: Any = None,
    on_update: Callable[[Update], object] | None = None,
    *,
    on_trigger: Callable[[TriggerEvent], object] | None = None,
    settings: Settings | None = None,
    streams: list[str] | None = None,
    record: str | Path | bool = True,
    publish: bool = False,
    arm: bool = False,
    speed: float = math.inf,
    duration: float | None = None,
) -> Path | None:
    """Monitor until the signal ends, `duration` seconds of it have passed, or Ctrl-C.

    `source` is a file's path, a `Recording` or an MNE `Raw`, played at `speed`. Without one, the
    LSL `streams` are monitored (by default this computer's one EEG stream) and recorded, and the
    recording's path is returned. Live callbacks run on threads of their own, so a slow one delays
    nothing else, and an error in one is raised only once the night is over and saved.
    """
    sinks: list[Sink] = [Callbacks(on_trigger=on_trigger), Callbacks(on_update)]
    feed: Source
    if source is None:
        from monitor.session.live import LiveSource

        settings = settings or Settings()
        target = record if isinstance(record, bool) else Path(record)
        feed = LiveSource(streams or [], settings, record=target, duration_s=duration)
        sinks = [Buffered(sink) for sink in sinks]
    else:
        recording = as_recording(source, settings or Settings())
        feed = Playback(recording, speed=speed, own_settings=settings is not None)
        settings = settings or recording.settings or Settings()
    session = Session(feed, settings, sinks, duration_s=duration, publish=publish, arm=arm)
    session.start()
    try:
        while not session.wait(0.1):
            pass
    except KeyboardInterrupt:
        session.stop()
        session.wait()
    if error := session.error or session.survived:
        raise error
    return feed.recording_path


def stage(source: Any, settings: Settings | None = None) -> Review:
    """Stage a whole night from a file's path, a `Recording` or an MNE `Raw`.

    Raises `InputError`, with the reason, if it holds nothing that can be staged.
    """
    recording = as_recording(source, settings or Settings())
    history = analyse(recording, settings, stage_only=True)
    if history.staging is None:
        raise InputError(history.notices[-1])
    return review(history, load_model((settings or recording.settings or Settings()).model))


def as_recording(source: Any, settings: Settings) -> Recording:
    """Open a path or an MNE `Raw`. A `Recording` is returned as it is."""
    if isinstance(source, Recording):
        return source
    if isinstance(source, str | os.PathLike):
        from monitor.files.readers import open_recording

        return open_recording(Path(source), settings.input)
    if hasattr(source, "ch_names"):
        from monitor.files.arrays import from_mne

        return from_mne(source, settings.input)
    raise InputError(
        f"a {type(source).__name__} cannot be monitored; give a path, an MNE Raw, or "
        "ArrayRecording(samples, rate)"
    )
