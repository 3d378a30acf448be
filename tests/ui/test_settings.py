"""The settings dialog, and what is remembered."""

import datetime
from pathlib import Path

import pytest

from monitor.protocol import Cue
from monitor.settings import Rule, Settings
from monitor.signals.overrides import Overrides
from monitor.ui.kit import preferences
from monitor.ui.kit.settings_fields import ALERT, ANALYSIS, CORRECTIONS, CUE, RULE, VOLUME
from tests.ui.rig import Key

BELL = str(Path("a bell, loud.wav").absolute())
EVERYTHING = Settings(
    channels=("C3-M2", "ECG"),
    stage_channels=("C3-M2",),
    order="auto",
    window=7.5,
    hop=0.1,
    mains=60,
    input=Overrides(labels=("C3", "M2"), units={"ECG": "mV"}, kinds={"X": "eog"}, rate=250.5),
    rules=(
        Rule(stage="REM", episode=2, into_episode=300, after=datetime.time(1, 30), before=9000),
        Rule(stage="N3", name="cue", max_count=3, cue=Cue(phase=0, block_on=2, volume_db=-40)),
        Rule(stage=("N2", "N3"), cue=Cue(sounds=(BELL, "click"), count=(2, 3), shuffle=True)),
        Rule(stage=("N2", "REM"), alert=True, draw=True, prompt="And?", sensitivity="low"),
    ),
    sham=True,
)


def retype(rig, form, name, text):
    form.edits[name].selectAll()
    rig.qtbot.keyClicks(form.edits[name], text)


def test_the_forms_hold_every_setting(rig):
    assert {field.name for field in ANALYSIS} | {"input", "rules", "sham"} == set(
        Settings.__struct_fields__
    )
    assert {field.name for field in CORRECTIONS} == set(Overrides.__struct_fields__)
    assert {field.name for field in RULE + ALERT} | {"cue"} == set(Rule.__struct_fields__)
    assert {field.name for field in CUE + VOLUME} == set(Cue.__struct_fields__)
    dialog = rig.window.remembered.edit()
    dialog.fill(EVERYTHING)
    assert dialog.check() == EVERYTHING


def test_a_mistake_is_explained_beside_its_field(rig):
    dialog = rig.window.remembered.edit()
    dialog.add_rule(Rule(stage="N3"))
    rule = dialog.rules.currentWidget().when
    for form, name, wrong, explanation, right in (
        (dialog.analysis, "order", "six", "whole number or auto", "AUTO"),
        (dialog.analysis, "window", "0.1", "too short", "2,5"),
        (dialog.analysis, "analysis_rate", "1,000", "without the comma", "100"),
        (dialog.analysis, "mains", "55", "50, 60", "Off"),
        (dialog.corrections, "units", "mV", "label=value", "ECG = mV"),
        (rule, "stage", "deep", "one or more of W", "rem"),
        (rule, "probability", "90", "0.5 to 1", "0.95"),
        (rule, "after", "25:00", "23:30", "1:30"),
    ):
        retype(rig, form, name, wrong)
        assert explanation in form.hints[name].text() and not dialog.apply_button.isEnabled()
        retype(rig, form, name, right)
        assert dialog.apply_button.isEnabled() and not dialog.mistake.text()
    assert dialog.check().window == 2.5
    assert dialog.check().rules == (Rule(stage="REM", probability=0.95, after="1:30"),)


def test_settings_change_a_running_night_unless_its_streams_forbid_it(rig):
    amplifier, dialog = rig.live(), rig.window.remembered.edit()
    first = rig.page.focus.label
    retype(rig, dialog.analysis, "channels", "Nowhere")
    rig.click(dialog.apply_button)
    assert dialog.isVisible() and "Nowhere" in dialog.analysis.hints["channels"].text()
    retype(rig, dialog.analysis, "channels", first)
    retype(rig, dialog.analysis, "order", "3")
    rig.click(dialog.apply_button)
    amplifier.send(20)
    rig.until(lambda: rig.page.side.channels.topLevelItemCount() == 1)
    assert rig.session.settings == Settings(channels=(first,), order=3)


def test_settings_and_layout_are_remembered_in_a_config_file(rig):
    dialog = rig.window.remembered.edit()
    dialog.fill(EVERYTHING)
    dialog.apply()
    rig.replay(5)
    rig.press(Key.Key_T)
    rig.press(Key.Key_BracketRight)
    rig.page.splitter.setSizes([500, 500])
    rig.relaunch()
    rig.replay(5)
    assert (rig.window.theme.name, rig.page.signal.span_s) == ("light", 60)
    assert rig.page.splitter.sizes()[0] == pytest.approx(rig.page.splitter.sizes()[1], abs=4)
    assert rig.window.remembered.settings == Settings.load(preferences.preferences_path())
    assert rig.window.remembered.settings.input == Overrides()
    assert rig.window.remembered.settings.changed(input=EVERYTHING.input) == EVERYTHING


def test_a_saved_file_is_a_config_and_lists_no_recent_files(rig, tmp_path):
    rig.window.display.recent = ["smith.edf"]
    dialog, path = rig.window.remembered.edit(), tmp_path / "lab.toml"
    dialog.fill(EVERYTHING)
    rig.will_save_to(path)
    rig.click(dialog.save_button)
    assert Settings.load(path) == EVERYTHING and "smith" not in path.read_text()
    dialog.fill(Settings())
    dialog.load(path)
    assert dialog.check() == EVERYTHING


@pytest.mark.parametrize("text", ["order = ", "order = 900", "[display]\ntheme = 3"])
def test_a_broken_preferences_file_is_named_and_left_alone(rig, text):
    rig.relaunch()
    preferences.preferences_path().write_text(text)
    rig.relaunch()
    assert "settings.toml" in rig.visible_text() and rig.window.remembered.settings == Settings()
    rig.relaunch()
    assert preferences.preferences_path().read_text() == text


def test_what_is_applied_to_a_file_is_not_remembered_and_live_only_the_change_is(rig):
    rig.replay(5)
    dialog = rig.window.remembered.edit()
    dialog.fill(Settings(channels=("O2-M1",), rules=(Rule(stage="N3"),), sham=True))
    dialog.apply()
    rig.until(lambda: list(rig.history.channels) == ["O2-M1"])
    assert rig.window.remembered.settings == preferences.recall()[0] == Settings()
    rig.live(settings=Settings(rules=(Rule(stage="N3"),), sham=True))
    dialog = rig.window.remembered.edit()
    retype(rig, dialog.analysis, "order", "3")
    dialog.apply()
    assert rig.window.remembered.settings == preferences.recall()[0] == Settings(order=3)
