"""Finds the horizontal eye lead and the chin lead among a source's channels."""

import re
from collections.abc import Sequence
from dataclasses import replace

from monitor.signals.montage import Derivation


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z\d])(?:{pattern})(?![a-z\d])")


_LEFT = _words(r"e1(?:[am][12])?|loc|left|links|gauche|l|h?eog[ -]?[l1]|lh?eog|lefteye")
_RIGHT = _words(r"e2(?:[am][12])?|roc|right|rechts|droite?|r|h?eog[ -]?[r2]|rh?eog|righteye")
_HORIZONTAL = _words(r"hor\w*|h|h?eogh|heog")
_VERTICAL = _words(r"ver\w*|v|eogv|veog\w*|up\w*|down|low\w*|above|below")
CHIN_LABEL = re.compile("chin|mental|kinn|menton", re.IGNORECASE)
# Any further word, or a side, may name another muscle. A prefix with a digit names a bed or a box.
_PLAIN_EMG = re.compile(r"(?:(?:psg|pol|raw|emg|\w*\d) )?emg ?1?(?:-(?:ref|le|\w*\d))?")
NOT_CHIN = re.compile(r"leg|tib|arm|plm|flex|ext|mass|\b[lr]at\b", re.IGNORECASE)
"""Labels of EMG on a limb or the jaw."""


def eye_lead(candidates: Sequence[Derivation]) -> tuple[Derivation, ...]:
    """A horizontal EOG, or else one eye less the other, followed by those two. It may be empty."""
    eyes = [item for item in candidates if item.channel.kind == "eog"]
    eyes = [item for item in eyes if not _VERTICAL.search(_label(item))]
    left, right = ([item for item in eyes if side.search(_label(item))] for side in (_LEFT, _RIGHT))
    unsided = [item for item in eyes if (item in left) == (item in right)]
    ready = [item for item in unsided if item in left or _HORIZONTAL.search(_label(item))]
    if ready:
        return (ready[0],)
    return (left and right and _difference(left[0], right[0])) or tuple(unsided[:1])


def chin_lead(candidates: Sequence[Derivation]) -> tuple[Derivation, ...]:
    """A chin EMG, or else one chin electrode less another, followed by those two."""
    muscles = [i for i in candidates if i.channel.kind == "emg" and not NOT_CHIN.search(_label(i))]
    chins = [item for item in muscles if CHIN_LABEL.search(_label(item))]
    if len(chins) > 1 and not any(re.search(r"-(?!ref)", _label(item)) for item in chins):
        return _difference(*chins[:2]) or (chins[0],)
    return tuple(chins or [item for item in muscles if _PLAIN_EMG.fullmatch(_label(item))])[:1]


def _label(item: Derivation) -> str:
    return item.channel.label.casefold().replace("_", " ")


def _difference(first: Derivation, second: Derivation) -> tuple[Derivation, ...]:
    """The sides come too, as their difference would not show that one of them is dead."""
    if first.stream is not second.stream or {first.reference, second.reference} != {None}:
        return ()
    channel = replace(first.channel, label=f"{first.channel.label} − {second.channel.label}")
    return replace(first, channel=channel, reference=second.column), first, second
