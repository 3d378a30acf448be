"""The start page's list of streams, and of the headsets that the user has added."""

from typing import TYPE_CHECKING

from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.errors import InputError
from monitor.lsl.headsets.boards import PREFIX, Headset
from monitor.ui.kit.widgets import column, plain_label, plain_tip, scrolling, table
from monitor.ui.kit.worker import Worker
from monitor.ui.start.headset import sender_steps

if TYPE_CHECKING:
    from monitor.lsl.discovery import Discovery, FoundStream

SEARCH_MS = 500
DATA = QtCore.Qt.ItemDataRole.UserRole
CHECKED, UNCHECKED = QtCore.Qt.CheckState.Checked, QtCore.Qt.CheckState.Unchecked


class StreamList(QtWidgets.QWidget):
    """The streams on the network, kept up to date while it is shown."""

    changed = QtCore.Signal()

    def __init__(self) -> None:
        super().__init__()
        self.list = table("Name", "Type", "Channels", "Rate", "Computer")
        self.list.header().setSectionResizeMode(QtWidgets.QHeaderView.ResizeMode.ResizeToContents)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(0, QtWidgets.QHeaderView.ResizeMode.Stretch)
        self.list.itemChanged.connect(self._note_choice)
        self.empty = plain_label("Looking for streams… To start yours:", "strong", wrap=True)
        steps = QtWidgets.QWidget()
        column(steps, self.empty, sender_steps(), None)
        self.help = scrolling(steps, clear=True)
        column(self, (self.list, 1), (self.help, 1))
        self._headsets: list[FoundStream] = []
        self._discovery: Discovery | None = None
        self._found: list[FoundStream] = []
        self._suggested: list[FoundStream] = []
        self._ticked: set[str] | None = None
        self._worker, self._timer = Worker("discovery"), QtCore.QTimer(self, interval=SEARCH_MS)
        self._timer.timeout.connect(self._search)
        self._fill()

    @property
    def chosen(self) -> "list[FoundStream]":
        """The user's choice, or until there is one, this computer's only EEG stream."""
        if self._ticked is None:
            return self._suggested
        return [stream for stream in self._listed if stream.uid in self._ticked]

    @property
    def _listed(self) -> "list[FoundStream]":
        return [*self._headsets, *self._found]

    def add_headset(self, headset: Headset) -> None:
        """List a headset, ticked, though it is not yet connected."""
        from monitor.lsl.discovery import FoundStream

        text = headset.selector
        stream = FoundStream(headset.name, "EEG", "", 0, 0.0, True, uid=text, selector=text)
        self._headsets = list(dict.fromkeys([*self._headsets, stream]))
        self._ticked = {*(self._ticked or ()), stream.uid}
        self._fill()

    def start(self) -> None:
        self._timer.start()

    def untick(self) -> None:
        for item in map(self.list.topLevelItem, range(self.list.topLevelItemCount())):
            item.setCheckState(0, UNCHECKED)

    def shutdown(self) -> None:
        self._timer.stop()
        self._worker.shutdown()
        if self._discovery is not None:
            self._discovery.close()

    def _search(self) -> None:
        if not self._worker.busy:
            self._worker.submit(self._look, self._show, self._give_up)

    def _look(self) -> "tuple[list[FoundStream], list[FoundStream]]":
        from monitor.lsl.choice import default_streams
        from monitor.lsl.discovery import Discovery

        self._discovery = self._discovery or Discovery()
        # A headset that is already connected is another night's.
        found = [s for s in self._discovery.streams() if not s.source_id.startswith(PREFIX)]
        try:
            return found, default_streams(found)
        except InputError:  # several, or another computer's: the user has to choose
            return found, []

    def _give_up(self, error: Exception) -> None:
        self._timer.stop()
        self._show(([], []))
        self.empty.setText(f"Live streams are not available: {error}")

    def _show(self, result: "tuple[list[FoundStream], list[FoundStream]]") -> None:
        if result != (self._found, self._suggested):
            self._found, self._suggested = result
            self._fill()

    def _fill(self) -> None:
        self.list.clear()
        for stream in self._listed:
            rate = f"{stream.rate:g} Hz" if stream.rate else "irregular"
            host = "this one" if stream.local else stream.host
            twins = sum(each.looks == stream.looks for each in self._listed) > 1
            name = f"{stream.name}  #{stream.source_id or stream.uid}" if twins else stream.name
            texts = [name, stream.type, str(stream.channels), rate, host]
            if stream in self._headsets:
                texts[1:4] = ["headset", "", ""]
            item = QtWidgets.QTreeWidgetItem([f"{text}    " for text in texts])
            item.setData(0, DATA, stream.uid)
            item.setToolTip(0, plain_tip(stream.selector))
            item.setCheckState(0, CHECKED if stream in self.chosen else UNCHECKED)
            self.list.addTopLevelItem(item)
        self.list.setVisible(bool(self._listed))
        self.help.setVisible(not self._listed)
        self.changed.emit()

    def _note_choice(self) -> None:
        items = map(self.list.topLevelItem, range(self.list.topLevelItemCount()))
        self._ticked = {item.data(0, DATA) for item in items if item.checkState(0) == CHECKED}
        self.changed.emit()
