"""Stage probabilities from the last 30 s of signal and the night before them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.bayes.sliding_ar import SlidingAR
from monitor.sleep.stages import EPOCH_S, STAGES
from monitor.sleep.staging.classifier import Classifier
from monitor.sleep.staging.features import scaled_measures
from monitor.sleep.staging.hysteresis import Hysteresis
from monitor.sleep.staging.lead_evidence import LeadEvidence
from monitor.sleep.staging.leads import LEAD_KINDS, LeadBuffer, no_leads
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

__all__ = ["RATE", "Model", "Stager", "Stages", "load_model"]

_MIN_SAMPLES = WINDOW // 2
_LEAD_LAG_S = 1  # lets a lead on another stream arrive late without changing the answer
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
    calibrated: np.ndarray
    """`(k, n_channels)`: the channels whose amplitude may be used."""
    leads: np.ndarray
    """`(k, 2, 8)`: the measures of the eye lead and the chin lead, NaN where there are none."""
    leads_used: np.ndarray
    """`(k, 2)`: the leads that each answer rests on."""

    @staticmethod
    def join(parts: "list[Stages]") -> "Stages":
        """Put one or more runs of answers end to end."""
        names = (field.name for field in fields(Stages))
        return Stages(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


class Stager:
    """Answers every `interval_s` seconds, from conditioned EEG at 100 Hz. It sees no future.

    `calibrated` says of each channel whether its amplitude may be used; by default none's is.
    """

    def __init__(
        self, n_channels: int, model: Model, interval_s: int = 1, calibrated: Sequence[bool] = ()
    ) -> None:
        if interval_s < 1 or EPOCH_S % interval_s:
            raise ValueError(f"interval_s is {interval_s}; it must divide {EPOCH_S}")
        self._interval_s = interval_s
        self.leads = [LeadBuffer(lead) for lead in range(len(LEAD_KINDS))]
        """Write the eye and chin leads to these, ahead of the EEG of the same seconds."""
        self._calibrated = np.array(calibrated or [False] * n_channels, bool)
        self._classifier = Classifier(model, self._calibrated)
        self._lead_evidence = LeadEvidence(model.leads)
        # The EEG's answer is steadied apart, so that it is exact from the moment the leads fail.
        self._steady_eeg, self._steady_revised = Hysteresis(), Hysteresis()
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
            return _unknown(np.empty(0), self._calibrated)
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
        stages = _unknown((self._seconds + ends).astype(float), self._calibrated)
        self._seconds += seconds
        if not len(ends):
            return stages
        if fitted := len(fits.end):  # none in the first 30 s
            ends = ends[-fitted:]
            # An epoch's windows share one grid, or the entropies would jitter each second.
            lags = (stages.time_s[-fitted:] % EPOCH_S * RATE).astype(int) % WAVELET_GRID
            starts = WAVELET_GRID + ends * RATE - lags
            spectra = fits.spectrum(FREQUENCIES, RATE)
            missing = np.isnan(signal).cumsum(axis=1).T
            used = usable[ends - 1] & np.isfinite(spectra).all(axis=2)
            used &= missing[starts + WINDOW - 1] - missing[starts - 1] <= WINDOW - _MIN_SAMPLES
            stages.used[-fitted:] = used
            if used.any():
                rows, channels = np.nonzero(used)
                windows = sliding_window_view(signal, WINDOW, axis=1)[channels, starts[rows]]
                stages.measures[stages.used] = measure(windows, spectra[used])
        since = int(stages.time_s[0]) - _LEAD_LAG_S - (self._seconds - seconds)
        self._answer(stages, signal[:, WAVELET_GRID + since * RATE :])
        return stages

    def _answer(self, stages: Stages, signal: np.ndarray) -> None:
        """Fill in the leads' measures and the probabilities. `signal` is the EEG beside them."""
        seconds = stages.time_s.astype(int)
        phases = ((seconds - 1) % EPOCH_S + 1) / EPOCH_S
        for lead, buffer in enumerate(self.leads):
            stages.leads[:, lead] = buffer.measure(seconds - _LEAD_LAG_S, phases == 1, signal)
        values = scaled_measures(stages.measures)
        eeg = self._classifier.push(values, phases)
        revised, stages.leads_used[:] = self._lead_evidence.push(eeg, values, stages.leads, phases)
        stages.probabilities[:] = np.where(
            stages.leads_used.any(axis=1, keepdims=True),
            self._steady_revised.push(revised, seconds),
            self._steady_eeg.push(eeg, seconds),
        )


def _unknown(time_s: np.ndarray, calibrated: np.ndarray) -> Stages:
    count, n_channels = len(time_s), len(calibrated)
    return Stages(
        time_s,
        np.full((count, len(STAGES)), np.nan),
        np.zeros((count, n_channels), bool),
        np.full((count, n_channels, len(MEASURES)), np.nan),
        np.broadcast_to(calibrated, (count, n_channels)),
        no_leads(count),
        np.zeros((count, len(LEAD_KINDS)), bool),
    )
