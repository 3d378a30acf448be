"""The window's settings and display: recalled, changed in their dialog, and stored again."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from monitor.errors import InputError
from monitor.session.choices import differences
from monitor.settings import Settings
from monitor.ui.kit import preferences
from monitor.ui.kit.preferences import Display
from monitor.ui.shell.opening import rehearsal
from monitor.ui.shell.settings_dialog import SettingsDialog

if TYPE_CHECKING:
    from monitor.ui.shell.window import MainWindow


class Remembered:
    """`settings` are those of the next night that the window opens."""

    def __init__(self, window: "MainWindow") -> None:
        self._window = window
        self.settings, self.display = Settings(), Display()
        try:
            self.settings, self.display = preferences.recall()
        except InputError as error:
            text = f"The defaults are in use, and nothing will be remembered: {error}"
            window.offer_bar.offer(text)

    def edit(self) -> SettingsDialog:
        """Open the dialog, on the running night's settings if there is one."""
        page, settings, labels = self._window.page, self.settings, None
        if page is not None and page.night.session.running:
            page.store_layout(self.display)
            settings, layouts = page.night.session.settings, page.night.history.layouts
            labels = [channel.label for layout in layouts for channel in layout.stream.channels]
        night = page.night if page is not None else None
        dialog = SettingsDialog(
            self._window,
            settings,
            self.display,
            self._apply,
            labels=labels,
            rehearse=None if night and night.irreplaceable else self._rehearse,
            armed=bool(night and night.irreplaceable and night.session.status.armed),
        )
        dialog.open()
        return dialog

    def store(self, settings: Settings | None = None) -> None:
        try:
            preferences.remember(self.display, settings)
        except (InputError, OSError) as error:
            self._window.offer_bar.offer(f"The settings could not be remembered: {error}")

    def _rehearse(self, path: Path, settings: Settings) -> None:
        """Try some settings' rules on a file, and remember them for the night to come."""
        if self._window.nights.may_end():
            rules: dict[str, Any] = {"rules": settings.rules, "sham": settings.sham}
            self.settings = (self.settings if self._window.page else settings).changed(**rules)
            self.store(self.settings)
            self._window.nights.open(path.name, partial(rehearsal, path.absolute()))

    def _apply(self, settings: Settings, display: Display | None) -> None:
        """What is changed for a file is for that file. Live, the changed keys are remembered."""
        window, page = self._window, self._window.page
        if page is not None and (night := page.night).session.running:
            changes = differences(settings, night.session.settings)
            night.session.change_settings(settings)
            with suppress(InputError):  # keys that do not fit the remembered ones stay unremembered
                self.settings = self.settings.changed(**({} if night.replay else changes))
            settings = self.settings
        self.settings = settings
        if display is not None:
            window.set_theme(display.theme)
            if page is not None:
                page.restore_layout(display)
        if window.start_page is not None:
            window.start_page.show_settings(settings)
        self.store(settings)
