"""A file in the window is analysed once, and playing only moves a cursor."""

import math
from contextlib import contextmanager

import numpy as np
import pytest

import monitor
from monitor.history.night import History
from monitor.pipeline.core import Pipeline
from monitor.session.choices import Choices
from monitor.session.dry_run import DRY_RUN
from monitor.session.opening import open_night
from monitor.session.sinks.callbacks import Callbacks
from monitor.settings import Rule, Settings
from tests.lsl.senders import PATIENCE_S, Seen, wait_for
from tests.nights import Peaks, always_n3
from tests.session.test_stored import RATE, deep_sleep


def recording():
    samples = deep_sleep()[: 500 * RATE].copy()
    samples[100 * RATE : 150 * RATE] = np.nan
    return monitor.ArrayRecording(samples, RATE, ["C4", "C3"], "uV")


@contextmanager
def paused(settings=None, outputs=(), **options):
    history = History()
    replay = open_night(recording(), Choices.of(settings), outputs, history=history, **options)
    replay.source.paused = True
    replay.start()
    try:
        replay.analysis.complete()
        yield replay, history
    finally:
        assert replay.end(PATIENCE_S)
    assert replay.error is None


def go_to(replay, time_s):
    replay.seek(time_s)
    wait_for(lambda: replay.status.time_s == time_s and not replay.source.catching_up)
    return replay.status


def test_a_seek_analyses_nothing_and_shows_what_playing_from_the_start_would(monkeypatch):
    expected = {}
    for time_s in (500, 45, 140, 310, 10):
        straight = open_night(recording(), duration_s=time_s, sinks=[seen := Seen()])
        seen.write = lambda _, s=straight, at=time_s: expected.update({at: s.status})
        straight.run()
    with paused() as (replay, history):
        monkeypatch.setattr(Pipeline, "condition", None)
        for time_s, want in expected.items():
            got = go_to(replay, time_s)
            for field in ("stage", "reason", "staged_from", "asleep_s", "in_stage_s", "quality"):
                assert getattr(got, field) == getattr(want, field), (time_s, field)
            assert got.probabilities == pytest.approx(want.probabilities, abs=1e-6)
            assert (history.now_s, history.duration_s) == (time_s, 500)


def test_arming_and_cueing_follow_the_cursor(tmp_path):
    settings, events = Settings(rules=(Rule(stage="N3"),), model=always_n3(tmp_path)), []
    with paused(settings, [Callbacks(None, events.append)], speed=1) as (replay, history):
        go_to(replay, 400)
        replay.mark("turned over")
        replay.arm()
        wait_for(lambda: replay.status.armed)
        assert not go_to(replay, 300).armed
        assert go_to(replay, 450).cueing == ("N3",) and not events
        replay.source.paused = False
        wait_for(lambda: events)
        replay.seek(0)
        wait_for(lambda: len(events) == 2)
    assert [(event.action, event.dry_run) for event in events] == [("start", True), ("stop", True)]
    assert [(event.action, event.time_s) for event in history.triggers][:2] == [
        ("arm", 400),
        ("start", 401),
    ]
    assert [marker.text for marker in history.markers] == ["turned over", "arm"]
    assert history.notices.count(DRY_RUN) == 1


def test_a_night_that_is_analysed_already_is_not_begun_again_when_playing_starts():
    replay = open_night(recording(), history=(history := History()))
    replay.analysis.complete()
    revision = history.revision
    replay.start()
    wait_for(lambda: replay.status.time_s == 500)
    assert replay.end(PATIENCE_S) and history.revision == revision


def test_new_settings_apply_to_the_whole_night_and_keep_the_notes_and_the_cursor():
    with paused() as (replay, history):
        go_to(replay, 200)
        replay.mark("turned over")
        replay.change_settings(Settings(channels=("C4-C3",), order=3))
        replay.analysis.complete()
        assert np.isfinite(history.fits("C4-C3").mean[[4, 90]]).all()
        assert [(marker.time_s, marker.text) for marker in history.markers] == [
            (200, "turned over")
        ]
        wait_for(lambda: list(replay.status.quality) == ["C4-C3"] and replay.status.time_s == 200)


def test_what_is_published_while_playing_is_what_the_pipeline_gave(monkeypatch):
    monkeypatch.setattr("monitor.session.sinks.publisher.Publisher", lambda _: Seen())
    straight, played = Seen(), Seen()
    open_night(recording(), sinks=[straight], processors=[Peaks]).run()
    with paused(outputs=[played], publish=True, processors=[Peaks], speed=math.inf) as (replay, _):
        replay.source.paused = False
        wait_for(lambda: played.results and played.results[-1].time_s == 500)
    for part in (lambda each: each.fits.mean, lambda each: each.time_s):
        got, want = (
            np.concatenate([*map(part, seen.all("fitted"))]) for seen in (played, straight)
        )
        np.testing.assert_allclose(got, want, atol=1e-3)
    got, want = (
        [p for r in seen.results for p in r.records("peaks")] for seen in (played, straight)
    )
    assert got == want
