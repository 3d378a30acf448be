import datetime

import pytest

from monitor.errors import InputError
from monitor.settings import Rule, Settings
from monitor.signals.overrides import Overrides

EVERYTHING = Settings(
    channels=("C4-M1", 'Chin "µ"'),
    stage_channels=("C4-M1",),
    order="auto",
    window=7.5,
    hop=0.1,
    analysis_rate=200,
    highpass=0.3,
    mains=60,
    model="lab.npz",
    input=Overrides(labels=("A",), unit="mV", units={"Ecg": "V"}, kinds={"A": "emg"}, rate=250),
    rules=(Rule(stage="N3", after=datetime.time(1, 30), before=9000), Rule(stage="REM")),
    sham=True,
)


@pytest.mark.parametrize("settings", [Settings(), EVERYTHING])
def test_settings_come_back_from_toml_unchanged(settings):
    assert Settings.from_toml(settings.to_toml()) == settings


def test_the_format_has_a_version_and_a_later_one_is_refused():
    assert Settings().to_toml().startswith("version = 2\n")
    with pytest.raises(InputError, match="format 3 is unknown; upgrade"):
        Settings.from_toml("version = 3")


def test_letter_case_matters_only_in_labels_and_units():
    text = """
        ORDER = "Auto"
        Mains = "OFF"
        Stage-Channels = ["Fz"]
        [Input]
        Units = { Fz = "mV" }
        Kinds = { Fz = "EEG" }
    """
    corrections = Overrides(units={"Fz": "mV"}, kinds={"Fz": "eeg"})
    expected = Settings(order="auto", mains="off", stage_channels=("Fz",), input=corrections)
    assert Settings.from_toml(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("order = 0", "order is 0; it must be from 1 to 64"),
        ("order = 65", "order is 65"),
        ("order = 6.5", "order"),
        ("window = 3601", "window is 3601"),
        ("window = nan", "window is nan"),
        ("window = 0.1", "too short for order 6"),
        ("hop = 0", "hop is 0"),
        ("highpass = 26", "highpass is 26"),
        ("mains = 55", "mains is 55"),
        ("windw = 5", "no setting `windw`"),
        ("order = ", "not valid TOML"),
        ("order = 4\nOrder = 8", "order is set twice"),
        ('input.unit = ""', "unit is empty"),
        ("input.rate = 0", "rate is 0"),
    ],
)
def test_a_wrong_value_is_refused_by_name(text, cause):
    with pytest.raises(InputError, match=cause):
        Settings.from_toml(text)


def test_a_file_from_notepad_loads_and_its_model_is_found_beside_it(tmp_path):
    (tmp_path / "lab.toml").write_bytes(b'\xef\xbb\xbforder = 8\r\nmodel = "lab.npz"\r\n')
    assert Settings.load(tmp_path / "lab.toml") == Settings(
        order=8, model=str(tmp_path / "lab.npz")
    )
