"""The Review page: an epoch, the stages' keys, and the night in a strip."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.errors import InputError
from monitor.files.edits.night import SUFFIX, is_edits_file
from monitor.files.scoring.hypnograms import given_scoring
from monitor.files.skips import CHANNEL_SIGN
from monitor.history.review import review
from monitor.signals.overrides import Overrides
from monitor.signals.streams import MarkerKind
from monitor.sleep.stages import EPOCH_S
from monitor.sleep.staging.model import load_model
from monitor.ui.kit import dialogs
from monitor.ui.kit.menu_button import Choice, MenuButton, button_text
from monitor.ui.kit.paint import RIGHT
from monitor.ui.kit.theme import Theme
from monitor.ui.kit.widgets import (
    ElidedLabel,
    card,
    column,
    mouse_button,
    plain_label,
    row,
    set_role,
)
from monitor.ui.kit.worker import Worker
from monitor.ui.night.focus import Focus
from monitor.ui.night.header import Badges
from monitor.ui.night.state import Night
from monitor.ui.review.epoch_view import EpochView
from monitor.ui.review.marking import EVENT_TYPES, NOTE, Mark, Marking
from monitor.ui.review.montage_chooser import MontageChooser
from monitor.ui.review.stage_bar import StageBar
from monitor.ui.review.staging import Other, Staging
from monitor.ui.review.strip import Strip

if TYPE_CHECKING:
    from monitor.session.status import Status
    from monitor.ui.night.display_status import DisplayStatus

HINT = "← → turn the page  ·  drag to mark an event  ·  Ctrl+Z undoes  ·  F1 lists the keys"
LEAST_WIDTH_PX = 800


class ReviewPage(QtWidgets.QWidget):
    """Its keys are in `commands`. Call `refresh` now and then while it is in view."""

    def __init__(
        self, night: Night, focus: Focus, theme: Theme, leave: Callable[[], object]
    ) -> None:
        super().__init__(focusPolicy=QtCore.Qt.FocusPolicy.StrongFocus)
        self.night = night
        self.introduced = False
        """Whether the user has said who they are."""
        self.staging = staging = Staging(night)
        self.marking = Marking(staging)
        self.montages = MontageChooser(self, night, staging.told.emit)
        self.rows, staging.blind = self.montages.rows, self.montages.remembered.blind
        self.view = EpochView(staging, self.marking, self.rows, theme)
        self.strip = Strip(staging, self.marking, focus, theme)
        self.bar, self.badges = StageBar(staging, theme), Badges(night)
        self.number, self.time = plain_label(role="heading"), plain_label(role="muted")
        self.scorer = mouse_button("", self.ask_scorer, "Whose edits these are")
        self.type = MenuButton(self._types, "What a drag or E marks (K)")
        self.compare = MenuButton(self._others, "Compare with another scorer (Ctrl+K)")
        self.blind = mouse_button(
            "Blind (H)", self.switch_blind, "Hide the model and other scorers"
        )
        self.message, self.saved = ElidedLabel(role="muted"), ElidedLabel(role="muted")
        self.saved.setAlignment(RIGHT)
        self.message.setMinimumWidth(LEAST_WIDTH_PX // 2)
        self._model_worker, self._disk_worker = Worker("hindsight"), Worker("edits")
        self._analysed: tuple = ()
        self._grown_to = (0.0, 0)
        self._is_first = True
        self._said_at: tuple | None = None

        back = mouse_button("‹ Monitor", leave, "Back to the monitor (Esc)")
        choices = (self.scorer, self.montages.button, self.type, self.compare, self.blind)
        top = row(None, back, self.number, self.time, self.badges, None, *choices)
        upper, lower = card(), card()
        upper.setFocusProxy(self)
        column(upper, self.view, margins=(4, 6, 4, 2))
        column(lower, self.strip, margins=(4, 4, 4, 2))
        foot = row(None, (self.message, 1), self.saved, margins=(6, 0, 6, 0), spacing=16)
        column(self, top, (upper, 1), self.bar, lower, foot, margins=(8, 2, 8, 3), spacing=5)
        self.setMinimumWidth(LEAST_WIDTH_PX)  # or its bars would keep the whole window wide
        staging.changed.connect(self._follow)
        staging.told.connect(self._say)
        self.marking.changed.connect(lambda: self.type.say(self.marking.type, "Mark: "))
        self.view.drawn.connect(self._add)
        self.view.opened.connect(
            lambda: self.rename() if self.marking.selected else self.add_note()
        )
        staging.update()

    @property
    def busy(self) -> bool:
        return self._model_worker.busy or self.strip.busy

    def enter(self, time_s: float | None) -> None:
        """Show a moment. With none, go on from the scorer's last edit, or show the present."""
        staging, now_s = self.staging, self.night.history.now_s
        if time_s is not None:
            staging.go_to(int(time_s // EPOCH_S))
            self.marking.point_at(time_s)
        elif (epoch := staging.last_edited()) is not None and self._is_first and self.night.replay:
            staging.go_to(epoch)
        else:
            staging.go_to(int(now_s // EPOCH_S) - 1)  # the last that has been seen whole
        self._is_first = False
        if self.montages.problem:
            self._say(self.montages.problem)
        self.refresh()

    def refresh(self) -> None:
        """Follow the night as it is analysed or recorded."""
        night, history = self.night, self.night.history
        analysed = (history.generation, history.duration_s // EPOCH_S)
        if analysed != self._analysed and not self._model_worker.busy:
            self._analysed = analysed
            self._model_worker.submit(partial(_hindsight, night), self._take_hindsight)
        if (grown_to := (night.readable_s, len(history.markers))) != self._grown_to:
            self._grown_to = grown_to
            self.staging.update()
        self.strip.refresh()
        if not self._disk_worker.busy:
            self._disk_worker.submit(night.edits.sync, lambda _: None, self._not_synced)

    def show_status(self, status: "Status", display: "DisplayStatus") -> None:
        self.badges.show_status(status, display)
        if self.night.replay:
            self.badges.state.hide()

    def apply_theme(self, theme: Theme) -> None:
        self.view.theme = self.strip.theme = theme
        for stage in self.bar.stages:
            stage.theme = theme
        self.update()

    def shutdown(self) -> None:
        for part in (self._model_worker, self._disk_worker, self.strip):
            part.shutdown()
        with suppress(OSError):
            self.night.edits.sync()

    def focusNextPrevChild(self, _forward: bool) -> bool:
        return False  # Tab selects events

    def ask_scorer(self, name: str = "") -> bool:
        """Have the user say who they are, unless `name` does. Return whether anyone is scoring."""
        problem, known = "", ", ".join(each.scorer for each in self.night.edits.scorers)
        while name := name or self._ask_name(problem, known):
            try:
                self.night.edits.choose(name)
            except InputError as error:
                problem, name = f"That name cannot be used: {error}.\n\n", ""
            else:
                self.introduced = True
                self.staging.update()
                self.montages.remember(scorer=self.staging.scorer)
                return True
        return False

    def ask_epoch(self) -> None:
        text = dialogs.ask_text(self, "Go to", f"Epoch, from 1 to {self.staging.pages}:")
        if text.isdecimal() and 1 <= int(text[:9]) <= self.staging.pages:
            self.staging.go_to(int(text) - 1)
        elif text:
            self._say(f"There is no epoch {text}.")

    def switch_blind(self) -> None:
        self.staging.blind = not self.staging.blind
        self.staging.update()
        self.montages.remember(blind=self.staging.blind)

    def add_event(self, *, one_channel: bool = False) -> None:
        start_s, trace = self.marking.cursor_s, self.rows.traces[self.rows.chosen]
        end_s = start_s + EVENT_TYPES.get(self.marking.type, 0.0)
        self._add(start_s, end_s, (CHANNEL_SIGN + trace.label) * one_channel)

    def add_note(self, start_s: float | None = None, end_s: float = 0.0, channel: str = "") -> None:
        if start_s is None:
            start_s = end_s = self.marking.cursor_s
        if text := dialogs.ask_text(self, "Note", f"A note at {self.night.clock.text(start_s)}:"):
            self.marking.add(text + channel, start_s, end_s, note=True)

    def rename(self) -> None:
        if not (old := self.marking.chosen()):
            return
        name = Mark(old).name
        if (text := dialogs.ask_text(self, "Rename", "Its text:", name)) and text != name:
            # What is typed is a note, and so stays out of anonymous exports.
            kind: MarkerKind = "event" if text in EVENT_TYPES else "note"
            new = replace(old, text=text + old.text.removeprefix(name), kind=kind)
            self.marking.change((old,), new)

    def compare_with_file(self, path: Path | None = None) -> None:
        path = path or dialogs.file_to_open(self, "Compare with", "Edits or scorings (*.*)")
        try:
            if path and is_edits_file(path):
                self._compare(Other.of(self.night.edits.read(path)))
            elif path and (replay := self.night.replay):
                stated = replay.settings.input
                options = Overrides(hypnogram=str(path), legend=stated.legend, epoch=stated.epoch)
                if hypnogram := given_scoring(None, replay.source.recording, options).hypnogram:
                    is_another = path.name != self.night.unedited.source
                    self._compare(Other(path.name, hypnogram.stages, against_file=is_another))
            elif path:
                self._say(f"A running night can be compared only with a {SUFFIX} file.")
        except InputError as error:
            self._say(f"It cannot be compared: {error}")

    def _add(self, start_s: float, end_s: float, channel: str) -> None:
        if self.marking.type == NOTE:
            self.add_note(start_s, end_s, channel)
        else:
            self.marking.add(self.marking.type + channel, start_s, end_s)

    def _ask_name(self, problem: str, known: str) -> str:
        question = f"{problem}Your name or initials, which go with each edit:"
        if known:
            question += f"\nThis night has edits by {known}."
        usual = self.staging.scorer if self.introduced else self.montages.remembered.scorer
        return dialogs.ask_text(self.window(), "Who is scoring?", question, usual)

    def _types(self) -> list[Choice]:
        def choose(name: str) -> None:
            self.marking.type = name
            self.marking.changed.emit()

        return [Choice(name, partial(choose, name)) for name in (*EVENT_TYPES, NOTE)]

    def _others(self) -> list[Choice | None]:
        edits, filed = self.night.edits, self.night.unedited
        edits.find()
        others = [Other.of(each) for each in edits.scorers if each is not edits.chosen]
        others += [Other(filed.source, filed.hypnogram.stages)] if filed.hypnogram else []
        choices = [Choice(other.name, partial(self._compare, other)) for other in others]
        nobody = Choice("Nobody", partial(self._compare, None))
        return [*choices, Choice("Another file…", self.compare_with_file), None, nobody]

    def _compare(self, other: Other | None) -> None:
        self.staging.other = other
        self.staging.update()

    def _take_hindsight(self, hindsight: np.ndarray) -> None:
        self.staging.hindsight = hindsight
        self.staging.update()

    def _not_synced(self, error: Exception) -> None:
        self._say(f"The edits may not have reached the disk: {error}")

    def _say(self, text: str) -> None:
        self._said_at = (self.staging.epoch, self.night.edits.revision)
        self.message.setText(text)
        set_role(self.message, "warning")

    def _follow(self) -> None:
        staging = self.staging
        self.number.setText(f"Epoch {staging.epoch + 1} of {staging.pages}")
        self.time.setText(self.night.clock.text(staging.start_s))
        self.scorer.setText(f"Scorer: {button_text(self, staging.scorer)}")
        self.compare.say(*((staging.other.name, "With ") if staging.other else ("Compare",)))
        set_role(self.blind, "primary" * staging.blind)
        where, as_expected = self.night.edits.whereabouts
        self.saved.setText(where)
        set_role(self.saved, "muted" if as_expected else "warning")
        if self._said_at == (staging.epoch, self.night.edits.revision):
            return
        self._said_at, text = None, HINT
        if staging.other and not staging.blind:
            both = staging.agreement
            text = f"No epoch has been staged by both you and {staging.other.name}."
            if both.epochs:
                kappa = f", kappa {both.kappa:.2f}" * bool(np.isfinite(both.kappa))
                text = f"Of {both.epochs} epochs staged by both, {both.accuracy:.0%} agree{kappa}."
        self.message.setText(text)
        set_role(self.message, "muted")


def _hindsight(night: Night) -> np.ndarray:
    return review(night.history, load_model(night.session.settings.model)).hindsight
