"""The `export` command."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli import options
from monitor.cli.messages import say
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.session.choices import Choices


def export(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A recording, or for BIDS a folder of them.")
    ],
    out: Annotated[
        Path,
        typer.Argument(metavar="OUT", help="Ends in .edf, or .bdf for 24 bits; or a BIDS folder."),
    ],
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Leave out dates, names and typed notes.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace OUT.")] = False,
    events: Annotated[
        bool, typer.Option("--events", help="Detect spindles and other events, and add them.")
    ] = False,
    bids: Annotated[
        bool, typer.Option("--bids", help="Add to the BIDS data set OUT, as when it has no suffix.")
    ] = False,
    participant: Annotated[
        str, typer.Option(metavar="CODE", help="The BIDS subject. [default: the recording's]")
    ] = "",
    session: Annotated[str, typer.Option(metavar="NAME", help="The BIDS session.")] = "",
    config: options.Config = None,
    labels: options.Labels = None,
    unit: options.Unit = None,
    rate: options.Rate = None,
    hypnogram: options.Hypnogram = None,
    legend: options.Legend = None,
    epoch: options.Epoch = None,
) -> None:
    """Convert a recording to EDF+, BDF+ or BIDS, with its gaps, markers, triggers and stages."""
    from monitor.files.edf.export import check_target

    choices = options.choices_from(context.params)
    if out.exists() and file.exists() and out.samefile(file):
        raise InputError(f"{out} is the recording itself; choose another name")
    if bids or out.is_dir() or not out.suffix:
        _to_bids(file, out, choices, participant, session, anonymous, overwrite, events)
        return
    if participant or session:
        raise InputError("--participant and --session are for BIDS; give a folder as OUT")
    check_target(out, overwrite=overwrite)
    _write(file, out, choices, anonymous, overwrite, events)


def _to_bids(
    source: Path,
    root: Path,
    choices: "Choices",
    participant: str,
    session: str,
    anonymous: bool,
    overwrite: bool,
    detect: bool,
) -> None:
    """Export each night. Where a participant has several, they are sessions 1, 2 and so on."""
    from monitor.files import bids
    from monitor.files.readers import find_recordings, open_recording
    from monitor.files.scoring.hypnograms import require_one_recording
    from monitor.training.subjects import participants_of

    if anonymous and not participant:
        raise InputError("a file's name may identify someone; give a code with --participant")
    files = find_recordings([source])
    if source.is_dir():  # the data set may lie inside it
        files = [file for file in files if not file.resolve().is_relative_to(root.resolve())]
    if not files:
        raise InputError(f"{source} holds no recording that is not in {root} already")
    overrides = choices.over().input
    require_one_recording(overrides, len(files))
    subjects = [
        bids.label(participant or open_recording(file, overrides).participant or named)
        for file, named in zip(files, participants_of(files), strict=True)
    ]
    has_sessions = len(set(subjects)) < len(subjects)
    if has_sessions and session:
        raise InputError("a participant has several nights here; export them one at a time")
    nights: Counter[str] = Counter()
    targets = []
    for subject in subjects:
        nights[subject] += 1
        name = str(nights[subject]) if has_sessions else session
        targets.append(bids.signal_path(root, subject, name))
        bids.check_free(targets[-1], overwrite=overwrite)
    for file, target in zip(files, targets, strict=True):
        _write(file, target, choices, anonymous, overwrite, detect)
        bids.describe(root, target)


def _write(
    file: Path,
    out: Path,
    choices: "Choices",
    anonymous: bool,
    overwrite: bool,
    detect: bool,
) -> None:
    from monitor.files.edf.export import export_recording
    from monitor.files.readers import open_recording
    from monitor.session.exported_events import exported_events
    from monitor.session.exported_stages import exported_stages

    overrides = choices.over().input
    recording = open_recording(file, overrides)
    events = exported_events(file, recording, overrides, choices if detect else None)
    whole = recording.with_early_signal()
    found = exported_stages(file, recording, whole, choices, anonymous=anonymous)
    whole.markers = found.markers
    notices = export_recording(
        whole,
        out,
        hypnogram=found.hypnogram,
        by_model=found.by_model,
        stages_from_s=found.start_s,
        events=[event.placed(whole.lead_in_s, 0, event.channel) for event in events],
        participant=whole.participant,
        anonymous=anonymous,
        overwrite=overwrite,
    )
    for line in (*whole.notices, *found.notices, *notices, f"Wrote {out}"):
        say(line)
