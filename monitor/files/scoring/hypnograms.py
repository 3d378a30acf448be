"""Finds a scorer's hypnogram, and puts it on a recording's epochs."""

import math
import re
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.edf.format import NO_DATE, read_annotations, read_header
from monitor.files.readers import (
    EDF_SUFFIXES,
    HYPNOGRAM_WORDS,
    TEXT_SUFFIXES,
    open_recording,
    reading,
)
from monitor.files.scoring.stages import Scoring, scoring_from_markers, scoring_from_table
from monitor.files.text.cells import DAY_S
from monitor.pipeline.recording import Recording
from monitor.signals.streams import MAX_DURATION_S
from monitor.sleep.stages import EPOCH_S, UNKNOWN, Hypnogram

_SUFFIXES = (*EDF_SUFFIXES, *TEXT_SUFFIXES)
_HYPNOGRAM_NAME = re.compile(rf"(.+?)[-_. ](?:{HYPNOGRAM_WORDS})")
_SLEEP_EDF_NAME = re.compile(r"(s[ct]\d{4}[a-z])\w")
_OTHER_EPOCHS_S = (1, 4, 5, 10, 20)


def read_hypnogram(path: str | Path) -> Hypnogram:
    """Read EDF+ annotations, a table, or one stage a line. Epochs count from the file's start."""
    path = Path(path)
    with reading(path):
        return _on_epochs(_read_scoring(path))


def find_hypnogram(
    recording_path: str | Path, recording: Recording | None = None
) -> Hypnogram | None:
    """Return a scorer's stages for a recording, from a file beside it or from its annotations.

    Stages that this program made are never returned. Pass `recording` if it is open already.
    """
    recording_path = Path(recording_path)
    recording = recording or open_recording(recording_path)
    for path in _files_beside(recording_path):
        with reading(path):
            scoring = _read_scoring(path)
            if not scoring.by_model:
                return _aligned(scoring, recording)
    inside = scoring_from_markers(recording.markers, None, recording.simulated)
    if inside is None or inside.by_model:
        return None
    return _on_epochs(inside, end_s=recording.duration_s)


def _files_beside(recording_path: Path) -> list[Path]:
    """Return the hypnograms named after a recording, EDF first."""
    stem = recording_path.stem.lower()
    night = re.sub(r"[-_. ](psg|eeg|raw)$", "", stem)
    subjects = {
        path: found[1]
        for path in sorted(recording_path.parent.iterdir())
        if path.suffix.lower() in _SUFFIXES
        and (found := _HYPNOGRAM_NAME.fullmatch(path.stem.lower()))
    }
    paths = [path for path, subject in subjects.items() if subject in (stem, night)]
    # Sleep-EDF puts the scorer's letter in place of the name's last character.
    if sleep_edf := _SLEEP_EDF_NAME.fullmatch(night):
        others = [p for p, name in subjects.items() if name[:-1] == sleep_edf[1] and p not in paths]
        if not paths and len({subjects[path] for path in others}) > 1:
            names = " and ".join(path.name for path in others)
            raise InputError(f"{names} both fit {recording_path.name}; keep one beside it")
        return _edf_first(paths) + _edf_first(others)
    return _edf_first(paths)


def _edf_first(paths: list[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: _SUFFIXES.index(path.suffix.lower()))


def _read_scoring(path: Path) -> Scoring:
    if path.suffix.lower() not in EDF_SUFFIXES:
        return scoring_from_table(path)
    header = read_header(path)
    scoring = scoring_from_markers(read_annotations(header)[1], header.start_time, header.simulated)
    if scoring is None:
        raise InputError("it has no annotations such as 'Sleep stage 2', so it is no hypnogram")
    return scoring


def _aligned(scoring: Scoring, recording: Recording) -> Hypnogram:
    offset_s = 0.0
    if scoring.start_time and recording.start_time:
        ours = recording.start_time.replace(tzinfo=None)
        offset_s = (scoring.start_time - ours).total_seconds()
        if NO_DATE.date() in (scoring.start_time.date(), ours.date()):
            # Only the times of day are known, so take the day on which the two overlap most.
            span_s = scoring.onsets.max() + EPOCH_S
            offset_s = max(
                (offset_s % DAY_S, offset_s % DAY_S - DAY_S),
                key=lambda start: min(start + span_s, recording.duration_s) - max(start, 0),
            )
    if not scoring.timed and len(scoring.stages) > 2 + recording.duration_s / EPOCH_S:
        for epoch_s in _OTHER_EPOCHS_S:
            if abs(len(scoring.stages) * epoch_s - recording.duration_s) <= epoch_s:
                raise InputError(
                    f"it seems to have a stage for every {epoch_s} s, not {EPOCH_S} s; "
                    "add a column `onset`, in seconds"
                )
    hypnogram = _on_epochs(scoring, offset_s, recording.duration_s)
    if abs(offset_s) >= EPOCH_S and np.all(hypnogram.stages == UNKNOWN):
        raise InputError(
            f"it starts at {scoring.start_time}, and scores none of {recording.name}, which starts "
            f"at {recording.start_time}; correct the start time, or move it away"
        )
    return hypnogram


def _on_epochs(scoring: Scoring, offset_s: float = 0.0, end_s: float = math.inf) -> Hypnogram:
    """Give each epoch the stage at its middle."""
    order = np.argsort(scoring.onsets, kind="stable")
    onsets, stages = scoring.onsets[order] + offset_s, scoring.stages[order]
    steps = np.diff(onsets)
    epoch_s = np.median(steps) if len(steps) else EPOCH_S
    # Rows either come one an epoch, and then a missing row is unscored, or mark each change.
    one_an_epoch = 0 < epoch_s <= EPOCH_S and np.any(np.diff(stages) == 0)
    implied = epoch_s if one_an_epoch else np.append(steps, EPOCH_S)
    durations = scoring.durations[order]
    ends = onsets + np.where(durations > 0, durations, implied)
    last_s = min(ends.max(), end_s + EPOCH_S / 2)
    if not (longest_s := max(last_s, onsets[-1])) <= MAX_DURATION_S:
        raise InputError(
            f"its stages run for {longest_s / DAY_S:.4g} days; check that its times are in seconds"
        )
    codes = np.full(max(0, math.ceil(last_s / EPOCH_S - 0.5)), UNKNOWN)
    edges = np.ceil(np.stack([onsets, ends], axis=1) / EPOCH_S - 0.5).clip(0, len(codes))
    for (first, stop), stage in zip(edges.astype(int), stages, strict=True):
        codes[first:stop] = stage
    return Hypnogram(codes, scoring.simulated)
