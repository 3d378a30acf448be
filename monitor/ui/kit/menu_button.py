"""A button whose menu lists what there is to choose at the moment that it opens."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pyqtgraph.Qt import QtCore, QtWidgets

WIDEST_NAME_PX, WIDEST_ENTRY_PX = 110, 340


class Choice(NamedTuple):
    """An entry of the menu."""

    text: str
    run: Callable[[], object]
    ticked: bool | None = None
    """None if it has no box."""


def button_text(widget: QtWidgets.QWidget, name: str, most_px: int = WIDEST_NAME_PX) -> str:
    """Make a user's text one short line, in which Qt finds no `&` to mark a key."""
    line, mode = " ".join(name.split()), QtCore.Qt.TextElideMode.ElideRight
    return widget.fontMetrics().elidedText(line, mode, most_px).replace("&", "&&")


class MenuButton(QtWidgets.QPushButton):
    """Among the `choices`, None is a rule. It never has the keyboard, unless it is `in_tab`."""

    def __init__(
        self, choices: Callable[[], Sequence[Choice | None]], tip: str = "", *, in_tab: bool = False
    ) -> None:
        super().__init__(toolTip=tip, focusPolicy=QtCore.Qt.FocusPolicy.NoFocus)
        self._choices, self._name_px = choices, WIDEST_ENTRY_PX if in_tab else WIDEST_NAME_PX
        self.setMenu(QtWidgets.QMenu(self))
        self.menu().aboutToShow.connect(self._fill)
        if in_tab:
            self.setFocusPolicy(QtCore.Qt.FocusPolicy.TabFocus)
            self.setStyleSheet("QPushButton { padding: 2px 10px; } QMenu { menu-scrollable: 1; }")

    def say(self, name: str, prefix: str = "") -> None:
        self.setText(f"{prefix}{button_text(self, name, self._name_px)} ▾")

    def _fill(self) -> None:
        self.menu().clear()
        for choice in self._choices():
            if choice is None:
                self.menu().addSeparator()
                continue
            action = self.menu().addAction(button_text(self, choice.text, WIDEST_ENTRY_PX))
            action.setCheckable(choice.ticked is not None)
            action.setChecked(bool(choice.ticked))
            action.triggered.connect(lambda *_, run=choice.run: run())
