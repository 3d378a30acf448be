import shutil

import pytest

from monitor.audio import card
from monitor.errors import InputError
from tests.audio.server import DEVICE, sound_server
from tests.lsl.senders import PATIENCE_S


@pytest.fixture
def server(monkeypatch):
    if not all(map(shutil.which, ("pulseaudio", "pactl", "parec"))):
        pytest.skip("a sound card is simulated with PulseAudio, which is not installed")
    with sound_server(monkeypatch.setenv) as process:
        try:
            names = card.output_devices().values()
        except InputError as error:
            pytest.skip(str(error))
        if not any(name.startswith(DEVICE) for name in names):
            pytest.skip("PortAudio reaches PulseAudio through libasound2-plugins, which is absent")
        # These tests are of what is played, and not of when. A loaded machine must not drop cues.
        monkeypatch.setattr(card, "WARM_UP_S", 0.0)
        monkeypatch.setattr(card, "_SILENT_S", PATIENCE_S)
        monkeypatch.setattr("monitor.audio.server._PATIENCE_S", PATIENCE_S)
        yield process
