"""The full-screen view for the bedside. It names no file, stream or person."""

from typing import TYPE_CHECKING

from pyqtgraph.Qt import QtWidgets

from monitor.ui.kit.paint import CENTRE
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import Pill, card, column, plain_label, row
from monitor.ui.night.display_status import DisplayStatus, quality_summary, sleep_so_far
from monitor.ui.night.events import Events
from monitor.ui.night.focus import Focus
from monitor.ui.night.header import Badges, present_time, trigger_state
from monitor.ui.night.hypnogram import HypnogramView
from monitor.ui.night.stage_panel import StagePanel
from monitor.ui.night.state import Night
from monitor.ui.signals.view import SignalView

if TYPE_CHECKING:
    from monitor.session.status import Status


class Bedside(QtWidgets.QWidget):
    def __init__(self, night: Night, focus: Focus, events: Events, theme: Theme) -> None:
        super().__init__()
        self._night = night
        self.badges, self.triggers = Badges(night), Pill()
        self.stage = StagePanel(theme, bars=False)
        self.signal = SignalView(night, focus, events, theme, bedside=True)
        self.hypnogram = HypnogramView(night, theme)
        self.clock, self.asleep, self.quality = (plain_label(role="title") for _ in range(3))
        facts = []
        for name, value in (
            ("Time", self.clock),
            ("Sleep so far", self.asleep),
            ("Channels", self.quality),
        ):
            caption = plain_label(name, "muted")
            for label in (caption, value):
                label.setAlignment(CENTRE)
            facts.append((column(None, caption, value, spacing=0), 1))
        top = row(None, self.badges, self.triggers, None, plain_label("Esc to leave", "muted"))
        frame, stages = card(), card()
        column(stages, self.hypnogram, margins=(6, 12, 6, 4))
        column(frame, self.signal, margins=(6, 6, 6, 4))
        parts = (top, (self.stage, 8), row(None, *facts), (stages, 4), (frame, 3))
        column(self, *parts, margins=(24, 18, 24, 24), spacing=12)

    def apply_theme(self, theme: Theme) -> None:
        for part in (self.stage, self.hypnogram, self.signal):
            part.apply_theme(theme)

    def show_status(self, status: "Status", display: DisplayStatus) -> None:
        self.badges.show_status(status, display)
        self.triggers.say(trigger_state(self._night, status, display), "warning")
        self.hypnogram.refresh()
        self.clock.setText(present_time(self._night, status))
        self.asleep.setText(sleep_so_far(status, display))
        self.quality.setText(quality_summary(status, display) or "–")
