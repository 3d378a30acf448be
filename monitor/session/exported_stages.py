"""The stages and markers that go into an export, and whose they are."""

from dataclasses import dataclass, replace
from pathlib import Path

from monitor.errors import InputError
from monitor.files.scoring.credits import credit_markers, is_credit
from monitor.files.scoring.hypnograms import scoring_or_notice
from monitor.files.xdf.reader import XdfRecording
from monitor.pipeline.recording import Recording
from monitor.session.choices import Choices
from monitor.signals.streams import Marker
from monitor.sleep.scoring import Scoring, without
from monitor.sleep.stages import Hypnogram
from monitor.sleep.vocabulary import CORRECTED_EVENTS, SCORED_BY, is_about_stages, is_arousal

NAMELESS = "a person"


@dataclass(frozen=True)
class ExportedStages:
    """What `export_recording` needs, and what the user should be told."""

    markers: tuple[Marker, ...]
    notices: tuple[str, ...]
    hypnogram: Hypnogram | None = None
    """None if there are no stages, or the markers hold them."""
    by_model: bool = False
    """Whether any stage is the model's."""
    start_s: float = 0.0
    """Where the first epoch begins."""


def exported_stages(
    path: Path, analysed: Recording, whole: Recording, choices: Choices, *, anonymous: bool
) -> ExportedStages:
    """Return the night's scoring with its edits, or else the stages that were shown live.

    `whole` is the `analysed` recording with its early signal, and times count from its start.
    """
    overrides = choices.over().input
    scoring, start_s = scoring_or_notice(path, analysed, overrides), whole.lead_in_s
    if scoring.edited or scoring.added or scoring.removed:  # they were made on the analysed night
        moved = {
            name: tuple(replace(m, time_s=m.time_s + start_s) for m in getattr(scoring, name))
            for name in ("markers", "added", "removed")
        }
        scoring = replace(scoring, **moved)  # type: ignore[arg-type]
    elif start_s:
        scoring, start_s = scoring_or_notice(path, whole, overrides), 0.0
    if scoring.unreadable and overrides.hypnogram:
        raise InputError(scoring.notices[0])
    markers, hypnogram = scoring.with_markers(whole.markers), scoring.hypnogram
    if any(is_arousal(each.text) for each in scoring.added) and not scoring.every_arousal(markers):
        note = Marker(0.0, CORRECTED_EVENTS)
        markers = [note, *without(markers, [note])]
    if hypnogram is None:
        live = whole.live_hypnogram() if isinstance(whole, XdfRecording) else None
        return ExportedStages(tuple(markers), scoring.notices, live, True, whole.lead_in_s)
    if scoring.source == analysed.name:
        if anonymous:  # without these, a person's stages would pass for the model's
            markers = [
                replace(each, text=SCORED_BY + NAMELESS) if is_credit(each) else each
                for each in markers
            ]
        return ExportedStages(tuple(markers), scoring.notices)

    markers = [marker for marker in markers if not is_about_stages(marker)]
    names = dict.fromkeys(scoring.names, NAMELESS) if anonymous else scoring.names
    by_model = False
    if scoring.corrects_model:
        hypnogram, by_model = _completed(analysed, choices, scoring)
    markers += credit_markers(names, start_s)
    markers.sort(key=lambda marker: marker.time_s)
    return ExportedStages(tuple(markers), scoring.notices, hypnogram, by_model, start_s)


def _completed(recording: Recording, choices: Choices, scoring: Scoring) -> tuple[Hypnogram, bool]:
    """Stage the night, for the epochs that nobody scored. Say whether there were any."""
    from monitor.history.review import review
    from monitor.session.offline import analyse
    from monitor.session.stored import StoredNight
    from monitor.sleep.staging.model import load_model

    stored = StoredNight(recording, choices)
    night = review(analyse(stored, stage_only=True), load_model(stored.settings.model), scoring)
    return Hypnogram(night.stages), night.stages_from == "corrected"
