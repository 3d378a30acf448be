"""Tells EEG from other signals, by a channel's label, declared type, unit and samples."""

import re

import numpy as np

from monitor.signals.sites import split_label
from monitor.signals.streams import MICROVOLTS_PER_UNIT, Channel, Kind

_UNCALIBRATED = {"counts", "count", "raw", "adc", "adu", "lsb", "bits", "normalized"}
# Units of what no electrode's voltage is. They overrule a label such as `C3`, `T1` or `O2`.
_OHMS = re.compile(r"[km]?(ohms?|ω)|kilo ?ohms?")
_LEVEL_UNITS = re.compile(
    rf"{_OHMS.pattern}|%|percent|(.{{1,2}}|deg(rees?)? ?)[cf]|celsius|bpm|1?/min|lu?x|mm ?hg|kpa"
)


def _words(anywhere: str, whole: str) -> re.Pattern[str]:
    return re.compile(f"{anywhere}|(?<![a-z])({whole})(?![a-z])")


# Measurements whose level is their meaning.
_LEVEL_WORDS = _words(
    r"batter|imp.{1,2}dan|imped|resistan|s[ap] ?o2|o2.?sat|saturat|posit|bodypos|temp.{1,2}rat"
    r"|oxygen|oximet|light|heart.?rate|pulse.?rate|\bpulse$|^z | z$",
    r"v?batt?|akku|imp|k?ohms?|sat|temp|hr|h\.r|pr|rr|ibi|bpm|pos|gsr|eda|(et|tc)?co2",
)
# The first match wins, so "heart rate" is not ECG and "EEG ROC-M1" is not EEG.
_KIND_WORDS: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("other", _LEVEL_WORDS),
    (
        "other",
        _words(
            "counter|time.?stamp|index|accel|gyro|magnet|interpol|qualit|validat|oxy|pleth|pulse"
            "|snor|sound|packet|package|not used|empty|analog|digital|motion|power|spectr|photic",
            "acc[xyz]?|d[xyz]|ppg|time|samples?|count|rate|body|mic|cq|hsi|rssi|fft|ox|dc"
            "|ergo?|misc|other|imu|gaze|audio",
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
            "tho|ther|thm|ntc|rip|sum|air|belt|ptaf",
        ),
    ),
    ("other", _words("auxil", "aux")),
    ("eeg", re.compile("eeg")),
)
_NUMBERED = re.compile(r"([a-h]\d\d?|e\d+)([am][12])?\b")  # BioSemi's and EGI's caps
_GENERAL_TYPES = {"", "eeg", "data", "exg", "signal", "signals", "raw"}
# g.tec's Unicorn labels nothing: how many channels it sends, its counter, and its leading EEG.
UNICORN_WIDTHS, UNICORN_COUNTER, _UNICORN_ELECTRODES = (17, 18), 15, 8


def _kind_by_words(text: str) -> Kind | None:
    return next((kind for kind, words in _KIND_WORDS if words.search(text)), None)


def is_level(channel: Channel) -> bool:
    """Whether a channel is a level, such as SpO₂ or a temperature, and not a waveform."""
    label, unit = channel.label.casefold().replace("_", " "), channel.unit.casefold()
    by_label = _LEVEL_WORDS.search(label) and not re.search("pleth|ppg|wave", label)
    return channel.kind == "other" and bool(by_label or _LEVEL_UNITS.fullmatch(unit))


def find_kinds(
    labels: list[str],
    units: list[str],
    types: list[str],
    stream_type: str,
    columns: list[np.ndarray],
) -> list[Kind]:
    """Trust the label first, then the declared type, and the samples only if both are silent.

    `units` are canonical, and `types` and `stream_type` in lower case.
    """
    folded = [label.casefold().replace("_", " ") for label in labels]
    # E1 and E2 are the eye leads of a sleep montage, unless they begin a numbered cap.
    numbered_cap = any(re.search(r"\be3\b", label) for label in folded)
    named = [
        _named_kind(label, declared, stream_type, numbered_cap, column)
        for label, declared, column in zip(folded, types, columns, strict=True)
    ]
    for index, unit in enumerate(map(str.casefold, units)):
        foreign = _LEVEL_UNITS if "eeg" not in folded[index] else _OHMS
        if named[index] == "eeg" and foreign.fullmatch(unit):
            named[index] = "other"
    housekeeping = _housekeeping(columns) if None in named else []
    kinds: list[Kind] = []
    for index, kind in enumerate(named):
        if kind is None:
            unit = units[index]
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
    prefix, electrode, _ = split_label(label)
    if not numbered_cap and electrode in ("e1", "e2"):
        return "eog"
    by_stream = None if declared == "eeg" else _kind_by_words(stream_type)
    if by_label is None and by_stream not in (None, "eeg"):
        return by_stream
    return "eeg" if by_label or electrode or _NUMBERED.match(prefix) else None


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
    if len(columns) in UNICORN_WIDTHS and counters[UNICORN_COUNTER]:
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
