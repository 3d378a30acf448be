"""What comes out of a real sound server, for simulated deep sleep. See test_card.py for when."""

import threading
import time
from contextlib import closing, contextmanager
from functools import cache

import numpy as np
import pytest
from scipy.io import wavfile

import monitor
from monitor import ArrayRecording, Cue, InputError, Rule, Settings, SimulatedNight
from monitor.audio import card
from monitor.audio.calibration import Calibration
from monitor.files.readers import open_recording
from monitor.lsl import acquisition
from monitor.lsl.library import lsl_clock
from monitor.session.choices import Choices
from monitor.session.health import faults
from monitor.session.opening import Live, open_night
from monitor.session.playback import Playback
from monitor.session.sinks import sound as sound_sink
from monitor.session.sinks.callbacks import Callbacks
from monitor.session.sinks.sound import Sound
from monitor.triggers import rules
from tests.audio.server import DEVICE, RATE, SINKS, Ear, pactl
from tests.lsl.senders import PATIENCE_S, Sender, unique, wait_for
from tests.nights import always_n3

EEG_RATE, START_S = 100, 59  # by then a rule can start
PAST_S = START_S + 5
BUFFER_S = 0.2  # a loaded machine would let a shorter one run dry
TIME_LIMITS = (
    "lsl.device.STALLED_S",
    "pipeline.results.MAX_LAG_S",
    "pipeline.cue_timing.TOLERANCE_S",
    "session.sinks.sound._SLACK_S",
    "session.sinks.sound._REHEARSAL_SLACK_S",
    "audio.card.LEASE_S",
)


@cache
def eeg():
    """Nothing in this stops a rule."""
    night = SimulatedNight(
        900, rate=EEG_RATE, eeg_channels=1, stages=["N3"], physiology=False, seed=1
    )
    return next(night.batches(1e9)).chunks[0].samples


@pytest.fixture
def ear(server, monkeypatch):
    monkeypatch.setattr(rules, "SETTLE_S", 2.0)
    monkeypatch.setattr(acquisition, "SETTLE_S", 0.0)
    monkeypatch.setattr("monitor.timeline.assembler.PLAUSIBLE_S", 600.0)
    for limit in TIME_LIMITS:
        monkeypatch.setattr(f"monitor.{limit}", PATIENCE_S)
    monkeypatch.setattr(sound_sink, "SoundCard", lambda name, _: card.SoundCard(name, BUFFER_S))
    with closing(Ear()) as listening:
        yield listening


def protocol(folder, seconds=0.4, **cue):
    """Two sounds, each a steady level, so that what is heard tells the sound and the volume.

    They outlast the buffer, so that none is lost whole if that runs dry.
    """
    for name, level in (("up.wav", 0.8), ("down.wav", -0.8)):
        wavfile.write(folder / name, RATE, np.full(round(seconds * RATE), level, np.float32))
    options = {"interval": seconds + 0.4, "volume_db": -20, "ramp_db": 2, "ceiling_db": -17} | cue
    rule = Rule(
        stage="N3", hold=0, cue=Cue(sounds=(folder / "up.wav", folder / "down.wav"), **options)
    )
    return Settings(rules=(rule,), model=always_n3(folder))


@contextmanager
def bed(settings, *, arm=True, replay=False, delay_s=0.0):
    """Monitor an amplifier, which sends its past at once and then keeps to the clock."""
    sender, events, done = Sender(unique(), channels=[{"label": "C4-M1", "unit": "uV"}]), [], []
    session = open_night(
        Live([sender.name]),
        Choices.of(settings),
        [Callbacks(on_trigger=events.append)],
        sound=Sound(DEVICE),
    )
    if replay:
        session.source.origin = "replay"

    def send():
        wait_for(sender.outlet.have_consumers)
        zero, sent = lsl_clock() - PAST_S, 0
        while not done:
            end = int((lsl_clock() - delay_s - zero) * EEG_RATE)
            if end > sent:
                stamps = zero + np.arange(sent, end) / EEG_RATE
                sender.outlet.push_chunk(eeg()[sent:end], list(stamps))
            sent = end
            time.sleep(0.03)

    thread = threading.Thread(target=send)
    session.start()
    thread.start()
    try:
        wait_for(lambda: session.status.time_s >= PAST_S)
        if arm:
            session.arm()
        yield session, events
    finally:
        assert session.end(PATIENCE_S)
        done.append(True)
        thread.join()
    assert (session.error, session.survived) == (None, None)


def levels(samples):
    """The level in dB of each sound that was heard, and whether it was `up`."""
    steady = samples[1:][(samples[1:] == samples[:-1]) & (samples[1:] != 0)]
    changes = steady[np.diff(steady, prepend=0) != 0]
    return [(round(20 * np.log10(abs(each) / 0.8)), bool(each > 0)) for each in changes]


def test_what_is_heard_is_what_is_logged_and_its_record_never_sounds(ear, tmp_path, monkeypatch):
    with bed(protocol(tmp_path, count=2)) as (session, events):
        wait_for(lambda: any(event.reason == "all cues given" for event in events))
        assert session.status.rules[0].route == "sound"
        wait_for(lambda: len(levels(ear.samples)) >= 4)
    assert levels(ear.listen(0.2)) == [(-20, True), (-18, False), (-17, True), (-17, False)]
    recorded = open_recording(path := session.source.recording_path).triggers
    for record in (events, recorded):
        assert [(e.sound, e.volume_db, e.played) for e in record if e.action == "cue"] == [
            *(("up.wav", -20, True), ("down.wav", -18, True)),
            *(("up.wav", -17, True), ("down.wav", -17, True)),
        ]

    heard, replayed = len(ear.samples), []
    monkeypatch.setattr(Playback, "tick", lambda *_: 0.1)  # as if at real speed, but sooner done
    monitor.run(path, on_trigger=replayed.append, speed=1, sound=DEVICE, sound_on_replay=True)
    assert sum(event.action == "cue" for event in replayed) == 4
    assert not ear.listen(0.2)[heard:].any()


def test_nothing_sounds_unarmed_or_sham_or_from_a_replayed_stream(ear, tmp_path):
    settings = protocol(tmp_path)
    with bed(settings.changed(sham=True), arm=False) as (session, events):
        ear.listen(0.5)
        assert not events
        session.arm()
        wait_for(lambda: sum(event.action == "cue" and event.sham for event in events) > 1)
    with bed(settings, replay=True) as (session, events):
        wait_for(lambda: session.status.rules[0].cues > 1)
        assert "--sound-on-replay" in session.status.alarms[0]
        assert session.status.rules[0].route == "logged only"
    assert not ear.listen(0.2).any() and not any(event.played for event in events)


def test_a_stop_cuts_a_long_sound_short(ear, tmp_path):
    with bed(protocol(tmp_path, seconds=20)) as (session, events):
        wait_for(lambda: ear.samples.any())
        (voice,) = session.speaker._sounding.values()
        session.mark("lights on")
        wait_for(lambda: events[-1].reason == "lights on")
        assert voice.ending
        wait_for(lambda: not ear.samples[-RATE // 2 :].any())
    assert np.count_nonzero(ear.samples) < 20 * RATE


def move_streams():
    """One that runs dry is replaced by a new one, so a single move may miss."""
    for line in pactl("list", "short", "sink-inputs").stdout.splitlines():
        pactl("move-sink-input", line.split()[0], SINKS[1])


@pytest.mark.parametrize("how", ["unplugged", "moved", "server gone"])
def test_a_lost_device_raises_an_alarm_and_no_other_plays(ear, server, tmp_path, how):
    with closing(Ear(SINKS[1])) as other, bed(protocol(tmp_path), arm=False) as (session, events):
        if how == "unplugged":
            pactl("unload-module", "0")
        elif how == "moved":
            wait_for(lambda: move_streams() or session.status.alarms)
        else:
            server.kill()
        wait_for(lambda: session.status.alarms)
        session.arm()
        wait_for(lambda: any(event.reason == card.LOST for event in events))
        assert [title for title, _ in faults(session, session.status, "streaming")] == [
            "Sound fault"
        ]
        assert not other.listen(0.2).any() and not session.status.rules[0].cues


def test_a_late_cue_is_dropped_and_counted(ear, tmp_path, monkeypatch):
    monkeypatch.setattr(sound_sink, "_SLACK_S", 0.002)
    with bed(protocol(tmp_path, latency=0), delay_s=0.5) as (session, events):
        wait_for(lambda: (line := session.status.rules[0]).dropped > 1 and "late" in line.detail)
    assert not ear.listen(0.2).any() and "cue" not in {event.action for event in events}


def test_a_file_sounds_only_when_asked_twice(ear, tmp_path, monkeypatch):
    night = ArrayRecording(eeg(), EEG_RATE, ["C4-M1"], "uV")
    options = {"settings": protocol(tmp_path), "arm": True, "sound": DEVICE, "speed": 1}
    with pytest.raises(InputError, match="only with --sound-on-replay"):
        monitor.run(night, **options)
    paced = Playback.tick

    def until_heard(playback, length_s):
        if levels(ear.samples):
            playback.stop()
        return paced(playback, length_s) if playback.position_s > START_S else 1

    monkeypatch.setattr(Playback, "tick", until_heard)
    monitor.run(night, **options, sound_on_replay=True)
    assert levels(ear.listen(0.2))


def test_calibration_begins_quietly_and_keeps_under_its_ceiling(ear, tmp_path):
    protocol(tmp_path)
    volumes_db = []

    def ceiling_is_heard_again():
        calibration.play(1)
        volumes_db.append(calibration.volume_db)
        return (-55, True) in levels(ear.listen(0.3)) and volumes_db.count(-55) > 1

    with closing(Calibration(DEVICE, str(tmp_path / "up.wav"), -55)) as calibration:
        wait_for(ceiling_is_heard_again)
    assert list(dict.fromkeys(volumes_db)) == [-60, -57, -55]
    assert 20 * np.log10(ear.samples.max() / 0.8) == pytest.approx(-55, abs=0.01)


def test_a_device_that_is_not_there_is_refused_before_anything_is_recorded(server, tmp_path):
    with pytest.raises(
        InputError, match=f"no sound devices are named 'USB'; choose from .*{DEVICE}"
    ):
        open_night(
            Live(record=tmp_path / "night.xdf"), Choices.of(protocol(tmp_path)), sound=Sound("USB")
        )
    assert not (tmp_path / "night.xdf").exists()
