"""Drives the real window, and a live source that a test feeds by hand."""

import math
import queue
import threading
import time
from datetime import datetime
from functools import cache, partial

import numpy as np
from pyqtgraph.functions import ndarray_from_qimage
from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.files.arrays import ArrayRecording
from monitor.history.night import History
from monitor.pipeline.batch import Batch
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
from monitor.ui.signals.tiles import TILE_PX

RATE = 100
PATIENCE_S = 300  # enough for a loaded machine to compile the analysis
START = datetime(2024, 3, 1, 22, 30)
LEFT = QtCore.Qt.MouseButton.LeftButton
Key, Attribute = QtCore.Qt.Key, QtCore.Qt.WidgetAttribute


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
        while self.awake.wait(PATIENCE_S) and not self._stopped:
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


def until(condition):
    """Run Qt until a condition holds, and return its value with the layouts up to date."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        loop = QtCore.QEventLoop()
        QtCore.QTimer.singleShot(10, loop.quit)
        loop.exec()
    QtWidgets.QApplication.sendPostedEvents(None, QtCore.QEvent.Type.LayoutRequest)
    return value


def when_asked(*replies):
    """Call each function with the next modal dialog that opens."""

    def look():
        if (dialog := QtWidgets.QApplication.activeModalWidget()) is None:
            when_asked(*replies)
        else:
            replies[0](dialog)
            when_asked(*replies[1:])

    if replies:
        QtCore.QTimer.singleShot(5, look)


def dispose(shown):
    """Shut a window down and destroy it now, so that nothing of it is left for the next test."""
    shown.shutdown()
    shown.hide()
    shown.deleteLater()
    QtWidgets.QApplication.sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)


def analysed(replay):
    """Wait until a started replay's history has the whole night."""
    until(lambda: replay.analysis.reached_s == math.inf or not replay.running)
    assert replay.running, replay.error


class Rig:
    until = staticmethod(until)

    def __init__(self, qtbot, monkeypatch):
        self.qtbot, self._monkeypatch = qtbot, monkeypatch
        for module, name in ((window, "STATUS_MS"), (night_page, "VIEW_MS")):
            monkeypatch.setattr(module, name, 30)
        self._open()

    def _open(self):
        self.window = window.MainWindow()
        # The test's own clicks still arrive, but a real pointer would draw read-outs on the plots.
        self.window.centralWidget().setAttribute(Attribute.WA_TransparentForMouseEvents)
        self.window.resize(1280, 720)
        self.window.show()
        self._take_keyboard()

    def _take_keyboard(self):
        """Shortcuts need the active window, which a dialog or another program may have been."""
        until(lambda: self.window.isActiveWindow() or self.window.activateWindow())

    def close(self):
        dispose(self.window)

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
        self.window.poll()
        return amplifier

    def replay(self, until_s, samples=None, *, scorer=None, unit="uV", labels=None, **options):
        """Play an array up to a moment, and pause there."""
        if samples is None:
            samples, labels = simulated()[1], ["C4-M1", "O2-M1"]
        recording = ArrayRecording(samples, RATE, labels, unit, start_time=START, **options)
        history = History()
        replay = open_night(recording, history=history, speed=1)
        self.show_paused(Night(replay, history, Scoring(scorer)), until_s)
        self.until(lambda: self.display.state in ("paused", "end of file"))
        return replay.source

    def show_paused(self, night, time_s=0):
        """Analyse a file before it is shown, so that no plot holds only a part of it."""
        replay = night.replay
        replay.source.paused = True
        replay.seek(time_s)
        replay.start()
        analysed(replay)
        self.until(lambda: replay.status.time_s == time_s and not replay.source.catching_up)
        self._show(night)

    def press(self, key, modifier=QtCore.Qt.KeyboardModifier.NoModifier):
        self._take_keyboard()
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
        asked = []

        def click(answer, box):
            asked.append(box.text())
            {each.text(): each for each in box.buttons()}[answer].click()

        when_asked(*(partial(click, answer) for answer in answers))
        return asked

    def will_save_to(self, path):
        self._monkeypatch.setattr(dialogs, "file_to_save", lambda *_: path)

    def visible_text(self):
        labels = self.window.findChildren(QtWidgets.QLabel)
        texts = [f"{label.text()} {label.toolTip()}" for label in labels if label.isVisible()]
        return "\n".join([self.window.windowTitle(), *texts])


def drawn_night(rig):
    """The Night tab, once its picture has the spectrum and fits the range in view."""
    view = rig.page.night_view

    def ready():
        if view.picture is None or view.busy or "spectrum" not in view.picture.rows:
            return False
        return (view.picture.canvas.start_s, view.picture.canvas.end_s) == view.range_s

    until(ready)
    return view


def drawn_traces(rig):
    """The signals, once all are drawn. A frame draws at least one tile, however slow it is."""
    view = rig.page.signal
    for _ in range(2 * (view.width() // TILE_PX + 3)):  # the last page's tiles, then this one's
        view.advance()
    return view


def pixels(widget):
    """What a widget shows, as `(rows, columns, 3)` RGB."""
    image = widget.grab().toImage().convertToFormat(QtGui.QImage.Format.Format_RGB32)
    return ndarray_from_qimage(image)[..., 2::-1].astype(int)


def rgb(shade):
    return np.array(QtGui.QColor(shade).getRgb()[:3])


def has_colour(widget, shade):
    return (pixels(widget) == rgb(shade)).all(axis=-1).any()
