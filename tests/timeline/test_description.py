import pytest

from monitor.errors import InputError
from monitor.timeline.description import parse_description
from tests.senders import description_xml


def test_labels_may_be_names_and_may_be_missing():
    listed = (
        "<channels><channel><label> C3 </label><unit>uV</unit><type>EEG</type></channel>"
        "<channel><name>ECG</name></channel></channels>"
    )
    description = parse_description(description_xml(channels=3, desc=listed))
    assert description.labels == ("C3", "ECG", "")
    assert description.units == ("uV", "", "")
    assert description.types == ("EEG", "", "")


def test_the_identity_has_the_serial_number():
    serial = "<acquisition><serial_number>17</serial_number></acquisition>"
    assert parse_description(description_xml(desc=serial)).identity == ("here", "Amp", "EEG", "17")


def test_our_own_flags_are_read():
    flags = "<sleep_monitor><replay>true</replay><result>True</result></sleep_monitor>"
    description = parse_description(description_xml(channels=6000, desc=flags))
    assert (description.replay, description.simulated, description.is_result) == (True, False, True)


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ("<info>", "unreadable"),
        (description_xml(channels=10**9), "channels"),
        (description_xml(rate="nan"), "Hz"),
        (description_xml(format="undefined"), "undefined"),
    ],
)
def test_a_broken_description_names_the_cause(xml, cause):
    with pytest.raises(InputError, match=cause):
        parse_description(xml)
