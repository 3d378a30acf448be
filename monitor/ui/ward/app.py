"""Opens the ward's window, and runs it until it is closed."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from pyqtgraph.Qt import QtCore

from monitor.session.ward.watch import Bed, Ward
from monitor.ui.shell.app import application, running
from monitor.ui.ward.window import POLL_MS, WardWindow, ask_for_window

if TYPE_CHECKING:
    from monitor.ui.night.state import Night
    from monitor.ui.shell.window import MainWindow


class OwnWindows:
    """The windows of nights that run in this process. Each is made when it is first opened."""

    def __init__(self, nights: Mapping[str, "Night"]) -> None:
        self._nights = nights
        self.windows: dict[str, MainWindow] = {}

    def open(self, bed: Bed) -> bool:
        if (night := self._nights.get(bed.report.id)) is None or bed.over:
            return ask_for_window(bed)
        if bed.report.id not in self.windows:
            from monitor.ui.shell.window import MainWindow

            window = self.windows[bed.report.id] = MainWindow()
            window.setAttribute(QtCore.Qt.WidgetAttribute.WA_QuitOnClose, False)
            window.show_night(night)
        self.windows[bed.report.id].come_forward()
        return True

    def shutdown(self) -> None:
        for window in self.windows.values():
            window.shutdown()


def run_ward(ward: Ward, nights: Mapping[str, "Night"], *, close_at_end: bool = False) -> None:
    """Show a ward, of whose beds `nights` are this process's own."""
    app, own = application(), OwnWindows(nights)
    window, timer = WardWindow(ward, own.open), QtCore.QTimer(interval=POLL_MS)

    def close_if_over() -> None:
        if all(night.session.at_end or not night.session.running for night in nights.values()):
            window.quit()

    timer.timeout.connect(close_if_over)
    if close_at_end:
        timer.start()
    with running(window):
        try:
            window.show()
            app.exec()
        finally:
            own.shutdown()
