"""The stage, the badges, the alarms and the bedside view."""

from pathlib import Path

import numpy as np
import pytest
from pyqtgraph.Qt import QtCore, QtWidgets

from monitor.session import health
from monitor.settings import Rule, Settings
from monitor.sleep.stages import STAGES
from tests.ui.rig import Amplifier, Key, has_colour

CONTROL = QtCore.Qt.KeyboardModifier.ControlModifier
DIRECT = QtCore.Qt.FindChildOption.FindDirectChildrenOnly


def shows_a_stage_colour(rig):
    return any(has_colour(rig.page.side.stage, shade) for shade in rig.window.theme.stages)


def test_a_stage_is_shown_only_while_it_is_current(rig):
    amplifier = rig.show(Amplifier())
    rig.until(lambda: rig.display.headline == "Waiting")
    amplifier.send(10)
    rig.until(lambda: rig.display.headline == "Warming up")
    assert not shows_a_stage_colour(rig)
    assert rig.page.side.asleep.text() == "–"

    amplifier.send(30)
    rig.until(lambda: rig.display.stage)
    assert rig.display.probabilities == rig.session.status.probabilities
    assert has_colour(rig.page.side.stage, rig.window.theme.stages[STAGES.index(rig.display.stage)])

    amplifier.silent = True
    rig.until(lambda: rig.display.state == "stalled")
    assert not shows_a_stage_colour(rig)
    assert rig.page.signal.veil == "Nothing since 22:30:40"

    amplifier.silent = False
    amplifier.send(40, gain=0)
    rig.until(lambda: rig.display.detail == "bad signal: flat")
    assert not shows_a_stage_colour(rig)
    assert rig.page.side.summary.text() == "0 of 2 good"


def test_a_frozen_analysis_takes_the_stage_away_and_raises_an_alarm(rig, monkeypatch):
    amplifier = rig.live(70)
    amplifier.awake.clear()
    monkeypatch.setattr(health, "STALE_S", 0.1)
    rig.until(lambda: rig.display.state == "not responding")
    assert rig.session.status.stage is not None
    assert not shows_a_stage_colour(rig)
    assert "Analysis fault" in rig.visible_text()


def test_a_slow_start_is_explained_and_is_an_alarm_only_if_it_never_ends(rig, monkeypatch):
    monkeypatch.setattr(health, "STALE_S", 0.01)
    amplifier = Amplifier()
    amplifier.awake.clear()
    rig.show(amplifier)
    rig.until(lambda: "compiles" in rig.display.detail)
    assert not rig.window.alarms.pending
    monkeypatch.setattr(health, "COMPILING_S", 0.01)
    rig.until(lambda: "Analysis fault" in rig.visible_text())


def test_an_analysis_that_answers_but_falls_behind_shows_no_stage(rig, monkeypatch):
    amplifier = rig.live()
    monkeypatch.setattr(health, "BEHIND_S", 0.05)
    rig.until(lambda: rig.display.state == "behind")
    assert rig.session.status.stage is not None and not shows_a_stage_colour(rig)
    assert "Analysis fault" in rig.visible_text()
    monkeypatch.setattr(health, "BEHIND_S", 600)
    amplifier.send(100)
    rig.until(lambda: rig.display.stage)


def test_an_error_elsewhere_in_the_window_cannot_leave_an_old_stage_standing(rig, monkeypatch):
    amplifier = rig.live()
    rig.window.findChild(QtCore.QTimer, options=DIRECT).stop()
    monkeypatch.setattr(rig.window.alarms, "watch", lambda *_: 1 / 0)
    amplifier.silent = True
    rig.until(lambda: rig.session.status.state == "stalled")
    with pytest.raises(ZeroDivisionError):
        rig.window.poll()
    assert not shows_a_stage_colour(rig)


def test_with_no_eeg_no_sleep_is_claimed_and_the_remedy_is_in_the_window(rig):
    rig.replay(5, np.random.default_rng(0).normal(0, 20, (1000, 1)), labels=["ECG"])
    assert "Settings" in rig.display.detail and "--" not in rig.display.detail + rig.visible_text()
    assert rig.page.side.asleep.text() == "–"


@pytest.mark.parametrize(("simulated", "badge"), [(False, "REPLAY"), (True, "SIMULATED")])
def test_a_file_is_marked_as_not_live_and_its_paused_stage_is_grey(rig, simulated, badge):
    rig.replay(40, simulated=simulated)
    assert badge in rig.visible_text()
    assert rig.display.stage and not shows_a_stage_colour(rig)
    rig.press(Key.Key_B)
    assert badge in rig.visible_text()


def test_an_alarm_outlasts_its_cause_until_it_is_acknowledged(rig):
    amplifier, bar = rig.live(), rig.window.alarm_bar
    for _ in range(2):
        amplifier.silent = True
        rig.until(lambda: rig.display.state == "stalled")
        amplifier.silent = False
        rig.until(lambda: rig.display.flowing)
        assert bar.isVisible() and bar.title.text().startswith("Signal lost")
        rig.press(Key.Key_A)
        assert not bar.isVisible()


def test_a_minute_of_unusable_signal_is_an_alarm(rig):
    rig.live().send(100, gain=0)
    rig.until(lambda: "check the electrodes" in rig.visible_text())
    assert rig.window.alarm_bar.title.text().startswith("Signal lost")


def test_the_recording_badge_tells_the_truth_after_its_alarm_is_acknowledged(rig):
    amplifier, badge = rig.live(), rig.page.header.badges.recording
    assert badge.text() == "NOT RECORDING"
    amplifier.recording_path = Path("night.xdf")
    rig.until(lambda: "REC 40 s" in badge.text())
    amplifier.alarm = "The disk has 90 MB free"
    rig.until(rig.window.alarm_bar.isVisible)
    rig.click(rig.window.alarm_bar.button)
    amplifier.alarm = "The disk has 89 MB free"
    rig.window.poll()
    assert not rig.window.alarm_bar.isVisible()
    assert badge.text() == "RECORDING FAULT"
    amplifier.alarm = "Cannot write the recording"
    rig.window.poll()
    assert rig.window.alarm_bar.isVisible()


def test_alarms_are_silent_until_a_test_was_heard(rig, monkeypatch):
    beeps = []
    monkeypatch.setattr(QtWidgets.QApplication, "beep", lambda: beeps.append(1))
    amplifier = rig.live()

    def beeps_at(alarm):
        before, amplifier.alarm = len(beeps), alarm
        rig.until(rig.window.alarm_bar.isVisible)
        rig.window.alarm_bar.acknowledge()
        return len(beeps) > before

    assert not beeps_at("first")
    rig.answer("Play a test beep", "No, stay silent")
    rig.command("Alarm sound…")
    assert len(beeps) == 1 and not beeps_at("second")
    rig.answer("Play a test beep", "Yes, turn the sound on")
    rig.command("Alarm sound…")
    assert beeps_at("third")
    rig.relaunch()
    assert not rig.window.alarm_bar.sound


def test_triggers_start_disarmed_and_a_start_is_no_alarm(rig):
    rules = (Rule(stage=stage, probability=0.5, hold=0) for stage in STAGES)
    amplifier = rig.live(settings=Settings(rules=tuple(rules)))
    switch = rig.page.header.arm
    assert switch.text() == "Arm triggers"
    rig.click(switch)
    rig.until(lambda: switch.text() == "ARMED · LOGGED ONLY")
    amplifier.send(900)
    rig.until(lambda: any(line.running for line in rig.session.status.rules))
    rig.until(lambda: "running for" in rig.visible_text())
    assert not rig.window.alarms.pending and "CUEING" not in switch.text()
    rig.press(Key.Key_T, CONTROL)
    rig.until(lambda: switch.text() == "Arm triggers")
    assert [rig.history.triggers[0].action, rig.session.status.armed] == ["arm", False]
    rig.until(lambda: any(event.text == "triggers paused" for event in rig.page.events.all))
    assert any(event.duration_s > 0 for event in rig.page.events.all)


def test_the_bedside_view_names_no_file_or_stream(rig):
    amplifier = rig.live()
    amplifier.recording_path = Path("smith.xdf")
    amplifier.alarm = "cannot write smith.xdf"
    rig.window.offer_bar.offer("Saved smith.png")
    rig.until(lambda: "cannot write smith" in rig.visible_text())
    rig.press(Key.Key_B)
    assert rig.window.isFullScreen()
    assert "Recording fault" in rig.visible_text()
    assert "smith" not in rig.visible_text() and "bed 1" not in rig.visible_text()
    assert not rig.window.commands["Open a recording…"][0].isEnabled()
    rig.press(Key.Key_Escape)
    assert not rig.window.isFullScreen() and "Saved smith.png" in rig.visible_text()


def test_notes_are_one_key_or_typed_and_stay_text(rig):
    rig.live()
    for key in (Key.Key_2, Key.Key_F5, Key.Key_F6, Key.Key_F7, Key.Key_F8, Key.Key_M):
        rig.press(key)
    rig.qtbot.keyClicks(rig.window.focusWidget(), "<b>1 tablet</b>")
    rig.press(Key.Key_Return)
    rig.until(lambda: "<b>1 tablet</b>" in rig.page.latest.text())
    texts = ["lights off", "lights on", "out of bed", "back in bed", "<b>1 tablet</b>"]
    assert [marker.text for marker in rig.history.markers] == texts
    assert "&lt;b&gt;" in rig.page.latest.toolTip()
    rig.page.tabs.setCurrentIndex(rig.page.tabs.count() - 1)
    lines = map(rig.page.log.list.topLevelItem, range(rig.page.log.list.topLevelItemCount()))
    assert [line.text(2) for line in lines if line.text(1) == "note"] == texts[::-1]


def test_the_log_says_what_is_awaited_before_there_is_any_signal(rig):
    rig.show(Amplifier())
    rig.history.notices.append("Waiting for bed 1")
    rig.page.tabs.setCurrentIndex(rig.page.tabs.count() - 1)
    assert rig.page.log.list.findItems("Waiting for bed 1", QtCore.Qt.MatchFlag.MatchExactly, 2)


def test_a_guessed_unit_is_shown_as_a_guess(rig):
    rig.replay(5, np.random.default_rng(0).normal(0, 20, (1000, 1)), unit=None, labels=["C3"])
    rig.until(lambda: rig.page.night_view.picture and "noise" in rig.page.night_view.picture.rows)
    assert rig.page.night_view.picture.rows["noise"].unit == "µV?"
    assert "guesses" in rig.visible_text()


def test_the_arm_switch_never_has_the_keyboard_so_space_cannot_arm(rig):
    rig.live(settings=Settings(rules=(Rule(stage="N3"),)))
    for _ in range(4):
        assert rig.window.focusWidget() is not rig.page.header.arm
        rig.press(Key.Key_Tab)
