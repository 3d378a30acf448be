"""Drives the real window, and a live source that a test feeds by hand."""

import queue
import threading
import time
from datetime import datetime
from functools import cache

import numpy as np
from pyqtgraph.functions import ndarray_from_qimage
from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.files.arrays import ArrayRecording
from monitor.history.night import History
from monitor.pipeline.batch import Batch
from monitor.session import health
from monitor.session.opening import open_night
from monitor.session.session import Session
from monitor.session.source import Source
from monitor.settings import Settings
from monitor.signals.streams import Chunk, Marker
from monitor.simulator.night import SimulatedNight
from monitor.sleep.scoring import Scoring
from monitor.ui.kit import dialogs
from monitor.ui.night import page as night_page
from monitor.ui.night.state import Night
from monitor.ui.shell import window

RATE = 100
START = datetime(2024, 3, 1, 22, 30)
LEFT = QtCore.Qt.MouseButton.LeftButton
Key = QtCore.Qt.Key


@cache
def simulated():
    """The stream and samples of twenty simulated minutes of EEG."""
    stages = ["W"] * 6 + ["N2"] * 14 + ["N3"] * 20
    night = SimulatedNight(rate=RATE, eeg_channels=2, stages=stages, physiology=False)
    chunks = [chunk for batch in night.batches(300) for chunk in batch.chunks]
    return chunks[0].stream, np.concatenate([chunk.samples for chunk in chunks])


class Amplifier(Source):
    name, origin, start_time, alarm = "bed 1", "live", START, None

    def __init__(self):
        self.sent, self.silent = 0, False
        self.awake = threading.Event()
        self.awake.set()
        self._queue, self._stopped = queue.SimpleQueue(), False

    def send(self, seconds, gain=1):
        stream, samples = simulated()
        chunk = Chunk(stream, self.sent, gain * samples[self.sent :][: seconds * RATE])
        self.sent += seconds * RATE
        self._queue.put(Batch((stream,), (chunk,), arrival=time.monotonic()))

    def batches(self):
        while self.awake.wait(60) and not self._stopped:
            try:
                yield self._queue.get(timeout=0.02)
            except queue.Empty:
                yield Batch(stalled=(simulated()[0].name,) * self.silent)

    def stop(self):
        self._stopped = True
        self.awake.set()

    def mark(self, text, kind="note"):
        self._queue.put(Batch(markers=(Marker(self.sent / RATE, text, kind=kind),)))

    def change_settings(self, settings):
        self._queue.put(Batch(settings=settings))


def night_of(source, settings=None, scorer=None):
    history = History()
    return Night(Session(source, settings or Settings(), [history]), history, Scoring(scorer))


class Rig:
    def __init__(self, qtbot, monkeypatch):
        self.qtbot, self._monkeypatch = qtbot, monkeypatch
        for module, name in ((window, "STATUS_MS"), (night_page, "VIEW_MS")):
            monkeypatch.setattr(module, name, 30)
        for name in ("STALE_S", "BEHIND_S"):  # a loaded machine is not a frozen analysis
            monkeypatch.setattr(health, name, 600)
        monkeypatch.setattr("monitor.pipeline.results.MAX_LAG_S", 600)
        self._open()

    def _open(self):
        self.window = window.MainWindow()
        self.window.resize(1280, 720)
        with self.qtbot.waitActive(self.window, timeout=60_000):
            self.window.show()
            self.window.activateWindow()

    def close(self):
        self.window.shutdown()
        self.window.hide()
        self.window.deleteLater()

    def relaunch(self):
        self.close()
        self._open()

    @property
    def page(self):
        return self.window.page

    @property
    def history(self):
        return self.page.night.history

    @property
    def session(self):
        return self.page.night.session

    @property
    def display(self):
        return self.page.side.stage.display

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)

    def show(self, source, settings=None, scorer=None):
        self._show(night_of(source, settings, scorer))
        return source

    def _show(self, night):
        self.window.show_night(night)
        self.until(self.page.isVisible)
        QtWidgets.QApplication.processEvents()  # lays the page out

    def live(self, seconds=40, settings=None):
        """Monitor an amplifier until its first seconds have a stage."""
        amplifier = self.show(Amplifier(), settings)
        amplifier.send(seconds)
        self.until(lambda: self.display.stage and self.history.duration_s >= seconds)
        self.until(self.page.latest.text)  # the opening notices have been shown
        return amplifier

    def replay(self, until_s, samples=None, *, scorer=None, unit="uV", labels=None, **options):
        """Play an array up to a moment, and pause there."""
        if samples is None:
            samples, labels = simulated()[1], ["C4-M1", "O2-M1"]
        recording = ArrayRecording(samples, RATE, labels, unit, start_time=START, **options)
        history = History()
        replay = open_night(recording, history=history, speed=1)
        replay.source.paused = True
        replay.seek(until_s)
        self._show(Night(replay, history, Scoring(scorer)))
        replay.analysis.complete()
        self.until(lambda: replay.status.time_s == until_s and not replay.source.catching_up)
        self.window.poll()
        self.until(lambda: self.display.state in ("paused", "end of file"))
        return replay.source

    def press(self, key, modifier=QtCore.Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(self.window.focusWidget() or self.window, key, modifier)

    def click(self, widget, x=None, y=None):
        place = widget.rect().center() if x is None else QtCore.QPoint(round(x), round(y))
        self.qtbot.mouseClick(widget, LEFT, pos=place)

    def command(self, text):
        action = self.window.commands[text][0]
        self.until(action.isEnabled)
        action.trigger()

    def answer(self, *answers):
        """Click these buttons in the next questions. Return the list that will hold their texts."""
        asked, remaining = [], list(answers)

        def look():
            box = QtWidgets.QApplication.activeModalWidget()
            if isinstance(box, QtWidgets.QMessageBox):
                asked.append(box.text())
                {each.text(): each for each in box.buttons()}[remaining.pop(0)].click()
            if remaining:
                QtCore.QTimer.singleShot(5, look)

        QtCore.QTimer.singleShot(0, look)
        return asked

    def will_save_to(self, path):
        self._monkeypatch.setattr(dialogs, "file_to_save", lambda *_: path)

    def visible_text(self):
        labels = self.window.findChildren(QtWidgets.QLabel)
        texts = [f"{label.text()} {label.toolTip()}" for label in labels if label.isVisible()]
        return "\n".join([self.window.windowTitle(), *texts])


def pixels(widget):
    """What a widget shows, as `(rows, columns, 3)` RGB."""
    image = widget.grab().toImage().convertToFormat(QtGui.QImage.Format.Format_RGB32)
    return ndarray_from_qimage(image)[..., 2::-1].astype(int)


def rgb(shade):
    return np.array(QtGui.QColor(shade).getRgb()[:3])


def has_colour(widget, shade):
    return (pixels(widget) == rgb(shade)).all(axis=-1).any()
