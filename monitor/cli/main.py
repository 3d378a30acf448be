"""The `sleep-monitor` command: gathers the subcommands and reports mistakes in one line."""

import importlib
import io
import os
import sys
from typing import Annotated

import typer

from monitor.cli.messages import printable, say
from monitor.errors import InputError
from monitor.version import __version__

# Each command is the function of that name in the module of that name, unless another is given.
COMMANDS = {
    "demo": "demo",
    "live": "live",
    "ward": "ward",
    "replay": "replay",
    "review": "review",
    "stream": "stream",
    "list": "list_streams",
    "sound": "sound",
    "info": "info",
    "analyze": "analyze",
    "export": "export",
    "evaluate": "evaluate",
    "train": "train",
    "download": "download",
    "doctor": "doctor",
}


def start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Real-time Bayesian EEG monitor and sleep stager. Research software, not a medical device.

    With no command, it opens the window's start page.
    """
    if version:
        print(__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        from monitor.cli.launch import open_start_page

        if not open_start_page():
            print(context.get_help())


def build_app(names: list[str]) -> typer.Typer:
    """Build the command line with these of the commands."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(start)
    for name in names:
        module = importlib.import_module(f"monitor.cli.{COMMANDS[name]}")
        app.command(name)(getattr(module, COMMANDS[name]))
    return app


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    # The matrices are small: more BLAS threads would only spin beside the acquisition.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows code page lacks most characters
        sys.stdout.reconfigure(errors="replace")
    chosen = [name for name in sys.argv[1:2] if name in COMMANDS]
    try:
        app = build_app(chosen or list(COMMANDS))
        status = app(prog_name="sleep-monitor", standalone_mode=False)
    except typer.TyperException as error:
        command = " ".join(["sleep-monitor", *chosen])
        say(f"Error: {error.format_message().rstrip('.')}. See `{command} --help`.")
        status = error.exit_code
    except InputError as error:
        status = printable(f"Error: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        status = printable(f"Error: {where}{error.strerror or error}")
    except (KeyboardInterrupt, typer.Abort):
        status = 130
    if status:
        sys.exit(status)
