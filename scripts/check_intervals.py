"""Counts how often the model's intervals hold a scorer's figures, on subjects that it never saw.

A model is trained for each of five folds of the cassette subjects. Every third subject is left out
of the count, as `NIGHT_BIAS` was chosen on those.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from public_data import command_line, files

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
    nights = read_nights(files(folder, "cassette"), Settings(), print)
    folds, chosen_on = evaluation.split(nights, 5), evaluation.subjects(nights)[::3]
    models = recipe.fit_models([fold.training for fold in folds], progress=lambda share: None)
    report(
        (each.night.stages, each.smoothed, model.weights["transitions"])
        for fold, model in zip(folds, models, strict=True)
        for each in evaluation.answer(fold.unseen, model)
        if each.night.subject not in chosen_on
    )


if __name__ == "__main__":
    main(command_line(__doc__).parse_args().data)
