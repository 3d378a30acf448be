"""What the terminal says of a live analysis that is late, or hangs."""

import threading
import time

from monitor.cli import terminal
from monitor.pipeline.batch import Batch
from monitor.session import health
from monitor.session.session import Session
from monitor.session.source import Source
from monitor.settings import Settings
from monitor.simulator.night import SimulatedNight


class LateAmplifier(Source):
    """Gives 90 s that arrived 7 s ago, and then keeps the session's thread until it is stopped."""

    name, origin = "bed", "live"

    def __init__(self):
        self.stopped = threading.Event()

    def batches(self):
        night = SimulatedNight(rate=100, eeg_channels=1, stages=["N2"] * 3, physiology=False)
        for batch in night.batches(90):
            yield Batch(batch.streams, batch.chunks, arrival=time.monotonic() - 7)
        self.stopped.wait(120)

    def stop(self):
        self.stopped.set()

    mark = change_settings = None


def test_lag_is_flagged_and_a_hung_analysis_does_not_keep_its_stage(monkeypatch):
    monkeypatch.setattr(health, "STALE_S", 600)
    session, stop = Session(LateAmplifier(), Settings()), threading.Event()
    session.start()
    lines = (terminal._headline(session, each) for each in terminal._statuses(session, stop))
    try:
        staged = next(line for line in lines if "%" in line)
        assert " s BEHIND" in staged and int(staged.split("ANALYSIS ")[1].split()[0]) >= 7
        monkeypatch.setattr(health, "STALE_S", 0)
        hung = next(lines)
        assert " s BEHIND" in hung and "unknown: the analysis is not responding" in hung
    finally:
        assert session.end(60)
