"""The closed loop's part of the report, on simulated sleep."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from monitor import ArrayRecording, SimulatedNight
from monitor.insights.cues import achieved_phases, followed_by
from monitor.insights.response import CUES, marker_counts
from monitor.pipeline.outputs import TRIGGERS, Records
from monitor.report.cue_sections import cue_sections
from monitor.session.offline import analyse
from monitor.sleep.stages import N2, N3
from monitor.triggers.event import TriggerEvent

RATE = 250


@pytest.fixture(scope="module")
def night():
    """A history of C3 and M2, and their difference."""
    made = SimulatedNight(120, rate=RATE, eeg_channels=2, stages=["N3"], physiology=False)
    difference, common = next(made.batches(1e9)).chunks[0].samples.T
    samples = np.column_stack([difference + 3 * common[::-1], 3 * common[::-1]])
    return analyse(ArrayRecording(samples, RATE, ["C3", "M2"], "uV")), difference


def test_phases_are_those_of_the_derivation_by_a_hilbert_transform(night):
    history, difference = night
    band = signal.butter(2, (0.5, 2), "bandpass", fs=RATE, output="sos")
    truth, at = signal.hilbert(signal.sosfiltfilt(band, difference)), np.arange(5000, 25000, 111)
    found = achieved_phases(history, "C3-M2", at / RATE)
    assert np.median(abs(np.angle(truth[at] * np.exp(-1j * np.radians(found)), deg=True))) < 3
    assert np.isnan(achieved_phases(history, "Fz", [50])).all()


def test_an_arousal_counts_for_the_last_cue_soon_before_it():
    cues = [TriggerEvent(time_s, "cue", "", None, "", 0) for time_s in (10, 12, 30, 60)]
    assert followed_by(cues, [5, 13, 14, 45]).tolist() == [False, True, False, False]


def test_the_sections_count_time_cues_and_arousals_by_stage_sound_and_sham(night):
    history, _ = night
    assert cue_sections(history, np.array([N2, N2, N3, N3])) == {}
    start = TriggerEvent(30, "start", "<i>", "N2", "", 0)
    cue = replace(start, action="cue", sound="a", channel="C3-M2", phase_deg=0, played=True)
    events = [
        start,
        *(replace(cue, time_s=time_s, volume_db=-time_s / 2) for time_s in (40, 50, 62)),
        replace(cue, time_s=64).dropped("late"),
        *(replace(cue, time_s=time_s, sham=True, played=False) for time_s in (66, 70)),
        replace(start, time_s=75, action="stop", reason="arousal: alpha"),
    ]
    history.add_records(Records(TRIGGERS, events))
    allowed, counts, after = cue_sections(history, np.array([N2, N2, N3, N3])).values()
    assert allowed.table[1] == ["<i>", "1", "0.8", "", "", "0.5 (50%)", "0.2 (25%)", "", ""]
    assert counts.sentences == ["Dropped: 1 × late."]
    assert counts.table[1:] == [
        ["<i>", "a", "played", "3", "", "", "2", "1", "", "", "-31.0 to -20.0"],
        ["<i>", "a", "sham", "2", "", "", "", "2", "", "", ""],
    ]
    assert [row[:3] for row in after.table[1:]] == [
        *(["Cues", "3", "0 (0.0%)"], ["Sham cues", "2", "1 (50.0%)"])
    ]
    rose, response = after.figures
    assert "&lt;i&gt;: 3 cues" in rose.svg and "<i>" not in rose.svg
    assert [name for name, _ in response.legend] == ["3 cues", "2 sham cues"]
    assert next(iter(marker_counts(history))) == CUES
