"""EDF, EDF+ and BDF recordings: a stream for each rate, with gaps kept as gaps."""

import math
from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.blocks import (
    BLOCK_VALUES,
    NO_OVERRIDES,
    PROBE_S,
    BlockRecording,
    block_values,
    check_size,
    describe,
)
from monitor.files.edf.annotations import (
    annotation_bytes,
    ends_late,
    read_annotations,
    record_onsets,
)
from monitor.files.edf.format import (
    Signal,
    read_digital,
    read_header,
)
from monitor.files.skips import Skips
from monitor.signals.overrides import Overrides
from monitor.signals.streams import MAX_DURATION_S, Chunk, Gap, Marker, Stream

_PROBE_SAMPLES = 4096
_BIOSEMI_TRIGGER_BITS = 0xFFFF


class EdfRecording(BlockRecording):
    """An EDF or BDF file. A corrected rate stretches the whole file's clock."""

    def __init__(self, path: str | Path, overrides: Overrides = NO_OVERRIDES) -> None:
        self._header = header = read_header(Path(path))
        if not header.signals:
            raise InputError(
                "it has annotations but no signal, as a hypnogram does; "
                "open the recording that it belongs to"
            )
        by_count: dict[int, list[Signal]] = {}
        for signal in header.signals:
            by_count.setdefault(signal.count, []).append(signal)
        self._groups = list(by_count.values())
        self._record_s = (
            header.signals[0].count / overrides.rate if overrides.rate else header.record_s
        )
        if not self._record_s:
            raise InputError("its records last 0 s, so it has no rate; give one with --rate")
        stretch = self._record_s / (header.record_s or self._record_s)
        check_size(max(by_count) / self._record_s, header.records * self._record_s)

        self.name, self.simulated, self.notices = header.path.name, header.simulated, header.notices
        self.participant = header.participant
        self.streams = self._describe(overrides)
        zero, annotations = read_annotations(header)
        if header.start_time:
            self.start_time = header.start_time + timedelta(seconds=zero)
        self._segments = self._find_segments(stretch)
        gaps = [
            Gap(first * self._record_s + before, shift - before)
            for (_, before), (first, shift) in pairwise(self._segments)
        ]
        if stretch != 1:
            annotations = [
                Marker(m.time_s * stretch, m.text, m.duration_s * stretch) for m in annotations
            ]
        signals = [signal for group in self._groups for signal in group]
        self.prefilters = tuple(signal.prefilter for signal in signals)
        self._skips = Skips(annotations, self.streams, [signal.label for signal in signals])
        self.markers = self._skips.markers
        end_s = header.records * self._record_s + self._segments[-1][1]
        check_size(self.streams[0].rate, end_s)
        self.duration_s, self.gaps = self._skips.extent(end_s, gaps)
        if bare := [signal.label for signal in header.signals if not signal.calibrated]:
            self.notices += (f"The header gives no valid range for {', '.join(bare)}.",)

    def _describe(self, overrides: Overrides) -> tuple[Stream, ...]:
        signals = [signal for group in self._groups for signal in group]
        wanted = min(PROBE_S / self._record_s, BLOCK_VALUES / self._header.record_bytes)
        digital = read_digital(self._header, 0, min(self._header.records, int(wanted) + 1))
        length = min(_PROBE_SAMPLES, len(digital) * max(signal.count for signal in signals))
        probe = np.full((length, len(signals)), np.nan)
        for column, signal in zip(probe.T, signals, strict=True):
            values = self._physical(digital, [signal])[:length, 0]
            column[: len(values)] = values
        labels, units = [s.label for s in signals], [s.unit for s in signals]
        kinds = [signal.transducer for signal in signals] if self._header.exported else None
        channels = iter(describe(labels, units, kinds, probe, overrides))
        rates = [float(f"{group[0].count / self._record_s:.13g}") for group in self._groups]
        return tuple(
            Stream(f"{rate:.8g} Hz", rate, tuple(next(channels) for _ in group))
            for rate, group in zip(rates, self._groups, strict=True)
        )

    def _find_segments(self, stretch: float) -> list[tuple[int, float]]:
        """Return each unbroken run's first record, and the seconds of gap before it in all."""
        header, segments = self._header, [(0, 0.0)]
        if not header.discontinuous and not ends_late(header):
            return segments
        if not header.annotation_signals:
            raise InputError("it has gaps, but no annotation signal to say where; it is damaged")
        tolerance = max(0.5 / max(stream.rate for stream in self.streams), 1e-4)
        zero, overlaps = None, False
        for first, rows in annotation_bytes(header, header.annotation_signals[0]):
            onsets = record_onsets(rows) * stretch
            zero = onsets[0] if zero is None else zero
            shifts = onsets - zero - (first + np.arange(len(rows))) * self._record_s
            for index in np.flatnonzero(np.diff(shifts, prepend=-np.inf) > tolerance):
                if shifts[index] > segments[-1][1] + tolerance:
                    segments.append((first + int(index), round(float(shifts[index]), 9)))
            overlaps |= bool(np.any(np.diff(shifts) < -max(tolerance, self._record_s / 100)))
        if not header.discontinuous:
            if 2 * len(segments) > header.records:  # no gaps, but a writer that cannot count
                return segments[:1]
            self.notices += ("It is marked as continuous, but its records' times show gaps.",)
        if overlaps:
            self.notices += ("Some records overlap in time; they were put one after another.",)
        return segments

    def _physical(self, digital: np.ndarray, group: list[Signal]) -> np.ndarray:
        count = group[0].count
        whole = np.stack([digital[:, signal.first : signal.first + count] for signal in group], 1)
        scales = np.array([(signal.gain, signal.offset) for signal in group])
        for column, signal in enumerate(group):
            if self._is_biosemi_status(signal):
                whole[:, column] &= _BIOSEMI_TRIGGER_BITS
                scales[column] = 1, 0
        # Turning the integers is much faster than turning what they stand for.
        samples = np.ascontiguousarray(whole.swapaxes(1, 2)).astype(float)
        records = samples.reshape(len(digital), count * len(group))
        records *= np.tile(scales[:, 0], count)
        records += np.tile(scales[:, 1], count)
        return samples.reshape(-1, len(group))

    def _is_biosemi_status(self, signal: Signal) -> bool:
        """Its range means nothing, and its top byte is the amplifier's state."""
        is_foreign_bdf = self._header.sample_bytes == 3 and not self._header.exported
        return is_foreign_bdf and signal.label.lower() == "status"

    def excerpt(self, start_s: float, end_s: float) -> list[Chunk]:
        """Return the chunks of the records between two times. Any thread may call it."""
        return [chunk for block in self._blocks(start_s, end_s) for chunk in block]

    def _blocks(self, start_s: float = 0.0, end_s: float = MAX_DURATION_S) -> Iterator[list[Chunk]]:
        header = self._header
        step = max(1, block_values(self.streams) * header.sample_bytes // header.record_bytes)
        for (begin, shift), (end, _) in pairwise([*self._segments, (header.records, 0.0)]):
            begin = max(begin, math.floor((start_s - shift) / self._record_s))
            end = min(end, math.ceil((end_s - shift) / self._record_s))
            for first in range(begin, end, step):
                digital = read_digital(header, first, min(step, end - first))
                block = []
                for stream, group in zip(self.streams, self._groups, strict=True):
                    start = first * group[0].count + round(shift * stream.rate)
                    chunk = Chunk(stream, start, self._physical(digital, group))
                    block += self._skips.without_filler(chunk)
                yield block
