"""Finds a night that was interrupted, and reads what is needed to go on with it."""

import itertools
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from monitor.errors import InputError
from monitor.files.readers import reading
from monitor.files.xdf import format as xdf
from monitor.files.xdf.packets import Entry, Survey, assemble, read_entries, survey, wall_clocks
from monitor.files.xdf.reader import night_start, stored_triggers
from monitor.folders import user_folder
from monitor.lsl.earlier import EarlierStreams
from monitor.pipeline.batch import Batch
from monitor.session.choices import model_has_gone
from monitor.session.sinks import disk
from monitor.settings import Settings
from monitor.timeline.assembler import Assembler
from monitor.timeline.packets import Restart

LONGEST_OUTAGE_S = 12 * 3600.0
SAME_BOOT_S = 1.0  # the LSL and wall clocks part by less unless the computer restarted or slept
OTHER_DEVICE = "other_device"
"""The kind of log row that holds the uid or source id of a lookalike that is not the sleeper's."""


class EarlierNight:
    """A recording up to its interruption, which is to go on with `settings`.

    `lsl_now` and `now` are this computer's LSL clock and its wall clock.
    """

    def __init__(self, path: Path, settings: Settings, lsl_now: float, now: datetime) -> None:
        self.survey = found = _surveyed(path)
        if not found.header.ours:
            raise InputError("sleep-monitor did not record it")
        self._settings, self._step = settings, _clock_step(found, lsl_now, now)
        self.rows = [
            ("restart", repr(self._step)),
            ("clock", now.isoformat()),
            ("settings", settings.to_toml()),
        ]
        """The kind and text of the log rows with which the recording goes on."""
        self._log = [*found.log, *((lsl_now, *row) for row in self.rows)]
        self.clock_step = sum(map(float, self.texts("restart")))
        """How far all the night's restarts have moved the LSL clock."""
        self.triggers = tuple(stored_triggers(found.log))
        descriptions = (found.streams[id].description for id in found.senders())
        self.streams = EarlierStreams(descriptions, self.texts(OTHER_DEVICE))

    def texts(self, kind: str) -> list[str]:
        """Return the log's rows of one kind."""
        return [text for _, each, text in self._log if each == kind]

    def batches(self, assembler: Assembler) -> Iterator[Batch]:
        """Yield the past, which leaves a new `assembler` ready for what follows."""
        restart: list[Entry] = [Restart(self._step), self._settings]
        entries = itertools.chain(read_entries(self.survey), restart)
        for batch in _read_ahead(assemble(entries, assembler)):
            if (old := batch.settings) and model_has_gone(old):
                batch = replace(batch, settings=old.changed(model=self._settings.model))
            yield batch

    def start_time(self, clock_zero: float) -> datetime | None:
        """Return when the night began, given the `clock_zero` of the last of `batches`."""
        return night_start(self._log, clock_zero)


def unfinished_night() -> Path | None:
    """Return the data folder's latest idle recording, if a crash ended it in the last hours."""
    with suppress(OSError, InputError, StopIteration):
        paths = sorted(user_folder("data").glob("*.xdf"), key=os.path.getmtime, reverse=True)
        path = next(filter(_is_idle, paths))
        with path.open("rb") as file:
            file.seek(-len(xdf.END_CHUNK), os.SEEK_END)
            ended = file.read() == xdf.END_CHUNK
        if ended or time.time() - path.stat().st_mtime > LONGEST_OUTAGE_S:
            return None
        found = _surveyed(path)
        stamps = (found.streams[id].first_stamp for id in found.senders())
        if found.header.ours and any(stamp is not None for stamp in stamps):
            return path
    return None


def last_settings(path: Path) -> Settings | None:
    """Return the settings that a recording was left with."""
    with reading(path):
        texts = [text for _, kind, text in _surveyed(path).log if kind == "settings"]
        return Settings.from_toml(texts[-1]) if texts else None


def _read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Read each batch on another thread while the one before is being analysed."""
    with ThreadPoolExecutor(1, "read") as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch


def _clock_step(found: Survey, lsl_now: float, now: datetime) -> float:
    """Return how far the LSL clock has jumped against the wall clock since they were logged."""
    if not (clocks := wall_clocks(found)):
        return 0.0
    stamp, then = clocks[-1]
    outage_s = (now - then).total_seconds()
    if outage_s > LONGEST_OUTAGE_S:
        raise InputError(f"it stopped {outage_s / 3600:.0f} hours ago; start a new recording")
    step = lsl_now - stamp - outage_s
    return step if abs(step) > SAME_BOOT_S else 0.0


def _is_idle(path: Path) -> bool:
    try:
        os.close(disk.open_locked(path, new=False))
    except BlockingIOError:
        return False
    return True


def _surveyed(path: Path) -> Survey:
    """Finding a night, reading its settings and reopening it share one pass through the file."""
    state = path.stat()
    return _survey_once(path.absolute(), (state.st_ino, state.st_size, state.st_mtime_ns))


@lru_cache(maxsize=1)
def _survey_once(path: Path, _state: object) -> Survey:
    return survey(path)
