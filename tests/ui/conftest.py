"""Loads pytest-qt only if Qt works here: loading it otherwise would stop the whole suite."""

import gc

import pytest

from monitor.ui.shell.availability import window_problem

PROBLEM = window_problem()


def pytest_configure(config):
    if not PROBLEM:
        config.pluginmanager.import_plugin("pytestqt.plugin")


class WithoutQt(pytest.Module):
    def collect(self):
        pytest.skip(f"no window can open: {PROBLEM}")


def pytest_pycollect_makemodule(module_path, parent):
    return WithoutQt.from_parent(parent, path=module_path) if PROBLEM else None


@pytest.fixture(autouse=True)
def collected_here():
    """As the window does, keep other threads from destroying Qt objects, which can crash."""
    gc.disable()
    yield
    gc.collect(0)  # all that the test made
    gc.enable()


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """A loaded machine is not a frozen or a late analysis."""
    for name in ("STALE_S", "BEHIND_S", "COMPILING_S"):
        monkeypatch.setattr(f"monitor.session.health.{name}", 600)
    monkeypatch.setattr("monitor.pipeline.results.MAX_LAG_S", 600)


@pytest.fixture
def rig(qtbot, monkeypatch):
    """The real window at 1280 × 720."""
    from tests.ui.rig import Rig

    made = Rig(qtbot, monkeypatch)
    yield made
    made.close()
