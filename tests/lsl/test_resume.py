"""A night that is taken up again over real LSL."""

import time
from pathlib import Path

import numpy as np
import pytest
import pyxdf

from monitor.files.xdf.format import END_CHUNK
from monitor.history.night import History
from monitor.lsl.library import lsl_clock
from monitor.session.health import SIGNAL_LOST, faults
from monitor.session.live import OTHER_MODEL
from monitor.session.offline import analyse
from monitor.session.opening import Live, open_night
from monitor.session.resume import unfinished_night
from monitor.session.sinks.callbacks import Callbacks
from monitor.settings import Settings
from tests.lsl.senders import PATIENCE_S, Seen, Sender, monitoring, reach, wait_for
from tests.nights import always_n3, eeg

pytestmark = pytest.mark.usefixtures("unhurried")
CHANNELS = [{"label": label, "unit": "uV"} for label in ("C4-M1", "ECG")]


def crash(session):
    """Leave an ended session's file as a crash would."""
    path = session.source.recording_path
    path.write_bytes(path.read_bytes().removesuffix(END_CHUNK))
    return path


def test_a_resumed_night_keeps_its_name_its_stager_and_its_whole_history(name):
    samples, zero = eeg(130, 100, channels=2), lsl_clock() - 100
    sender = Sender(name, channels=CHANNELS)
    with monitoring(name) as (session, _):
        sender.push(samples[:9000], zero + np.arange(9000) / 100)
        reach(session, 90)
    path, history = crash(session), History()
    sender.close()

    session = open_night(Live(resume=True), history=history)
    session.start()
    try:
        wait_for(lambda: not session.source.catching_up)
        assert (session.source.name, session.source.origin) == (name, "live")
        wait_for(lambda: session.status.stalled)
        assert not faults(session, session.status, "stalled")
        session.source.reconnect_by = time.monotonic()
        assert faults(session, session.status, "stalled") == {(SIGNAL_LOST, f"{name} went silent")}
        sender = Sender(name, channels=CHANNELS)
        sender.push(samples[9000:], zero + 110 + np.arange(4000) / 100)
        reach(session, 150)
    finally:
        session.stop()
        assert session.wait(PATIENCE_S) and session.error is None
    history.complete()

    whole = analyse(path)
    assert np.isfinite(whole.epoch_probabilities()[[1, 2, 4]]).all()
    np.testing.assert_allclose(
        history.epoch_probabilities(), whole.epoch_probabilities(), atol=1e-5
    )
    for span in ((0, 90), (120, 150)):  # the displayed signal's filters begin afresh at 110 s
        np.testing.assert_allclose(history.signal(["ECG"], *span), whole.signal(["ECG"], *span))
        ours, theirs = (each.fits("ECG", *span).mean for each in (history, whole))
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert whole.searched.pairs and history.searched.pairs == whole.searched.pairs
    for pair in whole.searched.pairs:
        ours, theirs = (each.searched.between(*pair, 0, 90) for each in (history, whole))
        assert theirs.any() and np.array_equal(ours, theirs)
    assert history.gaps == whole.gaps and len(history.gaps) == 1
    streams, _ = pyxdf.load_xdf(path, [{"type": "SleepStage"}])
    seconds = np.concatenate([stream["time_series"][:, -1] for stream in streams])
    assert seconds.tolist() == list(range(1, 151))


def test_a_resumed_night_says_that_its_model_has_gone_and_dates_its_first_line(name, tmp_path):
    sender, model, updates = Sender(name), always_n3(tmp_path), []
    with monitoring(name, settings=Settings(model=model)) as (session, _):
        sender.noise(10)
        reach(session, 10)
    crash(session)
    Path(model).unlink()
    outputs = [Callbacks(updates.append), seen := Seen()]
    session = open_night(Live(resume=True), outputs=outputs)
    session.start()
    wait_for(lambda: updates)
    assert session.end(PATIENCE_S) and OTHER_MODEL in seen.all("notices")
    assert (updates[0].status, updates[0].time_s) == ("stalled", pytest.approx(10, abs=0.1))


def test_a_lookalike_that_ran_beside_the_sleeper_is_not_taken_after_a_crash(name):
    own, other = Sender(name, source_id="own"), Sender(name, source_id="other")
    with monitoring(f"{name}:EEG@{own.outlet.get_info().hostname()}#own") as (session, _):
        own.noise(5)
        reach(session, 5)
        wait_for(lambda: own.noise(0.1).size and session.source._excluded)
    path = crash(session)
    own.close()
    with monitoring(resume=True) as (session, seen):
        wait_for(lambda: f"Waiting for {name}" in seen.all("notices"))
        wait_for(
            lambda: (
                "other" in {s.source_id for s in session.source._acquisition._discovery.streams()}
            )
        )
        count = len(seen.results)
        wait_for(lambda: len(seen.results) > count + 10)
        assert not other.outlet.have_consumers()
    assert unfinished_night() == path


def test_unix_stamps_are_recorded_with_their_way_to_this_computers_clock(name):
    sender = Sender(name)
    with monitoring(name) as (session, seen):
        sender.noise(10, 1.8e9)
        reach(session, 10)
    (signal,), _ = pyxdf.load_xdf(session.source.recording_path, [{"name": name}])
    assert signal["time_stamps"][0] == pytest.approx(seen.results[-2].clock_zero, abs=0.005)
