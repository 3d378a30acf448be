"""The `demo` command."""

from typing import Annotated

import typer

from monitor.cli import options
from monitor.simulator.demo import DEMO_SPEED, demo_path


def demo(
    context: typer.Context,
    speed: options.Speed = f"{DEMO_SPEED:g}",
    ward: Annotated[bool, typer.Option("--ward", help="Show a ward of six beds.")] = False,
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
    publish: options.Publish = False,
    arm: options.Arm = False,
    sham: options.Sham = False,
    sound: options.Sound = None,
    sound_on_replay: options.SoundOnReplay = False,
) -> None:
    """Monitor a simulated night."""
    if ward:
        from monitor.cli.ward import show_simulated_ward

        show_simulated_ward(context.params)
        return

    from monitor.cli.launch import monitor_night

    monitor_night(demo_path(), context.params, is_demo=True)
