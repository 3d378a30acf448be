"""A button whose menu lists what there is to choose at the moment that it opens."""

from collections.abc import Callable

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

_LONGEST = 48


class Chooser(QtWidgets.QPushButton):
    """`offer` lists each choice's value, its text and whether it is ticked."""

    def __init__(
        self,
        text: str,
        offer: Callable[[], list[tuple[str, str, bool]]],
        choose: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._offer, self._choose = offer, choose
        self.setFocusPolicy(QtCore.Qt.FocusPolicy.TabFocus)
        self.setStyleSheet("QPushButton { padding: 2px 10px; } QMenu { menu-scrollable: 1; }")
        self.say(text)
        self.setMenu(QtWidgets.QMenu(self))
        self.menu().aboutToShow.connect(self._fill)
        self.menu().triggered.connect(self._take)

    def say(self, text: str) -> None:
        self.setText(f"{_plain(text)} ▾")

    def _fill(self) -> None:
        self.menu().clear()
        for value, text, ticked in self._offer():
            action = self.menu().addAction(_plain(text))
            action.setData(value)
            action.setCheckable(True)
            action.setChecked(ticked)

    def _take(self, action: QtGui.QAction) -> None:
        self._choose(action.data())


def _plain(text: str) -> str:
    """One short line, in which Qt finds no shortcut."""
    line = " ".join(text.split())
    return (line if len(line) <= _LONGEST else f"{line[: _LONGEST - 1]}…").replace("&", "&&")
