"""Runs a source in the window or the terminal: what `demo`, `live` and `replay` share."""

import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from monitor.cli import options, terminal
from monitor.cli.messages import say
from monitor.errors import InputError
from monitor.history.night import History
from monitor.session.playback import Playback
from monitor.session.session import Session
from monitor.session.sinks.callbacks import Buffered
from monitor.session.source import Sink, Source
from monitor.settings import Settings
from monitor.sleep.stages import Hypnogram
from monitor.ui.shell.availability import window_problem

STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")  # whichever this platform has


def monitor_source(
    make_source: Callable[[bool], Source],
    settings: Settings,
    parameters: dict[str, Any],
    find_scorer: Callable[[], Hypnogram | None] = lambda: None,
) -> None:
    """Monitor until the end. `make_source` is told whether there is a window."""
    as_json, duration_s = parameters.get("json", False), parameters.get("duration")
    windowed = not (parameters.get("headless") or as_json) and _has_window()
    source = make_source(windowed)
    outputs: list[Sink] = [terminal.Messages(), *([terminal.JsonLines()] if as_json else [])]
    if not isinstance(source, Playback):
        outputs = [Buffered(output) for output in outputs]
    history = History() if windowed else None
    session = Session(
        source,
        settings,
        [history, *outputs] if history else outputs,
        duration_s=duration_s,
        publish=parameters.get("publish", False),
        arm=parameters.get("arm", False),
    )
    if windowed:
        from monitor.ui.shell.app import run_window

        run_window(session, history, scorer=find_scorer(), close_at_end=duration_s is not None)
    else:
        _run_in_terminal(session, show_status=not as_json)
    if (path := source.recording_path) and path.exists():
        say(f'For the report, run: sleep-monitor analyze "{path}" --out FOLDER')
    if isinstance(session.error, BrokenPipeError):  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    elif session.error:
        raise session.error


def monitor_file(path: Path, parameters: dict[str, Any]) -> None:
    """Replay a file. One that this monitor recorded keeps its settings, unless others are given."""
    from monitor.files.readers import open_recording

    speed = options.parse_speed(parameters["speed"])
    recording = open_recording(path, options.settings_from(parameters).input)
    own_settings = options.settings_given(parameters) or parameters.get("arm", False)
    if recording.simulated:
        say("This night is simulated.")

    def playback(windowed: bool) -> Playback:
        return Playback(recording, speed=speed, linger=windowed, own_settings=own_settings)

    def find_scorer() -> Hypnogram | None:
        from monitor.files.scoring.hypnograms import find_hypnogram

        try:
            return find_hypnogram(path, recording)
        except InputError as error:
            say(f"The hypnogram is left out: {error}")
            return None

    settings = options.settings_from(parameters, recording.settings)
    monitor_source(playback, settings, parameters, find_scorer)


def open_start_page() -> bool:
    """Open the window with no source, and return whether that was possible."""
    if problem := window_problem():
        say(problem)
        return False
    from monitor.ui.shell.app import run_window

    run_window(None, None)
    return True


def _has_window() -> bool:
    if problem := window_problem():
        say(f"{problem}. Carrying on in the terminal.")
    return not problem


def _run_in_terminal(session: Session, *, show_status: bool) -> None:
    for name in STOP_SIGNALS:
        number = getattr(signal, name, None)
        if number and not (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):
            signal.signal(number, lambda *_: session.stop())
    session.start()
    try:
        terminal.follow(session, show_status=show_status)
    except OSError:  # the terminal has gone, which is no reason to lose a night
        while session.source.recorded and not session.wait(terminal.REFRESH_S):
            pass
    finally:
        session.stop()
        session.wait()
