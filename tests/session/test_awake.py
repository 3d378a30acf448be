import ctypes
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from wakepy import keep

from monitor.session import awake
from tests.lsl.senders import monitoring, unique, wait_for


def test_an_unrecorded_night_is_kept_awake_or_says_that_it_is_not(monkeypatch):
    monkeypatch.setenv("WAKEPY_FORCE_FAILURE", "yes")
    with monitoring(unique(), record=False) as (session, seen):
        wait_for(lambda: "could not be kept awake" in " ".join(seen.all("notices")))
        assert not session.status.alarms


@pytest.mark.parametrize(("always_on", "mode"), [(0, "running"), (1, "presenting")])
def test_modern_standby_keeps_the_display_on(monkeypatch, always_on, mode):
    def capabilities(buffer):
        buffer.raw = bytes([1] * 20 + [always_on] + [1] * 55)

    library, modes = SimpleNamespace(GetPwrCapabilities=capabilities), []
    monkeypatch.setattr(awake, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "WinDLL", lambda _: library, raising=False)
    for each in ("running", "presenting"):
        monkeypatch.setattr(keep, each, lambda each=each, **_: nullcontext(modes.append(each)))
    holder = awake.KeepAwake(lambda _: None)
    assert wait_for(lambda: modes) == [mode]
    holder.close()
