"""Choosing a sound device for a night, and finding a volume by ear."""

from collections.abc import Callable

from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.audio.calibration import Calibration
from monitor.audio.card import output_devices
from monitor.errors import InputError
from monitor.session.sinks.sound import Sound
from monitor.ui.kit.widgets import button, column, plain_label, row

_MARGINS = (16, 14, 16, 14)
_WIDTH_PX = 500


class _DeviceDialog(QtWidgets.QDialog):
    """No device is chosen for the user."""

    def __init__(self, parent: QtWidgets.QWidget, title: str) -> None:
        super().__init__(parent, windowTitle=title)
        self.setAttribute(QtCore.Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(_WIDTH_PX)
        self.devices, self.mistake = QtWidgets.QComboBox(), plain_label(role="danger", wrap=True)
        self.devices.addItem("Choose a sound device…")
        self._attempt(lambda: self.devices.addItems(output_devices().values()))

    def _device(self) -> str:
        if not self.devices.currentIndex():
            raise InputError("Choose the sleeper's earphones or loudspeaker first.")
        return self.devices.currentText()

    def _attempt(self, action: Callable[[], object]) -> bool:
        try:
            action()
        except InputError as error:
            self.mistake.setText(str(error))
            return False
        self.mistake.clear()
        return True


class SoundDialog(_DeviceDialog):
    """`play` turns the sound on, or raises `InputError`. A signal that is not `live` asks twice."""

    def __init__(
        self, parent: QtWidgets.QWidget, play: Callable[[Sound], None], *, live: bool
    ) -> None:
        super().__init__(parent, "Play cues")
        self._play, self._live = play, live
        self.on_replay = QtWidgets.QCheckBox("Play this replay's cues too, at real speed")
        self.confirm = button("Turn the sound on", self._confirm, role="primary")
        about = "While the triggers are armed, cues will sound here, and on no other device."
        actions = row(None, None, button("Cancel", self.reject), self.confirm)
        parts = (plain_label(about, wrap=True), self.devices, self.on_replay, self.mistake, actions)
        column(self, *parts, margins=_MARGINS)
        self.on_replay.setVisible(not live)

    def _confirm(self) -> None:
        if not (self._live or self.on_replay.isChecked()):
            self.mistake.setText("This signal is not a live sleeper's. Tick the box to hear it.")
        elif self._attempt(lambda: self._play(Sound(self._device(), not self._live))):
            self.accept()


class CalibrationDialog(_DeviceDialog):
    """`keep` takes the name of a cue's setting, and the volume for it."""

    def __init__(
        self,
        parent: QtWidgets.QWidget,
        path: str,
        ceiling_db: float,
        keep: Callable[[str, float], None],
    ) -> None:
        super().__init__(parent, "Calibrate the volume")
        self._path, self._ceiling_db, self._keep = path, ceiling_db, keep
        self._calibration: Calibration | None = None
        self.level, self._kept = plain_label(role="heading"), plain_label(role="muted")
        self.louder = button("Louder", lambda: self._play(1))
        steps = button("Quieter", lambda: self._play(-1)), button("Play", self._play), self.louder
        self.uses = [
            button(text, lambda name=name: self._use(name))  # type: ignore[misc]
            for text, name in (("Start at this", "volume_db"), ("Never louder", "ceiling_db"))
        ]
        about = (
            "Go louder until the participant just hears it, and note that as the start. Go on to "
            "the loudest that is comfortable. Then leave the computer's own volume alone."
        )
        column(
            self,
            plain_label(about, wrap=True),
            self.devices,
            row(None, *steps, None, self.level),
            self.mistake,
            row(None, *self.uses, (self._kept, 1), button("Done", self.accept, role="primary")),
            margins=_MARGINS,
        )
        self.devices.currentIndexChanged.connect(lambda _: self._close_device())
        self.finished.connect(lambda _: self._close_device())
        self._close_device()

    def _play(self, steps: int = 0) -> None:
        def play() -> None:
            if self._calibration is None:
                self._calibration = Calibration(self._device(), self._path, self._ceiling_db)
            self._calibration.play(steps)
            self._show(f"{self._calibration.volume_db:g} dB")

        self._attempt(play)

    def _use(self, name: str) -> None:
        if self._calibration:
            self._keep(name, self._calibration.volume_db)
            self._kept.setText("Start set" if name == "volume_db" else "Ceiling set")

    def _close_device(self) -> None:
        if self._calibration:
            self._calibration.close()
        self._calibration = None
        self._show("")

    def _show(self, level: str) -> None:
        self.level.setText(level)
        for use in self.uses:
            use.setEnabled(bool(level))
