"""The `review` command."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import options
from monitor.errors import InputError


def review(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording in any format.")],
    scorer: Annotated[
        str, typer.Option(metavar="NAME", help="Who is scoring. [default: ask]")
    ] = "",
    blind: Annotated[
        bool, typer.Option("--blind", help="Hide the model's and other scorers' stages.")
    ] = False,
    stage_channels: options.StageChannels = None,
    model: options.Model = None,
    config: options.Config = None,
    labels: options.Labels = None,
    unit: options.Unit = None,
    rate: options.Rate = None,
    hypnogram: options.Hypnogram = None,
    legend: options.Legend = None,
    epoch: options.Epoch = None,
) -> None:
    """Check and correct a night's stages and events in the window."""
    from monitor.history.night import History
    from monitor.session.opening import open_night
    from monitor.ui.shell.availability import window_problem

    if problem := window_problem():
        raise InputError(problem)
    from monitor.ui.shell.app import run_window
    from monitor.ui.shell.opening import shown_night

    history = History()
    session = open_night(file, options.choices_from(context.params), history=history, speed=1)
    night = shown_night(session, history)
    run_window(night, then=lambda window: window.start_review(scorer, blind=blind))
    if session.error:
        raise session.error
