"""The hook-up check, from the start page to the recording, and the start page's headsets."""

import numpy as np
import pytest

from monitor.files.readers import open_recording
from monitor.insights.mains import Hum, hum_levels
from monitor.lsl import acquisition
from monitor.lsl.library import lsl_clock
from monitor.lsl.outlets import open_outlet
from monitor.settings import Settings
from monitor.signals import montage
from monitor.signals.quality import GRADES
from monitor.signals.streams import Channel, Chunk, Stream
from monitor.simulator.night import SimulatedNight
from monitor.timeline import assembler
from monitor.ui.hookup.advice import REMEDIES, SHARED, advise
from monitor.ui.start import headset
from tests.lsl.senders import unique
from tests.ui.rig import Key, when_asked

RATE = 250


def test_every_fault_has_a_remedy_and_a_fault_on_all_electrodes_points_at_the_reference():
    assert set(GRADES) - set(REMEDIES) == {"good"}
    hums = {"C3": Hum(80, 50), "C4": Hum(3, 50)}
    assert advise({"C3": "good", "C4": "good"}, hums, ["C3", "C4"]) == [
        ("C3: hum", REMEDIES["hum"])
    ]
    grades = {"C3": "good", "C4": "railed", "Counter": "good"}
    first, *rest = advise(grades, hums, ["C3", "C4"])
    assert first == SHARED and [heading for heading, _ in rest] == ["C4: railed", "C3: hum"]


@pytest.mark.parametrize(("rate", "mains_hz"), [(125, 60.1), (250, 49.8), (1000, 60.0)])
def test_hum_is_a_sines_amplitude_in_microvolts_and_cancels_in_a_derivation(rate, mains_hz):
    time_s = np.arange(2 * rate) / rate
    microvolts = np.random.default_rng(rate).normal(50_000, 5, (2 * rate, 3))
    microvolts[:, :2] += 80 * np.sin(2 * np.pi * mains_hz * time_s)[:, None]
    stream = Stream("amp", rate, tuple(Channel(name, "mV", "eeg") for name in ("C3", "M2", "O1")))
    channels = montage.all_channels([stream])
    derivations = [*channels, montage.derive("C3-M2", channels)]
    hums = hum_levels([Chunk(stream, 0, microvolts / 1000)], derivations)
    assert hums["C3"] == (pytest.approx(80, rel=0.03), round(mains_hz))
    assert hums["O1"].amplitude < 3 and hums["C3-M2"].amplitude < 4


def test_a_check_names_bad_channels_and_records_nothing_until_the_night_starts(
    rig, monkeypatch, private_home
):
    monkeypatch.setattr(acquisition, "SETTLE_S", 0.0)
    monkeypatch.setattr(assembler, "PLAUSIBLE_S", 600.0)
    night = SimulatedNight(rate=RATE, eeg_channels=3, stages=["W"], physiology=False)
    samples = np.concatenate([c.samples for b in night.batches(30) for c in b.chunks])[: 8 * RATE]
    samples[:, 1] = 0
    # At 60 Hz, so that it is the same in any two seconds: the simulation has its own at 50 Hz.
    samples[:, 2] += 60 * np.sin(2 * np.pi * 60 * np.arange(len(samples)) / RATE)
    name, channels = unique(), [{"label": label, "unit": "uV"} for label in ("F4", "C4", "O2")]
    outlet = open_outlet(name, "EEG", channels, source_id=name, rate=RATE, value_format="float32")
    monkeypatch.setattr("monitor.lsl.device.STALLED_S", 600)

    def send():
        rig.until(lambda: any("Connected" in notice for notice in rig.history.notices))
        stamps = lsl_clock() + np.arange(-len(samples), 0) / RATE
        outlet.push_chunk(samples.astype(np.float32), stamps.tolist())
        rig.until(lambda: rig.page.hookup.readings.hums and rig.history.duration_s >= 8)

    rig.window.show_start_page()
    options = {"record": True, "publish": False, "participant": "P07", "check": True}
    rig.window.start_page.live_chosen.emit([name], options)
    rig.until(lambda: rig.page)
    send()
    rig.until(lambda: "C4: flat" in rig.visible_text() and "O2: hum" in rig.visible_text())
    check = rig.page
    assert check.hookup.readings.hums["O2"] == (pytest.approx(60, abs=2), 60)
    assert "NOT RECORDING" in rig.visible_text() and not list(private_home.rglob("*.xdf"))
    assert not check.hookup.checklist.steps["Blink"].isEnabled()
    for key in (Key.Key_Escape, Key.Key_B):  # no view may pass for a night that is recorded
        rig.press(key)
        assert check.at_hookup

    rig.click(check.hookup.proceed)
    rig.until(lambda: rig.page is not check)
    send()
    blink = rig.page.hookup.checklist.steps["Blink"]
    rig.until(blink.isEnabled)
    rig.click(blink)
    rig.click(rig.page.hookup.proceed)
    assert not rig.page.at_hookup and rig.session.settings == Settings()
    rig.command("Hook-up and calibrations")
    assert rig.page.at_hookup and blink.text() == "✓ Blink"
    assert rig.session.end(60)
    (path,) = private_home.rglob("*.xdf")
    recording = open_recording(path)
    assert [marker.text for marker in recording.markers] == ["calibration: blink"]
    assert recording.participant == "P07"


def test_an_empty_start_page_gives_the_steps_and_a_headset_can_be_added(rig, monkeypatch):
    monkeypatch.setattr(headset, "brainflow_problem", str)
    monkeypatch.setattr("monitor.ui.start.streams.StreamList.start", lambda _: None)
    rig.window.show_start_page()
    page, chosen, allowed = rig.window.start_page, [], []
    rig.until(page.isVisible)
    assert "muselsl stream" in rig.visible_text() and not page.check.isEnabled()
    page.live_chosen.disconnect()  # no real headset is ever opened
    page.live_chosen.connect(lambda names, how: chosen.append((names, how["check"])))

    def fill_in(dialog):
        dialog.board.setCurrentText("Cyton")
        allowed.append(dialog.add.isEnabled())
        dialog.address.setText("COM3")
        dialog.add.click()

    when_asked(fill_in)
    page.headset.click()
    page.check.click()
    assert allowed == [False] and chosen == [(["brainflow:cyton:COM3"], True)]
    assert page.streams.list.topLevelItem(0).text(0).strip() == "Cyton COM3"
