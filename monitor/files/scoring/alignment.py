"""Puts a scoring's times on its recording's: clock or elapsed, starts or ends, summer time."""

import math
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from monitor.clock import DAY_S, HOUR_S, shifts_in
from monitor.errors import InputError
from monitor.files.edf.format import NO_DATE
from monitor.files.scoring.listing import Listing
from monitor.sleep.stages import EPOCH_S


@dataclass(frozen=True)
class Extent:
    """When a recording began, if that is known, and its length."""

    start_time: datetime | None = None
    duration_s: float = math.inf


def aligned(listing: Listing, stages: np.ndarray, extent: Extent, *, named: bool) -> Listing:
    """Return a listing in seconds from the recording's start. `stages` marks its rows of stages.

    A file that the user `named` is this recording's, whatever their dates say.
    """
    if not len(listing.onsets):
        return listing
    rows = stages if stages.any() else np.ones(len(stages), bool)
    if listing.may_be_ends and _gives_ends(listing, rows, extent):
        durations = np.diff(listing.onsets, prepend=0)
        return replace(listing, onsets=listing.onsets - durations, durations=durations)
    if listing.start_time is None:
        return listing
    on_clock = _without_clock_changes(listing, rows, extent) if listing.on_wall_clock else listing
    on_clock = _by_clock(on_clock, rows, extent, named=named)
    if not listing.may_be_elapsed:
        return on_clock
    readings = (listing, on_clock)
    spans = [_span(reading, rows) for reading in readings]
    if abs(spans[0][0] - spans[1][0]) < EPOCH_S / 2:
        return on_clock if listing.on_wall_clock else listing
    if math.isinf(extent.duration_s):
        return listing if listing.likely_elapsed else on_clock
    outside = [max(-first, 0) + max(last - extent.duration_s, 0) for first, last in spans]
    if max(outside) > 2 * EPOCH_S:
        return readings[int(outside[1] < outside[0])]
    if extent.start_time is None:
        return listing
    at_end = [abs(last - extent.duration_s) < EPOCH_S for _, last in spans]
    if any(at_end):
        return readings[int(not at_end[0])]
    if abs(spans[1][0]) < EPOCH_S:
        return on_clock
    if listing.likely_elapsed:
        return listing
    raise InputError(
        "its times fit the recording both as the clock's and as elapsed ones; "
        "name their column `clock` or `elapsed`"
    )


def _span(listing: Listing, rows: np.ndarray) -> tuple[float, float]:
    onsets, durations = listing.onsets[rows], listing.durations[rows]
    lengths = np.where((durations > 0) & np.isfinite(durations), durations, EPOCH_S)
    return float(onsets.min()), float((onsets + lengths).max())


def _gives_ends(listing: Listing, rows: np.ndarray, extent: Extent) -> bool:
    """Whether a column of times that is not called a start gives the end of each row."""
    onsets = listing.onsets
    if not rows.all() or np.any(np.diff(onsets) <= 0):
        return False
    if abs(onsets[-1] - extent.duration_s) < EPOCH_S - 1:
        return True
    if len(set(np.diff(onsets).round())) > 1 and len(onsets) > 2 and _only_changes(listing.texts):
        raise InputError(
            "its times may be where each stage starts or where it ends; "
            "add a first line that names their column `onset` or `end`"
        )
    return False


def _only_changes(texts: list[str]) -> bool:
    return all(map(str.__ne__, texts, texts[1:]))


def _without_clock_changes(listing: Listing, rows: np.ndarray, extent: Extent) -> Listing:
    """Take out the jump that summer time makes between two stages."""
    assert listing.start_time is not None
    at = np.flatnonzero(rows)
    onsets, steps = listing.onsets[at], np.diff(listing.onsets[at])
    if len(at) < 3:
        return listing
    is_regular = np.mean(steps == np.median(steps)) > 0.5
    lengths = np.full(len(steps), np.median(steps)) if is_regular else listing.durations[at][:-1]
    first, last = _span(listing, rows)
    for index in np.flatnonzero(np.abs(np.abs(steps - lengths) - HOUR_S) < 2):
        local_s = onsets[index : index + 2]
        if steps[index] > lengths[index] and last - first < extent.duration_s + EPOCH_S:
            # An hour that nobody scored looks the same, so the date must be one of a change.
            start = extent.start_time or listing.start_time
            start_s = (start.replace(tzinfo=None) - datetime(1970, 1, 1)).total_seconds()
            local_s = local_s - local_s[0] + start_s + (local_s[0] - start_s) % DAY_S
        if shift_s := shifts_in(local_s, lengths[index] + 2)[1]:
            # Events may be listed apart from the stages, and then only their times can tell.
            later = np.arange(len(rows)) > at[index]
            later &= rows | (listing.onsets > onsets[index] + shift_s)
            durations = listing.durations.copy()
            durations[at[index]] = lengths[index] * bool(durations[at[index]])
            notice = "Its clock changes by an hour, which is taken for summer time."
            return replace(
                listing,
                onsets=listing.onsets - shift_s * later,
                durations=durations,
                notices=(*listing.notices, notice),
            )
    return listing


def _by_clock(listing: Listing, rows: np.ndarray, extent: Extent, *, named: bool) -> Listing:
    assert listing.start_time is not None
    first, last = _span(listing, rows)
    if extent.start_time is None:
        if not listing.on_wall_clock:
            return listing
        is_whole = abs(last - first - extent.duration_s) <= EPOCH_S
        if not (is_whole or math.isinf(extent.duration_s) or listing.may_be_elapsed):
            raise InputError(
                "it has clock times, and the recording has no start time; "
                "give it a column `onset`, in seconds from the first sample"
            )
        notice = "The recording has no start time, so it is taken to begin with the first stage."
        onsets = listing.onsets - (first if is_whole or math.isinf(extent.duration_s) else -DAY_S)
        return replace(listing, onsets=onsets, notices=(*listing.notices, notice))
    ours = extent.start_time.replace(tzinfo=None)
    offset_s = (listing.start_time - ours).total_seconds()

    def overlap(offset_s: float) -> float:
        return min(last + offset_s, extent.duration_s) - max(first + offset_s, 0)

    is_dated = NO_DATE.date() not in (listing.start_time.date(), ours.date())
    if is_dated and overlap(offset_s) > 0:
        return replace(listing, onsets=listing.onsets + offset_s)
    if is_dated and not named:
        raise InputError(
            f"it is dated {listing.start_time:%Y-%m-%d}, and scores none of the recording, which "
            f"starts at {ours}; to go by the time of day alone, name it with --hypnogram"
        )
    nearest = (first + offset_s) % DAY_S - first
    onsets = listing.onsets + max((nearest, nearest - DAY_S), key=overlap)
    if (margin_s := (DAY_S - extent.duration_s) / 2) > HOUR_S:
        # Events that are not listed in the order of time may have been put on another day.
        onsets = np.where(rows, onsets, (onsets + margin_s) % DAY_S - margin_s)
    return replace(listing, onsets=onsets)
