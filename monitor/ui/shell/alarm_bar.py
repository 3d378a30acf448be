"""The bars across the top of the window: alarms, and messages that offer something."""

from collections.abc import Callable

from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.ui.kit.widgets import ElidedLabel, button, plain_label, plain_tip, row, set_role
from monitor.ui.shell.alarms import Alarms

BEEP_INTERVAL_MS = 3000


class AlarmBar(QtWidgets.QFrame):
    """Shows the gravest unacknowledged alarm. It is silent unless `sound` is set."""

    def __init__(self, alarms: Alarms) -> None:
        super().__init__()
        self._alarms = alarms
        self.sound = False
        self.discreet = False
        """Whether to leave out the details, which may name files."""
        self.title, self.detail = plain_label(role="strong"), ElidedLabel()
        self.button = button("Acknowledge", self.acknowledge, tip="Acknowledge all alarms (A)")
        row(self, self.title, (self.detail, 1), self.button, margins=(14, 6, 8, 6), spacing=14)
        self._beeper = QtCore.QTimer(self, interval=BEEP_INTERVAL_MS)
        self._beeper.timeout.connect(self._beep)
        self.hide()

    def acknowledge(self) -> None:
        self._alarms.acknowledge()
        self.refresh()

    def refresh(self) -> None:
        pending = self._alarms.pending
        self.setVisible(bool(pending))
        if not pending:
            self._beeper.stop()
            return
        if not self._beeper.isActive():
            self._beeper.start()
            self._beep()
            QtWidgets.QApplication.alert(self.window())
        ranked = sorted(pending, key=lambda alarm: alarm.fault)[::-1]
        set_role(self, "fault" if ranked[0].fault else "notice")
        self.title.setText(f"{ranked[0].title}  {ranked[0].when}".strip())
        others = [f"{alarm.title} {alarm.when}".strip() for alarm in ranked[1:]]
        also = f"Also: {', '.join(others)}" if others else ""
        details = ["" if self.discreet else ranked[0].detail, also]
        self.detail.setText("  ·  ".join(filter(None, details)))
        lines = (f"{alarm.when} {alarm.title}: {alarm.detail}" for alarm in ranked)
        self.detail.setToolTip("" if self.discreet else plain_tip("\n".join(lines)))

    def _beep(self) -> None:
        if self.sound:
            QtWidgets.QApplication.beep()


class OfferBar(QtWidgets.QFrame):
    """A message, perhaps with one thing to do about it."""

    def __init__(self) -> None:
        super().__init__()
        set_role(self, "offer")
        self.message = ElidedLabel()
        self._action: Callable[[], object] | None = None
        self._held = False
        self.button = button("", self._accept, role="primary")
        dismiss = button("Dismiss", self.dismiss)
        row(self, (self.message, 1), self.button, dismiss, margins=(14, 6, 8, 6))
        self.hide()

    def offer(self, text: str, verb: str = "", action: Callable[[], object] | None = None) -> None:
        self.message.setText(text)
        self._action = action
        self.button.setText(verb)
        self.button.setVisible(action is not None)
        self.hold(self._held)

    def dismiss(self) -> None:
        self.offer("")

    def hold(self, held: bool) -> None:
        """Keep messages back for now: they may name files."""
        self._held = held
        self.setVisible(bool(self.message.text()) and not held)

    def _accept(self) -> None:
        if self._action is not None:
            self._action()
