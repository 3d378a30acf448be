"""Scored nights as measures, from tables or from recordings beside their hypnograms."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.readers import find_recordings, open_recording, reading
from monitor.files.scoring.hypnograms import read_scoring, require_one_recording
from monitor.history.epoch_measures import EpochMeasures
from monitor.pipeline.core import Pipeline
from monitor.pipeline.recording import Recording
from monitor.settings import Settings
from monitor.sleep.stages import EPOCH_S, UNKNOWN
from monitor.sleep.staging.measured import Measured
from monitor.sleep.staging.model import Model
from monitor.training.lead_files import LEADS_SUFFIX, read_leads
from monitor.training.measure_tables import is_measure_table, read_measure_table
from monitor.training.subjects import subjects_of

_STEP_S = 300.0
_TELLING_CHANGES = 20  # a hypnogram with this many changes of stage belongs to one night only


@dataclass(frozen=True, eq=False)
class ScoredNight:
    """A night's epochs, as the stager sees them and as a scorer staged them."""

    subject: str
    measured: Measured
    stages: np.ndarray
    simulated: bool = False

    @property
    def fingerprints(self) -> set[str]:
        """Digests of the subject and the hypnogram, by which a model knows its training."""
        marks = [self.subject.encode()]
        if np.count_nonzero(np.diff(self.stages)) >= _TELLING_CHANGES:
            marks.append(self.stages.astype(np.int8).tobytes())
        return {hashlib.sha256(mark).hexdigest()[:12] for mark in marks}

    def seen_by(self, model: Model) -> bool:
        """Whether a model was trained on this subject or this night."""
        return not self.fingerprints.isdisjoint(model.trained_on)


def read_nights(
    paths: Sequence[Path], settings: Settings, tell: Callable[[str], None]
) -> list[ScoredNight]:
    """Read the files named and those under the folders named. `tell` is given each notice."""
    found = list({file.resolve(): file for file in _find(paths)}.values())
    files = [file for file in found if not _is_leads(file)]
    require_one_recording(settings.input, len(files))
    leads = _leads_of_tables(found, tell)
    nights = []
    for file, subject in zip(files, subjects_of(files), strict=True):
        if is_measure_table(file):
            measures, stages = read_measure_table(file)
            measured = Measured.of_eeg(measures[:, None])
            if file in leads:
                measured = replace(measured, leads=read_leads(leads[file], len(stages), settings))
            nights.append(ScoredNight(subject, measured, stages))
            continue
        recording = open_recording(file, settings.input)
        scoring = read_scoring(file, recording, settings.input)
        for notice in scoring.notices:
            tell(notice)
        if scoring.aided:
            tell(
                f"{file.name}: {scoring.editor} staged {scoring.aided} epochs with the model's "
                "answer in view, so they are no fair test of it."
            )
        if hypnogram := scoring.hypnogram:
            with reading(file):
                measured, notices = measure_recording(recording, settings, len(hypnogram.stages))
            for notice in notices:
                tell(f"{file.name}: {notice}")
            simulated = recording.simulated or hypnogram.simulated
            nights.append(ScoredNight(subject, measured, hypnogram.stages, simulated))
            continue
        stem = file.stem.removesuffix("-PSG")
        problem = f"{file} has no hypnogram; put {stem}-Hypnogram.edf, .csv or .txt beside it"
        if file in paths:
            raise InputError(problem)
        tell(f"{problem}. It is left out.")
    if not any((night.stages != UNKNOWN).any() for night in nights):
        raise InputError("no epoch is scored; give measure tables, or recordings with hypnograms")
    return nights


def _is_leads(path: Path) -> bool:
    return path.name.lower().endswith(LEADS_SUFFIX)


def _leads_of_tables(files: Sequence[Path], tell: Callable[[str], None]) -> dict[Path, Path]:
    """Pair each table with the leads of its name: beside it, or else among the other inputs."""

    def stem(path: Path) -> str:
        return re.sub(r"(\.measures|\.leads)?\.\w+(\.gz)?$", "", path.name.lower(), count=1)

    tables, given = list(filter(is_measure_table, files)), list(filter(_is_leads, files))
    folders = {table.parent for table in tables}
    beside = {(f.parent, stem(f)): f for at in folders for f in at.iterdir() if _is_leads(f)}
    apart = {stem(file): file for file in given if file.parent not in folders}
    pairs = {
        table: leads
        for table in tables
        if (leads := beside.get((table.parent, stem(table))) or apart.get(stem(table)))
    }
    for file in given:
        if file not in pairs.values():
            tell(f"{file} has no measure table of its name. It is left out.")
    return pairs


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
) -> tuple[Measured, list[str]]:
    """Run the pipeline, and return the measures of the first epochs and the notices."""
    pipeline = Pipeline(settings, stage_interval_s=EPOCH_S, stage_only=True)
    measures, staged_any = EpochMeasures(), False
    notices, note = list(recording.notices), ""
    for batch in recording.batches(_STEP_S):
        results = pipeline.push(batch)
        for staged in results.staged:
            measures.write(staged.signal.layout.labels, staged.stages)
            staged_any = True
        notices += results.notices
        note = results.staging_note
    if not staged_any:
        raise InputError(note or "it holds no EEG that can be staged")
    return measures.read(epochs), list(dict.fromkeys(notices))
