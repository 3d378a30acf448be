"""The monitor as plain Python calls."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.history.review import Whose, choose_stages, review
from monitor.pipeline.processor import MakeProcessor
from monitor.pipeline.updates import Update
from monitor.report.result import StagedNight
from monitor.session.choices import Choices
from monitor.session.offline import analyse
from monitor.session.opening import Live, open_night
from monitor.session.sinks.callbacks import Callbacks
from monitor.session.sinks.sound import Sound
from monitor.session.stored import StoredNight
from monitor.session.unit_watch import unit_fault
from monitor.settings import Settings
from monitor.sleep.staging.model import load_model
from monitor.triggers.event import TriggerEvent


def run(
    source: Any = None,
    on_update: Callable[[Update], object] | None = None,
    *,
    on_trigger: Callable[[TriggerEvent], object] | None = None,
    settings: Settings | None = None,
    streams: list[str] | None = None,
    one_sleeper: bool = False,
    record: str | Path | bool = True,
    publish: bool = False,
    arm: bool = False,
    sound: str | None = None,
    sound_on_replay: bool = False,
    speed: float = math.inf,
    duration: float | None = None,
    processors: Sequence[MakeProcessor] = (),
) -> Path | None:
    """Monitor until the signal ends, `duration` seconds of it have passed, or Ctrl-C.

    `source` is a file's path, a `Recording` or an MNE `Raw`, played at `speed`. Without one, the
    LSL `streams` are monitored (by default this computer's one EEG stream) and recorded, and the
    recording's path is returned. Live callbacks run on threads of their own, so a slow one delays
    nothing else, and an error in one is raised only once the night is over and saved.

    Several EEG `streams` need `one_sleeper`, to say that they are one person's.

    `sound` names the device that plays a live night's cues. Others need `sound_on_replay` too.
    """
    if source is None:
        where = record if isinstance(record, bool) else Path(record)
        source = Live(streams or (), where, one_sleeper=one_sleeper)
    session = open_night(
        source,
        Choices.of(settings, arm=arm),
        [Callbacks(on_trigger=on_trigger), Callbacks(on_update)],
        speed=speed,
        duration_s=duration,
        publish=publish,
        processors=processors,
        sound=None if sound is None else Sound(sound, sound_on_replay),
    )
    session.start()
    try:
        while not session.wait(0.1):
            pass
    except KeyboardInterrupt:
        session.stop()
        session.wait()
    if error := session.error or session.survived:
        raise error
    return session.source.recording_path


def stage(source: Any, settings: Settings | None = None, *, stages: Whose = "model") -> StagedNight:
    """Stage a whole night from a file's path, a `Recording` or an MNE `Raw`.

    `stages` says whose the statistics and tables use: the `"model"`'s or the `"scorer"`'s.
    Raises `InputError`, with the reason, if it holds nothing that can be staged.
    """
    night = StoredNight(source, Choices.of(settings))
    scoring = night.scoring()
    choose_stages(scoring, stages)
    history = analyse(night, stage_only=True)
    if history.staging is None:
        raise InputError(history.notices[-1])
    if fault := unit_fault(history):
        raise InputError(fault)
    found = review(history, load_model(night.settings.model), scoring, stages)
    name = night.path.stem if night.path else night.recording.name
    return StagedNight(
        **vars(found), recording=night.recording, name=name, analyse=partial(analyse, night)
    )
