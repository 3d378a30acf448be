"""Builds the nights that the start page offers. These are slow, so a worker calls them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from monitor.files.scoring.hypnograms import scoring_or_notice
from monitor.history.night import History
from monitor.session.choices import Choices
from monitor.session.opening import Live, open_night
from monitor.session.replay import Replay
from monitor.session.session import Session
from monitor.settings import Settings
from monitor.simulator.demo import DEMO_SPEED, demo_path
from monitor.ui.night.state import Night


def shown_night(session: Session, history: History) -> Night:
    """Return a session as the window sees it, with the scoring that lies beside its file."""
    if not isinstance(session, Replay):
        return Night(session, history)
    stored = session.source.night
    options = stored.choices.over().input
    night = Night(
        session, history, scoring_or_notice(stored.path, stored.recording, options, edited=False)
    )
    history.notices += [*night.unedited.notices, *night.edits.problems]
    return night


def file_night(path: Path, settings: Settings) -> Night:
    """Replay a file. One that this monitor recorded keeps the settings of its night."""
    return _replay(path, Choices(defaults=settings), speed=1.0)


def demo_night(settings: Settings) -> Night:
    """Play the simulated night, without whatever was chosen for another source's channels."""
    general = Settings().changed(order=settings.order, rules=settings.rules, sham=settings.sham)
    return _replay(demo_path(), Choices(defaults=general).for_demo(arm=True), DEMO_SPEED)


def rehearsal(path: Path, settings: Settings) -> Night:
    """Replay a file with the settings' rules armed, as a dry run."""
    changes = {"rules": settings.rules, "sham": settings.sham}
    return _replay(path, Choices(changes, settings, arm=True), DEMO_SPEED)


def _replay(path: Path, choices: Choices, speed: float) -> Night:
    history = History()
    return shown_night(open_night(path, choices, history=history, speed=speed), history)


def live_night(
    selectors: Sequence[str],
    settings: Settings,
    *,
    record: bool,
    publish: bool,
    participant: str,
    resume: Path | None = None,
    check: bool = False,
) -> Night:
    """Monitor streams. A night that is taken up again keeps its own settings."""
    # The start page has asked whose they are.
    live = Live(selectors, resume or record, participant, bool(resume), one_sleeper=True)

    def begin(settings: Settings) -> Night:
        history = History()
        session = open_night(live, Choices(defaults=settings), history=history, publish=publish)
        return Night(session, history)

    return hookup_check(live, Choices(defaults=settings), begin) if check else begin(settings)


def hookup_check(live: Live, choices: Choices, begin: Callable[[Settings], Night]) -> Night:
    """Look at streams with nothing recorded, sent or armed. `begin` opens the night itself."""
    history, unrecorded = History(), replace(live, record=False, in_ward=False)
    session = open_night(unrecorded, replace(choices, arm=False), history=history)
    return Night(session, history, begin=begin)


def checked_night(check: Night) -> Night:
    """Open the night that follows a hook-up check, with the settings that the check ended with."""
    assert check.begin
    night = check.begin(check.session.settings)
    night.checked = True
    return night
