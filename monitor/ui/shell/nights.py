"""Opens and ends the window's nights, asking before anything is lost."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from monitor.errors import InputError
from monitor.settings import Settings
from monitor.signals.overrides import Overrides
from monitor.ui.kit import dialogs
from monitor.ui.kit.settings_fields import name_fields
from monitor.ui.night.state import Night
from monitor.ui.shell.ending import confirm_end, wait_until_saved
from monitor.ui.shell.opener import Opener
from monitor.ui.shell.opening import file_night

if TYPE_CHECKING:
    from monitor.session.session import Session
    from monitor.ui.shell.window import MainWindow


class Nights:
    """Keeps each session that the window has shown until it is saved."""

    def __init__(self, window: "MainWindow", *, close_at_end: bool) -> None:
        self._window, self._close_at_end, self._end_noted = window, close_at_end, False
        self._opener = Opener(self._refuse)
        self._sessions: list[Session] = []

    def open(
        self, name: str, build: Callable[[Settings], Night], *, recent: Path | None = None
    ) -> None:
        """Build a night with the remembered settings, and show it. Its file becomes `recent`."""
        window, remembered = self._window, self._window.remembered

        def opened(night: Night) -> None:
            if recent:
                remembered.display.add_recent(recent)
            remembered.settings = msgspec.structs.replace(remembered.settings, input=Overrides())
            window.show_night(night)

        if window.start_page is not None:
            window.start_page.say(f"Opening {name}…", busy=True)
        self._opener.open(partial(build, remembered.settings), opened)

    def choose_file(self) -> None:
        if path := dialogs.recording_to_open(self._window):
            self.open_file(path)

    def choose_folder(self) -> None:
        if path := dialogs.folder_to_open(self._window):
            self.open_file(path)

    def open_file(self, path: Path) -> None:
        if self.may_end():
            self.open(path.name, partial(file_night, path.absolute()), recent=path)

    def keep(self, session: "Session") -> None:
        self._sessions = [*(each for each in self._sessions if each.running), session]
        self._end_noted = False

    def leave(self) -> None:
        if self.may_end():
            self._window.show_start_page()

    def end(self) -> None:
        page = self._window.page
        if page is not None and (not page.night.irreplaceable or self.may_end()):
            page.night.session.stop()

    def may_end(self) -> bool:
        """Ask before anything is lost. If the user wants the report, stay for it."""
        window, page = self._window, self._window.page
        if page is None:
            return True
        page.header.add_note()  # one that is typed but not yet entered
        if page.rules.answer.text():
            page.rules.keep_answer()
        answer = confirm_end(window, night := page.night)
        if answer == "report":
            if ending := night.irreplaceable:
                night.session.stop()
            window.set_bedside(False)
            window.saver.save_report(night, ending=ending)
        return answer == "end"

    def note_end(self, night: Night) -> None:
        """Do, once, what follows the end of the night that is shown."""
        window, session = self._window, night.session
        if self._end_noted or (session.running and night.replay is None):
            return
        self._end_noted = True
        if self._close_at_end and not night.begin:
            window.quit()
        elif isinstance(session.error, InputError) and not night.history.duration_s:
            window.alarms.acknowledge()
            window.show_start_page(name_fields(str(session.error)))
        elif night.replay is None and night.history.duration_s and not night.begin:
            window.saver.offer_report(night)

    def stop(self) -> None:
        for session in self._sessions:
            session.stop()

    def shutdown(self) -> None:
        """Wait until every night that was stopped is saved."""
        self._opener.shutdown()
        for session in self._sessions:
            wait_until_saved(session)

    def _refuse(self, error: Exception) -> None:
        page, text = self._window.start_page, name_fields(str(error))
        (page.say if page else self._window.offer_bar.offer)(text)
