"""Records a live night as XDF, and takes one up again after a crash."""

import itertools
import math
import os
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

from monitor.errors import InputError
from monitor.files.xdf import format as xdf
from monitor.files.xdf.writer import Piece, XdfEncoder
from monitor.folders import user_folder
from monitor.lsl import library
from monitor.pipeline.results import Results, Sink
from monitor.session.naming import dated_stem
from monitor.session.resume import OTHER_DEVICE, EarlierNight, unfinished_night
from monitor.session.sinks import disk
from monitor.session.sinks.appender import Appender
from monitor.settings import Settings
from monitor.signals.streams import Marker
from monitor.timeline.packets import Packet, Samples, Suspend

LEAST_FREE_BYTES = 50_000_000
NIGHT_S = 10 * 3600.0
CLOCK_EVERY_S = 60.0
BED = "bed"
"""The kind of log row that holds the name that the bed was given."""
_START_BYTES = 256  # the format's version lies within these


class Recorder(Sink):
    """Any thread may write. Once it is open nothing blocks or raises: faults show in `alarm`.

    With `resume`, `path` is a recording to go on with, or None for the `unfinished_night`.
    """

    def __init__(
        self,
        path: str | Path | None,
        settings: Settings,
        *,
        model_hash: str,
        participant: str = "",
        bed: str = "",
        resume: bool = False,
        lsl_clock: Callable[[], float] = library.lsl_clock,
    ) -> None:
        self.next_connection = 0
        """The first connection number that the file has not used."""
        self.earlier: EarlierNight | None = None
        """The past of a resumed night."""
        self.shortfall: str | None = None
        """After `close`, what could not be saved."""
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._notices: deque[str] = deque()
        self._failure: str | None = None
        self._has_samples = False
        self._opened, self._clock_logged = time.monotonic(), -math.inf
        self._zero: float | None = None
        self._encoder = XdfEncoder(xdf.FIRST_OWN_ID)
        self._lsl_clock, self._encoder.now = lsl_clock, lsl_clock()
        dated = path is None and not resume
        path = _choose_path(path, dated_stem(bed, participant), resume=resume)
        with ExitStack() as undo:
            try:
                if not resume and not path.parent.exists():
                    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                _check_space(path.parent)
                if dated:
                    path, descriptor = _open_numbered(path)
                else:
                    descriptor = disk.open_locked(path, new=not resume)
                undo.callback(os.close, descriptor)
                size = self._reopen(path, descriptor, settings) if resume else 0
            except FileExistsError:
                raise InputError(
                    f"{path} exists, and recordings are never overwritten; choose another name"
                ) from None
            except OSError as error:
                raise InputError(
                    f"cannot record to {path} ({error.strerror}); choose another file"
                ) from None
            undo.pop_all()
        self._file = Appender(path, descriptor, size, xdf.BOUNDARY_CHUNK, self._notices.append)
        if not resume:
            self._file.add([(xdf.file_start(participant, model_hash), True)])
            self.write_settings(settings)
            if bed:
                self._add(self._encoder.log(BED, bed))
        self._add(self._encoder.log("model", model_hash))

    @property
    def path(self) -> Path:
        return self._file.path

    @property
    def alarm(self) -> str | None:
        """What is wrong with the recording, if anything."""
        file = self._file
        if self.shortfall:
            return self.shortfall
        if fault := file.fault:
            fate = "is being lost" if file.lost_bytes else "waits in memory"
            return f"Cannot write the recording: {fault}. The signal {fate}; free or fix the disk."
        if file.misplaced:
            return (
                f"The recording was moved or deleted, and cannot be saved again: {file.misplaced}."
            )
        if file.lost_bytes:
            return f"The recording lacks {file.lost_bytes / 1e6:.1f} MB that the disk did not take."
        remaining_s = max(NIGHT_S - (time.monotonic() - self._opened), 3600)
        needed = LEAST_FREE_BYTES + self._encoder.byte_rate * remaining_s
        if file.free_bytes is not None and file.free_bytes < needed and not self._closed.is_set():
            return (
                f"The disk has {file.free_bytes / 1e6:,.0f} MB free and the night may need "
                f"{needed / 1e6:,.0f} MB; free some space."
            )
        return self._failure

    def take_notices(self) -> tuple[str, ...]:
        """Return what the user should be told, once."""
        return tuple(self._notices.popleft() for _ in range(len(self._notices)))

    def write_packets(self, packets: Iterable[Packet]) -> None:
        for packet in packets:
            self._add(self._packet_pieces(packet))

    def write_marker(self, marker: Marker) -> None:
        """Keep a note or control, which is on the timeline already."""
        stamp = None if self._zero is None else self._zero + marker.time_s
        self._add(self._encoder.log(marker.kind, marker.text, marker.time_s, stamp))
        if marker.kind != "control":  # the triggers' own events show those
            self._add(self._encoder.marker(marker.text, stamp))

    def write_shifts(self, shifts: Mapping[int, float]) -> None:
        """Keep what the timeline adds to each connection's stamps, for other programs."""
        self._add(self._encoder.align(shifts))

    def write_other_device(self, identifier: str) -> None:
        """Keep a lookalike's uid or source id, so that it is not taken after a crash either."""
        self._add(self._encoder.log(OTHER_DEVICE, identifier))

    def write_settings(self, settings: Settings) -> None:
        """Replay changes to these settings after the packets that were written before them."""
        self._add(self._encoder.log("settings", settings.to_toml()))

    def write(self, results: Results) -> None:
        if results.clock_zero is not None:
            self._zero = results.clock_zero
        if not results.source.past:  # those were recorded on the night
            self._add(self._encoder.results(results))

    @property
    def empty(self) -> bool:
        return not (self._has_samples or self.earlier)

    def close(self) -> None:
        """Save everything. The file is removed if no sample ever arrived."""
        with self._lock:
            if self._closed.is_set():
                return
            self._closed.set()
            self._file.add(self._encoder.end())
            if self._has_samples:  # a night that was resumed in vain can be resumed again
                self._file.add([(xdf.END_CHUNK, True)])
        self._file.close()
        if missing := self._file.unwritten_bytes:
            self.shortfall = (
                f"The recording lacks {max(missing / 1e6, 0.1):.1f} MB that the disk did not take; "
                f"the rest is in {self.path}"
            )
        if self.empty:
            with suppress(OSError):
                self.path.unlink()
        elif reason := self._file.misplaced:
            self.shortfall = (
                f"The recording was moved or deleted, and could not be saved again as {self.path}: "
                f"{reason}"
            )

    def _add(self, pieces: Iterator[Piece]) -> None:
        """Encode and queue. `pieces` is lazy, so all its work is done here, under the lock."""
        with self._lock:
            try:
                if not self._closed.is_set():
                    self._file.add(pieces)
            except Exception as error:
                self._failure = f"Something could not be recorded ({error})."

    def _packet_pieces(self, packet: Packet) -> Iterator[Piece]:
        yield from self._encoder.packet(packet)
        if isinstance(packet, Samples) and len(packet.stamps):
            self._has_samples = True
            if packet.arrival is not None and time.monotonic() - self._clock_logged > CLOCK_EVERY_S:
                yield from self._clock_row()
        elif isinstance(packet, Suspend):  # a restart is measured from the last such row
            yield from self._clock_row(self._lsl_clock())

    def _clock_row(self, stamp: float | None = None) -> Iterator[Piece]:
        self._clock_logged = time.monotonic()
        return self._encoder.log("clock", datetime.now().astimezone().isoformat(), stamp=stamp)

    def _reopen(self, path: Path, descriptor: int, settings: Settings) -> int:
        """Drop a torn tail, log the restart, and return the file's size."""
        lsl_now, now = self._lsl_clock(), datetime.now().astimezone()
        try:
            self.earlier = earlier = EarlierNight(path, settings, lsl_now, now)
        except InputError as error:
            raise InputError(f"cannot resume {path}: {error}") from None
        found = earlier.survey
        self.next_connection = max(found.senders(), default=-1) + 1
        self._encoder = XdfEncoder(max(found.highest_id + 1, xdf.FIRST_OWN_ID), earlier.clock_step)
        self._encoder.now = lsl_now
        added = b"".join(data for row in earlier.rows for data, _ in self._encoder.log(*row))
        start = disk.read_at(descriptor, 0, _START_BYTES)
        if (upgraded := xdf.upgraded_start(start)) != start:
            disk.write_at(descriptor, 0, upgraded)
        os.ftruncate(descriptor, found.whole_size)
        disk.write_at(descriptor, found.whole_size, added)
        return found.whole_size + len(added)


def _choose_path(path: str | Path | None, stem: str, *, resume: bool) -> Path:
    if path is not None:
        chosen = Path(path).expanduser().absolute()
        if chosen.suffix.lower() != ".xdf":
            raise InputError(f"recordings are XDF files; end the name {chosen.name!r} with .xdf")
        return chosen
    if resume:
        if unfinished := unfinished_night():
            return unfinished
        raise InputError(f"there is no unfinished night in {user_folder('data')}; name its file")
    return user_folder("data") / f"{stem}.xdf"


def _open_numbered(first: Path) -> tuple[Path, int]:
    """Take the first free name. Other beds may be asking for it in the same second."""
    path, numbers = first, itertools.count(2)
    while True:
        try:
            return path, disk.open_locked(path, new=True)
        except FileExistsError:
            path = first.with_stem(f"{first.stem}-{next(numbers)}")


def _check_space(folder: Path) -> None:
    if (free := shutil.disk_usage(folder).free) < LEAST_FREE_BYTES:
        raise InputError(
            f"{folder} has only {free / 1e6:.0f} MB free; free some space or record elsewhere"
        )
