"""Prints each update as a line of JSON."""

import sys

from monitor.pipeline.results import Results, Sink
from monitor.pipeline.updates import Updates


class JsonLines(Sink):
    """Writes to standard output."""

    def __init__(self) -> None:
        self._updates = Updates()

    def write(self, results: Results) -> None:
        if lines := [update.to_json() for update in self._updates.push(results)]:
            sys.stdout.buffer.write(b"\n".join([*lines, b""]))
            sys.stdout.buffer.flush()
