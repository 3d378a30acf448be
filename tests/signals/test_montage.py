import numpy as np
import pytest

from monitor.errors import InputError
from monitor.pipeline.plan import make_plan
from monitor.settings import Settings
from monitor.signals import montage
from monitor.signals.channels import describe_channels
from monitor.signals.streams import Chunk, Marker, Stream
from monitor.signals.trigger_channel import TriggerDecoder


def stream(labels, units=None, name="amp"):
    return Stream(name, 100.0, describe_channels(labels, units or ["uV"] * len(labels)))


@pytest.mark.parametrize("name", ["C4-M1", "c4-m1", " C4 - M1", "EEG C4-Ref-M1", "C4:M1"])
def test_a_derivation_is_the_difference_in_microvolts(name):
    available = montage.all_channels([stream(["M1", "EEG C4-Ref"], ["mV", "uV"])])
    mix = montage.Mixer([montage.derive(name, available)])
    assert mix(np.array([[0.002, 30.0]])).tolist() == [[28.0]]


@pytest.mark.parametrize("label", ["C4-M1", "EEG C4-A1", "C4:M1", "C4A1"])
def test_a_derivation_that_is_stored_as_such_is_taken_as_it_is(label):
    found = montage.derive("C4-M1", montage.all_channels([stream(["O2", label])]))
    assert (found.column, found.reference) == (1, None)
    assert montage.is_usual(label)


@pytest.mark.parametrize(
    ("name", "message"), [("C9", "choose from C3, C4"), ("C3-C3", "itself"), ("C3-M1", "differ")]
)
def test_a_wrong_name_is_explained(name, message):
    available = montage.all_channels([stream(["C3", "C4"]), stream(["M1"], name="other")])
    with pytest.raises(InputError, match=message):
        montage.derive(name, available)


@pytest.mark.parametrize(
    ("labels", "chosen"),
    [
        (["EEG Pz-Oz", "EEG Fpz-Cz"], ["EEG Fpz-Cz"]),
        (["TP9", "AF7", "AF8", "TP10"], ["AF7", "AF8"]),
        (["Fp1", "O1", "Cz", "F3", "F4", "C3", "C4"], ["F3", "F4", "C3", "C4"]),
        (["O1", "O2"], ["O1", "O2"]),
    ],
)
def test_frontal_and_central_channels_are_preferred(labels, chosen):
    best = montage.best_for_staging(montage.all_channels([stream(labels)]))
    assert [item.channel.label for item in best] == chosen


@pytest.mark.parametrize(
    ("labels", "chosen"),
    [
        ("C3,C4,M1,M2", "C3-M2,C4-M1"),
        ("EEG A1-Ref,EEG A2-Ref,EEG C3-Ref,EEG C4-Ref,EEG O1-Ref", "C3-A2,C4-A1"),
        ("PSG_F3,PSG_F4,PSG_C3,PSG_C4,PSG_Cz,PSG_M1,PSG_M2", "F3-M2,F4-M1,C3-M2,C4-M1"),
        ("C3:Cz,C4:Cz,M1:Cz,M2:Cz", "C3-M2,C4-M1"),
        ("C3,C4,M1", "C4-M1"),
        ("c3,m1", "c3-m1"),
        ("Fp1,Fp2,A1,A2", "Fp1-A2,Fp2-A1"),
        ("C3,C4,M1,M2,O1-M2,F3-C3", "C3-M2,C4-M1"),
        ("C3,C3-M2,C4,C4-M1,F3-M2,F4-M1", "C3-M2,C4-M1,F3-M2,F4-M1"),
        ("C3,C4,M1,M2,C3A2,EEG C4_A1", "C3A2,EEG C4_A1"),
        ("C3,C4,C3-O1", "C3-O1"),
        ("C3-M2,M1,M2,LOC-M2", "C3-M2"),
        ("C3,C4,M1-M2", "C3,C4"),
        ("A1,A2,A3,C3,C4", "C3,C4"),
        ("PSG_O1,PSG_O2,PSG_THER,PSG_C3,PSG_C4", "PSG_C3,PSG_C4"),
        ("bed2.O1,bed2.C3,bed2.X", "bed2.C3"),
        ("EEGO1,EEGC4,EEG 3 (F4)", "EEGC4,EEG 3 (F4)"),
        ("Amp-O1-M2,Amp-C4-M1,Amp-C4", "Amp-C4-M1"),
        ("C4 Imp,Z_C3,BATT,O1", "O1"),
    ],
)
def test_the_default_is_the_usual_derivations(labels, chosen):
    plan = make_plan([stream(labels.split(","))], Settings(), strict=True)
    assert [item.channel.label for item in plan.staging.derivations] == chosen.split(",")


def test_a_formed_derivation_cancels_the_common_reference():
    best = montage.best_for_staging(montage.all_channels([stream(["M2", "C4", "C3", "M1"])]))
    assert montage.Mixer(best)(np.array([[2.0, 40, 300, 1]])).tolist() == [[39, 298]]


def test_a_name_finds_its_prefixed_label_and_no_other_lead():
    available = montage.all_channels([stream(["X_C3", "Imp C3", "X_M2", "LOC"])])
    for name, columns in {"C3-M2": (0, 2), "LOC-M2": (3, 2), "LOC-C3": (3, 0)}.items():
        found = montage.derive(name, available)
        assert (found.column, found.reference) == columns


def test_labels_are_unique_across_streams():
    found = montage.all_channels([stream(["C3"]), stream(["C3"], name="other")])
    assert [item.channel.label for item in found] == ["C3", "C3 (2)"]


@pytest.mark.parametrize("size", [1, 3, 20])
def test_codes_on_a_trigger_channel_become_markers(size):
    source = stream(["C3", "Status"])
    codes = np.array([0, 0, 0, 5, 0, 0, 0, 7, 7, 7, 9, 9, 0]) + 0x100000
    samples, decoder = np.column_stack([codes, codes]), TriggerDecoder(source)
    chunks = [Chunk(source, i, samples[i : i + size]) for i in range(0, len(codes), size)]
    found = [marker for chunk in chunks for marker in decoder.push(chunk)]
    assert found == [Marker(0.03, "5"), Marker(0.07, "7"), Marker(0.1, "9")]
