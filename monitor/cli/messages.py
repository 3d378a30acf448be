"""Messages and progress, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def printable(text: str) -> str:
    """Blank any control characters that a label, marker or file name may hold."""
    return "".join(c if c.isprintable() else " " for c in text)


def say(message: str) -> None:
    """Tell the user something, on one line."""
    print(printable(message), file=sys.stderr, flush=True)


def has_window() -> bool:
    """Return whether a window can open, and if not, say why."""
    from monitor.ui.shell.availability import window_problem

    if problem := window_problem():
        say(f"{problem}. Carrying on in the terminal.")
    return not problem


@contextmanager
def progress_bar(
    description: str, total: float, *, keep: bool = False
) -> Iterator[Callable[[float], object]]:
    """Yield a function to call with how much is done.

    Only a terminal shows the bar, unless it is to be kept at the end.
    """
    if not (keep or sys.stderr.isatty()):
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=not keep, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)
