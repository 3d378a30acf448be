"""Holds a view that is imported, off the GUI thread, when it is first needed."""

import pkgutil
from functools import partial
from typing import TYPE_CHECKING, Any

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.settings import Settings
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import column
from monitor.ui.kit.worker import Worker
from monitor.ui.views.protocol import View

if TYPE_CHECKING:
    from monitor.history.night import History

RECOLOUR_MS = 60


class LazyView(QtWidgets.QWidget):
    """`name` is `module:Class`."""

    def __init__(self, name: str, history: "History", theme: Theme) -> None:
        super().__init__()
        self._name, self._history, self._theme = name, history, theme
        self._importer, self._asked = Worker("import"), False
        self._applied = theme
        self.view: View | None = None
        self._layout = column(self)
        self._later = QtCore.QTimer(self, interval=RECOLOUR_MS, singleShot=True)
        self._later.timeout.connect(self._recolour)

    def refresh(self, time_s: float, label: str, settings: Settings) -> None:
        if self.view is not None:
            self.view.refresh(time_s, label, settings)
        elif not self._asked:
            self._asked = True
            self._importer.submit(partial(pkgutil.resolve_name, self._name), self._build)

    def apply_theme(self, theme: Theme) -> None:
        """Recolour a moment later, or when next shown: all at once would stall the window."""
        self._theme = theme
        self._later.start()

    def showEvent(self, _event: QtGui.QShowEvent) -> None:
        self._recolour()

    def shutdown(self) -> None:
        self._importer.shutdown()
        if self.view is not None:
            self.view.shutdown()

    def _recolour(self) -> None:
        if self.view is not None and self.isVisible() and self._theme != self._applied:
            self._applied = self._theme
            self.view.apply_theme(self._theme)

    def _build(self, kind: Any) -> None:
        self.view, self._applied = kind(self._history, self._theme), self._theme
        self._layout.addWidget(self.view)
