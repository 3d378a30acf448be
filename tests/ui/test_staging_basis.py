import pytest

from tests.ui.rig import simulated


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        (["C3", "EOG"], "Amplitude is used. Leads: EOG."),
        (["AF7", "AF8"], "Amplitude is not used: the derivation is unusual."),
    ],
)
def test_the_window_says_what_the_stage_rests_on(rig, labels, said):
    rig.replay(60, simulated()[1][:9000], labels=labels)
    rig.until(lambda: said in rig.visible_text())
    assert ("never checked" in rig.visible_text()) == ("AF7" in labels)
