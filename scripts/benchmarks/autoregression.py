"""The Bayesian models: one update beside refitting, a whole night, and each other model.

The signals are simulated. Where a peer fits the same model, the results are checked to be equal.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from scipy.signal import lfilter, lombscargle
from sklearn.mixture import BayesianGaussianMixture
from statsmodels.tsa.api import VAR, AutoReg

import monitor
from benchmarks.harness import Row, median_time, side_by_side

UPDATES = 500  # timed together, so that the longest window's turn of the stack is included


def simulated(*shape: int) -> np.ndarray:
    noise = np.random.default_rng(0).normal(size=shape)
    return np.ascontiguousarray(lfilter([1], [1, -1.2, 0.5], noise, axis=0))


def numpy_refit(channels: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Posterior mean and deviation of (channels, samples), from one batched product."""
    rows = sliding_window_view(channels, order + 1, axis=1)
    gram = rows.mT @ rows
    inverse, cross = np.linalg.inv(gram[:, :-1, :-1]), gram[:, :-1, -1]
    mean = (inverse @ cross[..., None])[..., 0]
    noise = (gram[:, -1, -1] - np.vecdot(mean, cross)) / (rows.shape[1] - order - 2)
    return mean[:, ::-1], np.sqrt(noise[:, None] * inverse.diagonal(0, 1, 2))[:, ::-1]


def updates(push: Callable, signal: np.ndarray, window: int, hop: int) -> Callable:
    """A job of `UPDATES` pushes of one hop, each from a small buffer, as an inlet's are."""
    chunks = signal[-10 * hop :].reshape(10, hop, -1)
    push(np.resize(signal, (window, signal.shape[1])))

    def job() -> None:
        for index in range(UPDATES):
            push(chunks[index % 10])

    return job


def one_update(n_channels: int, rate: int, order: int, hop: int, repeats: int) -> Iterator[Row]:
    window = 5 * rate
    signal = simulated(window, n_channels)
    channels = signal.T.copy()
    fit = monitor.SlidingAR(n_channels, order, window, hop).push(signal)[0]
    assert_allclose((fit.mean, fit.std), numpy_refit(channels, order), atol=1e-9)

    def statsmodels() -> list[np.ndarray]:
        return [AutoReg(channel, order, trend="n").fit().params for channel in channels]

    assert_allclose(fit.mean, statsmodels(), atol=1e-9)
    jobs = [
        updates(monitor.SlidingAR(n_channels, order, size, hop).push, signal, size, hop)
        for size in (window, 10 * window)
    ]
    ours, longer, numpy = side_by_side(
        *jobs, partial(numpy_refit, channels, order), repeats=repeats
    )
    ours, longer = ours / UPDATES, longer / UPDATES
    job = f"One AR update, {n_channels} channels × {rate} Hz, order {order}, hop {hop}"
    yield Row(job, ours, peer="batched NumPy refit", theirs=numpy)
    yield Row("… the same", ours, peer="statsmodels AutoReg", theirs=median_time(statsmodels, 1))
    yield Row("… ten times the window", longer, "s", "a 5 s window", ours)


def multichannel_update(repeats: int) -> Row:
    signal = simulated(1250, 8)
    fitter = monitor.SlidingMultichannelAR(8, 6, 1250, 62)

    def ours(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fits = fitter.push(samples)
        return fits.mean, fits.noise_covariance

    def theirs() -> tuple[np.ndarray, np.ndarray]:
        fit = VAR(signal).fit(6)
        return fit.coefs, fit.sigma_u

    assert_allclose(ours(signal)[0][0], theirs()[0], atol=1e-9)
    total, peer = side_by_side(updates(ours, signal, 1250, 62), theirs, repeats=repeats)
    job = "One multichannel AR update, 8 channels × 250 Hz, order 6"
    return Row(job, total / UPDATES, peer="statsmodels VAR", theirs=peer)


def whole_night(repeats: int) -> Iterator[Row]:
    night = simulated(8 * 3600 * 100, 1)

    def fit(order: int, window: int, hop: int, best: bool) -> None:
        fitter = monitor.SlidingAR(1, order, window, hop)
        for chunk in np.array_split(night, 48):
            fits = fitter.push(chunk)
            if best:
                fits.at_best_order()

    for sizes in (6, 500, 25, False), (20, 500, 25, True), (24, 3000, 100, False):
        order, window, hop, best = sizes
        kind = "best order up to" if best else "order"
        job = f"8 h at 100 Hz, {kind} {order}, window {window}, hop {hop}"
        yield Row(job, median_time(partial(fit, *sizes), repeats))
    fitter, samples = monitor.SlidingAR(1, 6, 500, 25), list(night[:5000, None])
    total = median_time(lambda: [fitter.push(sample) for sample in samples], repeats)
    yield Row("One push of a single sample, order 6, hop 25", total / len(samples))


def beside_peers(n: int, repeats: int) -> Iterator[Row]:
    signal, grid = simulated(n), np.linspace(0.1, 49.9, 2000)
    ours, theirs = side_by_side(
        partial(monitor.harmonic_evidence, signal, 100, grid),
        partial(lombscargle, np.arange(n) / 100, signal, 2 * np.pi * grid),
        repeats=repeats,
    )
    yield Row(
        f"Harmonic evidence, {n} samples, 2000 frequencies", ours, "s", "SciPy lombscargle", theirs
    )

    points = simulated(n, 6) + 6 * np.eye(6)[np.arange(n) % 5]
    peer = BayesianGaussianMixture(n_components=8, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # it stops at its limit of iterations
        ours, theirs = side_by_side(
            partial(monitor.fit_mixture, points), partial(peer.fit, points), repeats=repeats
        )
    yield Row(f"Mixture, {n} points × 6", ours, "s", "scikit-learn", theirs)


def other_models(n: int, n_channels: int, repeats: int) -> Iterator[Row]:
    signals, pair = simulated(n, n_channels), simulated(10 * n, 2)
    tones = signals[:, 0] + np.sin(np.outer(np.arange(n), [0.7, 1.9])).sum(axis=1)
    evoked, regimes = monitor.EvokedModel(n_channels, n // 5), monitor.fit_coupled_hmm(pair)
    jobs: dict[str, Callable] = {
        f"Frequency posterior, {n} samples": partial(
            monitor.frequency_posterior, tones, 100, (9, 16)
        ),
        f"Metropolis–Hastings, 2 harmonics, {n} samples": partial(
            monitor.sample_frequencies, tones, 100, 2
        ),
        f"Gibbs refit at order 6, {n} samples": partial(monitor.fit_robust_ar, signals[:, 0], 6),
        f"Multichannel fit and influence, {n} × {n_channels}": lambda: monitor.fit_multichannel(
            signals, 6
        ).influence(),
        f"Gaussian fit and disagreement, {n} × {n_channels}": lambda: monitor.fit_gaussian(
            signals
        ).disagreement(signals),
        f"Evoked trial and band, {n_channels} × {n // 5}": lambda: (
            evoked.add(signals[: n // 5].T),
            evoked.posterior().interval(),
        ),
        f"Coupled HMM fit, {10 * n} samples": partial(monitor.fit_coupled_hmm, pair),
        f"Coupled HMM filter, {10 * n} samples": partial(monitor.RegimeFilter(regimes).push, pair),
    }
    return (Row(job, median_time(function, repeats)) for job, function in jobs.items())


def run(quick: bool) -> list[Row]:
    many, few = (5, 1) if quick else (15, 3)
    return [
        *one_update(8, 250, 6, 62, many),
        *one_update(64, 500, 16, 125, many),
        *one_update(256, 1000, 16, 100, many),
        multichannel_update(many),
        *whole_night(few),
        *beside_peers(500, few),
        *beside_peers(5000, few),
        *other_models(500, 4, few),
        *other_models(5000, 64, few),
    ]
