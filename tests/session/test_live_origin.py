import numpy as np
import pytest

from monitor.lsl.device import Device
from monitor.lsl.outlets import open_outlet
from tests.lsl.senders import Sender, monitoring, unique, wait_for


@pytest.mark.parametrize("flag", ["replay", "simulated"])
def test_a_night_is_not_live_from_the_first_result_of_any_signal_that_is_not(monkeypatch, flag):
    heart, name = Sender(unique(), "ECG", [{"label": "ECG", "unit": "uV"}]), unique()
    channels = [{"label": "C4-M1", "unit": "uV"}]
    samples = np.random.default_rng(0).normal(0, 20, (1000, 1))
    connect, origins = Device.__init__, []

    def connect_slowly(device, link, *arguments):
        """The EEG is analysed before its device is listed."""
        connect(device, link, *arguments)
        if link.stream.name == name:
            wait_for(eeg.have_consumers)
            eeg.push_chunk(samples)
            origins.extend(wait_for(lambda: [r.source.origin for r in seen.results if r.staging]))

    monkeypatch.setattr(Device, "__init__", connect_slowly)
    with monitoring(heart.name, name, record=False) as (session, seen):
        heart.push(samples)
        wait_for(lambda: session.status.layouts)
        assert session.source.origin == "live"
        eeg = open_outlet(name, "EEG", channels, source_id=name, rate=100, **{flag: True})
        assert set(wait_for(lambda: origins)) == {flag}
