"""The names under which scoring programs save a recording's scoring."""

import re
from dataclasses import dataclass
from pathlib import Path

from monitor.errors import InputError
from monitor.sleep.vocabulary import folded

SUFFIXES = (
    ".edf",
    ".bdf",
    ".rec",
    ".xml",
    ".annot",
    ".eannot",
    ".csv",
    ".tsv",
    ".txt",
    ".hyp",
    ".json",
)
"""Those that can be read, in the order in which they are preferred."""
OTHER_SUFFIXES = (".xls", ".xlsx", ".ods", ".mat", ".rml", ".npy", ".sta", ".vis", ".ndb", ".esedb")
"""Those of scorings that cannot be read."""

_GAP = r"[-_. ]*"
_STAGE_WORDS = (
    rf"h[yi]pno(gramm?[ea]?)?s?|hyp|(sleep|schlaf|slaap)?{_GAP}"
    r"(stages?|staging|scoring|scores?|scored|profile?|profiel|stadien|stadia)"
    r"|stades|estadios|fases|nsrr|profusion|remlogic|luna|annot(ation)?s?|labels"
)
_EVENT_WORDS = (
    rf"((scored|flow|plm|snore|spo2){_GAP})?(events?|ereignisse|evenements|eventos)|(classification{_GAP})?arousals?"
    rf"|(user{_GAP})?markers?|lights|art[ei]fa[ck]te?s"
)
SCORING_WORDS = re.compile(rf"(?<![a-z])({_STAGE_WORDS}|{_EVENT_WORDS})(?![a-z])")
_ONLY_WORDS = re.compile(rf"({_GAP}(psg|eeg|edf|{_STAGE_WORDS}|{_EVENT_WORDS}|txt|csv|tsv))*{_GAP}")
_SLEEP_EDF = re.compile(r"(s[ct]\d{4}[a-z])\w")


@dataclass(frozen=True)
class Candidate:
    """A file whose name ties it to a recording."""

    path: Path
    doubt: str = ""
    """Why it is not read unasked, if it is not."""
    says_stages: bool = True
    """Whether its name says that it holds stages."""
    only_if_staged: bool = False
    """Whether its name says nothing, so that it is worth a line only if it does hold stages."""


def night_names(path: Path) -> set[str]:
    """Return a recording's name, with and without an ending such as `-PSG`."""
    stem = folded(path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem)
    return {stem, re.sub(r"(?<=.)[-_. ](psg|i?eeg|raw)$", "", stem)}


def candidates(
    recording: Path, files: list[Path], others: list[Path], *, is_alone: bool
) -> list[Candidate]:
    """Return the files named after a recording and not after `others`, best first.

    A recording that `is_alone` in its folder also takes files that are named after none.
    """
    ours = night_names(recording)
    theirs = {name for other in others for name in night_names(other)} - ours
    found, by_scorer = [], []
    for path in files:
        stem, suffix = folded(path.stem), path.suffix.lower()
        if suffix not in SUFFIXES + OTHER_SUFFIXES or stem.endswith("_description"):
            continue
        rest = min(_rests(stem, ours), key=len, default=None)
        if any(rest is None or len(other) < len(rest) for other in _rests(stem, theirs)):
            continue
        if suffix == ".json" and not re.search(_STAGE_WORDS, rest or ""):
            continue  # a BIDS sidecar
        if rest is None:
            lab_code = _SLEEP_EDF.match(stem)
            if lab_code and any(_SLEEP_EDF.fullmatch(n) and n[:-1] == lab_code[1] for n in ours):
                # Sleep-EDF puts the scorer's letter in place of the name's last character.
                by_scorer += [path] * bool(SCORING_WORDS.search(stem))
                continue
            if not is_alone:
                continue
            rest = stem
        doubt, is_silent = "", False
        if not _ONLY_WORDS.fullmatch(rest):
            is_silent = not SCORING_WORDS.search(rest)
            doubt = "its name may be another night's or version's; name it with --hypnogram"
        if suffix in OTHER_SUFFIXES:
            doubt = f"{suffix} files cannot be read; save it as CSV, text, XML or EDF+"
        says_stages = bool(re.search(_STAGE_WORDS, rest)) and not re.search(_EVENT_WORDS, rest)
        found.append(Candidate(path, doubt, says_stages, is_silent))
    if all(each.doubt for each in found) and len({path.stem.lower() for path in by_scorer}) > 1:
        names = " and ".join(path.name for path in by_scorer)
        raise InputError(f"{names} both fit {recording.name}; choose one with --hypnogram")

    def rank(each: Candidate) -> tuple[bool, bool, int, bool]:
        is_named = bool(_rests(folded(each.path.stem), ours))
        is_elsewhere = each.path.parent.name != recording.absolute().parent.name
        suffix = (SUFFIXES + OTHER_SUFFIXES).index(each.path.suffix.lower())
        return not is_named, not each.says_stages, suffix, is_elsewhere

    return sorted(found + [Candidate(path) for path in by_scorer], key=rank)


def _rests(stem: str, names: set[str]) -> list[str]:
    """Return what is left of a file's name without each of these at its start or end."""
    rests = []
    for name in names:
        before, after = stem.removesuffix(name), stem.removeprefix(name)
        if after != stem and (not after[:1].isalnum() or SCORING_WORDS.match(after)):
            rests.append(after)
        elif before != stem and not before[-1:].isalnum():
            rests.append(before)
    return rests
