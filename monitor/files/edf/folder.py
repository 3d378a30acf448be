"""A night that a headband saved as a folder, with an EDF file for each channel."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.blocks import BLOCK_VALUES, PROBE_S, BlockRecording, check_size, describe
from monitor.files.edf.annotations import read_annotations
from monitor.files.edf.format import EdfHeader, read_digital, read_header
from monitor.signals.overrides import Overrides
from monitor.signals.streams import Chunk, Stream

_MAX_END_SPREAD_S = 30.0  # a recorder closes its files one after another


def channel_headers(files: list[Path]) -> list[EdfHeader]:
    """Return the files' headers if they are one night's channels, and otherwise none.

    They are if each has one signal, after which it is named, and all start and end together.
    """
    headers = []
    for file in files:
        try:
            header = read_header(file)
        except (InputError, OSError):
            return []
        if len(header.signals) != 1 or header.discontinuous or not header.record_s:
            return []
        headers.append(header)
    labels = [_letters(header.signals[0].label) for header in headers]
    named = sum(label in _letters(file.stem) for label, file in zip(labels, files, strict=True))
    is_one_night = (
        len(set(labels)) == len(files) > 1
        and 2 * named > len(files)
        and len({(header.start_time, header.record_s) for header in headers}) == 1
        and np.ptp([header.records * header.record_s for header in headers]) <= _MAX_END_SPREAD_S
    )
    return headers if is_one_night else []


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


class FolderRecording(BlockRecording):
    """The files of `channel_headers`, with a stream for each rate."""

    def __init__(self, folder: Path, headers: list[EdfHeader], overrides: Overrides) -> None:
        by_count: dict[int, list[EdfHeader]] = {}
        for header in sorted(headers, key=lambda header: -header.signals[0].count):
            by_count.setdefault(header.signals[0].count, []).append(header)
        self._groups = list(by_count.values())
        self._records = max(header.records for header in headers)
        first, fastest = headers[0], max(by_count)
        record_s = fastest / overrides.rate if overrides.rate else first.record_s
        self.name, self.duration_s = folder.resolve().name, self._records * record_s
        check_size(fastest / record_s, self.duration_s)
        self.start_time, self.simulated = first.start_time, first.simulated
        self.notices = tuple(f"{h.path.name}: {notice}" for h in headers for notice in h.notices)
        markers = {marker for header in headers for marker in read_annotations(header)[1]}
        self.markers = tuple(sorted(markers, key=lambda marker: (marker.time_s, marker.text)))

        in_order = [header for group in self._groups for header in group]
        records = min(self._records, int(PROBE_S / record_s) + 1)
        probe = np.full((records * fastest, len(in_order)), np.nan)
        for column, header in zip(probe.T, in_order, strict=True):
            values = _samples([header], 0, records)[:, 0]
            column[: len(values)] = values
        signals = [header.signals[0] for header in in_order]
        labels, units = [s.label for s in signals], [s.unit for s in signals]
        channels = iter(describe(labels, units, None, probe, overrides))
        self.streams = tuple(
            Stream(
                f"{count / record_s:.8g} Hz", count / record_s, tuple(next(channels) for _ in of)
            )
            for count, of in by_count.items()
        )

    def _blocks(self) -> Iterator[list[Chunk]]:
        values = sum(header.signals[0].count for group in self._groups for header in group)
        step = max(1, BLOCK_VALUES // values)
        for first in range(0, self._records, step):
            records = min(step, self._records - first)
            yield [
                Chunk(stream, first * group[0].signals[0].count, _samples(group, first, records))
                for stream, group in zip(self.streams, self._groups, strict=True)
            ]


def _samples(headers: list[EdfHeader], first: int, records: int) -> np.ndarray:
    """Return a column for each file, NaN after its end."""
    samples = np.full((records * headers[0].signals[0].count, len(headers)), np.nan)
    for column, header in zip(samples.T, headers, strict=True):
        if (present := min(records, header.records - first)) > 0:
            (signal,) = header.signals
            digital = read_digital(header, first, present)[:, signal.first :][:, : signal.count]
            column[: digital.size] = digital.ravel() * signal.gain + signal.offset
    return samples
