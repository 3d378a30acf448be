"""Cues: of one rule by itself, and through the real pipeline on simulated deep sleep."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import signal

from monitor import Cue, InputError, Rule, Settings
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.signals.streams import Marker
from monitor.simulator.night import SimulatedNight
from monitor.triggers.conditions import conditions_of
from monitor.triggers.episodes import Episodes
from monitor.triggers.event import allowed_spans
from monitor.triggers.rules import Triggers
from tests.nights import always_n3

RATE, END_S = 128, 480
ARM = Marker(0, "arm", kind="control")
SOUNDS = ("a.wav", "b.wav", "c.wav")


def run(seconds, actions=None, *, sham=False, earlier=(), player=None, **cue):
    """The events of a rule that may start at 0, with actions at seconds."""
    triggers = Triggers(Episodes())
    rule = Rule(stage="N3", hold=0, pause=0, cue=Cue(**{"latency": 0} | cue))
    triggers.configure(-400, conditions_of((rule,), None), sham=False)
    triggers.log.sham, triggers.cues.player = sham, player
    triggers.restore(earlier)
    triggers.cues.cover(0, seconds)
    for second in [-300, *range(seconds)]:
        triggers.cues.advance(second)
        if second == 0:
            triggers.arm(0)
        triggers.answer(second, [0, 0, 0, 1, 0])
        for method, *arguments in (actions or {}).get(second, ()):
            method(triggers, second, *arguments)
    return triggers.log.take()


def cues_of(events):
    return [event for event in events if event.action == "cue"]


def test_cues_keep_their_interval_and_jitter_only_adds_to_it():
    assert [cue.time_s for cue in cues_of(run(8, interval=2, latency=0.25))] == [
        *(0.25, 2.25, 4.25, 6.25)
    ]
    spacing = np.diff([cue.time_s for cue in cues_of(run(900, interval=2, jitter=1))])
    assert 2 <= spacing.min() < 2.05 < 2.95 < spacing.max() <= 3


def test_sounds_go_in_order_until_each_has_had_its_count():
    events = run(30, sounds=SOUNDS, count=(1, 3, 2))
    assert "".join(cue.sound[0] for cue in cues_of(events)) == "abcbcb"
    assert (events[-1].action, events[-1].reason) == ("stop", "all cues given")


def test_a_shuffle_has_every_sound_in_each_round_and_none_twice_running():
    names = [cue.sound for cue in cues_of(run(200, sounds=SOUNDS, shuffle=True, count=30))]
    rounds = [tuple(names[first : first + 3]) for first in range(0, 90, 3)]
    assert len(names) == 90 and len(set(rounds)) > 3
    assert all(sorted(each) == list(SOUNDS) for each in rounds)
    assert all(map(str.__ne__, names, names[1:]))


def test_off_blocks_are_sham_and_use_up_neither_counts_nor_the_ramp():
    options = {"sounds": SOUNDS, "count": 2, "block_on": 2, "block_off": 3, "ramp_db": 1}
    cues = cues_of(run(60, **options, ceiling_db=0))
    assert "".join("-" if cue.sham else cue.sound[0] for cue in cues) == "ab---ca---bc"
    assert [cue.volume_db for cue in cues if not cue.sham] == [-30, -29, -28, -27, -26, -25]
    sham = cues_of(run(60, **options, ceiling_db=0, sham=True))
    assert sham == [replace(cue, sham=True) for cue in cues]


def test_the_volume_ramps_to_its_ceiling_and_steps_down_once_after_an_arousal():
    arousal = [(Triggers.interrupt, "arousal: alpha")]
    actions = {45: arousal, 46: arousal, 90: [(Triggers.interrupt, "gap")]}
    events = run(
        130, actions, sounds="click", interval=10, volume_db=-20, ceiling_db=-15, ramp_db=2
    )
    assert [cue.volume_db for cue in cues_of(events)] == [-20, -18, -16, -15, -15, -18, -16, -15]


class MinuteLongSounds:
    active = True

    def __init__(self):
        self.begun = []

    def play(self, cue, *_):
        self.begun.append(replace(cue, played=True))

    def length_s(self, path):
        return {"a.wav": 60}.get(path, 0)

    def silence(self, *_):
        pass

    def outcomes(self):
        begun, self.begun = self.begun, []
        return begun


@pytest.mark.parametrize(("second", "next_db"), [(40, -33), (69, -33), (71, -29)])
def test_an_arousal_late_in_a_long_sound_steps_the_volume_down(second, next_db):
    actions = {second: [(Triggers.interrupt, "arousal: alpha")]}
    cue = {"sounds": "a.wav", "interval": 110, "ramp_db": 1, "ceiling_db": 0}
    events = run(120, actions, player=MinuteLongSounds(), **cue)
    assert [cue.volume_db for cue in cues_of(events)] == [-30, next_db]


def test_the_last_of_a_count_is_heard_to_its_end():
    events = run(120, player=MinuteLongSounds(), sounds="a.wav", interval=61, count=1)
    assert [(event.action, event.time_s) for event in events[-2:]] == [("cue", 0), ("stop", 60)]


def test_a_resumed_night_goes_on_with_its_counts_and_more_quietly():
    options = {"sounds": SOUNDS, "count": 2, "ramp_db": 1, "ceiling_db": 0}
    earlier = [replace(cue, time_s=cue.time_s - 999) for cue in cues_of(run(6, **options))]
    later = cues_of(run(60, earlier=earlier, **options))
    assert [(cue.sound, cue.volume_db) for cue in later] == [("b.wav", -30), ("c.wav", -29)]


def test_cues_hold_off_during_a_spindle_on_any_channel_and_for_a_time_after():
    def spindle(triggers, time_s, *state):
        triggers.cues.spindle(time_s, *state)

    actions = {
        3: [(spindle, "C3", True)],
        4: [(spindle, "C4", True)],
        5: [(spindle, "C3", False)],
        9: [(spindle, "C4", False)],
    }
    for after_s, expected in ((2.5, [0, 2, 11.5, 13.5]), (None, [0, 2, 4, 6, 8, 10, 12])):
        cues = cues_of(run(15, actions, interval=2, after_spindle=after_s))
        assert [cue.time_s for cue in cues] == expected


@cache
def night():
    batch = next(SimulatedNight(END_S, rate=RATE, stages=["N3"], seed=1).batches(1e9))
    samples = batch.chunks[0].samples.copy()
    samples[400 * RATE : 403 * RATE, :3] += np.random.default_rng(0).normal(0, 25, (3 * RATE, 3))
    chunk = replace(batch.chunks[0], samples=samples)
    return Batch((chunk.stream,), (chunk,), (ARM,))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return always_n3(tmp_path_factory.mktemp("model"))


def analysed(model, cue, cuts=()):
    pipeline, rest = (
        Pipeline(Settings(rules=(Rule(stage="N3", cue=cue),), hop=5, model=model)),
        night(),
    )
    results = []
    for cut_s in cuts:
        head, rest = rest.split(cut_s)
        results.append(pipeline.push(head))
    results += [pipeline.push(rest), pipeline.finish()]
    return results, [event for each in results for event in each.triggers]


@pytest.mark.parametrize("cue", [Cue(phase=0), Cue(jitter=1, interval=0.5, after_spindle=1)])
def test_cues_lie_within_the_allowed_time_whatever_the_batches(model, cue):
    _, events = analysed(model, cue)
    spans, times = allowed_spans(events)["N3"], [each.time_s for each in cues_of(events)]
    assert len(spans) == 2 and len(times) > 20
    assert all(any(start <= time_s <= stop for start, stop in spans) for time_s in times)
    assert not [time_s for time_s in times if 401.5 < time_s < 432]
    assert np.diff([event.time_s for event in events]).min() >= 0
    cuts = np.sort(np.random.default_rng(0).uniform(325, END_S, 300))
    assert analysed(model, cue, cuts)[1] == events


@pytest.mark.parametrize(("phase", "latency"), [(0, 0.05), (180, 0.1), (-90, 0.2)])
def test_cues_reach_the_ear_at_the_phase_asked_for(model, phase, latency):
    _, events = analysed(model, Cue(phase=phase, latency=latency))
    chunk, cues = night().chunks[0], cues_of(events)
    column = [channel.label for channel in chunk.stream.channels].index(cues[0].channel)
    band = signal.butter(2, (0.5, 2), "bandpass", fs=RATE, output="sos")
    wave = signal.hilbert(signal.sosfiltfilt(band, chunk.samples[:, column]))
    errors = np.angle(wave[[cue.sample for cue in cues]] / np.exp(1j * np.radians(phase)), deg=True)
    assert len(cues) > 10 and abs(np.median(errors)) < 15 and np.median(abs(errors)) < 30
    assert np.diff([cue.time_s for cue in cues]).min() >= 1.5 - 1e-9


def test_a_channel_that_is_not_staged_gives_no_cues_and_says_so(model):
    results, events = analysed(model, Cue(phase=0, channel="ECG"))
    assert Counter(event.action for event in events).keys() == {"arm", "start", "stop"}
    assert "ECG is not staged" in results[0].notices[-1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cue.volume_db = 0.5", "ceiling_db is 0.5"),
        ("cue = { volume_db = -10, ceiling_db = -20 }", "volume_db is -10"),
        ("cue.volume = 0", "no setting `volume`"),
        ("cue.interval = 0", "interval is 0"),
        ("cue.latency = 50", "latency is 50"),
        ("cue.block_off = 5", "needs block_on"),
        ("cue = { sounds = ['a.wav'], count = [1, 2] }", "2 numbers for 1"),
        ("cue.sounds = ['x/a.wav', 'y/a.wav']", "two named a.wav"),
        ("alert = true\ncue = {}", "an alert gives no cues"),
        ("draw = true", "draw is for an alert"),
        ("sensitivity = 'keen'", "low, normal or high"),
    ],
)
def test_an_impossible_cue_or_alert_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        Settings.from_toml(f"[[rules]]\nstage = 'N3'\n{text}")


def test_sounds_are_found_beside_the_protocol(tmp_path):
    (path := tmp_path / "lab.toml").write_text(
        "[[rules]]\nstage = ['n3', 'N2']\n[rules.cue]\nsounds = ['a.wav', 'Click']"
    )
    cue = Cue(sounds=(str(tmp_path / "a.wav"), "click"))
    assert Settings.load(path).rules == (Rule(stage=("N2", "N3"), cue=cue),)


def test_a_rule_of_version_1_keeps_its_defaults_when_saved_again():
    settings = Settings.from_toml("version = 1\n[[rules]]\nstage = 'n3'\nhold = 5")
    old = Rule(stage="N3", probability=0.92, hold=5, pause=60, sensitivity="high")
    assert settings.rules == Settings.from_toml(settings.to_toml()).rules == (old,)


@pytest.mark.parametrize(
    ("first", "rule", "is_old", "is_told"),
    [
        ("", "stage = 'REM'\nepisode = 2\nMax-Count = 1", False, True),
        ("version = 1", "stage = 'REM'", True, False),
        ("version = 2", "stage = 'REM'", False, False),
        ("", "stage = ['REM']", False, False),
        ("", "stage = 'REM'\ncue.interval = 60", False, False),
    ],
)
def test_only_version_1_keeps_the_old_defaults_and_a_file_that_could_be_old_is_told(
    caplog, first, rule, is_old, is_told
):
    """The manual of 0.1.0 showed its protocol with no version."""
    (read,) = Settings.from_toml(f"{first}\n[[rules]]\n{rule}").rules
    expected = (0.9, 30, 60, "high") if is_old else (0.85, 5, 0, "normal")
    assert (read.probability, read.hold, read.pause, read.sensitivity) == expected
    assert caplog.text.count("version = 2") == is_told


def test_giving_a_rule_of_version_1_a_cue_does_not_loosen_it():
    (rule,) = Settings.from_toml("version = 1\n[[rules]]\nstage = 'N3'\ncue.phase = 0").rules
    assert (rule.probability, rule.hold, rule.pause, rule.sensitivity) == (0.92, 30, 60, "high")
