import numpy as np
import pytest

from monitor.errors import InputError
from monitor.signals.channels import describe_channels

NAMES = {
    "eeg": "Fp1,EEG Fpz-Cz,C4:M1,C3A2,c3_m2,Fc5.,TP10,AFz,A17,EEG(sec),EEG F1-Ref,RAW_TP9,T3-LE,"
    "PSG_C3,bed1.F4-M1,EEGC4,EEG temporal",
    "eog": "E1,E2:M1,EEG E1-M2,LOC,ROC-A1,EOG horizontal,Lefteye,VEOG,PSG_E1",
    "emg": "Chin1-Chin2,EMG submental,Left Leg,LAT,LLeg",
    "ecg": "ECG1,EKG,EEG EKG1-REF",
    "resp": "Thorax,ABDO RES,Airflow,Resp oro-nasal,chest volume,Nasal Pressure,"
    "PSG_THER,Thermistor",
    "trigger": "Status,tRigGer,STI 014,Markers,Marker0",
    "other": "Right AUX,SampleCounter,Secondary Timestamp,Accelerometer X,ACC_Y,Battery Level,"
    "Interpolate,SpO2,heart rate,Temp rectal,BATT,VBat,C4 Impédance,C3_imp,EEG C3 Impedanz,Sp O2",
}


def eeg(channels, length=500):
    return np.random.default_rng(0).normal(scale=20, size=(length, channels))


def kinds(*arguments, **options):
    return [channel.kind for channel in describe_channels(*arguments, **options)]


@pytest.mark.parametrize("kind", NAMES)
@pytest.mark.parametrize("declared", ["", "EEG"])
def test_a_label_settles_the_kind_even_when_typed_eeg(kind, declared):
    labels = NAMES[kind].split(",")
    found = kinds(labels, None, [declared] * len(labels), stream_type=declared)
    assert dict(zip(labels, found, strict=True)) == dict.fromkeys(labels, kind)


def test_e1_and_e2_of_a_numbered_cap_are_eeg():
    assert set(kinds([f"E{number}" for number in range(1, 33)])) == {"eeg"}


def test_a_specific_type_beats_an_electrode_name():
    assert kinds(["Fp1", "Fp2", "x"], None, ["EOG", "misc", "ECG"]) == ["eog", "other", "ecg"]
    assert kinds(["", "P1"], stream_type="PPG") == ["other", "other"]
    assert kinds([""], stream_type="ECG") == ["ecg"]


def test_an_odd_voltage_is_eeg_only_where_nothing_else_is():
    assert kinds(["sig", "ECG"], ["uV", "mV"], probe=np.ones((99, 2))) == ["eeg", "ecg"]
    assert kinds(["sig", "C3"], ["uV", "uV"]) == ["other", "eeg"]
    assert kinds(["sig"], ["%"]) == ["other"]


def test_counters_clocks_and_flags_are_found_among_unlabelled_eeg():
    probe = eeg(6) + 4200
    probe[:, 0] = 1.7e9 + np.arange(500) / 128
    probe[:, 1] = np.arange(500) % 128
    probe[:, 2] = 0
    probe[:, 5] = 187_500
    assert kinds([""] * 6, stream_type="EEG", probe=probe) == ["other"] * 3 + ["eeg"] * 3


def test_a_dead_electrode_is_still_eeg():
    assert kinds(["", ""], stream_type="EEG", probe=eeg(2) * [1, 0]) == ["eeg", "eeg"]
    assert kinds(["", ""], stream_type="EEG", probe=np.ones((99, 2))) == ["eeg", "eeg"]


@pytest.mark.parametrize("offset", [0, 200_000])
def test_only_the_first_eight_of_a_unicorn_are_eeg(offset):
    probe = eeg(17)
    probe[:, :8] += offset
    probe[:, 14:] = np.column_stack([np.full(500, 93.3), np.arange(500), np.ones(500)])
    assert kinds([None] * 17, stream_type="Data", probe=probe) == ["eeg"] * 8 + ["other"] * 9


@pytest.mark.parametrize(
    ("unit", "spellings"),
    [
        ("µV", "microvolts,uV,µV,μV,UV,Microvolt,-6,1e-6,\ufffdV"),
        ("mV", "mV,millivolts,-3"),
        ("V", "V,volts,0"),
        ("counts", "counts"),
    ],
)
def test_every_spelling_of_a_unit_is_understood(unit, spellings):
    units = spellings.split(",")
    found = describe_channels(["Cz"] * len(units), units)
    assert {(channel.unit, channel.unit_guessed) for channel in found} == {(unit, False)}


@pytest.mark.parametrize(("unit", "scale"), [("µV", 1), ("mV", 1e-3), ("V", 1e-6)])
@pytest.mark.parametrize(("gain", "offset"), [(0.3, 0), (1, 62_000), (10, 0)])
def test_a_missing_unit_is_guessed_and_flagged(unit, scale, gain, offset):
    probe = (eeg(3) * [gain, gain, 0] + offset) * scale
    found = describe_channels(["C3", "C4", "Cz"], ["", "n/a", None], probe=probe)
    assert {(channel.unit, channel.unit_guessed) for channel in found} == {(unit, True)}


@pytest.mark.parametrize("unit", [".V", "?V", "_V", "æV", "Ã‚ÂµV", "\x00V", "\x85V", "xV", "µ"])
@pytest.mark.parametrize("label", ["C4", "signal"])
def test_a_garbled_unit_is_guessed_as_a_missing_one_is(unit, label):
    (channel,) = describe_channels([label], [unit], probe=eeg(1))
    assert (channel.kind, channel.unit, channel.unit_guessed) == ("eeg", "µV", True)


def test_a_unit_of_something_else_overrules_an_electrodes_name():
    labels, units = ["C3", "EEG C4", "T1", "O2", "Cz"], ["kOhm", "Ω", "°C", "%", "counts"]
    assert kinds(labels, units, stream_type="EEG") == ["other"] * 4 + ["eeg"]


def test_labels_are_made_present_printable_and_unique():
    found = describe_channels(["C3", "c3", "", "C3 (2)", "F\x1bz "])
    assert [channel.label for channel in found] == ["C3", "c3 (3)", "Ch3", "C3 (2)", "F z"]


def test_the_user_has_the_last_word():
    found = describe_channels(
        ["a", "b", "SpO2"],
        ["V", "V", "%"],
        new_labels=["C3", "C4"],
        unit="uV",
        units_by_label={"c4": "mV"},
        kinds_by_label={"C4": "emg"},
    )
    assert [(channel.label, channel.unit, channel.kind) for channel in found] == [
        ("C3", "µV", "eeg"),
        ("C4", "mV", "emg"),
        ("SpO2", "%", "other"),
    ]


def test_impossible_corrections_are_refused():
    with pytest.raises(InputError, match="2 labels were given for 1"):
        describe_channels(["a"], new_labels=["b", "c"])
    with pytest.raises(InputError, match="must be nV"):
        describe_channels(["a"], unit="feet")
