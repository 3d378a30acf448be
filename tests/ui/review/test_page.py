"""The Review page, through the real window's keys and mouse."""

import shutil

import numpy as np
import pytest
from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from monitor.clock import local_start
from monitor.files.arrays import ArrayRecording
from monitor.files.edf.export import export_recording
from monitor.files.edits.night import NightEdits
from monitor.files.readers import open_recording
from monitor.files.scoring.hypnograms import read_scoring
from monitor.settings import Settings
from monitor.signals.streams import Marker
from monitor.sleep.scoring import Scoring
from monitor.sleep.stages import N1, N2, N3, REM, UNKNOWN, WAKE, Hypnogram
from monitor.ui.review.samples import read_traces
from monitor.ui.shell.menus import MENUS, REVIEW_MENUS, met_needs
from monitor.ui.shell.opening import file_night
from tests.ui.rig import (
    LEFT,
    RATE,
    START,
    Amplifier,
    Key,
    has_colour,
    pixels,
    simulated,
    when_asked,
)

Modifier = QtCore.Qt.KeyboardModifier
SHIFT, CTRL, PLAIN = Modifier.ShiftModifier, Modifier.ControlModifier, Modifier.NoModifier


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("night") / "n.edf"
    samples, markers = simulated()[1][: 600 * RATE], [Marker(10.0, "Lights Off")]
    night = ArrayRecording(samples, RATE, ["C4-M1", "O2-M1"], "uV", start_time=START)
    night.markers = tuple(markers)
    export_recording(night, path)
    return path


@pytest.fixture
def path(original, tmp_path):
    return shutil.copy(original, tmp_path / "n.edf")


def open_file(rig, path):
    rig.show_paused(file_night(path, Settings()))


def answering(rig, text, key, modifier=PLAIN):
    """Press a key, and type a line into the question that it opens."""

    def reply(box):
        rig.qtbot.keyClicks(box.findChild(QtWidgets.QLineEdit), text)
        rig.qtbot.keyClick(box, Key.Key_Return)

    when_asked(reply)
    rig.press(key, modifier)


def review(rig, name="AB", path=None):
    if path:
        open_file(rig, path)
    answering(rig, name, Key.Key_Return, CTRL)
    rig.until(lambda: rig.page.reviewing and not rig.page.review.busy)
    return rig.page.review


def keys(rig, *names):
    for name in names:
        modifier, _, key = name.rpartition("+")
        rig.press(getattr(Key, f"Key_{key}"), {"": PLAIN, "Shift": SHIFT, "Ctrl": CTRL}[modifier])


def drag(view, from_s, to_s, y=None, modifier=PLAIN):
    kinds, y = QtCore.QEvent.Type, view.area.center().y() - 20 if y is None else y
    steps = (
        (kinds.MouseButtonPress, from_s),
        (kinds.MouseMove, to_s),
        (kinds.MouseButtonRelease, to_s),
    )
    for kind, time_s in steps:
        point = QtCore.QPointF(view.x_of(time_s), y)
        event = QtGui.QMouseEvent(kind, point, point, LEFT, LEFT, modifier)
        QtWidgets.QApplication.sendEvent(view, event)


def on_disk(path):
    return read_scoring(path, open_recording(path))


def spans(path):
    return [(m.text, round(m.time_s, 1), round(m.duration_s, 1)) for m in on_disk(path).added]


def test_keys_score_a_night_which_reopens_as_it_was_and_changes_the_report(rig, path, tmp_path):
    page = review(rig, path=path)
    keys(rig, "0", "W", "1", "2", "3", "5", "R", "U", "Return", "1", "Ctrl+Z")
    expected = [WAKE, WAKE, N1, N2, N3, REM, REM, UNKNOWN, page.staging.hindsight[8].argmax()]
    assert on_disk(path).hypnogram.stages.tolist() == expected and page.staging.epoch == 9
    assert [marker.text for marker in rig.history.markers] == ["Lights Off"]
    assert rig.window.close()

    rig.relaunch()
    page = review(rig, "", path)  # the name is remembered
    assert page.staging.epoch == 8 and page.staging.stages[:9].tolist() == expected
    assert (page.staging.giver(8), page.staging.giver(9)) == ("AB", "the model")
    keys(rig, "Ctrl+Y", "Home", "Backspace")
    assert on_disk(path).hypnogram.stages.tolist() == [UNKNOWN, *expected[1:], N1]
    rig.will_save_to(report := tmp_path / "report.html")
    keys(rig, "Ctrl+R")
    rig.until(report.exists)
    text = report.read_text("utf-8")
    assert "the corrected stages" in text and "Epochs staged by AB: 9." in text
    assert "Scorer's" not in text


def test_d_visits_the_least_sure_epochs_and_blind_scoring_hides_the_model(rig, path):
    page = review(rig, path=path)
    staging, sureness = page.staging, page.staging.hindsight.max(axis=1)
    for _ in range(staging.doubted.sum()):
        keys(rig, "D", "Return")
    assert sureness[staging.given].max() <= sureness[~staging.given].min()
    assert staging.given.sum() == 4
    keys(rig, "D")
    assert "No doubted epoch is left" in rig.visible_text()

    staging.go_to(int(np.flatnonzero(~staging.given)[-1]))
    assert any(mark.detected for mark in page.marking.marks)
    keys(rig, "H", "Return")
    assert not any(mark.detected for mark in page.marking.marks) and staging.given.sum() == 4
    assert (staging.stages[~staging.given] == UNKNOWN).all() and staging.probabilities is None
    keys(rig, "2")
    assert (len(on_disk(path).edited), on_disk(path).aided) == (5, 4)


def test_a_jump_after_scoring_does_not_pass_over_the_epoch_just_reached(rig, path):
    staging = review(rig, path=path).staging
    keys(rig, "2", "N")
    assert staging.epoch == 1
    keys(rig, "N")
    assert staging.epoch == 2


def test_events_are_dragged_out_moved_resized_deleted_and_all_undone(rig, path):
    page = review(rig, path=path)
    keys(rig, "H", "Right")
    view = page.view
    drag(view, 44, 40)
    assert spans(path) == [("Artefact", 40, 4)] and has_colour(view, rig.window.theme.danger)
    drag(view, 42, 47)
    drag(view, 49, 52)
    drag(view, 45, 46)
    assert spans(path) == [("Artefact", 46, 6)]
    keys(rig, "K", "K", "K")
    drag(view, 33, 36, view.boxes[1].center().y(), SHIFT)
    assert spans(path)[1] == ("Arousal@@O2-M1", 33, 3)
    rig.click(view, view.x_of(50), view.area.center().y())
    keys(rig, "Delete")
    assert spans(path) == [("Arousal@@O2-M1", 33, 3)]
    keys(rig, *["Ctrl+Z"] * 5)
    assert spans(path) == [("Artefact", 40, 4)]


def test_notes_events_and_lights_are_placed_with_the_keyboard_alone(rig, path):
    page = review(rig, path=path)
    keys(rig, "H", "Right", "Shift+Right", "Shift+Right", "L", "Shift+Right")
    lights = on_disk(path).with_markers(open_recording(path).markers)
    assert [(marker.text, marker.time_s) for marker in lights] == [("lights off", 31.5)]
    answering(rig, "12", Key.Key_G)
    answering(rig, "<b>2 coughs</b>", Key.Key_M)
    keys(rig, "Shift+Right", "Right", "E", "Ctrl+Right", "Tab", "Tab")
    answering(rig, "Arousal", Key.Key_F2)
    assert spans(path)[1:] == [("<b>2 coughs</b>", 330.5, 0), ("Arousal", 360, 3.5)]
    assert not page.staging.given.any()
    keys(rig, "Escape")
    rig.until(lambda: "Arousal" in [event.text for event in rig.page.events.all])
    assert "Lights Off" not in [event.text for event in rig.page.events.all]


def test_a_replays_note_lands_at_the_moment_in_view_and_is_there_on_reopening(rig, path):
    open_file(rig, path)
    rig.page.night.replay.seek(300)
    rig.page.focus.look_at(100)
    rig.page.header.note.setText("snoring")
    assert rig.window.close()
    rig.relaunch()
    open_file(rig, path)
    rig.until(lambda: ("snoring", 100) in [(e.text, e.time_s) for e in rig.page.events.all])
    assert on_disk(path).hypnogram is None


def test_two_scorers_disagreements_are_a_key_apart(rig, path):
    page = review(rig, "A&B", path)
    keys(rig, "0", "0", "1", "2", "2", "3")
    answering(rig, "CD", Key.Key_U, CTRL)
    keys(rig, "Home", "0", "1", "1", "2", "3", "N", "Home")
    page.compare.menu().aboutToShow.emit()
    page.compare.menu().actions()[0].trigger()
    visited = []
    for _ in range(3):
        keys(rig, "C")
        visited.append(page.staging.epoch)
    assert visited == [1, 4, 1] and "A&B: W" in rig.visible_text()
    assert "Of 5 epochs staged by both, 60% agree, kappa 0.47" in rig.visible_text()


def test_a_montage_redraws_any_page_changes_no_stage_and_can_be_saved(rig, path):
    page = review(rig, path=path)
    keys(rig, "H", "PageDown")
    before, analysed = pixels(page.view), (rig.history.generation, rig.session.settings)
    keys(rig, "Down", "Plus", "I")
    changed = np.flatnonzero((pixels(page.view) != before)[:, 150:].any(axis=(1, 2)))
    assert len(changed) and changed.mean() > len(before) / 2
    dialog = page.montages.edit()
    dialog.table.cellWidget(0, 1).setCurrentText("O2-M1")
    dialog.table.cellWidget(0, 4).setValue(15)
    dialog.save()
    assert "name of its own" in dialog.problem.text()
    dialog.name.setText("Mine")
    dialog.save()
    assert (rig.history.generation, rig.session.settings) == analysed

    rig.relaunch()
    first, second = review(rig, path=path).rows.traces
    assert (first.reference, first.lowpass) == ("O2-M1", 15)
    assert (second.scale, second.negative_up) == (50, False)


def test_a_slow_wave_of_75_microvolts_reaches_from_line_to_line_with_negative_up(rig):
    time_s = np.arange(90 * RATE) / RATE
    rig.replay(60, 37.5 * np.sin(2 * np.pi * time_s)[:, None], labels=["C4-M1"])
    view = review(rig).view
    image, ratio = pixels(view), view.devicePixelRatioF()
    for at_s, side in ((45.25, 1), (45.75, -1)):
        column = image[:, round(view.x_of(at_s) * ratio)].sum(axis=1)
        inside = slice(round(view.area.top() * ratio) + 1, round(view.area.bottom() * ratio))
        y = (column[inside].argmax() + inside.start) / ratio
        assert y == pytest.approx(view.area.center().y() + side * 50, abs=2)


def test_the_agreement_at_the_desk_follows_corrected_stages(rig):
    awake = Hypnogram(np.full(4, WAKE))
    rig.replay(60, simulated()[1][: 120 * RATE], labels=["C4-M1", "O2-M1"], scorer=awake)
    agreement = rig.page.side.agreement
    rig.until(lambda: agreement.text().startswith("100%"))
    review(rig)
    keys(rig, "3", "Escape")
    rig.until(lambda: agreement.text().startswith("75%"))


def test_a_running_nights_past_is_reviewed_as_it_grows(rig):
    amplifier = rig.live(100)
    page = review(rig)
    assert page.staging.epoch == 2
    keys(rig, "2", "2")
    assert "Only a whole epoch" in rig.visible_text() and "has no file" in rig.visible_text()
    amplifier.send(30)
    rig.until(lambda: page.staging.pages == 5)
    keys(rig, "1")
    assert rig.page.night.scoring.hypnogram.stages.tolist() == [UNKNOWN, UNKNOWN, N2, N1]
    trace = type(page.rows.traces[0])(page.rows.traces[0].channel)
    [shown] = read_traces(rig.page.night.samples, [trace], 0, 120)
    np.testing.assert_allclose(shown.values, simulated()[1][: 120 * RATE + 1, 0], atol=1e-3)
    assert not rig.history.markers and rig.page.night.unsaved


def test_a_running_nights_edits_and_past_notes_go_beside_its_recording(rig, tmp_path, monkeypatch):
    monkeypatch.setattr(Amplifier, "recording_path", tmp_path / "n.xdf")
    monkeypatch.setattr(Amplifier, "start_time", local_start(START.timestamp()))
    rig.live(100)
    rig.page.focus.look_at(40)
    rig.page.header.note.setText("coughs")
    review(rig)
    keys(rig, "5")
    scoring = NightEdits(tmp_path / "n.xdf", Amplifier).apply(Scoring(), ())
    assert scoring.hypnogram.stages.tolist() == [UNKNOWN, REM]
    assert scoring.added == (Marker(40, "coughs", kind="note"),) and not rig.history.markers


def test_no_key_has_two_meanings_in_review_and_none_scores_by_being_held(rig, path):
    review(rig, path=path)
    met, menus = met_needs(rig.page), (MENUS | REVIEW_MENUS).values()
    commands = [command for menu in menus for command in menu if command]
    in_force = [key for command in commands if met[command.need] for key in command.keys.split()]
    assert len(set(in_force)) == len(in_force) and len(rig.window.commands) == len(commands)
    for text in ("Score N2", "Accept the model's stage"):
        assert not rig.window.commands[text][0].autoRepeat()
