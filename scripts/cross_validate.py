"""The model card's figures for unseen subjects. It needs the `train` extra.

    python scripts/cross_validate.py DATA MODELS

The five folds are those of `evaluate cassette --folds 5`. Their models are kept in the folder
MODELS, and are trained only if they are not there yet.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from public_data import command_line
from train_model import sleep_edf

from monitor.sleep.stages import N3, REM
from monitor.sleep.staging.leads import CHIN, EYE
from monitor.sleep.staging.model import Model, load_model
from monitor.training import recipe
from monitor.training.evaluation import Answers, answer, pooled, split
from monitor.training.lead_recipe import fit_leads, nights_with_leads
from monitor.training.nights import ScoredNight
from monitor.training.summary import as_text

FOLDS = 5
HALF_HOUR = 60  # epochs


def without(night: ScoredNight, *leads: int) -> ScoredNight:
    measures = night.measured.leads.copy()
    measures[:, list(leads)] = np.nan
    return replace(night, measured=replace(night.measured, leads=measures))


def uncalibrated(night: ScoredNight) -> ScoredNight:
    return replace(night, measured=replace(night.measured, calibrated=np.array([False])))


def half_hours(night: ScoredNight) -> Iterator[ScoredNight]:
    for start in range(0, len(night.stages) - HALF_HOUR + 1, HALF_HOUR):
        rows, whole = slice(start, start + HALF_HOUR), night.measured
        measured = replace(whole, eeg=whole.eeg[rows], leads=whole.leads[rows])
        yield replace(night, measured=measured, stages=night.stages[rows])


def show(name: str, answers: list[Answers]) -> None:
    live, hindsight = pooled(answers), pooled(answers, smoothed=True)
    figures = live.kappa, hindsight.kappa, live.f1[N3], live.f1[REM], live.ece
    print(f"{name:28}" + "".join(f"{figure:10.3f}" for figure in figures), flush=True)


def kept_model(path: Path, nights: list[ScoredNight]) -> Model:
    if not path.exists():
        path.write_bytes(recipe.fit_models([nights])[0].to_bytes())
    return load_model(path)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("models", type=Path)
    arguments = parser.parse_args()
    arguments.models.mkdir(exist_ok=True)

    nights = sleep_edf(arguments.data)
    cassette = [night for night in nights if night.subject.startswith("sc")]
    whole, blind, short = [], [], []
    for number, fold in enumerate(split([without(night, EYE) for night in cassette], FOLDS)):
        model = kept_model(arguments.models / f"fold{number}.npz", fold.training)
        whole += answer(fold.unseen, model)
        blind += answer(list(map(uncalibrated, fold.unseen)), model)
        short += answer([cut for night in fold.unseen for cut in half_hours(night)], model)
    print(as_text(whole), end="\n\n")
    titles = "Kappa", "Hindsight", "N3 F1", "REM F1", "Cal. err."
    print(f"{'':28}" + "".join(f"{title:>10}" for title in titles))
    show("Cassette", whole)
    show("Without amplitude", blind)
    show("Half hours", short)

    # The last fold's EEG networks never saw the telemetry study. Only the leads' are retrained.
    hidden = {"EEG": (EYE, CHIN), "EEG, eye": (CHIN,), "EEG, chin": (EYE,), "EEG, eye, chin": ()}
    answers: dict[str, list[Answers]] = {name: [] for name in hidden}
    rates = recipe.schedule(recipe.MOST_LEAD_BATCHES, recipe.LEARNING_RATE)
    for fold in split(nights_with_leads([n for n in nights if n not in cassette]), FOLDS):
        random = np.random.default_rng(0)
        leads = fit_leads(fold.training + cassette, model, rates, random, lambda: None)
        for name, absent in hidden.items():
            unseen = [without(night, *absent) for night in fold.unseen]
            answers[name] += answer(unseen, replace(model, leads=leads))
    for name, each in answers.items():
        show(f"Telemetry: {name}", each)


if __name__ == "__main__":
    main()
