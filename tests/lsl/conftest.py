import pytest

from monitor.lsl import acquisition
from monitor.timeline import assembler
from tests.lsl.senders import unique


@pytest.fixture
def name():
    return unique()


@pytest.fixture
def unhurried(monkeypatch):
    """For tests in which only one stream can answer, so that the search need not settle."""
    monkeypatch.setattr(acquisition, "SETTLE_S", 0.0)


@pytest.fixture(autouse=True)
def backdated(monkeypatch):
    """Tests push the past at once. However long connecting takes, its stamps stay believable."""
    monkeypatch.setattr(assembler, "PLAUSIBLE_S", 600.0)
