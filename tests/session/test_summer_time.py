"""Nights on which the clocks change, from their files to the tables, report, window and rules."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from monitor.files.readers import open_recording
from monitor.pipeline.cueing import conditions_of
from monitor.session.sinks import recorder as recorder_module
from monitor.session.sinks.recorder import Recorder
from monitor.settings import Rule, Settings
from monitor.timeline.packets import Header, Samples
from monitor.ui.kit.clock import Clock
from tests.nights import eeg
from tests.senders import description_xml
from tests.session.test_analysis import analyse, rows

BERLIN = ZoneInfo("Europe/Berlin")
SPRING = datetime(2024, 3, 31, 0, 59, tzinfo=UTC)
AUTUMN = datetime(2024, 10, 27, 0, 59, tzinfo=UTC)


def local(first, seconds):
    return (first + timedelta(seconds=seconds)).astimezone(BERLIN)


def as_table(folder, first, monkeypatch):
    lines = [f"{local(first, n / 200):%F %T.%f},{x:.2f}\n" for n, x in enumerate(eeg(125)[:, 0])]
    (folder / "a.csv").write_text("time,C4-M1 (uV)\n" + "".join(lines))
    return folder / "a.csv"


def as_recorded(folder, first, monkeypatch):
    """Each packet gets a clock row, with the next second's time."""
    walls = (local(first, second) for second in range(1, 126))
    clock = SimpleNamespace(now=lambda: SimpleNamespace(astimezone=lambda: next(walls)))
    monkeypatch.setattr(recorder_module, "CLOCK_EVERY_S", -1)
    monkeypatch.setattr(recorder_module, "datetime", clock)
    recorder = Recorder(folder / "a.xdf", Settings(), model_hash="")
    recorder.write_packets([Header(0, description_xml(rate=200))])
    for second, values in enumerate(eeg(125)[:, 0].reshape(125, 200)):
        stamps = 50 + second + np.arange(200) / 200
        recorder.write_packets([Samples(0, stamps, np.c_[values, values], 51.0 + second)])
    recorder.close()
    return folder / "a.xdf"


@pytest.mark.parametrize(("write", "first"), [(as_table, SPRING), (as_recorded, AUTUMN)])
def test_every_output_shows_the_clock_on_the_wall(tmp_path, monkeypatch, write, first):
    path = write(tmp_path, first, monkeypatch)
    assert analyse(path, tmp_path).summary
    expected = [local(first, onset) for onset in (0, 30, 60, 90)]
    table = rows(tmp_path / "a.hypnogram.csv")
    assert [row["clock_time"] for row in table] == [f"{time:%FT%T}" for time in expected]
    report = (tmp_path / "a.report.html").read_text(encoding="utf-8")
    assert f"{expected[0]:%H:%M} to {local(first, 125):%H:%M}" in report
    assert f">{expected[3]:%T}<" in report
    assert Clock(open_recording(path).start_time).text(90) == f"{expected[3]:%T}"


@pytest.mark.parametrize(
    ("first", "after", "before", "hours"),
    [
        (SPRING, "04:00", None, range(2, 30)),
        (SPRING, "02:30", None, range(1, 30)),
        (AUTUMN, None, "04:00", range(3)),
        (SPRING, "04:00", "06:00", (2, 3, 26, 27)),
        (AUTUMN, "04:00", "06:00", (3, 4, 27, 28)),
    ],
)
def test_rules_keep_to_the_clock_on_the_wall(first, after, before, hours):
    """The hours count from a minute before the change."""
    (condition,) = conditions_of((Rule(stage="N2", after=after, before=before),), local(first, 0))
    assert [hour for hour in range(30) if condition.in_range(3600 * hour)] == list(hours)
