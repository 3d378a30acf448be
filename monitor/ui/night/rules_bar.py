"""A line for each rule, the sound's switch, and the question that an alert asks."""

from typing import TYPE_CHECKING

from pyqtgraph.Qt import QtWidgets

from monitor.protocol import by_name
from monitor.triggers.event import TriggerEvent
from monitor.ui.kit.paint import RIGHT
from monitor.ui.kit.widgets import (
    ElidedLabel,
    button,
    column,
    mouse_button,
    plain_label,
    plain_tip,
    row,
    set_role,
)
from monitor.ui.night.display_status import DisplayStatus
from monitor.ui.night.side_panel import side_px
from monitor.ui.night.state import Night

if TYPE_CHECKING:
    from monitor.session.status import Status

MOST_LINES = 6
_INSET_PX = 20  # of the name's column, so that the text lines up with the signals' card


class RulesBar(QtWidgets.QFrame):
    """It is hidden while there are no rules."""

    def __init__(self, night: Night) -> None:
        super().__init__()
        set_role(self, "card")
        self._night, self._asking = night, ""
        self.lines: list[tuple[ElidedLabel, ...]] = []
        self._grid = QtWidgets.QGridLayout()
        self._grid.setVerticalSpacing(2)
        self._grid.setColumnStretch(1, 1)
        self.sound = mouse_button("", self.switch_sound)
        self.question, self.answer = plain_label(role="warning"), QtWidgets.QLineEdit()
        self.answer.setPlaceholderText("Type the answer, and press Enter to keep it as a note")
        self.answer.returnPressed.connect(self.keep_answer)
        self._prompt = QtWidgets.QWidget()
        row(self._prompt, self.question, (self.answer, 1), button("Keep", self.keep_answer))
        top = row(None, (self._grid, 1), self.sound, spacing=12)
        column(self, top, self._prompt, margins=(14, 4, 8, 4), spacing=4)
        self._prompt.hide()
        self.hide()

    def show_status(self, status: "Status", display: DisplayStatus) -> None:
        rules = status.rules if not display.ended else ()
        if len(rules) > MOST_LINES:
            rules = tuple(sorted(rules, key=lambda rule: not rule.running)[:MOST_LINES])
        while len(self.lines) < len(rules):
            self._add_line()
        current = display.flowing or display.state == "paused"
        for index, labels in enumerate(self.lines):
            for label in labels:
                label.setVisible(index < len(rules))
        for (name, text, detail), rule in zip(self.lines, rules, strict=False):
            name.setText(rule.name)
            text.setText(rule.text if current or not rule.running else display.state)
            set_role(text, "warning" if rule.running and current else "")
            detail.setText(rule.detail)
        self._show_sound(shown=bool(rules))
        self.setVisible(bool(rules or self._asking))

    def ask(self, alert: TriggerEvent) -> None:
        """Prompt for a note, if the alert's rule has a question."""
        rule = by_name(self._night.session.settings.rules).get(alert.rule)
        if rule and rule.prompt:
            self.keep_answer()
            self._asking = alert.rule
            self.question.setText(rule.prompt)
            self._prompt.show()

    def keep_answer(self) -> None:
        if text := self.answer.text().strip():
            self._night.mark(f"{self._asking}: {text}")
        self._asking = ""
        self.answer.clear()
        self._prompt.hide()

    def switch_sound(self) -> QtWidgets.QDialog | None:
        from monitor.ui.kit.sound_dialogs import SoundDialog

        session = self._night.session
        if session.speaker.sound:
            session.speaker.close()
            return None
        dialog = SoundDialog(
            self,
            lambda sound: session.speaker.open(sound, session.settings),
            live=session.source.origin == "live",
        )
        dialog.open()
        return dialog

    def _show_sound(self, *, shown: bool) -> None:
        session = self._night.session
        sound = session.speaker.sound
        has_sounds = any(rule.cue and rule.cue.sounds for rule in session.settings.rules)
        self.sound.setVisible(shown and bool(sound or has_sounds))
        failed = bool(session.speaker.alarm)
        self.sound.setText("Sound failed" if failed else "Sound on" if sound else "Sound off")
        tip = f"{sound.device}: click to turn it off" if sound else "Click to choose a device"
        self.sound.setToolTip(plain_tip(tip))
        set_role(self.sound, "armed" if sound and not failed else "")

    def _add_line(self) -> None:
        labels = (ElidedLabel(role="strong"), ElidedLabel(), ElidedLabel(role="muted"))
        labels[0].setFixedWidth(side_px() - _INSET_PX)
        labels[2].setAlignment(RIGHT)
        for place, label in enumerate(labels):
            self._grid.addWidget(label, len(self.lines), place)
        self.lines.append(labels)
