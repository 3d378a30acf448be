"""Edits the settings."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.errors import InputError
from monitor.settings import Rule, Settings
from monitor.signals.overrides import Overrides
from monitor.triggers.protocols import PROTOCOLS
from monitor.ui.kit import dialogs, preferences
from monitor.ui.kit.form import Form
from monitor.ui.kit.preferences import Display
from monitor.ui.kit.settings_fields import ANALYSIS, CORRECTIONS
from monitor.ui.kit.widgets import ElidedLabel, button, column, plain_label, row
from monitor.ui.shell.rule_editor import RuleEditor

TOML_FILES = "Settings (*.toml)"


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
        rehearse: Callable[[Path, Settings], None] | None = None,
        armed: bool = False,
    ) -> None:
        """`labels` are those of the night that is running, if one is, and `armed` its triggers."""
        super().__init__(parent, windowTitle="Settings")
        self.setAttribute(QtCore.Qt.WidgetAttribute.WA_DeleteOnClose)
        self._display, self._apply, self._rehearse, self._armed = display, apply, rehearse, armed
        self._loaded_display: Display | None = None
        self._fixed_input = None if labels is None else settings.input
        self.analysis, self.corrections = Form(ANALYSIS, Settings()), Form(CORRECTIONS, Overrides())
        self.rules = QtWidgets.QTabWidget()
        self.sham = QtWidgets.QCheckBox("Sham: only log the cues")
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
        self._no_rules.setAlignment(QtCore.Qt.AlignmentFlag.AlignTop)
        self.protocols = QtWidgets.QComboBox()
        self.protocols.addItems(["Add a ready protocol…", *PROTOCOLS])
        self.protocols.activated.connect(self._add_protocol)
        self.rehearse = button("Rehearse…", self._choose_night, tip="Try the rules on an old night")
        rule_buttons = row(
            None, self.protocols, adding, self._removing, self.rehearse, None, self.sham
        )
        pages = {
            "Analysis": ((self.analysis, 1), known),
            "Triggers": (rule_buttons, (self._no_rules, 1), (self.rules, 1)),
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
        self.resize(QtCore.QSize(860, 620).boundedTo(parent.screen().availableSize() * 0.9))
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
        editor = RuleEditor(rule, may_calibrate=not self._armed)
        for form in editor.forms:
            form.edited.connect(self.check)
        self.rules.setCurrentIndex(self.rules.addTab(editor, ""))
        self.check()

    def check(self) -> Settings | None:
        """Return the settings as typed, or None after explaining what is wrong with them."""
        editors = [self.rules.widget(index) for index in range(self.rules.count())]
        for index in range(len(editors)):
            self.rules.setTabText(index, f"Rule {index + 1}")
        self.rules.setVisible(bool(editors))
        self._no_rules.setVisible(not editors)
        self._removing.setEnabled(bool(editors))
        settings, mistake = None, ""
        try:
            analysis = self.analysis.read(lambda values: Settings().changed(**values))
            rules = tuple(editor.read() for editor in editors)
            corrections = self.corrections.read(lambda values: msgspec.convert(values, Overrides))
            settings = analysis.changed(input=corrections, rules=rules, sham=self.sham.isChecked())
        except InputError as error:
            mistake = str(error)
        self.mistake.setText(mistake)
        self.apply_button.setEnabled(settings is not None)
        self.rehearse.setEnabled(bool(settings and settings.rules and self._rehearse))
        return settings

    def apply(self) -> None:
        if settings := self.check():
            self._attempt(lambda: self._apply(settings, self._loaded_display), then=self.accept)

    def load(self, path: Path) -> None:
        settings, self._loaded_display = preferences.load(path)
        self.fill(settings)

    def _add_protocol(self, index: int) -> None:
        for rule in PROTOCOLS.get(self.protocols.itemText(index), ()):
            self.add_rule(rule)
        self.protocols.setCurrentIndex(0)

    def _choose_night(self) -> None:
        settings = self.check()
        if settings and self._rehearse and (path := dialogs.recording_to_open(self)):
            self.accept()
            self._rehearse(path, settings)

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
