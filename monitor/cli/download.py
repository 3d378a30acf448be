"""The `download` command."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.messages import say


def download(
    night: Annotated[str, typer.Argument(metavar="NIGHT", help="Such as SC4001 or ST7011.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the files here, not in the cache.")
    ] = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="A copy of Sleep-EDF, in place of PhysioNet.")
    ] = None,
) -> None:
    """Fetch a scored Sleep-EDF night from PhysioNet, and print the recording's path."""
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    from monitor.files.download import PHYSIONET, download_night

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), DownloadColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)

        def show(name: str, done: int, size: int) -> None:
            bar.update(task, description=name, completed=done, total=size or None)

        recording, *others = download_night(night, out, mirror=mirror or PHYSIONET, progress=show)
    for path in others:
        say(f"Its hypnogram is beside it: {path.name}")
    say("Sleep-EDF Expanded is by Kemp et al. (2000), on PhysioNet. Please cite both.")
    print(recording)
