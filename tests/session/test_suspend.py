"""Simulated nights in which the computer sleeps, or a stream begins before the first."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest

from monitor.files.readers import open_recording
from monitor.files.xdf import format as xdf
from monitor.files.xdf.writer import XdfEncoder
from monitor.session import suspend
from monitor.session.suspend import SuspendWatch
from monitor.settings import Settings
from monitor.signals.overrides import Overrides
from monitor.sleep.stages import STAGES
from monitor.timeline.assembler import Assembler
from monitor.timeline.packets import ClockOffset, Header, Samples, Suspend
from tests.cli.test_info_export import run
from tests.files.helpers import read_with_edfio
from tests.senders import by_arrival, description_xml, marker, marker_header, on_grid, signal

START = datetime(2024, 3, 4, 23, tzinfo=UTC)
AMP = Header(0, description_xml())
# By the sender's clock: what it reads more than ours, and whether it runs on while we sleep.
CLOCKS = {"ours": (0.0, False), "Unix": (1.7e9, True), "another computer's": (7e4, True)}


def night(sender, slept_s):
    """Return the packets of 90 s from LSL time 1000, and after a sleep of 89 s more from 1091."""
    clock, runs_on = CLOCKS[sender]
    later = clock + slept_s * runs_on
    before, after = signal(0, 1000, 90, clock=clock), signal(0, 1091, 89, clock=later)
    offset = -clock if sender == "another computer's" else 0.0
    if offset:  # LSL repeats the old offset at first
        after[5:5] = [ClockOffset(0, 0, offset + 0.01)]
        after[50:50] = [ClockOffset(0, 0, -later)]
    return [AMP, ClockOffset(0, 0, offset), *before], after


def write(path, packets, wall_lead):
    """Record with a `clock` row each minute, a note at 150 s, and W shown at 0-120 s, then N2."""
    encoder, logged = XdfEncoder(xdf.FIRST_OWN_ID), -np.inf
    pieces = [(xdf.file_start("", ""), True), *encoder.log("settings", Settings().to_toml())]
    for packet in packets:
        pieces += encoder.packet(packet)
        if isinstance(packet, Samples) and packet.arrival - logged > 60:
            logged = packet.arrival
            wall = START + timedelta(seconds=logged - 1000 + wall_lead(logged))
            pieces += encoder.log("clock", wall.isoformat())
    pieces += encoder.log("note", "late", 150.0)
    event = {"time_s": 160.0, "action": "start", "rule": "Ann", "stage": "N2", "reason": ""}
    pieces += encoder.log("trigger", json.dumps(event | {"sample": 16_000}), 160.0)
    times = np.arange(1.0, 181)
    rows = np.column_stack([np.eye(5)[np.where(times > 120, 2, 0)], times])
    columns = tuple((name, "") for name in (*STAGES, "time_s"))
    pieces += encoder._result("stages", xdf.STAGES_TYPE, "double64", columns, times + 1000, rows)
    path.write_bytes(b"".join(data for data, _ in pieces))
    return path


@pytest.mark.parametrize("slept_s", [8, 3600])
@pytest.mark.parametrize("sender", CLOCKS)
def test_a_suspend_is_a_gap_of_its_length_live_and_later(tmp_path, sender, slept_s):
    before, after = night(sender, slept_s)
    packets = [*before, Suspend(slept_s), *after]
    assembler = Assembler(Overrides())
    live = assembler.push(packets)
    assert np.array_equal(
        on_grid([live])["Amp"][0], np.r_[:9000, np.r_[9100:18_000] + 100 * slept_s]
    )
    assert assembler.note(1100, "").time_s == pytest.approx(100 + slept_s, abs=0.002)
    assert live.notices == (f"The computer slept for {slept_s} s, which is a gap",)
    later = open_recording(write(tmp_path / "a.xdf", packets, lambda t: slept_s * (t > 1091)))
    np.testing.assert_equal(on_grid(later.batches(30)), on_grid([live]))
    assert abs(later.start_time - START.replace(tzinfo=None)).total_seconds() < 0.01
    assert later.markers[0].time_s == 150


@pytest.mark.parametrize("sender", CLOCKS)
def test_a_suspend_that_the_night_did_not_notice_shows_in_its_clock_rows(tmp_path, sender):
    before, after = night(sender, 600)
    recording = open_recording(
        write(tmp_path / "a.xdf", before + after, lambda t: 600 * (t > 1091))
    )
    [gap] = recording.gaps
    assert (gap.start_s, gap.length_s) == pytest.approx((90, 601), abs=0.011)
    assert abs(recording.start_time - START.replace(tzinfo=None)).total_seconds() < 0.01
    assert [recording.markers[0].time_s, recording.triggers[0].time_s] == pytest.approx([750, 760])
    assert recording.triggers[0].sample == 76_000
    assert recording.live_hypnogram().stages.tolist() == [0] * 3 + [-1] * 20 + [0, 2, 2]


@pytest.mark.parametrize(
    ("between", "wall_lead"),
    [
        ([], lambda t: 20 * (1050 < t < 1070)),
        ([], lambda t: -500 * (t > 1091)),
        ([Suspend(0.0)], lambda t: 500 * (t > 1091)),
    ],
    ids=["a row written late", "set back", "known to be set forward"],
)
def test_other_jumps_of_the_wall_clock_are_no_gap(tmp_path, between, wall_lead):
    packets = [AMP, *signal(0, 1000, 90), *between, *signal(0, 1090, 90)]
    assert open_recording(write(tmp_path / "a.xdf", packets, wall_lead)).gaps == ()


def test_the_watch_tells_sleep_from_a_clock_that_is_set(monkeypatch):
    clocks = SimpleNamespace(lsl=5.0, boot=70.0, wall=1.7e9)
    monkeypatch.setattr(suspend, "clock_with_sleep", lambda: clocks.boot)
    monkeypatch.setattr(suspend, "time", SimpleNamespace(time=lambda: clocks.wall))
    watch = SuspendWatch(lambda: clocks.lsl)
    for lsl, boot, wall, expected in [
        (50, 50, 50, []),
        (1, 601, 601, [Suspend(600)]),
        (1, 1, 601, [Suspend(0)]),
        (1, 1, -601, []),
    ]:
        clocks.lsl, clocks.boot, clocks.wall = (
            clocks.lsl + lsl,
            clocks.boot + boot,
            clocks.wall + wall,
        )
        assert watch.poll() == expected


def test_signal_from_before_the_first_stream_is_in_info_and_export(tmp_path):
    eeg, belt = signal(0, 1000, 180), signal(1, 987.5, 192.5, rate=50, channels=1)
    backlog = [replace(each, arrival=max(each.arrival, 1002.0)) for each in belt]
    headers = [AMP, Header(1, description_xml("Belt", 50, 1, type="Resp")), marker_header(2)]
    early = replace(marker(2, 995, "tone"), arrival=1002.0)
    path = write(tmp_path / "a.xdf", headers + by_arrival(eeg, backlog, [early]), lambda t: 0)
    analysed = open_recording(path)
    assert analysed.duration_s == 180 and "Belt began 12 s before" in analysed.notices[0]

    info = json.loads(run("info", path, "--json").stdout)
    assert (info["duration_s"], info["start_time"]) == (192.5, "2024-03-04T22:59:47.500000")
    run("export", path, tmp_path / "a.bdf")
    file = read_with_edfio(tmp_path / "a.bdf")
    assert file.startdatetime.isoformat() == info["start_time"]
    for packets, data in ((eeg, file.signals[0].data[1250:]), (belt, file.signals[2].data)):
        sent = np.concatenate([each.values[:, 0] for each in packets])
        np.testing.assert_allclose(data[: len(sent)], sent, atol=1e-4)
    onsets = {note.text: note.onset for note in file.annotations}
    expected = {"tone": 7.5, "late": 162.5, "Trigger start: Ann": 172.5, "Sleep stage N2": 132.5}
    assert {text: onsets[text] for text in expected} == expected
