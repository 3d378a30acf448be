"""The ward's window, and starting several beds from the start page."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.lsl.discovery import FoundStream, with_selectors
from monitor.session.choices import Choices
from monitor.session.ward.report import BedAlarm
from monitor.session.ward.watch import Ward
from monitor.ui.kit import preferences
from monitor.ui.start import page as start_page
from monitor.ui.start.beds import BedsDialog, possible_beds
from monitor.ui.ward import demo
from monitor.ui.ward import window as ward_window
from monitor.ui.ward.app import OwnWindows
from tests.lsl.senders import Sender, unique
from tests.session.test_ward import bed
from tests.ui.rig import LEFT, PATIENCE_S, Key, dispose, has_colour, until, when_asked
from tests.ui.test_window import recorded_samples


@pytest.fixture
def window(qtbot, monkeypatch):
    monkeypatch.setattr(ward_window, "POLL_MS", 30)
    made = ward_window.WardWindow(Ward(network=False))
    made.show()
    yield made
    dispose(made)


@pytest.fixture
def patient(monkeypatch):
    """A bed is silent only when its report is ten minutes old, however slow the test is."""
    monkeypatch.setattr("monitor.session.ward.watch.SILENT_S", 600)


def has_last_of(samples, path):
    """Whether these samples have reached a recording that is still being written."""
    return samples[-1].tobytes() in Path(path).read_bytes()


def test_a_silent_bed_loses_its_stage_and_raises_an_alarm_that_stays(window, patient):
    file = bed("<b>Bed 1", participant="P07")
    until(lambda: window.grid.tiles)
    tile, n2 = window.grid.tiles[file.id], window.theme.stages[2]
    words = tile.words
    assert (words.title, words.about, words.quality) == ("<b>Bed 1", "P07", "1 of 2 good")
    assert (words.recording[0], words.triggers) == ("● REC 2 min", "ARMED · CUEING")
    assert words.display.detail.startswith("80%") and has_colour(tile, n2)
    assert not window.alarms.pending

    bed("<b>Bed 1", file=file, age_s=700)
    until(lambda: tile.words.display.headline == "Silent")
    assert not has_colour(tile, n2) and "REC" not in tile.words.recording[0]
    bed("<b>Bed 1", file=file)
    until(lambda: tile.words.display.stage)
    assert window.alarm_bar.title.text().startswith("<b>Bed 1: Bed silent")


def test_a_late_ward_lists_past_alarms_and_raises_only_new_ones(qtbot, window, patient):
    past = BedAlarm(1, "Signal lost", "EEG went silent", "01:00", holds=False)
    file = bed(alarms=(past,))
    until(lambda: window.grid.tiles)
    qtbot.mouseClick(window.grid.tiles[file.id], LEFT)
    assert "01:00  Signal lost" in window.page.alarms.topLevelItem(0).text(0)
    assert not window.alarms.pending and not window.page.remove.isVisible()
    bed(file=file, alarms=(past, BedAlarm(2, "Recording fault", "", "02:00", holds=False)))
    until(lambda: window.alarms.pending)
    assert [alarm.title for alarm in window.alarms.pending] == ["Bed 1: Recording fault"]
    bed(file=file, state="ended")
    until(window.page.remove.isVisible)
    qtbot.mouseClick(window.page.remove, LEFT)
    until(lambda: window.page is None and window.grid.empty.isVisible())


@pytest.mark.parametrize("size", [(1920, 1080), (1280, 720), (900, 1400)])
def test_eight_tiles_fit_without_overlap_or_scrolling(window, patient, size):
    window.resize(*size)
    for index in range(8):
        bed(f"Bed {index}")
    until(lambda: len(window.grid.tiles) == 8)

    def fit():
        boxes = [tile.geometry() for tile in window.grid.tiles.values() if tile.isVisible()]
        inside = all(window.grid.viewport().rect().contains(box) for box in boxes)
        return inside and len(boxes) == sum(a.intersects(b) for a in boxes for b in boxes) == 8

    until(fit)
    QtWidgets.QApplication.processEvents()
    assert fit()


def test_the_simulated_ward_opens_a_beds_own_window(qtbot, patient, monkeypatch):
    for name, value in {"BEDS": 2, "NIGHT_S": 180, "STAGGER_S": 90}.items():
        monkeypatch.setattr(demo, name, value)
    choices = Choices({"rules": [{"stage": "N3"}]})
    with demo.simulated_ward(choices, speed=0.1, duration_s=None, publish=False) as (ward, nights):
        [second] = until(
            lambda: [b for b in ward.beds()[1:] if b.report.stage and b.report.time_s >= 90]
        )
        assert second.report.triggers == "paused" and "not armed" in second.report.rules[0]
        assert second.report.origin == "simulated" and len(second.report.hypnogram) >= 3
        with closing(Ward(network=False)) as real:
            assert not real.beds()
        own = OwnWindows(nights)
        assert own.open(second)
        (opened,) = own.windows.values()
        assert opened.isVisible() and opened.windowTitle().startswith("Bed 2")
        opened.showMinimized()
        until(lambda: ward.beds()[1].report.has_window)
        assert ward_window.ask_for_window(ward.beds()[1])
        until(lambda: not opened.isMinimized())
        own.shutdown()
        dispose(opened)


def test_each_beds_window_adds_its_night_to_the_recent_ones(tmp_path):
    displays = [preferences.recall()[1] for _ in range(8)]
    for index, display in enumerate(displays):
        display.add_recent(tmp_path / f"{index}.xdf")
        preferences.remember(display)
    assert sorted(preferences.recall()[1].recent) == [str(tmp_path / f"{n}.xdf") for n in range(8)]


def test_other_streams_go_to_a_bed_unasked_only_if_they_are_its_devices(qtbot):
    def stream(name, kind, source_id, rate=250):
        return FoundStream(name, kind, "pc", 4, rate, True, source_id=source_id)

    streams = with_selectors(
        [
            stream("Muse", "EEG", "a"),
            stream("Muse", "EEG", "b"),
            stream("Muse", "PPG", "b"),
            stream("Cues", "Markers", "c", rate=0),
        ]
    )
    assert possible_beds(streams[1:]) == [streams[1]]
    headsets = [FoundStream("OpenBCI Cyton", "EEG", "", 0, 0, True, uid=port) for port in "12"]
    assert possible_beds(headsets) == headsets
    dialog = BedsDialog(None, possible_beds(streams), streams)
    qtbot.addWidget(dialog)
    assert not dialog.several.isEnabled() and "Choose a bed" in dialog.problem.text()
    dialog.owners[1].setCurrentText("Every bed")
    assert dialog.several.isEnabled()
    plans = dialog.plans(record=True, publish=False, settings="")
    assert [(plan.name, plan.streams) for plan in plans] == [
        ("Bed 1", ("Muse:EEG@pc#a", "Cues")),
        ("Bed 2", ("Muse:EEG@pc#b", "Muse:PPG", "Cues")),
    ]
    qtbot.keyClick(dialog.names[1], Key.Key_Backspace)
    qtbot.keyClicks(dialog.names[1], "1")
    assert not dialog.several.isEnabled()


def test_ticked_beds_of_one_name_get_a_night_each_and_outlive_a_crash(rig, window, monkeypatch):
    name, started = unique(), []
    senders = [Sender(name, channels=[{"label": "C3"}], source_id=f"{name}{n}") for n in "12"]
    start_bed = start_page.start_bed
    monkeypatch.setattr(start_page, "start_bed", lambda plan: started.append(start_bed(plan)))
    monkeypatch.setattr(start_page, "start_ward", lambda: None)  # the test has its own
    rig.window.show_start_page()
    page = rig.window.start_page
    listed = lambda: page.streams.list.findItems(name, QtCore.Qt.MatchFlag.MatchStartsWith)  # noqa: E731
    until(lambda: len(listed()) == 2)
    page.streams.untick()
    for item in listed():
        item.setCheckState(0, QtCore.Qt.CheckState.Checked)

    def answer(dialog):
        for field, code in zip(dialog.codes, ("P1", "P2"), strict=True):
            field.setText(code)
        dialog.several.click()

    def reports():
        return [tile.bed.report for tile in window.grid.tiles.values()]

    try:
        when_asked(answer)
        rig.click(page.start)
        assert len(started) == 2 and rig.page is None
        until(lambda: all(sender.outlet.have_consumers() for sender in senders))
        sent = [sender.noise(3 + index) for index, sender in enumerate(senders)]
        until(lambda: [report.time_s > 2 and report.has_window for report in reports()] == [1, 1])
        assert [(r.name, r.participant) for r in reports()] == [("Bed 1", "P1"), ("Bed 2", "P2")]
        crashed, path = (report.path for report in reports())
        until(lambda: has_last_of(sent[0], crashed))
        started[0].kill()
        started[0].wait(PATIENCE_S)
        more = senders[1].noise(2)
        until(lambda: reports()[1].time_s > 5 and has_last_of(more, path))
        until(lambda: reports()[0].state == "silent")

        monkeypatch.setattr(ward_window, "start_bed", lambda *a: started.append(start_bed(*a)))
        window.open_bed(next(iter(window.grid.tiles.values())).bed)
        window.page.resume.click()
        until(lambda: reports()[0].state == "stalled" and reports()[0].time_s > 2)
        assert [(r.name, r.participant) for r in reports()] == [("Bed 1", "P1"), ("Bed 2", "P2")]
    finally:
        for process in started:
            process.terminate()
            process.wait(PATIENCE_S)
    assert path.endswith("-Bed-2-P2.xdf")
    np.testing.assert_array_equal(recorded_samples(path, name), np.concatenate([sent[1], more]))
