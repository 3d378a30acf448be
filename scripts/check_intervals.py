"""Counts how often the model's intervals hold a scorer's figures, on subjects that it never saw.

    python scripts/check_intervals.py FOLDER

FOLDER holds scored nights. A model is trained for each of five folds of their subjects. Every
third subject is left out of the count, as `NIGHT_BIAS` was chosen on those of Sleep-EDF.
"""

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from monitor.settings import Settings
from monitor.sleep.intervals import statistic_intervals
from monitor.sleep.stages import UNKNOWN
from monitor.sleep.statistics import sleep_statistics
from monitor.training import evaluation, recipe
from monitor.training.nights import read_nights


def report(nights: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> None:
    """Print each figure's coverage, given each night's stages, probabilities and transitions."""
    found: dict[str, list[tuple[float, float, float]]] = {}
    for stages, probabilities, transitions in nights:
        scored = np.where((stages == UNKNOWN)[:, None], np.nan, probabilities)
        figures = sleep_statistics(stages).figures()
        for name, interval in statistic_intervals(scored, transitions, list(figures)).items():
            found.setdefault(name, []).append((figures[name], *interval))
    for name, rows in found.items():
        truth, low, high = np.array([row for row in rows if np.isfinite(row).all()]).T
        held, width = np.mean((low <= truth) & (truth <= high)), np.median(high - low)
        print(f"{name:30} {held:4.0%} of {len(truth)} nights, median width {width:.0f}")


def main(folder: Path) -> None:
    nights = read_nights([folder], Settings(), print)
    folds, chosen_on = evaluation.split(nights, 5), evaluation.subjects(nights)[::3]
    models = recipe.fit_models([fold.training for fold in folds], progress=lambda share: None)
    report(
        (each.night.stages, each.smoothed, model.weights["transitions"])
        for fold, model in zip(folds, models, strict=True)
        for each in evaluation.answer(fold.unseen, model)
        if each.night.subject not in chosen_on
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
