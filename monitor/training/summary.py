"""A score as text for people and as values for programs."""

import math
from collections.abc import Sequence
from typing import Any

from monitor.sleep.agreement import Agreement
from monitor.sleep.doubt import SHARES
from monitor.sleep.stages import STAGES
from monitor.training.evaluation import Answers, kappa_after_checking, pooled, subjects

FORMAT_VERSION = 1
"""Of `as_values`."""
_FIGURES = {
    "coverage": "Coverage",
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "kappa": "Kappa",
    "ece": "Calibration error",
}
_BY_STAGE = ("precision", "recall", "f1")


def as_values(answers: Sequence[Answers]) -> dict[str, Any]:
    """The score as `evaluate --json` gives it. What is undefined is None."""
    nights = [each.night for each in answers]
    return {
        "version": FORMAT_VERSION,
        **_values(pooled(answers)),
        "smoothed": _values(pooled(answers, smoothed=True)),
        "kappa_after_checking": {
            f"{share:.0%}": _number(kappa_after_checking(answers, share)) for share in SHARES
        },
        "nights": len(nights),
        "subjects": len(subjects(nights)),
        "simulated": any(night.simulated for night in nights),
    }


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _values(score: Agreement) -> dict[str, Any]:
    return {
        "epochs": score.epochs,
        **{name: _number(getattr(score, name)) for name in _FIGURES},
        "stages": {
            stage: {name: _number(getattr(score, name)[code]) for name in _BY_STAGE}
            for code, stage in enumerate(STAGES)
        },
        "confusion": score.confusion.tolist(),
    }


def as_text(answers: Sequence[Answers]) -> str:
    """The score as tables for a terminal."""
    values = as_values(answers)
    lines = [
        f"Subjects {values['subjects']}, nights {values['nights']}, epochs {values['epochs']:,}",
        "",
        f"{'':18}{'Live':>10}{'Smoothed':>10}",
    ]
    for name, title in _FIGURES.items():
        lines.append(f"{title:18}{_cell(values[name])}{_cell(values['smoothed'][name])}")
    lines += ["", "Kappa if a person corrects only each night's most doubted epochs"]
    for share, kappa in values["kappa_after_checking"].items():
        lines.append(f"{share + ' of the night':28}{_cell(kappa)}")
    lines += [
        "",
        "Confusion: a row for each of the scorer's stages, a column for each live stage",
        f"{'':4}{''.join(f'{stage:>8}' for stage in STAGES)}"
        f"{'Precision':>12}{'Recall':>10}{'F1':>10}",
    ]
    for stage, counts in zip(STAGES, values["confusion"], strict=True):
        figures = "".join(map(_cell, values["stages"][stage].values()))
        lines.append(f"{stage:4}{''.join(f'{count:8}' for count in counts)}  {figures}")
    if values["simulated"]:
        lines += ["", "Simulated nights are among these, so this says nothing of real accuracy."]
    return "\n".join(lines)


def _cell(value: float | None) -> str:
    return f"{'-':>10}" if value is None else f"{value:10.3f}"
