"""Where the participant's code goes, and where it does not."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pytest

from monitor.files.arrays import ArrayRecording
from monitor.files.edf.export import export_recording
from monitor.files.participant import public_text
from monitor.files.readers import open_recording
from monitor.session import naming
from monitor.session.opening import open_night
from monitor.session.sinks.recorder import Recorder
from monitor.session.streamer import Streamer
from monitor.settings import Settings
from monitor.signals.streams import Marker
from monitor.sleep.stages import Hypnogram
from monitor.timeline.packets import Header
from tests.cli.test_info_export import run
from tests.commands import sleep_monitor
from tests.lsl.senders import Seen
from tests.nights import eeg
from tests.senders import description_xml, signal


def recorded(path=None, **who):
    recorder = Recorder(path, Settings(), model_hash="abc", **who)
    recorder.write_packets([Header(0, description_xml()), *signal(0, 100, 8)])
    recorder.close()
    return recorder.path


@pytest.mark.parametrize(
    ("bed", "code", "ending"),
    [
        ("", "", ""),
        ("", "P07", "-P07"),
        ("Room 2", "../P 07: é", "-Room-2-P-07-é"),
        ("", "𠀀" * 300, "-" + "𠀀" * 24),
    ],
    ids=["none", "code", "awkward", "long"],
)
def test_a_recording_is_named_after_its_bed_and_participant(private_home, bed, code, ending):
    path = recorded(bed=bed, participant=code)
    assert path.parent == private_home / "data"
    assert re.fullmatch(rf"night-\d{{4}}-\d\d-\d\d-\d{{6}}{ending}\.xdf", path.name)
    assert open_recording(path).participant == code


def test_beds_that_start_in_one_second_each_get_a_file(monkeypatch):
    class Stopped(datetime):
        now = staticmethod(lambda: datetime(2024, 3, 1, 22))

    monkeypatch.setattr(naming, "datetime", Stopped)
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: recorded(), range(8)))) == 8


def test_info_gives_the_code(tmp_path):
    path = recorded(tmp_path / "a.xdf", participant="P07")
    assert "participant P07" in run("info", path).stdout
    assert json.loads(run("info", path, "--json").stdout)["participant"] == "P07"


@pytest.mark.parametrize("name", [None, "study_p07_night1.xdf"])
def test_a_file_is_played_over_lsl_under_a_name_without_the_code(tmp_path, name):
    path = recorded(name and tmp_path / name, participant="P-07")
    session = open_night(path, sinks=[seen := Seen()])
    session.run()
    assert (session.source.name, session.source.participant) == (path.name, "P-07")
    public = Streamer(open_recording(path)).name
    assert public == ("study_participant_night1.xdf" if name else f"{path.name[:23]}.xdf")
    assert seen.results[0].source.name == public


def test_an_export_is_played_without_the_code_too(tmp_path):
    path = recorded(tmp_path / "a.xdf", participant="P 07")
    for name, options in (("sub-P07.edf", []), ("b.edf", ["--anonymous"])):
        assert run("export", path, tmp_path / name, *options).exit_code == 0
    assert Streamer(open_recording(tmp_path / "sub-P07.edf")).name == "sub-participant.edf"
    assert open_recording(tmp_path / "b.edf").participant == ""


def test_an_anonymous_export_leaves_out_any_spelling_of_the_code(tmp_path):
    recorder = Recorder(tmp_path / "a.xdf", Settings(), model_hash="abc", participant="P-07")
    recorder.write_packets([Header(0, description_xml()), *signal(0, 100, 8)])
    for text in ("start p07", "P_07 done", "tone"):
        recorder.write_marker(Marker(1, text))
    recorder.close()
    run("export", recorder.path, tmp_path / "out.edf", "--anonymous")
    assert [marker.text for marker in open_recording(tmp_path / "out.edf").markers] == ["tone"]


@pytest.mark.parametrize(
    ("code", "text", "kind", "public"),
    [
        ("P07", "p-07 woke, not P071", "note", "participant woke, not P071"),
        ("AB", "ab is stable", "note", "participant is stable"),
        ("101", "101", "note", "participant"),
        ("101", "101", "event", "101"),
        ("12", "room 12", "note", "room 12"),
        ("S1", "S  1", "event", "S  1"),
        ("(.*", "anything", "note", "anything"),
    ],
)
def test_the_code_is_taken_out_of_a_text_and_nothing_else_is(code, text, kind, public):
    assert public_text(Marker(0, text, kind=kind), code) == public


def test_analyze_names_the_participant_and_an_anonymous_export_does_not(tmp_path):
    path = recorded(bed="Room 2", participant="Q<7>")
    sleep_monitor("analyze", path, "--out", tmp_path)
    assert "Q<7>" in (tmp_path / "summary.csv").read_text("utf-8")
    assert "Sleep report of Q&lt;7&gt;" in next(tmp_path.glob("*.html")).read_text("utf-8")
    assert run("export", path, tmp_path / "out.edf", "--anonymous").exit_code == 0
    assert not re.search(rb"Q.7.|Room", (tmp_path / "out.edf").read_bytes()[:2048])


@pytest.mark.parametrize("code", ["2", "A"])
def test_a_short_code_costs_an_anonymous_copy_of_an_export_no_stage(tmp_path, code):
    recording, hypnogram = ArrayRecording(eeg(60, 100), 100, ["C3"], "uV"), Hypnogram(np.r_[2, 3])
    export_recording(recording, tmp_path / "a.edf", hypnogram=hypnogram, participant=code)
    run("export", tmp_path / "a.edf", tmp_path / "b.edf", "--anonymous")
    first, second = (open_recording(tmp_path / name).markers for name in ("a.edf", "b.edf"))
    assert len(first) == 3 and first == second
