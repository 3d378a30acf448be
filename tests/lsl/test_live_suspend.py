"""A live night on a computer whose other clocks run on while its LSL clock does not."""

import pytest

from monitor.files.readers import open_recording
from monitor.lsl import device
from monitor.lsl.library import lsl_clock
from monitor.session import suspend
from tests.lsl.senders import Sender, monitoring, reach, wait_for


def test_a_suspend_stalls_at_once_and_is_a_gap_live_and_later(name, unhurried, monkeypatch):
    monkeypatch.setattr(device.Device, "stalled", False)  # silence alone must not be the cause
    sender, zero, clock = Sender(name), lsl_clock() - 20, suspend.clock_with_sleep
    with monitoring(name) as (session, seen):
        sender.noise(10, zero)
        reach(session, 10)
        monkeypatch.setattr(suspend, "clock_with_sleep", lambda: clock() + 600)
        wait_for(lambda: session.status.state == "stalled")
        sender.noise(10, zero + 10)
        reach(session, 619.9)
    [gap] = seen.all("gaps")
    assert (gap.start_s, gap.length_s) == pytest.approx((10, 600), abs=0.11)
    assert "The computer slept for 600 s, which is a gap" in seen.all("notices")
    later = open_recording(session.source.recording_path)
    assert later.gaps == (gap,)
    assert abs(later.start_time - session.source.start_time).total_seconds() < 1
