"""The usual calibrations, each of which leaves a marker in the night."""

from functools import partial

from pyqtgraph.Qt import QtWidgets

from monitor.ui.kit.widgets import button, column, plain_label
from monitor.ui.night.state import Night

# What to ask of the sleeper, and what should show.
CALIBRATIONS = {
    "Eyes open": "Look ahead for 30 s.",
    "Eyes closed": "For 30 s. Alpha waves appear.",
    "Look left and right": "Five times. Eye leads swing.",
    "Look up and down": "Five times, with the head still.",
    "Blink": "Five times. Frontal leads jump.",
    "Clench the jaw": "For 5 s. The chin lead thickens.",
}


class Checklist(QtWidgets.QWidget):
    def __init__(self, night: Night) -> None:
        super().__init__()
        self._night = night
        self.steps = {name: button(name, partial(self._mark, name)) for name in CALIBRATIONS}
        text = "Optional. Click each as it begins, to mark it in the night."
        if night.begin:
            text = "Optional. Start the night first, so that it holds their markers."
        grid = QtWidgets.QGridLayout()
        grid.setSpacing(6)
        grid.setColumnStretch(1, 1)
        for index, (name, step) in enumerate(self.steps.items()):
            step.setMinimumWidth(step.fontMetrics().horizontalAdvance(f"✓ {name}") + 28)
            grid.addWidget(step, index, 0)
            grid.addWidget(plain_label(CALIBRATIONS[name], "muted", wrap=True), index, 1)
        column(
            self,
            plain_label("Calibrations", "heading"),
            plain_label(text, "muted", wrap=True),
            grid,
        )

    def allow(self, allowed: bool) -> None:
        for step in self.steps.values():
            step.setEnabled(allowed and not self._night.begin)

    def _mark(self, name: str) -> None:
        self._night.mark(f"calibration: {name.lower()}")
        self.steps[name].setText(f"✓ {name}")
