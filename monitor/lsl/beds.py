"""Carries beds' reports between computers. An outlet only sends, so a ward can only watch."""

import threading
import time
from collections.abc import Callable

from monitor.errors import InputError
from monitor.lsl.discovery import RESULT_ID, Discovery, FoundStream
from monitor.lsl.library import load_lsl
from monitor.lsl.outlets import FLUSH_S, open_outlet

CONTENT = "SleepBed"
MOST_BEDS = 64  # each takes a few threads, and more would not fit a screen
_PULL_S = 0.25
_CONNECT_S = 3.0
_RECONNECT_S = 5.0  # a broken connection may give no error


class BedOutlet:
    """A bed's one outlet for wards."""

    def __init__(self, bed_id: str) -> None:
        self._outlet = open_outlet(
            f"sleep-monitor bed {bed_id}",
            CONTENT,
            [{"label": "report", "type": "JSON"}],
            source_id=f"{RESULT_ID}bed/{bed_id}",
            value_format="string",
            result=True,
        )

    def send(self, data: bytes) -> None:
        self._outlet.push_sample([data.decode()])

    def close(self) -> None:
        if self._outlet.have_consumers():
            time.sleep(FLUSH_S)
        self._outlet = None


class BedListener:
    """Gives `take` the newest report of each published bed, on a thread for each.

    `take` raises `InputError` for a report that it cannot read.
    """

    def __init__(self, take: Callable[[bytes], None]) -> None:
        self._take = take
        self._discovery = Discovery(results=True, where=f"type='{CONTENT}'")
        self._threads: dict[str, threading.Thread] = {}
        self._heard: set[str] = set()
        self._problems: dict[str, str] = {}
        self._closed = threading.Event()
        self.problems: list[str] = []
        """Why some of the beds that are published are not being heard."""

    def poll(self) -> None:
        """Connect to the beds that have appeared, or come back."""
        self._threads = {uid: each for uid, each in self._threads.items() if each.is_alive()}
        found = [stream for stream in self._discovery.streams() if stream.format == "string"]
        for stream in found[:MOST_BEDS]:
            if stream.uid not in self._threads:
                thread = threading.Thread(target=self._run, args=[stream], name="bed", daemon=True)
                self._threads[stream.uid] = thread
                thread.start()
        problems = {
            f"A bed on {stream.host} cannot be shown: {problem}"
            for stream in found
            if (problem := self._problems.get(stream.uid))
        }
        if len(found) > MOST_BEDS:
            problems.add(f"{len(found)} beds are published, and only {MOST_BEDS} are shown")
        self.problems = sorted(problems)

    def close(self) -> None:
        self._closed.set()
        for thread in self._threads.values():
            thread.join()
        self._discovery.close()

    def _run(self, stream: FoundStream) -> None:
        try:
            self._listen(stream)
        except RuntimeError:  # lost, or timed out
            if stream.uid not in self._heard:
                self._problems[stream.uid] = "it does not answer; check its firewall"
            self._closed.wait(1.0)

    def _listen(self, stream: FoundStream) -> None:
        inlet = load_lsl().StreamInlet(stream.info, max_buflen=1, recover=False, as_numpy=True)
        inlet.info(_CONNECT_S)  # or a pull would hang if the bed died now
        inlet.open_stream(_CONNECT_S)
        heard_at = time.monotonic()
        while not self._closed.is_set() and time.monotonic() - heard_at < _RECONNECT_S:
            rows, stamps = inlet.pull_chunk(_PULL_S, min_samples=1)
            if len(stamps):
                heard_at = time.monotonic()
                self._heard.add(stream.uid)
                try:
                    self._take(bytes(rows[-1][0]))
                    self._problems.pop(stream.uid, None)
                except InputError as error:
                    self._problems[stream.uid] = str(error)
