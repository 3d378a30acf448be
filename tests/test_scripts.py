"""The scripts behind the manual's figures still load, and never measure an empty folder."""

import runpy
import sys
from pathlib import Path

import edfio
import pytest

from monitor.simulator.demo import demo_path

ROOT = Path(__file__).parents[1]


def run_script(monkeypatch, name, *arguments):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(ROOT / name), run_name="__main__")


@pytest.mark.parametrize(
    "command",
    ["events spindles", "events regimes", "intervals", "phase", "quality", "triggers wake"],
)
def test_a_check_names_what_an_empty_folder_lacks(command, tmp_path, monkeypatch):
    name, *arguments = command.split()
    with pytest.raises(SystemExit, match=r"has no .*docs/data\.md"):
        run_script(monkeypatch, f"scripts/check_{name}.py", tmp_path, *arguments)


def test_the_example_processor_prints_each_epoch_of_sleep(tmp_path, monkeypatch, capsys):
    night = edfio.read_edf(demo_path())
    night.slice_between_seconds(780, 1140)  # from N2 into N3
    night.write(tmp_path / "night.edf")
    run_script(monkeypatch, "examples/own_processor.py", tmp_path / "night.edf")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert {stage for _, stage, _ in rows} == {"N2", "N3"}
    assert len({power for _, _, power in rows}) == len(rows) >= 8
