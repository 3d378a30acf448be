"""The start page's list of recent files."""

from collections.abc import Sequence
from pathlib import Path

from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.errors import InputError
from monitor.ui.kit.worker import Worker


def show_participants(listing: QtWidgets.QTreeWidget, names: Sequence[str], worker: Worker) -> None:
    """Add a column for the codes of the files that a list shows, if any has one."""

    def show(codes: list[str]) -> None:
        if any(codes):
            listing.setHeaderLabels(["Recent", "Participant"])
            listing.header().setStretchLastSection(False)
            listing.header().setSectionResizeMode(0, QtWidgets.QHeaderView.ResizeMode.Stretch)
            for index, code in enumerate(codes):
                listing.topLevelItem(index).setText(1, code)

    listing.setTextElideMode(QtCore.Qt.TextElideMode.ElideMiddle)  # names differ at the end
    worker.submit(lambda: list(map(_participant, names)), show)


def _participant(name: str) -> str:
    from monitor.files.xdf.format import read_file_header

    try:
        return read_file_header(Path(name)).participant
    except (InputError, OSError):  # another format, or a file that has gone
        return ""
