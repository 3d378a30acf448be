"""A night in hindsight: its smoothed stages, statistics and agreement with a scorer."""

from dataclasses import dataclass

import numpy as np

from monitor.history.night import History
from monitor.sleep.agreement import Agreement, agreement
from monitor.sleep.stages import Hypnogram, likeliest
from monitor.sleep.staging.smoothing import smooth
from monitor.sleep.staging.stager import Model
from monitor.sleep.statistics import SleepStatistics, sleep_statistics


@dataclass(frozen=True)
class Review:
    """Arrays have a row for each whole epoch."""

    probabilities: np.ndarray
    """The live answer at each epoch's end."""
    live: np.ndarray
    smoothed: np.ndarray
    """These look ahead."""
    statistics: SleepStatistics
    """Of the smoothed stages."""
    scorer: Hypnogram | None
    live_agreement: Agreement | None
    smoothed_agreement: Agreement | None


def review(history: History, model: Model, scorer: Hypnogram | None = None) -> Review:
    probabilities = history.epoch_probabilities()
    live, smoothed = likeliest(probabilities), likeliest(smooth(probabilities, model))
    return Review(
        probabilities,
        live,
        smoothed,
        sleep_statistics(smoothed, history.markers),
        scorer,
        agreement(scorer.stages, live, probabilities) if scorer else None,
        agreement(scorer.stages, smoothed) if scorer else None,
    )
