"""The participant's code stays off LSL, wherever it has been typed."""

from contextlib import closing
from threading import Thread

import pytest

from monitor.files.readers import open_recording
from monitor.lsl.discovery import Discovery
from monitor.lsl.library import load_lsl
from monitor.session.opening import Live, open_night
from monitor.session.streamer import Streamer
from monitor.session.ward.report import encode
from tests.lsl.senders import PATIENCE_S, Sender, find, reach, wait_for

pytestmark = pytest.mark.usefixtures("unhurried")


def subscribed(stream):
    inlet = load_lsl().StreamInlet(stream.info)
    inlet.open_stream(PATIENCE_S)
    return inlet


def test_a_streams_name_and_a_note_are_sent_without_it_and_recorded_with_it(name):
    sender = Sender(f"{name}_Q07", source_id=f"{name}-q07")
    session = open_night(Live([sender.name], participant="Q07"), publish=True)
    session.start()
    try:
        sender.noise(8)
        reach(session, 8)
        with closing(Discovery(results=True, where=f"starts-with(name,'{name}_p')")) as search:
            (outlet,) = wait_for(lambda: [s for s in search.streams() if "markers" in s.name])
        inlet = subscribed(outlet)
        session.mark("Q07 woke")
        assert inlet.pull_sample(PATIENCE_S)[0] == ["participant woke"]
        assert outlet.name == f"{name}_participant markers"
        assert "Q07" not in inlet.info(PATIENCE_S).as_xml()
        report = session.reporter._report(last=False)
        assert report.name == sender.name and b"q07" not in encode(report.public()).lower()
    finally:
        assert session.end(PATIENCE_S)

    recording = open_recording(session.source.recording_path)
    assert [marker.text for marker in recording.markers] == ["Q07 woke"]
    streamer = Streamer(recording, name=f"{name}-again", speed=100)
    markers = subscribed(find(f"{name}-again events"))
    (playing := Thread(target=streamer.run, daemon=True)).start()
    with closing(Discovery(where=f"name='{name}-again'")) as search:
        _signal = subscribed(wait_for(search.streams)[0])
    assert markers.pull_sample(PATIENCE_S)[0] == ["participant woke"]
    playing.join(PATIENCE_S)
