"""The progress bar of the commands that train."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def training_progress() -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share of the work that is done."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("Training", total=1)
        yield lambda share: bar.update(task, completed=share)
