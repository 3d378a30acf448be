"""The `sound` command."""

import sys
from contextlib import closing
from typing import Annotated

import typer

from monitor.cli.messages import printable, say

_STEPS = {"+": 1, "-": -1, "": 0}
_KEYS = "Type + or - and Enter for louder or quieter, Enter alone to repeat, or ok to finish."


def sound(
    device: Annotated[
        str | None, typer.Argument(metavar="[DEVICE]", help="The device to calibrate.")
    ] = None,
    file: Annotated[
        str, typer.Option("--file", metavar="FILE.wav", help="The sound to play.")
    ] = "click",
    ceiling: Annotated[
        float, typer.Option("--ceiling", metavar="DB", help="Never play louder than this.")
    ] = 0.0,
) -> None:
    """List the sound devices, or find a cue's volume by ear."""
    from monitor.audio.calibration import Calibration
    from monitor.audio.card import output_devices

    if device is None:
        print("\n".join(map(printable, output_devices().values())) or "There is no sound device.")
        return
    with closing(Calibration(device, file, ceiling)) as calibration:
        say(f"Nothing plays until you press Enter. {_KEYS}")
        for line in sys.stdin:
            if (typed := line.strip().lower()) == "ok":
                print(f"volume_db = {calibration.volume_db:g}")
                return
            if typed in _STEPS:
                calibration.play(_STEPS[typed])
            say(f"{calibration.volume_db:g} dB" if typed in _STEPS else _KEYS)
