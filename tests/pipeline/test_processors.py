"""A lab's own processors, and the monitor that takes the caller's chunks."""

import json
import runpy
import threading
from pathlib import Path

import numpy as np
import pytest

import monitor
from monitor.session.offline import analyse
from monitor.simulator.demo import demo_path
from tests.nights import Peaks, eeg, table

SAMPLES = eeg(70, channels=2)
LABELS = ["C4-M1", "O2-M1"]


def recording():
    return monitor.ArrayRecording(SAMPLES, 200, LABELS, "uV")


@pytest.mark.parametrize("seed", range(3))
def test_pushed_chunks_give_the_updates_of_run_with_no_thread(seed):
    expected, threads = [], threading.active_count()
    monitor.run(recording(), expected.append, processors=[Peaks])
    live = monitor.Monitor(200, LABELS, "uV", processors=[Peaks])
    cuts = np.sort(np.random.default_rng(seed).integers(len(SAMPLES), size=10**seed))
    updates = [update for part in np.split(SAMPLES, cuts) for update in live.push(part)]
    assert threading.active_count() <= threads
    np.testing.assert_allclose(table(updates), table(expected), atol=1e-6)
    for got, want in zip(updates, expected, strict=True):
        assert [peak.time_s for peak in got.peaks] == [peak.time_s for peak in want.peaks]
        assert got.level == pytest.approx(want.level)


def test_an_infinite_sample_leaves_the_events_and_fits_of_run_to_the_last_digit():
    night = monitor.SimulatedNight(100, rate=100, eeg_channels=2, stages=["N3"], physiology=False)
    samples, expected = next(night.batches(100)).chunks[0].samples.astype(float), []
    samples[1900, 0] = np.inf
    monitor.run(monitor.ArrayRecording(samples, 100, LABELS, "uV"), expected.append)
    live = monitor.Monitor(100, LABELS, "uV")
    updates = [update for part in np.array_split(samples, 77) for update in live.push(part)]
    assert any(update.events for update in expected)
    assert [(u.events, u.channels) for u in updates] == [(u.events, u.channels) for u in expected]


@pytest.mark.parametrize("samples", [SAMPLES.T, SAMPLES[:, 0], SAMPLES.astype(str)[:3]])
def test_a_chunk_of_the_wrong_shape_is_refused_and_changes_nothing(samples):
    live = monitor.Monitor(200, LABELS, "uV")
    with pytest.raises(monitor.InputError, match=r"\(n_samples, 2\)"):
        live.push(samples)
    assert live.push([]) == [] and live.push(SAMPLES[:2000])[-1].time_s == 10


def test_outputs_reach_the_history_and_the_json_lines():
    updates, history = [], analyse(recording(), processors=[Peaks])
    monitor.run(recording(), updates.append, processors=[Peaks])
    signal = history.signal(["C4-M1"], 0, 70)[:, 0]
    (level,) = history.series()
    np.testing.assert_allclose(level.values[:, 0], signal[99::100], atol=1e-4)
    lines = [json.loads(update.to_json()) for update in updates]
    sizes = [peak["size"] for line in lines for peak in line["peaks"]]
    np.testing.assert_allclose(sizes, signal[signal > 30], atol=1e-4)
    assert len(history.records["peaks"]) == len(sizes)
    assert lines[-1]["level"] == {"first": pytest.approx(level.values[-1, 0])}


def test_a_processors_mistake_reaches_the_caller():
    class Clashing(monitor.Processor):
        def push(self, results):
            yield monitor.Series("stage", [0], [1], ["x"])

    with pytest.raises(monitor.InputError, match="'stage' cannot be"):
        monitor.run(recording(), processors=[Clashing])


def test_the_example_measures_slow_waves_only_in_sleep():
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "own_processor.py")
    history = analyse(demo_path(), processors=[example["SlowWavePower"]])
    (power,) = (each for each in history.series() if each.key == "power")
    stages = history.probabilities(0, int(history.duration_s))[power.time_s.astype(int) - 1]
    assert set(stages.argmax(axis=1)) == {2, 3}
    n2, n3 = (np.median(power.values[stages.argmax(axis=1) == stage]) for stage in (2, 3))
    assert n3 > n2


def pushing(step):
    return [type("Own", (monitor.Processor,), {"push": lambda _, results: step(results)})]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda results: [part.samples.fill(0) for part in results.signals], "read-only"),
        (lambda results: [s.stages.probabilities.fill(0) for s in results.staged], "read-only"),
        (lambda _: monitor.Records("triggers", []), "monitor's own"),
        (lambda _: monitor.Records("peaks", [{"time_s": 1}]), "dataclasses with a time_s"),
    ],
)
def test_a_processor_cannot_alter_or_pass_for_the_monitors_results(step, message):
    with pytest.raises((ValueError, monitor.InputError), match=message):
        monitor.Monitor(200, ["C4"], "uV", processors=pushing(step)).push(eeg(2))


def test_a_processor_may_return_one_output_and_must_be_given_as_a_class():
    live = monitor.Monitor(200, ["C4"], "uV", processors=pushing(lambda _: "hello"))
    assert live.notices[-1] == "hello"
    with pytest.raises(monitor.InputError, match="give a subclass"):
        monitor.Monitor(200, ["C4"], "uV", processors=[monitor.Processor()])


def test_masked_samples_are_missing():
    live = monitor.Monitor(200, np.array(["C3", "C4"]), np.array(["uV", "uV"]))
    samples = np.ma.masked_array(eeg(8, channels=2), np.tile([True, False], (1600, 1)))
    assert [each.quality for each in live.push(samples)[-1].channels.values()] == [
        "missing",
        "good",
    ]
