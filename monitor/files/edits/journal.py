"""One person's edits of one night. Each is appended to their file as it is made."""

import os
from pathlib import Path

import numpy as np

from monitor.files.edits.format import Edit, Header, Line, Redo, StageEdit, Undo, decode, encode
from monitor.files.readers import reading
from monitor.sleep.stages import EPOCH_S, STAGES, UNKNOWN, stage_name

NOT_SCORED = -2
"""In `Journal.stages`, where `UNKNOWN` means that the person found the epoch unscorable."""
_CODES: dict[str | None, int] = {stage_name(code): code for code in range(UNKNOWN, len(STAGES))}


class Journal:
    """The file is the first of `places` that can be written. With none, only memory holds it."""

    def __init__(self, header: Header, places: list[Path], mode: int = 0o666) -> None:
        self.header, self.places, self._mode = header, places, mode
        self.done: list[Edit] = []
        """The edits that stand, oldest first."""
        self.undone: list[Edit] = []
        self.revision = 0
        """Goes up with each line."""
        self.path: Path | None = None
        """The file that holds every line, if one does."""
        self.problem = ""
        """Why the last line could not be written anywhere."""
        self._data = b""
        self._synced = True

    @staticmethod
    def read(path: Path) -> "Journal | None":
        """Return a file's edits, or None if it was never written to."""
        journal = Journal(Header("", 0), [path])
        if path.is_file() and not path.stat().st_size:
            return None
        journal._load(path)
        return journal if journal.header.format else None

    @property
    def scorer(self) -> str:
        return self.header.scorer

    @property
    def stage_edits(self) -> dict[int, StageEdit]:
        """The latest edit of each epoch that the person has scored."""
        latest = {
            edit.onset_s // EPOCH_S: edit for edit in self.done if isinstance(edit, StageEdit)
        }
        return {epoch: edit for epoch, edit in latest.items() if edit.stage}

    def stages(self, epochs: int = 0) -> np.ndarray:
        """Return the person's stage code for each epoch, of which there are at least `epochs`."""
        given = {epoch: _CODES[edit.stage] for epoch, edit in self.stage_edits.items()}
        codes = np.full(max(epochs, max(given, default=-1) + 1), NOT_SCORED)
        codes[list(given)] = list(given.values())
        return codes

    def continues(self, earlier: "Journal") -> bool:
        """Whether it holds every line of another copy."""
        return self._data.startswith(earlier._data)

    def add(self, line: Line) -> None:
        """Make an edit, an undo or a redo. It survives the program's death once this returns."""
        if not self._data:
            self.path = next((place for place in reversed(self.places) if place.is_file()), None)
        if self.path and self.path.is_file() and self.path.stat().st_size != len(self._data):
            self._load(self.path)  # another window has written to it, or its end is cut short
        whole = self._data or encode(self.header)
        before, self._data = self._data, whole + b"\n" * (not whole.endswith(b"\n")) + encode(line)
        self._take(line)
        current, self.path = self.path, None
        for place in self.places[self.places.index(current) if current else 0 :]:
            try:
                self._write(place, len(before) if place == current and place.exists() else 0)
                self.path, self.problem, self._synced = place, "", False
                return
            except OSError as error:
                self.problem = f"{place.parent} cannot be written ({error.strerror})"

    def sync(self) -> None:
        """Put the lines on the disk itself, against a power cut. That may take a while."""
        if self.path and not self._synced:
            self._synced = True
            with self.path.open("r+b") as file:
                os.fsync(file.fileno())

    def _write(self, place: Path, kept: int) -> None:
        """Write what follows the first `kept` bytes, which the file has already."""
        if place == self.places[-1]:  # the user's own folder, and never a recording's that has gone
            place.parent.mkdir(parents=True, exist_ok=True)
        place.touch(self._mode)
        with place.open("r+b") as file:
            if not kept and not self._data.startswith(file.read()):
                raise FileExistsError(0, f"{place.name} holds other edits")
            file.seek(kept)
            file.write(self._data[kept:])
            file.truncate()

    def _load(self, path: Path) -> None:
        with reading(path):
            header, lines, self._data = decode(path.read_bytes())
        self.header, self.path, self.done, self.undone = header or self.header, path, [], []
        for line in lines:
            self._take(line)

    def _take(self, line: Line) -> None:
        self.revision += 1
        if isinstance(line, Undo):
            self.undone += [self.done.pop()] if self.done else []
        elif isinstance(line, Redo):
            self.done += [self.undone.pop()] if self.undone else []
        elif isinstance(line, Edit):
            self.done.append(line)
            self.undone.clear()
