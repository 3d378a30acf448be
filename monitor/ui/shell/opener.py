"""Opens nights off the GUI thread."""

import pkgutil
from collections.abc import Callable

from monitor.ui.kit.worker import Worker
from monitor.ui.night.state import Night


class Opener:
    """Calls a function of `opening`, whose imports are too slow for the GUI thread."""

    def __init__(self, refuse: Callable[[Exception], None]) -> None:
        self._refuse, self._worker = refuse, Worker("opening")
        self._unclaimed: list[Night] = []

    def open(
        self, builder: str, opened: Callable[[Night], None], *arguments: object, **options: object
    ) -> None:
        """Do nothing while another night is being opened: a double click must not open two."""

        def build() -> None:
            function = pkgutil.resolve_name(f"monitor.ui.shell.opening:{builder}")
            self._unclaimed.append(function(*arguments, **options))

        if not self._worker.busy:
            self._worker.submit(build, lambda _: opened(self._unclaimed.pop()), self._refuse)

    def shutdown(self) -> None:
        """Close a night that was opened too late to be shown. A live one is recording already."""
        self._worker.shutdown()
        while self._unclaimed:
            self._unclaimed.pop().session.source.close()
