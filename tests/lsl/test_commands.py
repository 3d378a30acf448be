"""`live`, `stream`, `list` and `doctor`, each in its own process."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from monitor.files.readers import open_recording
from monitor.simulator.demo import demo_path
from tests.lsl.senders import Sender, child, wait_for


def run(*arguments):
    command = [sys.executable, "-m", "monitor", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180)


def test_live_takes_the_one_replay_and_gives_the_results_of_replay(name, tmp_path, monkeypatch):
    # A session of their own hides the other tests' streams from these processes.
    confined = Path(os.environ["LSLAPICFG"]).read_text()
    (tmp_path / "lsl.cfg").write_text(confined.replace("[lab]", f"[lab]\nSessionID = {name}"))
    monkeypatch.setenv("LSLAPICFG", str(tmp_path / "lsl.cfg"))
    night = [demo_path(), "--speed", "max", "--duration", 120]
    with child("-m", "monitor", "stream", *night, "--network", stderr=subprocess.PIPE) as sender:
        live = run("live", "--json", "--record", tmp_path / "night.xdf")
        assert b"only this computer finds" in sender.communicate(timeout=60)[1]
    assert (live.returncode, sender.returncode) == (0, 0)
    assert str(tmp_path / "night.xdf") in live.stderr
    got, expected = (
        [json.loads(line) for line in done.stdout.splitlines()]
        for done in (live, run("replay", *night, "--json"))
    )
    assert len(got) > 400 and got[-1]["stage"]
    for field in ("time_s", "stage", "channels"):
        assert [line[field] for line in got] == [line[field] for line in expected]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send a child a gentle signal")
def test_a_signal_to_stop_loses_nothing(name, tmp_path):
    sender, path = Sender(name), tmp_path / "night.xdf"
    arguments = ["-m", "monitor", "live", "--json", "--stream", name, "--record", path]
    with child(*arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as live:
        sender.noise(10.1)
        next(line for line in live.stdout if json.loads(line)["time_s"] >= 10)
        live.send_signal(signal.SIGTERM)
        live.communicate(timeout=60)
    assert live.returncode == 0 and open_recording(path).duration_s == pytest.approx(10.1)


FULL_DISK = """
import resource, runpy
resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
runpy.run_module("monitor", run_name="__main__")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
def test_monitoring_outlasts_a_full_disk_and_ends_as_a_failure(name, tmp_path):
    sender, path = Sender(name, channels=16, rate=2000), tmp_path / "night.xdf"
    arguments = ["live", "--json", "--stream", name, "--record", path, "--duration", 30]
    with child("-c", FULL_DISK, *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as live:
        sender.noise(31)
        lines, messages = live.communicate(timeout=120)
    assert 30 in [json.loads(line)["time_s"] for line in lines.splitlines()]
    assert live.returncode == 1 and b"did not take" in messages.splitlines()[-1]


def test_list_gives_each_stream_a_selector(name):
    _senders = [Sender(name, kind, 3, 52) for kind in ("EEG", "ACC")]

    def both():
        """A loaded machine may not answer within one listing's wait."""
        rows = [row for row in json.loads(run("list", "--json").stdout) if row["name"] == name]
        return len(rows) == 2 and rows

    rows = wait_for(both)
    assert [(row["selector"], row["channels"], row["rate"], row["local"]) for row in rows] == [
        (f"{name}:ACC", 3, 52, True),
        (f"{name}:EEG", 3, 52, True),
    ]


def test_recording_cannot_be_both_named_and_turned_off():
    done = run("live", "--no-record", "--record", "night.xdf")
    assert done.returncode == 1 and "leave one out" in done.stderr


def test_doctor_soaks_and_leaves_no_file(private_home):
    lines = run("doctor", "--soak", 0.04).stdout.splitlines()
    verdicts = {line[9:22].strip(): line for line in lines}
    assert all(verdicts[each].startswith("ok") for each in ("liblsl", "LSL loopback", "model"))
    assert "0 of 1200 samples" in verdicts["loss"] and "MB" in verdicts["memory"]
    assert not list((private_home / "data").iterdir())


def test_doctor_names_each_problem_with_its_remedy(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    (tmp_path / "pylsl.py").write_text("raise RuntimeError('LSL binary library was not found')")
    monkeypatch.setenv("SLEEP_MONITOR_HOME", str(tmp_path / "file"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = run("doctor")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "conda install" in done.stdout and "set SLEEP_MONITOR_HOME" in done.stdout
