"""Whose night a file holds, as its name tells it. Scores are split by subject, never by night."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

_ENDINGS = re.compile(r"((^|[-_. ])(psg|eeg|raw|measures))*(\.[a-z]+)?(\.gz)?$")
_SLEEP_EDF = re.compile(r"(s[ct]\d{3})\d[a-z]\w$")
_BIDS = re.compile(r"(sub-[a-z0-9]+)")
_NAMED_NIGHT = re.compile(
    r"(^|[-_. ]+|(?<=\d))"
    r"((night|n|session|ses|visit|day|run)[-_ ]?\d+|\d{4}-?\d\d-?\d\d)([-_. ].*)?$"
)
_NUMBERED_NIGHT = re.compile(r"[-_ ]\d\d?$")
# After one of these words, a number counts people and not nights.
_PERSON = re.compile(r"(.*[-_ ])?(s|p|id|sub|subj|subject|patient|participant|control|sleeper)")


def subjects_of(paths: Sequence[Path]) -> list[str]:
    """Name each file's subject. Where the names hold none, folders or else files are subjects."""
    several_folders = len({path.resolve().parent for path in paths}) > 1
    return [
        _subject(path.name.lower())
        or (path.resolve().parent.name if several_folders else path.name).lower()
        for path in paths
    ]


def _subject(name: str) -> str:
    stem = _ENDINGS.sub("", name, count=1)
    if found := _SLEEP_EDF.match(stem) or _BIDS.match(stem):
        return found[1]
    if _NAMED_NIGHT.search(stem):
        return _NAMED_NIGHT.sub("", stem)
    shorter = _NUMBERED_NIGHT.sub("", stem)
    return stem if _PERSON.fullmatch(shorter) else shorter


def participants_of(paths: Sequence[Path]) -> list[str]:
    """Return each file's subject as its name spells it, for tables that people read.

    A name with no number that recurs, such as `recording.edf`, leaves it to the folder.
    """
    names = Counter(path.name.lower() for path in paths)
    participants = []
    for path, subject in zip(paths, subjects_of(paths), strict=True):
        folder = path.resolve().parent.name
        if names[path.name.lower()] > 1 and not re.search(r"\d", subject):
            subject = folder
        spelt = re.search(
            re.escape(subject.removesuffix(path.suffix)), f"{path.name}/{folder}", re.I
        )
        participants.append(spelt[0] if spelt else subject)
    return participants
