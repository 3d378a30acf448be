"""Gives a recording's scoring, from the files beside it or from its own annotations."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.blocks import NO_OVERRIDES
from monitor.files.edf.format import NO_DATE
from monitor.files.edits.night import NightEdits, is_edits_file
from monitor.files.readers import reading
from monitor.files.scoring.alignment import Extent
from monitor.files.scoring.check import checked
from monitor.files.scoring.credits import credited_names, is_credit
from monitor.files.scoring.listing import Listing
from monitor.files.scoring.programs import read_listing
from monitor.files.scoring.search import NO_STAGES, found_scoring, named_scoring
from monitor.pipeline.recording import Recording
from monitor.signals.overrides import Overrides
from monitor.signals.streams import Marker
from monitor.sleep.scoring import NO_SCORING, Scoring
from monitor.sleep.stages import EPOCH_S, Hypnogram
from monitor.sleep.vocabulary import (
    MODEL_STAGES,
    SHORTEST_EPOCH_S,
    STAGE_WORD,
    is_stage_marker,
    parse_legend,
)

_NO_DIGITS = str.maketrans("0123456789", " " * 10)


def read_scoring(
    path: str | Path | None, recording: Recording, options: Overrides = NO_OVERRIDES
) -> Scoring:
    """Return what people said about the recording at `path`, which is None if it has no file.

    Stages that a model gave are never returned. A scoring that cannot be read right raises
    `InputError`.
    """
    return _edited(given_scoring(path, recording, options), path, recording, options)


def given_scoring(
    path: str | Path | None, recording: Recording, options: Overrides = NO_OVERRIDES
) -> Scoring:
    """Return the scoring that came with a recording, without the edits made in this program."""
    extent = Extent(recording.start_time, recording.duration_s)
    is_named = options.hypnogram and not is_edits_file(options.hypnogram)
    named = Path(options.hypnogram or "") if is_named else None
    if named and not named.is_dir():
        scoring = named_scoring(named, extent, options)
    else:
        scoring = found_scoring(Path(path), named, extent, options) if path else NO_SCORING
        if named and not scoring.hypnogram:
            notice = f"No scoring in the folder {named.name} is named after it."
            scoring = replace(scoring, notices=(*scoring.notices, notice))
    markers = scoring.markers
    if not scoring.hypnogram and (inside := _annotated_stages(recording, options)):
        markers = recording.markers
        mixed = any(marker.text == MODEL_STAGES for marker in markers)
        scoring = replace(scoring, hypnogram=inside, source=recording.name, corrects_model=mixed)
    epochs = len(scoring.hypnogram.stages) if scoring.hypnogram else 0
    return replace(scoring, credits=credited_names(markers, epochs))


def scoring_or_notice(
    path: str | Path | None,
    recording: Recording,
    options: Overrides = NO_OVERRIDES,
    *,
    edited: bool = True,
) -> Scoring:
    """Return `read_scoring`'s answer, with a notice in place of a scoring file's error."""
    try:
        scoring = given_scoring(path, recording, options)
    except InputError as error:
        scoring = Scoring(notices=(f"The hypnogram cannot be used: {error}",), unreadable=True)
    return _edited(scoring, path, recording, options) if edited else scoring


def read_hypnogram(path: str | Path, options: Overrides = NO_OVERRIDES) -> Hypnogram:
    """Read a scoring file's stages with no recording. Epochs count from the file's start."""
    path = Path(path)
    with reading(path):
        listing = read_listing(path, parse_legend(options.legend))
        if not (hypnogram := checked(listing, Extent(), options).hypnogram):
            raise InputError(NO_STAGES)
    return hypnogram


def require_one_recording(options: Overrides, count: int) -> None:
    """Refuse to take one scoring file for that of several recordings."""
    if options.hypnogram and count > 1 and not Path(options.hypnogram).is_dir():
        raise InputError(
            f"--hypnogram names one scoring, for {count} recordings; give one recording, or a "
            "folder of scorings that are named after theirs"
        )


def _annotated_stages(recording: Recording, options: Overrides) -> Hypnogram | None:
    """Return the stages that a scorer put among a recording's own annotations."""
    events = [marker for marker in recording.markers if marker.kind == "event"]
    texts = "\n".join([marker.text for marker in events])
    if MODEL_STAGES in texts:  # an export, in which only these spans are not the model's
        if not (by_people := list(filter(is_credit, events))):
            return None
        events = list(_stages_within(events, by_people))
    words = " ".join(set(texts.lower().translate(_NO_DIGITS).split()))  # far fewer to search
    if not (STAGE_WORD.search(words) or "n2" in texts.lower()):
        # Then only what lasts can be a stage, and a device's many events need no look.
        events = [marker for marker in events if marker.duration_s >= SHORTEST_EPOCH_S]
    # They are on the recording's own clock, so any length of them is in its place.
    start = recording.start_time or NO_DATE
    listing = Listing.of_markers(events, start_time=start, simulated=recording.simulated)
    options = Overrides(legend=options.legend, epoch=EPOCH_S)
    try:
        return checked(listing, Extent(start, recording.duration_s), options).hypnogram
    except InputError as error:
        raise InputError(f"the annotations of {recording.name}: {error}") from None


def _stages_within(events: list[Marker], spans: list[Marker]) -> Iterable[Marker]:
    """Yield each epoch's stage annotation: as it is inside the spans, and else as unscored."""
    for marker in filter(is_stage_marker, events):
        for onset_s in (marker.time_s + np.arange(0, marker.duration_s, EPOCH_S)).tolist():
            inside = any(0 <= onset_s + 1 - span.time_s < span.duration_s for span in spans)
            yield Marker(onset_s, marker.text if inside else "Sleep stage ?", EPOCH_S)


def _edited(
    scoring: Scoring, path: str | Path | None, recording: Recording, options: Overrides
) -> Scoring:
    edits = NightEdits(Path(path) if path else None, recording, options.hypnogram)
    return edits.apply(scoring, recording.markers)
