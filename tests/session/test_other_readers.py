"""What pyxdf, with its defaults, and EEGLAB's rules make of a recording."""

import shutil
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import pyxdf

from monitor.files.xdf import format as xdf
from monitor.files.xdf.packets import survey, wall_clocks
from monitor.files.xdf.reader import XdfRecording
from monitor.files.xdf.writer import XdfEncoder
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.session.sinks import recorder as recorder_module
from monitor.session.sinks.recorder import Recorder
from monitor.settings import Settings
from monitor.signals.streams import ARM, Marker
from monitor.timeline.assembler import Assembler
from monitor.timeline.packets import ClockOffset, Header, Samples
from tests.senders import description_xml, on_grid, signal

UNIX = 1.8e9


def record(path, start, seconds, *, clock, offset=0.0, resume=False, marks=()):
    """Monitor from `start` on this computer's clock a sender whose stamps are `clock` ahead."""
    settings = Settings()
    recorder = Recorder(path, settings, model_hash="", resume=resume, lsl_clock=lambda: start)
    assembler, pipeline, number = (
        Assembler(settings.input),
        Pipeline(settings),
        recorder.next_connection,
    )
    for batch in recorder.earlier.batches(assembler) if resume else ():
        pipeline.push(batch)
    samples = signal(number, start, seconds, clock=clock, size=100)
    for packet in [Header(number, description_xml()), ClockOffset(number, start, offset), *samples]:
        recorder.write_packets([packet])
        recorder.write(pipeline.push(Batch.of(assembler.push([packet]))))
        recorder.write_shifts(assembler.shifts())
    for mark in marks:
        recorder.write_marker(mark)
    recorder.write(pipeline.push(Batch.of(assembler.flush(), markers=marks)))
    recorder.close()


def reboot(monkeypatch, path, after_s):
    """Set the wall clock `after_s` on from its first logged time; return the old LSL time."""
    found = survey(path)
    stamp, wall = wall_clocks(found)[0]
    now = wall + timedelta(seconds=after_s)

    class Later(datetime):
        @classmethod
        def now(cls):
            return now

    monkeypatch.setattr(recorder_module, "datetime", Later)
    return stamp + after_s


def typed(streams, kind):
    return [stream for stream in streams if stream["info"]["type"] == [kind]]


@pytest.mark.parametrize(("clock", "offset"), [(0, 0), (UNIX, 0), (-700, 700)])
def test_pyxdf_has_signal_stages_and_markers_on_one_clock_across_a_reboot(
    tmp_path, monkeypatch, clock, offset
):
    path, marks = tmp_path / "night.xdf", (Marker(12.5, "lights off", kind="note"),)
    record(path, 9000, 20, clock=clock, offset=offset, marks=marks)
    back = reboot(monkeypatch, path, 300)
    later = clock + back - 40 if clock else 0  # other clocks go on through a reboot
    marks = (Marker(310.0, ARM, kind="control"), Marker(315.0, "turned", kind="note"))
    record(path, 40, 20, clock=later, offset=-later if offset else 0, resume=True, marks=marks)

    streams, _ = pyxdf.load_xdf(path)
    stamps = np.concatenate([each["time_stamps"] for each in typed(streams, "EEG")])
    indices, _ = on_grid(XdfRecording(path).batches(30))["Amp"]
    assert stamps[[0, 2000]] == pytest.approx([9000, back], abs=0.005)
    np.testing.assert_allclose(stamps - stamps[0], indices / 100, atol=0.006)
    stages = typed(streams, "SleepStage")
    assert len(stages) == 2
    for each in stages:
        time_s = each["time_series"][:, -1]
        np.testing.assert_allclose(each["time_stamps"] - stamps[0], time_s, atol=1e-4)
    # EEGLAB takes one text a sample from the streams of this type.
    events = {
        text: stamp - stamps[0]
        for each in typed(streams, "Markers")
        for (text,), stamp in zip(each["time_series"], each["time_stamps"], strict=True)
    }
    assert events.keys() == {"lights off", "turned", "arm"}
    assert [events["lights off"], events["turned"]] == pytest.approx([12.5, 315], abs=1e-4)
    assert 310 <= round(events["arm"], 3) <= 321


@pytest.mark.parametrize("slept_s", [0, 40])
def test_unix_stamps_stay_aligned_through_a_whole_night_and_a_suspend(tmp_path, slept_s):
    encoder, here = XdfEncoder(xdf.FIRST_OWN_ID), 9000.123 + 5.01 * np.arange(8000)
    pieces = [*encoder.packet(Header(1, description_xml(rate=0)))]
    for time in here:
        ahead = UNIX - 9000.123 + slept_s * (time > 40_000)
        pieces += encoder.packet(Samples(1, np.array([time + ahead]), np.zeros((1, 2)), time))
        pieces += encoder.align({1: -ahead})
    (tmp_path / "night.xdf").write_bytes(xdf.file_start("", "") + b"".join(p for p, _ in pieces))
    (stream,), _ = pyxdf.load_xdf(tmp_path / "night.xdf")
    np.testing.assert_allclose(stream["time_stamps"], here, rtol=0, atol=1e-4)


def test_a_version_1_night_is_resumed_whole(tmp_path, monkeypatch):
    path = shutil.copy(Path(__file__).parents[1] / "files" / "version1.xdf", tmp_path / "old.xdf")
    before = XdfRecording(path)
    earlier = on_grid(before.batches(30))
    back = reboot(monkeypatch, path, 1000)
    record(path, 40, 10, clock=0, resume=True)

    after = XdfRecording(path)
    grid = on_grid(batch.split(before.duration_s)[0] for batch in after.batches(30))
    np.testing.assert_equal(grid, earlier)
    assert after.markers == before.markers and after.start_time == before.start_time
    streams, header = pyxdf.load_xdf(path)
    assert header["info"]["sleep_monitor"][0]["format"] == ["2"]
    assert typed(streams, "EEG")[-1]["time_stamps"][0] == pytest.approx(back, abs=0.005)
