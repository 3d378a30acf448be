"""Buttons that never take the keyboard, which is for scoring."""

from collections.abc import Callable, Sequence

from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.ui.kit.widgets import button

Choice = tuple[str, Callable[[], object]] | None
"""An entry of a menu, or None for a rule."""
WIDEST_NAME_PX = 110


def key_button(text: str, action: Callable[[], object], tip: str) -> QtWidgets.QPushButton:
    made = button(text, action, tip=tip)
    made.setFocusPolicy(QtCore.Qt.FocusPolicy.NoFocus)
    return made


def button_text(widget: QtWidgets.QWidget, name: str) -> str:
    """Shorten a user's text for a button, in which `&` would mark a key."""
    mode = QtCore.Qt.TextElideMode.ElideRight
    return widget.fontMetrics().elidedText(name, mode, WIDEST_NAME_PX).replace("&", "&&")


class MenuButton(QtWidgets.QPushButton):
    """Asks for its entries each time that it is opened."""

    def __init__(self, choices: Callable[[], Sequence[Choice]], tip: str) -> None:
        super().__init__(toolTip=tip, focusPolicy=QtCore.Qt.FocusPolicy.NoFocus)
        self._choices = choices
        self.setMenu(QtWidgets.QMenu(self))
        self.menu().aboutToShow.connect(self._fill)

    def say(self, name: str, prefix: str = "") -> None:
        self.setText(f"{prefix}{button_text(self, name)} ▾")

    def _fill(self) -> None:
        self.menu().clear()
        for choice in self._choices():
            if choice is None:
                self.menu().addSeparator()
            else:
                action = self.menu().addAction(choice[0].replace("&", "&&"))
                action.triggered.connect(lambda *_, run=choice[1]: run())
