"""A replay's controls: pause, seek and speed."""

import math
from typing import TYPE_CHECKING

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.ui.kit.clock import elapsed
from monitor.ui.kit.paint import font_excess
from monitor.ui.kit.widgets import button, plain_label, pointer, row
from monitor.ui.night.focus import Focus

if TYPE_CHECKING:
    from monitor.session.replay import Replay

SPEEDS = (1, 2, 5, 10, 30, 60, 120, 300, 1000, math.inf)


class JumpSlider(QtWidgets.QSlider):
    """A slider whose handle goes straight to a click."""

    def mousePressEvent(self, event: QtGui.QMouseEvent) -> None:
        place, span = round(pointer(event).x()) - 6, self.width() - 12
        self.setValue(QtWidgets.QStyle.sliderValueFromPosition(0, self.maximum(), place, span))
        super().mousePressEvent(event)


class Transport(QtWidgets.QWidget):
    def __init__(self, replay: "Replay", focus: Focus) -> None:
        super().__init__()
        self._replay, self._playback, self._focus = replay, replay.source, focus
        self.play = button("Pause", self.toggle, tip="Pause or play (Space)")
        self.play.setFixedWidth(round(72 * font_excess()))
        self.slider = JumpSlider(QtCore.Qt.Orientation.Horizontal)
        self.slider.setFocusPolicy(QtCore.Qt.FocusPolicy.NoFocus)
        self.slider.setMaximum(math.ceil(replay.length_s))
        self.slider.setAccessibleName("Position")
        self.slider.sliderReleased.connect(lambda: self.seek(self.slider.value()))
        self.position, self.speed = plain_label(role="muted"), plain_label()
        self.speed.setAlignment(QtCore.Qt.AlignmentFlag.AlignCenter)
        self.speed.setFixedWidth(round(48 * font_excess()))
        slower = button("−", lambda: self.change_speed(-1), tip="Slower (,)")
        faster = button("+", lambda: self.change_speed(1), tip="Faster (.)")
        speed = row(None, slower, self.speed, faster, spacing=0)
        row(self, self.play, (self.slider, 1), self.position, speed, spacing=12)

    def toggle(self) -> None:
        at_end = self._replay.at_end
        self._playback.paused = not (self._playback.paused or at_end)
        if at_end:
            self.seek(0)
        self.refresh()

    def seek(self, time_s: float) -> None:
        self._replay.seek(time_s)
        self._focus.look_at(None)

    def change_speed(self, step: int) -> None:
        speed = self._playback.speed
        beyond = (each for each in SPEEDS[::step] if (each > speed if step > 0 else each < speed))
        self._playback.speed = next(beyond, speed)
        self.refresh()

    def refresh(self) -> None:
        playback, whole_s = self._playback, self._replay.length_s
        if not self.slider.isSliderDown():
            self.slider.setValue(math.floor(playback.position_s))
        self.position.setText(f"{elapsed(self.slider.value())} of {elapsed(whole_s)}")
        self.speed.setText("max" if playback.speed == math.inf else f"{playback.speed:g}×")
        self.play.setText(
            "Again" if self._replay.at_end else "Play" if playback.paused else "Pause"
        )
