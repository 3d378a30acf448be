import pytest

from monitor.session.sinks import recorder


@pytest.fixture(autouse=True)
def one_clock_row(monkeypatch):
    """Simulated stamps do not keep to the wall clock. A second row would show that as a suspend."""
    monkeypatch.setattr(recorder, "CLOCK_EVERY_S", 1e9)
