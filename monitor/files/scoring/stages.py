"""Stages as scorers write them, in annotations and in tables, before they are put on epochs."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.scoring.times import TimeColumns
from monitor.files.text.cells import (
    is_number,
    to_number,
)
from monitor.files.text.tables import Table, is_value, open_table
from monitor.signals.streams import Marker
from monitor.sleep.stages import N1, N2, N3, REM, UNKNOWN, WAKE

MODEL_STAGES = "Stages by sleep-monitor"
"""The annotation that tells the stages in an exported file from a scorer's."""
MAX_TABLE_BYTES = 1 << 26

_SPELLINGS = {
    WAKE: "w|wk|wake|awake|wakefulness|s?0",
    N1: "(n|s|nrem|nonrem)?(1|i)",
    N2: "(n|s|nrem|nonrem)?(2|ii)",
    N3: "(n|s|nrem|nonrem)?(3|4|34|iii|iv)|sws",
    REM: "r|rem|5",
    UNKNOWN: r"\?+|u|uns|un(known|scored|staged|defined|scorable)|no(t?scored)?|na|nan|m|mt|mvt"
    "|movement(time)?|a|art([ei]fact)?|l",
}
# The one numbering that cannot be another: with no 4, a 5 can only be REM.
_PLAIN_NUMBERING = {0: WAKE, 1: N1, 2: N2, 3: N3, 5: REM, 9: UNKNOWN, -1: UNKNOWN}


@dataclass(frozen=True)
class Scoring:
    """Stages with onsets and durations in seconds. A duration of 0 means that none was given."""

    onsets: np.ndarray
    durations: np.ndarray
    stages: np.ndarray
    start_time: datetime | None = None
    simulated: bool = False
    by_model: bool = False
    timed: bool = True


def stage_code(text: str) -> int | None:
    """Return the stage that a text names. A bare number names none."""
    name = unicodedata.normalize("NFKC", text).partition("|")[0].strip().lower()
    core = re.sub(r"sleep|stage|[\s_:./-]", "", name)
    if is_number(name) or re.fullmatch(r"s +\d+", name):  # the second is a BrainVision stimulus
        return None
    return next((code for code, known in _SPELLINGS.items() if re.fullmatch(known, core)), None)


def scoring_from_markers(
    markers: Iterable[Marker], start_time: datetime | None, simulated: bool
) -> Scoring | None:
    """Return the stages among a file's annotations. Stray letters such as `R` make no scoring."""
    events = [marker for marker in markers if marker.kind == "event"]
    codes = {text: stage_code(text) for text in {marker.text for marker in events}}
    staged = [marker for marker in events if codes[marker.text] is not None]
    # An instant's "movement" or "artefact" is an event within a stage.
    staged = [
        marker
        for marker in staged
        if codes[marker.text] != UNKNOWN or re.search(r"(?i)stage|\?|time|unscored", marker.text)
    ]
    lasting = any(marker.duration_s >= 10 for marker in staged)
    if not lasting and not any(re.search(r"(?i)stage|sleep|n2", marker.text) for marker in staged):
        return None
    return Scoring(
        np.array([marker.time_s for marker in staged]),
        np.array([marker.duration_s for marker in staged]),
        np.array([codes[marker.text] for marker in staged]),
        start_time,
        simulated,
        by_model=MODEL_STAGES in codes,
    )


def scoring_from_table(path: Path) -> Scoring:
    """Read one stage a line, or a table with a column of stages."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"it is over {MAX_TABLE_BYTES >> 20} MB, too large for a hypnogram")
    table = open_table(path, _is_scored_row, "sleep stages (W, N1, N2, N3, REM or ?)")
    rows = [table.cells(line) for block in table.blocks() for line in block]
    column = _stage_column(table)
    times = TimeColumns(table, column)
    if times.onset is not None:
        # A total or a remark below the table has neither a time nor a stage.
        at = times.onset
        rows = [row for row in rows if is_value(row[at]) or stage_code(row[column]) is not None]
    cells = [row[column] for row in rows]
    if not any(cells):
        raise InputError("its column of stages is empty; check that it is the right file")
    lists_events = times.has_ends and "stage" not in table.names[column].lower()
    stages = _stage_codes(cells, table, others_allowed=lists_events)
    if set(stages) == {None}:
        raise InputError("none of its events is a sleep stage; check that it is the right file")
    rows = [row for row, stage in zip(rows, stages, strict=True) if stage is not None]
    codes = np.array([stage for stage in stages if stage is not None])
    onsets, durations, start_time = times.read(rows, codes)
    return Scoring(
        onsets,
        durations,
        codes,
        start_time,
        simulated=_is_simulated(table, rows),
        by_model=_column(table, "p_w") is not None,
        timed=times.onset is not None or times.has_ends,
    )


def _is_simulated(table: Table, rows: list[list[str]]) -> bool:
    """A column `simulated` says so in each row. Otherwise the word in a title or a name does."""
    if (column := _column(table, "simulated$")) is not None:
        return any(row[column].lower() not in ("", "false", "no", "0") for row in rows)
    return "simulated" in " ".join([table.preamble, *table.names]).lower()


def _is_scored_row(cells: list[str]) -> bool:
    stages = sum(stage_code(cell) is not None for cell in cells)
    values = sum(map(is_value, cells))
    if stages:
        return values > 0 or stages == len(cells)
    return 2 * values > len(cells) and not re.search(r"[A-Za-z]{4}", cells[0])


def _column(table: Table, pattern: str) -> int | None:
    return next((i for i, name in enumerate(table.names) if re.match(pattern, name.lower())), None)


def _stage_column(table: Table) -> int:
    counts = [
        sum(stage_code(cell) is not None for cell in column)
        for column in zip(*table.sample, strict=False)
    ]
    named = _column(table, r"(sleep.?)?stages?$")
    if named is not None and (counts[named] or not any(counts)):
        return named
    if any(counts):
        if sum(2 * count > len(table.sample) for count in counts) > 1:
            raise InputError("several columns hold stages; name the one to use `stage`")
        return int(np.argmax(counts))
    named = _column(table, ".*(stage|hypno|scor|label|code|value)")
    filled = [index for index, cell in enumerate(table.sample[0]) if cell]
    if named is None and len(filled) > 1 and any(table.names):
        raise InputError("no column holds sleep stages; name the one that does `stage`")
    return filled[-1] if named is None else named


def _stage_codes(cells: list[str], table: Table, *, others_allowed: bool) -> list[int | None]:
    """Return each cell's stage. In a table of events with ends, other events are None."""
    codes = {cell: stage_code(cell) if cell else UNKNOWN for cell in dict.fromkeys(cells)}
    numbers = {cell: to_number(cell, table.decimal) for cell in codes if is_number(cell)}
    legend = {
        int(number): code
        for number, name in re.findall(r"(-?\d+)\s*=\s*([\w?]+)", table.preamble)
        if (code := stage_code(name)) is not None
    }
    if not legend and numbers:
        used = set(numbers.values())
        if {WAKE, REM} & set(codes.values()) and used <= {0, 1, 2, 3, 4}:
            legend = {0: WAKE, 1: N1, 2: N2, 3: N3} | ({4: N3} if REM in codes.values() else {})
        elif {0, 2, 5} <= used <= set(_PLAIN_NUMBERING):
            legend = _PLAIN_NUMBERING
    if unclear := sorted(set(numbers.values()) - set(legend)):
        raise InputError(
            f"its stages are numbers ({', '.join(f'{n:g}' for n in unclear[:8])}), which labs use "
            "differently; write W, N1, N2, N3 and REM, or add a first line such as "
            "'# 0=W 1=N1 2=N2 3=N3 4=REM'"
        )
    codes |= {cell: legend[int(number)] for cell, number in numbers.items()}
    odd = next((cell for cell, code in codes.items() if code is None), None)
    if odd is not None and not others_allowed:
        raise InputError(
            f"{odd[:40]!r}, in row {cells.index(odd) + 1} of its stages, is no sleep stage; "
            "write W, N1, N2, N3, REM or ?"
        )
    return [codes[cell] for cell in cells]
