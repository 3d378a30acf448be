"""The `stream` command."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import options
from monitor.cli.messages import say


def stream(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="The recording to play.")],
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="The stream's name. [default: the file's]"),
    ] = None,
    speed: options.Speed = "1",
    duration: options.Duration = None,
    network: Annotated[
        bool, typer.Option("--network", help="Let other computers find the stream.")
    ] = False,
    rate: options.Rate = None,
    labels: options.Labels = None,
    unit: options.Unit = None,
) -> None:
    """Play a recording as LSL streams, once a consumer connects."""
    from monitor.files.readers import open_recording
    from monitor.lsl.config import config_reaches_network, user_config
    from monitor.lsl.library import load_lsl
    from monitor.session.streamer import Streamer

    pace = options.parse_speed(speed)
    recording = open_recording(file, options.settings_from(context.params).input)
    load_lsl(network=network)
    streamer = Streamer(recording, name=name, speed=pace, duration_s=duration)
    notes = list(recording.notices)
    if user_config() and config_reaches_network() != network:
        reach = "only this computer finds" if network else "other computers can find"
        notes.append(f"Your LSL configuration, {user_config()}, applies: {reach} the stream.")
    if pace > streamer.blind_speed:
        notes.append(
            f"Unless `live` is taking it, it plays at {streamer.blind_speed:.0f} times real time, "
            "so that no consumer's buffer overflows."
        )
    notes.append(f"Offering {streamer.name!r}. It starts when a consumer connects.")
    for note in notes:
        say(note)
    streamer.run()
