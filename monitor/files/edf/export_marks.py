"""The annotations that an export adds: filler, stages and triggers."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from monitor.files.edf.export_survey import StreamSurvey, complement
from monitor.files.skips import CHANNEL_SIGN, SKIP
from monitor.signals.streams import ARM, PAUSE, Marker
from monitor.sleep.stages import EPOCH_S, Hypnogram, stage_name
from monitor.sleep.vocabulary import MODEL_STAGES
from monitor.triggers.event import TriggerEvent


def filler_marks(surveys: list[StreamSurvey], labels: list[str], end_s: float) -> list[Marker]:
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


def stage_marks(hypnogram: Hypnogram, by_model: bool, start_s: float, end_s: float) -> list[Marker]:
    """Mark each run of epochs in one stage. The first epoch begins at `start_s`."""
    marks, onset = [Marker(0, MODEL_STAGES)] if by_model else [], start_s
    for stage, epochs in groupby(np.asarray(hypnogram.stages).tolist()):
        length = EPOCH_S * len(list(epochs))
        if onset < end_s:
            text = f"Sleep stage {stage_name(stage).replace('REM', 'R')}"
            marks.append(Marker(onset, text, min(length, end_s - onset)))
        onset += length
    return marks


def trigger_marks(events: Iterable[TriggerEvent], *, named: bool) -> list[Marker]:
    """Mark what rules did, as in `Trigger start: REM`. Arming and pausing are markers already."""
    return [
        Marker(
            event.time_s,
            f"{'Sham trigger' if event.sham else 'Trigger'} {event.action}"
            + (f": {event.rule}" if named and event.rule else "")
            + (f", {event.sound}" if named and event.sound else ""),
        )
        for event in events
        if event.action not in (ARM, PAUSE)
    ]
