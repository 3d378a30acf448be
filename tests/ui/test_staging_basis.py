import numpy as np
import pytest
from scipy.signal import lfilter

from monitor.simulator.night import SimulatedNight
from tests.nights import movements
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


@pytest.mark.parametrize(("until_s", "used"), [(50, "none"), (710, "EOG"), (740, "none")])
def test_the_window_names_a_lead_only_while_it_is_in_use(rig, until_s, used):
    night = SimulatedNight(750, rate=RATE, eeg_channels=2, stages=["N1"], physiology=False)
    samples = next(night.batches(750)).chunks[0].samples
    samples[:, 1] = lfilter([0.3], [1, -0.9], samples[:, 1])
    samples.reshape(-1, 10 * RATE, 2)[:, : RATE // 2, 1] += 200 * np.hanning(RATE // 2)  # blinks
    samples += movements(750, RATE, [12, 150])
    samples[720 * RATE :, 1] = 0
    rig.replay(until_s, samples, labels=["C3", "EOG"])
    rig.until(lambda: f"Leads in use: {used}." in rig.visible_text())
