"""Coherence and directed influence between chosen signals, from a multichannel autoregression."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from monitor.bayes.multichannel import fit_multichannel
from monitor.history.night import History
from monitor.insights import heart as hearts
from monitor.insights.common_rate import FAST_FROM_HZ, FASTEST_RATE, SETTLING_SAMPLES, read_at
from monitor.insights.heart import Heart
from monitor.insights.roles import belt_label, ecg_label, heart_rate_label, labels_of
from monitor.insights.unavailable import Unavailable
from monitor.pipeline.plan import ROWS_PER_COEFFICIENT

MOST_SIGNALS = 6
STRONG_LOG_ODDS = 3.0
"""Odds of 20 to 1: from here on an influence counts as shown."""

_SLOW_ORDER, _FAST_ORDER = 6, 10
_SAMPLES = 1200


@dataclass(frozen=True)
class Coupling:
    """Bands and intervals hold 95%. The influence's matrices are `(target, source)`."""

    names: tuple[str, ...]
    rate: float
    start_s: float
    end_s: float
    frequencies: np.ndarray
    pairs: tuple[tuple[int, int], ...]
    coherence: np.ndarray
    """`(pairs, frequencies)`, magnitude squared."""
    coherence_low: np.ndarray
    coherence_high: np.ndarray
    strength: np.ndarray
    """The share of the target's prediction error that the source's past removes."""
    strength_low: np.ndarray
    strength_high: np.ndarray
    f_statistic: np.ndarray
    log_odds: np.ndarray
    """Natural log of the evidence for influence, against none."""


def signal_names(history: History) -> list[str]:
    """What can be coupled: the heart rate of an ECG, and every channel."""
    return [*filter(None, [_derived_heart_rate(history)]), *history.channels]


def default_signals(history: History) -> list[str]:
    """Heart rate and breathing if there are both, or else the first channels, EEG first."""
    heart = _derived_heart_rate(history) or Heart(history).label
    if heart and (belt := belt_label(history)):
        return [heart, belt]
    eeg = labels_of(history, "eeg")
    return eeg[:3] if len(eeg) > 1 else list(dict.fromkeys([*eeg, *signal_names(history)]))[:2]


def couple(
    history: History,
    names: Sequence[str],
    end_s: float,
    *,
    span_s: float = 30.0,
    heart: Heart | None = None,
) -> Coupling | Unavailable:
    """Fit the signal before a moment: `span_s` of it, or 1,200 samples if that is more.

    The common rate is the slowest signal's, and 2 Hz or less with heart rate or breathing.
    """
    known, derived = signal_names(history), _derived_heart_rate(history)
    if len(known) < 2:
        return Unavailable("Coupling needs two signals, and there is only one.")
    names = [name for name in dict.fromkeys(names) if name in known]
    if not 2 <= len(names) <= MOST_SIGNALS:
        return Unavailable(f"Choose from 2 to {MOST_SIGNALS} signals.")
    labels = [name for name in names if name != derived]
    slow = derived in names or any(history.channels[label].kind == "resp" for label in labels)
    limit = hearts.RATE if slow else FASTEST_RATE
    rate = min(limit, *(history.layout_of(label).rate for label in labels))
    order = _FAST_ORDER if rate >= FAST_FROM_HZ else _SLOW_ORDER

    waiting_s = max(SETTLING_SAMPLES / rate, hearts.SETTLING_S if derived in names else 0)
    stop = int(min(end_s, history.duration_s - waiting_s) * rate)
    first = max(0, stop - max(round(span_s * rate), _SAMPLES))
    count, needed = stop - first, ROWS_PER_COEFFICIENT * order * len(names)
    if count < needed:
        return Unavailable(
            f"Coupling these signals needs {needed / rate + waiting_s:.0f} s of them."
        )
    signals = read_at(history, labels, first / rate, count, rate)
    if (pulse := heart_rate_label(history)) and pulse in labels:
        plausible = hearts.read_rate_channel(history, pulse, first / rate, count, rate)
        signals[:, labels.index(pulse)] = plausible
    if derived in names:
        beating = (heart or Heart(history)).signal(first / rate, count, rate)
        signals = np.insert(signals, names.index(derived), beating, axis=1)
    for name, signal in zip(names, signals.T, strict=True):
        present = signal[np.isfinite(signal)]
        if 2 * len(present) < count or not np.ptp(present):
            return Unavailable(f"{name} is missing or flat here.")
        signal[:] = (signal - present.mean()) / present.std()
    fit = fit_multichannel(signals, order)
    if not fit.valid:
        return Unavailable("These signals have too many gaps here, or one is made of the others.")

    frequencies = np.linspace(0, 0.45 * rate, 91)
    pairs = tuple(combinations(range(len(names)), 2))
    rows, columns = np.transpose(pairs)
    coherences = fit.coherence(frequencies, rate), *fit.coherence_band(frequencies, rate)
    coherence, low, high = (each[:, rows, columns].T for each in coherences)
    influence = fit.influence()
    strength, least, most = -np.expm1(-np.array([influence.strength, *fit.influence_interval()]))
    return Coupling(
        tuple(names),
        rate,
        first / rate,
        stop / rate,
        frequencies,
        pairs,
        coherence,
        low,
        high,
        strength,
        least,
        most,
        influence.f_statistic,
        influence.log_odds,
    )


def _derived_heart_rate(history: History) -> str | None:
    label = ecg_label(history)
    return f"Heart rate ({label})" if label else None
