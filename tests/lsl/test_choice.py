from dataclasses import replace

import pytest

from monitor.errors import InputError
from monitor.lsl.choice import default_streams, named_streams
from monitor.lsl.discovery import RESULT_ID, FoundStream, with_selectors
from monitor.lsl.replay import ReplayPart


def stream(name, kind="EEG", host="here", channels=8, rate=250.0, **more):
    return FoundStream(name, kind, host, channels, rate, host == "here", **more)


def network(*streams):
    return with_selectors([replace(each, uid=f"u{i}") for i, each in enumerate(streams)])


def names(streams):
    return [f"{each.name}:{each.type}@{each.host}" for each in streams]


MUSE = [stream("Muse", kind, source_id="Muse00:55") for kind in ("ACC", "GYRO", "EEG", "PPG")]


def test_the_one_eeg_of_this_computer_is_taken_beside_another_beds():
    found = network(stream("Amp", host="bed2"), stream("Amp", "eeg"), stream("Belt", "Resp"))
    assert names(default_streams(found)) == ["Amp:eeg@here"]


def test_with_no_eeg_there_is_nothing_to_take_yet():
    assert default_streams(network(stream("Cues", "Markers", format="string"))) == []


def test_several_eeg_streams_must_be_chosen_between():
    with pytest.raises(InputError, match=r"several.*--stream 'A'.*--stream 'B'"):
        default_streams(network(stream("A"), stream("B")))


def test_another_computers_eeg_is_taken_only_by_name():
    found = network(stream("Amp", host="bed2"))
    with pytest.raises(InputError, match=r"another computer.*--stream 'Amp@bed2'"):
        default_streams(found)
    assert named_streams("Amp", found) == found


def test_muse_gives_its_eeg_by_default_and_all_four_streams_by_name():
    found = network(*MUSE)
    assert names(default_streams(found)) == ["Muse:EEG@here"]
    assert [each.type for each in named_streams("Muse", found)] == ["EEG", "ACC", "GYRO", "PPG"]
    assert names(named_streams(" muse:ppg", found)) == ["Muse:PPG@here"]


def test_openbci_spectra_typed_eeg_are_not_eeg():
    widths = {"obci_eeg1": 125, "obci_eeg2": 8, "obci_eeg3": 5, "Lab FFT": 8}
    found = network(*(stream(name, channels=width) for name, width in widths.items()))
    assert names(default_streams(found)) == ["obci_eeg2:EEG@here"]


def test_a_unicorn_typed_data_is_eeg():
    found = network(stream("UN-2019", "Data", channels=17), stream("Mouse", "Data", channels=2))
    assert names(default_streams(found)) == ["UN-2019:Data@here"]


def test_the_monitors_results_are_never_taken():
    found = network(stream("Amp noise", source_id=RESULT_ID + "1"))
    assert default_streams(found) == named_streams("Amp noise", found) == []


@pytest.mark.parametrize("other", [stream("Amp", host="bed2"), stream("Amp")])
def test_a_name_that_two_devices_share_is_refused(other):
    with pytest.raises(InputError, match="several devices answer to 'Amp'"):
        named_streams("Amp", network(stream("Amp"), other))


def test_each_selector_chooses_exactly_its_stream():
    twins = [stream("Amp", source_id=source_id) for source_id in ("a", "b", "b", "")]
    found = network(*MUSE, *twins, stream("Amp", host="bed2"), stream("a:b@c"), stream("amp"))
    for each in found:
        assert named_streams(each.selector, found) == [each]


def test_a_replay_is_taken_whole_once_all_its_outlets_are_found():
    parts = [stream(f"N{i}", source_id=ReplayPart("ab", i, 3).source_id) for i in range(3)]
    found = network(*parts)
    assert default_streams(found[:2]) == []
    assert default_streams(found[::-1]) == named_streams("N1", found) == found
