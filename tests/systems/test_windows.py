"""What only Windows refuses."""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace

import pytest

from monitor.errors import InputError
from monitor.files import atomic
from monitor.files.atomic import atomic_path
from monitor.lsl.config import read_config
from monitor.lsl.library import load_lsl
from monitor.session.analysis import Job, run_jobs
from monitor.session.choices import Choices
from tests.commands import sleep_monitor
from tests.lsl.test_config import LOCAL, PARSE
from tests.session.test_analysis import rows, write_night

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="it needs Windows, or Wine")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_result_that_is_open_elsewhere_is_named_and_no_other_is_replaced(tmp_path):
    night, out = write_night(tmp_path / "a.edf"), tmp_path / "results"
    sleep_monitor("analyze", night, "--out", out)
    before = contents(out)
    again = ["analyze", write_night(night, 200), "--out", out, "--overwrite"]
    with (out / "a.hypnogram.csv").open():
        message = sleep_monitor(*again, status=1).stderr
    assert "a.hypnogram.csv: another program has it open" in message
    assert contents(out) == before

    with (out / "summary.csv").open():
        assert (
            "has it open), so its new rows are in summary.pending" in sleep_monitor(*again).stderr
        )
    assert len(rows(out / "a.hypnogram.csv")) == 6
    sleep_monitor("analyze", write_night(tmp_path / "b.edf"), "--out", out)
    assert [row["night"] for row in rows(out / "summary.csv")] == ["a", "b"]
    assert not list(out.glob("*pending*"))


def test_a_virus_scanners_look_at_a_new_file_is_waited_for(tmp_path, monkeypatch):
    with atomic_path(tmp_path / "result.csv") as partial:
        partial.write_text("whole")
        scan = partial.open()
        monkeypatch.setattr(atomic, "time", SimpleNamespace(sleep=lambda _: scan.close()))
    assert contents(tmp_path) == {"result.csv": b"whole"}


def test_more_cores_than_windows_can_wait_on(tmp_path, monkeypatch):
    """The pool is the real one, and is given one job so that it starts one process."""
    submit, futures = ProcessPoolExecutor.submit, []

    def only_the_first(pool, *arguments):
        futures.append(futures[0] if futures else submit(pool, *arguments))
        return futures[0]

    monkeypatch.setattr(ProcessPoolExecutor, "submit", only_the_first)
    job = Job(write_night(tmp_path / "a.edf"), tmp_path, "a", Choices())
    (outcome,) = run_jobs([job] * 128, 128, lambda done: None)
    assert outcome.summary and len(futures) == 128


@pytest.mark.parametrize("folder", ["plain", "Müller", "Müller 睡眠 сон"])
def test_an_lsl_config_is_refused_exactly_if_liblsl_cannot_open_it(tmp_path, folder):
    (tmp_path / folder).mkdir()
    path = tmp_path / folder / "lsl_api.cfg"
    path.write_text(LOCAL)
    log = subprocess.run(  # it opens no socket
        [sys.executable, "-IS", "-c", PARSE, load_lsl().lib.lib._name],
        env=os.environ | {"LSLAPICFG": str(path)},
        capture_output=True,
        check=True,
    ).stderr
    if b"Configuration loaded from" in log:
        assert read_config(path)
    else:
        assert folder != "plain"
        with pytest.raises(InputError, match="would broadcast"):
            read_config(path)
