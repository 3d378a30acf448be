"""Chooses, saves and deletes montages."""

from collections.abc import Callable
from functools import partial

from pyqtgraph.Qt import QtWidgets

from monitor.errors import InputError
from monitor.ui.kit.menu_button import Choice, MenuButton
from monitor.ui.night.state import Night
from monitor.ui.review import remembered
from monitor.ui.review.montage_dialog import MontageDialog
from monitor.ui.review.montages import BUILT_IN_NAMES, Montage, built_in, resolve
from monitor.ui.review.rows import Rows


class MontageChooser:
    """It begins with the AASM's, or with a saved one that was last in use and fits this night."""

    def __init__(self, page: QtWidgets.QWidget, night: Night, say: Callable[[str], None]) -> None:
        self._page, self._night, self._say = page, night, say
        self.remembered, self.problem = remembered.Remembered(), ""
        try:
            self.remembered = remembered.recall()
        except InputError as error:
            self.problem = f"Saved montages are left out: {error}"
        fitting = [each for each in self.remembered.montages if each.traces and self._fits(each)]
        last = (each for each in fitting if each.name == self.remembered.montage)
        self.rows = Rows(night, next(last, self.all[0]))
        self.button = MenuButton(self._choices, "The next montage (V), or edit this one (Ctrl+M)")
        self.rows.changed.connect(lambda: self.button.say(self.rows.montage.name, "Montage: "))
        self.rows.changed.emit()

    @property
    def all(self) -> list[Montage]:
        saved = [each for each in self.remembered.montages if each.traces]
        return [*built_in(self._night.samples.streams), *saved]

    def use(self, montage: Montage) -> None:
        self.rows.use(montage)
        self.remember(montage=montage.name)

    def use_next(self) -> None:
        montages, name = self.all, self.rows.montage.name
        place = next((i for i, each in enumerate(montages) if each.name == name), -1)
        self.use(montages[(place + 1) % len(montages)])

    def edit(self) -> MontageDialog:
        dialog = MontageDialog(self._page, self.rows, self._night.samples.streams, self.save)
        dialog.open()
        return dialog

    def save(self, montage: Montage) -> None:
        """Keep a montage for other nights, in place of any of the same name."""
        if not montage.name or montage.name in BUILT_IN_NAMES:
            raise InputError("give it a name of its own")
        kept = [each for each in remembered.recall().montages if each.name != montage.name]
        remembered.remember(montages=[*kept, montage], montage=montage.name)
        self.remembered = remembered.recall()
        self.rows.use(montage)

    def remember(self, **changes: object) -> None:
        try:
            remembered.remember(**changes)
            self.remembered = remembered.recall()
        except (InputError, OSError) as error:
            self._say(f"It could not be remembered: {error}")

    def _fits(self, montage: Montage) -> bool:
        streams = self._night.samples.streams
        found = (resolve(trace.channel, trace.reference, streams) for trace in montage.traces)
        return not any(isinstance(item, str) for item in found)

    def _delete(self, name: str) -> None:
        self.remember(montages=[each for each in self.remembered.montages if each.name != name])

    def _choices(self) -> list[Choice | None]:
        montages = (Choice(each.name, partial(self.use, each)) for each in self.all)
        choices = [*montages, None, Choice("Edit or save…", self.edit)]
        if (name := self.rows.montage.name) in (each.name for each in self.remembered.montages):
            choices.append(Choice(f"Delete {name}", partial(self._delete, name)))
        return choices
