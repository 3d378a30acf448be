"""Edits the settings, and explains a mistake where it was made."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.errors import InputError
from monitor.settings import Rule, Settings
from monitor.signals.overrides import Overrides
from monitor.sleep.stages import STAGES
from monitor.ui.kit import dialogs, preferences
from monitor.ui.kit.plots import plain_label
from monitor.ui.kit.preferences import Display
from monitor.ui.kit.settings_fields import ANALYSIS, CORRECTIONS, RULE, Field, to_text
from monitor.ui.kit.widgets import ElidedLabel, button, column, row, set_role

TOML_FILES = "Settings (*.toml)"


class Form(QtWidgets.QWidget):
    """A line for each field. A mistake takes the place of the field's hint."""

    edited = QtCore.Signal()

    def __init__(self, fields: Sequence[Field], defaults: msgspec.Struct) -> None:
        super().__init__()
        self.fields = fields
        self.edits: dict[str, QtWidgets.QLineEdit] = {}
        self.hints: dict[str, QtWidgets.QLabel] = {}
        grid = QtWidgets.QGridLayout(self)
        grid.setVerticalSpacing(5)
        grid.setHorizontalSpacing(12)
        for line, field in enumerate(fields):
            empty = field.empty or to_text(getattr(defaults, field.name))
            edit = self.edits[field.name] = QtWidgets.QLineEdit(placeholderText=empty)
            edit.setFixedWidth(220)
            edit.setAccessibleName(field.title)
            edit.textEdited.connect(lambda _: self.edited.emit())
            self.hints[field.name] = plain_label(field.hint, "muted", wrap=True)
            for place, part in enumerate((plain_label(field.title), edit, self.hints[field.name])):
                grid.addWidget(part, line, place)
        grid.setColumnStretch(2, 1)
        grid.setRowStretch(len(fields), 1)

    def fill(self, values: msgspec.Struct) -> None:
        for name, edit in self.edits.items():
            edit.setText(to_text(getattr(values, name)))

    def read(self, build: Callable[[dict[str, Any]], Any]) -> Any:
        """Return `build(values)`. A mistake is marked on the field that it names, and raised."""
        for field in self.fields:
            self._mark(field, None)
        values = {}
        for field in self.fields:
            try:
                if text := self.edits[field.name].text().strip():
                    values[field.name] = field.parse(text)
            except InputError as error:
                self._mark(field, str(error))
                raise InputError(f"{field.title}: {error}") from None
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

    def _typed_words(self, field: Field) -> list[str]:
        return [repr(word.strip()) for word in self.edits[field.name].text().split(",")]

    def _mark(self, field: Field, mistake: str | None) -> None:
        self.hints[field.name].setText(mistake or field.hint)
        set_role(self.hints[field.name], "danger" if mistake else "muted")
        set_role(self.edits[field.name], "wrong" if mistake else "")


class SettingsDialog(QtWidgets.QDialog):
    """`apply` takes the new settings, or raises `InputError` if the streams do not allow them."""

    def __init__(
        self,
        parent: QtWidgets.QWidget,
        settings: Settings,
        display: Display,
        apply: Callable[[Settings, Display | None], None],
        *,
        labels: Sequence[str] | None = None,
    ) -> None:
        """`labels` are those of the night that is running, if one is."""
        super().__init__(parent, windowTitle="Settings")
        self.setAttribute(QtCore.Qt.WidgetAttribute.WA_DeleteOnClose)
        self._display, self._apply = display, apply
        self._loaded_display: Display | None = None
        self._fixed_input = None if labels is None else settings.input
        self.analysis, self.corrections = Form(ANALYSIS, Settings()), Form(CORRECTIONS, Overrides())
        self.rules = QtWidgets.QTabWidget()
        self.sham = QtWidgets.QCheckBox("Sham: log every trigger, but send no start")
        self.mistake = plain_label(role="danger", wrap=True)
        self.apply_button = button("Apply", self.apply, role="primary")
        self.apply_button.setDefault(True)
        for form in (self.analysis, self.corrections):
            form.edited.connect(self.check)
        self.corrections.setEnabled(labels is None)

        known = ElidedLabel(f"This source has: {', '.join(labels)}" if labels else "", "muted")
        scope = "For a source that describes itself wrongly. They hold for the next night only."
        if labels is not None:
            scope = "Corrections are set on the start page, before a night begins."
        adding = button("Add a rule", lambda: self.add_rule(Rule(stage="N3")))
        self._removing = button("Remove", self._remove_rule)
        self._no_rules = plain_label("A rule says when cueing is allowed. There are none.", "muted")
        rule_buttons = row(None, adding, self._removing, None, self.sham)
        pages = {
            "Analysis": ((self.analysis, 1), known),
            "Triggers": (rule_buttons, self._no_rules, (self.rules, 1), None),
            "Corrections": (plain_label(scope, "muted"), (self.corrections, 1)),
        }
        self.tabs = QtWidgets.QTabWidget()
        for title, parts in pages.items():
            page = QtWidgets.QWidget()
            column(page, *parts, margins=(12, 12, 12, 8))
            self.tabs.addTab(page, title)
        self.save_button = button("Save as…", self._save)
        files = button("Load…", self._load), self.save_button
        defaults = button("Defaults", lambda: self.fill(Settings()))
        actions = row(
            None, *files, defaults, None, button("Cancel", self.reject), self.apply_button
        )
        column(self, (self.tabs, 1), self.mistake, actions, margins=(12, 8, 12, 12))
        self.resize(QtCore.QSize(780, 560).boundedTo(parent.screen().availableSize() * 0.9))
        self.fill(settings)

    def fill(self, settings: Settings) -> None:
        self.analysis.fill(settings)
        self.corrections.fill(self._fixed_input or settings.input)
        self.sham.setChecked(settings.sham)
        while self.rules.count():
            self._remove_rule()
        for rule in settings.rules:
            self.add_rule(rule)
        self.check()

    def add_rule(self, rule: Rule) -> None:
        form = Form(RULE, Rule(stage="N3"))
        form.edits["stage"].setPlaceholderText("")
        form.fill(rule)
        form.edited.connect(self.check)
        self.rules.setCurrentIndex(self.rules.addTab(form, ""))
        self.check()

    def check(self) -> Settings | None:
        """Return the settings as typed, or None after explaining what is wrong with them."""
        forms = [self.rules.widget(index) for index in range(self.rules.count())]
        for index in range(len(forms)):
            self.rules.setTabText(index, f"Rule {index + 1}")
        self.rules.setVisible(bool(forms))
        self._no_rules.setVisible(not forms)
        self._removing.setEnabled(bool(forms))
        settings, mistake = None, ""
        try:
            analysis = self.analysis.read(lambda values: Settings().changed(**values))
            rules = tuple(form.read(_rule) for form in forms)
            corrections = self.corrections.read(lambda values: msgspec.convert(values, Overrides))
            settings = analysis.changed(input=corrections, rules=rules, sham=self.sham.isChecked())
        except InputError as error:
            mistake = str(error)
        self.mistake.setText(mistake)
        self.apply_button.setEnabled(settings is not None)
        return settings

    def apply(self) -> None:
        if settings := self.check():
            self._attempt(lambda: self._apply(settings, self._loaded_display), then=self.accept)

    def load(self, path: Path) -> None:
        settings, self._loaded_display = preferences.load(path)
        self.fill(settings)

    def _load(self) -> None:
        if path := dialogs.file_to_open(self, "Load settings", TOML_FILES):
            self._attempt(lambda: self.load(path))

    def _save(self) -> None:
        settings = self.check()
        if settings and (path := dialogs.file_to_save(self, "settings.toml", TOML_FILES)):
            self._attempt(lambda: preferences.save(path, settings, self._display))

    def _attempt(self, action: Callable[[], None], then: Callable[[], None] | None = None) -> None:
        try:
            action()
        except (InputError, OSError) as error:
            self.mistake.setText(str(error))
            if then is not None:
                self.analysis.blame(str(error))
        else:
            if then is not None:
                then()

    def _remove_rule(self) -> None:
        form = self.rules.currentWidget()
        self.rules.removeTab(self.rules.currentIndex())
        form.deleteLater()
        self.check()


def _rule(values: dict[str, Any]) -> Rule:
    if values.get("stage") not in STAGES:
        raise InputError(f"the stage must be one of {', '.join(STAGES)}")
    return Rule(**values)
