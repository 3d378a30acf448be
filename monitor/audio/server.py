"""Notices when Linux's sound server moves our stream, as it does when earphones are unplugged."""

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress

from monitor.errors import InputError

_PATIENCE_S = 5.0


class ServerWatch:
    """Calls `moved`, from a thread of its own, once this process plays through another sink."""

    def __init__(self, device: str, moved: Callable[[], None]) -> None:
        self._moved, self._closed = moved, False
        self._pactl = shutil.which("pactl") or ""
        self._environment = os.environ | {"LC_ALL": "C"}
        self._streams = self._own_streams()
        if not self._streams:
            raise InputError(
                f"the sound device {device!r} may stand for any other, and pactl cannot say which; "
                "choose an ALSA device by its own name, or install pulseaudio-utils"
            )
        self._events = subprocess.Popen(
            [self._pactl, "subscribe"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=self._environment,
            start_new_session=True,  # Ctrl-C is for the monitor
        )
        self._thread = threading.Thread(target=self._watch, name="sound server", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed = True
        self._events.terminate()
        self._thread.join()

    def _watch(self) -> None:
        # The newest is the one just opened. After an underrun, its client opens another.
        _, client, sink, port = max(self._streams)
        with self._events as events:
            for line in events.stdout or ():
                if line == f"Event 'remove' on sink #{sink}\n":
                    break
                if " on sink" in line and any(
                    stream[1] == client and stream[2:] != (sink, port)
                    for stream in self._own_streams()
                ):
                    break
            if not self._closed:
                self._moved()
            events.terminate()

    def _own_streams(self) -> list[tuple[int, str, int, str]]:
        """Each one's number, its client, its sink, and that sink's port: a jack or a speaker."""
        ports = {
            number: "".join(re.findall(r"Active Port: (.*)", about))
            for number, about in self._list("sinks").items()
        }
        return [
            (number, client, int(sink), ports.get(int(sink), ""))
            for number, about in self._list("sink-inputs").items()
            if f'application.process.id = "{os.getpid()}"' in about
            for client, sink in re.findall(r"Client: (\S+)\s+Sink: (\d+)", about)
        ]

    def _list(self, kind: str) -> dict[int, str]:
        text = ""
        with suppress(OSError, subprocess.TimeoutExpired):
            text = subprocess.run(
                [self._pactl, "list", kind],
                capture_output=True,
                text=True,
                errors="replace",
                env=self._environment,
                timeout=_PATIENCE_S,
            ).stdout
        parts = re.split(r"^Sink (?:Input )?#(\d+)", text, flags=re.MULTILINE)
        return dict(zip(map(int, parts[1::2]), parts[2::2], strict=True))
