"""The page that the window opens on: live streams, files and the demo."""

from collections.abc import Callable, Sequence
from pathlib import Path
from subprocess import Popen
from typing import Any

from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.protocol import by_name
from monitor.session.ward.launch import BedPlan, start_bed, start_ward
from monitor.settings import Settings
from monitor.signals.overrides import Overrides
from monitor.ui.kit.paint import CENTRE
from monitor.ui.kit.settings_fields import ANALYSIS, CORRECTIONS, to_text
from monitor.ui.kit.widgets import (
    ElidedLabel,
    button,
    card,
    column,
    plain_label,
    plain_tip,
    row,
    set_role,
    table,
)
from monitor.ui.kit.worker import Worker
from monitor.ui.start.beds import ONE_SLEEPER, SEVERAL_BEDS, BedsDialog, possible_beds
from monitor.ui.start.headset import HeadsetDialog
from monitor.ui.start.recent import show_participants
from monitor.ui.start.streams import DATA, StreamList

MARGINS = (20, 16, 20, 18)


class StartPage(QtWidgets.QWidget):
    """It only asks. The window opens what is chosen."""

    live_chosen = QtCore.Signal(list, dict)
    file_chosen = QtCore.Signal(object)
    demo_chosen = QtCore.Signal()

    def __init__(
        self,
        recent: Sequence[str],
        choose_file: Callable[[], object],
        open_settings: Callable[[], object],
    ) -> None:
        super().__init__()
        self.message, self.summary = plain_label(wrap=True), ElidedLabel(role="muted")
        self.demo = button("Play the demo", self.demo_chosen.emit)
        self.ward = button("Open the ward", self._open_ward, tip="Watch all beds at once")
        self._ward: Popen | None = None
        self._settings = Settings()
        about = "Live sleep stages from EEG. Research software, not a medical device."
        title = column(
            None, plain_label("Sleep monitor", "title"), plain_label(about, "muted"), spacing=2
        )
        demo = card()
        words = plain_label("A simulated night, sped up. It needs no hardware.", "muted", wrap=True)
        column(
            demo, plain_label("Demo", "heading"), row(None, (words, 1), self.demo), margins=MARGINS
        )
        right = column(None, (self._file_card(recent, choose_file), 1), demo, spacing=12)
        self.choices = QtWidgets.QWidget()
        row(self.choices, (self._live_card(), 3), (right, 2), spacing=12)
        foot = row(
            None, button("Settings", open_settings), (self.summary, 1), self.ward, spacing=12
        )
        sheet = QtWidgets.QWidget()
        sheet.setMaximumSize(1100, 680)
        column(sheet, title, (self.choices, 1), self.message, foot, spacing=10)
        column(
            self, None, (row(None, None, (sheet, 100), None), 100), None, margins=(24, 16, 24, 24)
        )
        self._worker, self._codes = Worker("unfinished"), Worker("participants")
        show_participants(self.recent, tuple(recent), self._codes)

    def _live_card(self) -> QtWidgets.QFrame:
        self.streams = StreamList()
        self.participant = QtWidgets.QLineEdit(placeholderText="Participant code (optional)")
        self.record = QtWidgets.QCheckBox("Record the night", checked=True)
        self.publish = QtWidgets.QCheckBox("Send results and triggers over LSL, to any listener")
        self.start = button("Start monitoring", self._start, role="primary")
        self.check = button(
            "Check the hook-up",
            lambda: self._start(check=True),
            tip="See each electrode's trace, grade and hum before anything is recorded",
        )
        self.headset = button("Add a headset…", self._add_headset, tip="A Muse, OpenBCI or Unicorn")
        self.participant.returnPressed.connect(self.start.click)
        self.caution = plain_label(role="warning", wrap=True)
        self.resume = button("Take it up", lambda: self._start(self._unfinished), role="primary")
        self._unfinished: Path | None = None
        self._resume_text, self._resume_bar = ElidedLabel(), QtWidgets.QFrame()
        set_role(self._resume_bar, "offer")
        row(self._resume_bar, (self._resume_text, 1), self.resume, margins=(12, 6, 6, 6))
        self._resume_bar.hide()
        self.streams.changed.connect(self._check_choice)
        self.publish.toggled.connect(lambda _: self._check_choice())
        frame, heading = card(), plain_label("Live", "heading")
        last = column(None, self.participant, row(None, self.headset, None, self.check, self.start))
        parts = (self._resume_bar, (self.streams, 1), self.caution, self.record, self.publish, last)
        column(frame, heading, *parts, margins=MARGINS, spacing=10)
        self._check_choice()
        return frame

    def _file_card(self, recent: Sequence[str], choose: Callable[[], object]) -> QtWidgets.QFrame:
        self.recent = table("Recent")
        for name in recent:
            item = QtWidgets.QTreeWidgetItem(self.recent, [Path(name).name])
            item.setData(0, DATA, name)
            item.setToolTip(0, plain_tip(name))
        self.recent.setCursor(QtCore.Qt.CursorShape.PointingHandCursor)
        for signal in (self.recent.itemClicked, self.recent.itemActivated):
            signal.connect(lambda item: self.file_chosen.emit(Path(item.data(0, DATA))))
        drop, frame = QtWidgets.QFrame(), card()
        set_role(drop, "drop")
        words = plain_label("or drop one here\nEDF, BDF, XDF, CSV, BrainVision, FIF", "muted")
        words.setAlignment(CENTRE)
        opening = row(None, None, button("Open a recording…", choose), None)
        column(drop, None, opening, words, None, margins=(12, 12, 12, 12))
        column(
            frame, plain_label("Replay", "heading"), (drop, 1), (self.recent, 1), margins=MARGINS
        )
        self.recent.setVisible(bool(recent))
        return frame

    def begin(self) -> None:
        """Start looking for streams, and for a night that a crash cut short."""
        self.streams.start()
        self._worker.submit(_unfinished_night, self._offer_resume)

    def shutdown(self) -> None:
        self.streams.shutdown()
        self._worker.shutdown()
        self._codes.shutdown()

    def say(self, text: str, *, busy: bool = False) -> None:
        """Show what is being opened, or why it could not be."""
        self.message.setText(text)
        set_role(self.message, "muted" if busy else "danger")
        self.choices.setEnabled(not busy)

    def show_settings(self, settings: Settings) -> None:
        """List what differs from the defaults, so that nothing remembered comes as a surprise."""
        groups: Any = ((ANALYSIS, settings, Settings()), (CORRECTIONS, settings.input, Overrides()))
        parts = [
            f"{field.title}: {to_text(getattr(values, field.name))}"
            for fields, values, defaults in groups
            for field in fields
            if getattr(values, field.name) != getattr(defaults, field.name)
        ]
        if settings.rules:
            stages = ", ".join(by_name(settings.rules))
            parts.append(f"{'Sham triggers' if settings.sham else 'Triggers'}: {stages}")
        self.summary.setText("  ·  ".join(parts) or "Default settings")
        self._settings = settings
        self._check_choice()

    def _offer_resume(self, path: Path | None) -> None:
        self._unfinished = path
        if path is not None:
            self._resume_text.setText(f"A night was cut short: {path.name}")
            self._resume_bar.show()

    def _check_choice(self) -> None:
        chosen = self.streams.chosen
        for each in (self.start, self.check):
            each.setEnabled(bool(chosen))
        cautions = []
        if not all(stream.local for stream in chosen):
            cautions.append("That is another computer's stream. Make sure that it is this bed's.")
        if self._settings.rules and not self.publish.isChecked():
            cautions.append(
                "Triggers will only be logged, unless they are sent over LSL or played."
            )
        self.caution.setText("\n".join(cautions))
        self.caution.setVisible(bool(cautions))

    def _add_headset(self) -> None:
        dialog = HeadsetDialog(self)
        if dialog.exec() and dialog.headset:
            self.streams.add_headset(dialog.headset)
        dialog.deleteLater()

    def _start(self, resume: Path | None = None, *, check: bool = False) -> None:
        chosen = self.streams.chosen
        if resume is None and len(leads := possible_beds(chosen)) > 1:
            dialog = BedsDialog(self, leads, chosen)
            dialog.codes[0].setText(self.participant.text().strip())
            answer = dialog.exec()
            dialog.deleteLater()
            if answer == SEVERAL_BEDS:
                how = {"record": self.record.isChecked(), "publish": self.publish.isChecked()}
                self._start_beds(dialog.plans(settings=self._settings.to_toml(), **how))
            if answer != ONE_SLEEPER:
                return
            self.participant.setText(dialog.codes[0].text())
        options = {
            "record": self.record.isChecked(),
            "publish": self.publish.isChecked(),
            "participant": self.participant.text().strip(),
            "resume": resume,
            "check": check,
        }
        self.live_chosen.emit([stream.selector for stream in chosen], options)

    def _start_beds(self, plans: Sequence[BedPlan]) -> None:
        self.streams.untick()
        self.participant.clear()
        for index, plan in enumerate(plans):
            try:
                start_bed(plan)
            except OSError as error:
                self.say(f"Not started: {', '.join(each.name for each in plans[index:])} ({error})")
                break
        else:
            self.say(f"{len(plans)} beds have started. They go on if this window is closed.")
            set_role(self.message, "muted")
        self._open_ward()

    def _open_ward(self) -> None:
        if self._ward is None or self._ward.poll() is not None:
            self._ward = start_ward()


def _unfinished_night() -> Path | None:
    from monitor.session.resume import unfinished_night

    return unfinished_night()
