"""Reads the scoring files that belong to a recording, and says why any is not used."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.decoding import decode
from monitor.files.readers import is_recording, reading
from monitor.files.scoring.alignment import Extent
from monitor.files.scoring.check import checked
from monitor.files.scoring.listing import RK_NUMBERS, Listing
from monitor.files.scoring.names import Candidate, candidates, night_names
from monitor.files.scoring.programs import read_listing
from monitor.signals.overrides import Overrides
from monitor.signals.streams import Marker
from monitor.sleep.scoring import NO_SCORING, Scoring
from monitor.sleep.stages import UNKNOWN
from monitor.sleep.vocabulary import (
    folded,
    legend_key,
    parse_legend,
    stage_code,
)

NO_STAGES = "none of its rows is a sleep stage, such as 'Sleep stage 2' or 'N2'"
_NAMES_OPTION = re.compile("--(legend|epoch|hypnogram)")
_PEEK_BYTES = 1 << 14


def named_scoring(path: Path, extent: Extent, options: Overrides) -> Scoring:
    """Read the file that the user named, which must hold a scorer's stages."""
    with reading(path):
        listing = read_listing(path, parse_legend(options.legend))
        if listing.by_model:
            raise InputError("its stages are a model's, not a scorer's; give another --hypnogram")
        scoring = _of_file(path, listing, extent, options)
        if not scoring.hypnogram:
            raise InputError(f"{NO_STAGES}; give another --hypnogram, or a --legend")
    return scoring


def _of_file(path: Path, listing: Listing, extent: Extent, options: Overrides) -> Scoring:
    scoring = checked(listing, extent, options)
    notices = tuple(f"{path.name}: {notice}" for notice in scoring.notices)
    return replace(scoring, source=path.name if scoring.hypnogram else "", notices=notices)


def _files_for(path: Path, folder: Path | None) -> list[Candidate]:
    """Look in `folder`, or else beside the recording, and in it if it is a folder itself."""
    if folder:
        files = sorted(file for file in folder.rglob("[!.]*") if file.is_file())
        return candidates(path, files, [], is_alone=False)
    found, names = [], night_names(path)
    for place in [path] * path.is_dir() + [path.absolute().parent]:
        files = sorted(file for file in place.glob("[!.]*") if file.name != path.name)
        is_alone = place == path or not (path.is_dir() or any(map(is_recording, files)))
        if not is_alone:  # a cohort's folder has thousands, which need no look inside
            files = [f for f in files if any(name[:-1] in folded(f.name) for name in names)]
        others = {file for file in files if file.is_dir() or is_recording(file)}
        files = [file for file in files if file not in others]
        found += candidates(path, files, [] if is_alone else list(others), is_alone=is_alone)
    return found


def found_scoring(
    recording: Path, folder: Path | None, extent: Extent, options: Overrides
) -> Scoring:
    """Take the stages of the first file that has any, and the events of those that have none."""
    best = NO_SCORING
    markers: list[Marker] = []
    notices: list[str] = []
    failure: InputError | None = None
    for each in _files_for(recording, folder):
        path, reason = each.path, each.doubt
        if each.only_if_staged and not _holds_stages(path):
            continue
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
            # Whatever its name, such a file is a scoring; others may be notes.
            if _NAMES_OPTION.search(str(error)) or _is_full_of_stages(path):
                failure = failure or error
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
                notices.append(f"{path.name} gives no stages: {NO_STAGES}.")
    if failure and not best.hypnogram:
        raise failure
    return replace(best, markers=tuple(_each_once(markers)), notices=tuple(notices))


def _holds_stages(path: Path) -> bool:
    """Whether a file with no telling name has stages in words, or a list of their numbers."""
    with suppress(InputError, OSError):
        texts = set(read_listing(path, {}).texts)
        is_numbered = len(texts) > 1 and set(map(legend_key, texts)) <= RK_NUMBERS.keys()
        return is_numbered or bool(set(map(stage_code, texts)) - {None, UNKNOWN})
    return False


def _is_full_of_stages(path: Path) -> bool:
    """Whether most of the first lines of a text that cannot be read name a stage."""
    with suppress(InputError, OSError), path.open("rb") as file:
        lines = decode(file.read(_PEEK_BYTES)).splitlines()
        codes = [set(map(stage_code, re.split(r"[\t,;|]", line))) for line in lines]
        return 2 * sum(bool(found - {None, UNKNOWN}) for found in codes) > len(lines)
    return False


def _is_result(path: Path) -> bool:
    """Whether a file is one of this program's tables, under the name that it gave it."""
    with path.open("rb") as file:
        is_ours = b",format_version" in file.readline(4096)
    return is_ours and (path.stem.endswith(".hypnogram") or "hypno" not in path.stem.lower())


def _each_once(markers: Iterable[Marker]) -> Iterable[Marker]:
    """A scoring that was saved in two formats has its events twice."""
    by_time = {(round(m.time_s, 1), m.text.partition("@@")[0]): m for m in markers}
    return sorted(by_time.values(), key=lambda marker: marker.time_s)
