"""The stage, the night so far, and each channel's quality."""

import math
from typing import TYPE_CHECKING

from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.sleep.agreement import agreement
from monitor.sleep.stages import EPOCH_S, likeliest
from monitor.ui.kit.paint import RIGHT, colour, font_excess
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import ElidedLabel, card, column, plain_label, plain_tip, row, table
from monitor.ui.kit.worker import Worker
from monitor.ui.night.display_status import DisplayStatus, grades, quality_summary, sleep_so_far
from monitor.ui.night.focus import Focus
from monitor.ui.night.stage_panel import StagePanel
from monitor.ui.night.state import Night
from monitor.ui.views.lazy import LazyView
from monitor.ui.views.protocol import VITALS

if TYPE_CHECKING:
    from monitor.session.status import Status

_SIDE_PX = 244


def side_px() -> int:
    """The panel's width, which grows with a large font."""
    return round(_SIDE_PX * font_excess())


class SidePanel(QtWidgets.QWidget):
    def __init__(self, night: Night, focus: Focus, theme: Theme) -> None:
        super().__init__()
        self._night, self._focus, self._theme = night, focus, theme
        self._worker = Worker("agreement")
        self._compared: tuple = ()
        self._shown: dict[str, str] = {}
        self._selected: str | None = None
        self.stage = StagePanel(theme)
        self.asleep, self.staged_from, self.agreement = (ElidedLabel() for _ in range(3))
        self.basis = plain_label(role="muted", wrap=True)
        self.note = plain_label(role="warning", wrap=True)
        self.vitals = LazyView(VITALS, night.history, theme)
        self.summary = plain_label(role="muted")
        self.channels = table("Channel", "Quality")
        self.channels.setHeaderHidden(True)
        self.channels.setFocusPolicy(QtCore.Qt.FocusPolicy.NoFocus)
        columns = self.channels.header()
        columns.setStretchLastSection(False)
        columns.setSectionResizeMode(0, QtWidgets.QHeaderView.ResizeMode.Stretch)
        columns.resizeSection(1, self.fontMetrics().horizontalAdvance("movement ○") + 16)
        self.channels.setSizePolicy(*[QtWidgets.QSizePolicy.Policy.Ignored] * 2)
        self.channels.setMinimumHeight(60)
        self.channels.setHorizontalScrollBarPolicy(QtCore.Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.channels.itemPressed.connect(lambda item: focus.select(item.text(0)))

        facts = [("Sleep so far", self.asleep), ("Staged from", self.staged_from)]
        if night.scorer is not None:
            facts.append(
                ("Vs. simulation" if night.scorer.simulated else "Vs. scorer", self.agreement)
            )
        lines = [row(None, plain_label(name, "muted"), None, value) for name, value in facts]
        upper, middle, lower = card(), card(), card()
        column(upper, self.stage, margins=(14, 8, 14, 10))
        column(
            middle, *lines, self.basis, self.vitals, self.note, margins=(14, 10, 14, 10), spacing=2
        )
        heading = row(
            None, plain_label("Channels", "strong"), None, self.summary, margins=(4, 0) * 2
        )
        column(lower, heading, (self.channels, 1), margins=(10, 10, 10, 6), spacing=4)
        column(self, upper, middle, (lower, 1), spacing=6)

    def apply_theme(self, theme: Theme) -> None:
        self._theme, self._shown = theme, {}
        self.stage.apply_theme(theme)
        self.vitals.apply_theme(theme)

    def shutdown(self) -> None:
        self._worker.shutdown()
        self.vitals.shutdown()

    def show_status(self, status: "Status", display: DisplayStatus) -> None:
        self.asleep.setText(sleep_so_far(status, display))
        self.staged_from.setText(", ".join(status.staged_from) if display.stage else "–")
        self.basis.setText(self._basis(status.lead_kinds if display.stage else ()))
        self.basis.setVisible(bool(self.basis.text()))
        notes = [status.staging_note] if display.stage else []
        if any(channel.unit_guessed for channel in self._night.history.channels.values()):
            notes.append("Units marked ? are guesses.")
        self.note.setText("\n".join(filter(None, notes)))
        self.note.setVisible(bool(self.note.text()))
        self.summary.setText(quality_summary(status, display))
        self._show_grades(grades(status, display))
        self._compare()

    def _basis(self, lead_kinds: tuple[str, ...]) -> str:
        plan = self._night.history.plan
        used = ", ".join(c.channel.label for c in plan.leads if c.channel.kind in lead_kinds)
        used = used or "none. They count once seen to move with the EEG"
        return plan.staging_basis + (f"\nLeads in use: {used}." if plan.leads else "")

    def _show_grades(self, now: dict[str, str]) -> None:
        if list(now) != list(self._shown):
            self.channels.clear()
            self._shown = {}
            for label in now:
                item = QtWidgets.QTreeWidgetItem(self.channels, [label])
                item.setToolTip(0, plain_tip(f"{label}: click to see its model"))
                item.setTextAlignment(1, RIGHT)
        selected = self._focus.label
        for index, (label, grade) in enumerate(now.items()):
            item = self.channels.topLevelItem(index)
            if grade != self._shown.get(label):
                item.setText(1, grade and f"{grade} {'●' if grade == 'good' else '○'}")
                item.setForeground(1, colour(self._theme.grade_colour(grade)))
            if selected != self._selected or label not in self._shown:
                chosen = label == selected
                item.setForeground(0, colour(self._theme.accent if chosen else self._theme.text))
                if chosen:
                    self.channels.scrollToItem(item)
        self._shown, self._selected = now, selected

    def _compare(self) -> None:
        history, scorer = self._night.history, self._night.scorer
        reached = (history.generation, history.duration_s // EPOCH_S, self._night.edits.revision)
        if scorer is None or reached == self._compared:
            return
        self._compared = reached

        def compare() -> tuple[str, str]:
            found = agreement(scorer.stages, likeliest(history.epoch_probabilities()))
            kappa = f" · κ {found.kappa:.2f}" if math.isfinite(found.kappa) else ""
            other = "the simulation's stages" if scorer.simulated else "the scorer"
            tip = f"Accuracy and Cohen's kappa against {other}, on {found.epochs} epochs so far."
            return f"{found.accuracy:.0%}{kappa}" if found.epochs else "–", tip

        self._worker.submit(compare, self._show_agreement)

    def _show_agreement(self, texts: tuple[str, str]) -> None:
        self.agreement.setText(texts[0])
        self.agreement.setToolTip(plain_tip(texts[1]))
