"""A whole night through the commands, with names that no Windows code page can hold."""

import json
import subprocess
from contextlib import suppress

import edfio
import numpy as np

from monitor.errors import InputError
from monitor.files.readers import open_recording
from monitor.lsl.library import lsl_clock
from tests.commands import COMMAND, sleep_monitor
from tests.lsl.senders import Sender, child, unique, wait_for
from tests.session.test_analysis import rows

FOREIGN = "Müller 睡眠 сон"
FIRST_S = 12
LABELS = ["C4-M1", "Подбородок"]


def record_then_kill(path, name, seconds, zero, *options):
    """Send whole seconds that have just passed. Return when they began, and their first channel."""
    channels = [{"label": label, "unit": "µV"} for label in LABELS]
    sender = Sender(name, channels=channels, source_id=name)
    arguments = ["-m", "monitor", "live", "--json", "--record", path, *options]
    lines = path.parents[1] / "lines.json"
    with lines.open("ab") as output, child(*arguments, stdout=output) as live:
        wait_for(lambda: sender.outlet.have_consumers() or live.poll() is not None)
        start = lsl_clock() - seconds
        if zero is not None:
            wait_for(lambda: lsl_clock() - seconds > zero + FIRST_S + 2)
            start = zero + int(lsl_clock() - seconds - zero)
        values = sender.noise(seconds, start)
        end_s = seconds + (0 if zero is None else start - zero)
        wait_for(lambda: b"\n" in lines.read_bytes())
        wait_for(lambda: recorded_s(path) > end_s - 0.005)
        live.kill()
    return start, values[:, 0]


def recorded_s(path):
    with suppress(InputError):  # it has no samples yet
        return open_recording(path).duration_s
    return 0


def test_a_night_is_killed_resumed_exported_and_analysed(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # as in a pipe on a western Windows
    monkeypatch.setenv("SLEEP_MONITOR_HOME", str(tmp_path / FOREIGN))
    path, name = tmp_path / FOREIGN / f"{FOREIGN}.xdf", unique("睡眠")
    options = "--stream", name, "--participant", FOREIGN
    zero, before = record_then_kill(path, name, FIRST_S, None, *options)
    start, after = record_then_kill(path, name, 2, zero, "--resume")
    assert (
        list(json.loads((tmp_path / "lines.json").read_bytes().splitlines()[0])["channels"])
        == LABELS
    )

    sleep_monitor("export", path, path.with_suffix(".edf"))
    exported = edfio.read_edf(path.with_suffix(".edf")).signals[0].data
    np.testing.assert_allclose(exported[: len(before)], before, atol=0.05)
    np.testing.assert_allclose(exported[round(100 * (start - zero)) :], after, atol=0.05)

    sleep_monitor("analyze", path, "--out", path.parent / FOREIGN)
    (summary,) = rows(path.parent / FOREIGN / "summary.csv")
    assert summary["participant"] == FOREIGN
    assert b"C4-M1" in subprocess.run([*COMMAND, "info", path], capture_output=True).stdout
