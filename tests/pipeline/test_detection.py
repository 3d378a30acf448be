"""Events through the whole pipeline, on simulated nights that know where theirs are."""

import json
from dataclasses import astuple, replace

import numpy as np
import pytest

from monitor.history.event_summary import summarise_events
from monitor.history.events import densities, events_between
from monitor.history.night import History
from monitor.history.review import review
from monitor.pipeline.core import Pipeline
from monitor.pipeline.raw_phase import RawPhase
from monitor.pipeline.updates import Updates
from monitor.settings import Settings
from monitor.signals import montage
from monitor.signals.streams import Marker
from monitor.simulator.night import SimulatedNight
from monitor.sleep.events.phase import PhasePredictor
from monitor.sleep.scoring import Scoring
from monitor.sleep.stages import REM, STAGES, Hypnogram
from monitor.sleep.staging.model import load_model
from tests.nights import batches, eeg, stream


def history_of(feed, settings=None, **options):
    pipeline, history = Pipeline(settings or Settings(), fits=False, **options), History()
    for batch in feed:
        history.write(pipeline.push(batch))
    return history


def overlapping(events, others):
    return np.array(
        [any(a.onset_s < b.end_s and b.onset_s < a.end_s for b in others) for a in events]
    )


def of_type(events, kind, channels=None):
    return [e for e in events if e.type == kind and (channels is None or e.channel in channels)]


def altered(night, change):
    """Yield a night's batches after `change(samples, time_s)` has altered its EEG stream."""
    for batch in night.batches(60):
        chunk = batch.chunks[0]
        samples = chunk.samples.copy()
        change(samples, (chunk.start + np.arange(len(samples))) / chunk.stream.rate)
        yield replace(batch, chunks=(replace(chunk, samples=samples),))


@pytest.fixture(scope="module")
def night():
    stages = ["W"] * 6 + ["N2"] * 30 + ["N3"] * 14 + ["N2"] * 6 + ["REM"] * 30 + ["W"] * 10
    return SimulatedNight(stages=stages, arousals_an_hour=30, seed=1)


@pytest.fixture(scope="module")
def history(night):
    return history_of(night.batches(600), stage_interval_s=30)


@pytest.mark.parametrize(
    ("kind", "channel", "stages", "recall", "precision"),
    [
        ("spindle", ["C4"], ["N2"], 0.7, 0.9),
        ("slow_wave", ["F4"], ["N3"], 0.7, 0.3),  # the background of N3 has slow waves too
        ("arousal", None, ["N2", "REM"], 0.7, 0.7),  # and a movement is an arousal
        ("eye_movement", ["EOG"], ["REM"], 0.7, 0.9),
    ],
)
def test_the_simulators_events_are_found(night, history, kind, channel, stages, recall, precision):
    placed = of_type(night.events, kind)
    found = of_type(events_between(history), kind, channel)
    wanted = [event for event in placed if event.stage in stages]
    assert len(wanted) >= 10
    assert overlapping(wanted, found).mean() >= recall
    found = [e for e in found if STAGES[night.hypnogram.stages[int(e.onset_s // 30)]] in stages]
    assert overlapping(found, placed).mean() >= precision


def test_wake_is_not_searched_except_for_eye_movements(history):
    assert set(history.searched.pairs) == {
        *((kind, label) for kind in ("spindle", "slow_wave") for label in ("F4", "C4")),
        ("arousal", ""),
        ("eye_movement", "EOG"),
    }
    awake = np.repeat([False, *(history.epoch_probabilities()[:-1, 0] >= 0.8)], 30)
    assert awake.any()
    for kind, channel in history.searched.pairs:
        searched = history.searched.between(kind, channel, 0, len(awake))
        assert searched[awake].any() == (kind == "eye_movement")
        assert searched[1100:1400].mean() > 0.95
    assert {e.type for e in events_between(history) if awake[int(e.onset_s)]} == {"eye_movement"}


def test_live_input_gives_the_events_of_a_batch_analysis_in_its_updates(night, history):
    pipeline, updates, events, states = Pipeline(Settings(), end_s=400), Updates(), [], []
    live = History()
    for batch in night.batches(0.73):
        live.write(results := pipeline.push(batch))
        for update in updates.push(results):
            assert all(update.time_s - 0.25 < e.time_s <= update.time_s for e in update.events)
            events += update.events
            states += update.spindle_states
            if update.events:
                line = json.loads(update.to_json())
        if pipeline.ended:
            break
    expected = [event for event in history.records["events"] if event.time_s <= 400]
    assert [astuple(e) for e in events] == [pytest.approx(astuple(e)) for e in expected]
    assert line["events"][-1]["onset_s"] == events[-1].onset_s
    for pair in history.searched.pairs:
        assert (
            live.searched.between(*pair, 0, 400) == history.searched.between(*pair, 0, 400)
        ).all()
    for spindle in of_type(events, "spindle"):
        begun_s = [s.time_s for s in states if s.in_progress and s.channel == spindle.channel]
        assert any(spindle.onset_s < time_s < spindle.end_s + 0.4 for time_s in begun_s)


def test_bad_signal_gives_no_events_and_is_not_counted(night):
    def spoil(samples, time_s):
        loose = (time_s >= 400) & (time_s < 600)
        samples[loose, 1] += 900 * np.sin(2 * np.pi * 0.8 * time_s[loose])
        samples[loose, 1] += 60 * np.sin(2 * np.pi * 13 * time_s[loose]) * (time_s[loose] % 5 < 1)

    history = history_of(altered(night, spoil), stage_interval_s=30, end_s=900)
    assert not [e for e in events_between(history, 401, 599) if e.channel == "C4"]
    assert not history.searched.between("spindle", "C4", 401, 600).any()
    assert of_type(events_between(history, 401, 599), "spindle", ["F4"])
    assert of_type(events_between(history, 620, 900), "spindle", ["C4"])


def test_an_arousal_in_rem_needs_the_chin(night, history):
    def in_rem(history):
        return [e for e in of_type(events_between(history), "arousal") if e.stage == "REM"]

    def relax(samples, time_s):
        samples[:, -2] = np.random.default_rng(0).normal(0, 2, len(samples))

    assert in_rem(history)
    assert not in_rem(history_of(altered(night, relax), stage_interval_s=30))
    eeg_only = Settings().changed(channels=("F4", "C4"))
    without = history_of(night.batches(600), eeg_only, stage_interval_s=30)
    rem = np.repeat(without.epoch_probabilities().argmax(axis=1) == 4, 30)
    assert rem.any()
    assert not without.searched.between("arousal", "", 30, 30 + len(rem))[rem].any()
    assert not in_rem(without)


def test_onsets_are_on_the_timeline_despite_resampling_and_a_long_gap():
    source, samples = stream(rate=256), eeg(60, 256) / 2
    samples[40 * 256 : 41 * 256, 0] += 25 * np.sin(2 * np.pi * 13 * np.arange(256) / 256)
    history = history_of([*batches(source, samples), *batches(source, samples, start=100_000)])
    middles_s = [e.onset_s + e.duration_s / 2 for e in of_type(events_between(history), "spindle")]
    assert middles_s == pytest.approx([40.5, 100_000 / 256 + 40.5], abs=0.06)
    assert not history.searched.between("spindle", "C4-M1", 61, 390).any()


@pytest.mark.parametrize("size", [37, 12_000])
def test_a_movement_that_two_eye_leads_show_counts_once(size):
    onsets_s = np.arange(10, 115, 5.03)  # some end on either side of a second in the two leads
    since_s = np.arange(12_000)[:, None] / 100 - onsets_s
    samples = eeg(120, 100, 3) / [1, 5, 5]
    for column, size_uv, rise_s in ((1, 100, 0.1), (2, -160, 0.2)):
        shapes = np.clip(since_s / rise_s, 0, 1) * np.exp(-np.maximum(since_s - rise_s, 0))
        samples[:, column] += size_uv * shapes.sum(axis=1)
    samples[9000:, 2] = np.nan
    history = history_of(batches(stream(("C4-M1", "E1-M2", "E2-M2"), 100), samples, size))
    found = of_type(events_between(history), "eye_movement")
    assert [event.onset_s for event in found] == pytest.approx(onsets_s, abs=0.1)
    assert [found[0].channel, found[-1].channel] == ["E2-M2", "E1-M2"]
    assert densities(history, np.array([27, 57, 87, 112]))["eye_movement"] == pytest.approx(
        [12] * 3
    )
    marked = tuple(Marker(at, "Eye movement", 0.5, "event") for at in (9.9, 12.5))
    scoring = Scoring(Hypnogram(np.full(4, REM)), added=marked)
    summaries = summarise_events(history, review(history, load_model(), scoring))
    (summary,) = of_type(summaries, "eye_movement")
    assert (summary.channel, len(summary.events)) == ("E1-M2, E2-M2", len(onsets_s) + 1)


def test_an_eye_lead_that_hits_its_rail_gives_no_movement():
    samples = eeg(120, 200, 2) / [1, 10]
    for first in range(2100, 23_000, 1001):
        samples[first : first + 60, 1] = 5000
    history = history_of(batches(stream(("C4-M1", "EOG")), samples))
    assert history.searched.between("eye_movement", "EOG", 0, 120).mean() > 0.5
    assert not of_type(events_between(history), "eye_movement")


def test_the_raw_phase_is_a_derivations_and_keeps_its_place_across_gaps():
    source, samples = stream(("C4", "M1"), rate=250, unit="mV"), eeg(70, 250, 2) / 1000
    follower = RawPhase(montage.derive("C4-M1", montage.all_channels([source])), 0.05)
    feed = batches(source, samples, size=500, start=1_000_000)
    del feed[20]
    forecasts = list(follower.push(chunk for batch in feed for chunk in batch.chunks))
    derived = 1000 * (samples[:, 0] - samples[:, 1])
    derived[10_000:10_500] = np.nan
    whole = PhasePredictor(250, 0.05).push(derived)
    decided = np.concatenate([part.index[part.reaching(0)] for part in forecasts])
    assert decided.tolist() == (1_000_000 + whole.index[whole.reaching(0)]).tolist() != []
