"""Opens nights off the GUI thread."""

from collections.abc import Callable

from monitor.ui.kit.worker import Worker
from monitor.ui.night.state import Night


class Opener:
    """`refuse` is told why a night could not be opened."""

    def __init__(self, refuse: Callable[[Exception], None]) -> None:
        self._refuse, self._worker = refuse, Worker("opening")
        self._unclaimed: list[Night] = []

    def open(self, build: Callable[[], Night], opened: Callable[[Night], None]) -> None:
        """Do nothing while another night is being opened: a double click must not open two."""
        if not self._worker.busy:
            self._worker.submit(
                lambda: self._unclaimed.append(build()),
                lambda _: opened(self._unclaimed.pop()),
                self._refuse,
            )

    def shutdown(self) -> None:
        """Close a night that was opened too late to be shown. A live one is recording already."""
        self._worker.shutdown()
        while self._unclaimed:
            self._unclaimed.pop().session.source.close()
