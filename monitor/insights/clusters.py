"""States found with no labels: a variational mixture over each epoch's AR coefficients."""

from dataclasses import dataclass

import numpy as np

from monitor.bayes.mixture import fit_mixture
from monitor.bayes.sliding_ar import SlidingAR
from monitor.insights.spectrogram import TOP_HZ
from monitor.insights.tracker import Tracker
from monitor.insights.unavailable import Unavailable
from monitor.pipeline.results import Layout
from monitor.sleep.agreement import agreement
from monitor.sleep.stages import EPOCH_S, HYPNOGRAM_ROWS, STAGES, UNKNOWN, likeliest

ORDER = 6
MOST_CLUSTERS = 8
FEWEST_EPOCHS = 20

_BINS = 60
_FEWEST_SAMPLES = 120  # a slower signal's window reaches back past its epoch


@dataclass(frozen=True)
class Clusters:
    """Clusters are in the order of their commonest stages, and then from fast signal to slow."""

    label: str
    unit: str
    cluster: np.ndarray
    """`(epochs,)`, or −1 where there is no fit."""
    coefficients: np.ndarray
    """`(epochs, 6)`."""
    frequencies: np.ndarray
    decibels: np.ndarray
    """`(clusters, frequencies)`: the mean of each cluster's log spectra."""
    stages: np.ndarray
    """`(epochs,)`: the hypnogram that they are set beside. Clustering does not see it."""
    scored: bool
    """Whether that hypnogram was given, and is not the monitor's own."""
    counts: np.ndarray
    """`(clusters, 5)`: each cluster's epochs by stage."""
    commonest: np.ndarray
    """`(clusters,)`: each one's commonest stage, or `UNKNOWN`."""
    kappa: float
    """Of clusters named after their commonest stage: a description of fit, not a prediction."""


class States(Tracker):
    """A row for each epoch: its coefficients, then its spectrum."""

    frequencies = np.empty(0)

    def plan(self, layout: Layout) -> tuple[int, int, int]:
        self.frequencies = np.linspace(0, min(TOP_HZ, layout.rate / 2), _BINS)
        step = max(1, round(EPOCH_S * layout.rate))
        return max(step, _FEWEST_SAMPLES), step, ORDER + _BINS

    def measure(self, samples: np.ndarray, window: int, step: int, layout: Layout) -> np.ndarray:
        fits = SlidingAR(1, ORDER, window, step).push(samples)[:, 0]
        return np.hstack([fits.mean, 10 * np.log10(fits.spectrum(self.frequencies, layout.rate))])

    def clusters(self, hypnogram: np.ndarray | None = None) -> Clusters | Unavailable:
        """Cluster the night so far, beside these stage codes or else the monitor's own."""
        self.update()
        time_s, rows = self.rows
        if not len(rows) or np.isfinite(rows[:, 0]).sum() < FEWEST_EPOCHS:
            minutes = FEWEST_EPOCHS * EPOCH_S // 60
            return Unavailable(f"States appear after {minutes} minutes of signal in {self.label}.")
        # At an odd rate a step is not quite an epoch.
        ends_s = EPOCH_S * np.arange(1, round(time_s[-1] / EPOCH_S) + 1)
        rows = rows[(np.rint(ends_s / time_s[0]).astype(int) - 1).clip(0, len(rows) - 1)]
        coefficients, spectra = rows[:, :ORDER].astype(float), rows[:, ORDER:]

        given = likeliest(self.history.epoch_probabilities()) if hypnogram is None else hypnogram
        stages = np.full(len(rows), UNKNOWN)
        stages[: len(given)] = given[: len(stages)]

        found = fit_mixture(coefficients, MOST_CLUSTERS).labels(coefficients)
        members = found == np.unique(found[found >= 0])[:, None]
        decibels = np.array([spectra[mine].mean(axis=0) for mine in members], dtype=float)
        counts = members.astype(int) @ (stages[:, None] == np.arange(len(STAGES)))
        commonest = np.where(counts.any(axis=1), counts.argmax(axis=1), UNKNOWN)
        depth = [(*HYPNOGRAM_ROWS, UNKNOWN).index(stage) for stage in commonest]
        power = 10 ** (decibels / 10)
        rank = np.lexsort([-(power @ self.frequencies) / power.sum(axis=1), depth])
        cluster = np.where(found >= 0, members[rank].argmax(axis=0), -1)
        named = np.where(found >= 0, commonest[rank][cluster], UNKNOWN)
        return Clusters(
            self.label,
            self.history.channels[self.label].shown_unit,
            cluster,
            coefficients,
            self.frequencies,
            decibels[rank],
            stages,
            hypnogram is not None,
            counts[rank],
            commonest[rank],
            agreement(stages, named).kappa,
        )
