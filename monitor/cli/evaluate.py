"""`sleep-monitor evaluate`: how well the stager agrees with a scorer."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import options
from monitor.cli.messages import progress_bar, say
from monitor.errors import InputError

ScoredPaths = Annotated[
    list[Path],
    typer.Argument(
        metavar="PATH...",
        help="Measure tables, or recordings beside their hypnograms, or folders of them.",
    ),
]
"""The inputs of `evaluate` and `train`."""


def evaluate(
    context: typer.Context,
    paths: ScoredPaths,
    folds: Annotated[
        int | None,
        typer.Option(metavar="N", help="Retrain for each of N folds of these subjects instead."),
    ] = None,
    json: options.Json = False,
    model: options.Model = None,
    channels: options.Channels = None,
    config: options.Config = None,
    rate: options.Rate = None,
    hypnogram: options.Hypnogram = None,
    legend: options.Legend = None,
    epoch: options.Epoch = None,
    labels: options.Labels = None,
    unit: options.Unit = None,
) -> None:
    """Score the stager against a scorer's hypnograms."""
    import msgspec

    from monitor.sleep.staging.model import load_model
    from monitor.training import evaluation, recipe, summary
    from monitor.training.nights import read_nights

    settings = options.settings_from(context.params)
    if folds is not None and model is not None:
        raise InputError("--folds trains new models, so it cannot score --model; give only one")
    if folds is not None:
        recipe.require_training_stack()
    nights = read_nights(paths, settings, say)

    seen = []
    if folds is None:
        stager = load_model(settings.model)
        answers = evaluation.answer(nights, stager)
        seen = evaluation.subjects([night for night in nights if night.seen_by(stager)])
    else:
        splits = evaluation.split(nights, folds)
        with progress_bar("Training", 1, keep=True) as advance:
            models = recipe.fit_models([fold.training for fold in splits], progress=advance)
        answers = []
        for fold, stager in zip(splits, models, strict=True):
            answers += evaluation.answer(fold.unseen, stager)

    if json:
        values = summary.as_values(answers) | {"trained_on_subjects": len(seen), "folds": folds}
        print(msgspec.json.encode(values).decode())
    else:
        print(summary.as_text(answers))
    if seen:
        say(
            f"The model was trained on {len(seen)} of these subjects, so this score is too high. "
            "For a fair one, give other subjects or use --folds 5."
        )
