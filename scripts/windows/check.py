"""Uses a portable folder as a lab would. Its own Python runs this."""

import ctypes
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from ctypes import wintypes
from pathlib import Path

import psutil

from monitor.files.readers import open_recording
from monitor.simulator.demo import demo_path

FOLDER = Path(sys.executable).parents[1]
PATIENCE_S = 120
WM_CLOSE = 0x10
user32 = ctypes.windll.user32


def start(launcher: str, *arguments: object) -> subprocess.Popen:
    words = subprocess.list2cmdline([FOLDER / launcher, *map(str, arguments)])
    return subprocess.Popen(words, shell=True)


def run(*arguments: object) -> None:
    began = time.monotonic()
    assert start("sleep-monitor.cmd", *arguments).wait(PATIENCE_S) == 0, arguments
    print(f"== {arguments[0]} took {time.monotonic() - began:.1f} s", flush=True)


def wait_for(condition: Callable[[], object]) -> object:
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


def window() -> tuple[int, psutil.Process] | None:
    """Return a visible window of Qt's, and its process. Nothing else runs in this prefix."""
    handle, owner, kind = None, wintypes.DWORD(), ctypes.create_unicode_buffer(100)
    while handle := user32.FindWindowExW(None, handle, None, None):
        user32.GetClassNameW(handle, kind, len(kind))
        if user32.IsWindowVisible(handle) and kind.value.startswith("Qt"):
            user32.GetWindowThreadProcessId(handle, ctypes.byref(owner))
            return handle, psutil.Process(owner.value)
    return None


def opens_and_closes(*arguments: str) -> None:
    start("Sleep Monitor.cmd", *arguments).wait(PATIENCE_S)
    handle, process = wait_for(window)
    time.sleep(3)
    user32.PostMessageW(handle, WM_CLOSE, 0, 0)
    assert process.wait(PATIENCE_S) == 0
    print("== A window opened and closed:", *arguments or ["the start page"], flush=True)


def check(scratch: Path) -> None:
    compiled = set(FOLDER.rglob("*.nbc"))
    opens_and_closes()
    opens_and_closes("demo")
    run("demo", "--speed", "max", "--duration", 300)
    sender = start("sleep-monitor.cmd", "stream", demo_path(), "--speed", "max", "--duration", 90)
    run("live", "--record", scratch / "night.xdf", "--duration", 60)
    assert sender.wait(PATIENCE_S) == 0
    assert open_recording(scratch / "night.xdf").duration_s >= 60
    run("analyze", scratch / "night.xdf", "--out", scratch)
    assert (scratch / "night.report.html").stat().st_size
    assert compiled and not (new := set(FOLDER.rglob("*.nbc")) - compiled), f"compiled: {new}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch))
