"""The `analyze` command."""

import gc
import os
import signal
from pathlib import Path
from typing import Annotated, Literal

import typer

from monitor.cli import options
from monitor.cli.messages import progress_bar, say
from monitor.errors import InputError


def analyze(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files or folders.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")],
    stages: Annotated[
        Literal["scorer", "model"] | None,
        typer.Option(
            case_sensitive=False, help="Whose the statistics use. [default: a scorer's, if any]"
        ),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Files at once. [default: one a core]")
    ] = None,
    fits_every: Annotated[
        float,
        typer.Option(min=0.01, max=3600, metavar="SECONDS", help="Time between rows of the fits."),
    ] = 5.0,
    inspect: Annotated[
        list[float] | None,
        typer.Option(
            min=0, max=1e7, metavar="SECONDS", help="A moment to refit robustly. Repeatable."
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace results.")] = False,
    arm: Annotated[
        bool, typer.Option("--arm", help="Try a recorded night's rules on all of it: a dry run.")
    ] = False,
    channels: options.Channels = None,
    stage_channels: options.StageChannels = None,
    order: options.Order = None,
    window: options.Window = None,
    hop: options.Hop = None,
    model: options.Model = None,
    config: options.Config = None,
    labels: options.Labels = None,
    unit: options.Unit = None,
    rate: options.Rate = None,
    hypnogram: options.Hypnogram = None,
    legend: options.Legend = None,
    epoch: options.Epoch = None,
) -> None:
    """Write each recording's hypnogram, fits and report, and tables of them all."""
    gc.set_threshold(100_000)  # tables and imports make many objects that all stay in use
    from monitor.files.readers import find_recordings
    from monitor.files.scoring.hypnograms import require_one_recording
    from monitor.report.cohort import Cohort
    from monitor.session.analysis import Job, run_jobs, unique_stems
    from monitor.sleep.staging.stager import load_model
    from monitor.training.subjects import participants_of

    # Mistakes in these would fail every file, so they are refused before any is read.
    choices = options.choices_from(context.params)
    settings = choices.over()
    load_model(settings.model)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; give --out a folder")
    cohort = Cohort(out)

    files = find_recordings(paths)
    require_one_recording(settings.input, len(files))
    moments = tuple(inspect or ())
    work = [
        Job(path, out, stem, choices, fits_every, overwrite, moments, stages, participant)
        for path, stem, participant in zip(
            files, unique_stems(files), participants_of(files), strict=True
        )
    ]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it tidies up, too
    failed = unscored = unstaged = 0
    try:
        with progress_bar("Analysing", len(work)) as progress:
            for outcome in run_jobs(work, jobs or os.cpu_count() or 1, progress):
                if outcome.summary:
                    cohort.add(outcome.job.stem, outcome.summary)
                failed += not outcome.summary
                unscored += outcome.lacks_scorer
                unstaged += outcome.lacks_unit
                for message in outcome.messages:
                    say(message if outcome.summary else f"Error: {message}")
    finally:
        for message in cohort.save():
            say(message)
    if failed < len(work):
        say(f"Analysed {len(work) - failed} of {len(work)}; the results are in {out}")
    if unscored:
        say(
            f"Error: the scoring of {unscored} of them cannot be used, so their figures are the "
            "model's. Settle it as said above and pass --overwrite, or pass --stages model."
        )
    if unstaged:
        say(
            f"Error: {unstaged} of them got no stage because of the EEG's unit. "
            "Give --unit as said above, and pass --overwrite."
        )
    raise typer.Exit(1 if failed or unscored or unstaged or not cohort.is_saved else 0)
