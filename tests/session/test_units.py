"""A night that gets no stage because of its unit says so, and fails."""

import edfio
import numpy as np
import pytest

import monitor
from monitor.errors import InputError
from tests.commands import sleep_monitor
from tests.nights import background, batches, between, eeg, results_of, stream, updates_of


def notices_of(samples, unit, size=2000):
    results = results_of(batches(stream(unit=unit), samples, size))
    return [notice for each in results for notice in each.notices if "unit" in notice]


@pytest.mark.parametrize(
    ("declared", "actual", "scale"),
    [("mV", "uV", 1), ("V", "uV", 1), ("V", "mV", 1e-3), ("uV", "V", 1e-6), ("uV", "mV", 1e-3)],
)
def test_a_wrong_unit_is_named_once_with_its_remedy(declared, actual, scale):
    samples = (eeg(60) + 300) * scale
    (notice,) = notices_of(samples, declared)
    assert f"in {declared.replace('u', 'µ')}," in notice and f"--unit {actual}." in notice
    assert notices_of(samples, declared, size=77) == [notice]
    updates = between(updates_of(batches(stream(unit=declared), samples), hop=1), 31, 60)
    assert {(update.stage, update.reason) for update in updates} == {(None, "wrong unit")}


@pytest.mark.parametrize(
    "samples",
    [
        np.r_[eeg(60), 1000 * eeg(60, seed=1)],
        1000 * background(90),
        background(90) / 1000,
        np.clip(1e4 * eeg(60), -1e5, 1e5),
        np.zeros((12_000, 1)),
    ],
    ids=["loose later", "loud noise", "shorted", "railed", "dead"],
)
def test_a_faulty_lead_is_not_blamed_on_the_unit(samples):
    assert notices_of(samples, "uV") == []


def test_staging_in_python_refuses_a_wrong_unit():
    with pytest.raises(InputError, match="--unit uV"):
        monitor.stage(monitor.ArrayRecording(eeg(60), 200, ["C4-M1"], "mV"))


def test_one_channel_in_a_wrong_unit_leaves_the_night_to_the_other():
    recording = monitor.ArrayRecording(eeg(90, channels=2) * [1, 1000], 200, ["C3", "C4"], "uV")
    assert (monitor.stage(recording).live >= 0).all()


@pytest.mark.parametrize("unit", ["mV", "counts"])
def test_the_commands_fail_until_the_unit_is_given(tmp_path, unit):
    signal = edfio.EdfSignal(eeg(60)[:, 0], 200, label="C4-M1", physical_dimension=unit)
    edfio.Edf([signal]).write(night := tmp_path / "n.edf")
    replay = "replay", night, "--json", "--speed", "max"
    for command in (("analyze", night, "--out", tmp_path), replay):
        said = sleep_monitor(*command, status=1).stderr
        assert unit in said and "--unit" in said.splitlines()[-1]
    sleep_monitor(*replay, "--unit", "uV")
