"""Runs a source in the window or the terminal: what `demo`, `live` and `replay` share."""

import os
import signal
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from monitor.cli import options, terminal
from monitor.cli.messages import has_window, say
from monitor.errors import InputError
from monitor.history.night import History
from monitor.session.choices import Choices
from monitor.session.opening import Live, open_night
from monitor.session.session import Session
from monitor.session.sinks.json_lines import JsonLines
from monitor.session.sinks.sound import Sound
from monitor.session.stop_signals import stop_signals
from monitor.settings import Settings
from monitor.ui.shell.availability import window_problem

if TYPE_CHECKING:
    from monitor.ui.night.state import Night


def monitor_night(
    source: Live | Path, parameters: dict[str, Any], *, is_demo: bool = False
) -> None:
    """Monitor streams or a file until the end."""
    as_json, duration_s = parameters.get("json", False), parameters.get("duration")
    speed = options.parse_speed(parameters.get("speed", "max"))
    choices = options.choices_from(parameters)
    windowed = not (parameters.get("headless") or as_json) and has_window()
    history = History() if windowed else None
    publish, device = parameters.get("publish", False), parameters.get("sound")
    sound = None if device is None else Sound(device, parameters.get("sound_on_replay", False))
    if is_demo and windowed:
        choices = choices.for_demo(arm=not (publish or sound))
    sessions: list[Session] = []

    def begin(choices: Choices) -> Session:
        session = open_night(
            source,
            choices,
            [terminal.Messages(), *([JsonLines()] if as_json else [])],
            history=history,
            speed=speed,
            duration_s=duration_s,
            publish=publish,
            sound=sound,
        )
        sessions.append(session)
        if isinstance(source, Path) and session.source.origin == "simulated":
            say("This night is simulated.")
        return session

    checked = source if isinstance(source, Live) and parameters.get("hookup") else None
    if history is not None:
        from monitor.ui.shell.app import run_window
        from monitor.ui.shell.opening import hookup_check, shown_night

        def after_check(settings: Settings) -> "Night":
            return shown_night(begin(Choices(defaults=settings, arm=choices.arm)), history)

        if checked:
            night = hookup_check(checked, choices, after_check)
        else:
            night = shown_night(begin(choices), history)
        run_window(night, close_at_end=duration_s is not None)
    elif checked:
        raise InputError("--hookup needs the window; the terminal shows grades with --no-record")
    else:
        _run_in_terminal(begin(choices), show_status=not as_json)
    for session in sessions[-1:]:
        _sum_up(session)


def _sum_up(session: Session) -> None:
    """Say where the night is, and raise whatever went wrong with it."""
    shortfall = session.source.recorder and session.source.recorder.shortfall
    # Standard error may be the very pipe that has stopped the session from ending.
    if not (session.running and os.path.sameopenfile(1, 2)):
        if (path := session.source.recording_path) and path.exists():
            say(f'For the report, run: sleep-monitor analyze "{path}" --out FOLDER')
        if session.running:
            say(shortfall or "The last lines were not printed, as nothing was reading them.")
    if session.running:
        os._exit(1 if shortfall else 0)  # an ordinary exit would wait to flush the output
    if isinstance(session.error, BrokenPipeError):  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    elif session.error:
        raise session.error
    if problem := shortfall or session.unit_watch.fault:
        raise InputError(problem)


def open_start_page() -> bool:
    """Open the window with no source, and return whether that was possible."""
    if problem := window_problem():
        say(problem)
        return False
    from monitor.ui.shell.app import run_window

    run_window(None)
    return True


def _run_in_terminal(session: Session, *, show_status: bool) -> None:
    stop = threading.Event()
    for number in stop_signals():
        signal.signal(number, lambda *_: stop.set())
    session.start()
    try:
        terminal.follow(session, stop, show_status=show_status)
    except OSError:  # the terminal has gone, which is no reason to lose a night
        while session.source.recorded and not (stop.is_set() or session.wait(terminal.REFRESH_S)):
            pass
        session.end(terminal.PATIENCE_S)
    except BaseException:
        session.end(terminal.PATIENCE_S)
        raise
