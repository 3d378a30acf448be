"""All that the models say about one window of one channel."""

from dataclasses import dataclass

import numpy as np

from monitor.bayes.ar_fits import ARFits
from monitor.bayes.convergence import Convergence
from monitor.bayes.distributions import StudentT
from monitor.bayes.frequency_search import frequency_posteriors
from monitor.bayes.gibbs import fit_robust_ar
from monitor.bayes.sliding_ar import SlidingAR
from monitor.errors import InputError
from monitor.history.night import History
from monitor.insights.unavailable import NO_SIGNAL, Unavailable
from monitor.pipeline.plan import make_plan
from monitor.settings import AUTO_MAX_ORDER, Settings
from monitor.signals.kinds import is_level

MOST_SAMPLES = 3000
"""The harmonic search and the robust refit use at most so many of a window's latest samples."""

_TOP_HZ = 45.0  # the resampling filter and the mains notch shape what lies above


@dataclass(frozen=True)
class WindowModel:
    """Spectra are in dB of the unit squared per Hz, and bands hold 95%."""

    rate: float
    unit: str
    window_s: float
    frequencies: np.ndarray
    decibels: np.ndarray
    low: np.ndarray
    high: np.ndarray
    poles: np.ndarray
    coefficients: StudentT
    order_log_odds: np.ndarray
    """Natural log evidence for orders 1, 2, …, less that of the best."""
    harmonic_frequencies: np.ndarray
    harmonic_log_odds: np.ndarray
    """For a steady sinusoid at each frequency over an AR(2) background, against none."""


@dataclass(frozen=True)
class RobustRefit:
    """A window fitted twice. `plain` and `robust` are `(3, order)`: mean, low and high."""

    unit: str
    time_s: np.ndarray
    """Of each sample, from the window's end."""
    samples: np.ndarray
    weights: np.ndarray
    discounted: np.ndarray
    plain: np.ndarray
    robust: np.ndarray
    convergence: Convergence


def model_at(
    history: History, label: str, time_s: float, settings: Settings
) -> WindowModel | Unavailable:
    """Fit the window that ends at a moment, as the pipeline does."""
    if isinstance(found := window_at(history, label, time_s, settings), Unavailable):
        return found
    samples, fit = found
    rate, order = history.layout_of(label).rate, int(fit.order)
    top = top_frequency(rate)
    frequencies = np.linspace(0, top, 361)
    power = fit.spectrum(frequencies, rate), *fit.spectrum_band(frequencies, rate)
    decibels, low, high = 10 * np.log10(power)

    highest = max(order, min(AUTO_MAX_ORDER, len(samples) // 4))
    widest = _fit(samples, highest)
    evidence = (widest if widest.valid else fit).log_evidence()[1:]

    harmonic = frequency_posteriors(samples[None, -MOST_SAMPLES:], rate, (0, top))[0]
    posterior = fit.coefficients
    return WindowModel(
        rate,
        history.channels[label].shown_unit,
        len(samples) / rate,
        frequencies,
        decibels,
        low,
        high,
        fit.poles()[:order],
        StudentT(posterior.centre[:order], posterior.scale[:order], posterior.dof),
        evidence - evidence.max(),
        harmonic.frequencies,
        harmonic.log_odds_at,
    )


def refit_robustly(
    history: History, label: str, time_s: float, settings: Settings
) -> RobustRefit | Unavailable:
    """Refit the window that ends at a moment with heavy-tailed noise, by Gibbs sampling."""
    if isinstance(found := window_at(history, label, time_s, settings), Unavailable):
        return found
    samples, order = found[0][-MOST_SAMPLES:], int(found[1].order)
    try:
        robust = fit_robust_ar(samples, order)
    except InputError:
        return Unavailable(f"{label} is too nearly flat here for a robust fit.")
    plain = _fit(samples, order)
    return RobustRefit(
        history.channels[label].shown_unit,
        np.arange(-len(samples), 0) / history.layout_of(label).rate,
        samples,
        robust.weights,
        robust.discounted,
        np.stack([plain.mean, *plain.interval()]),
        np.stack([robust.mean, *robust.interval()]),
        robust.convergence,
    )


def top_frequency(rate: float) -> float:
    return _TOP_HZ if 2 * _TOP_HZ < rate <= 3 * _TOP_HZ else rate / 2


def _fit(samples: np.ndarray, order: int) -> ARFits:
    return SlidingAR(1, order, len(samples), len(samples)).push(samples)[0, 0]


def window_at(
    history: History, label: str, time_s: float, settings: Settings
) -> tuple[np.ndarray, ARFits] | Unavailable:
    """The samples of the window that ends at a moment, and the pipeline's fit of them."""
    if label not in history.channels:
        return NO_SIGNAL
    layout = history.layout_of(label)
    plans = make_plan([each.stream for each in history.layouts], settings, strict=False).fits
    plan = next((plan for plan in plans if plan.chain.stream is layout.stream), None)
    if plan is None or plan.chain.rate != layout.rate:
        return Unavailable("The new settings apply from the next signal on.")
    stop = round(time_s * layout.rate)
    if stop < plan.window:
        return Unavailable(f"The first fit needs {plan.window / layout.rate:g} s of signal.")
    samples = history.signal([label], (stop - plan.window) / layout.rate, stop / layout.rate)
    if is_level(history.channels[label]):  # the pipeline fits it about its trend
        samples = samples - np.ma.masked_invalid(samples).mean(axis=0).filled(0)
    fit = _fit(samples[:, 0], plan.order)
    if not fit.valid:
        return Unavailable(f"{label} is missing or flat here, so there is no fit.")
    return samples[:, 0].astype(float), fit.at_best_order() if plan.auto else fit
