"""Turns labels such as `C4-M1` into columns of a stream, and chooses the ones to stage from."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.errors import InputError
from monitor.signals.channels import unique_labels
from monitor.signals.sites import MASTOID, SCALP, split_label
from monitor.signals.streams import Channel, Stream

MAX_STAGE_CHANNELS = 4

# Sites for staging, best first. Only the best group that is present is used.
_SITE_GROUPS = (
    ("fpz-cz", "c4", "c3", "f4", "f3", "cz", "fz", r"(f|fc|c)(z|[1-6])", "central|frontal"),
    (r"(fp|af)(z|\d)", "f[78]"),
)
_POOR_SITE = re.compile(r"(?:[potm]|po|tp|cp|ft|i)(z|\d+)\b")
# References, best first. Only the best that is present among those sites is used.
_READY, _FORMED, _FORMED_SAME_SIDE, _BIPOLAR, _UNREFERENCED = range(5)
_READY_MADE = re.compile("fpz-cz|central|frontal")
_USUAL_ELECTRODE = re.compile("(f|fc|c)(z|[1-4])", re.IGNORECASE)
_MASTOID_REFERENCE = re.compile(rf"{MASTOID}|(linked|mast|ear).*")
_CAP_CHANNELS = 16  # this many EEG channels are a cap, whose reference is seldom a mastoid


@dataclass(frozen=True)
class Derivation:
    """One column of a stream, or the difference of two."""

    stream: Stream
    channel: Channel
    column: int
    reference: int | None = None


def all_channels(streams: Sequence[Stream]) -> list[Derivation]:
    """Every channel as it is, with labels made unique across the streams."""
    found = [(stream, *item) for stream in streams for item in enumerate(stream.channels)]
    labels = unique_labels([channel.label for _, _, channel in found])
    return [
        Derivation(stream, replace(channel, label=label), column)
        for label, (stream, column, channel) in zip(labels, found, strict=True)
    ]


def derive(name: str, available: Sequence[Derivation]) -> Derivation:
    """Find a label in any letter case, with or without its prefix, or else a difference of two."""
    if found := _find(name, available):
        return found
    for dash in re.finditer("[-:]", name):
        first = _find(name[: dash.start()], available)
        second = _find(name[dash.end() :], available)
        if first is None or second is None:
            continue
        if first.stream != second.stream or first.channel.shown_unit != second.channel.shown_unit:
            raise InputError(f"the two sides of {name!r} differ in stream, rate or unit")
        if first.column == second.column:
            raise InputError(f"{name!r} is a channel less itself; name another reference")
        return replace(first, channel=replace(first.channel, label=name), reference=second.column)
    labels = [item.channel.label for item in available]
    listed = ", ".join(labels[:40]) + (", …" if len(labels) > 40 else "")
    raise InputError(f"there is no channel {name!r}; choose from {listed}")


def best_for_staging(candidates: Sequence[Derivation]) -> list[Derivation]:
    """Choose a few channels of one stream, in its order.

    Frontal and central sites come first. Among them, derivations against a mastoid do: those that
    the source has, or else those that can be formed.
    """
    options = [(item, _referencing(item)) for item in candidates] + _against_mastoids(candidates)
    ranked = sorted(((_rank(*option), option[0]) for option in options), key=lambda pair: pair[0])
    top, best = ranked[0]
    peers = [item for rank, item in ranked if item.stream is best.stream and rank[:2] == top[:2]]
    return sorted(peers[:MAX_STAGE_CHANNELS], key=lambda item: item.column)


def is_usual(label: str) -> bool:
    """Whether this is a frontal or central derivation, of the kind that sleep is scored from."""
    _, electrode, reference = split_label(label)
    usual = _USUAL_ELECTRODE.fullmatch(electrode) and not re.fullmatch(SCALP, reference)
    return bool(usual or _READY_MADE.fullmatch(_site(label)))


def why_uncalibrated(item: Derivation) -> str:
    """Why a derivation's amplitude cannot be judged as a scorer would, or else an empty string."""
    label = item.channel.label
    if item.channel.unit_guessed:
        return "the unit is a guess"
    if not is_usual(label):
        return "the derivation is unusual"
    reference = split_label(label)[2]
    if _READY_MADE.fullmatch(_site(label)) or _MASTOID_REFERENCE.match(reference):
        return ""
    # A bare label among a few channels is taken to be against a mastoid, unless one is recorded.
    eeg = [split_label(each.label)[1] for each in item.stream.channels if each.kind == "eeg"]
    mastoid = any(re.fullmatch(MASTOID, electrode, re.IGNORECASE) for electrode in eeg)
    other = reference or mastoid or len(eeg) >= _CAP_CHANNELS
    return "its reference is not known to be a mastoid" if other else ""


class Mixer:
    """Makes derivations of one stream from its samples, with voltages in µV."""

    def __init__(self, derivations: Sequence[Derivation]) -> None:
        scales = np.array([channel.scale for channel in derivations[0].stream.channels])
        self._columns = [item.column for item in derivations]
        self._scales = scales[self._columns]
        self._derived = [i for i, item in enumerate(derivations) if item.reference is not None]
        self._references = [item.reference for item in derivations if item.reference is not None]
        self._reference_scales = scales[self._references]
        every_column = self._columns == list(range(len(scales)))
        self._unchanged = every_column and not self._derived and bool((scales == 1).all())

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        if self._unchanged:
            return samples
        with np.errstate(invalid="ignore", over="ignore"):  # infinities are missing values
            mixed = samples.take(self._columns, axis=1) * self._scales
            if self._derived:
                mixed[:, self._derived] -= samples[:, self._references] * self._reference_scales
        return mixed


def _site(label: str, *, keep_prefix: bool = False) -> str:
    """Reduce a label to its electrodes: `EEG C4:A1` gives `c4-m1`, and `C4-Ref` gives `c4`."""
    prefix, electrode, reference = split_label(label)
    if not electrode:
        text = re.sub(r"\s*[-:]\s*", "-", prefix.casefold())
        return re.sub(r"[-_ ](ref|le)$", "", text)
    site = "-".join(filter(None, (re.sub("^a(?=[12])", "m", electrode.casefold()), reference)))
    return prefix.casefold() + site if keep_prefix else site


def _find(name: str, available: Sequence[Derivation]) -> Derivation | None:
    site = _site(name, keep_prefix=True)
    tests: tuple[Callable[[Channel], bool], ...] = (
        lambda channel: channel.label.strip().casefold() == name.strip().casefold(),
        lambda channel: _site(channel.label, keep_prefix=True) == site,
        lambda channel: channel.kind == "eeg" and _site(channel.label) == site,
    )
    for test in tests:
        matches = [item for item in available if test(item.channel)]
        if len(matches) == 1:
            return matches[0]
    return None


def _referencing(item: Derivation) -> int:
    reference = split_label(item.channel.label)[2]
    if re.match(MASTOID, reference) or _READY_MADE.fullmatch(_site(item.channel.label)):
        return _READY
    return _BIPOLAR if re.fullmatch(SCALP, reference) else _UNREFERENCED


def _against_mastoids(candidates: Sequence[Derivation]) -> list[tuple[Derivation, int]]:
    """Form each scalp electrode against a mastoid that was recorded with the same reference."""
    leads = [
        (item, *split_label(item.channel.label)) for item in candidates if item.reference is None
    ]
    if any(re.match(r"a3\b", prefix, re.IGNORECASE) for _, prefix, _, _ in leads):
        return []  # A1 and A2 begin a numbered cap
    mastoids = [lead for lead in leads if re.fullmatch(MASTOID, lead[2], re.IGNORECASE)]
    mastoids.sort(key=lambda lead: lead[2].casefold()[0] != "m")
    formed = []
    for item, _, electrode, reference in leads:
        if not re.fullmatch(SCALP, electrode, re.IGNORECASE):
            continue
        # Odd numbers are on the left, as M1 is. The midline goes against M1.
        opposite = "2" if re.search("[13579]h?$", electrode) else "1"
        partners = [
            (name, mastoid.column)
            for mastoid, _, name, its_reference in mastoids
            if mastoid.stream is item.stream and its_reference == reference
        ]
        if partners:
            name, column = min(partners, key=lambda partner: partner[0][1] != opposite)
            channel = replace(item.channel, label=f"{electrode}-{name}")
            referencing = _FORMED if name[1] == opposite else _FORMED_SAME_SIDE
            formed.append((replace(item, channel=channel, reference=column), referencing))
    return formed


def _rank(item: Derivation, referencing: int) -> tuple[int, int, int]:
    site = _site(item.channel.label)
    for group, patterns in enumerate(_SITE_GROUPS):
        for place, pattern in enumerate(patterns):
            if re.match(rf"(?:{pattern})\b", site):
                return group, referencing, place
    return len(_SITE_GROUPS) + bool(_POOR_SITE.match(site)), referencing, 0
