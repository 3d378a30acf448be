"""The annotations of EDF+ and BDF+ files, and the times at which their records begin."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from monitor.errors import InputError
from monitor.files.decoding import decode
from monitor.files.edf.format import EdfHeader, Signal
from monitor.signals.streams import Marker

_SCAN_BYTES = 1 << 21
_LATEST_S = 1e9  # an annotation's time beyond this is damage
_SEEK_PAYS_FROM = 1 << 15
_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
# Both match bytes as Latin-1 shows them. A record's own time has no text, and is no annotation.
_RECORD_TIME = re.compile(rf"([+-]{_NUMBER})\x14(\x14?)")
_ANNOTATION = re.compile(rf"([+-]{_NUMBER})(?:\x15({_NUMBER})?)?\x14+([^\0\x14][^\0]*)")


def annotation_bytes(header: EdfHeader, signal: Signal) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the first record's number and an annotation signal's bytes, a record in each row."""
    begin, width = signal.first * header.sample_bytes, signal.count * header.sample_bytes
    seek = header.record_bytes >= _SEEK_PAYS_FROM
    step = max(1, _SCAN_BYTES // (width if seek else header.record_bytes))
    with header.path.open("rb", buffering=0) as file:
        for first in range(0, header.records, step):
            rows = np.zeros(
                (min(step, header.records - first), width if seek else header.record_bytes),
                np.uint8,
            )
            position = header.header_bytes + first * header.record_bytes
            for index, target in enumerate(rows if seek else [rows.reshape(-1)]):
                file.seek(position + index * header.record_bytes + (begin if seek else 0))
                file.readinto(target.data)
            yield first, rows if seek else rows[:, begin : begin + width]


def record_onsets(rows: np.ndarray) -> np.ndarray:
    """Return the time with which each row of annotation bytes begins."""
    text = np.array(rows[:, :40])
    text[np.logical_or.accumulate(text < ord("+"), axis=1)] = 0
    try:
        return text.view(f"S{text.shape[1]}")[:, 0].astype(float)
    except ValueError:
        raise InputError("it has gaps, but some records do not say when they begin") from None


def ends_late(header: EdfHeader) -> bool:
    """Whether the last record's own time shows a gap, whatever the header says."""
    if not header.annotation_signals or not header.record_s:
        return False
    last, onsets = header.records - 1, []
    for number in (0, last):
        place = header.header_bytes + number * header.record_bytes
        one = replace(header, header_bytes=place, records=1)
        ((_, rows),) = annotation_bytes(one, header.annotation_signals[0])
        if not (found := _RECORD_TIME.match(rows.tobytes().decode("latin-1"))):
            return False
        onsets.append(float(found[1]))
    return onsets[1] - onsets[0] > (last + 0.5) * header.record_s


def read_annotations(header: EdfHeader) -> tuple[float, list[Marker]]:
    """Return when the first record begins after the header's time, and markers counted from it."""
    zero, markers = 0.0, []
    for signal in header.annotation_signals:
        for first, rows in annotation_bytes(header, signal):
            if first == 0 and signal is header.annotation_signals[0]:
                opening = _RECORD_TIME.match(rows[0].tobytes().decode("latin-1"))
                if opening and opening[2] and abs(float(opening[1])) < _LATEST_S:
                    zero = float(opening[1])
            # Most records hold only their own time, in which no text lies between the two marks.
            has_text = ((rows[:, :-1] == 0x14) & (rows[:, 1:] > 0x14)).any(axis=1)
            markers += _markers(np.pad(rows[has_text], ((0, 0), (0, 1))).tobytes(), zero)
    return zero, markers


def _markers(data: bytes, zero: float) -> list[Marker]:
    found = _ANNOTATION.findall(data.decode("latin-1"))
    onsets = np.array([float(each[0]) for each in found]).clip(-_LATEST_S, _LATEST_S)
    return [
        Marker(
            time_s,
            text if text.isascii() else decode(text.encode("latin-1")),
            min(float(duration), _LATEST_S) if duration else 0.0,
        )
        for time_s, (_, duration, texts) in zip(
            (onsets - zero).round(9).tolist(), found, strict=True
        )
        for text in texts.split("\x14")
        if text and not text.isspace()
    ]
