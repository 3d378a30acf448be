"""Turns labels such as `C4-M1` into columns of a stream, and chooses the ones to stage from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.errors import InputError
from monitor.signals.channels import unique_labels
from monitor.signals.streams import Channel, Stream

MAX_STAGE_CHANNELS = 4

# Sites for staging, best first. Only the best group that is present is used.
_SITE_GROUPS = (
    ("fpz-cz", "c4", "c3", "f4", "f3", "cz", "fz", r"(f|fc|c)(z|[1-6])", "central|frontal"),
    (r"(fp|af)(z|\d)", "f[78]"),
)
_POOR_SITE = re.compile(r"(?:[potm]|po|tp|cp|ft|i)(z|\d+)\b")
_CHECKED = re.compile(r"fpz-cz|c3-m2|c4-m1|central")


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
    """Find a label in any letter case, with or without `EEG`, or else a difference of two."""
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
    """Choose a few channels of one stream: frontal or central where there are any."""
    ranked = sorted(candidates, key=_rank)
    best = ranked[0]
    peers = [item for item in ranked if item.stream == best.stream]
    return [item for item in peers if _rank(item)[0] == _rank(best)[0]][:MAX_STAGE_CHANNELS]


def was_checked(label: str) -> bool:
    """Whether the shipped stager has been scored on this derivation."""
    return bool(_CHECKED.fullmatch(_site(label)))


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


def _site(label: str) -> str:
    """Reduce a label to its electrodes: `EEG C4:A1` gives `c4-m1`, and `C4-Ref` gives `c4`."""
    text = re.sub(r"^(eeg|raw|pol)[ _]+|[-_ ](ref|le)$", "", label.strip().casefold())
    return re.sub(r"(?<=[\dz])\s*[-:_/ ]?\s*[am]([12])$", r"-m\1", re.sub(r"\s*[-:]\s*", "-", text))


def _find(name: str, available: Sequence[Derivation]) -> Derivation | None:
    for key in (lambda text: text.strip().casefold(), _site):
        wanted = key(name)
        matches = [item for item in available if key(item.channel.label) == wanted]
        if len(matches) == 1:
            return matches[0]
    return None


def _rank(item: Derivation) -> tuple[int, int]:
    site = _site(item.channel.label)
    for group, patterns in enumerate(_SITE_GROUPS):
        for place, pattern in enumerate(patterns):
            if re.match(rf"(?:{pattern})\b", site):
                return group, place
    return len(_SITE_GROUPS) + bool(_POOR_SITE.match(site)), 0
