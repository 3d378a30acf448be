"""Settles each channel's label, unit and kind from what a device or file says, and its samples."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from monitor.errors import InputError
from monitor.signals.kinds import find_kinds
from monitor.signals.streams import MAX_CHANNELS, MICROVOLTS_PER_UNIT, Channel, Kind

ELECTRODE_KINDS = ("eeg", "eog", "emg", "ecg")

_VOLTAGES = {
    "nV": re.compile(r"nv|nano ?volts?"),
    # Case folding turns µ into μ. After "micro" come µ and μ in mistaken encodings.
    "µV": re.compile(r"(u|μ|mu|micro|âμ|î¼|\ufffd+|[\x83ƒ]?ê) ?v(olts?)?"),
    "mV": re.compile(r"mv|mill?i ?v(olts?)?"),
    "V": re.compile(r"v|volts?"),
}
# A voltage whose prefix was garbled, as µ often is, says no more than a missing unit.
_MANGLED = re.compile(r"[^a-z\d]+v(olts?)?|[^/]v|.*[^\x00-\x7f]\W*v|[uμ?\ufffd]+")
_LOST_PREFIX = re.compile(r"^[\x00-\x08\x0e-\x1f\x7f-\xa0]+(?=[vV])")
_POWERS_OF_TEN = {"-9": "nV", "-6": "µV", "-3": "mV", "0": "V"}
_NO_UNIT = {"", "n/a", "na", "none", "unknown", "unspecified", "?", "-", "--", "au", "a.u."}


def describe_channels(
    labels: Sequence[str | None],
    units: Sequence[str | None] | None = None,
    types: Sequence[str | None] | None = None,
    *,
    stream_type: str = "",
    probe: np.ndarray | None = None,
    new_labels: Sequence[str] = (),
    unit: str | None = None,
    units_by_label: Mapping[str, str] | None = None,
    kinds_by_label: Mapping[str, Kind] | None = None,
) -> tuple[Channel, ...]:
    """Return a channel for each label. Any label, unit or type may be empty or None.

    `probe` is the first seconds of samples, `(n, channels)`. It gives a missing unit, and tells
    counters and clocks from EEG. The other keywords are the user's corrections: labels for the
    first channels, the unit of every electrode, and units and kinds by label in any letter case.
    """
    count = len(labels)
    if count > MAX_CHANNELS:
        raise InputError(f"there are {count} channels; at most {MAX_CHANNELS} can be read")
    if len(new_labels) > count:
        raise InputError(f"{len(new_labels)} labels were given for {count} channels; give fewer")
    if unit is not None and canonical_unit(unit, electrode=True) not in MICROVOLTS_PER_UNIT:
        raise InputError(f"unit is {unit!r}; it must be nV, uV, mV or V")

    given = [_printable(label) for label in (*new_labels, *labels[len(new_labels) :])]
    names = unique_labels([label or f"Ch{index + 1}" for index, label in enumerate(given)])
    keys = [name.casefold() for name in names]
    unit_of = {label.casefold(): value for label, value in (units_by_label or {}).items()}
    kind_of = {label.casefold(): value for label, value in (kinds_by_label or {}).items()}
    spelt = [_printable(_LOST_PREFIX.sub("?", text or "")) for text in units or [""] * count]
    declared = [_printable(text).casefold() for text in types or [""] * count]
    columns = _finite_columns(probe, count)

    as_voltages = [canonical_unit(text, electrode=True) for text in spelt]
    found = find_kinds(given, as_voltages, declared, stream_type.strip().casefold(), columns)
    kinds = [kind_of.get(key, kind) for key, kind in zip(keys, found, strict=True)]
    settled = []
    for key, kind, text in zip(keys, kinds, spelt, strict=True):
        electrode = kind in ELECTRODE_KINDS
        chosen = unit_of.get(key, unit if unit and electrode else text)
        settled.append(canonical_unit(chosen, electrode=electrode))

    # Channels of one kind share a guess, so that a flat or noisy one is not out by a thousand.
    guesses: dict[str, str] = {
        kind: _guess_unit([columns[i] for i in range(count) if kinds[i] == kind and not settled[i]])
        for kind in ELECTRODE_KINDS
    }
    return tuple(
        Channel(name, text or guesses.get(kind, ""), kind, not text and kind in guesses)
        for name, text, kind in zip(names, settled, kinds, strict=True)
    )


def canonical_unit(text: str, *, electrode: bool = False) -> str:
    """Return a voltage's usual symbol, "" for no unit or a garbled one, or else the text itself.

    A bare power of ten means volts only on an electrode.
    """
    folded = text.strip().casefold()
    if power := re.fullmatch(r"(?:10\^|1e)?(-?)0?([0369])(?:\.0)? ?v?", folded):
        return _POWERS_OF_TEN.get("".join(power.groups()), "") if electrode else ""
    for symbol, spelling in _VOLTAGES.items():
        if spelling.fullmatch(folded):
            return symbol
    return "" if folded in _NO_UNIT or _MANGLED.fullmatch(folded) else text.strip()


def unique_labels(labels: Sequence[str]) -> list[str]:
    """Number the repeats, as in `C3`, `C3 (2)`. Letter case makes no difference."""
    reserved = {label.casefold() for label in labels}
    used: set[str] = set()
    result = []
    for label in labels:
        name, number = label, 1
        while name.casefold() in used or (number > 1 and name.casefold() in reserved):
            number += 1
            name = f"{label} ({number})"
        used.add(name.casefold())
        result.append(name)
    return result


def _printable(text: str | None) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text or "").split())


def _finite_columns(probe: np.ndarray | None, count: int) -> list[np.ndarray]:
    samples = np.empty((0, count)) if probe is None else np.asarray(probe, dtype=float)
    return [column[np.isfinite(column)] for column in samples.T]


def _guess_unit(columns: list[np.ndarray]) -> str:
    """Choose the unit in which the signals are of a body's size: tens of µV, offsets under 1 V."""
    live = [column for column in columns if len(column) > 1 and np.ptp(column) > 0]
    if not live:
        return "µV"
    spread = np.median([np.mean(np.abs(column - np.median(column))) for column in live])
    offset = np.median([abs(np.median(column)) for column in live])
    if spread < 2e-3 and offset < 1:
        return "V"
    whole_numbers = all(np.array_equal(column, np.round(column)) for column in live)
    return "mV" if spread < 0.5 and offset < 500 and not whole_numbers else "µV"
