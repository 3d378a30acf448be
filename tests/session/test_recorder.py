import errno
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import pyxdf

from monitor.errors import InputError
from monitor.files.xdf import blocks as xdf_blocks
from monitor.files.xdf.reader import XdfRecording
from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.session.resume import unfinished_night
from monitor.session.sinks import appender, disk
from monitor.session.sinks import recorder as recorder_module
from monitor.session.sinks.recorder import Recorder
from monitor.settings import Settings
from monitor.signals.overrides import Overrides
from monitor.signals.streams import Marker
from monitor.sleep.stages import likeliest
from monitor.timeline.assembler import Assembler
from monitor.timeline.packets import Header, Samples
from tests.lsl.senders import wait_for
from tests.senders import description_xml, eventful_night, on_grid, signal

AMP = Header(0, description_xml())


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(appender, "WRITE_EVERY_S", 0.01)
    monkeypatch.setattr(appender, "SYNC_EVERY_S", 0.02)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "night.xdf"


def opened(path, settings=None, **options):
    return Recorder(path, settings or Settings(), model_hash="abc", **options)


def by_pyxdf(path):
    streams, _ = pyxdf.load_xdf(path, synchronize_clocks=False, dejitter_timestamps=False)
    return {each["info"]["stream_id"]: each for each in streams}


def values_of(packets, connection=0):
    mine = [each for each in packets if isinstance(each, Samples) and each.connection == connection]
    return np.concatenate([each.values for each in mine])


def fits_of(results, name):
    fitted = [each for one in results for each in one.fitted if each.layout.stream.name == name]
    times = np.concatenate([each.time_s for each in fitted])
    return times, np.concatenate([each.fits.mean.ravel() for each in fitted])


@pytest.mark.parametrize("block_bytes", [3000, 1 << 20])
def test_replay_gives_the_live_results(path, monkeypatch, block_bytes):
    monkeypatch.setattr(xdf_blocks, "BLOCK_BYTES", block_bytes)
    settings, packets = Settings(input=Overrides(labels=("Fpz-Cz", "Pz-Oz"))), eventful_night()
    recorder = opened(path, settings, participant="P <7>")
    assembler, pipeline, batches, live = Assembler(settings.input), Pipeline(settings), [], []
    note = Marker(20.125, "a <note>", kind="note")
    for at in range(0, len(packets) + 7, 7):
        if change := settings.changed(order=4) if at == 700 else None:
            recorder.write_settings(change)
            recorder.write_marker(note)
        recorder.write_packets(packets[at : at + 7])
        batches.append(
            Batch.of(
                assembler.push(packets[at : at + 7]) if at < len(packets) else assembler.flush()
            )
        )
        live.append(pipeline.push(replace(batches[-1], settings=change)))
        recorder.write(live[-1])
    recorder.close()
    assert recorder.alarm is None

    recording = XdfRecording(path)
    assert (recording.participant, recording.model_hash) == ("P <7>", "abc")
    assert recording.settings == settings and note in recording.markers
    assert abs(recording.start_time - datetime.now()) < timedelta(minutes=10)
    np.testing.assert_equal(on_grid(recording.batches(7)), on_grid(batches))
    pipeline = Pipeline(recording.settings)
    replayed = [pipeline.push(batch) for batch in recording.batches(30)]
    for name in ("Amp", "Heart"):
        for ours, theirs in zip(fits_of(replayed, name), fits_of(live, name), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-7)
    stages = [each.stages for results in live for each in results.staged]
    shown = [likeliest(each.probabilities[each.time_s % 30 == 0]) for each in stages]
    assert np.array_equal(recording.live_hypnogram().stages, np.concatenate(shown))

    streams = by_pyxdf(path)
    for connection in range(4):
        assert np.array_equal(streams[connection]["time_series"], values_of(packets, connection))
    assert streams[3]["clock_values"] == [4000]
    names = {each["info"]["name"][0] for each in streams.values()}
    assert {f"sleep-monitor {each}" for each in ("stages", "Amp coefficients", "Amp noise")} < names
    assert len(pyxdf.load_xdf(path)[0]) == len(streams)


def test_the_default_file_is_dated_private_and_never_overwritten(private_home):
    first, second = opened(None), opened(None)
    first.write_packets([AMP, *signal(0, 0, 2)])
    second.write_packets([AMP])
    first.close()
    second.close()
    assert list((private_home / "data").iterdir()) == [first.path]
    assert f"{datetime.now():%Y-}" in first.path.name
    assert os.name == "nt" or first.path.stat().st_mode & 0o077 == 0
    before = first.path.read_bytes()
    with pytest.raises(InputError, match="never overwritten"):
        opened(first.path)
    assert first.path.read_bytes() == before and unfinished_night() is None


def test_a_file_that_cannot_be_used_is_refused_at_the_start(path, monkeypatch):
    with pytest.raises(InputError, match=r"\.xdf"):
        opened(path.with_suffix(".edf"))
    with pytest.raises(InputError, match="no unfinished night"):
        opened(None, resume=True)
    path.write_bytes(b"XDF:")
    with pytest.raises(InputError, match="did not record"):
        opened(path, resume=True)
    with pytest.raises(InputError, match="cannot record"):
        opened(path / "inside.xdf")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    with pytest.raises(InputError, match="1 MB free"):
        opened(path.with_name("other.xdf"))
    assert list(path.parent.iterdir()) == [path]


def test_too_little_space_for_the_night_raises_the_alarm(path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**9))
    recorder = opened(path)
    recorder.write_packets([Header(0, description_xml(rate=2000, channels=256))])
    assert "1,000 MB free" in wait_for(lambda: recorder.alarm)
    recorder.close()


@pytest.mark.parametrize("memory", [1 << 20, 9000])
def test_a_full_disk_raises_the_alarm_and_writing_resumes(path, monkeypatch, memory):
    recorder, packets, full, write = opened(path), signal(0, 0, 30), threading.Event(), os.write

    def failing_write(descriptor, data):
        if full.is_set() and threading.current_thread().name == "record":
            write(descriptor, data[:5])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(descriptor, data)

    monkeypatch.setattr(os, "write", failing_write)
    recorder.write_packets([AMP, *packets[:100]])
    wait_for(lambda: not recorder._file.unwritten_bytes)
    full.set()
    monkeypatch.setattr(appender, "MOST_WAITING_BYTES", memory)
    recorder.write_packets(packets[100:200])
    recorder.write_marker(Marker(15.0, "kept", kind="note"))
    wait_for(lambda: "no space left" in (recorder.alarm or ""))
    full.clear()
    wait_for(lambda: packets[100].values[-1].tobytes() in path.read_bytes())
    monkeypatch.setattr(appender, "MOST_WAITING_BYTES", 1 << 20)
    recorder.write_packets(packets[200:])
    recorder.close()
    recording, kept = XdfRecording(path), by_pyxdf(path)[0]["time_series"]
    assert (recording.duration_s, recording.markers[0].text) == (30, "kept")
    assert recording.notices == ()
    if memory > 9000:
        assert recorder.alarm is None and np.array_equal(kept, values_of(packets))
    else:
        assert "lacks" in recorder.alarm
        assert recording.gaps[0].length_s == pytest.approx(30 - len(kept) / 100)


def test_a_stuck_disk_blocks_no_caller(path, monkeypatch):
    freed, write = threading.Event(), os.write
    monkeypatch.setattr(os, "write", lambda *arguments: freed.wait(60) and write(*arguments))
    recorder = opened(path)
    with monkeypatch.context() as patch:
        patch.setattr(appender, "STUCK_S", 0.05)
        recorder.write_packets([AMP, *signal(0, 0, 5)])
        assert "stuck" in wait_for(lambda: recorder.alarm)
    freed.set()
    recorder.close()
    assert XdfRecording(path).duration_s == 5


posix = pytest.mark.skipif(os.name == "nt", reason="Windows lets nobody remove an open file")


@posix
@pytest.mark.parametrize("fate", ["deleted", "renamed", "folder deleted", "replaced", "at the end"])
def test_a_deleted_or_moved_recording_is_saved_again_whole(tmp_path, monkeypatch, fate):
    monkeypatch.setattr(appender, "MOST_BYTES_A_WRITE", 1000)
    path, packets = tmp_path / "study" / "night.xdf", signal(0, 0, 30)
    recorder = opened(path)
    recorder.write_packets([AMP, *packets[:100]])
    wait_for(lambda: packets[99].values[-1].tobytes() in path.read_bytes())
    if fate == "renamed":
        path.rename(tmp_path / "elsewhere.xdf")
    elif fate == "folder deleted":
        path.parent.rename(tmp_path / "bin")
    elif fate == "replaced":
        (tmp_path / "other").write_text("not ours")
        (tmp_path / "other").replace(path)
    else:
        monkeypatch.setattr(appender, "SYNC_EVERY_S", 60 if fate == "at the end" else 0.02)
        path.unlink()
    if fate != "at the end":
        assert "saved again" in wait_for(recorder.take_notices)[0]
        with pytest.raises(InputError, match="another monitor"):
            opened(recorder.path, resume=True)
    recorder.write_packets(packets[100:])
    recorder.close()
    assert recorder.path == (path.with_name("night-2.xdf") if fate == "replaced" else path)
    assert fate != "replaced" or path.read_text() == "not ours"
    assert np.array_equal(by_pyxdf(recorder.path)[0]["time_series"], values_of(packets))
    assert recorder.alarm is None and recorder.path.stat().st_mode & 0o077 == 0


@posix
def test_a_deleted_recording_with_no_room_is_an_alarm_and_a_shortfall(path, monkeypatch):
    recorder = opened(path)
    recorder.write_packets([AMP, *signal(0, 0, 5)])
    wait_for(lambda: path.stat().st_size)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1))
    path.unlink()
    wait_for(lambda: "cannot be saved again: no space" in (recorder.alarm or ""))
    recorder.close()
    assert "could not be saved again" in recorder.shortfall


@posix
def test_macos_is_asked_to_empty_the_drives_cache(monkeypatch):
    import fcntl

    calls = []
    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda *arguments: calls.append(arguments))
    disk.sync(7)
    assert calls == [(7, 51)]


CHILD = """
import sys
from monitor.session.sinks.recorder import Recorder
from monitor.settings import Settings
from monitor.timeline.packets import Header
from monitor.signals.streams import Marker
from tests.senders import description_xml, signal

recorder = Recorder(None, Settings(), model_hash="abc")
recorder.write_marker(Marker(0.0, "lights off", kind="note"))
recorder.write_packets([Header(0, description_xml()), *signal(0, 9000, 20)])
print(recorder.path, flush=True)
sys.stdin.read()
"""


def test_a_killed_night_opens_and_is_taken_up_even_after_a_reboot(monkeypatch, tmp_path):
    pipe, root = subprocess.PIPE, Path(__file__).parents[2]
    with subprocess.Popen(
        [sys.executable, "-c", CHILD], stdin=pipe, stdout=pipe, cwd=root
    ) as child:
        path, sent = Path(os.fsdecode(child.stdout.readline().strip())), signal(0, 9000, 20)
        wait_for(lambda: sent[-1].values[-1].tobytes() in path.read_bytes())
        assert unfinished_night() is None
        with monkeypatch.context() as patch, pytest.raises(InputError, match="another monitor"):
            patch.setenv("SLEEP_MONITOR_HOME", str(tmp_path))
            os.link(path, tmp_path / "another name.xdf")
            opened(tmp_path / "another name.xdf", resume=True)
        child.kill()
    assert np.array_equal(by_pyxdf(path)[0]["time_series"], values_of(sent))
    whole, began = path.read_bytes(), XdfRecording(path).start_time
    path.write_bytes(whole + b"\x04\xff\x00\x00\x00\x03\x00torn")
    assert wait_for(unfinished_night) == path

    class Later(datetime):
        @classmethod
        def now(cls):
            return began + timedelta(seconds=300)

    monkeypatch.setattr(recorder_module, "datetime", Later)
    recorder = opened(None, Settings(order=3), resume=True, lsl_clock=lambda: 40.0)
    packets = [Header(recorder.next_connection, AMP.xml), *signal(1, 42, 10)]
    recorder.write_packets(packets)
    assembler = Assembler(Overrides())
    batches = [
        *recorder.earlier.batches(assembler),
        *map(Batch.of, (assembler.push(packets), assembler.flush())),
    ]
    recorder.close()
    assert [batch.settings.order for batch in batches if batch.settings] == [6, 3]
    assert [each.text for batch in batches for each in batch.markers] == ["lights off"]
    assert np.array_equal(on_grid(batches)["Amp"][0], np.r_[:2000, 30_200:31_200])
    recording = XdfRecording(path)
    np.testing.assert_equal(on_grid(recording.batches(30)), on_grid(batches))
    assert abs(recording.start_time - began) < timedelta(seconds=0.01) and not recording.notices
    assert path.read_bytes().startswith(whole) and len(by_pyxdf(path)[1]["time_stamps"]) == 1000
    assert unfinished_night() is None
