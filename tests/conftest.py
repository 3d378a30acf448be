"""Keeps the tests, and their child processes, off the network, the screen and the user's files."""

import ctypes
import os
from pathlib import Path

import pytest

os.environ["LSLAPICFG"] = str(Path(__file__).with_name("lsl_loopback.cfg"))
# On Windows, Qt 5 crashes when a message box opens off the screen.
os.environ.setdefault("QT_QPA_PLATFORM", "windows" if os.name == "nt" else "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the workers already fill the cores
if os.name == "nt":
    # Wine starts its desktop process on first use, with the caller's pipes. Started by a test's
    # child, it would hold them open, and the test would wait for ever for the child's output.
    ctypes.windll.user32.GetDesktopWindow()


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("SLEEP_MONITOR_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings, which is kept beside the project and not in it."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the real recordings in ../shared are absent")
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """On a real screen only one window has the keyboard, so one worker takes all that open one."""
    if os.environ["QT_QPA_PLATFORM"] != "offscreen":
        for item in items:
            if item.path.is_relative_to(Path(__file__).with_name("ui")):
                item.add_marker(pytest.mark.xdist_group("screen"))
