"""Joint regimes of heart rate and breathing, from the coupled hidden Markov model."""

from dataclasses import dataclass

import numpy as np

from monitor.bayes.coupled_hmm import RegimeFilter, fit_coupled_hmm
from monitor.errors import InputError
from monitor.history.night import History
from monitor.insights import heart as hearts
from monitor.insights.breath import NO_BELT
from monitor.insights.common_rate import SETTLING_SAMPLES, read_at
from monitor.insights.heart import NO_HEART, Heart
from monitor.insights.roles import belt_label
from monitor.insights.unavailable import Unavailable
from monitor.signals.quality import FLAT

SHORTEST_S = 300.0
NAMES = ("both steady", "breathing unsteady", "heart unsteady", "both unsteady")
"""The joint regimes, in the order of `JointRegimes.probabilities`."""

_ORDER = 4
_MOST_FITTED = 8192  # samples, taken in pieces spread over the night
_PIECES = 16
_WILD = 30.0  # times the usual swing
_SETTLING_S = 15.0  # the detector also weighs each beat against the next few


@dataclass(frozen=True)
class JointRegimes:
    time_s: np.ndarray
    signals: np.ndarray
    """`(samples, 2)`: heart rate, then breathing."""
    probabilities: np.ndarray
    """`(samples, 4)`, given the signal up to each sample. NaN where either signal is missing."""
    coupling: np.ndarray
    """What breathing's regime tells about the heart's next, then the reverse, in nats a sample."""

    @property
    def shares(self) -> np.ndarray:
        """`(4,)`: the share of the time in each regime."""
        totals = np.nansum(self.probabilities, axis=0)
        return totals / totals.sum()


class Regimes:
    """Filters each new sample, and fits the model afresh whenever the night has grown by half."""

    _signals: np.ndarray
    _joint: np.ndarray

    def __init__(self, history: History, heart: Heart | None = None) -> None:
        self._history, self._heart = history, heart or Heart(history)
        self._restart(None)

    def update(self) -> JointRegimes | Unavailable:
        history, belt = self._history, belt_label(self._history)
        if self._heart.label is None or belt is None:
            return NO_HEART if belt else NO_BELT
        rate = min(self._heart.rate, history.layout_of(belt).rate)
        if (source := (history.generation, self._heart.label, belt, rate)) != self._source:
            self._restart(source)
        waiting_s = max(SETTLING_SAMPLES / rate, hearts.SETTLING_S, _SETTLING_S)
        done = len(self._signals)
        if (count := int((history.duration_s - waiting_s) * rate) - done) > 0:
            beating = self._heart.signal(done / rate, count, rate)
            fresh = np.column_stack([beating, read_at(history, [belt], done / rate, count, rate)])
            seconds = (np.arange(done, done + count) / rate).astype(int)
            grades = history.quality([belt], int(seconds[0]), int(seconds[-1]) + 1)[:, 0]
            fresh[grades[seconds - seconds[0]] == FLAT, 1] = np.nan  # a dead belt is not steady
            self._signals = np.concatenate([self._signals, fresh])

        complete = np.isfinite(self._signals).all(axis=1)
        if complete.sum() >= max(SHORTEST_S * rate, 1.5 * self._fitted):
            self._refit(int(complete.sum()))
        if self._filter is None:
            minutes = SHORTEST_S / 60
            return Unavailable(f"Regimes appear after {minutes:g} minutes of heartbeat and breath.")
        joint = self._filter.push(self._signals[len(self._joint) :]).joint
        self._joint = np.concatenate([self._joint, joint.reshape(-1, len(NAMES))])
        return JointRegimes(
            np.arange(len(complete)) / rate,
            self._signals,
            np.where(complete[:, None], self._joint, np.nan),
            self._filter.model.coupling,
        )

    def _restart(self, source: tuple[int, str, str, float] | None) -> None:
        self._source, self._fitted = source, 0
        self._signals, self._joint = np.empty((0, 2)), np.empty((0, len(NAMES)))
        self._filter: RegimeFilter | None = None

    def _refit(self, complete: int) -> None:
        self._fitted, sample = complete, self._signals
        if len(sample) > _MOST_FITTED:
            # A missing row keeps one piece from being read as the past of the next.
            present = np.flatnonzero(np.isfinite(sample).all(axis=1))
            starts = [part[0] for part in np.array_split(present, _PIECES)]
            pieces = [sample[start : start + _MOST_FITTED // _PIECES] for start in starts]
            sample = np.concatenate([np.vstack([piece, [np.nan, np.nan]]) for piece in pieces])
        # One glitch would otherwise count as the whole night's unsteadiness.
        distance = np.abs(sample - np.nanmedian(sample, axis=0))
        sample = np.where(distance > _WILD * np.nanquantile(distance, 0.9, axis=0), np.nan, sample)
        try:
            model = fit_coupled_hmm(sample, order=_ORDER, tolerance=1e-4)
        except InputError:
            return  # a flat signal
        self._filter, self._joint = RegimeFilter(model), self._joint[:0]
