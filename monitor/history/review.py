"""A night in hindsight: its smoothed stages, statistics and agreement with a scorer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from monitor.errors import InputError
from monitor.history.night import History
from monitor.signals.streams import Marker
from monitor.sleep.agreement import Agreement, agreement
from monitor.sleep.intervals import statistic_intervals
from monitor.sleep.scoring import NO_SCORING, Scoring
from monitor.sleep.stages import UNKNOWN, Hypnogram, likeliest
from monitor.sleep.staging.hindsight import hindsight
from monitor.sleep.staging.stager import Model
from monitor.sleep.statistics import SleepStatistics, in_bed, sleep_statistics

Whose = Literal["scorer", "model"]


@dataclass(frozen=True)
class Review:
    """Arrays have a row for each whole epoch."""

    probabilities: np.ndarray
    """The live answer at each epoch's end."""
    hindsight: np.ndarray
    """The probabilities given the whole night."""
    transitions: np.ndarray
    """The model's chance of each stage, a column, after each, a row."""
    scoring: Scoring
    markers: tuple[Marker, ...]
    """The recording's and the scorer's."""
    whose: Whose

    @cached_property
    def live(self) -> np.ndarray:
        """The stages as they were answered at the time."""
        return likeliest(self.probabilities)

    @cached_property
    def smoothed(self) -> np.ndarray:
        """The model's stages in hindsight: these look ahead."""
        return likeliest(self.hindsight)

    @property
    def scorer(self) -> Hypnogram | None:
        """The stages that people gave."""
        return self.scoring.hypnogram

    @cached_property
    def scored(self) -> np.ndarray | None:
        """The scorer's stages on these epochs, and the model's where they only correct those."""
        if not self.scorer:
            return None
        stages = np.full(len(self.live), UNKNOWN)
        given = self.scorer.stages[: len(stages)]
        stages[: len(given)] = given
        return np.where(self._left_to_model, self.smoothed, stages)

    @cached_property
    def _left_to_model(self) -> np.ndarray:
        """The epochs of a corrected night that nobody has staged, or called unscorable."""
        left = np.full(len(self.live), self.scoring.corrects_model)
        given = np.flatnonzero(self.scorer.stages != UNKNOWN) if self.scorer else ()
        left[[epoch for epoch in (*given, *self.scoring.names) if epoch < len(left)]] = False
        return left

    @property
    def givers(self) -> list[str]:
        """Who gave each of `stages`: a person's name, `scorer`, `model`, or nobody."""
        by_model = self._left_to_model | (self.stages is self.smoothed)
        names = self.scoring.names
        return [
            names[epoch]
            if epoch in names and not by_model[epoch]
            else ("model" if by_model[epoch] else "scorer") * (stage != UNKNOWN)
            for epoch, stage in enumerate(self.stages.tolist())
        ]

    @property
    def scored_by(self) -> str:
        """`scorer`, or `corrected` if some of `scored` is the model's."""
        is_mixed = (self._left_to_model & (self.smoothed != UNKNOWN)).any()
        return "corrected" if is_mixed else "scorer"

    @property
    def stages(self) -> np.ndarray:
        """The stages that the statistics use."""
        return self.smoothed if self.whose == "model" or self.scored is None else self.scored

    @property
    def stages_from(self) -> str:
        """Whose those are: `scorer`, `model` or `corrected`."""
        return "model" if self.whose == "model" else self.scored_by

    @cached_property
    def bed(self) -> slice:
        """The epochs between lights-off and lights-on."""
        return in_bed(self.markers)

    @cached_property
    def stages_in_bed(self) -> np.ndarray:
        """`stages`, unknown while the lights are on."""
        return self.only_in_bed(self.stages)

    def only_in_bed(self, stages: np.ndarray) -> np.ndarray:
        """Return some stages of this night, unknown while the lights are on."""
        inside = np.full(len(stages), UNKNOWN)
        inside[self.bed] = stages[self.bed]
        return inside

    @cached_property
    def statistics(self) -> SleepStatistics:
        """Of `stages`."""
        return sleep_statistics(self.stages[self.bed])

    @cached_property
    def model_statistics(self) -> SleepStatistics:
        """Of `smoothed`."""
        return sleep_statistics(self.smoothed[self.bed])

    @cached_property
    def scorer_statistics(self) -> SleepStatistics | None:
        """Of `scored`."""
        return None if self.scored is None else sleep_statistics(self.scored[self.bed])

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The likely range of those of `model_statistics.figures()` that have a sound one."""
        return statistic_intervals(self.hindsight[self.bed], self.transitions)

    @cached_property
    def live_agreement(self) -> Agreement | None:
        """Of `live` with the scorer."""
        scorer = self.scorer
        return agreement(scorer.stages, self.live, self.probabilities) if scorer else None

    @cached_property
    def smoothed_agreement(self) -> Agreement | None:
        """Of `smoothed` with the scorer."""
        return agreement(self.scorer.stages, self.smoothed) if self.scorer else None


def review(
    history: History, model: Model, scoring: Scoring = NO_SCORING, whose: Whose | None = None
) -> Review:
    """Look back on a night. Unless told `whose` stages to use, a scorer's come first."""
    probabilities = history.epoch_probabilities()
    return Review(
        probabilities,
        hindsight(history.epoch_measures(len(probabilities)), probabilities, model),
        model.weights["transitions"],
        scoring,
        tuple(scoring.with_markers(history.markers)),
        choose_stages(scoring, whose),
    )


def choose_stages(scoring: Scoring, whose: Whose | None) -> Whose:
    """Return whose stages to use, and refuse a scorer's if there are none."""
    if whose not in ("scorer", "model", None):
        raise InputError(f"stages is {whose!r}; it must be 'scorer' or 'model'")
    is_scored = scoring.hypnogram is not None and bool((scoring.hypnogram.stages != UNKNOWN).any())
    is_scored |= bool(scoring.names)
    if whose == "scorer" and not is_scored:
        raise InputError(
            " ".join(
                ["it has no scorer's stages; name their file with --hypnogram.", *scoring.notices]
            )
        )
    return whose or ("scorer" if is_scored else "model")
