"""`sleep-monitor train`: a stager from a lab's own scored nights."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import options
from monitor.cli.evaluate import ScoredPaths
from monitor.cli.messages import progress_bar, say

HELD_OUT = 5
"""One subject in this many is kept for the score."""


def train(
    context: typer.Context,
    paths: ScoredPaths,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The file to write.")],
    fine_tune: Annotated[
        bool, typer.Option("--fine-tune", help="Start from the shipped model. Best for few nights.")
    ] = False,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fine-tune this model instead.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="For the random numbers.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace MODEL.")] = False,
    channels: options.Channels = None,
    config: options.Config = None,
    rate: options.Rate = None,
    hypnogram: options.Hypnogram = None,
    legend: options.Legend = None,
    epoch: options.Epoch = None,
    labels: options.Labels = None,
    unit: options.Unit = None,
) -> None:
    """Train a stager on scored nights, and score the training on subjects kept out of it."""
    from monitor.files.atomic import atomic_path
    from monitor.sleep.staging.model import load_model
    from monitor.training import evaluation, recipe, summary
    from monitor.training.nights import read_nights

    settings = options.settings_from(context.params)
    recipe.require_training_stack()
    present = load_model(settings.model)
    base = present if fine_tune or model else None
    with atomic_path(out, overwrite=overwrite) as partial:  # refuses a bad path before the work
        # The starting model may ignore leads that its successor should learn from.
        nights = read_nights(paths, settings.changed(model=None), say)
        fold = evaluation.hold_out(nights, HELD_OUT, base)
        groups = [nights] if fold is None else [nights, fold.training]
        with progress_bar("Training", 1, keep=True) as advance:
            models = recipe.fit_models(groups, base=base, seed=seed, progress=advance)
        partial.write_bytes(models[0].to_bytes())
    say(f"Wrote {out}, trained on all the nights. Use it with --model.")

    if fold is None:
        say("There is no score: that takes two subjects, one of them new to the starting model.")
        return
    print("On unseen subjects, for a model trained in the same way without them:")
    print(summary.as_text(evaluation.answer(fold.unseen, models[1])))
    if not any(night.seen_by(present) for night in fold.unseen):
        kappa = evaluation.pooled(evaluation.answer(fold.unseen, present)).kappa
        name = "The present" if settings.model else "The shipped"
        print(f"\n{name} model has kappa {kappa:.3f} on the same nights.")
