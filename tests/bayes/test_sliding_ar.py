import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import freqz
from statsmodels.tsa.ar_model import AutoReg

from monitor import InputError, SlidingAR
from tests.bayes.signals import EEG_LIKE, coverage, from_poles, in_chunks, simulate_ar


def least_squares(window, order):
    rows = np.array([window[t - order : t + 1][::-1] for t in range(order, len(window))])
    rows = rows[np.isfinite(rows).all(axis=1)]
    return np.linalg.lstsq(rows[:, 1:], rows[:, 0])[0], len(rows)


def test_a_window_matches_statsmodels():
    samples = simulate_ar(EEG_LIKE, (700, 2))
    fits = SlidingAR(2, 6, 500, 25).push(samples)
    reference = AutoReg(samples[200:, 1], 6, trend="n").fit()
    assert_array_equal(fits.end, np.arange(500, 701, 25))
    assert_allclose(fits.mean[-1, 1], reference.params, atol=1e-10)
    assert_allclose(fits.ml_noise_variance[-1, 1], reference.sigma2)
    assert_allclose(fits.std[-1, 1], reference.bse * np.sqrt(494 / 486))
    assert_allclose(np.sort(fits[-1, 1].poles()), np.sort(1 / reference.roots))


@pytest.mark.parametrize("missing", [0, 0.01, 0.05, 0.2])
def test_any_sizes_chunks_and_gaps_give_the_exact_fit(missing, rng):
    for _ in range(40):
        order = rng.choice([1, 2, 3, 5, 8, 15, 16, 17, 32])
        window, hop = rng.integers(2 * order + 3, 120), rng.integers(1, rng.choice([10, 150]))
        samples = rng.normal(size=(400, 2))
        samples[rng.random(samples.shape) < missing] = rng.choice([np.nan, np.inf])
        whole = SlidingAR(2, order, window, hop).push(samples)
        parts = in_chunks(SlidingAR(2, order, window, hop).push, samples, rng)
        for name in ("end", "mean", "std", "noise_variance"):
            joined = np.concatenate([getattr(part, name) for part in parts])
            assert_array_equal(joined, getattr(whole, name))
        for fit in whole[:: 1 + len(whole) // 8, 1]:
            expected, rows = least_squares(samples[fit.end - window : fit.end, 1], order)
            assert fit.dof == rows - order
            assert fit.valid == (2 * rows >= window - order and rows > order + 2)
            assert_allclose(fit.mean, expected if fit.valid else np.nan, atol=1e-8)


def test_single_samples_of_any_layout_give_the_same_and_stay_untouched(rng):
    samples = np.asfortranarray(rng.integers(-99, 99, (200, 3)))
    as_floats = np.ascontiguousarray(samples, dtype=float)
    as_floats.flags.writeable = False
    fitter = SlidingAR(3, 4, 50, 7)
    means = np.concatenate([fitter.push(samples[t : t + 1]).mean for t in range(200)])
    assert_array_equal(means, SlidingAR(3, 4, 50, 7).push(as_floats).mean)
    assert_array_equal(samples, as_floats)


@pytest.mark.parametrize("bad", [2e9, 1e200, np.nan])
def test_a_bad_stretch_leaves_no_trace_once_out_of_the_window(bad):
    clean = simulate_ar(EEG_LIKE, 2000)
    spoilt = clean.copy()
    spoilt[600:800] = bad
    fits, expected = (SlidingAR(1, 6, 500, 25).push(each) for each in (spoilt, clean))
    assert_array_equal(fits[fits.end >= 1300].mean, expected[fits.end >= 1300].mean)


@pytest.mark.parametrize("place", [0, 3, 250, 496])
def test_a_spike_inside_the_window_costs_no_digits(place):
    samples = simulate_ar(EEG_LIKE, 500)
    samples[place] = 2e6
    fit = SlidingAR(1, 6, 500, 25).push(samples)[0, 0]
    assert_allclose(fit.mean, least_squares(samples, 6)[0], rtol=1e-7, atol=1e-8)


def test_dead_channels_are_invalid_and_disturb_no_other():
    good, time = simulate_ar(EEG_LIKE, 900), np.arange(900)
    dead = [0 * time, 0 * time + 187.5, np.nan * time, np.sin(0.3 * time), np.sin(0.01 * time)]
    fits = SlidingAR(6, 6, 500, 25).push(np.column_stack([*dead, good]))
    assert_array_equal(fits.mean[:, 5], SlidingAR(1, 6, 500, 25).push(good).mean[:, 0])
    lost = fits[:, :5].at_best_order()
    figures = [lost.mean, lost.std, lost.noise_variance, lost.poles(), lost.log_evidence()]
    figures += [lost.interval(), lost.noise_interval(), lost.spectrum_band([1, 2], 100)]
    assert all(np.isnan(figure).all() for figure in figures)


@pytest.mark.parametrize(("order", "window", "hop"), [(6, 500, 25), (20, 3000, 100)])
def test_a_real_night_matches_least_squares_to_its_end(night, order, window, hop):
    samples = night[0]
    fits = SlidingAR(1, order, window, hop).push(samples)
    for fit in fits[:: -len(fits) // 10, 0]:
        expected, _ = least_squares(samples[fit.end - window : fit.end], order)
        assert_allclose(fit.mean, expected, rtol=0, atol=1e-8)


def test_intervals_and_the_spectrum_band_cover_as_stated():
    fits = SlidingAR(2000, 6, 500, 500).push(simulate_ar(EEG_LIKE, (500, 2000)))
    frequencies = np.linspace(0, 50, 21)
    truth = 2 / 100 * abs(freqz(1, np.r_[1, -EEG_LIKE], frequencies, fs=100)[1]) ** 2
    assert coverage(fits.interval(0.95), EEG_LIKE) == pytest.approx(0.95, abs=0.01)
    assert coverage(fits.noise_interval(0.95), 1) == pytest.approx(0.95, abs=0.015)
    assert coverage(fits.spectrum_band(frequencies, 100), truth) == pytest.approx(0.95, abs=0.01)


def test_the_spectrum_integrates_to_the_variance():
    samples = simulate_ar(EEG_LIKE, (5000, 40))
    frequencies = np.linspace(0, 125, 4000)
    spectrum = SlidingAR(40, 6, 5000, 1).push(samples).spectrum(frequencies, 250)[0]
    assert_allclose(np.trapezoid(spectrum, frequencies), samples.var(axis=0), rtol=0.02)


@pytest.mark.parametrize(
    "truth",
    [[], [0.6], [1.2, -0.6], from_poles([0.9] * 3, [0.05, 0.2, 0.35]),
     from_poles([0.98] * 3, [0.02, 0.04, 0.07])],
    ids=["white", "1", "2", "6", "6 oversampled"],
)  # fmt: skip
def test_the_evidence_finds_the_simulated_order(truth):
    fits = SlidingAR(300, 16, 500, 500).push(simulate_ar(truth, (500, 300)))
    assert np.mean(fits.log_evidence().argmax(axis=-1) == len(truth)) > 0.9
    assert np.mean(fits.at_best_order().order == max(1, len(truth))) > 0.9


def test_the_best_order_has_that_orders_posterior():
    samples = simulate_ar([1.2, -0.6], 500)
    best = SlidingAR(1, 10, 500, 1).push(samples).at_best_order()[0, 0]
    direct = SlidingAR(1, 2, 492, 1).push(samples[8:])[0, 0]
    assert_allclose(best.interval(), np.pad(direct.interval(), ((0, 0), (0, 8))))
    assert_allclose(best.spectrum_band([3, 9], 100), direct.spectrum_band([3, 9], 100))
    assert_allclose(best.poles(), np.pad(direct.poles(), (0, 8)))


@pytest.mark.parametrize(
    "key", [-1, (-1, 1), slice(0), (slice(None), 0), np.arange(5) > 2, np.eye(5, 2, dtype=bool)]
)
def test_indexing_commutes_with_every_method(key):
    fits = SlidingAR(2, 6, 100, 25).push(simulate_ar(EEG_LIKE, (200, 2)))
    for method in (
        lambda each: each.interval(0.9)[0],
        lambda each: each.noise_interval(0.9)[1],
        lambda each: each.spectrum_band([1, 2, 3], 100)[1],
        lambda each: each.predictive(np.ones(6)).scale,
        lambda each: each.at_best_order().std,
        lambda each: each.log_evidence(),
        lambda each: abs(each.poles()),
    ):
        assert_allclose(method(fits[key]), method(fits)[key], strict=True)
    assert_array_equal(np.unique(fits[key].end), np.unique(np.c_[fits.end, fits.end][key]))


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ((1, 6, 14, 1), "at least 15"),
        ((1, 0, 50, 1), "order is 0"),
        ((1, 6, 50, 0.25), "hop is 0.25"),
        ((512, 16, 10**8, 1), "GiB"),
        ((2, 6, 50, 1), r"give \(n_samples, 2\)"),
    ],
)
def test_mistakes_are_named(sizes, message):
    with pytest.raises(InputError, match=message):
        SlidingAR(*sizes).push(np.zeros((2, 100)))


def test_sizes_may_be_small_integers_and_a_push_an_empty_list():
    samples, fitter = simulate_ar(EEG_LIKE, (700, 2)), SlidingAR(*np.uint8([2, 6, 250, 25]))
    assert len(fitter.push([])) == 0
    assert_array_equal(fitter.push(samples).mean, SlidingAR(2, 6, 250, 25).push(samples).mean)
    with pytest.raises(InputError, match="rows of 2 numbers"):
        fitter.push([[1, 2], [3]])
