"""Stage probabilities from the last 30 s of EEG and the night before them.

The network was trained on steps of 30 s. To answer more often it runs in several lanes, one for
each channel and each phase within the epoch, and every lane takes a step each 30 s.
"""

from dataclasses import dataclass, fields

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.bayes.sliding_ar import SlidingAR
from monitor.sleep.stages import EPOCH_S, STAGES
from monitor.sleep.staging import network
from monitor.sleep.staging.features import Baselines, traits
from monitor.sleep.staging.measures import (
    AR_ORDER,
    FREQUENCIES,
    MEASURES,
    RATE,
    WAVELET_GRID,
    WINDOW,
    measure,
)
from monitor.sleep.staging.model import Model, load_model

__all__ = ["RATE", "Classifier", "Model", "Stager", "Stages", "load_model"]

MIN_SAMPLES = WINDOW // 2
_KEPT = WINDOW + WAVELET_GRID
_WINDOWS_AT_ONCE = 120  # bounds the memory of a large push, and keeps its work in the cache


@dataclass(frozen=True)
class Stages:
    """The answers of one push."""

    time_s: np.ndarray
    """`(k,)`: the end of the 30 s that each answer describes."""
    probabilities: np.ndarray
    """`(k, 5)`, NaN where the stage is unknown."""
    used: np.ndarray
    """`(k, n_channels)`: the channels that each answer rests on."""
    measures: np.ndarray
    """`(k, n_channels, 19)`, NaN for a channel that was not used."""

    @staticmethod
    def join(parts: "list[Stages]") -> "Stages":
        """Put one or more runs of answers end to end."""
        names = (field.name for field in fields(Stages))
        return Stages(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


class Classifier:
    """Traits in, probabilities out. Consecutive rows are `1 / phases` of an epoch apart."""

    def __init__(self, n_channels: int, model: Model, *, phases: int = 1) -> None:
        self._weights = model.weights
        self._phases = phases
        self._phase = 0
        members, memory, _ = model.weights["recurrent"].shape
        self._baselines = Baselines(phases * n_channels)
        self._states = np.zeros((members, phases * n_channels, memory))

    def push(self, values: np.ndarray) -> np.ndarray:
        """Turn `(k, n_channels, traits)` into `(k, 5)`. A channel's row of NaN changes no state."""
        count, n_channels, _ = values.shape
        used = np.isfinite(values).all(axis=2)
        rows, channels = np.nonzero(used)
        turns, phases = np.divmod(self._phase + rows, self._phases)
        lanes = phases * n_channels + channels
        self._phase = (self._phase + count) % self._phases

        weights = self._weights
        features = self._baselines.push(values[used], lanes)
        encoded = network.encode(weights, (features - weights["centre"]) / weights["spread"])
        drive = network.dense(weights, "drive", encoded)
        states = np.empty((*encoded.shape[:2], self._states.shape[2]))
        starts = np.flatnonzero(np.diff(turns, prepend=-1, append=-1)).tolist()
        for turn in map(slice, starts, starts[1:]):
            states[:, turn] = network.advance(weights, self._states[:, lanes[turn]], drive[:, turn])
            self._states[:, lanes[turn]] = states[:, turn]

        votes = np.zeros((count, n_channels, len(STAGES)))
        votes[used] = network.softmax(network.read_out(weights, encoded, states).mean(axis=0))
        voters = used.sum(axis=1, keepdims=True)
        return votes.sum(axis=1) / np.where(voters, voters, np.nan)


class Stager:
    """Answers every `interval_s` seconds, from conditioned EEG at 100 Hz. It sees no future."""

    def __init__(self, n_channels: int, model: Model, interval_s: int = 1) -> None:
        if interval_s < 1 or EPOCH_S % interval_s:
            raise ValueError(f"interval_s is {interval_s}; it must divide {EPOCH_S}")
        self._interval_s = interval_s
        self._classifier = Classifier(n_channels, model, phases=EPOCH_S // interval_s)
        self._fitter = SlidingAR(n_channels, AR_ORDER, WINDOW, interval_s * RATE)
        self._seconds = 0
        self._pending = np.empty((0, n_channels))  # less than a second, awaiting its grade
        self._recent = np.full((n_channels, _KEPT), np.nan)

    def push(self, samples: np.ndarray, usable: np.ndarray) -> Stages:
        """Take samples `(n, n_channels)`, NaN where missing, and return the answers now due.

        `usable` has a row for each whole second that these samples complete, which says whether
        each channel could be trusted in it. Other seconds count as missing.
        """
        if len(self._pending):
            samples = np.concatenate([self._pending, samples])
        seconds, n_channels = len(samples) // RATE, samples.shape[1]
        if len(usable) != seconds:
            raise ValueError(f"usable has {len(usable)} rows, but {seconds} seconds are complete")
        self._pending = samples[seconds * RATE :].copy()
        if not seconds:
            return _unknown(np.empty(0), n_channels)
        by_second = samples[: seconds * RATE].reshape(seconds, RATE, n_channels)
        block = max(_WINDOWS_AT_ONCE // max(n_channels, 1), 1) * self._interval_s
        parts = [
            self._take(by_second[start : start + block], usable[start : start + block])
            for start in range(0, seconds, block)
        ]
        return parts[0] if len(parts) == 1 else Stages.join(parts)

    def skip(self, epochs: int) -> None:
        """Let whole epochs pass with no signal and no answers."""
        if epochs > 0:
            n_channels = len(self._recent)
            self.push(np.full((WINDOW, n_channels), np.nan), np.zeros((EPOCH_S, n_channels), bool))
            self._seconds += (epochs - 1) * EPOCH_S

    def _take(self, by_second: np.ndarray, usable: np.ndarray) -> Stages:
        seconds, _, n_channels = by_second.shape
        trusted = np.isfinite(by_second) & usable[:, None]
        samples = np.where(trusted, by_second, np.nan).reshape(seconds * RATE, n_channels)
        signal = np.concatenate([self._recent, samples.T], axis=1)
        self._recent = signal[:, -_KEPT:].copy()
        fits = self._fitter.push(samples)

        first = self._interval_s - self._seconds % self._interval_s
        ends = np.arange(first, seconds + 1, self._interval_s)
        stages = _unknown((self._seconds + ends).astype(float), n_channels)
        self._seconds += seconds
        if not len(ends):
            return stages
        if fitted := len(fits.end):  # none in the first 30 s
            ends = ends[-fitted:]
            # An epoch's windows share one grid, or the entropies would jitter each second.
            lags = (stages.time_s[-fitted:] % EPOCH_S * RATE).astype(int) % WAVELET_GRID
            starts = WAVELET_GRID + ends * RATE - lags
            windows = sliding_window_view(signal, WINDOW, axis=1).swapaxes(0, 1)[starts]
            spectra = fits.spectrum(FREQUENCIES, RATE)
            used = usable[ends - 1] & np.isfinite(spectra).all(axis=2)
            used &= np.isnan(windows).sum(axis=2) <= WINDOW - MIN_SAMPLES
            stages.used[-fitted:] = used
            if used.any():
                stages.measures[stages.used] = measure(windows[used], spectra[used])
        stages.probabilities[:] = self._classifier.push(traits(stages.measures))
        return stages


def _unknown(time_s: np.ndarray, n_channels: int) -> Stages:
    count = len(time_s)
    return Stages(
        time_s,
        np.full((count, len(STAGES)), np.nan),
        np.zeros((count, n_channels), bool),
        np.full((count, n_channels, len(MEASURES)), np.nan),
    )
