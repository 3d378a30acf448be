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
    """Convert a recording to EDF+ or BDF+, with its gaps, markers and stages."""
    from monitor.files.edf.export import check_target, export_recording
    from monitor.files.readers import open_recording
    from monitor.files.scoring.hypnograms import find_hypnogram
    from monitor.files.scoring.stages import scoring_from_markers
    from monitor.files.xdf.reader import XdfRecording

    if out.exists() and file.exists() and out.samefile(file):
        raise InputError(f"{out} is the recording itself; choose another name")
    check_target(out, overwrite=overwrite)
    recording = open_recording(file, options.settings_from(context.params).input)
    notices, live, scored, participant = list(recording.notices), None, None, ""
    if isinstance(recording, XdfRecording):
        live, participant = recording.live_hypnogram(), recording.participant or ""
    if live is None and scoring_from_markers(recording.markers, None, simulated=False) is None:
        try:
            scored = find_hypnogram(file, recording)
        except InputError as error:
            notices.append(f"The hypnogram is left out: {error}")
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
