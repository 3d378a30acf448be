"""A recorded night means the same later, and no output gets a cue that is not of the present."""

import csv
import math
import shutil
import signal
import subprocess
import threading
import time
from dataclasses import replace
from functools import cache

import edfio
import numpy as np
import pytest

import monitor
from monitor.history.night import History
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.pipeline.fitting import Fitting
from monitor.pipeline.freshness import Freshness
from monitor.pipeline.results import Sink
from monitor.session.analysis import Job, run_job
from monitor.session.choices import Choices
from monitor.session.dry_run import DRY_RUN
from monitor.session.offline import analyse
from monitor.session.opening import Live, open_night
from monitor.session.playback import Playback
from monitor.session.session import Session
from monitor.session.sinks.callbacks import Callbacks
from monitor.session.sinks.guard import CueGuard
from monitor.session.stored import NOT_AS_RECORDED, StoredNight
from monitor.settings import Rule, Settings
from monitor.signals.overrides import Overrides
from monitor.signals.streams import Marker
from monitor.simulator.demo import demo_path
from tests.commands import COMMAND, sleep_monitor
from tests.lsl.senders import PATIENCE_S, Sender, reach, unique, wait_for
from tests.nights import always_n3

RATE, LENGTH_S = 100, 400
RULES = (Rule(stage="N3", hold=10, pause=0),)


@cache
def deep_sleep():
    """Two channels of simulated N3."""
    night = monitor.SimulatedNight(
        900, rate=RATE, eeg_channels=2, stages=["N3"], physiology=False, seed=1
    )
    return next(night.batches(1e9)).chunks[0].samples


def send(sender, zero, start_s, end_s):
    index = np.arange(start_s * RATE, end_s * RATE)
    sender.push(deep_sleep()[index], zero + index / RATE)


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """The same signal recorded live twice, with the same rule: armed, and never armed."""
    from monitor.lsl.library import lsl_clock

    folder = tmp_path_factory.mktemp("nights")
    corrections = Overrides(labels=("C4", "Chin"))
    settings = Settings(rules=RULES, model=always_n3(folder), order=4, input=corrections)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLEEP_MONITOR_HOME", str(folder))
        patch.setattr("monitor.pipeline.results.MAX_LAG_S", PATIENCE_S)
        patch.setattr("monitor.lsl.device.STALLED_S", PATIENCE_S)  # the sender waits for both
        sender = Sender(unique())
        sessions = [
            open_night(Live([sender.name], folder / f"{name}.xdf"), Choices.of(settings, arm=arm))
            for name, arm in (("armed", True), ("idle", False))
        ]
        for session in sessions:
            session.start()
        zero = lsl_clock()
        wait_for(lambda: all(session.source._acquisition.signals for session in sessions))
        for start_s in range(0, LENGTH_S, 50):
            send(sender, zero, start_s, start_s + 50)
            for session in sessions:
                reach(session, start_s + 49)
        assert all(session.end(PATIENCE_S) for session in sessions)
    return folder


def actions(history):
    return [(event.action, event.dry_run) for event in history.triggers]


pytestmark = pytest.mark.xdist_group("stored")


def test_an_option_overrides_its_own_key_and_invents_no_trigger(nights):
    for name, expected in (("idle", []), ("armed", ["arm", "start", "stop"])):
        night = StoredNight(nights / f"{name}.xdf", Choices({"hop": 1, "input": {"unit": "uV"}}))
        history = analyse(night)
        assert (night.settings.order, night.settings.hop, night.settings.rules) == (4, 1, RULES)
        assert history.staging.labels == ("C4",)
        assert actions(history) == [(action, False) for action in expected]


def test_a_dry_run_is_asked_for_and_marked(nights, tmp_path):
    (tmp_path / "lab.toml").write_text("hop = 1")
    sleep_monitor(
        "analyze",
        nights / "idle.xdf",
        "--config",
        tmp_path / "lab.toml",
        "--order",
        8,
        "--out",
        tmp_path / "a",
    )
    assert not list((tmp_path / "a").glob("*.triggers.csv"))
    done = sleep_monitor("analyze", nights / "idle.xdf", "--arm", "--out", tmp_path / "b")
    with (tmp_path / "b" / "idle.triggers.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["action"], row["dry_run"]) for row in csv.DictReader(file)]
    assert rows == [("arm", "true"), ("start", "true"), ("stop", "true")]
    assert DRY_RUN in done.stderr and DRY_RUN in (tmp_path / "b/idle.report.html").read_text(
        "utf-8"
    )


@pytest.mark.parametrize(
    ("scored", "stop_s"),
    [("", 350), ("340,0,Lights on", 340), ("380,0,Lights on", 380)],
    ids=["none", "earlier", "later"],
)
def test_a_dry_run_takes_a_scoring_files_lights_for_the_recordings_own(tmp_path, scored, stop_s):
    samples = deep_sleep()[: LENGTH_S * RATE, 0]
    lead = edfio.EdfSignal(samples, RATE, label="C4-M1", physical_dimension="uV")
    annotations = [edfio.EdfAnnotation(350, None, "Lights on")]
    edfio.Edf([lead], annotations=annotations).write(path := tmp_path / "a.edf")
    rows = ["onset,duration,stage", "0,390,N3", scored]
    (tmp_path / "a-Hypnogram.csv").write_text("\n".join(rows))
    choices = Choices.of(Settings(rules=RULES, hop=5, model=always_n3(tmp_path)))

    assert run_job(Job(path, tmp_path, "a", choices)).summary
    with (tmp_path / "a.triggers.csv").open(encoding="utf-8-sig") as file:
        tabled = [(float(row["time_s"]), row["reason"]) for row in csv.DictReader(file)]
    replay = open_night(path, choices, history=(history := History()))
    replay.arm()
    replay.analysis.complete()
    shown = [(event.time_s, event.reason) for event in history.triggers]
    assert shown == tabled and shown[2:] == [(stop_s, "lights on")]
    assert [marker.time_s for marker in history.markers if marker.kind != "control"] == [350]


def test_other_rules_do_not_hide_a_nights_triggers_without_a_word(nights):
    replay = open_night(nights / "armed.xdf", history=(history := History()))
    replay.analysis.complete()
    assert history.triggers and NOT_AS_RECORDED not in history.notices
    replay.change_settings(replay.settings.changed(sham=True))
    replay.analysis.complete()
    assert not history.triggers and history.notices.count(NOT_AS_RECORDED) == 1


def test_a_night_opens_after_its_model_has_moved_and_says_when_the_model_differs(nights, tmp_path):
    def about_the_model(**changes):
        history = analyse(StoredNight(nights / "armed.xdf", Choices(changes)), stage_only=True)
        return "".join(notice for notice in history.notices if "model" in notice)

    assert about_the_model() == ""
    assert "differs" in about_the_model(model=None)
    moved = shutil.move(nights / "always-n3.npz", tmp_path)
    try:
        assert "always-n3.npz, has gone" in about_the_model()
        assert about_the_model(model=moved) == ""
    finally:
        shutil.move(moved, nights)


def test_a_resumed_nights_past_reaches_no_output(nights, tmp_path):
    updates, events = [], []
    path = shutil.copy(nights / "armed.xdf", tmp_path / "night.xdf")
    outputs, history = [Callbacks(updates.append, events.append)], History()
    session = open_night(Live(record=path, resume=True), None, outputs, history=history)
    session.start()
    wait_for(lambda: not session.source.catching_up)
    assert session.end(PATIENCE_S) and session.error is None
    history.complete()
    assert np.isfinite(history.fits("C4", 10, LENGTH_S - 10).mean).all()
    assert not [update for update in updates if update.status == "streaming"]
    assert "start" not in [event.action for event in events]


def test_an_error_in_the_analysis_stops_cueing_says_so_and_keeps_arming_and_counts(
    tmp_path, monkeypatch
):
    rules = (Rule(stage="N3", name="once", max_count=1), Rule(stage="N3", name="often"))
    settings = Settings(rules=rules, hop=5, model=always_n3(tmp_path))
    push, failures = Fitting.push, [ZeroDivisionError("oh")]

    def fail_once(fitting, results):
        if results.settings == settings and results.time_s > 380 and failures:
            raise failures.pop()
        return push(fitting, results)

    monkeypatch.setattr(Fitting, "push", fail_once)
    recording, events = monitor.ArrayRecording(deep_sleep(), RATE, ["C4", "C3"], "uV"), []
    source = Playback(StoredNight(recording, Choices.of(settings, arm=True)), speed=math.inf)
    source.recorded = True
    session = Session(source, settings, [CueGuard(Callbacks(None, events.append))])
    session.run()
    starts = [event for event in events if event.action == "start"]
    assert [start.rule for start in starts][:3] == ["once", "often", "often"]
    assert starts[2].time_s > 690 and "once" not in [start.rule for start in starts[1:]]
    assert [event.reason for event in events if event.action == "stop"][:2] == [
        "analysis restarted"
    ] * 2
    assert "cueing waits" in session.status.alarms[0]


def test_a_start_that_grows_old_in_a_queue_is_held_back_until_results_are_current(tmp_path):
    pipeline, events = Pipeline(Settings(rules=RULES, hop=5, model=always_n3(tmp_path))), []
    (night,) = monitor.ArrayRecording(deep_sleep()[:40_000], RATE, ["C4", "C3"], "uV").batches(1e9)
    pipeline.push(Batch(markers=(Marker(0, "arm", kind="control"),)))
    guard, ages = CueGuard(Callbacks(None, events.append)), {340: 9, 350: -60, 360: 9, 370: -60}
    for until_s, age_s in ages.items():
        head, night = night.split(until_s)
        results = pipeline.push(head)
        assert results.cueing
        guard.write(replace(results, freshness=Freshness(until_s, time.monotonic() - age_s)))
    assert [(e.action, e.time_s) for e in events] == [("start", 350), ("stop", 360), ("start", 370)]


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
def test_json_output_can_be_stopped_after_its_reader_stops_reading():
    command = [*COMMAND, "replay", demo_path(), "--json", "--speed", "max"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.read(1)
            process.terminate()
            assert process.wait(PATIENCE_S) == 0
            assert b"nothing was reading" in process.stderr.read()
        finally:
            process.kill()


def test_a_stuck_output_cannot_keep_a_live_night_from_being_saved():
    release = threading.Event()

    class Stuck(Sink):
        def write(self, results):
            release.wait()

    sender = Sender(unique())
    session = open_night(Live([sender.name]), None, [Stuck()])
    session.start()
    try:
        sender.noise(10)
        reach(session, 10)
        assert not session.end(0.5)
        assert monitor.open_recording(session.source.recording_path).duration_s == 10
    finally:
        release.set()
        session.wait()
