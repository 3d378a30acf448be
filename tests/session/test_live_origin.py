import numpy as np
import pytest

from monitor.lsl.outlets import open_outlet
from monitor.session.opening import Live, open_night
from tests.lsl.senders import PATIENCE_S, Sender, unique, wait_for


@pytest.mark.parametrize("flag", ["replay", "simulated"])
def test_a_night_whose_eeg_is_not_live_is_not_made_so_by_its_first_stream(flag):
    heart, name = Sender(unique(), "ECG", [{"label": "ECG", "unit": "uV"}]), unique()
    channels = [{"label": "C4-M1", "unit": "uV"}]
    eeg = open_outlet(name, "EEG", channels, source_id=name, rate=100, **{flag: True})
    session = open_night(Live([heart.name, name], record=False, in_ward=False))

    def both_are_analysed():
        for outlet in (heart.outlet, eeg):  # about their rate, as `wait_for` asks every 10 ms
            outlet.push_sample([rng.normal(0, 20)])
        return len(session.status.layouts) == 2

    rng = np.random.default_rng(0)
    session.start()
    try:
        wait_for(both_are_analysed)
        assert session.source.origin == flag
    finally:
        assert session.end(PATIENCE_S)
