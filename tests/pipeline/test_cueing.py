"""The rules, through the real pipeline, on simulated sleep, with a model that is sure of N3."""

from dataclasses import replace
from datetime import datetime, time
from functools import cache

import numpy as np
import pytest

from monitor.errors import InputError
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.settings import Rule, Settings
from monitor.signals.streams import Chunk, Marker
from monitor.simulator.night import SimulatedNight
from monitor.triggers.conditions import conditions_of
from tests.nights import always_n3

RATE = 128
RULE = Rule(stage="N3", hold=10, pause=0)
ARM = Marker(0, "arm", kind="control")
TROUBLE_S, END_S = 345, 405
TROUBLE = slice(TROUBLE_S * RATE, (TROUBLE_S + 4) * RATE)
EEG, CHIN = slice(0, 3), 4


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return Settings(rules=(RULE,), hop=5, model=always_n3(tmp_path_factory.mktemp("model")))


@cache
def simulated():
    night = SimulatedNight(END_S, rate=RATE, stages=["N3"], seed=1)
    return next(night.batches(1e9))


def night(*markers, change=None):
    """The whole night as a batch, with `change` applied to the samples of the trouble."""
    batch = simulated()
    signals, belt = batch.chunks
    samples = signals.samples.copy()
    if change:
        change(samples[TROUBLE])
    return replace(batch, chunks=(replace(signals, samples=samples), belt), markers=markers)


def play(batch, settings, cuts=(), pipeline=None):
    pipeline, results = pipeline or Pipeline(settings), []
    for cut_s in cuts:
        head, batch = batch.split(cut_s)
        results.append(pipeline.push(head))
    return [*results, pipeline.push(batch), pipeline.finish()]


def events_of(results):
    return [event for result in results for event in result.triggers]


def first_stop(results):
    return next(event for event in events_of(results) if event.action == "stop")


def alpha(samples):
    samples[:, EEG] += 30 * np.sin(2 * np.pi * 9.5 * np.arange(len(samples)) / RATE)[:, None]


def muscle(samples, columns=EEG):
    samples[:, columns] += np.random.default_rng(0).normal(0, 25, samples[:, columns].shape)


def tense_chin(samples):
    muscle(samples, CHIN)


def missing(samples):
    samples[:, EEG] = np.nan


def flat(samples):
    samples[:, EEG] = samples[0, EEG]


def test_undisturbed_sleep_is_cued_until_the_end_with_a_full_record(settings):
    results = play(replace(night(ARM), clock_zero=1000.0), settings)
    arm, start, stop = events_of(results)
    assert (arm.action, start.action, stop.action) == ("arm", "start", "stop")
    assert start.time_s == 330
    assert (start.rule, start.stage, start.sample) == ("N3", "N3", start.time_s * RATE)
    assert (stop.reason, stop.lsl_time) == ("monitoring ended", 1000 + END_S)
    assert [(result.armed, result.cueing) for result in results] == [(True, ("N3",)), (True, ())]


@pytest.mark.parametrize(
    ("change", "reason"),
    [(alpha, "alpha"), (muscle, "fast"), (tense_chin, "chin"), (missing, "gap"), (flat, "flat")],
)
def test_trouble_stops_within_two_seconds_whatever_the_batches(settings, change, reason):
    batch = night(ARM, change=change)
    results = play(batch, settings)
    stop = first_stop(results)
    assert TROUBLE_S < stop.time_s <= TROUBLE_S + 2
    assert reason in stop.reason
    cuts = [*np.arange(17.3, TROUBLE_S - 1, 17.3), *np.arange(TROUBLE_S - 1, TROUBLE_S + 6, 0.07)]
    pieces = play(batch, settings, cuts)
    assert events_of(pieces) == events_of(results)
    assert not any(r.cueing for r in pieces if stop.time_s + 0.01 <= r.time_s < TROUBLE_S + 30)


def test_a_leg_movement_is_not_the_chin(settings):
    batch = night(ARM, change=tense_chin)
    chunk = batch.chunks[0]
    channels = list(chunk.stream.channels)
    channels[CHIN] = replace(channels[CHIN], label="EMG left leg")
    stream = replace(chunk.stream, channels=tuple(channels))
    results = play(Batch((stream,), (replace(chunk, stream=stream),), (ARM,)), settings)
    assert first_stop(results).reason == "monitoring ended"


@pytest.mark.parametrize("cuts", [(), range(TROUBLE_S, TROUBLE_S + 20)])
def test_a_gap_stops_even_if_another_stream_goes_on(settings, cuts):
    batch = night(ARM)
    signals, belt = batch.chunks
    resumed = (TROUBLE_S + 15) * RATE
    before = replace(signals, samples=signals.samples[: TROUBLE.start])
    after = Chunk(signals.stream, resumed, signals.samples[resumed:])
    results = play(replace(batch, chunks=(before, after, belt)), settings, cuts)
    assert (first_stop(results).time_s, first_stop(results).reason) == (TROUBLE_S + 0.25, "gap")
    assert not any(r.cueing for r in results if TROUBLE_S + 3 <= r.time_s < TROUBLE_S + 45)


@pytest.mark.parametrize(
    ("news", "reason"),
    [
        (Batch(stalled=("Simulated EEG",)), "stall"),
        (Batch(markers=(Marker(TROUBLE_S, "PAUSE", kind="control"),)), "paused"),
        (Batch(markers=(Marker(TROUBLE_S, " Out_of_bed"),)), "out of bed"),
        (Batch(markers=(Marker(TROUBLE_S, "Lights On"),)), "lights on"),
        ({"stage_channels": ["O2"]}, "montage changed"),
        ({"model": None}, "model changed"),
        ({"rules": []}, "rule changed"),
        ({"sham": True}, "sham mode changed"),
    ],
)
def test_news_stops_at_once_without_waiting_for_signal(settings, news, reason):
    pipeline, (head, rest) = Pipeline(settings), night(ARM).split(TROUBLE_S)
    assert pipeline.push(head).cueing
    results = pipeline.push(
        news if isinstance(news, Batch) else Batch(settings=settings.changed(**news))
    )
    stop = first_stop([results])
    assert (stop.time_s, stop.reason, stop.sham, results.cueing) == (TROUBLE_S, reason, False, ())
    assert bool(pipeline.push(rest).cueing) == (reason == "stall")


@pytest.mark.parametrize("kind", ["event", "note"])
def test_only_a_control_marker_arms(settings, kind):
    results = play(night(replace(ARM, kind=kind)), settings)
    assert not events_of(results)
    assert not results[0].armed


def test_sham_logs_the_same_events_and_never_allows_cueing(settings):
    results = play(night(ARM), settings.changed(sham=True))
    assert events_of(results) == [
        replace(e, sham=True) for e in events_of(play(night(ARM), settings))
    ]
    assert first_stop(results).sham and not any(result.cueing for result in results)


def test_arming_is_recorded_without_rules():
    (event,) = events_of(play(Batch(markers=(ARM,)), Settings()))
    assert event.action == "arm"


def test_a_clock_time_needs_the_start_time(settings):
    settings = settings.changed(rules=[{"stage": "N3", "after": "0:01"}])
    results = play(night(ARM), settings)
    assert len(events_of(results)) == 1
    assert "no start time" in results[0].notices[-1]
    pipeline = Pipeline(settings)
    pipeline.start_time = datetime(2020, 1, 1, 23, 55)
    assert events_of(play(night(ARM), settings, pipeline=pipeline))[1].time_s == 360


@pytest.mark.parametrize(
    ("after", "before", "hours"),
    [
        ("1:00", None, range(2, 30)),
        ("22:00", None, range(30)),
        (None, "2 am", range(3)),
        (None, "22:30", ()),
        (3600, "03:00", range(1, 4)),
        ("22:00", "01:00", (0, 1, 23, 24, 25)),
    ],
)
def test_clock_times_run_through_midnight(after, before, hours):
    rules = (Rule(stage="N2", after=after, before=before),)
    (condition,) = conditions_of(rules, datetime(2020, 1, 1, 23))
    assert [hour for hour in range(30) if condition.in_range(3600 * hour)] == list(hours)


def test_rules_get_names_of_their_own():
    conditions = conditions_of((RULE, RULE, Rule(stage="REM", name="N3")), None)
    assert [condition.name for condition in conditions] == ["N3", "N3 (2)", "N3 (3)"]


@pytest.mark.parametrize("spelling", ['"1:30"', '"01:30"', "01:30:00", '"1:30 am"'])
def test_a_rule_is_read_as_typed_and_survives_saving(spelling):
    settings = Settings.from_toml(f'version = 2\n[[rules]]\nstage = "rem"\nafter = {spelling}')
    assert settings.rules == (Rule(stage="REM", after=time(1, 30)),)
    assert Settings.from_toml(settings.to_toml()) == settings


@pytest.mark.parametrize(
    "options",
    [
        {"stage": "N4"},
        {"probability": 90},
        {"hold": -1},
        {"after": "soon"},
        {"after": "1.30"},
        {"after": 100, "before": 50},
        {"after": "1:00", "before": "01:00"},
    ],
)
def test_an_impossible_rule_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Rule(**{"stage": "N3"} | options)
