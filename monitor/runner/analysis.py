"""Analyses files, across cores, and writes their results."""

import multiprocessing
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from monitor.errors import InputError
from monitor.files import night_tables
from monitor.files.atomic import atomic_path, require_new
from monitor.files.hypnograms import find_hypnogram
from monitor.files.readers import open_recording
from monitor.files.report import render_report
from monitor.files.trigger_table import write_trigger_table
from monitor.history.night import FIT_INTERVAL_S
from monitor.history.review import review
from monitor.runner.offline import Progress, analyse
from monitor.settings import Settings
from monitor.sleep.stager import load_model

OUTPUTS = ("hypnogram.csv", "fits.csv", "report.html")
TRIGGERS = "triggers.csv"


@dataclass(frozen=True)
class Job:
    """One file to analyse. `settings_for` is given what the file was recorded with, if known."""

    path: Path
    out: Path
    stem: str
    settings_for: Callable[[Settings | None], Settings]
    own_settings: bool = False
    fits_every_s: float = FIT_INTERVAL_S
    overwrite: bool = False
    inspect_s: tuple[float, ...] = ()


@dataclass(frozen=True)
class Outcome:
    job: Job
    summary: list[str] | None = None
    """Its row of the summary table, or None if it failed."""
    messages: tuple[str, ...] = ()


def unique_stems(paths: Sequence[Path]) -> list[str]:
    """Name each file's results after it, adding its folder, suffix and place only as needed."""
    stems = [path.stem for path in paths]
    for longer in (
        lambda place, path: f"{path.resolve().parent.name}-{path.stem}",
        lambda place, path: f"{path.resolve().parent.name}-{path.name}",
        lambda place, path: f"{path.resolve().parent.name}-{path.name}-{place + 1}",
    ):
        counts = Counter(stem.casefold() for stem in stems)
        stems = [
            stem if counts[stem.casefold()] == 1 else longer(place, paths[place])
            for place, stem in enumerate(stems)
        ]
    return stems


def run_jobs(jobs: Sequence[Job], workers: int, progress: Progress) -> Iterator[Outcome]:
    """Yield each job's outcome as it ends. `progress` is told how many files are done."""
    if min(workers, len(jobs)) == 1:
        for done, job in enumerate(jobs):
            yield run_job(job, lambda share, done=done: progress(done + share))  # type: ignore[misc]
        return
    pool = ProcessPoolExecutor(min(workers, len(jobs)), multiprocessing.get_context("spawn"))
    try:
        futures = {pool.submit(run_job, job): job for job in jobs}
        for done, future in enumerate(as_completed(futures), 1):
            try:
                yield future.result()
            except BrokenExecutor:
                job = futures[future]
                yield Outcome(job, None, (f"{job.path}: a worker died; try again with --jobs 1",))
            progress(done)
    finally:
        pool.shutdown(cancel_futures=True)


def run_job(job: Job, progress: Progress = lambda share: None) -> Outcome:
    """Analyse one file. Whatever goes wrong with it is an outcome, so the others carry on."""
    try:
        return _write_results(job, progress)
    except Exception as error:
        cause = str(error) if isinstance(error, InputError | OSError) else repr(error)
        return Outcome(job, None, (cause if job.path.name in cause else f"{job.path}: {cause}",))


def _write_results(job: Job, progress: Progress) -> Outcome:
    targets = {name: job.out / f"{job.stem}.{name}" for name in (*OUTPUTS, TRIGGERS)}
    for target in targets.values():
        require_new(target, overwrite=job.overwrite)
    recording = open_recording(job.path, job.settings_for(None).input)
    settings = job.settings_for(recording.settings)
    as_recorded = recording.settings is not None and not job.own_settings
    history = analyse(
        recording,
        None if as_recorded else settings,
        fits_every_s=job.fits_every_s,
        progress=progress,
    )
    try:
        scorer = find_hypnogram(job.path, recording)
    except InputError as error:
        scorer = None
        history.notices.append(f"The hypnogram is left out: {error}")
    night, start_time = review(history, load_model(settings.model), scorer), recording.start_time
    page = render_report(
        history,
        night,
        name=job.path.name,
        start_time=start_time,
        settings=settings,
        origin="simulated" if recording.simulated else "replay",
        inspect_s=job.inspect_s,
    )

    with ExitStack() as stack:  # no file appears until all are written
        partial = {
            name: stack.enter_context(atomic_path(target, overwrite=job.overwrite))
            for name, target in targets.items()
            if name in OUTPUTS or history.triggers
        }
        night_tables.write_hypnogram(
            partial["hypnogram.csv"], night, start_time, simulated=recording.simulated
        )
        night_tables.write_fits(partial["fits.csv"], history)
        partial["report.html"].write_text(page, encoding="utf-8")
        if history.triggers:
            write_trigger_table(partial[TRIGGERS], history.triggers, start_time)
    if not history.triggers:
        targets[TRIGGERS].unlink(missing_ok=True)  # of the result that was just replaced
    row = night_tables.summary_row(
        job.stem, history, night, start_time, simulated=recording.simulated
    )
    return Outcome(job, row, tuple(f"{job.path.name}: {notice}" for notice in history.notices))
