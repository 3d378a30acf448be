"""Joint regimes of two signals, from the coupled hidden Markov model."""

from dataclasses import dataclass

import numpy as np

from monitor.bayes.coupled_hmm import RegimeFilter, fit_coupled_hmm
from monitor.errors import InputError
from monitor.history.night import History
from monitor.insights.heart import Heart
from monitor.insights.regime_pairs import Pair, best_pair
from monitor.insights.unavailable import Unavailable

SHORTEST_S = 300.0
ORDER = 4
NO_PAIR = Unavailable("Regimes need an eye lead and a chin lead, or else a heartbeat and a belt.")

_JOINT_REGIMES = 4
_MOST_FITTED = 8192  # samples, taken in pieces spread over the night
_PIECES = 16
_READ_S = 3600  # at once, so that memory does not grow with the night
_WILD = 30.0  # times the usual swing


@dataclass(frozen=True)
class JointRegimes:
    pair: Pair
    time_s: np.ndarray
    signals: np.ndarray
    """`(samples, 2)`, in the order of `pair.titles`."""
    probabilities: np.ndarray
    """`(samples, 4)`, of `pair.regimes`, given the past. NaN where either signal is missing."""
    coupling: np.ndarray
    """What the second's regime tells about the first's next, then the reverse, in nats a sample."""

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
        history = self._history
        if (pair := best_pair(history, self._heart)) is None:
            return NO_PAIR
        if (source := (history.generation, pair)) != self._source:
            self._restart(source)
        done, rate = len(self._signals), pair.rate
        end, step = int((history.duration_s - pair.waiting_s) * rate), int(_READ_S * rate)
        if firsts := range(done, end, step):
            pieces = [pair.read(history, first, min(step, end - first)) for first in firsts]
            self._signals = np.concatenate([self._signals, *pieces])

        complete = np.isfinite(self._signals).all(axis=1)
        if complete.sum() >= max(SHORTEST_S * rate, 1.5 * self._fitted):
            self._refit(int(complete.sum()))
        if self._filter is None:
            minutes = SHORTEST_S / 60
            return Unavailable(f"Regimes appear after {minutes:g} minutes of both signals.")
        firsts = range(len(self._joint), len(self._signals), step)
        joints = (self._filter.push(self._signals[first : first + step]).joint for first in firsts)
        self._joint = np.concatenate(
            [self._joint, *(joint.reshape(-1, _JOINT_REGIMES) for joint in joints)]
        )
        return JointRegimes(
            pair,
            np.arange(len(complete)) / rate,
            self._signals,
            np.where(complete[:, None], self._joint, np.nan),
            self._filter.model.coupling,
        )

    def _restart(self, source: tuple[int, Pair] | None) -> None:
        self._source, self._fitted = source, 0
        self._signals, self._joint = np.empty((0, 2)), np.empty((0, _JOINT_REGIMES))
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
            model = fit_coupled_hmm(sample, order=ORDER, tolerance=1e-4)
        except InputError:
            return  # a flat signal
        self._filter, self._joint = RegimeFilter(model), self._joint[:0]
