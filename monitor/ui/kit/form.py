"""A form of settings, which explains a mistake where it was made."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec
from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.errors import InputError
from monitor.ui.kit.settings_fields import Field, to_text
from monitor.ui.kit.widgets import plain_label, set_role


class Form(QtWidgets.QWidget):
    """A line for each field. A mistake takes the place of the field's hint."""

    edited = QtCore.Signal()

    def __init__(self, fields: Sequence[Field], defaults: msgspec.Struct) -> None:
        super().__init__()
        self.fields = fields
        self.edits: dict[str, QtWidgets.QLineEdit] = {}
        self.switches: dict[str, QtWidgets.QCheckBox] = {}
        self.hints: dict[str, QtWidgets.QLabel] = {}
        grid = QtWidgets.QGridLayout(self)
        grid.setVerticalSpacing(5)
        grid.setHorizontalSpacing(12)
        for line, field in enumerate(fields):
            if field.parse is bool:
                edit = self.switches[field.name] = QtWidgets.QCheckBox()
                edit.clicked.connect(lambda _: self.edited.emit())
            else:
                edit = self.edits[field.name] = QtWidgets.QLineEdit()
                edit.textEdited.connect(lambda _: self.edited.emit())
            edit.setFixedWidth(220)
            edit.setAccessibleName(field.title)
            self.hints[field.name] = plain_label(field.hint, "muted", wrap=True)
            for place, part in enumerate((plain_label(field.title), edit, self.hints[field.name])):
                grid.addWidget(part, line, place)
        grid.setColumnStretch(2, 1)
        grid.setRowStretch(len(fields), 1)
        self.show_defaults(msgspec.structs.asdict(defaults))

    def show_defaults(self, defaults: Mapping[str, Any]) -> None:
        for field in self.fields:
            if edit := self.edits.get(field.name):
                edit.setPlaceholderText(field.empty or to_text(defaults[field.name]))

    def fill(self, values: msgspec.Struct, blank: Mapping[str, Any] | None = None) -> None:
        """Show some values, but for those that are as in `blank`."""
        for name, edit in self.edits.items():
            value = getattr(values, name)
            edit.setText("" if blank and value == blank[name] else to_text(value))
        for name, switch in self.switches.items():
            switch.setChecked(getattr(values, name))

    def values(self) -> dict[str, Any]:
        """Return what is filled in. A mistake is marked on its field, and raised."""
        for field in self.fields:
            self._mark(field, None)
        values: dict[str, Any] = {name: each.isChecked() for name, each in self.switches.items()}
        for field in self.fields:
            try:
                if text := self._text(field):
                    values[field.name] = field.parse(text)
            except InputError as error:
                self._mark(field, str(error))
                raise InputError(f"{field.title}: {error}") from None
        return values

    def read(self, build: Callable[[dict[str, Any]], Any]) -> Any:
        """Return `build(values)`. A mistake is marked on the field that it names, and raised."""
        values = self.values()
        try:
            return build(values)
        except (InputError, msgspec.ValidationError) as error:
            message = str(error).replace("$.", "")
            self.blame(message)
            raise InputError(message) from None

    def blame(self, message: str) -> None:
        """Mark the field that a message names first: by a word typed in it, or else its name."""
        for clues in (self._typed_words, lambda field: [field.name]):
            places = {
                message.index(clue): field
                for field in reversed(self.fields)
                for clue in clues(field)
                if clue in message
            }
            if places:
                self._mark(places[min(places)], message)
                return

    def _text(self, field: Field) -> str:
        return edit.text().strip() if (edit := self.edits.get(field.name)) else ""

    def _typed_words(self, field: Field) -> list[str]:
        return [repr(word.strip()) for word in self._text(field).split(",")]

    def _mark(self, field: Field, mistake: str | None) -> None:
        self.hints[field.name].setText(mistake or field.hint)
        set_role(self.hints[field.name], "danger" if mistake else "muted")
        if edit := self.edits.get(field.name):
            set_role(edit, "wrong" if mistake else "")
