"""Any recording as EDF+ or BDF+, with its gaps, markers and stages at their true times."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice, repeat
from pathlib import Path

from monitor.errors import InputError
from monitor.files.atomic import atomic_path, require_new
from monitor.files.edf.anonymous import anonymous_markers, anonymous_prefilter
from monitor.files.edf.export_header import (
    Scale,
    choose_scale,
    header_bytes,
    identity_fields,
    record_duration,
    short_labels,
    signal_fields,
)
from monitor.files.edf.export_marks import filler_marks, stage_marks, trigger_marks
from monitor.files.edf.export_signals import ExportedSignals
from monitor.files.edf.export_survey import StreamSurvey
from monitor.files.edf.format import NO_DATE
from monitor.files.edf.writer import RecordFile, Records, StreamWriter
from monitor.files.text.cells import unix_scale
from monitor.pipeline.recording import Recording
from monitor.signals.channels import ELECTRODE_KINDS, unique_labels
from monitor.sleep.events.event import DETECTED, SleepEvent
from monitor.sleep.stages import Hypnogram
from monitor.timeline.assembler import NOTED_EARLY_S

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
    stages_from_s: float = 0.0,
    events: Sequence[SleepEvent] = (),
    participant: str = "",
    anonymous: bool = False,
    overwrite: bool = False,
) -> list[str]:
    """Write a file that only its owner can read, and return what the user should be told.

    `by_model` says that the hypnogram is no scorer's, and `stages_from_s` where its first epoch
    begins. `anonymous` leaves out the date, the time of day, the participant and whatever may have
    been typed.
    """
    path = Path(path)
    check_target(path, overwrite=overwrite)
    bits = _BITS[path.suffix.lower()]
    width, family = bits // 8, path.suffix[1:].upper()
    recording = recording.with_early_signal()
    signals = ExportedSignals(recording, bits)
    surveys, streams = signals.surveys, signals.streams
    channels = [channel for stream in streams for channel in stream.channels]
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
    record_s = record_duration([stream.rate for stream in streams])
    counts = [max(1, round(stream.rate * record_s)) for stream in streams]
    sizes = [count * len(each.low) * width for count, each in zip(counts, surveys, strict=True)]
    records = _choose_records(surveys, record_s, sum(sizes))
    has_holes = records.count < records.kept[-1][1]

    start = NO_DATE if anonymous else recording.start_time or NO_DATE
    kept = anonymous_markers(recording, participant) if anonymous else recording.markers
    markers = [marker for marker in kept if marker.text]
    if events:  # they replace those of an earlier export
        exported = dict(zip(unique_labels([each.label for each in channels]), labels, strict=True))
        markers = [marker for marker in markers if not marker.text.startswith(DETECTED)]
        markers += [event.as_marker(exported.get(event.channel)) for event in events]
    markers += trigger_marks(recording.triggers, named=not anonymous)
    markers += filler_marks(surveys, labels, records.kept[-1][1] * record_s)
    if hypnogram is not None:
        markers += stage_marks(hypnogram, by_model, stages_from_s, recording.duration_s)
    annotations = records.annotation_rows(markers, start.microsecond / 1e6, width)

    spread = [count for count, each in zip(counts, surveys, strict=True) for _ in each.low]
    prefilters = chain(recording.prefilters, repeat(""))
    fields = [
        signal_fields(label, channel.kind.upper(), scale, count)
        | {"filter": anonymous_prefilter(prefilter) if anonymous else prefilter}
        for label, channel, scale, count, prefilter in zip(
            labels, channels, scales, spread, prefilters, strict=False
        )
    ]
    text_scale = Scale("", 1, "-1", "1", -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    fields += [
        signal_fields(f"{family} Annotations", "", text_scale, annotations.shape[1] // width)
    ]
    head = identity_fields(start, "" if anonymous else participant, recording.simulated) | {
        "version": b"\xffBIOSEMI" if family == "BDF" else "0",
        "header size": 256 * (len(fields) + 1),
        "reserved": f"{family}+{'D' if has_holes else 'C'}",
        "record count": records.count,
        "record duration": f"{record_s:.8g}",
        "signal count": len(fields),
    }
    header = header_bytes(head, fields)
    record_bytes = sum(sizes) + annotations.shape[1]

    with (
        atomic_path(path, overwrite=overwrite, private=True) as partial,
        partial.open("r+b") as file,
    ):
        if (needed := records.count * record_bytes) > shutil.disk_usage(partial.parent).free:
            raise InputError(f"{path} needs {needed / 1e6:.0f} MB, more than is free there")
        file.write(header)
        target = RecordFile(file, len(header), record_bytes, width)
        notices = signals.notices + _write_signals(
            signals, recording.duration_s, target, records, counts, scales
        )
        target.patch(0, sum(sizes), annotations)

    if recording.lead_in_s >= NOTED_EARLY_S:
        notices.append(
            f"It begins with {recording.lead_in_s:.3f} s of signal from before the night's first "
            "sample, so its times are that much later than the tables'."
        )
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
    signals: ExportedSignals,
    duration_s: float,
    target: RecordFile,
    records: Records,
    counts: list[int],
    scales: list[Scale],
) -> list[str]:
    writers, notices, offset, remaining = [], [], 0, iter(scales)
    for stream, count in zip(signals.streams, counts, strict=True):
        own = list(islice(remaining, len(stream.channels)))
        rate = count / records.duration_s
        exact = abs(rate - stream.rate) * duration_s < 0.5
        if not exact:
            notices.append(
                f"{stream.name} is written at {rate:.8g} Hz, the nearest rate that fits the "
                "records. Samples are repeated or left out to keep its times true."
            )
        writer = StreamWriter(target, records, offset, count, own)
        writers.append((writer, 1.0 if exact else rate / stream.rate))
        offset += count * len(own) * target.sample_bytes
    for index, chunk in signals.chunks():
        writer, ratio = writers[index]
        writer.write(chunk, ratio)
    for writer, _ in writers:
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
