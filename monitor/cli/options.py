"""Options that several commands share, and the settings that they add up to."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.session.choices import Choices
    from monitor.settings import Settings


def _option(name: str, metavar: str, description: str) -> Any:
    return typer.Option(name, metavar=metavar, help=description, show_default=False)


Channels = Annotated[
    str | None, _option("--channels", "A,B-C", "Labels or derivations to analyse. [default: all]")
]
StageChannels = Annotated[
    str | None, _option("--stage-channels", "A,B-C", "Stage from these. [default: the best EEG]")
]
Order = Annotated[str | None, _option("--order", "N|auto", "The AR order. [default: 6]")]
Window = Annotated[float | None, _option("--window", "SECONDS", "A fit's length. [default: 5]")]
Hop = Annotated[float | None, _option("--hop", "SECONDS", "Time between fits. [default: 0.25]")]
Model = Annotated[Path | None, _option("--model", "FILE", "A stager made by `train`.")]
Config = Annotated[Path | None, _option("--config", "FILE.toml", "Settings and trigger rules.")]
Rate = Annotated[float | None, _option("--rate", "HZ", "The true rate, if missing or wrong.")]
Labels = Annotated[str | None, _option("--labels", "A,B", "New channel labels, in order.")]
Unit = Annotated[str | None, _option("--unit", "UNIT", "The electrodes' true unit: uV, mV or V.")]
Hypnogram = Annotated[
    Path | None, _option("--hypnogram", "FILE", "The scoring, or its folder. [default: by name]")
]
Legend = Annotated[
    str | None, _option("--legend", "0=W,1=N1", "What a scoring's numbers or words mean.")
]
Epoch = Annotated[
    float | None, _option("--epoch", "SECONDS", "A scoring's epoch length. [default: 30]")
]
Duration = Annotated[float | None, _option("--duration", "SECONDS", "Stop after this much signal.")]
Speed = Annotated[str, typer.Option("--speed", metavar="X|max", help="Times real time.")]
Headless = Annotated[bool, typer.Option("--headless", help="Show the status in the terminal.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON to standard output.")]
Publish = Annotated[
    bool, typer.Option("--publish", help="Send results and triggers over LSL, to any listener.")
]
Arm = Annotated[bool, typer.Option("--arm", help="Start with the triggers armed.")]
Sham = Annotated[bool, typer.Option("--sham", help="Log triggers and cues, but give none.")]
Sound = Annotated[str | None, _option("--sound", "DEVICE", "Play cues here; `sound` lists them.")]
SoundOnReplay = Annotated[
    bool, typer.Option("--sound-on-replay", help="Let --sound play though the signal is not live.")
]

_SETTINGS = ("channels", "stage_channels", "order", "window", "hop", "model", "sham")
_OVERRIDES = ("labels", "unit", "rate", "hypnogram", "legend", "epoch")
_LISTS = ("channels", "stage_channels", "labels")


def choices_from(parameters: dict[str, Any]) -> "Choices":
    """Put a command's parameters (`context.params`) over the keys of its `--config` file."""
    from monitor.session.choices import Choices
    from monitor.settings import keys_in

    changes = keys_in(path) if (path := parameters.get("config")) else {}
    overrides = changes.get("input", {}) | _chosen(parameters, _OVERRIDES)
    changes |= _chosen(parameters, _SETTINGS) | {"input": overrides}
    return Choices(changes, arm=parameters.get("arm", False))


def settings_from(parameters: dict[str, Any]) -> "Settings":
    """Return a command's settings, for a source that has none of its own."""
    return choices_from(parameters).over()


def _chosen(parameters: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    chosen: dict[str, Any] = {}
    for name in names:
        value = parameters.get(name)
        if value is None or value is False:
            continue
        if name in _LISTS:
            value = [item.strip() for item in value.split(",") if item.strip()]
        elif name == "order":
            value = value.lower()
            if value != "auto" and not value.removeprefix("-").isdecimal():
                raise InputError(f"the order is {value!r}; give a whole number, or auto")
        elif name in ("model", "hypnogram"):
            value = str(Path(value).resolve())
        chosen[name] = value
    return chosen


def parse_speed(text: str) -> float:
    """Read `--speed`: a positive number, or `max` for infinity."""
    try:
        speed = math.inf if text.lower() == "max" else float(text.lower().removesuffix("x"))
    except ValueError:
        speed = math.nan
    if not speed > 0:
        raise InputError(f"the speed is {text!r}; give a number above zero, or max")
    return speed
