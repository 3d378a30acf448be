import numpy as np
import pytest

from monitor.files.readers import open_recording
from tests.nights import batches, between, eeg, results_of, stream, table, updates_of

RATE = 200
TIME = np.arange(120 * RATE)[:, None] / RATE
NOISE = np.random.default_rng(1).normal(size=TIME.shape)
FAULTS = {
    "dead": (0 * TIME, "flat"),
    "shorted": (0.05 * NOISE, "flat"),
    "at the rail": (187_500 + 0 * TIME, "railed"),
    "clipping": (np.clip(eeg(120, seed=3) * 20, -200, 200), "railed"),
    "faint white noise": (2 * NOISE, "noisy"),
    "white noise": (40 * NOISE, "noisy"),
    "test tone": (50 * np.sin(2 * np.pi * 10 * TIME), "noisy"),
    "drifting": (100 * eeg(120, seed=4), "loose"),
    "50 Hz": (300 * np.sin(2 * np.pi * 50 * TIME), "mains"),
    "50.1 Hz": (300 * np.sin(2 * np.pi * 50.1 * TIME) + NOISE, "mains"),
    "60 Hz": (300 * np.sin(2 * np.pi * 60 * TIME) + 3 * NOISE, "mains"),
    "NaN": (np.nan * TIME, "missing"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_gives_unknown_with_its_reason_within_ten_seconds(name):
    fault, grade = FAULTS[name]
    samples = np.concatenate([eeg(60), fault, eeg(60, seed=2)])
    updates = updates_of(batches(stream(), samples))
    assert all(update.stage for update in between(updates, 30, 60))
    during = between(updates, 70, 180)
    assert not any(update.stage for update in during)
    assert np.mean([update.reason == grade for update in during]) > 0.95
    assert np.mean([update.channels["C4-M1"].quality == grade for update in during]) > 0.95
    assert all(update.stage for update in between(updates, 215, 240))


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_from_the_start_never_gets_a_stage(name):
    assert not any(update.stage for update in updates_of(batches(stream(), FAULTS[name][0])))


def test_a_long_fault_leaves_the_same_state_as_a_short_one():
    def after(seconds):
        samples = np.concatenate([eeg(90), 40 * NOISE[: seconds * RATE], eeg(90, seed=2)])
        return table(updates_of(batches(stream(), samples)))[-40:, 1:6]

    np.testing.assert_allclose(after(60), after(120), atol=0.02)


def test_blinks_movement_and_hum_over_good_signal_keep_their_stage():
    samples = eeg(120) + 400 * np.sin(2 * np.pi * 50 * TIME) * (TIME > 90)
    samples[40 * RATE : 40 * RATE + 80, 0] += 250 * np.hanning(80)
    samples[60 * RATE : 62 * RATE] += 300 * NOISE[: 2 * RATE] + 30 * eeg(2)
    updates = updates_of(batches(stream(), samples))
    assert all(update.stage for update in between(updates, 30, 120))
    assert between(updates, 61, 61)[0].channels["C4-M1"].quality == "movement"
    assert updates[-1].channels["C4-M1"].quality == "mains"


def test_staging_carries_on_when_one_channel_fails():
    samples = eeg(90, channels=3)
    samples[45 * RATE :, 0] = 0
    updates = updates_of(batches(stream(["C3", "C4", "EOG left"]), samples))
    assert between(updates, 40, 40)[0].staged_from == ["C3", "C4"]
    assert all(update.stage for update in between(updates, 30, 90))
    assert updates[-1].staged_from == ["C4"]
    assert updates[-1].channels["C3"].coefficients is None


def test_nearly_all_of_a_real_night_can_be_staged(shared):
    recording = open_recording(shared / "sleep/night/ucddb018-PSG.edf")
    results = results_of(recording.batches(600))
    known = np.concatenate([s.stages.used[:, 0] for each in results for s in each.staged])
    assert known.mean() > 0.97
