"""Starts beds and wards as processes of their own, so that none can take another down."""

import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from monitor.session.ward.files import BedFile


class BedPlan(msgspec.Struct, frozen=True):
    """What a bed's process is to monitor."""

    name: str
    streams: tuple[str, ...] = ()
    participant: str = ""
    record: bool = True
    publish: bool = False
    resume: str = ""
    """A recording to go on with."""
    settings: str = ""
    """As TOML."""


def start_bed(plan: BedPlan, file: BedFile | None = None) -> subprocess.Popen:
    """Start a night whose window is minimised. It is in this computer's ward at once."""
    file = file or BedFile()
    file.write(file.first_report(plan.name, participant=plan.participant, launching=True))
    # Other users can read a command line, so the plan goes through standard input.
    with tempfile.TemporaryFile() as given, file.path(".log").open("wb") as log:
        given.write(msgspec.json.encode(plan))
        given.seek(0)
        arguments = ["monitor.ui.ward.bed", str(file.path())]
        return _detached(arguments, partial(_note_exit, file), stdin=given, stderr=log)


def start_ward() -> subprocess.Popen:
    quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return _detached(["monitor", "ward"], lambda: None, **quiet)


def given_plan() -> tuple[BedPlan, BedFile]:
    """Return what `start_bed` gave this process."""
    path = Path(sys.argv[1])
    plan = msgspec.json.decode(sys.stdin.buffer.read(), type=BedPlan)
    return plan, BedFile(path.parent, path.stem)


def _note_exit(file: BedFile) -> None:
    """Let the ward wait no longer for a bed that has exited without a word."""
    with suppress(OSError):
        if (report := file.read()) and report.launching:
            file.write(msgspec.structs.replace(report, launching=False))


def _detached(
    arguments: Sequence[str], at_exit: Callable[[], None], **streams: Any
) -> subprocess.Popen:
    """Run a module out of reach of this process's terminal, and of its Ctrl-C."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", *arguments],
        stdout=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
        **streams,
    )

    def wait() -> None:
        process.wait()
        at_exit()

    threading.Thread(target=wait, name="child", daemon=True).start()
    return process
