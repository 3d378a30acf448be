"""When a sound leaves the card, with a stand-in for PortAudio and a clock that the test moves."""

from contextlib import closing
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from monitor.audio import card

RATE, FRAMES, AHEAD_S = 8000, 80, 0.03
LONG = np.ones((60 * RATE, 1))


class Driver:
    """Asks for 10 ms at a time, which leave the device `AHEAD_S` later."""

    def __init__(self, monkeypatch):
        self.now, self.api = 100.0, "ALSA"
        about = {"name": "USB", "hostapi": 0, "default_samplerate": RATE, "max_output_channels": 1}
        self._library = Mock(
            query_devices=lambda _: about, query_hostapis=lambda _: {"name": self.api}
        )
        self._library.OutputStream.return_value.channels = 1
        monkeypatch.setattr(card, "_library", lambda: self._library)
        monkeypatch.setattr(card, "_choose", lambda name: (0, name))
        monkeypatch.setattr(card, "time", SimpleNamespace(perf_counter=lambda: self.now))

    def run(self, seconds, *, underflow=False):
        """Return the samples that the card gives in this long."""
        fill = self._library.OutputStream.call_args.kwargs["callback"]
        blocks = np.empty((round(seconds * RATE / FRAMES), FRAMES, 1), np.float32)
        for block in blocks:
            own = self.now - 70  # the stream has a clock of its own
            times = SimpleNamespace(currentTime=own, outputBufferDacTime=own + AHEAD_S)
            fill(block, FRAMES, times, SimpleNamespace(output_underflow=underflow))
            self.now += FRAMES / RATE
        return blocks.ravel()


@pytest.fixture
def driver(monkeypatch):
    return Driver(monkeypatch)


@pytest.fixture
def device(driver):
    with closing(card.SoundCard("USB")) as opened:
        driver.run(card.WARM_UP_S)
        yield opened


def test_a_sound_begins_on_the_sample_at_which_it_is_due(driver, device):
    voice = device.play(LONG[:100], -20, due := driver.now + 0.1035, 0.002)
    heard, first = driver.run(0.3), round((0.1035 - AHEAD_S) * RATE)
    assert np.flatnonzero(heard).tolist() == list(range(first, first + 100))
    assert heard.max() == pytest.approx(0.1) and voice.onset == pytest.approx(due, abs=1 / RATE)


def test_a_sound_that_cannot_begin_in_time_is_not_played(driver, device):
    voice = device.play(LONG, -20, driver.now + AHEAD_S - 0.003, 0.002)
    assert not driver.run(0.3).any() and voice.failure == card.LATE


def test_nothing_is_played_just_after_the_buffer_has_run_dry(driver, device):
    driver.run(0.01, underflow=True)
    voice = device.play(LONG, -20, driver.now + 0.1, 0.002)
    assert not driver.run(0.3).any() and voice.failure == card.NOT_READY


def test_a_silenced_sound_fades_within_5_ms(driver, device):
    voice = device.play(LONG, 0, driver.now + 0.1, 0.002)
    assert driver.run(0.2)[-1] == 1
    device.silence(voice, "stopped")
    heard = driver.run(0.2)
    assert not heard[RATE // 200 :].any() and abs(np.diff(heard, prepend=1)).max() < 0.05


def test_a_sound_ends_by_itself_when_the_analysis_stands_still(driver, device):
    device.play(LONG, -20, driver.now + 0.1, 0.002)
    for _ in range(3):
        assert driver.run(0.4)[-1]
        device.renew()
    assert np.count_nonzero(driver.run(1)) / RATE == pytest.approx(card.LEASE_S, abs=0.02)


@pytest.mark.parametrize(("api", "lost"), [("PulseAudio", "it was changed"), ("ALSA", None)])
def test_a_named_sink_of_the_sound_server_is_watched_too(driver, monkeypatch, api, lost):
    """Only PortAudio's newest builds list the server's sinks."""
    driver.api = api
    monkeypatch.setattr(card, "ServerWatch", lambda _, moved: moved())
    with closing(card.SoundCard("USB")) as device:
        assert device.lost == lost
