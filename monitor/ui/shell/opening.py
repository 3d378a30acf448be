"""Builds the nights that the start page offers. These are slow, so a worker calls them."""

from collections.abc import Sequence
from pathlib import Path

from monitor.errors import InputError
from monitor.files.readers import open_recording
from monitor.files.scoring.hypnograms import find_hypnogram
from monitor.history.night import History
from monitor.session.playback import Playback
from monitor.session.session import Session
from monitor.settings import Settings
from monitor.simulator.demo import DEMO_SPEED, demo_path
from monitor.ui.night.state import Night


def file_night(path: Path, settings: Settings, *, speed: float = 1.0) -> Night:
    """Replay a file. One that this monitor recorded keeps the settings of its night."""
    recording, history = open_recording(path, settings.input), History()
    try:
        scorer = find_hypnogram(path, recording)
    except InputError as error:
        scorer = None
        history.notices.append(f"The hypnogram is left out: {error}")
    source = Playback(recording, speed=speed, linger=True)
    return Night(Session(source, recording.settings or settings, [history]), history, scorer)


def demo_night(settings: Settings) -> Night:
    """Play the simulated night, without whatever was chosen for another source's channels."""
    general = Settings().changed(order=settings.order, rules=settings.rules, sham=settings.sham)
    return file_night(demo_path(), general, speed=DEMO_SPEED)


def live_night(
    selectors: Sequence[str],
    settings: Settings,
    *,
    record: bool,
    publish: bool,
    participant: str,
    resume: Path | None = None,
) -> Night:
    """Monitor streams. A night that is taken up again keeps its own settings."""
    from monitor.session.live import LiveSource, last_settings

    settings = (resume and last_settings(resume)) or settings
    source = LiveSource(
        selectors, settings, record=resume or record, participant=participant, resume=bool(resume)
    )
    history = History()
    return Night(Session(source, settings, [history], publish=publish), history)
