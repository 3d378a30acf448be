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
from monitor.files.xdf.packets import Survey, assemble, read_entries, survey, wall_clocks
from monitor.files.xdf.writer import Piece, XdfEncoder
from monitor.folders import user_folder
from monitor.pipeline.batch import Batch
from monitor.pipeline.results import Results, Sink
from monitor.session.awake import KeepAwake
from monitor.session.sinks import disk
from monitor.session.sinks.appender import Appender
from monitor.settings import Settings
from monitor.signals.streams import Marker
from monitor.timeline.assembler import Assembler
from monitor.timeline.packets import Packet, Restart, Samples, Suspend

LEAST_FREE_BYTES = 50_000_000
NIGHT_S = 10 * 3600.0
LONGEST_OUTAGE_S = 12 * 3600.0
CLOCK_EVERY_S = 60.0
SAME_BOOT_S = 1.0  # the LSL and wall clocks part by less unless the computer restarted or slept
_START_BYTES = 256  # the format's version lies within these


def _lsl_clock() -> float:
    from pylsl import local_clock

    return local_clock()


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
        resume: bool = False,
        lsl_clock: Callable[[], float] = _lsl_clock,
    ) -> None:
        self.next_connection = 0
        """The first connection number that the file has not used."""
        self.shortfall: str | None = None
        """After `close`, what could not be saved."""
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._notices: deque[str] = deque()
        self._failure: str | None = None
        self._earlier: Survey | None = None
        self._has_samples = False
        self._restart: tuple[Restart, Settings] | tuple[()] = ()
        self._opened, self._clock_logged = time.monotonic(), -math.inf
        self._zero: float | None = None
        self._encoder = XdfEncoder(xdf.FIRST_OWN_ID)
        self._lsl_clock, self._encoder.now = lsl_clock, lsl_clock()
        path = _choose_path(path, resume=resume)
        with ExitStack() as undo:
            try:
                if not resume and not path.parent.exists():
                    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                _check_space(path.parent)
                descriptor = disk.open_locked(path, new=not resume)
                undo.callback(os.close, descriptor)
                size = self._reopen(path, descriptor, settings, lsl_clock) if resume else 0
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
        self._add(self._encoder.log("model", model_hash))
        self._awake = KeepAwake(self._notices.append)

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

    def write_settings(self, settings: Settings) -> None:
        """Replay changes to these settings after the packets that were written before them."""
        self._add(self._encoder.log("settings", settings.to_toml()))

    def write(self, results: Results) -> None:
        if results.clock_zero is not None:
            self._zero = results.clock_zero
        self._add(self._encoder.results(results))

    def earlier_batches(self, assembler: Assembler) -> Iterator[Batch]:
        """Yield a resumed night's past, which leaves a new `assembler` ready for what follows.

        The results of these batches are not recorded again.
        """
        if self._earlier is None:
            return
        entries = itertools.chain(read_entries(self._earlier), self._restart)
        for batch in assemble(entries, assembler):
            reached = [chunk.end_s for chunk in batch.chunks]
            self._encoder.past_s = max([self._encoder.past_s, *reached])
            yield batch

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
        if not (self._has_samples or self._earlier):
            with suppress(OSError):
                self.path.unlink()
        elif reason := self._file.misplaced:
            self.shortfall = (
                f"The recording was moved or deleted, and could not be saved again as {self.path}: "
                f"{reason}"
            )
        self._awake.close()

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

    def _reopen(
        self, path: Path, descriptor: int, settings: Settings, lsl_clock: Callable[[], float]
    ) -> int:
        """Drop a torn tail, log how the LSL clock has jumped, and return the file's size."""
        try:
            found = survey(path)
            if not found.header.ours:
                raise InputError("sleep-monitor did not record it")
            clocks = wall_clocks(found)
        except InputError as error:
            raise InputError(f"cannot resume {path}: {error}") from None
        self.next_connection = max(found.senders(), default=-1) + 1
        lsl_now, now, step = lsl_clock(), datetime.now().astimezone(), 0.0
        if clocks:
            stamp, then = clocks[-1]
            outage_s = (now - then).total_seconds()
            if outage_s > LONGEST_OUTAGE_S:
                raise InputError(
                    f"cannot resume {path}: it stopped {outage_s / 3600:.0f} hours ago; "
                    "start a new recording"
                )
            step = lsl_now - stamp - outage_s
        step = step if abs(step) > SAME_BOOT_S else 0.0
        steps = step + sum(float(text) for _, kind, text in found.log if kind == "restart")
        self._encoder = encoder = XdfEncoder(max(found.highest_id + 1, xdf.FIRST_OWN_ID), steps)
        encoder.now = lsl_now
        pieces = [
            *encoder.log("restart", repr(step)),
            *encoder.log("clock", now.isoformat()),
            *encoder.log("settings", settings.to_toml()),
        ]
        added, start = (
            b"".join(data for data, _ in pieces),
            disk.read_at(descriptor, 0, _START_BYTES),
        )
        if (upgraded := xdf.upgraded_start(start)) != start:
            disk.write_at(descriptor, 0, upgraded)
        os.ftruncate(descriptor, found.whole_size)
        disk.write_at(descriptor, found.whole_size, added)
        self._earlier, self._restart = found, (Restart(step), settings)
        return found.whole_size + len(added)


def unfinished_night() -> Path | None:
    """Return the data folder's latest idle recording, if a crash ended it in the last hours."""
    with suppress(OSError, InputError, StopIteration):
        paths = sorted(user_folder("data").glob("*.xdf"), key=os.path.getmtime, reverse=True)
        path = next(filter(_is_idle, paths))
        with path.open("rb") as file:
            file.seek(-len(xdf.END_CHUNK), os.SEEK_END)
            if (
                file.read() == xdf.END_CHUNK
                or time.time() - path.stat().st_mtime > LONGEST_OUTAGE_S
            ):
                return None
        found = survey(path)
        stamps = (found.streams[id].first_stamp for id in found.senders())
        if found.header.ours and any(stamp is not None for stamp in stamps):
            return path
    return None


def _choose_path(path: str | Path | None, *, resume: bool) -> Path:
    if path is not None:
        chosen = Path(path).expanduser().absolute()
        if chosen.suffix.lower() != ".xdf":
            raise InputError(f"recordings are XDF files; end the name {chosen.name!r} with .xdf")
        return chosen
    if resume:
        if unfinished := unfinished_night():
            return unfinished
        raise InputError(f"there is no unfinished night in {user_folder('data')}; name its file")
    stem = f"night-{datetime.now():%Y-%m-%d-%H%M%S}"
    names = (
        f"{stem}-{number}.xdf" if number > 1 else f"{stem}.xdf" for number in itertools.count(1)
    )
    return next(each for name in names if not (each := user_folder("data") / name).exists())


def _is_idle(path: Path) -> bool:
    try:
        os.close(disk.open_locked(path, new=False))
    except BlockingIOError:
        return False
    return True


def _check_space(folder: Path) -> None:
    if (free := shutil.disk_usage(folder).free) < LEAST_FREE_BYTES:
        raise InputError(
            f"{folder} has only {free / 1e6:.0f} MB free; free some space or record elsewhere"
        )
