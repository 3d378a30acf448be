"""Any recording as EDF+ or BDF+, with its gaps, markers and stages at their true times."""

import math
import shutil
from dataclasses import replace
from datetime import datetime
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.atomic import atomic_path, require_new
from monitor.files.edf.anonymous import anonymous_markers
from monitor.files.edf.export_plan import (
    STEP_S,
    Scale,
    StreamSurvey,
    choose_scale,
    complement,
    record_duration,
    short_labels,
    survey,
)
from monitor.files.edf.format import EXPORT_MARK, MONTHS, NO_DATE
from monitor.files.edf.writer import RecordFile, Records, StreamWriter, header_bytes
from monitor.files.skips import CHANNEL_SIGN, SKIP
from monitor.files.text.cells import unix_scale
from monitor.pipeline.recording import Recording
from monitor.signals.channels import ELECTRODE_KINDS
from monitor.signals.streams import Marker
from monitor.sleep.stages import EPOCH_S, Hypnogram, stage_name
from monitor.sleep.vocabulary import MODEL_STAGES

MOST_FILLER_BYTES = 1 << 28
COARSE_MICROVOLTS = 0.5
_BITS = {".edf": 16, ".bdf": 24}


def check_target(path: Path, *, overwrite: bool = False) -> None:
    """Refuse a name that cannot be exported to, before any work is done."""
    if path.suffix.lower() not in _BITS:
        raise InputError(f"{path} must end in .edf or .bdf, which chooses the format")
    require_new(path, overwrite=overwrite)


def export_recording(
    recording: Recording,
    path: str | Path,
    *,
    hypnogram: Hypnogram | None = None,
    by_model: bool = True,
    participant: str = "",
    anonymous: bool = False,
    overwrite: bool = False,
) -> list[str]:
    """Write a file that only its owner can read, and return what the user should be told.

    `by_model` says that the hypnogram is no scorer's. `anonymous` leaves out the date, the time of
    day, the participant and whatever may have been typed.
    """
    path = Path(path)
    check_target(path, overwrite=overwrite)
    bits = _BITS[path.suffix.lower()]
    width, family = bits // 8, path.suffix[1:].upper()
    surveys = survey(recording)
    channels = [channel for stream in recording.streams for channel in stream.channels]
    labels = short_labels([channel.label for channel in channels])
    scales = [
        choose_scale(*described, bits)
        for each in surveys
        for described in zip(each.stream.channels, each.low, each.high, each.whole, strict=True)
    ]
    if anonymous:  # a channel of Unix times gives the date away
        lows = [low for each in surveys for low in each.low]
        scales = [
            replace(choose_scale(channel, 0, 0, True, bits), factor=0) if unix_scale(low) else scale
            for channel, low, scale in zip(channels, lows, scales, strict=True)
        ]
    record_s = record_duration([stream.rate for stream in recording.streams])
    counts = [max(1, round(stream.rate * record_s)) for stream in recording.streams]
    sizes = [count * len(each.low) * width for count, each in zip(counts, surveys, strict=True)]
    records = _choose_records(surveys, record_s, sum(sizes))
    has_holes = records.count < records.kept[-1][1]

    start = NO_DATE if anonymous else recording.start_time or NO_DATE
    kept = anonymous_markers(recording, participant) if anonymous else recording.markers
    markers = [marker for marker in kept if marker.text]
    markers += _filler_marks(surveys, labels, records.kept[-1][1] * record_s)
    if hypnogram is not None:
        markers += _stage_marks(hypnogram, by_model, recording.duration_s)
    annotations = records.annotation_rows(markers, start.microsecond / 1e6, width)

    spread = [count for count, each in zip(counts, surveys, strict=True) for _ in each.low]
    signals = [
        _signal_fields(label, channel.kind.upper(), scale, count)
        for label, channel, scale, count in zip(labels, channels, scales, spread, strict=True)
    ]
    text_scale = Scale("", 1, "-1", "1", -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    signals += [
        _signal_fields(f"{family} Annotations", "", text_scale, annotations.shape[1] // width)
    ]
    head = _identity(start, "" if anonymous else participant, recording.simulated) | {
        "version": b"\xffBIOSEMI" if family == "BDF" else "0",
        "header size": 256 * (len(signals) + 1),
        "reserved": f"{family}+{'D' if has_holes else 'C'}",
        "record count": records.count,
        "record duration": f"{record_s:.8g}",
        "signal count": len(signals),
    }
    header = header_bytes(head, signals)
    record_bytes = sum(sizes) + annotations.shape[1]

    with (
        atomic_path(path, overwrite=overwrite, private=True) as partial,
        partial.open("r+b") as file,
    ):
        if (needed := records.count * record_bytes) > shutil.disk_usage(partial.parent).free:
            raise InputError(f"{path} needs {needed / 1e6:.0f} MB, more than is free there")
        file.write(header)
        target = RecordFile(file, len(header), record_bytes, width)
        notices = _write_signals(recording, target, records, counts, scales)
        target.patch(0, sum(sizes), annotations)

    if left_out := len(recording.markers) - len(kept):
        notices.append(f"Markers left out, as they may identify someone: {left_out}.")
    if has_holes:
        notices.append(
            f"The gaps are too long to fill, so the file is {family}+D. "
            "MNE closes up the gaps in such files, and so gets later times wrong."
        )
    coarse = [
        scale.step * channel.scale / scale.factor
        for channel, scale in zip(channels, scales, strict=True)
        if channel.kind in ELECTRODE_KINDS and channel.shown_unit == "µV" and scale.step != 1
    ]
    if family == "EDF" and max(coarse, default=0) > COARSE_MICROVOLTS:
        notices.append(
            f"The signals range so widely that EDF's steps are up to {max(coarse):.2g} µV. "
            "Export to .bdf for steps 256 times finer."
        )
    return notices


def _write_signals(
    recording: Recording,
    target: RecordFile,
    records: Records,
    counts: list[int],
    scales: list[Scale],
) -> list[str]:
    writers, notices, offset, remaining = {}, [], 0, iter(scales)
    for stream, count in zip(recording.streams, counts, strict=True):
        own = list(islice(remaining, len(stream.channels)))
        rate = count / records.duration_s
        exact = abs(rate - stream.rate) * recording.duration_s < 0.5
        if not exact:
            notices.append(
                f"{stream.name} is written at {rate:.8g} Hz, the nearest rate that fits the "
                "records. Samples are repeated or left out to keep its times true."
            )
        writer = StreamWriter(target, records, offset, count, own)
        writers[stream.name] = writer, 1.0 if exact else rate / stream.rate
        offset += count * len(own) * target.sample_bytes
    for batch in recording.batches(STEP_S):
        for chunk in batch.chunks:
            writer, ratio = writers[chunk.stream.name]
            writer.write(chunk, ratio)
    for writer, _ in writers.values():
        writer.finish()
    return notices


def _choose_records(surveys: list[StreamSurvey], record_s: float, record_bytes: int) -> Records:
    """Keep every record, since MNE ignores holes, unless most of a large file would be filler."""
    needed: list[tuple[int, int]] = [(0, 1)]
    for start, stop in sorted(span for each in surveys for span in each.seconds(each.present)):
        first, last = math.floor(start / record_s + 1e-9), math.ceil(stop / record_s - 1e-9)
        if first <= needed[-1][1]:
            needed[-1] = (needed[-1][0], max(last, needed[-1][1]))
        else:
            needed.append((first, last))
    sparse, total = Records(record_s, needed), needed[-1][1]
    filler = total - sparse.count
    too_much = filler > sparse.count and filler * record_bytes > MOST_FILLER_BYTES
    return sparse if too_much else Records(record_s, [(0, total)])


def _filler_marks(surveys: list[StreamSurvey], labels: list[str], end_s: float) -> list[Marker]:
    """Mark each stretch that is missing from all channels once, and the rest by channel."""
    present = [each.seconds(each.present) for each in surveys]
    shared = complement([span for spans in present for span in spans], end_s)
    marks = [Marker(start, SKIP, stop - start) for start, stop in shared]
    remaining = iter(labels)
    for each, spans in zip(surveys, present, strict=True):
        known = set(shared)
        gaps = [gap for gap in complement(spans, end_s) if gap not in known]
        for missing, label in zip(each.missing, remaining, strict=False):
            marks += [
                Marker(start, f"{SKIP}{CHANNEL_SIGN}{label}", stop - start)
                for start, stop in gaps + each.seconds(missing)
            ]
    return marks


def _stage_marks(hypnogram: Hypnogram, by_model: bool, end_s: float) -> list[Marker]:
    marks, onset = [Marker(0, MODEL_STAGES)] if by_model else [], 0
    for stage, epochs in groupby(np.asarray(hypnogram.stages).tolist()):
        length = EPOCH_S * len(list(epochs))
        if onset < end_s:
            text = f"Sleep stage {stage_name(stage).replace('REM', 'R')}"
            marks.append(Marker(onset, text, min(length, end_s - onset)))
        onset += length
    return marks


def _identity(start: datetime, participant: str, simulated: bool) -> dict[str, object]:
    dated = start.date() != NO_DATE.date() and 1985 <= start.year <= 2084
    date = f"{start.day:02}-{MONTHS[start.month - 1]}-{start.year}" if dated else "X"
    return {
        "patient": f"{'_'.join(participant.split())[:70] or 'X'} X X X",
        "recording": f"Startdate {date} X X {EXPORT_MARK}" + " simulated" * simulated,
        "date": f"{start if dated else NO_DATE:%d.%m.%y}",
        "time": f"{start:%H.%M.%S}",
    }


def _signal_fields(label: str, kind: str, scale: Scale, count: int) -> dict[str, object]:
    return {
        "label": label,
        "transducer": kind,
        "unit": scale.unit,
        "physical minimum": scale.low,
        "physical maximum": scale.high,
        "digital minimum": scale.digital_low,
        "digital maximum": scale.digital_high,
        "sample count": count,
    }
