"""The beds as they stand now: this computer's, and those that others publish."""

import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from monitor.errors import InputError
from monitor.lsl.beds import BedListener
from monitor.session.ward.files import KEPT_S, BedFile, bed_files, beds_folder
from monitor.session.ward.report import SILENT_S, BedReport, decode

POLL_S = 0.1
ENDED_S = 1800.0
"""How long a night that was ended stays in the ward."""
LAUNCH_S = 90.0  # eight processes that start at once on two cores need a tenth of this
_LAST_STATES = ("ended", "failed")
_OVER = (*_LAST_STATES, "silent")


@dataclass(frozen=True)
class Bed:
    report: BedReport
    """If the bed has fallen silent, its state says so, and all that was perishable has gone."""
    title: str
    """Its name, and whatever tells it from others of that name."""
    file: BedFile | None
    """None for a bed that is heard over LSL, which can only be watched."""
    quiet_s: float

    @property
    def over(self) -> bool:
        """Whether its monitor has stopped, or says nothing."""
        return self.report.state in _OVER


@dataclass(frozen=True)
class _Heard:
    report: BedReport
    at: float
    """By `time.monotonic`."""
    file: BedFile | None


class Ward:
    """Listens on threads of its own until `close`. Without `network` it does not use LSL."""

    def __init__(self, folder: Path | None = None, *, network: bool = True) -> None:
        self._folder = folder or beds_folder()
        self._lock = threading.Lock()
        self._heard: dict[str, _Heard] = {}
        self._removed: dict[str, float] = {}  # by id, when the last report of it was sent
        self._problems: dict[str, str] = {}
        self._listener: BedListener | None = None
        self._closed = threading.Event()
        self._read_files()
        jobs = (self._read_files, self._search)[: 1 + network]  # neither can hold up the other
        self._threads = [
            threading.Thread(target=self._repeat, args=[job], name="ward", daemon=True)
            for job in jobs
        ]
        for thread in self._threads:
            thread.start()

    @property
    def problems(self) -> list[str]:
        """Why some beds may not be shown."""
        remote = self._listener.problems if self._listener else []
        return [*dict(self._problems).values(), *remote]

    def beds(self) -> list[Bed]:
        """Return the beds in a steady order: this computer's first, then by computer and name."""
        with self._lock:
            heard = list(self._heard.values())
        now = time.monotonic()
        shown = [
            each
            for each in heard
            if now - each.at < (ENDED_S if each.report.state == "ended" else KEPT_S)
            and not _succeeded(each, heard, now)
        ]
        titles = _titles([each.report for each in shown])
        beds = [
            Bed(_current(each, now), titles[each.report.id], each.file, now - each.at)
            for each in shown
        ]
        return sorted(beds, key=lambda b: (not b.file, b.report.host, _by_number(b.title)))

    def remove(self, bed: Bed) -> None:
        """Stop showing a bed that is over. It comes back if it speaks again."""
        with self._lock:
            if (own := self._heard.get(bed.report.id)) is None:
                return
            now = time.monotonic()  # the nights that it took over from go with it
            gone = [own, *(old for old in self._heard.values() if _succeeded(old, [own], now))]
            for each in gone:
                self._removed[each.report.id] = self._heard.pop(each.report.id).report.sent
        for each in gone:
            if each.file:
                each.file.remove()

    def close(self) -> None:
        self._closed.set()
        for thread in self._threads:
            thread.join(SILENT_S)
        if self._listener:
            self._listener.close()

    def _repeat(self, job: Callable[[], None]) -> None:
        try:
            while not self._closed.wait(POLL_S):
                job()
        except InputError as error:
            self._problems["LSL"] = f"Other computers' beds cannot be shown: {error}"

    def _search(self) -> None:
        self._listener = self._listener or BedListener(self._take_published)
        self._listener.poll()

    def _read_files(self) -> None:
        for file in bed_files(self._folder):
            try:
                if report := file.read():
                    self._take(report, file, max(time.time() - report.sent, 0.0))
                    self._problems.pop(file.id, None)
            except (InputError, OSError) as error:
                self._problems[file.id] = f"A bed on this computer cannot be shown: {error}"

    def _take_published(self, data: bytes) -> None:
        self._take(decode(data).public(), None, 0.0)  # clocks differ, so arrival is what counts

    def _take(self, report: BedReport, file: BedFile | None, age_s: float) -> None:
        with self._lock:
            old = self._heard.get(report.id)
            if self._removed.get(report.id) == report.sent:
                return
            if old and old.file and (not file or old.report == report):
                return
            self._heard[report.id] = _Heard(report, time.monotonic() - age_s, file)


def _current(heard: _Heard, now: float) -> BedReport:
    report = heard.report
    patience_s = LAUNCH_S if report.launching else SILENT_S
    if now - heard.at <= patience_s or report.state in _LAST_STATES:
        return report
    return replace(
        report,
        state="silent",
        stage=None,
        probabilities=None,
        quality={},
        triggers="none",
        rules=(),
        alarms=tuple(replace(alarm, holds=False) for alarm in report.alarms),
        has_window=False,
    )


def _succeeded(old: _Heard, heard: list[_Heard], now: float) -> bool:
    """Whether the same bed has been resumed, or begun another night, since it was last heard."""
    was = old.report
    return _current(old, now).state in _OVER and any(
        new is not was
        and new.began > (was.began if was.state == "ended" else was.sent)
        and (new.host, new.name) == (was.host, was.name)
        and (new.device == was.device or not any(was.device))
        for new in (each.report for each in heard)
    )


def _titles(reports: list[BedReport]) -> dict[str, str]:
    """Add to a shared name the first of the computer, the sender and the id that differs."""
    by_name = defaultdict(list)
    for report in reports:
        by_name[report.name].append((report.id, (report.host, *report.device, report.id[:6])))
    titles = {}
    for name, beds in by_name.items():
        for own_id, marks in beds:
            others = [other for other_id, other in beds if other_id != own_id]
            unshared = (m for at, m in enumerate(marks) if all(m != o[at] for o in others))
            mark = next(filter(None, unshared), own_id) if others else ""
            titles[own_id] = f"{name} · {mark}" if mark else name
    return titles


def _by_number(title: str) -> str:
    """Put bed 2 before bed 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), title.casefold())
