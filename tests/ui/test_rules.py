"""Rules in the window: their lines, alerts, ready protocols and rehearsal."""

from monitor.protocol import Cue, Rule
from monitor.settings import Settings
from monitor.simulator.demo import demo_path
from monitor.triggers.protocols import PROTOCOLS
from monitor.ui.kit import dialogs
from monitor.ui.shell.opening import demo_night
from tests.ui.rig import RATE, Key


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


def test_a_rehearsal_is_a_silent_dry_run_whose_lines_follow_the_cursor(rig, monkeypatch):
    monkeypatch.setattr(dialogs, "recording_to_open", lambda _: demo_path())
    dialog = rig.window.remembered.edit()
    dialog.protocols.activated.emit(1)
    rig.click(dialog.rehearse)
    rig.until(lambda: rig.page)
    replay = rig.page.night.replay
    replay.source.paused = True
    replay.analysis.complete()
    cues = [event for event in rig.history.triggers if event.action == "cue"]
    assert all(cue.dry_run and not cue.played for cue in cues) and not replay.speaker.sound
    replay.seek(cues[9].time_s)
    rig.until(lambda: lines(rig) and lines(rig)[0][2] == "10 cues · logged only")
    replay.seek(160)
    rig.until(lambda: lines(rig) == [("reactivation", "settling: 2:10 of 5:00", "logged only")])
    assert not rig.window.alarms.pending


def test_the_demo_arms_its_own_protocol_but_never_the_users():
    own = Settings(rules=(Rule(stage="N3"),))
    ready, users = (demo_night(each).session.source.night for each in (Settings(), own))
    assert ready.choices.arm and ready.settings.rules[0].cue
    assert (users.choices.arm, users.settings.rules) == (False, own.rules)
