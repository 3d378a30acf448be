"""Asks which headset to connect, and says how to start the common senders."""

from pyqtgraph.Qt import QtWidgets

from monitor.errors import InputError
from monitor.lsl.headsets.boards import BOARDS, Headset, brainflow_problem, parse_headset
from monitor.ui.kit.widgets import button, column, plain_label, row

SENDER_STEPS = {
    "Muse": "Add it as a headset below. Or run “muselsl stream”, or press Start Streaming in "
    "BlueMuse.",
    "OpenBCI": "Add it as a headset below. Or, in the GUI's Networking widget, choose LSL and "
    "the raw time series, and start the stream.",
    "Unicorn": "Add it as a headset below. Or press Open and then Start in Unicorn LSL.",
    "Brain Products": "Open the amplifier's LSL connector, and press Link.",
    "Emotiv": "In EmotivPRO's settings, start a Lab Streaming Layer outlet with EEG.",
    "Another computer": "Put both on one subnet, and let LSL through the firewall.",
}


def sender_steps() -> QtWidgets.QLayout:
    grid = QtWidgets.QGridLayout()
    grid.setColumnStretch(1, 1)
    grid.setHorizontalSpacing(14)
    for index, (device, steps) in enumerate(SENDER_STEPS.items()):
        grid.addLayout(column(None, plain_label(device), None, spacing=0), index, 0)
        grid.addWidget(plain_label(steps, "muted", wrap=True), index, 1)
    return grid


class HeadsetDialog(QtWidgets.QDialog):
    """Once it is accepted, `headset` is the choice. Nothing is connected until a night opens."""

    def __init__(self, parent: QtWidgets.QWidget) -> None:
        super().__init__(parent, windowTitle="Add a headset")
        self.headset: Headset | None = None
        self.board, self.address = QtWidgets.QComboBox(), QtWidgets.QLineEdit()
        for key, board in BOARDS.items():
            self.board.addItem(board.title, key)
        self.caption, self.problem = (
            plain_label(role="muted"),
            plain_label(role="warning", wrap=True),
        )
        self.add = button("Add", self.accept, role="primary")
        about = (
            "BrainFlow connects it when the night or the hook-up check starts. Its signal stays on "
            "this computer. Close any other program that uses the headset."
        )
        if problem := brainflow_problem():
            self.problem.setText(f"{problem[0].upper()}{problem[1:]}.")
        column(
            self,
            plain_label(about, wrap=True),
            self.board,
            self.caption,
            self.address,
            self.problem,
            row(None, None, button("Cancel", self.reject), self.add),
            margins=(20, 16) * 2,
        )
        self.problem.setVisible(bool(problem))
        self.setMinimumWidth(420)
        self.board.currentIndexChanged.connect(self._check)
        self.address.textChanged.connect(self._check)
        self.address.returnPressed.connect(self.add.click)
        self._check()

    def _check(self) -> None:
        board = BOARDS[self.board.currentData()]
        self.caption.setText(f"Its {board.address}")
        self.address.setPlaceholderText(f"such as {board.example}")
        try:
            self.headset = parse_headset(f"{self.board.currentData()}:{self.address.text()}")
        except InputError:
            self.headset = None
        self.add.setEnabled(self.headset is not None and not brainflow_problem())
