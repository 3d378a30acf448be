"""The `live` command."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import options
from monitor.errors import InputError
from monitor.lsl.headsets.boards import BOARDS, PREFIX


def live(
    context: typer.Context,
    stream: Annotated[
        list[str] | None,
        typer.Option(
            "--stream",
            metavar="NAME",
            help="A stream, as `list` shows it. Repeatable. [default: this computer's one EEG]",
        ),
    ] = None,
    device: Annotated[
        list[str] | None,
        typer.Option(
            "--device",
            metavar="BOARD:ADDRESS",
            help=f"A headset with no LSL sender, as in cyton:COM3. Boards: {', '.join(BOARDS)}.",
        ),
    ] = None,
    one_sleeper: Annotated[
        bool, typer.Option("--one-sleeper", help="Several EEG streams are one person's.")
    ] = False,
    hookup: Annotated[
        bool, typer.Option("--hookup", help="Check the electrodes in the window before recording.")
    ] = False,
    record: Annotated[
        Path | None,
        typer.Option(
            "--record", metavar="FILE.xdf", help="Record here. [default: a dated file of yours]"
        ),
    ] = None,
    no_record: Annotated[bool, typer.Option("--no-record", help="Record nothing.")] = False,
    participant: Annotated[
        str,
        typer.Option(
            "--participant", metavar="CODE", help="Who sleeps. It is never sent over LSL."
        ),
    ] = "",
    bed: Annotated[
        str,
        typer.Option(
            "--bed", metavar="NAME", help="For the ward and the outlets. [default: the stream's]"
        ),
    ] = "",
    resume: Annotated[
        bool, typer.Option("--resume", help="Take up the interrupted night, or --record's.")
    ] = False,
    publish: options.Publish = False,
    arm: options.Arm = False,
    sham: options.Sham = False,
    sound: options.Sound = None,
    sound_on_replay: options.SoundOnReplay = False,
    headless: options.Headless = False,
    json: options.Json = False,
    duration: options.Duration = None,
    channels: options.Channels = None,
    stage_channels: options.StageChannels = None,
    order: options.Order = None,
    window: options.Window = None,
    hop: options.Hop = None,
    model: options.Model = None,
    config: options.Config = None,
    rate: options.Rate = None,
    labels: options.Labels = None,
    unit: options.Unit = None,
) -> None:
    """Monitor LSL streams, and record them."""
    if no_record and (record or resume):
        raise InputError("--no-record cannot go with --record or --resume; leave one out")
    if hookup and resume:
        raise InputError("--hookup cannot go with --resume; press H in the window instead")

    from monitor.cli.launch import monitor_night
    from monitor.session.opening import Live

    names = [*(PREFIX + text for text in device or ()), *(stream or ())]
    where, code = record or not no_record, participant.strip()
    source = Live(names, where, code, resume, bed.strip(), one_sleeper=one_sleeper)
    monitor_night(source, context.params)
