import tracemalloc

import numpy as np
import pytest
from scipy.signal import find_peaks, welch

from monitor.errors import InputError
from monitor.simulator.night import SimulatedNight
from monitor.sleep.stages import N3, REM, STAGES, WAKE


def whole(night, step_s=1e9):
    """Every stream's samples, and the markers, checking that the chunks follow on."""
    parts, markers = {stream: [] for stream in night.streams}, []
    for number, batch in enumerate(night.batches(step_s)):
        assert all(number * step_s <= m.time_s < (number + 1) * step_s for m in batch.markers)
        markers += batch.markers
        for chunk in batch.chunks:
            assert chunk.start == sum(map(len, parts[chunk.stream]))
            parts[chunk.stream].append(chunk.samples)
    return [np.concatenate(samples) for samples in parts.values()], tuple(markers)


def power(samples, low, high):
    frequencies, density = welch(samples, 200, nperseg=800)
    return density[(low <= frequencies) & (frequencies <= high)].sum() / 4


@pytest.fixture(scope="module")
def by_stage():
    return {stage: whole(SimulatedNight(600, stages=[stage]))[0][0].T for stage in STAGES}


@pytest.mark.parametrize("rate", [200, 99.7])
@pytest.mark.parametrize("step_s", [0.07, 1, 30, 47.3])
def test_samples_and_markers_do_not_depend_on_the_step(rate, step_s):
    night = SimulatedNight(100.5, rate=rate, stages=["N2"])
    signals, markers = whole(night, step_s)
    for samples, expected, stream in zip(signals, whole(night)[0], night.streams, strict=True):
        np.testing.assert_array_equal(samples, expected)
        assert samples.shape == (int(100.5 * stream.rate), len(stream.channels))
    assert markers == night.markers
    assert {marker.text for marker in markers} == {"lights off", "tone", "lights on"}


def test_the_seed_decides_the_night():
    first, again, other = (whole(SimulatedNight(5, seed=seed))[0][0] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_memory_does_not_grow_with_the_length():
    peaks = []
    for duration_s in (120, 1200):
        tracemalloc.start()
        for _ in SimulatedNight(duration_s).batches(10):
            pass
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_deep_sleep_comes_early_and_rem_late():
    stages = SimulatedNight().hypnogram.stages
    early, late = np.split(stages, 2)
    assert stages[0] == stages[-1] == WAKE
    assert set(stages) == set(range(5))
    assert (early == N3).sum() > (late == N3).sum()
    assert (early == REM).sum() < (late == REM).sum()


def test_each_stage_has_its_own_rhythm(by_stage):
    def strongest(channel, low, high):
        return max(STAGES, key=lambda stage: power(by_stage[stage][channel], low, high))

    assert strongest(2, 9, 11) == "W"
    assert strongest(1, 12, 14) == "N2"
    assert strongest(0, 0.5, 2) == "N3"
    assert min(STAGES, key=lambda stage: by_stage[stage][4].std()) == "REM"
    assert all(10 < channels[1].std() < 45 for channels in by_stage.values())


def test_near_electrodes_are_more_alike_than_far_ones(by_stage):
    front, centre, back = by_stage["N2"][:3]
    assert 0.95 > np.corrcoef(front, centre)[0, 1] > np.corrcoef(front, back)[0, 1] > 0.2


def test_the_ecg_peaks_at_the_beat_times_which_follow_the_breath():
    night = SimulatedNight(300, stages=["N3"])
    (signals, belt), _ = whole(night)
    beats = night.beat_times
    peaks = find_peaks(signals[:, -1], height=600, distance=50)[0] / 200
    np.testing.assert_allclose(peaks, beats, atol=0.006)
    inhaling = np.diff(np.interp(beats, np.arange(len(belt)) / 10, belt[:, 0]))
    assert np.corrcoef(inhaling, np.diff(beats))[0, 1] < -0.5


def test_tones_evoke_a_response():
    night = SimulatedNight(3600, rate=50, stages=["N2"], physiology=False)
    (signals,), markers = whole(night)
    onsets = np.array([round(50 * m.time_s) for m in markers if m.text == "tone"])
    assert (signals[onsets + 11, 1] - signals[onsets + 25, 1]).mean() > 8


def test_many_channels_have_unique_labels_and_full_rank():
    night = SimulatedNight(5, eeg_channels=256, physiology=False)
    assert len({channel.label for channel in night.streams[0].channels}) == 256
    assert np.linalg.matrix_rank(whole(night)[0][0]) == 256


@pytest.mark.parametrize(
    "options", [{"duration_s": 0}, {"rate": 1}, {"eeg_channels": 0}, {"stages": ["N4"]}]
)
def test_an_impossible_night_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        SimulatedNight(**options)
