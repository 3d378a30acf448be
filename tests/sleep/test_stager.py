from itertools import pairwise

import numpy as np
import pytest

from monitor.simulator.night import SimulatedNight
from monitor.sleep.stages import N3
from monitor.sleep.staging.stager import RATE, Stager, Stages, load_model

SECONDS = 240


@pytest.fixture(scope="module")
def model():
    return load_model(None)


@pytest.fixture(scope="module")
def eeg():
    stages = ["W", "W", "N1", "N2", "N2", "N3", "N3", "N2"]
    night = SimulatedNight(rate=RATE, eeg_channels=2, stages=stages, physiology=False)
    samples = np.concatenate([batch.chunks[0].samples for batch in night.batches(SECONDS)])
    samples -= samples.mean(axis=0)
    samples.flags.writeable = False
    return samples


def trusted(samples):
    return np.ones((len(samples) // RATE, samples.shape[1]), bool)


def staged(model, samples, usable=None, interval_s=1):
    stager = Stager(samples.shape[1], model, interval_s)
    return stager.push(samples, trusted(samples) if usable is None else usable)


def assert_same(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-8)


def test_there_is_a_row_each_second_and_a_stage_from_30_s(model, eeg):
    stages = staged(model, eeg)
    assert stages.time_s.tolist() == list(range(1, SECONDS + 1))
    assert np.isnan(stages.probabilities[:29]).all() and not stages.used[:29].any()
    assert_same(stages.probabilities[29:].sum(axis=1), 1)
    assert stages.used[29:].all()


@pytest.mark.parametrize("interval_s", [1, 5, 30])
def test_no_answer_depends_on_chunks_nor_an_epochs_end_on_the_interval(model, eeg, interval_s):
    random = np.random.default_rng(interval_s)
    samples, usable = eeg.copy(), random.random((SECONDS, 2)) > 0.05
    samples[5000:5040, 0] = samples[12_000:14_000, 1] = np.nan
    cuts = np.sort([0, 0, 1, *random.integers(len(samples), size=150), len(samples)])
    stager = Stager(2, model, interval_s)

    pieces = [
        stager.push(samples[start:stop], usable[start // RATE : stop // RATE])
        for start, stop in pairwise(cuts)
    ]

    joined, whole = Stages.join(pieces), staged(model, samples, usable)
    rows = slice(interval_s - 1, None, interval_s)
    assert_same(joined.time_s, whole.time_s[rows])
    assert_same(joined.probabilities, staged(model, samples, usable, interval_s).probabilities)
    assert_same(joined.probabilities[joined.time_s % 30 == 0], whole.probabilities[29::30])
    assert np.array_equal(joined.used, whole.used[rows])


def test_no_answer_uses_a_later_sample(model, eeg):
    changed = eeg.copy()
    changed[100 * RATE :] *= 5
    assert_same(staged(model, changed).probabilities[:100], staged(model, eeg).probabilities[:100])


def test_good_channels_are_averaged_and_a_failed_one_is_left_out(model, eeg):
    usable = trusted(eeg)
    usable[100:, 1] = False
    first, second = (staged(model, eeg[:, [channel]]).probabilities for channel in (0, 1))

    both = staged(model, eeg, usable)

    assert_same(both.probabilities[29:100:30], (first + second)[29:100:30] / 2)
    assert_same(both.probabilities[119:], first[119:])
    assert not both.used[100:, 1].any()


def test_untrusted_signal_leaves_no_trace_however_long_it_lasts(model, eeg):
    def after_a_fault(seconds, size):
        fault = np.random.default_rng(0).normal(0, size, (seconds * RATE, 2))
        samples = np.concatenate([eeg[: 120 * RATE], fault, eeg[120 * RATE :]])
        usable = trusted(samples)
        usable[120 : 120 + seconds] = False
        stages = staged(model, samples, usable)
        assert np.isnan(stages.probabilities[120 : 120 + seconds]).all()
        return stages.probabilities[-120:]

    assert_same(after_a_fault(330, 1e6), after_a_fault(120, 1))


@pytest.mark.parametrize("value", [np.nan, np.inf, 0.0, 37.0])
def test_a_missing_or_constant_signal_is_unknown_even_if_trusted(model, value):
    assert np.isnan(staged(model, np.full((60 * RATE, 1), value)).probabilities).all()


@pytest.mark.parametrize(("missing_s", "known"), [(12, True), (16, False)])
def test_a_stage_needs_half_an_epoch_of_samples(model, eeg, missing_s, known):
    samples = eeg[: 30 * RATE, :1].copy()
    samples[RATE : (1 + missing_s) * RATE] = np.nan
    assert staged(model, samples).used[-1, 0] == known


@pytest.mark.parametrize("epochs", [0, 1, 3])
def test_skipping_is_the_same_as_pushing_nothing_but_gaps(model, eeg, epochs):
    cut, gap = 100 * RATE, np.full((epochs * 30 * RATE, 2), np.nan)
    stager = Stager(2, model)
    stager.push(eeg[:cut], trusted(eeg[:cut]))

    stager.skip(epochs)

    after = stager.push(eeg[cut:], trusted(eeg[cut:]))
    samples = np.concatenate([eeg[:cut], gap, eeg[cut:]])
    whole = staged(model, samples, np.isfinite(samples[::RATE]))
    assert_same(after.time_s, whole.time_s[-140:])
    assert_same(after.probabilities, whole.probabilities[-140:])


def test_probabilities_move_little_from_second_to_second(model, eeg):
    steps = np.abs(np.diff(staged(model, eeg).probabilities[29:], axis=0)).max(axis=1)
    assert np.median(steps) < 0.03


def test_a_steady_signal_gives_one_answer_whatever_came_in_earlier_parts_of_epochs(model, eeg):
    second = eeg[100 * RATE : 108 * RATE, :1]
    samples = np.concatenate([eeg[: 75 * RATE, :1], np.tile(second, (30, 1))])
    steps = np.abs(np.diff(staged(model, samples).probabilities[-90:], axis=0))
    assert steps.max() < 0.1


@pytest.mark.parametrize("calibrated", [False, True])
def test_gain_matters_only_on_a_calibrated_channel(model, eeg, calibrated):
    small, large = (
        Stager(2, model, 30, [calibrated] * 2).push(gain * eeg, trusted(eeg)).probabilities
        for gain in (0.5, 2)
    )
    if calibrated:
        assert large[:, N3].sum() > small[:, N3].sum() + 0.5
    else:
        np.testing.assert_allclose(small, large, atol=1e-5)


def test_a_wrong_interval_or_count_of_grades_is_refused(model, eeg):
    with pytest.raises(ValueError, match="must divide 30"):
        Stager(1, model, 7)
    with pytest.raises(ValueError, match="seconds are complete"):
        Stager(2, model).push(eeg, trusted(eeg)[1:])
