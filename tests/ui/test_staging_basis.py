import numpy as np
import pytest
from scipy.signal import lfilter

from tests.ui.rig import RATE, simulated


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        (["C3", "C4"], "Amplitude is used."),
        (["AF7", "AF8"], "Amplitude is not used: the derivation is unusual."),
    ],
)
def test_the_window_says_what_the_stage_rests_on(rig, labels, said):
    rig.replay(60, simulated()[1][:9000], labels=labels)
    rig.until(lambda: said in rig.visible_text())
    assert ("never checked" in rig.visible_text()) == ("AF7" in labels)
    assert "Leads" not in rig.visible_text()


@pytest.mark.parametrize(("until_s", "used"), [(50, "EOG"), (80, "none")])
def test_the_window_names_a_lead_only_while_it_is_in_use(rig, until_s, used):
    samples = simulated()[1][: 90 * RATE].copy()
    samples[:, 1] = lfilter([0.3], [1, -0.9], samples[:, 1])
    samples.reshape(-1, 10 * RATE, 2)[:, : RATE // 2, 1] += 200 * np.hanning(RATE // 2)  # blinks
    samples[60 * RATE :, 1] = 0
    rig.replay(until_s, samples, labels=["C3", "EOG"])
    rig.until(lambda: f"Leads in use: {used}." in rig.visible_text())
