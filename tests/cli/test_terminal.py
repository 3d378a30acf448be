"""What the terminal says of a night that is late, hangs or ends."""

import math
import threading
import time
from types import SimpleNamespace

from monitor.cli import terminal
from monitor.pipeline.batch import Batch
from monitor.session import health
from monitor.session.session import Session
from monitor.session.source import Source
from monitor.session.status import Status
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
    monkeypatch.setattr(health, "STALE_S", math.inf)
    session, stop = Session(LateAmplifier(), Settings()), threading.Event()
    session.start()
    lines = (terminal._headline(session, each) for each in terminal._statuses(session, stop))
    try:
        staged = next(line for line in lines if "%" in line)
        assert " s BEHIND" in staged and int(staged.split("ANALYSIS ")[1].split()[0]) >= 7
        monkeypatch.setattr(health, "STALE_S", -math.inf)
        hung = next(lines)
        assert " s BEHIND" in hung and "unknown: the analysis is not responding" in hung
    finally:
        assert session.end(60)


def test_the_last_line_comes_once_however_long_the_outputs_take_to_close(capsys):
    has_ended = iter([False] * 5 + [True])
    session = SimpleNamespace(
        status=Status("finished", 700),
        source=SimpleNamespace(is_file=True, origin="replay"),
        wait=lambda timeout: next(has_ended),
        error=None,
    )
    terminal.follow(session, threading.Event(), show_status=True)
    assert capsys.readouterr().out == "0:11:40  replay  finished\n"
