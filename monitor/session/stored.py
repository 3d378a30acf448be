"""A stored night under the user's choices: what `replay`, `analyze` and Python all go through."""

import copy
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.pipeline.batch import Batch
from monitor.pipeline.processor import MakeProcessor
from monitor.pipeline.recorded import RecordedTriggers
from monitor.pipeline.recording import Recording
from monitor.session.choices import Choices, model_has_gone
from monitor.session.dry_run import DryRun
from monitor.signals.overrides import Overrides
from monitor.signals.streams import ARM, Marker
from monitor.sleep.scoring import NO_SCORING, Scoring
from monitor.sleep.staging.model import load_model

NOT_AS_RECORDED = (
    "The night's own triggers are left out, as its rules or sham mode were changed. "
    "Arm the triggers for a dry run."
)
_STAGING_KEYS = ("channels", "stage_channels", "mains", "input")


class StoredNight:
    """`source` is a path, a `Recording` or an MNE `Raw`.

    A night that this monitor recorded keeps its settings, but for the keys that are chosen, and
    shows the stages and trigger events that were seen live. Choosing its model or channels stages
    it afresh. Arming it, or giving it other rules, is a dry run.
    """

    def __init__(self, source: Any, choices: Choices | None = None) -> None:
        self.choices = choices = choices or Choices()
        self.path = Path(source) if isinstance(source, str | os.PathLike) else None
        self.recording = _open(self.path or source, choices.over().input)
        recorded = self.recording.settings
        self.settings = choices.over(recorded)
        self.dry_run = recorded is None or choices.arm or self._has_other_rules()

    @property
    def triggers(self) -> MakeProcessor:
        """What gives the trigger events."""
        if not self.dry_run:
            return partial(RecordedTriggers, self.recording.triggers)
        if not self.settings.rules:
            return partial(DryRun, (), NO_SCORING)
        return partial(DryRun, self.recording.markers, self.scoring())

    @property
    def tries_rules(self) -> bool:
        """Whether rules were given that the night has no record of."""
        given = bool(self.choices.changes.get("rules"))
        return given and (self._has_other_rules() or not self.recording.triggers)

    def scoring(self) -> Scoring:
        """Return what people said about the night. If it is unreadable, a notice says why."""
        from monitor.files.scoring.hypnograms import scoring_or_notice

        return scoring_or_notice(self.path, self.recording, self.choices.over().input)

    def with_choices(self, choices: Choices) -> "StoredNight":
        """Return the night under other choices, without opening its file again."""
        night = StoredNight(self.recording, choices)
        night.path, night.dry_run = self.path, night.dry_run or self.dry_run
        return night

    def as_dry_run(self) -> "StoredNight":
        """Return the night with the rules running, in place of any record of the triggers."""
        night = copy.copy(self)
        night.dry_run = True
        return night

    def batches(self, step_s: float) -> Iterator[Batch]:
        """Yield what the user should know, and then the night."""
        shown = None if self._is_restaged() else self.recording.live_probabilities()
        notices = (*self.recording.notices, *self._model_notice(shown is not None))
        if self.recording.triggers and self._has_other_rules() and not self.choices.arm:
            notices += (NOT_AS_RECORDED,)
        arming = (Marker(0.0, ARM, kind="control"),) if self.choices.arm else ()
        yield Batch(markers=arming, notices=notices, recorded_stages=shown)
        for batch in self.recording.batches(step_s):
            if batch.settings:
                batch = replace(batch, settings=self.choices.over(batch.settings))
            if self.dry_run and batch.markers:
                markers = tuple(marker for marker in batch.markers if marker.kind != "control")
                batch = replace(batch, markers=markers)
            yield batch

    def _is_restaged(self) -> bool:
        recorded = self.recording.settings
        if recorded is None or self.choices.changes.get("model"):
            return True
        return any(getattr(self.settings, key) != getattr(recorded, key) for key in _STAGING_KEYS)

    def _has_other_rules(self) -> bool:
        recorded, settings = self.recording.settings, self.settings
        return not recorded or (settings.rules, settings.sham) != (recorded.rules, recorded.sham)

    def _model_notice(self, as_seen: bool) -> Iterator[str]:
        recorded, used = self.recording.settings, self.recording.model_hash
        if recorded and used and load_model(self.settings.model).sha256 != used:
            if model_has_gone(recorded) and not self.settings.model:
                name = Path(str(recorded.model)).name
                yield (
                    f"The model that staged this night, {name}, has gone, so "
                    "the shipped one is used; give its new place with --model."
                )
            elif not as_seen:
                yield "The model in use differs from the one that staged this night live."
            if as_seen:
                yield "Live stages are those seen on the night. The model for hindsight differs."


def _open(source: Any, overrides: Overrides) -> Recording:
    if isinstance(source, Recording):
        return source
    if isinstance(source, Path):
        from monitor.files.readers import open_recording

        return open_recording(source, overrides)
    if hasattr(source, "ch_names"):
        from monitor.files.arrays import from_mne

        return from_mne(source, overrides)
    raise InputError(
        f"a {type(source).__name__} cannot be monitored; give a path, an MNE Raw, or "
        "ArrayRecording(samples, rate)"
    )
