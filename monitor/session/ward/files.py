"""How a computer's beds reach its ward: a small private file each, and no socket."""

import os
import re
import socket
import time
import uuid
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from monitor.folders import user_folder
from monitor.session.ward.report import MOST_BYTES, BedReport, decode, encode

KEPT_S = 12 * 3600.0
"""How long a bed that crashed is remembered: as long as its night can be resumed."""


def beds_folder() -> Path:
    """Each computer has its own, as several may share a home folder."""
    return user_folder("cache") / "beds" / re.sub(r"[^\w-]", "_", socket.gethostname())


@dataclass(frozen=True)
class BedFile:
    """A bed's latest report, as one line that begins with its checksum.

    It is overwritten in place: Windows refuses to replace a file that a ward is reading.
    """

    folder: Path = field(default_factory=beds_folder)
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:16])

    def path(self, suffix: str = ".bed") -> Path:
        return self.folder / (self.id + suffix)

    def first_report(self, name: str, **fields: object) -> BedReport:
        now, host = time.time(), socket.gethostname()
        return BedReport(id=self.id, name=name, host=host, began=now, sent=now, **fields)  # type: ignore[arg-type]

    def write(self, report: BedReport) -> None:
        data = encode(report)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
        with os.fdopen(os.open(self.path(), flags, 0o600), "wb") as file:
            file.write(b"%08x %b\n" % (zlib.crc32(data), data))

    def read(self) -> BedReport | None:
        """Return None if it has gone, or is just being written."""
        try:
            with self.path().open("rb") as file:
                checksum, _, data = file.readline(2 * MOST_BYTES).rstrip(b"\n").partition(b" ")
        except FileNotFoundError:
            return None
        return decode(data) if checksum == b"%08x" % zlib.crc32(data) else None

    def remove(self) -> None:
        for path in self.folder.glob(f"{self.id}.*"):
            with suppress(OSError):
                path.unlink()

    def ask_to_open(self) -> None:
        """Ask the bed's window to come forward. It is all that a ward can ask of a bed."""
        self.path(".open").touch()

    def asked_to_open(self) -> bool:
        try:
            self.path(".open").unlink()
        except OSError:
            return False
        return True


def bed_files(folder: Path) -> list[BedFile]:
    """Return the beds in a folder, after removing those that are long over."""
    found = []
    for path in folder.glob("*.bed"):
        with suppress(OSError):
            file = BedFile(folder, path.stem)
            if time.time() - path.stat().st_mtime > KEPT_S:
                file.remove()
            else:
                found.append(file)
    return found
