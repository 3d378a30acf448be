"""Headsets through BrainFlow. Only its synthetic and playback boards are ever opened."""

import importlib.util
import json
import subprocess
import sys

import numpy as np
import pytest
import pyxdf

from monitor.errors import InputError
from monitor.lsl import config, library
from monitor.lsl.headsets import boards, bridge, sender
from monitor.lsl.headsets.boards import BOARDS, Headset, parse_headset
from monitor.session.live import LiveSource
from monitor.settings import Settings
from tests.lsl.senders import monitoring, reach, wait_for

pytestmark = pytest.mark.usefixtures("unhurried")
needs_brainflow = pytest.mark.skipif(
    importlib.util.find_spec("brainflow") is None, reason="the devices extra is not installed"
)


@pytest.mark.parametrize(
    ("text", "headset", "name"),
    [
        ("cyton:COM3", Headset("cyton", "COM3"), "Cyton COM3"),
        (" Cyton_Daisy : /dev/tty0", Headset("cyton-daisy", "/dev/tty0"), "Cyton Daisy tty0"),
        ("Muse S:MuseS-1A2B", Headset("muse-s", "MuseS-1A2B"), "Muse S MuseS-1A2B"),
        ("synthetic", Headset("synthetic", ""), "Synthetic"),
    ],
)
def test_a_headset_is_read_as_people_type_it(text, headset, name):
    assert parse_headset(text) == headset == parse_headset(headset.selector)
    assert headset.name == name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("muse:Muse-1A2B", "must be one of muse-2"),
        ("muse-2", "Bluetooth name or address"),
        ("cyton:", "serial port"),
        ("playback:cyton:absent.tsv", "no file"),
    ],
)
def test_a_headset_that_would_have_to_be_guessed_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_headset(text)


def test_without_the_extra_the_remedy_is_given_and_nothing_is_recorded(monkeypatch, private_home):
    monkeypatch.setitem(sys.modules, "brainflow", None)
    with pytest.raises(InputError, match="`devices` extra"):
        LiveSource([f"{boards.PREFIX}synthetic"], Settings())
    assert not list(private_home.rglob("*.xdf"))


@pytest.mark.parametrize("own", [None, "[lab]\nSessionID = ours\n[ports]\nBasePort = 17000\n"])
def test_the_senders_session_is_private_whatever_the_users_config(own, monkeypatch, tmp_path):
    given, path = tmp_path / "given.cfg", tmp_path / "own.cfg"
    path.write_text(own or "")
    monkeypatch.setattr(library.load_lsl(), "set_config_content", given.write_text)
    monkeypatch.setattr(library, "_loaded", None)
    monkeypatch.setattr(library, "user_config", lambda: own and path)
    library.load_private_lsl()
    values = config.read_config(given)
    assert values["lab.SessionID"] == library.PRIVATE_SESSION
    assert values["ports.BasePort"] == "17000" if own else values["multicast.TTLOverride"] == "0"


@needs_brainflow
def test_every_board_has_a_description_and_its_address_goes_where_brainflow_reads_it():
    script = """import json, sys
from brainflow.board_shim import BoardShim
from monitor.lsl.headsets.boards import BOARDS, Headset
from monitor.lsl.headsets.sender import board_parameters
found = {key: board_parameters(Headset(key, board.example)) for key, board in BOARDS.items()}
found["mac"] = board_parameters(Headset("muse-2", "00:55:DA:B0:1A:2B"))
print(json.dumps({k: [BoardShim.get_board_descr(i), vars(p)] for k, (i, p) in found.items()}))"""
    found = json.loads(subprocess.check_output([sys.executable, "-W", "ignore", "-c", script]))
    labels = {
        key: [channel["label"] for channel in sender.channels_of(found[key][0]).values()]
        for key in BOARDS
    }
    assert labels["muse-s"] == ["TP9", "AF7", "AF8", "TP10", "Counter"]
    assert labels["ganglion"] == ["EEG 1", "EEG 2", "EEG 3", "EEG 4", "Counter"]
    assert len(labels["cyton-daisy"]) == 17
    assert found["cyton"][1]["serial_port"] == "COM3"
    assert found["muse-s"][1]["serial_number"] == "MuseS-1A2B"
    assert found["mac"][1]["mac_address"] and not found["mac"][1]["serial_number"]


@needs_brainflow
def test_a_played_back_cyton_is_recorded_whole_with_its_labels_unit_and_rate(tmp_path):
    rows = np.zeros((500, 24))  # a counter, 8 electrodes, 13 others, the time and a marker
    rows[:, 0], rows[:, 22] = np.arange(500) % 256, 1.7e9 + np.arange(500) / 250
    rows[:, 1:9] = np.random.default_rng(0).integers(-200, 200, (500, 8)) / 4 + 40_000
    np.savetxt(tmp_path / "P07.tsv", rows, "%.6f", "\t")
    with monitoring(f"brainflow:playback:cyton:{tmp_path / 'P07.tsv'}") as (session, seen):
        reach(session, 2)
    stream = session.status.layouts[0].stream
    assert (stream.name, stream.rate, session.source.origin) == ("Cyton playback", 250, "replay")
    eeg = [(each.label, each.unit, each.unit_guessed) for each in stream.channels[:8]]
    assert eeg == [
        (site, "µV", False) for site in ("Fp1", "Fp2", "C3", "C4", "P7", "P8", "O1", "O2")
    ]
    assert stream.channels[8].kind == "other" and not seen.all("gaps")
    (stored,), _ = pyxdf.load_xdf(session.source.recording_path, [{"name": stream.name}])
    np.testing.assert_array_equal(stored["time_series"], rows[:, [*range(1, 9), 0]])
    assert "P07" not in str(session.source.device)


@needs_brainflow
def test_a_driver_that_crashes_costs_a_gap_and_other_searches_find_nothing(name, monkeypatch):
    monkeypatch.setattr(bridge, "RETRY_S", 0.0)
    headset = parse_headset(f"synthetic:{name}")
    with monitoring(headset.selector) as (session, seen):
        reach(session, 1)
        assert session.source.origin == "simulated"
        assert not library.load_lsl().resolve_byprop("name", headset.name, timeout=1.5)
        running = bridge._bridges[headset]
        first = running.process
        with monitoring(headset.selector, record=False):  # a second night shares the connection
            assert running.process is first
        assert first.poll() is None
        first.kill()
        wait_for(lambda: seen.all("gaps"))
        reach(session, session.status.time_s + 0.5)
    assert any("its driver stopped" in notice for notice in seen.all("notices"))
    wait_for(lambda: running.process.poll() == 0)
    assert headset not in bridge._bridges

    path = session.source.recording_path
    with monitoring(record=path, resume=True) as (resumed, _):
        reach(resumed, session.status.time_s + 1)
        wait_for(lambda: resumed.status.state == "streaming" and not resumed.source.catching_up)
        running = bridge._bridges[headset]
    wait_for(lambda: running.process.poll() == 0)
