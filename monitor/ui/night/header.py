"""The top line: the source, its state, the recording, the clock, notes and the arm switch."""

from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING

from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.session.health import armed_words, trigger_mode
from monitor.ui.kit.widgets import (
    ElidedLabel,
    Pill,
    button,
    mouse_button,
    plain_label,
    plain_tip,
    row,
    set_role,
)
from monitor.ui.night.display_status import DisplayStatus, recording_state
from monitor.ui.night.focus import Focus
from monitor.ui.night.state import Night

if TYPE_CHECKING:
    from monitor.session.status import Status

ORIGINS = {"live": "", "replay": "REPLAY", "simulated": "SIMULATED"}
LEAST_NAME_PX = 180


class Badges(QtWidgets.QWidget):
    """Whether the signal is real, whether it is arriving, and whether it is being recorded."""

    def __init__(self, night: Night) -> None:
        super().__init__()
        self._night = night
        self.origin, self.state, self.recording = Pill(), Pill(), Pill()
        row(self, self.origin, self.state, self.recording)

    def show_status(self, status: "Status", display: DisplayStatus) -> None:
        self.origin.say(ORIGINS[self._night.session.source.origin], "accent")
        state, tone = str(display.state), display.tone
        if display.flowing and (silent := len(status.stalled) + len(status.awaited)):
            state, tone = f"{state}, {silent} silent", "warning"
        elif display.flowing and status.layouts:
            state += f" {status.layouts[0].stream.rate:.5g} Hz"
        self.state.say(f"● {state}" if display.flowing else state, tone)
        self.recording.say(*recording_state(self._night, status))


def present_time(night: Night, status: "Status") -> str:
    """The time of day, or for a replay the time in its night."""
    live = night.session.source.origin == "live"
    return f"{datetime.now():%H:%M:%S}" if live else night.clock.text(status.time_s)


class Header(QtWidgets.QWidget):
    review_wanted = QtCore.Signal()

    def __init__(self, night: Night, focus: Focus, open_settings: Callable[[], object]) -> None:
        super().__init__()
        self._night, self._focus = night, focus
        self.name, self.badges = ElidedLabel(role="heading"), Badges(night)
        self.name.setMaximumWidth(300)
        code = night.session.source.participant
        self.participant = ElidedLabel(f"·  {code}", "heading")
        self.participant.setMaximumWidth(160)
        self.clock = plain_label(role="heading")
        self.note = QtWidgets.QLineEdit(placeholderText="Add a note (M)", maxLength=500)
        self.note.setFocusPolicy(QtCore.Qt.FocusPolicy.ClickFocus)
        self.note.setMaximumWidth(170)
        self.note.setMinimumWidth(70)
        self.note.returnPressed.connect(self.add_note)
        self.arm = mouse_button("", self.switch_triggers)
        settings = button("Settings", open_settings, tip="Channels, model, filters and triggers")
        review = button(
            "Review", self.review_wanted.emit, tip="Check and correct the night (Ctrl+Enter)"
        )
        self._spare = (review, settings, self.clock)
        row(
            self,
            self.name,
            self.participant,
            self.badges,
            None,
            self.clock,
            self.note,
            self.arm,
            review,
            settings,
            spacing=10,
        )
        self.layout().setContentsMargins(6, 0, 0, 0)
        self.participant.setVisible(bool(code))

    def switch_triggers(self) -> None:
        session = self._night.session
        if session.status.armed:
            session.pause_triggers()
        elif session.settings.rules:
            session.arm()

    def show_status(self, status: "Status", display: DisplayStatus) -> None:
        session = self._night.session
        self.name.setText(session.source.name)
        self.badges.show_status(status, display)
        lines = [f"{at.stream.name}: {len(at.channels)} channels" for at in status.layouts]
        lines += [f"{name}: silent" for name in (*status.stalled, *status.awaited)]
        self.badges.state.setToolTip(plain_tip("\n".join([*lines, f"{status.gap_count} gaps"])))
        self.badges.recording.setToolTip(plain_tip(str(session.source.recording_path or "")))
        self.clock.setText(present_time(self._night, status))
        self.note.setEnabled(session.running)

        text = trigger_state(self._night, status, display)
        tip = "Click to pause the triggers" if text else "Click to arm the triggers"
        if not session.settings.rules:
            tip = "Add a rule in Settings first"
        self.arm.setText(text or ("Arm triggers" if session.settings.rules else "No triggers"))
        self.arm.setToolTip(plain_tip(tip))
        self.arm.setEnabled(bool(session.settings.rules or text) and session.running)
        set_role(self.arm, "armed" if text else "")
        self._fit()

    def _fit(self) -> None:
        """Keep whose night it is in view. What the menus or the plots also have gives way."""
        for label in (self.name, self.participant):
            label.setMinimumWidth(min(label.sizeHint().width(), LEAST_NAME_PX))
        layout = self.layout()
        widths = [part.sizeHint().width() + layout.spacing() for part in self._spare]
        shown = (
            width for part, width in zip(self._spare, widths, strict=True) if not part.isHidden()
        )
        needed = layout.minimumSize().width() - sum(shown)
        self.setMinimumWidth(needed)
        for index, part in enumerate(self._spare):
            part.setVisible(needed + sum(widths[index:]) <= self.width())

    def add_note(self) -> None:
        if text := self.note.text().strip():
            self._night.mark(text, self._focus.moment_s)
        self.drop_note()

    def drop_note(self) -> None:
        self.note.clear()
        self.parentWidget().setFocus()


def trigger_state(night: Night, status: "Status", display: DisplayStatus) -> str:
    """What armed triggers are doing. It is empty while they are not armed."""
    return armed_words(trigger_mode(night.session, status, display.state))
