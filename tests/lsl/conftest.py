import pytest

from monitor.lsl import acquisition
from tests.lsl.senders import unique


@pytest.fixture
def name():
    return unique()


@pytest.fixture
def unhurried(monkeypatch):
    """For tests in which only one stream can answer, so that the search need not settle."""
    monkeypatch.setattr(acquisition, "SETTLE_S", 0.0)
