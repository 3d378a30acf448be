"""One rule in the settings dialog: when it runs, its cues, and its alert."""

from typing import Any

import msgspec
from pyqtgraph.Qt import QtWidgets

from monitor.errors import InputError
from monitor.protocol import CLICK, Cue, Rule
from monitor.sleep.stages import STAGES
from monitor.ui.kit.form import Form
from monitor.ui.kit.settings_fields import ALERT, CUE, RULE, VOLUME, to_text
from monitor.ui.kit.widgets import button, column, row, scrolling

# What the defaults of other fields depend on.
_DECIDING = ("stage", "alert", "draw", "phase", "block_on", "volume_db")


class RuleEditor(QtWidgets.QTabWidget):
    """A value that is the default is left blank, so that it follows the stage or the phase."""

    def __init__(self, rule: Rule, *, may_calibrate: bool) -> None:
        super().__init__()
        self.when, self.alert = (Form(fields, Rule(stage="N3")) for fields in (RULE, ALERT))
        self.cue, self.volume = (Form(fields, Cue()) for fields in (CUE, VOLUME))
        self.forms = (self.when, self.cue, self.volume, self.alert)
        self.gives_cues = QtWidgets.QCheckBox("Give cues while the rule runs")
        self._add = button("Add sounds…", self._add_sounds)
        self.calibrate = button("Calibrate…", self.open_calibration)
        self._may_calibrate = may_calibrate
        if not may_calibrate:
            self.calibrate.setToolTip("Pause the triggers first")
        margins = (10, 8, 10, 0)
        pages = {
            "When": [self.when],
            "Cues": [row(None, self.gives_cues, None, self._add, margins=margins), self.cue],
            "Volume": [self.volume, row(None, self.calibrate, None, margins=margins), None],
            "Alert": [self.alert],
        }
        for title, parts in pages.items():
            page = QtWidgets.QWidget()
            column(page, *parts, spacing=0)
            self.addTab(scrolling(page, clear=True), title)
        for form in self.forms:
            values = rule if form in (self.when, self.alert) else rule.cue or Cue()
            form.fill(values, _defaults(values))
        self.gives_cues.setChecked(rule.cue is not None)
        self.gives_cues.toggled.connect(lambda _: self.cue.edited.emit())

    def read(self) -> Rule:
        """Return the rule as typed. A mistake is marked on its field, and raised."""
        has_cue = self.gives_cues.isChecked()
        for part in (self.cue, self.volume, self._add):
            part.setEnabled(has_cue)
        self.calibrate.setEnabled(has_cue and self._may_calibrate)
        cue = None
        if has_cue:
            timing = self.cue.read(lambda values: Cue(**values) and values)
            cue = self.volume.read(lambda values: Cue(**timing, **values))
            self._show_defaults(cue, self.cue, self.volume)
        when = self.when.read(lambda values: _rule(values) and values)
        rule = self.alert.read(lambda values: _rule(when | values | {"cue": cue}))
        self._show_defaults(rule, self.when)
        return rule

    def open_calibration(self) -> QtWidgets.QDialog | None:
        from monitor.ui.kit.sound_dialogs import CalibrationDialog

        try:
            path = self.cue.values().get("sounds", [CLICK])[0]
            ceiling_db = self.volume.values().get("ceiling_db", 0.0)
        except InputError:  # the form has marked it
            return None
        dialog = CalibrationDialog(self, path, ceiling_db, self._keep_volume)
        dialog.open()
        return dialog

    def _keep_volume(self, name: str, volume_db: float) -> None:
        self.volume.edits[name].setText(to_text(volume_db))
        self.volume.edited.emit()

    def _add_sounds(self) -> None:
        paths, _ = QtWidgets.QFileDialog.getOpenFileNames(self, "Add sounds", "", "Sounds (*.wav)")
        typed = self.cue.edits["sounds"].text().strip()
        if paths:
            self.cue.edits["sounds"].setText(
                ", ".join([typed] * (typed not in ("", CLICK)) + paths)
            )
            self.cue.edited.emit()

    def _show_defaults(self, values: Rule | Cue, *forms: Form) -> None:
        for form in forms:
            form.show_defaults(_defaults(values))


def _defaults(values: Rule | Cue) -> dict[str, Any]:
    """Return what each field would be if left out. The deciding ones have no default."""
    deciding = {name: getattr(values, name) for name in _DECIDING if hasattr(values, name)}
    return msgspec.structs.asdict(type(values)(**deciding)) | dict.fromkeys(deciding)


def _rule(values: dict[str, Any]) -> Rule:
    if "stage" not in values:
        raise InputError(f"the stage must be one or more of {', '.join(STAGES)}")
    return Rule(**values)
