"""What the window asks of the tabs in `monitor.ui.views`, and of its vitals label."""

from typing import Protocol

from monitor.settings import Settings
from monitor.ui.kit.theme import Theme

VIEWS = {
    "Model": "monitor.ui.views.model:ModelView",
    "States": "monitor.ui.views.states:StatesView",
    "Coupling": "monitor.ui.views.coupling:CouplingView",
    "Response": "monitor.ui.views.response:ResponseView",
}
VITALS = "monitor.ui.views.vitals:VitalsLabel"


class View(Protocol):
    """A QWidget built as `View(history, theme)` when it is first shown.

    Its module is imported on a worker thread, so importing it must create no Qt object. It computes
    on its own `Worker`, and fits in 1000 × 340 pixels. Plain widgets take their colours from the
    window's style sheet.
    """

    def refresh(self, time_s: float, label: str, settings: Settings) -> None:
        """Show a moment and a channel. Called about twice a second, only while it is visible.

        `time_s` is now, or the moment that the user clicked. A replay may have been rewound since
        the last call: see `History.generation`.
        """

    def apply_theme(self, theme: Theme) -> None: ...

    def shutdown(self) -> None:
        """Stop its worker: the night is being closed."""
