"""What is not EEG gets no stage and no cue, and what is keeps both."""

import numpy as np
import pytest
from scipy import signal

import monitor
from monitor.pipeline.batch import Batch
from monitor.pipeline.plan import make_plan
from monitor.pipeline.signal_chain import SignalChain
from monitor.settings import Settings
from monitor.signals.quality import GRADES
from monitor.signals.streams import ARM, Chunk, Marker
from tests.nights import always_n3, batches, eeg, results_of, stream, updates_of


def coloured(seconds, rate, slope, size, seed=0):
    count = seconds * rate
    hertz = np.fft.rfftfreq(count, 1 / rate).clip(min=0.1)
    white = np.fft.rfft(np.random.default_rng(seed).normal(size=count))
    noise = np.fft.irfft(white * hertz ** (-slope / 2))[:, None]
    return size * noise / noise.std()


def sine(seconds, rate, hertz, amplitude):
    return amplitude * np.sin(2 * np.pi * hertz / rate * np.arange(seconds * rate))[:, None]


def frozen(seconds, rate, length):
    return np.resize(eeg(length / rate + 2, rate, seed=9)[-length:].round(1), (seconds * rate, 1))


def graded(samples, rate, size=10**7):
    """Each second's grade, and whether it can be staged from."""
    source = stream(rate=rate)
    chain = SignalChain(make_plan([source], Settings(), strict=True).staging)
    chunks = (Chunk(source, at, samples[at : at + size]) for at in range(0, len(samples), size))
    parts = [part for chunk in chunks for part in chain.push(chunk)]
    grades = np.array(GRADES)[np.concatenate([part.quality[:, 0] for part in parts])]
    return grades, np.concatenate([part.usable[:, 0] for part in parts])


def assert_unusable(fault, rate, after_s=35):
    """It is so in time, whether it follows EEG or not, and the EEG after it is usable again."""
    seconds = len(fault) // rate
    for before in (eeg(60, rate), np.empty((0, 1))):
        _, usable = graded(np.r_[before, fault, eeg(40, rate, seed=2)], rate)
        start = len(before) // rate
        assert usable[:start].all()
        assert not usable[start + after_s - 1 : start + seconds].any()
        assert usable[-15:].all()


@pytest.mark.parametrize("seed", range(24))
def test_coloured_noise_of_any_slope_and_size_is_unusable(seed):
    random = np.random.default_rng(seed)
    rate = int(random.choice([100, 128, 200, 256, 500]))
    noise = coloured(180, rate, seed / 8, random.uniform(3, 30), seed)
    hum = sine(180, rate, random.choice([50, 60]), random.choice([0, 20, 150]))
    assert_unusable(noise + hum + random.choice([0, 200]), rate)


def test_noise_behind_a_low_pass_or_with_harmonics_of_the_mains_is_unusable():
    noise = coloured(90, 128, 1.2, 10)
    assert_unusable(signal.sosfilt(signal.butter(4, 25, fs=128, output="sos"), noise, 0), 128)
    assert_unusable(noise + sine(90, 128, 100, 2) + sine(90, 128, 150, 3), 128)


@pytest.mark.parametrize(("hertz", "order"), [(20, 8), (21, 4), (22, 8)])
def test_noise_behind_a_steep_low_pass_is_unusable(hertz, order):
    sections = signal.butter(order, hertz, fs=128, output="sos")
    assert_unusable(signal.sosfilt(sections, coloured(120, 128, 2, 10, hertz), 0), 128)


@pytest.mark.parametrize("period_s", [7, 30])
def test_noise_that_swells_is_unusable(period_s):
    swell = np.exp(sine(120, 128, 1 / period_s, 0.5))
    assert_unusable(swell * coloured(120, 128, 1.3, 6), 128)


@pytest.mark.parametrize("every_s", [0.9, 2, 11.3])
def test_noise_with_small_pops_or_heartbeats_is_unusable(every_s):
    steps = np.arange(120 * 128)[:, None] % round(every_s * 128) == 40
    pops = signal.lfilter([12], [1, -0.9], steps, axis=0)
    assert_unusable(coloured(120, 128, 2, 5) + pops, 128, after_s=40)


@pytest.mark.parametrize("length", [7, 37, 128, 250, 1000, 4096, 12_000])
@pytest.mark.parametrize("rate", [128, 500])
def test_a_frozen_buffer_is_unusable_soon_after_it_first_repeats(length, rate):
    assert_unusable(frozen(150, rate, length), rate, after_s=length // rate + 15)


def test_a_stretch_from_minutes_ago_may_come_again_once():
    _, usable = graded(frozen(600, 100, 20_000), 100)
    assert usable[:400].all() and not usable[415:].any()


def test_a_frozen_buffer_under_fresh_noise_is_unusable():
    assert_unusable(frozen(90, 128, 333) + coloured(90, 128, 0, 2), 128)


@pytest.mark.parametrize("hertz", [0.15, 0.5, 0.83, 1, 1.7, 2.5])
@pytest.mark.parametrize("noise_uv", [0, 3, 20])
def test_a_slow_sine_is_unusable(hertz, noise_uv):
    wave = sine(90, 128, hertz, 80) + coloured(90, 128, 1, noise_uv)
    assert_unusable(wave.round(1), 128)


def test_coarse_eeg_and_eeg_with_large_slow_waves_stay_usable():
    assert graded(np.round(eeg(300, 500) / 8) * 8, 500)[1].all()
    assert graded(eeg(120, 128) + sine(120, 128, 0.8, 80), 128)[1].all()


def test_one_channel_of_simulated_sleep_is_seldom_taken_for_noise():
    grades = []
    for seed, stage in enumerate(["N1", "N3", "REM"] * 10):
        night = monitor.SimulatedNight(
            120, rate=100, eeg_channels=1, stages=[stage], seed=seed, physiology=False
        )
        samples = np.concatenate([batch.chunks[0].samples for batch in night.batches(120)])
        grades += graded(samples, 100)[0].tolist()
    assert grades.count("noisy") < 0.01 * len(grades)


def test_the_findings_do_not_depend_on_chunk_size():
    faults = coloured(50, 128, 1.4, 10), frozen(30, 128, 777), sine(40, 128, 0.7, 60)
    samples = np.concatenate([eeg(40, 128), *faults, eeg(20, 128, seed=1)])
    samples[7000:7100] = np.nan
    grades, usable = graded(samples, 128)
    assert {"good", "noisy", "repeating"} <= set(grades)
    for size in (61, 1000):
        np.testing.assert_array_equal(graded(samples, 128, size), (grades, usable))


def triggers_of(samples, rate, folder):
    feed = batches(stream(rate=rate), samples, 20 * rate)
    feed.insert(0, Batch(markers=(Marker(0.0, ARM, kind="control"),)))
    results = results_of(feed, model=always_n3(folder), rules=[{"stage": "N3", "hold": 5}])
    return [(event.action, event.time_s) for each in results for event in each.triggers][1:]


def test_cueing_stops_when_a_lead_falls_off_and_does_not_start_again(tmp_path):
    samples = np.r_[eeg(360), coloured(200, 200, 1.8, 20)]
    (start, _), (stop, stop_s) = triggers_of(samples, 200, tmp_path)
    assert (start, stop) == ("start", "stop") and 360 < stop_s <= 395


@pytest.mark.parametrize(("rate", "hertz"), [(128, 60), (200, 50.03), (100, 60), (100, 59.96)])
def test_hum_that_the_notch_removes_blocks_no_cue(rate, hertz, tmp_path):
    clean = triggers_of(eeg(360, rate), rate, tmp_path)
    assert [action for action, _ in clean] == ["start"]
    assert triggers_of(eeg(360, rate) + sine(360, rate, hertz, 400), rate, tmp_path) == clean


@pytest.mark.parametrize("name", ["dreams1", "dreams2", "dreams5"])
def test_real_sleep_from_another_lab_keeps_its_stage(shared, name):
    recording = monitor.open_recording(shared / f"sleep/spindles/{name}-PSG.edf")
    updates = updates_of(recording.batches(600), hop=1)
    assert np.mean([bool(update.stage) for update in updates if update.time_s >= 30]) > 0.97
