"""Questions to the user."""

from collections.abc import Sequence
from pathlib import Path

from pyqtgraph.Qt import QtCore, QtWidgets


def ask(parent: QtWidgets.QWidget, title: str, text: str, answers: Sequence[str]) -> int:
    """Return the index of the answer. The first must be the safe one: Enter and Esc give it."""
    box = QtWidgets.QMessageBox(parent)
    box.setWindowTitle(title)
    box.setTextFormat(QtCore.Qt.TextFormat.PlainText)
    box.setText(text)
    buttons = [box.addButton(answer, box.ButtonRole.ActionRole) for answer in answers]
    box.setDefaultButton(buttons[0])
    box.setEscapeButton(buttons[0])
    box.exec()
    clicked = box.clickedButton()
    box.deleteLater()
    return buttons.index(clicked) if clicked in buttons else 0


def ask_text(parent: QtWidgets.QWidget, title: str, question: str, usual: str = "") -> str:
    """Return a line that the user typed, or nothing if they cancelled."""
    box = QtWidgets.QInputDialog(parent)
    box.setWindowTitle(title)
    box.setLabelText(question)
    box.setTextValue(usual)
    for label in box.findChildren(QtWidgets.QLabel):
        label.setTextFormat(QtCore.Qt.TextFormat.PlainText)
        label.setWordWrap(True)
        label.setMinimumWidth(380)
    text = box.textValue().strip() if box.exec() else ""
    box.deleteLater()
    return text


def file_to_open(parent: QtWidgets.QWidget, title: str, kinds: str) -> Path | None:
    name, _ = QtWidgets.QFileDialog.getOpenFileName(parent, title, "", f"{kinds};;All files (*)")
    return Path(name) if name else None


def folder_to_open(parent: QtWidgets.QWidget) -> Path | None:
    title = "Open a night with a file for each channel"
    name = QtWidgets.QFileDialog.getExistingDirectory(parent, title)
    return Path(name) if name else None


def recording_to_open(parent: QtWidgets.QWidget) -> Path | None:
    from monitor.files.readers import SUFFIXES

    kinds = f"Recordings ({' '.join(f'*{suffix}' for suffix in SUFFIXES)})"
    return file_to_open(parent, "Open a recording", kinds)


def file_to_save(parent: QtWidgets.QWidget, suggestion: str, kinds: str) -> Path | None:
    """Ask where to save. The dialog itself asks before replacing a file."""
    dialog = QtWidgets.QFileDialog(parent, "Save", suggestion, kinds)
    dialog.setAcceptMode(dialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(suggestion).suffix)
    names = dialog.selectedFiles() if dialog.exec() else []
    dialog.deleteLater()
    return Path(names[0]) if names else None


def choose_sound(parent: QtWidgets.QWidget, *, on: bool) -> bool:
    """Return whether alarms should beep, which they may only once the user has heard a test."""
    title = "Alarm sound"
    if on:
        return not ask(parent, title, "Alarms beep.", ["Keep the sound", "Turn it off"])
    warning = (
        "Alarms are silent. Make sure that this computer does not feed the sleeper's earphones."
    )
    if not ask(parent, title, warning, ["Stay silent", "Play a test beep"]):
        return False
    QtWidgets.QApplication.beep()
    answers = ["No, stay silent", "Yes, turn the sound on"]
    return bool(ask(parent, title, "Did you hear it, where the sleeper cannot?", answers))
