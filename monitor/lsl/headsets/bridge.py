"""Keeps a headset's sender running for as long as a night wants it.

The sender is a process, so that a driver's crash costs a gap and not the recording. To the night it
is one more LSL sender that comes and goes.
"""

import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from monitor.errors import InputError
from monitor.lsl.headsets.boards import PREFIX, Headset, brainflow_problem, parse_headset

RETRY_S = 2.0
Notify = Callable[[str], None]

_lock = threading.Lock()
_bridges: dict[Headset, "Bridge"] = {}


class Bridge:
    """Launches the sender again whenever it ends, unless it plays a file back."""

    def __init__(self, headset: Headset, listener: Notify) -> None:
        self.headset, self.listeners = headset, [listener]
        self.process: subprocess.Popen[str] | None = None
        self._closing = threading.Event()
        threading.Thread(target=self._run, name="headset", daemon=True).start()

    def close(self) -> None:
        """Call it with `_lock` held. The sender lets go of the headset in its own time."""
        self._closing.set()
        if self.process and self.process.stdin:
            self.process.stdin.close()

    def _run(self) -> None:
        told = ""
        while (problem := self._send()) is not None:
            again = "" if self.headset.playback else ". Trying again"
            for notify in self.listeners if problem != told else ():
                notify(f"{self.headset.name}: {problem}{again}")
            told = problem
            if self.headset.playback or self._closing.wait(RETRY_S):
                return

    def _send(self) -> str | None:
        """Run the sender once. Return why it ended, or None if it was told to."""
        try:
            with _lock:
                if self._closing.is_set():
                    return None
                process = self.process = subprocess.Popen(
                    [sys.executable, "-P", "-m", f"{__package__}.sender", self.headset.selector],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    encoding="utf-8",
                    errors="replace",
                    env=os.environ | {"PYTHONIOENCODING": "utf-8"},
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        except OSError as error:
            return f"its driver could not be started ({error.strerror})"
        with process:
            last = "".join(deque(process.stderr or (), maxlen=1))
            said_why = process.wait() == 1 and last[:1].strip()  # a hang ends on an indented line
        if self._closing.is_set():
            return None
        return last.strip() if said_why else "its driver stopped"


class Headsets:
    """The headsets among a night's streams, which are connected from `start` until `close`.

    Nights that overlap share a connection, as a hook-up check and the night that follows it do.
    """

    def __init__(self, names: Iterable[str], notify: Notify) -> None:
        chosen = {name: parse_headset(name) for name in names if name.startswith(PREFIX)}
        if chosen and (problem := brainflow_problem()):
            raise InputError(problem)
        self._chosen, self._notify = chosen, notify
        self._held: list[Bridge] = []

    def stream_name(self, name: str) -> str:
        """Return what LSL calls a stream that was chosen by this name."""
        return self._chosen[name].name if name in self._chosen else name

    def start(self, earlier_source_ids: Iterable[str] = ()) -> None:
        """Connect those that were named, and those of a night that is resumed."""
        headsets = set(self._chosen.values())
        for source_id in earlier_source_ids:
            with suppress(InputError):  # any sender may call itself that
                headsets.update([parse_headset(source_id)] if source_id.startswith(PREFIX) else [])
        with _lock:
            for headset in headsets:
                if headset in _bridges:
                    _bridges[headset].listeners.append(self._notify)
                else:
                    _bridges[headset] = Bridge(headset, self._notify)
                self._held.append(_bridges[headset])

    def close(self) -> None:
        with _lock:
            while self._held:
                bridge = self._held.pop()
                bridge.listeners.remove(self._notify)
                if not bridge.listeners:
                    _bridges.pop(bridge.headset).close()
