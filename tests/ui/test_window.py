"""Opening, saving and closing, with real files, outlets and processes."""

import signal
import subprocess
import sys

import edfio
import numpy as np
import pytest
import pyxdf
from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.folders import user_folder
from monitor.simulator.demo import demo_path
from monitor.ui.kit import preferences
from monitor.ui.shell import ending
from monitor.ui.shell.app import run_window
from monitor.ui.shell.availability import window_problem
from monitor.ui.shell.menus import MENUS, ShortcutList
from monitor.ui.shell.window import MainWindow
from monitor.ui.signals.view import SignalView
from tests.lsl.senders import Sender, unique
from tests.ui.rig import RATE, Amplifier, Key, night_of, simulated

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack a display")


def start_live(rig, sender, button="start"):
    """Tick a sender's stream alone on the start page, and press a button."""
    page, streams = rig.window.start_page, rig.window.start_page.streams.list
    rig.until(lambda: streams.findItems(sender.name, QtCore.Qt.MatchFlag.MatchStartsWith))
    for item in map(streams.topLevelItem, range(streams.topLevelItemCount())):
        item.setCheckState(0, QtCore.Qt.CheckState.Unchecked)
        if item.text(0).strip() == sender.name:
            item.setCheckState(0, QtCore.Qt.CheckState.Checked)
    rig.click(getattr(page, button))
    rig.until(lambda: rig.page)


def recorded_samples(path, name):
    streams = pyxdf.load_xdf(path, synchronize_clocks=False, dejitter_timestamps=False)[0]
    return np.concatenate([s["time_series"] for s in streams if s["info"]["name"] == [name]])


def test_a_live_night_from_the_start_page_to_its_report_and_back(rig, tmp_path):
    sender = Sender(unique(), channels=[{"label": "C3", "unit": "uV"}])
    rig.window.show_start_page()
    rig.window.start_page.participant.setText("P-0042")
    start_live(rig, sender)
    sent = sender.noise(6)
    rig.until(lambda: rig.history.duration_s >= 6)
    path = rig.session.source.recording_path
    assert "P-0042" in rig.window.windowTitle() and "P-0042" in rig.page.header.participant.text()
    rig.window.set_bedside(True)
    assert "P-0042" not in rig.visible_text()
    rig.window.set_bedside(False)

    asked = rig.answer("Keep monitoring")
    assert not rig.window.close() and "being recorded" in asked[0] and rig.session.running
    rig.answer("End the night")
    rig.command("End the night")
    rig.until(lambda: "The night has ended" in rig.visible_text())
    np.testing.assert_array_equal(recorded_samples(path, sender.name), sent)
    rig.will_save_to(report := tmp_path / "night.html")
    rig.click(rig.window.offer_bar.button)
    rig.until(lambda: "Writing" not in rig.window.offer_bar.message.text())
    assert rig.window.offer_bar.message.text() == f"Saved {report}"
    assert sender.name in report.read_text(encoding="utf-8")
    assert "Sleep report of P-0042" in report.read_text(encoding="utf-8")

    rig.relaunch()
    assert b"P-0042" in path.read_bytes()
    assert rig.window.display.recent == [str(path)]
    assert path.name.endswith("-P-0042.xdf")
    assert preferences.preferences_path().read_text().count("P-0042") == 1  # in the recent list

    path.write_bytes(path.read_bytes()[:-5])  # as a crash leaves it
    rig.window.show_start_page()
    rig.until(rig.window.start_page.resume.isVisible)
    rig.until(lambda: rig.window.start_page.recent.topLevelItem(0).text(1) == "P-0042")
    start_live(rig, sender, "resume")
    rig.until(lambda: rig.history.duration_s > 5)
    assert rig.session.source.participant == "P-0042"
    assert list(user_folder("data").glob("*.xdf")) == [rig.session.source.recording_path] == [path]


def test_a_night_that_was_not_recorded_is_not_closed_unasked_until_it_has_a_report(rig, tmp_path):
    rig.live().stop()
    rig.until(lambda: "It was not recorded" in rig.visible_text())
    rig.will_save_to(tmp_path)  # a folder, so that saving fails
    asked = rig.answer("Save the report…")
    assert not rig.window.close() and "not recorded" in asked[0]
    rig.until(lambda: "Not saved" in rig.visible_text())
    rig.answer("Go back")
    assert not rig.window.close()
    (report := tmp_path / "night.html").write_text("older")
    rig.will_save_to(report)
    rig.click(rig.window.offer_bar.button)
    rig.until(lambda: "Saved" in rig.visible_text())
    assert rig.window.close()
    assert "bed 1" in report.read_text(encoding="utf-8")


def test_closing_keeps_a_note_that_was_still_being_typed_and_asks_about_a_replays(rig):
    rig.replay(5)
    rig.page.header.note.setText("snoring")
    asked = rig.answer("Go back")
    assert not rig.window.close() and "Your notes" in asked[0]
    rig.page.transport.toggle()
    rig.until(lambda: [marker.text for marker in rig.history.markers] == ["snoring"])


def test_closing_finishes_the_recording_even_if_the_analysis_hangs(rig, monkeypatch):
    amplifier, closed = Amplifier(), []
    amplifier.awake.clear()
    rig.show(amplifier)
    with monkeypatch.context() as patch:
        patch.setattr(ending, "HUNG_S", 0.01)
        patch.setattr(amplifier, "stop", lambda: None)
        patch.setattr(amplifier, "close", lambda: closed.append(True))
        rig.window.shutdown()
    assert closed


def test_the_demo_plays_from_the_start_page(rig):
    rig.window.show_start_page()
    rig.click(rig.window.start_page.demo)
    rig.until(lambda: rig.page and rig.display.stage)
    assert "SIMULATED" in rig.visible_text() and rig.page.night.scorer.simulated


def test_a_dropped_file_opens_and_becomes_recent_and_a_bad_one_is_explained(rig, tmp_path):
    def drop(path):
        data, copy = QtCore.QMimeData(), QtCore.Qt.DropAction.CopyAction
        data.setUrls([QtCore.QUrl.fromLocalFile(str(path))])
        held = (QtCore.Qt.MouseButton.LeftButton, QtCore.Qt.KeyboardModifier.NoModifier)
        rig.window.dropEvent(QtGui.QDropEvent(QtCore.QPointF(9, 9), copy, data, *held))

    rig.window.show_start_page()
    (tmp_path / "empty.edf").touch()
    drop(tmp_path / "empty.edf")
    rig.until(lambda: "empty.edf: it is empty" in rig.visible_text())
    drop(demo_path())
    rig.until(lambda: rig.page)
    rig.relaunch()
    rig.window.show_start_page()
    recent = rig.window.start_page.recent
    assert recent.topLevelItemCount() == 1
    rig.click(recent.viewport(), 20, 5)
    rig.until(lambda: rig.page and demo_path().name in rig.window.windowTitle())


def test_a_folder_with_a_file_for_each_channel_opens_as_one_night(rig, tmp_path, monkeypatch):
    monkeypatch.setattr(QtWidgets.QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    keys = QtCore.Qt.KeyboardModifier.ControlModifier | QtCore.Qt.KeyboardModifier.ShiftModifier
    rig.window.show_start_page()
    rig.press(Key.Key_O, keys)
    rig.until(lambda: "it is a folder" in rig.visible_text())
    for label, samples in zip(("EEG L", "EEG R"), simulated()[1][: 60 * RATE].T, strict=True):
        lead = edfio.EdfSignal(samples.astype(float), RATE, label=label, physical_dimension="uV")
        edfio.Edf([lead]).write(tmp_path / f"{label}.edf")
    rig.press(Key.Key_O, keys)
    rig.until(lambda: rig.page and len(rig.history.channels) == 2)


def test_remembered_channels_that_a_file_lacks_are_explained_on_the_start_page(rig):
    rig.window.remembered.settings = rig.window.remembered.settings.changed(channels=["Nowhere"])
    rig.window.nights.open_file(demo_path())
    rig.until(lambda: rig.window.start_page)
    assert "Nowhere" in rig.window.start_page.message.text()
    assert "Channels: Nowhere" in rig.window.start_page.summary.text()


def test_the_start_page_says_when_triggers_would_go_nowhere(rig):
    rig.window.remembered.settings = rig.window.remembered.settings.changed(rules=[{"stage": "N3"}])
    rig.window.show_start_page()
    rig.until(lambda: "only be logged" in rig.visible_text())
    rig.window.start_page.publish.setChecked(True)
    assert "only be logged" not in rig.visible_text()


def test_a_picture_is_saved(rig, tmp_path):
    rig.live()
    rig.will_save_to(path := tmp_path / "picture.png")
    rig.command("Save a picture…")
    rig.until(path.exists)
    assert QtGui.QImage(str(path)).width() == 1280


def test_help_lists_every_shortcut_and_no_key_is_used_twice(rig):
    commands = [command for menu in MENUS.values() for command in menu if command and command.keys]
    keys = [key for command in commands for key in command.keys.split()]
    assert len(keys) == len(set(keys))
    rig.press(Key.Key_F1)
    assert rig.window.findChild(ShortcutList).isVisible()
    assert all(command.text.rstrip("…") in rig.visible_text() for command in commands)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_drawing_error_stops_nothing_and_a_signal_closes_cleanly(qapp, monkeypatch, number):
    amplifier, alarms = Amplifier(), []
    night = night_of(amplifier)
    monkeypatch.setattr(SignalView, "paintEvent", lambda *_: 1 / 0)

    def look():
        windows = (each for each in qapp.topLevelWidgets() if isinstance(each, MainWindow))
        pending = next(window for window in windows if window.isVisible()).alarms.pending
        if pending and not alarms:
            alarms.extend(pending)
            amplifier.send(10)
        if night.history.duration_s == 10:
            timer.stop()
            signal.raise_signal(number)

    timer = QtCore.QTimer(interval=10)
    timer.timeout.connect(look)
    timer.start()
    handler = signal.getsignal(number)
    run_window(night)
    assert [alarm.title for alarm in alarms] == ["Display fault"]
    assert not night.session.running and night.session.error is None
    assert signal.getsignal(number) is handler
    qapp.processEvents()
    loop = QtCore.QEventLoop()
    QtCore.QTimer.singleShot(0, lambda: loop.exit(7))
    assert loop.exec() == 7  # no request to quit was left behind


def test_the_demo_command_opens_the_window_and_closes_it_at_the_end():
    command = [sys.executable, "-m", "monitor", "demo", "--duration", "40", "--speed", "max"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "Traceback" not in done.stderr
    assert preferences.preferences_path().exists()


def test_qt_can_read_its_arguments(qapp):
    """The X11 plugin does, and some releases of PyQt5 crash there."""
    assert len(QtWidgets.QApplication.arguments()) == 1


@linux_only
def test_a_missing_display_platform_or_library_is_named(monkeypatch):
    assert window_problem() is None
    monkeypatch.setenv("QT_QPA_PLATFORM", "nonsense")
    assert "unset QT_QPA_PLATFORM" in window_problem()
    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    assert "no display" in window_problem()

    def lacking(_path):
        raise OSError("libxcb-icccm.so.4: cannot open shared object file")

    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setattr("ctypes.CDLL", lacking)
    assert "libxcb-icccm.so.4" in window_problem() and "apt install" in window_problem()
