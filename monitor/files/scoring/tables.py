"""Lists and tables of stages or events, read by the names of their columns.

RemLogic, Noxturnal, Polyman, BIDS, YASA and MNE write such tables.
"""

import re
from collections.abc import Container
from dataclasses import replace

import numpy as np

from monitor.errors import InputError
from monitor.files.scoring.columns import timed_listing
from monitor.files.scoring.listing import Listing
from monitor.files.scoring.rows import Table, is_value, role
from monitor.files.text.cells import is_number
from monitor.sleep.stages import UNKNOWN
from monitor.sleep.vocabulary import (
    MODEL_STAGES,
    SHORTEST_EPOCH_S,
    folded,
    is_arousal,
    is_artefact,
    legend_key,
    stage_code,
)

_AUTOMATIC = re.compile(r"(^|[\W_])(ai|auto\w*|pred\w*|model|smoothed|yasa)($|[\W_])")
_FLAGS = dict.fromkeys(("", "0", "false", "no"), False) | dict.fromkeys(("1", "true", "yes"), True)


def read_table(table: Table, legend: Container[str] = ()) -> Listing:
    """Read the rows of a table. The words in `legend` are stages."""
    if not table.rows:
        raise InputError("it has no rows under its header; check that it is the right file")
    label, notes = _label_columns(table, legend)
    if not any(row[label] for row in table.rows):
        raise InputError("its column of stages is empty; check that it is the right file")
    listing, rows = timed_listing(table, label)
    if notes is not None:
        listing = _with_notes(listing, [row[notes] for row in rows])
    listing = _with_flags(listing, table.names, rows, label)
    names = [name.lower() for name in table.names]
    return replace(
        listing,
        legend=_title_legend(table.title),
        simulated=_is_simulated(table, names),
        by_model=_is_automatic(names, label) or MODEL_STAGES in listing.texts,
        notices=table.notices + listing.notices,
    )


def _is_automatic(names: list[str], label: int) -> bool:
    """Whether the columns are this program's, those of YASA's stager, or named as a model's."""
    is_yasas = names[-2:] == ["stage", "confidence"] and names[:-2] in ([], [""], ["epoch"])
    is_ours = bool({"p_w", "format_version"} & set(names))
    return is_ours or is_yasas or bool(_AUTOMATIC.search(names[label]))


def _label_columns(table: Table, legend: Container[str]) -> tuple[int, int | None]:
    """Return the column that says what each row is, and another with events, if there is one."""
    roles = [role(name) for name in table.names]
    columns = list(zip(*table.rows, strict=True))

    def stages_in(index: int) -> int:
        cells = set(columns[index]) - {""}
        words = {c for c in cells if stage_code(c) not in (None, UNKNOWN)}
        words |= {c for c in cells if not is_number(c) and legend_key(c) in legend}
        return sum(cell in words for cell in columns[index])

    counts = [stages_in(index) for index in range(len(columns))]
    events = [i for i, found in enumerate(roles) if found == "event" and any(columns[i])]
    events.sort(key=lambda i: (-counts[i], all(map(is_value, filter(None, columns[i])))))
    named = [i for i, found in enumerate(roles) if found == "stage"]
    # Beside a column of events that holds the stages too, one of stages only gives their context.
    if events and counts[events[0]] and (not named or {"duration", "end"} & set(roles)):
        return events[0], None
    stages = [i for i in named if counts[i]]
    stages = stages or [i for i, count in enumerate(counts) if 2 * count > len(table.rows)] or named
    stages = stages or [i for i, name in enumerate(table.names) if "stage" in name.lower()]
    if stages:
        plain = [i for i in stages if re.fullmatch(r"(sleep.?)?stages?", folded(table.names[i]))]
        by_people = [i for i in stages if not _AUTOMATIC.search(folded(table.names[i]))]
        stages = plain or by_people or stages
        if len({columns[i] for i in stages}) > 1:
            raise InputError("several columns hold stages; name the one to use `stage`")
        worded = [i for i in events if not all(map(is_value, filter(None, columns[i])))]
        return stages[0], next(iter(worded), None)
    if events or any(counts):
        return events[0] if events else int(np.argmax(counts)), None
    unnamed = [i for i, found in enumerate(roles) if not found and any(columns[i])]
    worded = [i for i in unnamed if not is_value(columns[i][0])]
    if not unnamed or (len(worded or unnamed) > 1 and any(table.names)):
        raise InputError("no column holds sleep stages; name the one that does `stage`")
    return (worded or unnamed)[-1], None


def _with_notes(listing: Listing, notes: list[str]) -> Listing:
    """Add a column of events to one of stages, or put it in its place if the rows are events."""
    lengths = listing.durations[listing.durations > 0]
    is_uneven = len(lengths) and (len(set(lengths)) > 1 or lengths[0] < SHORTEST_EPOCH_S)
    tiles = np.allclose(np.diff(listing.onsets), listing.durations[:-1], atol=1)
    if all(notes) and is_uneven and not tiles and not listing.in_epochs:
        return replace(listing, texts=notes, stage_column=False)
    noted = [i for i, note in enumerate(notes) if note.strip("-.") and stage_code(note) is None]
    texts = listing.texts.copy()
    for index in noted:  # a row with no stage is the event's own
        texts[index] = texts[index] if stage_code(texts[index]) != UNKNOWN else notes[index]
    added = [index for index in noted if texts[index] != notes[index]]
    return replace(
        listing,
        texts=texts + [notes[index] for index in added],
        onsets=np.append(listing.onsets, listing.onsets[added]),
        durations=np.append(listing.durations, np.zeros(len(added))),
    )


def _with_flags(listing: Listing, names: list[str], rows: list[list[str]], label: int) -> Listing:
    """Add an event for each row that has a 1 under `arousal` or `artefact`."""
    onsets = listing.onsets[: len(rows)]
    step = float(np.median(np.diff(onsets))) if len(rows) > 1 else 0.0
    lengths = np.where(listing.durations > 0, listing.durations, step)
    for index, name in enumerate(names):
        if index == label or role(name) or not (is_arousal(name) or is_artefact(name)):
            continue
        flags = [_FLAGS.get(legend_key(row[index])) for row in rows]
        if None in flags or listing.may_be_ends:
            notice = (
                f"Its column {name[:40]!r} is not read; list those events in rows of their own."
            )
            listing = replace(listing, notices=(*listing.notices, notice))
            continue
        flagged = np.flatnonzero(np.array(flags, bool))
        listing = replace(
            listing,
            texts=listing.texts + [f"{name} (flagged)"] * len(flagged),
            onsets=np.append(listing.onsets, onsets[flagged]),
            durations=np.append(listing.durations, lengths[flagged]),
        )
    return listing


def _title_legend(title: str) -> dict[str, int]:
    """Read a line such as `# 0=W 1=N1`."""
    pairs = re.findall(r"(-?\d+)\s*=\s*([\w?]+)", title)
    return {number: code for number, name in pairs if (code := stage_code(name)) is not None}


def _is_simulated(table: Table, names: list[str]) -> bool:
    """A column `simulated` says so in each row. Otherwise the word in a title or a name does."""
    if "simulated" in names:
        column = names.index("simulated")
        return any(row[column].lower() not in ("", "false", "no", "0") for row in table.rows)
    return "simulated" in " ".join([table.title.lower(), *names])
