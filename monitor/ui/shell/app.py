"""Opens the window and runs it until it is closed."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pyqtgraph.Qt import QT_LIB, QtCore, QtWidgets

from monitor.session.stop_signals import stop_signals
from monitor.ui.shell.availability import qt_platforms, qt_plugins
from monitor.ui.shell.garbage import collected_here

if TYPE_CHECKING:
    from monitor.ui.night.state import Night
    from monitor.ui.shell.window import MainWindow
    from monitor.ui.ward.window import WardWindow

# How long a busy analysis may keep the interpreter from the window. Python's default is 5 ms.
SWITCH_INTERVAL_S = 0.001


def run_window(
    night: "Night | None",
    *,
    close_at_end: bool = False,
    minimised: bool = False,
    then: "Callable[[MainWindow], object] | None" = None,
) -> None:
    """Start a night's session, and show it. None opens the start page.

    `then` is given the window once it is shown. The session has ended, with everything saved,
    when this returns.
    """
    from monitor.ui.kit.widgets import FIRST_SIZE
    from monitor.ui.shell.window import MainWindow

    app = application()
    window = MainWindow(close_at_end=close_at_end)
    with running(window):
        if night is None:
            window.show_start_page()
        else:
            window.show_night(night)
        cramped = not window.display.geometry and window.size() != FIRST_SIZE
        if minimised:
            window.showMinimized()
        else:
            (window.showMaximized if cramped else window.show)()
        if then is not None:
            QtCore.QTimer.singleShot(0, lambda: then(window))
        app.exec()


@contextmanager
def running(window: "MainWindow | WardWindow") -> Iterator[None]:
    """Surround a window's event loop, and shut the window down after it."""
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    with collected_here(), _guarded(window):
        try:
            yield
        finally:
            window.shutdown()


def application() -> QtWidgets.QApplication:
    """Return the Qt application, making it if need be."""
    if existing := QtWidgets.QApplication.instance():
        return existing
    if platforms := qt_platforms():
        os.environ.setdefault("QT_QPA_PLATFORM", ";".join(platforms))
    QtCore.QCoreApplication.addLibraryPath(str(qt_plugins()))
    if QT_LIB == "PyQt5":  # Qt 6 scales by itself
        attribute = QtCore.Qt.ApplicationAttribute
        QtWidgets.QApplication.setAttribute(attribute.AA_EnableHighDpiScaling)
        QtWidgets.QApplication.setAttribute(attribute.AA_UseHighDpiPixmaps)
        QtWidgets.QApplication.setHighDpiScaleFactorRoundingPolicy(
            QtCore.Qt.HighDpiScaleFactorRoundingPolicy.PassThrough
        )
    return QtWidgets.QApplication(["sleep-monitor"])


@contextmanager
def _guarded(window: "MainWindow | WardWindow") -> Iterator[None]:
    """Close on Ctrl-C and SIGTERM, and show errors in slots, for which PyQt would abort."""

    def close(*_: object) -> None:
        QtCore.QTimer.singleShot(0, window.quit)

    handlers = {number: signal.signal(number, close) for number in stop_signals()}
    hook, sys.excepthook = sys.excepthook, lambda _kind, error, _trace: window.report(error)
    try:
        yield
    finally:
        sys.excepthook = hook
        for number, handler in handlers.items():
            signal.signal(number, handler)
