"""Scored nights as measures, from tables or from recordings beside their hypnograms."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.readers import find_recordings, open_recording, reading
from monitor.files.scoring.hypnograms import read_scoring
from monitor.pipeline.core import Pipeline
from monitor.pipeline.recording import Recording
from monitor.settings import Settings
from monitor.sleep.stages import EPOCH_S, UNKNOWN
from monitor.sleep.staging.measures import MEASURES
from monitor.sleep.staging.model import Model
from monitor.sleep.staging.stager import Stages
from monitor.training.measure_tables import is_measure_table, read_measure_table
from monitor.training.subjects import subjects_of

_STEP_S = 300.0
_TELLING_CHANGES = 20  # a hypnogram with this many changes of stage belongs to one night only


@dataclass(frozen=True, eq=False)
class ScoredNight:
    """A night's epochs, as the stager sees them and as a scorer staged them."""

    subject: str
    measures: np.ndarray
    """`(epochs, channels, 19)`, NaN where a channel could not be used."""
    stages: np.ndarray
    simulated: bool = False

    @property
    def fingerprints(self) -> set[str]:
        """Digests of the subject and the hypnogram, by which a model knows what it was taught."""
        marks = [self.subject.encode()]
        if np.count_nonzero(np.diff(self.stages)) >= _TELLING_CHANGES:
            marks.append(self.stages.astype(np.int8).tobytes())
        return {hashlib.sha256(mark).hexdigest()[:12] for mark in marks}

    def seen_by(self, model: Model) -> bool:
        return not self.fingerprints.isdisjoint(model.trained_on)


def read_nights(
    paths: Sequence[Path], settings: Settings, tell: Callable[[str], None]
) -> list[ScoredNight]:
    """Read the files named and those under the folders named. `tell` is given each notice."""
    files = list({file.resolve(): file for file in _find(paths)}.values())
    nights = []
    for file, subject in zip(files, subjects_of(files), strict=True):
        if is_measure_table(file):
            measures, stages = read_measure_table(file)
            nights.append(ScoredNight(subject, measures[:, None], stages))
            continue
        recording = open_recording(file, settings.input)
        scoring = read_scoring(file, recording, settings.input)
        for notice in scoring.notices:
            tell(notice)
        if hypnogram := scoring.hypnogram:
            with reading(file):
                measures, notices = measure_recording(recording, settings, len(hypnogram.stages))
            for notice in notices:
                tell(f"{file.name}: {notice}")
            simulated = recording.simulated or hypnogram.simulated
            nights.append(ScoredNight(subject, measures, hypnogram.stages, simulated))
            continue
        stem = file.stem.removesuffix("-PSG")
        problem = f"{file} has no hypnogram; put {stem}-Hypnogram.edf, .csv or .txt beside it"
        if file in paths:
            raise InputError(problem)
        tell(f"{problem}. It is left out.")
    if not any((night.stages != UNKNOWN).any() for night in nights):
        raise InputError("no epoch is scored; give measure tables, or recordings with hypnograms")
    return nights


def _find(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        inside = sorted(path.rglob("[!.]*")) if path.is_dir() else []
        yield from (tables := [file for file in inside if is_measure_table(file)])
        try:
            yield from find_recordings([path])
        except InputError:
            if not tables:
                raise


def measure_recording(
    recording: Recording, settings: Settings, epochs: int
) -> tuple[np.ndarray, list[str]]:
    """Run the whole pipeline, and return the measures of the first epochs and the notices."""
    pipeline = Pipeline(settings, stage_interval_s=EPOCH_S)
    parts: list[Stages] = []
    notices, note = list(recording.notices), ""
    for batch in recording.batches(_STEP_S):
        results = pipeline.push(batch)
        parts += [staged.stages for staged in results.staged]
        notices += results.notices
        note = results.staging_note
    if not parts:
        raise InputError(note or "it holds no EEG that can be staged")
    measures = np.full((epochs, max(part.used.shape[1] for part in parts), len(MEASURES)), np.nan)
    for part in parts:
        rows = np.rint(part.time_s / EPOCH_S).astype(int) - 1
        measures[rows[rows < epochs], : part.used.shape[1]] = part.measures[rows < epochs]
    return measures, list(dict.fromkeys(filter(None, [*notices, note])))
