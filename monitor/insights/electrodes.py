"""Finds the EEG electrode that disagrees with what the others predict for it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from monitor.bayes.distributions import MEDIAN_DISTANCE
from monitor.bayes.gaussian import Gaussian, fit_gaussian
from monitor.history.night import History
from monitor.insights.common_rate import FASTEST_RATE
from monitor.insights.roles import eeg_label
from monitor.insights.unavailable import Unavailable

RECENT_S = 20.0

_EARLIER_S = 60.0  # the model is learnt on so long a stretch, which ends this long before
_SHRINKAGE = 1e-3
_ROWS_PER_CHANNEL = 4
_SURPRISE_RATIO = 4.0  # times as far from its prediction as the others are from theirs
# The others must explain more than the first of each other, and under the second of that of it.
_SHARED, _UNSHARED = 0.5, 0.25
_LEAST_PRESENT, _LEAST_VARYING = 0.9, 0.6  # shares of a live electrode's samples
_FLAT_STEP = 1e-3  # of the electrodes' usual step
_STRETCHES = 10
_MOMENTS = 12


@dataclass(frozen=True)
class Electrodes:
    """How the EEG electrodes agree over the 20 s before a moment."""

    labels: tuple[str, ...]
    lost: tuple[str, ...]
    """Missing or flat, and so marginalised out of everything else."""
    partial_correlations: np.ndarray
    explained: np.ndarray
    """The share of each one's variance that the others predict."""
    surprise: np.ndarray
    """Each one's typical distance from what a model of a minute earlier predicts from the others,
    in that model's standard deviations. NaN where there is no such model."""
    suspect: str | None


@dataclass(frozen=True)
class NightElectrodes:
    """`check_electrodes` at moments spread over the night."""

    labels: tuple[str, ...]
    partial_correlations: np.ndarray
    """The median over the moments, as is `explained`. NaN for an electrode lost throughout."""
    explained: np.ndarray
    moments: int
    suspects: dict[str, int]
    """At how many of the moments each electrode disagreed, most often first."""


def check_electrodes(history: History, time_s: float) -> Electrodes | Unavailable:
    """With three or more, name one that shares nothing with the rest, or has just changed."""
    labels = _eeg_together(history)
    if len(labels) < 2:
        return Unavailable("Comparing electrodes needs two or more EEG channels.")
    recent = _read(history, labels, time_s - RECENT_S, time_s)
    if time_s < RECENT_S:
        return Unavailable(f"Comparing electrodes needs {RECENT_S:g} s of signal.")
    live, now = _fit(recent)
    if now is None:
        return Unavailable("Too much of the EEG is missing or flat here.")
    explained = _explained(recent[:, live])

    end_s = time_s - RECENT_S - _EARLIER_S
    known, earlier = _fit(_read(history, labels, end_s - _EARLIER_S, end_s))
    surprise, suspect = np.full(len(labels), np.nan), None
    both = np.intersect1d(known, live)
    if earlier is not None and len(both) > 1:
        model = earlier.marginal(np.searchsorted(known, both))
        surprise[both] = _surprise(model, recent[:, both])
        if len(both) > 2 and surprise[both].max() > _SURPRISE_RATIO:
            # A faulty electrode spoils the others' predictions too, so judge them without it.
            worst = surprise[both].argmax()
            rest = np.delete(np.arange(len(both)), worst)
            usual = np.median(_surprise(model.marginal(rest), recent[:, both[rest]]))
            if surprise[both[worst]] > _SURPRISE_RATIO * usual:
                suspect = labels[both[worst]]
    others = np.median(np.delete(explained, explained.argmin()))
    if len(live) > 2 and others > _SHARED and explained.min() < _UNSHARED * others:
        suspect = labels[live[explained.argmin()]]
    return Electrodes(
        tuple(labels[index] for index in live),
        tuple(np.delete(labels, live).tolist()),
        now.partial_correlations(),
        explained,
        surprise[live],
        suspect,
    )


def electrodes_of_night(history: History) -> NightElectrodes | Unavailable:
    duration_s, labels = history.duration_s, _eeg_together(history)
    count = int(np.clip(duration_s // (2 * _EARLIER_S), 1, _MOMENTS))
    results = [check_electrodes(history, duration_s * (i + 1) / count) for i in range(count)]
    checks = [result for result in results if isinstance(result, Electrodes)]
    if not checks:
        return next(result for result in results if isinstance(result, Unavailable))
    # The last column holds the explained shares.
    tables = np.full((len(checks), len(labels), len(labels) + 1), np.nan)
    for table, check in zip(tables, checks, strict=True):
        live = [labels.index(label) for label in check.labels]
        table[np.ix_(live, live)], table[live, -1] = check.partial_correlations, check.explained
    middle = np.ma.median(np.ma.masked_invalid(tables), axis=0).filled(np.nan)
    suspects = Counter(check.suspect for check in checks if check.suspect)
    return NightElectrodes(
        tuple(labels), middle[:, :-1], middle[:, -1], len(checks), dict(suspects.most_common())
    )


def _eeg_together(history: History) -> list[str]:
    """The EEG channels of the stream that is staged, or else the first with any."""
    if (label := eeg_label(history)) is None:
        return []
    return [each.label for each in history.layout_of(label).channels if each.kind == "eeg"]


def _read(history: History, labels: list[str], start_s: float, end_s: float) -> np.ndarray:
    stride = max(1, int(history.layout_of(labels[0]).rate / FASTEST_RATE))
    samples = history.signal(labels, start_s, end_s)[::stride]
    return samples[np.isfinite(samples).any(axis=1)]


def _fit(samples: np.ndarray) -> tuple[np.ndarray, Gaussian | None]:
    """Return the columns that are alive, and their Gaussian if there is enough of them."""
    present = np.isfinite(samples)
    live = np.flatnonzero(present.sum(axis=0) > _LEAST_PRESENT * len(samples))
    complete = samples if present.all() else samples[np.ix_(present[:, live].all(axis=1), live)]
    if len(live) < 2 or len(complete) < _ROWS_PER_CHANNEL * (len(live) + 10):
        return live, None
    # The high-pass leaves a dying tail behind a flat input, so flat is relative to the others.
    steps = np.abs(np.diff(complete, axis=0))
    least = _FLAT_STEP * np.median(steps.mean(axis=0))
    varies = (steps > least).mean(axis=0) > _LEAST_VARYING
    if varies.sum() < 2:
        return live[varies], None
    return live[varies], fit_gaussian(complete[:, varies], shrinkage=_SHRINKAGE)


def _explained(samples: np.ndarray) -> np.ndarray:
    """Judged on stretches that were not fitted: among many electrodes, chance explains much."""
    samples = samples[np.isfinite(samples).all(axis=1)]
    fitted = np.arange(len(samples)) * _STRETCHES // len(samples) % 2 == 0
    errors = np.empty(samples.shape)
    for part in (fitted, ~fitted):
        model = fit_gaussian(samples[part], shrinkage=_SHRINKAGE)
        unexplained = np.sqrt((1 - model.explained_share()) * model.covariance.diagonal())
        errors[~part] = model.disagreement(samples[~part]) * unexplained
    return (1 - np.square(errors).mean(axis=0) / samples.var(axis=0)).clip(0)


def _surprise(model: Gaussian, samples: np.ndarray) -> np.ndarray:
    """A median, so that a blink does not count; scaled to be 1 when the model holds."""
    distances = np.abs(model.disagreement(samples).T, order="C")
    median = np.nanmedian if np.isnan(distances).any() else np.median
    return median(distances, axis=1, overwrite_input=True) / MEDIAN_DISTANCE
