"""Gives a recording's scoring, from the files beside it or from its own annotations."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.blocks import NO_OVERRIDES
from monitor.files.edf.format import NO_DATE
from monitor.files.edits.night import NightEdits, is_edits_file
from monitor.files.readers import is_recording, open_recording, reading
from monitor.files.scoring.alignment import Extent
from monitor.files.scoring.check import checked
from monitor.files.scoring.listing import Listing
from monitor.files.scoring.names import Candidate, candidates
from monitor.files.scoring.programs import read_listing
from monitor.pipeline.recording import Recording
from monitor.signals.overrides import Overrides
from monitor.signals.streams import Marker
from monitor.sleep.scoring import NO_SCORING, Scoring
from monitor.sleep.stages import EPOCH_S, Hypnogram
from monitor.sleep.vocabulary import (
    MODEL_STAGES,
    SCORED_BY,
    SHORTEST_EPOCH_S,
    STAGE_WORD,
    is_stage_marker,
    parse_legend,
)

_NO_DIGITS = str.maketrans("0123456789", " " * 10)
_NAMES_OPTION = re.compile("--(legend|epoch|hypnogram)")
_NO_STAGES = "none of its rows is a sleep stage, such as 'Sleep stage 2' or 'N2'"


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
        scoring = _named(named, extent, options)
    else:
        found = _files_for(Path(path), named) if path else []
        scoring = _best(found, extent, options)
        if named and not scoring.hypnogram:
            notice = f"No scoring in the folder {named.name} is named after it."
            scoring = replace(scoring, notices=(*scoring.notices, notice))
    if not scoring.hypnogram and (inside := annotated_stages(recording, options)):
        mixed = any(marker.text == MODEL_STAGES for marker in recording.markers)
        scoring = replace(scoring, hypnogram=inside, source=recording.name, corrects_model=mixed)
    return scoring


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


def find_hypnogram(
    path: str | Path, recording: Recording | None = None, options: Overrides = NO_OVERRIDES
) -> Hypnogram | None:
    """Return the stages of `read_scoring`. Pass `recording` if it is open already."""
    return read_scoring(path, recording or open_recording(path, options), options).hypnogram


def read_hypnogram(path: str | Path, options: Overrides = NO_OVERRIDES) -> Hypnogram:
    """Read a scoring file's stages with no recording. Epochs count from the file's start."""
    path = Path(path)
    with reading(path):
        listing = read_listing(path, parse_legend(options.legend))
        if not (hypnogram := checked(listing, Extent(), options).hypnogram):
            raise InputError(_NO_STAGES)
    return hypnogram


def require_one_recording(options: Overrides, count: int) -> None:
    """Refuse to take one scoring file for that of several recordings."""
    if options.hypnogram and count > 1 and not Path(options.hypnogram).is_dir():
        raise InputError(
            f"--hypnogram names one scoring, for {count} recordings; give one recording, or a "
            "folder of scorings that are named after theirs"
        )


def annotated_stages(recording: Recording, options: Overrides = NO_OVERRIDES) -> Hypnogram | None:
    """Return the stages that a scorer put among a recording's own annotations."""
    events = [marker for marker in recording.markers if marker.kind == "event"]
    texts = "\n".join([marker.text for marker in events])
    by_people = [marker for marker in events if marker.text.startswith(SCORED_BY)]
    if MODEL_STAGES in texts:  # an export, in which only these spans are not the model's
        if not by_people:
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


def _named(path: Path, extent: Extent, options: Overrides) -> Scoring:
    with reading(path):
        listing = read_listing(path, parse_legend(options.legend))
        if listing.by_model:
            raise InputError("its stages are a model's, not a scorer's; give another --hypnogram")
        scoring = _of_file(path, listing, extent, options)
        if not scoring.hypnogram:
            raise InputError(f"{_NO_STAGES}; give another --hypnogram, or a --legend")
    return scoring


def _of_file(path: Path, listing: Listing, extent: Extent, options: Overrides) -> Scoring:
    scoring = checked(listing, extent, options)
    notices = tuple(f"{path.name}: {notice}" for notice in scoring.notices)
    return replace(scoring, source=path.name if scoring.hypnogram else "", notices=notices)


def _files_for(path: Path, folder: Path | None) -> list[Candidate]:
    """Look in `folder`, or else beside the recording, and in it if it is a folder itself."""
    if folder:
        files = sorted(file for file in folder.rglob("[!.]*") if file.is_file())
        return candidates(path, files, [folder])  # which holds other nights' too
    found = []
    for place in [path] * path.is_dir() + [path.absolute().parent]:
        files = sorted(file for file in place.glob("[!.]*") if file.name != path.name)
        if not candidates(path, files, []):  # most folders need no look inside their files
            continue
        others = [file for file in files if is_recording(file)]
        files = [file for file in files if file not in others and file.is_file()]
        found += candidates(path, files, [] if place == path else others)
    return found


def _best(found: list[Candidate], extent: Extent, options: Overrides) -> Scoring:
    """Take the stages of the first file that has any, and the events of those that have none."""
    best = NO_SCORING
    markers: list[Marker] = []
    notices: list[str] = []
    failure: InputError | None = None
    for each in found:
        path, reason = each.path, each.doubt
        try:
            with reading(path):
                if _is_result(path):
                    continue
                if not reason:
                    listing = read_listing(path, parse_legend(options.legend))
                    if listing.by_model:
                        reason = "its stages are a model's"
                    else:
                        scoring = _of_file(path, listing, extent, options)
        except InputError as error:
            if each.says_stages and not best.hypnogram:
                raise
            # A file of any name that an option would settle is a scoring; others may be notes.
            failure = failure or (error if _NAMES_OPTION.search(str(error)) else None)
            reason = str(error).removeprefix(f"{path}: ")
        if reason:
            notices.append(f"{path.name} is not used: {reason}.")
        elif scoring.hypnogram and best.hypnogram:
            if not np.array_equal(scoring.hypnogram.stages, best.hypnogram.stages):
                notices.append(
                    f"{path.name} is not used: {best.source} comes first, and their stages differ; "
                    "choose with --hypnogram."
                )
            else:
                markers += scoring.markers
        else:
            best = scoring if scoring.hypnogram else best
            markers += scoring.markers
            notices += scoring.notices
            if each.says_stages and not scoring.hypnogram:
                notices.append(f"{path.name} gives no stages: {_NO_STAGES}.")
    if failure and not best.hypnogram:
        raise failure
    return replace(best, markers=tuple(_each_once(markers)), notices=tuple(notices))


def _is_result(path: Path) -> bool:
    """Whether a file is one of this program's tables, under the name that it gave it."""
    with path.open("rb") as file:
        is_ours = b",format_version" in file.readline(4096)
    return is_ours and (path.stem.endswith(".hypnogram") or "hypno" not in path.stem.lower())


def _each_once(markers: Iterable[Marker]) -> Iterable[Marker]:
    """A scoring that was saved in two formats has its events twice."""
    by_time = {(round(m.time_s, 1), m.text.partition("@@")[0]): m for m in markers}
    return sorted(by_time.values(), key=lambda marker: marker.time_s)
