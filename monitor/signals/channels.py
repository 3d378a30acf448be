"""Settles each channel's label, unit and kind from what a device or file says, and its samples."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from monitor.errors import InputError
from monitor.signals.streams import MAX_CHANNELS, MICROVOLTS_PER_UNIT, Channel, Kind

ELECTRODE_KINDS = ("eeg", "eog", "emg", "ecg")

_VOLTAGES = {
    "nV": re.compile(r"nv|nano ?volts?"),
    # Case folding turns µ into μ. After "micro" come µ and μ in mistaken encodings.
    "µV": re.compile(r"(u|μ|mu|micro|âμ|î¼|\ufffd+|\x83?ê) ?v(olts?)?"),
    "mV": re.compile(r"mv|mill?i ?v(olts?)?"),
    "V": re.compile(r"v|volts?"),
}
_POWERS_OF_TEN = {"-9": "nV", "-6": "µV", "-3": "mV", "0": "V"}
_NO_UNIT = {"", "n/a", "na", "none", "unknown", "unspecified", "?", "-", "--", "au", "a.u."}
_UNCALIBRATED = {"counts", "count", "raw", "adc", "adu", "lsb", "bits", "normalized"}


def _words(anywhere: str, whole: str) -> re.Pattern[str]:
    return re.compile(f"{anywhere}|(?<![a-z])({whole})(?![a-z])")


# The first match wins, so "heart rate" is not ECG and "EEG ROC-M1" is not EEG.
_KIND_WORDS: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    (
        "other",
        _words(
            "counter|time.?stamp|index|batter|accel|gyro|magnet|interpol|impedan|qualit|validat"
            "|spo2|sao2|oxy|pleth|pulse|snor|sound|posit|bodypos|temperat|light|packet|package"
            "|not used|empty|analog|digital|motion|power|spectr|photic|heart.?rate",
            "acc[xyz]?|ppg|gsr|eda|temp|time|samples?|count|rate|hr|h\\.r|rr|ibi|bpm|pos|body|mic"
            "|cq|hsi|rssi|fft|ox|co2|etco2|dc|ergo?|misc|other|imu|gaze|audio",
        ),
    ),
    ("trigger", _words("trigger|marker", "status|trig|trg|sti|stim|events?|mkr|ttl")),
    ("eog", _words("eog|eye|ocul", "loc|roc")),
    ("emg", _words("emg|chin|mental|tibial|masseter", "[lr]?legs?[lr]?|lat|rat|plm[lr]?|arm")),
    ("ecg", _words("ecg|ekg", "heart|mlii")),
    (
        "resp",
        _words(
            "resp|breath|thor|abd|chest|flow|nasal|cannula|therm|ribcage|effort|cpap",
            "tho|rip|sum|air|belt|ptaf",
        ),
    ),
    ("other", _words("auxil", "aux")),
    ("eeg", re.compile("eeg")),
)
_SITE = r"(fp|af|fc|ft|cp|tp|po|aff|afp|ffc|fft|fcc|ftt|ccp|ttp|cpp|tpp|ppo|poo|[fctpoin])"
_ELECTRODE = re.compile(rf"(raw.|pol )?({_SITE}(z|10|\d)h?|[a-h]\d\d?|m[12]|e\d+)([am][12])?\b")
_EYE_ELECTRODE = re.compile(r"e[12](m[12])?\b")
_GENERAL_TYPES = {"", "eeg", "data", "exg", "signal", "signals", "raw"}
_UNICORN_WIDTHS, _UNICORN_COUNTER, _UNICORN_ELECTRODES = (17, 18), 15, 8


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
    spelt = [_printable(text) for text in units or [""] * count]
    declared = [_printable(text).casefold() for text in types or [""] * count]
    columns = _finite_columns(probe, count)

    found = _kinds(given, spelt, declared, stream_type.strip().casefold(), columns)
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
    """Return a voltage's usual symbol, "" for no unit, or else the text itself.

    A bare power of ten means volts only on an electrode.
    """
    folded = text.strip().casefold()
    if power := re.fullmatch(r"(?:10\^|1e)?(-?)0?([0369])(?:\.0)? ?v?", folded):
        return _POWERS_OF_TEN.get("".join(power.groups()), "") if electrode else ""
    for symbol, spelling in _VOLTAGES.items():
        if spelling.fullmatch(folded):
            return symbol
    return "" if folded in _NO_UNIT else text.strip()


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


def _kind_by_words(text: str) -> Kind | None:
    return next((kind for kind, words in _KIND_WORDS if words.search(text)), None)


def _kinds(
    labels: list[str],
    units: list[str],
    types: list[str],
    stream_type: str,
    columns: list[np.ndarray],
) -> list[Kind]:
    """Trust the label first, then the declared type, and the samples only if both are silent."""
    folded = [label.casefold().replace("_", " ") for label in labels]
    # E1 and E2 are the eye leads of a sleep montage, unless they begin a numbered cap.
    numbered_cap = any(re.match(r"(eeg )?e3\b", label) for label in folded)
    named = [
        _named_kind(label, declared, stream_type, numbered_cap, column)
        for label, declared, column in zip(folded, types, columns, strict=True)
    ]
    housekeeping = _housekeeping(columns) if None in named else []
    kinds: list[Kind] = []
    for index, kind in enumerate(named):
        if kind is None:
            unit = canonical_unit(units[index], electrode=True)
            could_be = unit in MICROVOLTS_PER_UNIT or not unit or unit.casefold() in _UNCALIBRATED
            said_to_be = "eeg" in (types[index], stream_type)
            only_candidate = "eeg" not in named and stream_type in _GENERAL_TYPES
            # A device may give all its channels one unit, but a file's voltage is meant.
            meant = unit in MICROVOLTS_PER_UNIT and not stream_type
            extra = _counts_up(columns[index]) if meant else housekeeping[index]
            is_eeg = could_be and (said_to_be or only_candidate) and not extra
            kind = "eeg" if is_eeg else "other"
        kinds.append(kind)
    return kinds


def _named_kind(
    label: str, declared: str, stream_type: str, numbered_cap: bool, column: np.ndarray
) -> Kind | None:
    by_label = _kind_by_words(label)
    if by_label == "trigger" and re.search("marker|event", label) and _restless(column):
        return "other"  # an analogue event button, as in Sleep-EDF
    if by_label not in (None, "eeg"):
        return by_label
    if declared not in _GENERAL_TYPES and (by_type := _kind_by_words(declared)):
        return by_type
    if not numbered_cap and _EYE_ELECTRODE.match(label.removeprefix("eeg ")):
        return "eog"
    by_stream = None if declared == "eeg" else _kind_by_words(stream_type)
    if by_label is None and by_stream not in (None, "eeg"):
        return by_stream
    return "eeg" if by_label or _ELECTRODE.match(label) else None


def _restless(column: np.ndarray) -> bool:
    return len(column) >= 8 and bool(np.mean(np.diff(column) != 0) > 0.6)


def _counts_up(column: np.ndarray) -> bool:
    """Whether this is a clock, or a counter, which may wrap round."""
    if len(column) < 8:
        return False
    steps = np.diff(column)
    if np.all(steps >= 0) and np.count_nonzero(steps) >= min(len(steps), 24):
        return True
    return bool(np.mean(steps == 1) > 0.8 or 1e9 < column.min() <= column.max() < 1.001 * column[0])


def _housekeeping(columns: list[np.ndarray]) -> list[bool]:
    """Mark the counters, clocks, flags and motion sensors that devices put among their EEG."""
    counters = [_counts_up(column) for column in columns]
    if len(columns) in _UNICORN_WIDTHS and counters[_UNICORN_COUNTER]:
        return [index >= _UNICORN_ELECTRODES or counted for index, counted in enumerate(counters)]
    peaks = [np.abs(column).max(initial=0) for column in columns]
    varies = [len(column) < 8 or bool(np.ptp(column) > 0) for column in columns]
    live = [peak for i, peak in enumerate(peaks) if varies[i] and not counters[i]]
    if not live:
        return counters
    electrode_peak = np.median(live[:4])

    def is_extra(index: int) -> bool:
        if varies[index]:
            return bool(peaks[index] < electrode_peak / 2000)
        # A railed electrode is constant too, but large; a dead one is zero.
        return bool(peaks[index] <= 100 and (peaks[index] > 0 or any(counters)))

    return [counted or is_extra(index) for index, counted in enumerate(counters)]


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
