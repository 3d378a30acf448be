"""The `export` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import options
from monitor.errors import InputError


def export(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording in any format.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="Ends in .edf, or .bdf for 24 bits.")],
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Leave out dates, names and typed notes.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace OUT.")] = False,
    config: options.Config = None,
    labels: options.Labels = None,
    unit: options.Unit = None,
    rate: options.Rate = None,
) -> None:
    """Convert a recording to EDF+ or BDF+, with its gaps, markers, triggers and stages."""
    from monitor.files.edf.export import check_target, export_recording
    from monitor.files.readers import open_recording
    from monitor.files.scoring.hypnograms import scoring_or_notice
    from monitor.files.xdf.reader import XdfRecording
    from monitor.sleep.vocabulary import MODEL_STAGES, is_stage_marker

    if out.exists() and file.exists() and out.samefile(file):
        raise InputError(f"{out} is the recording itself; choose another name")
    check_target(out, overwrite=overwrite)
    overrides = options.settings_from(context.params).input
    recording = open_recording(file, overrides).with_early_signal()
    scoring = scoring_or_notice(file, recording, overrides)
    notices, live, participant = [*recording.notices, *scoring.notices], None, ""
    scored = scoring.hypnogram if scoring.source != recording.name else None
    markers = scoring.with_markers(recording.markers)
    if scored:  # they replace any stages among the recording's annotations
        markers = [
            marker
            for marker in markers
            if marker.text != MODEL_STAGES and not is_stage_marker(marker)
        ]
    recording.markers = tuple(markers)
    if isinstance(recording, XdfRecording):
        live = None if scoring.hypnogram else recording.live_hypnogram()
        participant = recording.participant or ""
    notices += export_recording(
        recording,
        out,
        hypnogram=live or scored,
        by_model=live is not None,
        participant=participant,
        anonymous=anonymous,
        overwrite=overwrite,
    )
    print(*notices, f"Wrote {out}", sep="\n", file=sys.stderr)
