"""The one check after every reader: each row becomes a stage, an event, or an error."""

import math
from dataclasses import replace

import numpy as np

from monitor.clock import DAY_S
from monitor.errors import InputError
from monitor.files.scoring.alignment import Extent, aligned
from monitor.files.scoring.listing import Listing
from monitor.files.scoring.meanings import check_words, row_codes, stage_rows, unscored_rows
from monitor.signals.overrides import Overrides
from monitor.signals.streams import LIGHTS_OFF, LIGHTS_ON, MAX_DURATION_S, Marker
from monitor.sleep.scoring import Scoring
from monitor.sleep.stages import EPOCH_S, UNKNOWN, WAKE, Hypnogram
from monitor.sleep.vocabulary import (
    SHORTEST_EPOCH_S,
    parse_legend,
)

USUAL_EPOCHS_S = (1, 2, 4, 5, 6, 10, 15, 20, 30, 60)
MAX_OUTSIDE_S = 300.0  # recorders and scorers round a night's ends differently
MIN_LISTED_SHARE = 0.9  # of the recording: a list with no times may lack only its last minutes
MIN_TIMED_SHARE = 0.05  # times in minutes or epochs, taken for seconds, cover less than this


def checked(listing: Listing, extent: Extent, options: Overrides) -> Scoring:
    """Put a listing on a recording's epochs. It has no hypnogram if it lists only events."""
    if not np.isfinite(listing.onsets).all():
        row = int(np.argmin(np.isfinite(listing.onsets)))
        raise InputError(f"its row {row + 1}, {listing.texts[row][:40]!r}, has no time; correct it")
    codes = row_codes(listing, parse_legend(options.legend))
    epoch_s = listing.epoch_s or options.epoch or EPOCH_S
    if listing.in_epochs:
        if listing.epoch_s is None and math.isfinite(extent.duration_s):
            _check_count(listing, codes, extent.duration_s, options.epoch)
        onsets, durations = listing.onsets * epoch_s, listing.durations * epoch_s
        listing = replace(listing, onsets=onsets, durations=durations)
    is_stage = stage_rows(listing, codes)
    listing = aligned(listing, is_stage, extent, named=bool(options.hypnogram))
    check_words(listing, codes, is_stage, extent.duration_s)
    is_stage |= unscored_rows(listing, codes, is_stage)
    markers = [
        Marker(float(listing.onsets[row]), listing.texts[row], _finite(listing.durations[row]))
        for row in np.flatnonzero(~is_stage)
    ]
    if not is_stage.any():
        return Scoring(markers=tuple(markers), notices=listing.notices)
    rows = np.flatnonzero(is_stage)[np.argsort(listing.onsets[is_stage], kind="stable")]
    onsets, stages = listing.onsets[rows], codes[rows]
    ends = _ends(onsets, listing.durations[rows], stages, extent.duration_s)
    notices = _check_length(listing, onsets, ends, stages, extent.duration_s, options)
    is_lit = np.array([listing.texts[row] == "L" for row in rows])  # Luna's mark for lights on
    is_lit &= stages == UNKNOWN
    if is_lit.any() and not is_lit.all():
        markers += [Marker(onsets[~is_lit][0], LIGHTS_OFF)] * int(is_lit[0])
        markers += [Marker(ends[~is_lit][-1], LIGHTS_ON)] * int(is_lit[-1])
    hypnogram = Hypnogram(_on_epochs(onsets, ends, stages, extent.duration_s), listing.simulated)
    return Scoring(hypnogram, tuple(markers), notices=listing.notices + notices)


def _finite(value: float) -> float:
    return float(value) if 0 < value < math.inf else 0.0


def _check_count(
    listing: Listing, codes: np.ndarray, duration_s: float, given_s: float | None
) -> None:
    """Refuse a number of epochs, of no stated length, that does not fit the recording."""
    ends = listing.onsets + np.maximum(listing.durations, 1)
    count, epoch_s = ends.max(initial=0), given_s or EPOCH_S
    scored_s = ends[codes != UNKNOWN].max(initial=0) * epoch_s
    slack_s = max(2 * EPOCH_S, min(MAX_OUTSIDE_S, duration_s / 100))
    too_long = scored_s > duration_s + slack_s
    too_short = count * epoch_s < min(duration_s - slack_s, MIN_LISTED_SHARE * duration_s)
    missing = duration_s / epoch_s - count
    if missing >= 2 and abs(missing - listing.blank_lines) < 1 and given_s is None:
        raise InputError(
            f"it lacks {listing.blank_lines} epochs, and has as many empty lines; "
            "write ? for each epoch that is unscored"
        )
    if not (too_long or too_short):
        return
    fitting = [s for s in USUAL_EPOCHS_S if abs(count * s - duration_s) <= max(slack_s / 2, s)]
    problem = (
        f"its {count:.0f} epochs of {epoch_s:g} s last {count * epoch_s / 60:.1f} min, and the "
        f"recording {duration_s / 60:.1f} min"
    )
    if fitting:
        best = min(fitting, key=lambda s: abs(count * s - duration_s))
        raise InputError(
            f"{problem}; it seems to have a stage every {best} s. Say so with --epoch {best}"
        )
    if given_s is None:
        raise InputError(
            f"{problem}; if it is this recording's and begins at its start, give the length of "
            "its epochs with --epoch"
        )


def _ends(
    onsets: np.ndarray, durations: np.ndarray, stages: np.ndarray, duration_s: float
) -> np.ndarray:
    """Rows with no duration mark changes, or come one an epoch: then a missing one is unscored."""
    steps = np.diff(onsets)
    step = np.median(steps[steps > 0]) if steps.any() else EPOCH_S
    if step >= SHORTEST_EPOCH_S and durations.max() <= 1:  # a token length, as for any marker
        durations = np.zeros(len(durations))
    is_regular = step <= 2 * EPOCH_S and np.mean(np.append(steps, step) == step) > 0.5
    if (is_regular or step <= EPOCH_S) and np.any(np.diff(stages) == 0):
        implied = np.full(len(onsets), step)
    else:
        left_s = duration_s - onsets[-1]
        holds = math.isfinite(left_s) and (stages[-1] == WAKE or left_s <= steps.max(initial=0))
        implied = np.append(steps, max(left_s, EPOCH_S) if holds else EPOCH_S)
    ends = onsets + np.where(durations > 0, durations, implied)
    return np.where(np.isinf(ends), np.maximum(_finite(duration_s), onsets + EPOCH_S), ends)


def _check_length(
    listing: Listing,
    onsets: np.ndarray,
    ends: np.ndarray,
    stages: np.ndarray,
    duration_s: float,
    options: Overrides,
) -> tuple[str, ...]:
    """Refuse stages that cannot be this recording's, and tell of what does not overlap."""
    if not (longest_s := max(min(ends.max(), duration_s), onsets[-1])) <= MAX_DURATION_S:
        raise InputError(
            f"its stages run for {longest_s / DAY_S:.4g} days; check that its times are in seconds"
        )
    scored = stages != UNKNOWN
    clashes = (np.diff(onsets[scored]) == 0) & (np.diff(stages[scored]) != 0)
    if clashes.any():
        raise InputError(
            f"it gives two stages at {onsets[scored][1:][clashes][0]:g} s; keep one scorer's rows"
        )
    if math.isinf(duration_s) or not scored.any():
        return ()
    first_s, last_s = onsets[scored][0], ends[scored].max()
    outside_s = max(-first_s, 0) + max(last_s - duration_s, 0)
    unscored_s = min(max(onsets[0], 0) + max(duration_s - ends.max(), 0), duration_s)
    span = (
        f"stages run from {first_s / 60:.1f} to {last_s / 60:.1f} min of a recording of "
        f"{duration_s / 60:.1f} min"
    )
    is_placed = listing.start_time is not None and not listing.may_be_elapsed
    is_excerpt = is_placed and unscored_s <= EPOCH_S
    stated_s = (listing.onsets + listing.durations).max() + EPOCH_S
    is_tiny = not is_placed and stated_s < MIN_TIMED_SHARE * duration_s
    if unscored_s >= duration_s:
        raise InputError(f"its {span}, so it scores none of it; check both files' start times")
    if ((outside_s > MAX_OUTSIDE_S and not is_excerpt) or is_tiny) and options.epoch is None:
        raise InputError(
            f"its {span}; check that it is this recording's, with times in seconds or on the same "
            "clock. To take it as it is, give the length of its epochs with --epoch"
        )
    return (f"Its {span}.",) if max(outside_s, unscored_s) > EPOCH_S else ()


def _on_epochs(
    onsets: np.ndarray, ends: np.ndarray, stages: np.ndarray, duration_s: float
) -> np.ndarray:
    """Give each epoch the stage at its middle."""
    last_s = min(ends.max(), duration_s + EPOCH_S / 2)
    codes = np.full(max(0, math.ceil(last_s / EPOCH_S - 0.5)), UNKNOWN)
    edges = np.ceil(np.stack([onsets, ends], axis=1) / EPOCH_S - 0.5).clip(0, len(codes))
    for (first, stop), stage in zip(edges.astype(int).tolist(), stages.tolist(), strict=True):
        codes[first:stop] = stage
    return codes
