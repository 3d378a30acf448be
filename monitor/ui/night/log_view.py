"""What happened in the night, newest first."""

from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.settings import Settings
from monitor.ui.kit.paint import colour
from monitor.ui.kit.settings_fields import name_fields
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import column, plain_tip, table
from monitor.ui.night.events import Events
from monitor.ui.night.focus import Focus
from monitor.ui.night.state import Night

MOST_ROWS = 500
TIME = QtCore.Qt.ItemDataRole.UserRole


class LogView(QtWidgets.QWidget):
    """The notices, then the latest events. A click on an event goes to its moment."""

    def __init__(self, night: Night, focus: Focus, events: Events, theme: Theme) -> None:
        super().__init__()
        self._night, self._events, self._theme = night, events, theme
        self._listed: tuple = ()
        self.list = table("Time", "Kind", "What happened")
        self.list.setFocusPolicy(QtCore.Qt.FocusPolicy.NoFocus)
        self.list.itemPressed.connect(lambda item: focus.look_at(item.data(0, TIME)))
        column(self, self.list, margins=(12, 6, 12, 6))

    def refresh(self, time_s: float, label: str, settings: Settings) -> None:
        history, events, theme = self._night.history, self._events.all, self._theme
        listed = (self._events.version, len(history.notices), theme)
        if listed == self._listed:
            return
        events = [event for event in events if event.kind != "cue"]  # they would hide the rest
        self._listed, place = listed, self.list.verticalScrollBar().value()
        self.list.clear()
        for notice in reversed(history.notices[-MOST_ROWS:]):
            self._add("", "notice", name_fields(notice), theme.muted)
        for event in reversed(events[-MOST_ROWS:]):
            when = self._night.clock.text(event.time_s)
            self._add(when, event.kind, event.text, event.colour(theme), event.time_s)
        if len(events) > MOST_ROWS:
            self._add("", "", f"… and {len(events) - MOST_ROWS} earlier events", theme.muted)
        self.list.verticalScrollBar().setValue(place)

    def apply_theme(self, theme: Theme) -> None:
        self._theme = theme

    def shutdown(self) -> None:
        """It has no worker."""

    def _add(self, when: str, kind: str, text: str, shade: str, at_s: float | None = None) -> None:
        item = QtWidgets.QTreeWidgetItem(self.list, [when, kind, " ".join(text.splitlines())])
        item.setForeground(1, colour(shade))
        item.setToolTip(2, plain_tip(text))
        item.setData(0, TIME, at_s)
