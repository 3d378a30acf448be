"""The one way to open a night, for the command line, the window and Python."""

import math
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.history.night import History
from monitor.pipeline.processor import MakeProcessor
from monitor.pipeline.results import Sink
from monitor.session.choices import Choices
from monitor.session.playback import READ_S, Playback
from monitor.session.replay import Replay
from monitor.session.session import Session
from monitor.session.sinks.callbacks import Buffered
from monitor.session.sinks.guard import CueGuard
from monitor.session.sinks.past import PastAnalysis
from monitor.session.sinks.sound import Sound, Speaker
from monitor.session.stored import StoredNight
from monitor.session.ward.files import BedFile
from monitor.timeline.assembler import Assembler

_UNPACED_CHANNEL_S = 300.0  # few channels go in longer batches, which cost less for each second


@dataclass(frozen=True)
class Live:
    """LSL streams to monitor: those named, or else this computer's one EEG stream."""

    streams: Sequence[str] = ()
    record: Path | bool = True
    """A file, True for a dated one in the data folder, or False."""
    participant: str = ""
    resume: bool = False
    """Whether to go on with `record`, or else with the night that a crash ended."""
    bed: str = ""
    """What to call the night, in the ward and in its outlets. By default, its first stream."""
    in_ward: bool = True
    """False for a hook-up check, which is not yet a night."""
    one_sleeper: bool = False
    """Whether several EEG streams are known to be one person's."""


def open_night(
    source: Any,
    choices: Choices | None = None,
    outputs: Iterable[Sink] = (),
    *,
    history: History | None = None,
    sinks: Sequence[Sink] = (),
    speed: float = math.inf,
    duration_s: float | None = None,
    publish: bool = False,
    processors: Sequence[MakeProcessor] = (),
    bed_file: BedFile | None = None,
    sound: Sound | None = None,
) -> Session:
    """Return a session, not yet started, on `Live` streams or on what a `StoredNight` opens.

    The `outputs` never get a stale cue, and never hold up a live night. With a `history`, a file
    is analysed whole in the background, and the session is a `Replay`. `sinks` get every
    result as it is, on the session's thread. A night that is live or published, or is given a
    `bed_file`, is a bed of the ward.
    """
    choices = choices or Choices()
    guarded = [CueGuard(output) for output in outputs]
    options: dict[str, Any] = {
        "duration_s": duration_s,
        "publish": publish,
        "processors": processors,
    }
    if not isinstance(source, Live):
        if sound and not (sound.on_replay and speed == 1):
            raise InputError("a file's cues sound only with --sound-on-replay and --speed 1")
        night, read_s = StoredNight(source, choices), READ_S
        if speed == math.inf and not publish:
            channels = sum(len(stream.channels) for stream in night.recording.streams)
            read_s = max(READ_S, _UNPACED_CHANNEL_S / channels)
        playback = Playback(night, speed=speed, read_s=read_s)
        if history is not None:
            session: Session = Replay(playback, history, [*sinks, *guarded], **options)
        else:
            session = Session(playback, playback.night.settings, [*sinks, *guarded], **options)
        if sound:
            session.speaker.open(sound, session.settings)
        if publish or bed_file:
            session.join_ward(bed_file or BedFile(), publish=publish)
        return session

    from monitor.session.live import LiveSource
    from monitor.session.resume import last_settings, unfinished_night

    earlier = None
    if source.resume:
        earlier = source.record if isinstance(source.record, Path) else unfinished_night()
    settings = choices.over(last_settings(earlier) if earlier else None)
    with ExitStack() as undo:
        undo.callback((speaker := Speaker()).close)
        if sound:  # first, so that a mistake in it leaves no recording behind
            speaker.open(sound, settings)
        live = LiveSource(
            source.streams,
            settings,
            record=source.record,
            participant=source.participant,
            bed=source.bed,
            resume=source.resume,
            one_sleeper=source.one_sleeper,
            duration_s=duration_s,
        )
        sinks = [*filter(None, [history]), *sinks, *map(Buffered, guarded)]
        if history is not None and live.earlier:
            past = live.earlier.batches(Assembler(settings.input))
            sinks.append(PastAnalysis(past, settings, history))
        session = Session(live, settings, sinks, speaker=speaker, **options)
        undo.pop_all()
    if source.in_ward:
        session.join_ward(bed_file or BedFile(), publish=publish)
    if choices.arm:
        session.arm()
    return session
