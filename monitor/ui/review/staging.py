"""The epoch in view, everyone's stages, and the keys' work on them."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np
from pyqtgraph.Qt import QtCore

from monitor.errors import InputError
from monitor.files.edits.format import Line, MarkerEdit, Redo, StageEdit, StageName, Undo
from monitor.files.edits.journal import NOT_SCORED, Journal
from monitor.sleep.agreement import Agreement, agreement
from monitor.sleep.doubt import SHARES, most_doubted
from monitor.sleep.stages import EPOCH_S, STAGES, UNKNOWN, likeliest, stage_name
from monitor.ui.night.state import Night


@dataclass(frozen=True)
class Other:
    """Another scorer's stages, to compare with."""

    name: str
    stages: np.ndarray
    against_file: bool = False
    """Whether the night's scoring file counts on our side, where we have given no stage."""

    @staticmethod
    def of(journal: Journal) -> "Other":
        return Other(journal.scorer, np.maximum(journal.stages(), UNKNOWN))


class Staging(QtCore.QObject):
    """Arrays have an entry for each page: every epoch, and what is left after the last."""

    changed = QtCore.Signal()
    told = QtCore.Signal(str)
    """Why a key did nothing, or what it did out of sight."""

    def __init__(self, night: Night) -> None:
        super().__init__()
        self.night, self.edits = night, night.edits
        self.epoch = 0
        self._moved_on = False
        """Whether scoring brought the user here."""
        self.blind = False
        """Whether to hide all that the model, the detectors and other scorers said."""
        self.share = SHARES[1]
        self.other: Other | None = None
        self.hindsight = np.empty((0, len(STAGES)))
        """The model's probabilities, as far as the night has been analysed."""
        self.update()

    @property
    def length_s(self) -> float:
        return self.night.replay.length_s if self.night.replay else self.night.history.duration_s

    @property
    def start_s(self) -> int:
        return self.epoch * EPOCH_S

    @property
    def scorer(self) -> str:
        return self.edits.chosen.scorer if self.edits.chosen else ""

    def update(self) -> None:
        """Follow an edit, a choice, or the night's growth."""
        self.pages = pages = max(math.ceil(self.length_s / EPOCH_S - 1e-6), 1)
        self.epoch = min(max(self.epoch, 0), pages - 1)
        chosen, filed = self.edits.chosen, self.night.unedited.hypnogram
        self.own = chosen.stages(pages)[:pages] if chosen else np.full(pages, NOT_SCORED)
        self.given = self.own != NOT_SCORED
        answers = self.hindsight[: 0 if self.blind else pages]
        self.model = _padded(likeliest(answers), pages)
        self.filed = _padded(filed.stages[: 0 if self.blind else pages] if filed else [], pages)
        is_left = (self.filed == UNKNOWN) & (not filed or self.night.unedited.corrects_model)
        self.stages = np.where(self.given, self.own, np.where(is_left, self.model, self.filed))
        """What the report would use, but for what is hidden."""
        self.doubted = _padded(most_doubted(answers, self.share), pages, False) & ~self.given
        other = None if self.blind else self.other
        self.theirs = _padded(other.stages[:pages] if other else [], pages)
        self.ours = np.where(
            self.given | (not (other and other.against_file)), self.own, self.filed
        )
        self.disputed = (self.ours >= 0) & (self.theirs >= 0) & (self.ours != self.theirs)
        self.changed.emit()

    @property
    def probabilities(self) -> np.ndarray | None:
        """The model's for this epoch, if it has an answer and that may be seen."""
        return None if self.model[self.epoch] == UNKNOWN else self.hindsight[self.epoch]

    @property
    def agreement(self) -> Agreement:
        """With the other scorer, on the epochs that people staged on both sides."""
        return agreement(np.maximum(self.ours, UNKNOWN), self.theirs)

    def giver(self, epoch: int) -> str:
        """Who gave an epoch its stage, or nothing if it has none."""
        if self.given[epoch]:
            return self.scorer
        if self.stages[epoch] == UNKNOWN:
            return ""
        filed = self.night.unedited.hypnogram
        if filed is None or self.filed[epoch] == UNKNOWN:
            return "the model"
        return "the simulation" if filed.simulated else "the scoring file"

    def go_to(self, epoch: int) -> None:
        self.epoch, self._moved_on = epoch, False
        self.update()

    def step(self, epochs: int) -> None:
        self.go_to(self.epoch + epochs)

    def next_doubted(self, direction: int) -> None:
        none = "The model's doubts are hidden." if self.blind else "No doubted epoch is left."
        self._jump(self.doubted, direction, none)

    def next_disputed(self, direction: int) -> None:
        none = "There is no disagreement." if self.other else "Choose whom to compare with first."
        self._jump(self.disputed, direction, "Others' stages are hidden." if self.blind else none)

    def next_unscored(self, direction: int) -> None:
        whole = np.arange(1, self.pages + 1) * EPOCH_S <= self.length_s + 1e-6
        self._jump(whole & ~self.given, direction, "You have scored every epoch.")

    def score(self, code: int, *, accepted: bool = False) -> None:
        """Give this epoch a stage, and move on."""
        if self.start_s + EPOCH_S > self.length_s + 1e-6:
            self.told.emit("Only a whole epoch can be scored.")
        elif self.start_s + EPOCH_S > self.night.readable_s + 1e-6:
            self.told.emit("This epoch's signal cannot be shown yet, so it cannot be scored.")
        else:
            seen = None if self.blind else _name(self.model[self.epoch])
            self.edit(StageEdit(self.start_s, _name(code), seen, accepted), step=1)
            self._moved_on = True

    def accept(self) -> None:
        if self.probabilities is not None:
            self.score(self.model[self.epoch], accepted=True)
        else:
            self.told.emit(f"The model's stage is {'hidden' if self.blind else 'unknown'} here.")

    def take_back(self) -> None:
        if self.given[self.epoch]:
            self.edit(StageEdit(self.start_s, None))

    def undo(self) -> None:
        self._turn_back(Undo(), "done")

    def redo(self) -> None:
        self._turn_back(Redo(), "undone")

    def edit(self, line: Line, step: int = 0) -> None:
        try:
            self.edits.add(line)
        except InputError as error:
            self.told.emit(f"The edit was not made: {error}")
            return
        self.night.reported = False
        self.step(step)

    def last_edited(self) -> int | None:
        """The epoch of the scorer's latest edit."""
        done = self.edits.chosen.done if self.edits.chosen else []
        return _epoch_of(done[-1]) if done else None

    def _turn_back(self, line: Undo | Redo, pile: str) -> None:
        """Undo or redo, and show the place."""
        if edits := getattr(self.edits.chosen, pile, None):
            self.edit(line, _epoch_of(edits[-1], self.epoch) - self.epoch)
        else:
            self.told.emit(f"There is nothing to {type(line).__name__.lower()}.")

    def _jump(self, wanted: np.ndarray, direction: int, none: str) -> None:
        """Go to the nearest wanted epoch in a direction, round the night's end if need be."""
        if self._moved_on and direction > 0 and wanted[self.epoch]:  # or it would be passed unseen
            self._moved_on = False
            self.told.emit("This epoch is the next one. Press the key again to pass over it.")
        elif len(epochs := np.flatnonzero(wanted)):
            distances = (direction * (epochs - self.epoch) - 1) % self.pages
            self.go_to(int(epochs[distances.argmin()]))
        else:
            self.told.emit(none)


def _name(code: int) -> StageName:
    return cast(StageName, stage_name(code))


def _padded(values: np.ndarray | list, length: int, filler: int = UNKNOWN) -> np.ndarray:
    padded = np.full(length, filler)
    padded[: len(values)] = values
    return padded


def _epoch_of(edit: StageEdit | MarkerEdit, otherwise: int = 0) -> int:
    if isinstance(edit, StageEdit):
        return edit.onset_s // EPOCH_S
    return next((int(m.time_s // EPOCH_S) for m in (*edit.added, *edit.removed)), otherwise)
