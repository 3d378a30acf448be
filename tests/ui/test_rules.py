"""Rules in the window: their lines, alerts, ready protocols and rehearsal."""

from pyqtgraph.Qt import QtCore

from monitor.protocol import Cue, Rule
from monitor.settings import Settings
from monitor.simulator.demo import demo_path
from monitor.triggers.protocols import PROTOCOLS
from monitor.ui.kit import dialogs
from monitor.ui.shell.opening import demo_night
from tests.audio.conftest import server as server
from tests.audio.server import DEVICE
from tests.ui.rig import RATE, Key, analysed

STARTS_WITH = QtCore.Qt.MatchFlag.MatchStartsWith


def lines(rig):
    return [tuple(label.text() for label in line) for line in rig.page.rules.lines]


def test_an_alert_is_an_alarm_and_the_answer_to_its_question_is_a_note(rig):
    rule = Rule(stage=("N2", "N3"), name="<b>wake", alert=True, prompt="Any dream?")
    amplifier, bar = rig.live(settings=Settings(rules=(rule,))), rig.page.rules
    rig.until(lambda: lines(rig) == [("<b>wake", "not armed", "alert")])
    rig.session.arm()
    while not any(event.action == "alert" for event in rig.history.triggers):
        assert amplifier.sent < 1000 * RATE
        amplifier.send(30)
        rig.until(lambda: rig.history.duration_s == amplifier.sent / RATE)
    rig.until(bar.answer.isVisible)
    assert rig.window.alarm_bar.title.text().startswith("Alert") and not rig.session.status.cueing
    assert bar.question.text() == "Any dream?" and lines(rig)[0][1].endswith("of 30:00")
    rig.qtbot.keyClicks(bar.answer, "a train")
    rig.qtbot.keyClick(bar.answer, Key.Key_Return)
    rig.until(lambda: "<b>wake: a train" in [marker.text for marker in rig.history.markers])


def test_ready_protocols_come_back_from_their_forms_unchanged(rig):
    dialog = rig.window.remembered.edit()
    for index in range(1, dialog.protocols.count()):
        dialog.protocols.activated.emit(index)
    quiet = Rule(stage="N3", cue=Cue(volume_db=-40, ceiling_db=-30))
    dialog.add_rule(quiet)
    assert dialog.check().rules == (*(rule for own in PROTOCOLS.values() for rule in own), quiet)


def test_a_rules_form_fills_its_page(rig):
    dialog = rig.window.remembered.edit()
    dialog.tabs.setCurrentIndex(1)
    dialog.protocols.activated.emit(1)
    rig.until(lambda: dialog.rules.height() > 0.8 * dialog.tabs.currentWidget().height())


def test_a_rehearsal_is_a_silent_dry_run_whose_lines_follow_the_cursor(rig, monkeypatch):
    monkeypatch.setattr(dialogs, "recording_to_open", lambda _: demo_path())
    dialog = rig.window.remembered.edit()
    dialog.protocols.activated.emit(1)
    rig.click(dialog.rehearse)
    rig.until(lambda: rig.page)
    replay = rig.page.night.replay
    replay.source.paused = True
    analysed(replay)
    cues = [event for event in rig.history.triggers if event.action == "cue"]
    assert all(cue.dry_run and not cue.played for cue in cues) and not replay.speaker.sound
    replay.seek(cues[9].time_s)
    rig.until(lambda: lines(rig) and lines(rig)[0][2] == "10 cues · logged only")
    replay.seek(160)
    rig.until(lambda: lines(rig) == [("reactivation", "settling: 2:10 of 5:00", "logged only")])
    assert not rig.window.alarms.pending


def test_sound_is_turned_on_by_hand_and_a_replay_asks_twice(rig, server):
    rig.show_paused(demo_night(Settings()), 60)
    bar, speaker = rig.page.rules, rig.session.speaker
    rig.until(lambda: bar.sound.isVisible() and bar.sound.text() == "Sound off")
    dialog = bar.switch_sound()
    dialog.devices.setCurrentIndex(dialog.devices.findText(DEVICE, STARTS_WITH))
    dialog.confirm.click()
    assert "Tick the box" in dialog.mistake.text() and not speaker.sound
    dialog.on_replay.setChecked(True)
    dialog.confirm.click()
    rig.until(lambda: bar.sound.text() == "Sound on")
    assert not speaker.active  # the demo is sped up
    rig.click(bar.sound)
    assert not speaker.sound


def test_a_calibrated_volume_goes_into_the_rule(rig, server):
    settings = rig.window.remembered.edit()
    settings.add_rule(Rule(stage="N3", cue=Cue(sounds="click")))
    dialog = settings.rules.currentWidget().open_calibration()
    dialog.devices.setCurrentIndex(dialog.devices.findText(DEVICE, STARTS_WITH))
    dialog.louder.click()
    dialog.uses[0].click()
    dialog.accept()
    assert settings.check().rules[0].cue == Cue(sounds="click", volume_db=-60, ceiling_db=-60)


def test_the_demo_arms_its_own_protocol_but_never_the_users():
    own = Settings(rules=(Rule(stage="N3"),))
    ready, users = (demo_night(each).session.source.night for each in (Settings(), own))
    assert ready.choices.arm and ready.settings.rules[0].cue
    assert (users.choices.arm, users.settings.rules) == (False, own.rules)
