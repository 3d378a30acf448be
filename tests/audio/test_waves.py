import wave

import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

from monitor import Cue, InputError, Rule, Settings
from monitor.audio.waves import load_sound
from monitor.session.sinks.sound import load_sounds


@pytest.mark.parametrize(
    ("width", "channels", "rate"), [(1, 1, 8000), (2, 2, 48000), (3, 1, 44100)]
)
def test_a_file_keeps_its_level_pitch_and_length(tmp_path, width, channels, rate):
    tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate).repeat(channels)
    values = np.rint(tone * 2 ** (8 * width - 1)).astype("<i4") + 128 * (width == 1)
    with wave.open(path := str(tmp_path / "tone.wav"), "wb") as file:
        file.setparams((channels, width, rate, 0, "NONE", ""))
        file.writeframes(values.astype("<i4").view(np.uint8).reshape(-1, 4)[:, :width].tobytes())
    samples = load_sound(path, 44100)
    expected = 0.5 * np.sin(2 * np.pi * 440 * np.arange(44100) / 44100)
    assert samples.shape == (44100, channels)
    np.testing.assert_allclose(samples[200:-200, -1], expected[200:-200], atol=0.01)


def test_no_file_is_louder_than_full_scale(tmp_path):
    wavfile.write(tmp_path / "loud.wav", 8000, np.float32([0, 30, -30]))
    assert load_sound(str(tmp_path / "loud.wav"), 8000).ravel().tolist() == [0, 1, -1]


def test_the_click_is_50_ms_of_pink_noise():
    click = load_sound("click", 48000)[:, 0]
    frequencies, power = signal.periodogram(click, 48000)
    octaves = np.histogram(frequencies, 250 * 2 ** np.arange(7), weights=power)[0]
    assert (len(click), abs(click).max(), click[0]) == (2400, 1, 0)
    assert octaves.max() < 1.5 * octaves.min()


@pytest.mark.parametrize("data", [None, b"", b"ID3 and an MP3", b"RIFF\x24\0\0\0WAVEfmt "])
def test_a_missing_or_broken_file_is_named(tmp_path, data):
    if data is not None:
        (tmp_path / "word.wav").write_bytes(data)
    with pytest.raises(InputError, match=r"word\.wav (cannot be read|is not an uncompressed WAV)"):
        load_sound(str(tmp_path / "word.wav"), 44100)


@pytest.mark.parametrize(
    ("start", "end", "data", "cause"),
    [
        (22, 24, b"\0\0", "not an uncompressed WAV"),  # no channels
        (32, 34, b"\3\0", "not an uncompressed WAV"),  # floats of three bytes
        (24, 28, (400_001).to_bytes(4, "little"), "a rate of 400001 Hz"),
        (-400, None, b"", "cut short"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, start, end, data, cause):
    wavfile.write(path := tmp_path / "word.wav", 8000, np.zeros(300, np.float32))
    damaged = bytearray(path.read_bytes())
    damaged[start:end] = data
    path.write_bytes(damaged)
    with pytest.raises(InputError, match=cause):
        load_sound(str(path), 44100)


def test_a_sound_must_end_before_the_next_can_begin(tmp_path):
    wavfile.write(path := tmp_path / "long.wav", 8000, np.zeros(16000, np.int16))
    with pytest.raises(InputError, match="lengthen the interval"):
        load_sounds(Settings(rules=(Rule(stage="N3", cue=Cue(sounds=(path,))),)), 8000)
