"""Detected events in a recording and in its export, read back by other libraries."""

import json

import edfio
import numpy as np
import pytest
import pyxdf

from monitor.pipeline.batch import Batch
from monitor.pipeline.core import Pipeline
from monitor.session.sinks.recorder import Recorder
from monitor.settings import Settings
from monitor.signals.overrides import Overrides
from monitor.sleep.events.event import SleepEvent
from monitor.sleep.vocabulary import is_arousal
from monitor.timeline.assembler import Assembler
from monitor.timeline.packets import Header, Samples
from tests.cli.test_info_export import run
from tests.nights import eeg
from tests.senders import description_xml

ONSETS_S = [20, 30, 40]


@pytest.fixture
def samples():
    samples = eeg(50, 100) / 2
    for onset_s in ONSETS_S:
        samples[100 * onset_s :][:100, 0] += 25 * np.sin(2 * np.pi * 0.13 * np.arange(100))
    return samples


def spindle_middles(path):
    found = [each for each in edfio.read_edf(path).annotations if "spindle" in each.text]
    assert {each.text for each in found} <= {"Detected spindle@@C4"}
    return [each.onset + each.duration / 2 for each in found]


def test_a_live_nights_events_are_recorded_and_exported(samples, tmp_path):
    settings = Settings(input=Overrides(labels=("C4",), unit="uV"))
    recorder = Recorder(tmp_path / "n.xdf", settings, model_hash="abc")
    stamps = 5000 + np.arange(len(samples)) / 100
    packets = [Header(0, description_xml(channels=1))] + [
        Samples(0, times, values.astype(np.float32), times[-1])
        for times, values in zip(np.split(stamps, 100), np.split(samples, 100), strict=True)
    ]
    recorder.write_packets(packets)
    recorder.write(Pipeline(settings).push(Batch.of(Assembler(settings.input).push(packets))))
    recorder.close()
    streams = {s["info"]["name"][0]: s for s in pyxdf.load_xdf(tmp_path / "n.xdf")[0]}
    recorded = [json.loads(text) for (text,) in streams["sleep-monitor events"]["time_series"]]
    assert [event["type"] for event in recorded] == ["spindle"] * 3
    run("export", tmp_path / "n.xdf", tmp_path / "n.edf")
    assert spindle_middles(tmp_path / "n.edf") == pytest.approx(np.add(ONSETS_S, 0.5), abs=0.1)


def test_any_file_gets_them_when_asked_and_never_twice(samples, tmp_path):
    signal = edfio.EdfSignal(samples[:, 0], 100, label="C4", physical_dimension="uV")
    edfio.Edf([signal]).write(tmp_path / "a.edf")
    run("export", tmp_path / "a.edf", tmp_path / "plain.edf")
    run("export", tmp_path / "a.edf", tmp_path / "b.edf", "--events")
    run("export", tmp_path / "b.edf", tmp_path / "c.edf", "--events")
    assert spindle_middles(tmp_path / "plain.edf") == []
    assert spindle_middles(tmp_path / "c.edf") == pytest.approx(np.add(ONSETS_S, 0.5), abs=0.1)


def test_an_event_keeps_its_channel_when_two_streams_share_a_label(samples, tmp_path):
    recorder = Recorder(tmp_path / "n.xdf", Settings(), model_hash="abc")
    stamps = 5000 + np.arange(len(samples)) / 100
    for number, values in enumerate([samples, eeg(50, 100, seed=1)]):
        xml = description_xml(name=f"amp {number}", channels=1)
        recorder.write_packets([Header(number, xml), Samples(number, stamps, values, stamps[-1])])
    recorder.close()
    run("export", tmp_path / "n.xdf", tmp_path / "n.edf", "--events", "--unit", "uV")
    file = edfio.read_edf(tmp_path / "n.edf")
    texts = {each.text for each in file.annotations if "spindle" in each.text}
    assert texts == {f"Detected spindle@@{file.labels[0]}"} and len(file.labels) == 2


def test_a_detected_arousal_is_not_read_back_as_a_scorers():
    assert is_arousal("Arousal")
    assert not is_arousal(SleepEvent(9, "arousal", 1, 5, "C4").as_marker().text)
