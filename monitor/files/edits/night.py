"""Finds a night's edits files, and lays them over its scoring."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Protocol

import numpy as np

from monitor.errors import InputError
from monitor.files.edits.format import FORMAT, VERSION, Header, Line, MarkerEdit
from monitor.files.edits.journal import NOT_SCORED, Journal
from monitor.files.skips import CHANNEL_SIGN
from monitor.folders import user_folder
from monitor.signals.streams import Marker
from monitor.simulator.demo import demo_path
from monitor.sleep.scoring import Scoring, Span
from monitor.sleep.stages import UNKNOWN, Hypnogram
from monitor.sleep.vocabulary import is_artefact

SUFFIX = ".edits.jsonl"
MOST_NAME_LETTERS = 40
SAME_START_S = 60.0  # a live night's start, as it was seen and as its file gives it, differ by less
_RESERVED_NAMES = ("model", "scorer", "corrected")  # what the tables say in place of a name


class Dated(Protocol):
    """A recording, or a live source, which learns its start when the first sample comes."""

    start_time: datetime | None


class NightEdits:
    """The notes made while monitoring, and each scorer's edits, of which one's are in use.

    `path` is the recording's, or None if it has no file. `hypnogram` is the option of that name:
    if it names an edits file, that is used, and else the scorer who has staged the most epochs.
    """

    def __init__(self, path: Path | None, night: Dated, hypnogram: str | None = None) -> None:
        self._path, self._night = path and path.absolute(), night
        self._journals: dict[str, Journal] = {}
        self._problems: dict[str, str] = {}
        self.chosen: Journal | None = None
        self.find()
        self._is_default = not is_edits_file(hypnogram)
        if hypnogram and not self._is_default:
            journal = self.read(Path(hypnogram))
            self._keep(_key(journal.scorer), journal)
            self.chosen = journal if journal.scorer else None
        elif self.scorers:
            self.chosen = max(self.scorers, key=lambda each: len(each.stage_edits))

    @property
    def scorers(self) -> list[Journal]:
        """Each scorer's edits, by name."""
        return [each for key, each in sorted(self._journals.items()) if key and each.revision]

    @property
    def in_use(self) -> list[Journal]:
        """The notes, and then the chosen scorer's edits."""
        return [each for each in (self._journals.get(""), self.chosen) if each and each.revision]

    @property
    def revision(self) -> tuple:
        """Differs whenever `apply`'s answer may."""
        return tuple((each.scorer, each.revision) for each in self.in_use)

    @property
    def problems(self) -> list[str]:
        """A line for each file that cannot be used."""
        return [f"Edits are left out: {problem}." for problem in self._problems.values()]

    @property
    def unsaved(self) -> bool:
        """Whether there are edits that only memory holds."""
        return any(journal.done and not journal.path for journal in self.in_use)

    @property
    def whereabouts(self) -> tuple[str, bool]:
        """Say where the edits are kept, and whether that is as the user would expect."""
        for journal in reversed(self.in_use):
            if not journal.places:
                return "The night has no file, so only its report can keep the edits.", False
            if not journal.path:
                return f"The edits are NOT saved: {journal.problem}.", False
            if len(journal.places) > 1 and journal.path == journal.places[-1]:
                cause = "The recording's folder could not be written"
                return f"{cause}, so the edits are in {journal.path}", False
        saved = [journal.path for journal in self.in_use if journal.path]
        return (f"Saved in {saved[-1].name}" if saved else ""), True

    def find(self) -> None:
        """Take in the files that have appeared. Of two copies, the longer has the later edits."""
        pattern = re.escape(self._path.name if self._path else "") + r"(?:\.([^.]+))?"
        files = [file for place in self._places("") for file in place.parent.glob(f"*{SUFFIX}")]
        busy = {key for key, journal in self._journals.items() if journal in self.in_use}
        self._problems = {}
        copies: dict[str, Journal] = {}
        for file in sorted(filter(Path.is_file, files), key=lambda file: file.stat().st_size):
            found = re.fullmatch(pattern, file.name.removesuffix(SUFFIX))
            if not found or (key := _key(found[1] or "")) in busy:
                continue
            try:
                if journal := Journal.read(file):
                    self._check_night(journal)
                    self._keep(key, journal)
                    if not journal.continues(shorter := copies.setdefault(key, journal)):
                        raise InputError(f"{shorter.path} has others than {file}, which is used")
            except InputError as error:
                self._problems[key] = str(error)

    def read(self, path: Path) -> Journal:
        """Read an edits file from anywhere."""
        if not (journal := Journal.read(path)):
            raise InputError(f"{path} holds no edits")
        self._check_night(journal)
        return journal

    def choose(self, scorer: str) -> None:
        """Use this person's edits from now on."""
        scorer = "".join(filter(str.isprintable, " ".join(scorer.split())))
        if not _key(scorer) or len(scorer) > MOST_NAME_LETTERS:
            raise InputError(f"give a name of 1 to {MOST_NAME_LETTERS} letters or digits")
        if _key(scorer) in _RESERVED_NAMES:
            raise InputError(f"{scorer!r} would be mistaken in the tables; give your own name")
        self.chosen, self._is_default = self._journal(scorer), False

    def add(self, line: Line) -> None:
        """Make an edit, an undo or a redo, as the chosen scorer."""
        assert self.chosen is not None
        self._add(self.chosen, line)

    def add_note(self, marker: Marker) -> None:
        """Keep a marker that belongs to the night, whoever scores it."""
        self._add(notes := self._journal(""), MarkerEdit(added=(marker,)))
        with suppress(OSError):
            notes.sync()

    def sync(self) -> None:
        """Put the edits on the disk itself."""
        for journal in self.in_use:
            journal.sync()

    def marker_changes(self) -> tuple[tuple[Marker, ...], tuple[Marker, ...]]:
        """Return the markers that the edits add, and those that they remove."""
        added: list[Marker] = []
        removed: list[Marker] = []
        for edit in (edit for journal in self.in_use for edit in journal.done):
            if isinstance(edit, MarkerEdit):
                removed += edit.removed
                added = [each for each in added if each not in edit.removed] + list(edit.added)
        return tuple(added), tuple(removed)

    def apply(self, scoring: Scoring, recorded: Iterable[Marker]) -> Scoring:
        """Return a scoring with the edits in use. `recorded` are the recording's own markers."""
        notices = [*self.problems, *scoring.notices]
        if self._is_default and self.chosen:
            notices += [
                f"{other.scorer}'s edits are not used: {self.chosen.scorer} has scored as much or "
                f"more; to use them, give --hypnogram {other.path}"
                for other in self.scorers
                if other is not self.chosen
            ]
        added, removed = self.marker_changes()
        scoring = replace(scoring, added=added, removed=removed, notices=tuple(notices))
        if self._problems and not self.chosen:
            scoring = replace(scoring, unreadable=True)
        scoring = replace(scoring, artefacts=tuple(_artefacts(scoring.with_markers(recorded))))
        return _with_stages(scoring, self.chosen) if self.chosen else scoring

    def _add(self, journal: Journal, line: Line) -> None:
        if not journal.revision:
            journal.header.recording_start = self._night.start_time
        journal.add(line)

    def _keep(self, key: str, journal: Journal) -> None:
        usual = self._places(key)
        journal.places = usual if journal.path in usual else [*journal.places, *usual[-1:]]
        self._journals[key] = journal

    def _journal(self, scorer: str) -> Journal:
        self.find()
        if (key := _key(scorer)) in self._problems and key not in self._journals:
            raise InputError(self._problems[key])
        if key not in self._journals:
            # Whoever may not read the recording may not read the notes on it.
            mode = self._path.stat().st_mode & 0o666 if self._path and self._path.exists() else 0
            header = Header(FORMAT, VERSION, scorer)
            self._journals[key] = Journal(header, self._places(key), mode | 0o600)
        return self._journals[key]

    def _places(self, key: str) -> list[Path]:
        """Beside the recording, or else in the user's folder. The demo's folder is not theirs."""
        if self._path is None:
            return []
        name = f"{self._path.name}{'.' * bool(key)}{key}{SUFFIX}"
        folder = hashlib.sha256(bytes(self._path.resolve().parent)).hexdigest()[:12]
        own = user_folder("data") / "edits" / folder / name
        is_demo = self._path.resolve() == demo_path().resolve()
        return [own] if is_demo else [self._path.with_name(name), own]

    def _check_night(self, journal: Journal) -> None:
        theirs, ours = journal.header.recording_start, self._night.start_time
        if theirs and ours:
            apart = theirs.replace(tzinfo=None) - ours.replace(tzinfo=None)
            if abs(apart.total_seconds()) > SAME_START_S:
                raise InputError(
                    f"{journal.path} is of a night that began at {theirs:%Y-%m-%d %H:%M}, and not "
                    f"{ours:%Y-%m-%d %H:%M}; move it to that night's recording"
                )


def is_edits_file(name: str | Path | None) -> bool:
    """Whether a name is an edits file's, and not another program's scoring."""
    return str(name).lower().endswith(Path(SUFFIX).suffix)


def _artefacts(markers: Iterable[Marker]) -> Iterable[Span]:
    for marker in markers:
        if marker.duration_s > 0 and is_artefact(marker.text):
            channel = marker.text.partition(CHANNEL_SIGN)[2]
            yield Span(marker.time_s, marker.time_s + marker.duration_s, channel)


def _key(scorer: str) -> str:
    """Return a name as it stands in a file's name, alike in any letter case."""
    return "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", scorer).casefold()))


def _with_stages(scoring: Scoring, journal: Journal) -> Scoring:
    earlier = scoring.hypnogram.stages if scoring.hypnogram else np.empty(0, int)
    own = journal.stages(len(earlier))
    if not (given := own != NOT_SCORED).any():
        return scoring
    stages = np.pad(earlier, (0, len(own) - len(earlier)), constant_values=UNKNOWN)
    simulated = bool(scoring.hypnogram and scoring.hypnogram.simulated)
    return replace(
        scoring,
        hypnogram=Hypnogram(np.where(given, own, stages), simulated),
        corrects_model=scoring.corrects_model or not scoring.hypnogram,
        editor=journal.scorer,
        edited=frozenset(journal.stage_edits),
        aided=sum(edit.model is not None for edit in journal.stage_edits.values()),
        source=" and ".join(
            filter(None, [scoring.source, journal.path.name if journal.path else ""])
        ),
    )
