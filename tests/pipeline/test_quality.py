import numpy as np
import pytest
from scipy import signal

import monitor
from tests.nights import batches, between, eeg, stream, table, updates_of

RATE = 200
TIME = np.arange(120 * RATE)[:, None] / RATE
NOISE = np.random.default_rng(1).normal(size=TIME.shape)
WALK = 4 * np.cumsum(NOISE, axis=0)
HERTZ = np.fft.rfftfreq(len(TIME), 1 / RATE)[:, None].clip(min=0.01)
PINK = np.fft.irfft(np.fft.rfft(NOISE, axis=0) / np.sqrt(HERTZ), axis=0)
POPS = signal.lfilter([300], [1, -0.98], np.arange(len(TIME)) % 530 == 77)[:, None]


def lowpass(samples, hertz, order):
    return signal.sosfilt(signal.butter(order, hertz, fs=RATE, output="sos"), samples, axis=0)


def hum(hertz, *amplitudes):
    return sum(a * np.sin(2 * np.pi * k * hertz * TIME + k) for k, a in enumerate(amplitudes, 1))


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
    "white noise behind a low-pass": (lowpass(20 * NOISE, 35, 4), "noisy"),
    "white noise of under a step": (4 * np.round(0.3 * NOISE), "noisy"),
    "random walk": (4 * WALK, "loose"),
    "random walk and hum": (4 * WALK + hum(50, 100), "loose"),
    "slow drift": (lowpass(3000 * NOISE, 0.3, 2) + 2 * NOISE[::-1], "loose"),
    "pops": (POPS + WALK, "loose"),
    "pink noise": (300 * PINK, "loose"),
    "60 Hz with aliased harmonics": (hum(60, 200, 60, 40) + NOISE, "mains"),
    "NaN": (np.nan * TIME, "missing"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_gives_unknown_with_its_reason_within_ten_seconds(name):
    fault, grade = FAULTS[name]
    samples = np.concatenate([eeg(60), fault, eeg(60, seed=2)])
    updates = updates_of(batches(stream(), samples, 8000), hop=1)
    assert all(update.stage for update in between(updates, 30, 60))
    during = between(updates, 70, 180)
    assert not any(update.stage for update in during)
    assert np.mean([update.reason == grade for update in during]) > 0.95
    assert np.mean([update.channels["C4-M1"].quality == grade for update in during]) > 0.95
    assert all(update.stage for update in between(updates, 215, 240))


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_from_the_start_never_gets_a_stage(name):
    feed = batches(stream(), FAULTS[name][0][: 60 * RATE], 8000)
    assert not any(update.stage for update in between(updates_of(feed, hop=1), 30, 60))


def test_a_random_walk_of_the_size_of_eeg_is_unknown_within_thirty_seconds():
    updates = updates_of(batches(stream(), np.concatenate([eeg(60), WALK])), hop=1)
    assert not any(update.stage for update in between(updates, 90, 180))


def test_the_edges_of_brief_drops_are_not_taken_for_pops():
    samples = 4 * lowpass(eeg(90), 3, 2) + lowpass(20 * NOISE[: 90 * RATE], 12, 4)
    samples[np.arange(len(samples)) % 250 < 10] = np.nan
    updates = between(updates_of(batches(stream(), samples), hop=1), 30, 90)
    assert all(update.stage for update in updates)


def test_grades_do_not_depend_on_chunk_size():
    samples = np.concatenate([eeg(40), 300 * PINK[:6000], eeg(10), (POPS + WALK)[:6000]])

    def grades(size):
        updates = updates_of(batches(stream(), samples, size), hop=1)
        return [update.channels["C4-M1"].quality for update in updates]

    assert grades(170) == grades(10**6)


def test_a_long_fault_leaves_the_same_state_as_a_short_one():
    def after(seconds):
        samples = np.concatenate([eeg(90), 40 * NOISE[: seconds * RATE], eeg(90, seed=2)])
        return table(updates_of(batches(stream(), samples)))[-40:, 1:6]

    np.testing.assert_allclose(after(60), after(120), atol=0.02, equal_nan=False)


def test_blinks_movement_and_hum_over_good_signal_keep_their_stage():
    rhythms = lowpass(60 * NOISE[::-1], 9, 4)
    samples = eeg(120) + rhythms + 400 * np.sin(2 * np.pi * 50 * TIME) * (TIME > 90)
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


@pytest.fixture(scope="module")
def real_night(shared):
    recording = monitor.open_recording(shared / "sleep/night/ucddb018-PSG.edf")
    return np.concatenate([batch.chunks[0].samples for batch in recording.batches(3600)])


def stages_of(samples):
    return monitor.stage(monitor.ArrayRecording(samples, 128, ["C4-M1"], "uV")).live


@pytest.mark.parametrize(("gain", "hum_uv"), [(0.3, 0), (3, 0), (1, 200)])
def test_nearly_all_of_a_real_night_can_be_staged(real_night, gain, hum_uv):
    mains = hum_uv * np.sin(2 * np.pi * 50 / 128 * np.arange(len(real_night)))[:, None]
    assert np.mean(stages_of(gain * real_night + mains) >= 0) > 0.97


def test_a_loose_lead_in_a_real_night_leaves_the_later_stages_unharmed(real_night):
    epoch, clean = 30 * 128, real_night[: 300 * 30 * 128]
    faulty = clean.copy()
    faulty[200 * epoch : 206 * epoch] = WALK[: 6 * epoch]
    before, after = stages_of(clean), stages_of(faulty)
    assert (after[200:206] == -1).all()
    assert np.mean(before[207:] == after[207:]) > 0.95
