"""The `replay` command."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import options


def replay(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="EDF, BDF, XDF, text, and more.")],
    speed: options.Speed = "1",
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
    labels: options.Labels = None,
    unit: options.Unit = None,
    rate: options.Rate = None,
    hypnogram: options.Hypnogram = None,
    legend: options.Legend = None,
    epoch: options.Epoch = None,
    publish: options.Publish = False,
    arm: options.Arm = False,
    sham: options.Sham = False,
    sound: options.Sound = None,
    sound_on_replay: options.SoundOnReplay = False,
) -> None:
    """Monitor a recording."""
    from monitor.cli.launch import monitor_night

    monitor_night(file, context.params)
