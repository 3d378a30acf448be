"""Saves a picture of the window, or the night's report."""

import re
from pathlib import Path

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.files.atomic import atomic_path
from monitor.ui.kit import dialogs
from monitor.ui.kit.worker import Worker
from monitor.ui.night.state import Night
from monitor.ui.shell.alarm_bar import OfferBar

LAST_SECONDS_S = 10.0


class Saver:
    """Writes on worker threads, and says in the bar how it went."""

    def __init__(self, window: QtWidgets.QWidget, bar: OfferBar) -> None:
        self._window, self._bar = window, bar
        self._pictures, self._reports = Worker("picture"), Worker("report")

    def shutdown(self) -> None:
        """Finish whatever is being written."""
        self._pictures.shutdown()
        self._reports.shutdown()

    def offer_report(self, night: Night) -> None:
        if not self._reports.busy:
            path = night.session.source.recording_path
            text = f"The night has ended. {f'It is in {path}' if path else 'It was not recorded.'}"
            self._bar.offer(text, "Save the report…", lambda: self.save_report(night))

    def save_picture(self, night: Night, page: QtWidgets.QWidget) -> None:
        image = page.grab().toImage()
        path = dialogs.file_to_save(self._window, _suggestion(night, ".png"), "Picture (*.png)")

        def write(path: Path) -> Path:
            with atomic_path(path, overwrite=True) as partial:
                if not image.save(str(partial), "PNG"):
                    raise OSError(f"{path} could not be written")
            return path

        if path is not None:
            self._pictures.submit(lambda: write(path), self._saved, self._failed)

    def save_report(self, night: Night, *, ending: bool = False) -> None:
        """The report of a night that is `ending` waits for its last seconds."""
        whole = ending or not night.irreplaceable

        def write(path: Path) -> Path:
            if ending:
                night.session.wait(LAST_SECONDS_S)
            if night.replay:
                night.replay.analysis.complete()
            night.history.complete()
            return _write_report(path, night)

        def saved(path: Path) -> None:
            night.reported = whole
            self._saved(path)

        def failed(error: Exception) -> None:
            self._bar.offer(f"Not saved: {error}", "Try again…", lambda: self.save_report(night))

        suggestion = _suggestion(night, ".report.html")
        if path := dialogs.file_to_save(self._window, suggestion, "Web page (*.html)"):
            self._bar.offer("Writing the report…")
            self._reports.submit(lambda: write(path), saved, failed)

    def _saved(self, path: Path) -> None:
        url = QtCore.QUrl.fromLocalFile(str(path))
        self._bar.offer(f"Saved {path}", "Open", lambda: QtGui.QDesktopServices.openUrl(url))

    def _failed(self, error: Exception) -> None:
        self._bar.offer(f"Not saved: {error}")


def _suggestion(night: Night, suffix: str) -> str:
    source = night.session.source
    if source.recording_path is not None:
        return str(source.recording_path.with_suffix(suffix))
    return re.sub(r"[^\w-]+", "-", re.sub(r"\.\w{3,4}$", "", source.name)) + suffix


def _write_report(path: Path, night: Night) -> Path:
    from monitor.report.page import write_report

    session, source = night.session, night.session.source
    write_report(
        path,
        night.history,
        name=source.name,
        start_time=source.start_time,
        settings=session.settings,
        origin=source.origin,
        participant=source.participant,
        scoring=night.scoring,
        overwrite=True,  # the dialog has asked
    )
    return path
