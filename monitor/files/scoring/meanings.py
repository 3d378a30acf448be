"""Which rows of a listing are stages, which are events, and which words nothing explains."""

import math
from collections import Counter

import numpy as np

from monitor.clock import DAY_S
from monitor.errors import InputError
from monitor.files.scoring.listing import Listing
from monitor.files.text.cells import is_number
from monitor.sleep.stages import EPOCH_S, N1, N2, N3, REM, UNKNOWN, WAKE
from monitor.sleep.vocabulary import (
    EVENT,
    SCORED_BY,
    SHORTEST_EPOCH_S,
    STAGE_WORD,
    folded,
    is_artefact,
    is_event,
    legend_key,
    stage_code,
)

_UNREAD = -3  # the code of a word that is neither a known stage nor a known event
# The one numbering that cannot be another: with no 4, a 5 can only be REM.
_PLAIN_NUMBERING = {"0": WAKE, "1": N1, "2": N2, "3": N3, "5": REM, "9": UNKNOWN, "-1": UNKNOWN}
_EXAMPLE = "--legend 0=W,1=N1,2=N2,3=N3,4=REM"


def row_codes(listing: Listing, given: dict[str, int]) -> np.ndarray:
    """Return each row's stage, `EVENT` or `_UNREAD`. What a file says itself comes first."""
    texts = dict.fromkeys(listing.texts)
    named = {stage_code(text) for text in texts} - {None, UNKNOWN}
    numbers = {legend_key(text) for text in texts if is_number(text)}
    own, usual = dict(listing.legend), dict(listing.usual_legend)
    if named and numbers <= set("01234") and listing.stage_column and not own:
        own = {"0": WAKE, "1": N1, "2": N2, "3": N3, "4": N3} if REM in named else {}
        usual = {"0": WAKE, "1": N1, "2": N2, "3": N3} if WAKE in named else {}
    elif set("025") <= numbers <= set(_PLAIN_NUMBERING) and not named:
        usual |= _PLAIN_NUMBERING
    if any(usual.get(number, code) != code for number, code in given.items() if number in numbers):
        usual = {}  # the user's numbering is another
    legend = usual | given | own

    # Where nothing else names these stages, `A` may be awake and `L` light sleep.
    unsure = {letter for letter, stage in (("a", WAKE), ("l", N2)) if named and stage not in named}
    legend = dict.fromkeys(() if numbers else unsure, _UNREAD) | legend

    def code(text: str) -> int:
        for found in (legend.get(legend_key(text)), stage_code(text)):
            if found is not None:
                return found
        is_known = is_event(text) or is_artefact(text) or text.startswith(SCORED_BY)
        return EVENT if is_known else _UNREAD

    codes = {text: code(text) for text in texts}
    return np.array([codes[text] for text in listing.texts], int)


def stage_rows(listing: Listing, codes: np.ndarray) -> np.ndarray:
    """Mark the rows that give a stage. A stray `R`, or a rapid eye movement's `REM`, gives none."""
    rows = codes >= WAKE
    lasting = rows & (listing.durations >= SHORTEST_EPOCH_S)
    if lasting.any():
        return lasting | (rows & ~_within(listing.onsets, listing, lasting))
    names = {folded(listing.texts[row]) for row in np.flatnonzero(rows)}
    is_scoring = listing.stage_column or any(STAGE_WORD.search(n) or "n2" in n for n in names)
    return rows & is_scoring


def _within(times: np.ndarray, listing: Listing, rows: np.ndarray) -> np.ndarray:
    """Mark the times that fall within one of these rows, or at its start."""
    order = np.argsort(listing.onsets[rows])
    onsets = listing.onsets[rows][order]
    ends = np.maximum.accumulate(onsets + np.maximum(listing.durations[rows][order], 0.5) - 0.01)
    before = np.searchsorted(onsets, times + 0.01, side="right")
    return times < np.append(-math.inf, ends)[before]


def _as_epochs(listing: Listing, is_stage: np.ndarray) -> np.ndarray:
    """Mark the rows that are timed as epochs are, and lie where no stage does."""
    onsets, durations = listing.onsets, listing.durations
    free = ~is_stage & ~_within(onsets + np.nan_to_num(durations, posinf=0) / 2, listing, is_stage)
    stage_lengths = durations[is_stage & (durations > 1)]
    if listing.in_epochs or (listing.stage_column and not len(stage_lengths)):
        return free & ((durations > 0) | (not durations[is_stage].any()))
    step = min(stage_lengths.min(initial=EPOCH_S), EPOCH_S)
    step = SHORTEST_EPOCH_S if step % SHORTEST_EPOCH_S == 0 else step

    def is_multiple(values: np.ndarray) -> np.ndarray:
        return np.abs((np.nan_to_num(values, posinf=0) + step / 2) % step - step / 2) < 0.1

    if not is_stage.any():
        return free & (durations > 1) & is_multiple(durations)
    origins = np.sort(onsets[is_stage])
    nearest = origins[np.searchsorted(origins, onsets).clip(1, len(origins)) - 1]
    lasts = (durations > 1) & is_multiple(durations) if len(stage_lengths) else durations <= 1
    return free & lasts & is_multiple(onsets - nearest)


def unscored_rows(listing: Listing, codes: np.ndarray, is_stage: np.ndarray) -> np.ndarray:
    """Mark the rows that leave epochs unscored. A moment's movement is an event within a stage."""
    unscored = codes == UNKNOWN
    says_so = {t: bool(STAGE_WORD.search(folded(t))) or t == "?" for t in set(listing.texts)}
    is_worded = np.array([says_so[text] for text in listing.texts], bool)
    if not is_stage.any() and not listing.stage_column:
        return unscored & is_worded
    return unscored & (is_worded | _as_epochs(listing, is_stage))


def check_words(
    listing: Listing, codes: np.ndarray, is_stage: np.ndarray, duration_s: float
) -> None:
    """Refuse words that fill epochs, and that nothing explains."""
    filling = (codes == _UNREAD) & _as_epochs(listing, is_stage)
    counts = Counter(listing.texts[row] for row in np.flatnonzero(filling))
    if not listing.stage_column:
        if not is_stage.any():  # blocks of a task are no scoring
            is_night = listing.durations[filling].sum() > min(duration_s / 2, DAY_S / 24)
            counts = counts if is_night and len(counts) > 1 else Counter()
        # An event is now and then timed like an epoch, and a stage always is.
        every = Counter(listing.texts)
        has_lengths = not is_stage.any() or listing.durations[is_stage].max() > 1
        counts = Counter(
            {
                text: count
                for text, count in counts.items()
                if 2 * count > every[text]
                and (has_lengths or count > 1 or STAGE_WORD.search(folded(text)))
            }
        )
    if not counts:
        return
    if all(map(is_number, counts)):
        numbers = sorted({legend_key(text) for text in counts})
        raise InputError(
            f"its stages include the numbers {', '.join(numbers[:8])}, which labs use differently; "
            f"say what each means, with {_EXAMPLE} or the like"
        )
    word, count = next(item for item in counts.most_common() if not is_number(item[0]))
    more = f" and {count - 1} more" * (count > 1)
    others = "".join(f", nor is {other[:40]!r}" for other in list(counts)[:5] if other != word)
    raise InputError(
        f"{word[:40]!r}, in row {listing.texts.index(word) + 1}{more}, fills epochs "
        f'but is no known stage{others}; say what it means with --legend "{word[:40]}=…", '
        "giving W, N1, N2, N3, REM, ? for unscored, or event"
    )
