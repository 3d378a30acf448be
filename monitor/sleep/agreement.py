"""How well predicted stages agree with a scorer's."""

from dataclasses import dataclass

import numpy as np

from monitor.sleep.stages import STAGES, UNKNOWN

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Agreement:
    """Figures on the scored epochs that were given a stage. What is undefined is NaN."""

    epochs: int
    coverage: float
    """The share of scored epochs that were given a stage."""
    accuracy: float
    macro_f1: float
    """The mean F1 of the stages that were scored or predicted at all."""
    kappa: float
    ece: float
    """The calibration error of the top stage, in ten equal bins."""
    confusion: np.ndarray
    """Counts: a row for each scored stage and a column for each predicted one."""
    precision: np.ndarray
    recall: np.ndarray
    f1: np.ndarray


def agreement(
    scored: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray | None = None
) -> Agreement:
    """Compare two runs of stage codes that start together, over the epochs that both have."""
    length = min(len(scored), len(predicted))
    scored, predicted = (np.asarray(codes[:length], dtype=int) for codes in (scored, predicted))
    both = (scored != UNKNOWN) & (predicted != UNKNOWN)
    truth, answer = scored[both], predicted[both]
    size, epochs = len(STAGES), len(truth)
    confusion = np.bincount(truth * size + answer, minlength=size * size).reshape(size, size)
    hits, by_scorer, by_model = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)

    miscalibration = np.nan
    if probabilities is not None:
        confidence = np.asarray(probabilities)[:length][both].max(axis=1)
        bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
        miscalibration = np.abs(np.bincount(bins, confidence - (truth == answer))).sum()

    with np.errstate(invalid="ignore"):
        accuracy = np.divide(hits.sum(), epochs)
        chance = (by_scorer / epochs) @ (by_model / epochs)
        f1 = 2 * hits / (by_scorer + by_model)
        return Agreement(
            epochs=epochs,
            coverage=float(np.divide(epochs, (scored != UNKNOWN).sum())),
            accuracy=float(accuracy),
            macro_f1=float(np.nansum(f1) / np.isfinite(f1).sum()),
            kappa=float((accuracy - chance) / (1 - chance)),
            ece=float(np.divide(miscalibration, epochs)),
            confusion=confusion,
            precision=hits / by_model,
            recall=hits / by_scorer,
            f1=f1,
        )
