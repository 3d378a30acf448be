"""Analyses files, across cores, and writes their results."""

import multiprocessing
import signal
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from multiprocessing.synchronize import Event
from pathlib import Path

from monitor.errors import InputError
from monitor.files.atomic import atomic_path, require_new
from monitor.history.night import FIT_INTERVAL_S
from monitor.history.review import Whose, choose_stages, review
from monitor.report import night_tables
from monitor.report.event_table import write_event_table
from monitor.report.measures import Measures, Row
from monitor.report.page import render_report
from monitor.report.trigger_table import write_trigger_table
from monitor.session.choices import Choices
from monitor.session.offline import Progress, analyse
from monitor.session.stored import StoredNight
from monitor.session.unit_watch import unit_fault
from monitor.sleep.staging.model import load_model

OUTPUTS = ("hypnogram.csv", "fits.csv", "events.csv", "report.html")
TRIGGERS = "triggers.csv"
POLL_S = 0.2  # Windows does not interrupt an endless wait
MOST_WINDOWS_WORKERS = 61  # Python refuses more: Windows waits on only so many processes at once

_stop: Event  # in a worker: whether the batch has been interrupted


@dataclass(frozen=True)
class Job:
    """One file to analyse."""

    path: Path
    out: Path
    stem: str
    choices: Choices
    fits_every_s: float = FIT_INTERVAL_S
    overwrite: bool = False
    inspect_s: tuple[float, ...] = ()
    whose: Whose | None = None
    participant: str = ""
    """Stands in if the recording names none."""


@dataclass(frozen=True)
class Outcome:
    job: Job
    summary: dict[str, list[Row]] | None = None
    """Its rows of each of the cohort's tables, or None if it failed."""
    messages: tuple[str, ...] = ()
    lacks_scorer: bool = False
    """Whether its figures are the model's only because its scoring cannot be read."""
    lacks_unit: bool = False
    """Whether it has no stage because of its EEG's unit."""


def unique_stems(paths: Sequence[Path]) -> list[str]:
    """Name each file's results after it, adding its folder, suffix and place only as needed."""
    stems = [path.resolve().name if path.is_dir() else path.stem for path in paths]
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
    workers = min(workers, len(jobs), MOST_WINDOWS_WORKERS if sys.platform == "win32" else workers)
    if workers == 1:
        for done, job in enumerate(jobs):
            yield run_job(job, lambda share, done=done: progress(done + share))  # type: ignore[misc]
        return
    context = multiprocessing.get_context("spawn")
    stop = context.Event()
    pool = ProcessPoolExecutor(workers, context, _start_worker, (stop,))
    running: dict[Future[Outcome], Job] = {}
    try:
        with _sigint_ignored():  # workers inherit it, and so never die of Ctrl-C while they start
            running = {pool.submit(_run_until_stopped, job): job for job in jobs}
        with _interrupts_deferred() as interrupts:  # or one in the caller's code would lose nights
            while running and not interrupts:
                for future in wait(running, POLL_S, "FIRST_COMPLETED").done:
                    if not interrupts:
                        yield _outcome(future, running.pop(future))
                progress(len(jobs) - len(running))
    except KeyboardInterrupt:
        stop.set()
        pool.shutdown(cancel_futures=True)
        # What was finished in the meantime still belongs in the summary.
        yield from (f.result() for f in running if not f.cancelled() and not f.exception())
        raise
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _outcome(future: Future[Outcome], job: Job) -> Outcome:
    try:
        return future.result()
    except BrokenExecutor:
        return Outcome(job, None, (f"{job.path}: a worker died; try again with --jobs 1",))


def _start_worker(stop: Event) -> None:
    global _stop
    _stop = stop
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run_until_stopped(job: Job) -> Outcome:
    def check(share: float) -> None:
        if _stop.is_set():
            raise KeyboardInterrupt

    check(0)
    return run_job(job, check)


@contextmanager
def _sigint_ignored() -> Iterator[None]:
    """Ignore Ctrl-C for a moment."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(
                signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN)
            )
        yield


@contextmanager
def _interrupts_deferred() -> Iterator[list[int]]:
    """List the signals that would raise `KeyboardInterrupt`, and raise it at the block's end."""
    interrupts: list[int] = []
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) is signal.default_int_handler:
                    stack.callback(signal.signal, number, signal.default_int_handler)
                    signal.signal(number, lambda number, _: interrupts.append(number))
        yield interrupts
    if interrupts:
        raise KeyboardInterrupt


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
    stored = StoredNight(job.path, job.choices)
    scoring = stored.scoring()
    if scoring.unreadable and (job.whose == "scorer" or stored.settings.input.hypnogram):
        raise InputError(scoring.notices[0])
    whose = choose_stages(scoring, job.whose)
    if stored.tries_rules:
        stored = stored.with_choices(replace(job.choices, arm=True))
    recording, settings = stored.recording, stored.settings
    history = analyse(stored, fits_every_s=job.fits_every_s, progress=progress)
    night = review(history, load_model(settings.model), scoring, whose)
    measures, start_time = Measures(history, night), recording.start_time
    page = render_report(
        measures,
        name=recording.name,
        start_time=start_time,
        settings=settings,
        origin="simulated" if recording.simulated else "replay",
        participant=recording.participant,
        inspect_s=job.inspect_s,
    )
    participant = recording.participant or job.participant
    tables = measures.tables(job.stem, participant, start_time, simulated=recording.simulated)

    with ExitStack() as renaming, ExitStack() as stack:  # no file appears until all are written
        partial = {
            name: stack.enter_context(atomic_path(target, overwrite=job.overwrite))
            for name, target in targets.items()
            if name in OUTPUTS or history.triggers
        }
        night_tables.write_hypnogram(
            partial["hypnogram.csv"], night, start_time, simulated=recording.simulated
        )
        night_tables.write_fits(partial["fits.csv"], history)
        write_event_table(
            partial["events.csv"], measures, start_time, simulated=recording.simulated
        )
        partial["report.html"].write_text(page, encoding="utf-8")
        if history.triggers:
            write_trigger_table(partial[TRIGGERS], history.triggers, start_time)
        renaming.enter_context(_sigint_ignored())
    if not history.triggers:
        targets[TRIGGERS].unlink(missing_ok=True)  # of the result that was just replaced
    messages = (f"{recording.name}: {notice}" for notice in (*history.notices, *scoring.notices))
    lacks_scorer = scoring.unreadable and job.whose is None
    return Outcome(job, tables, tuple(messages), lacks_scorer, bool(unit_fault(history)))
