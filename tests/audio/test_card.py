from unittest.mock import Mock

import pytest

from monitor.audio import card


@pytest.mark.parametrize(("api", "lost"), [("PulseAudio", "it was changed"), ("ALSA", None)])
def test_a_named_sink_of_the_sound_server_is_watched_too(monkeypatch, api, lost):
    """Only PortAudio's newest builds list the server's sinks, so the library is a stand-in."""
    about = {"name": "USB", "hostapi": 0, "default_samplerate": 8000, "max_output_channels": 2}
    library = Mock(query_devices=lambda _: about, query_hostapis=lambda _: {"name": api})
    monkeypatch.setattr(card, "_library", lambda: library)
    monkeypatch.setattr(card, "_choose", lambda name: (0, name))
    monkeypatch.setattr(card, "_SILENT_S", 600.0)
    monkeypatch.setattr(card, "ServerWatch", lambda _, moved: moved())
    device = card.SoundCard("USB")
    found = device.lost
    device.close()
    assert found == lost
