"""The tables that all nights in a folder of results share, such as `summary.csv`."""

import csv
import heapq
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from itertools import zip_longest
from operator import itemgetter
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.files.atomic import atomic_path
from monitor.files.spreadsheet import as_text, write_rows
from monitor.report.measures import COLUMNS, FORMAT_VERSION, Row
from monitor.report.night_tables import as_cells

_WORK_PER_SAVE = 20  # saving rewrites the tables, so a large cohort's are saved less often

Cells = Sequence[str]
"""A row, which begins with its night."""
_NIGHT: Callable[[Any], str] = itemgetter(0)


class Cohort:
    """Adds nights to a folder's tables, each in place of any earlier rows of that night.

    A table that cannot be replaced, as when Excel has it open, keeps its new rows in
    `NAME.pending.csv`, and takes them in at the next chance.
    """

    def __init__(self, folder: Path) -> None:
        """Refuse a folder in which a table's name is taken by something else."""
        self._paths = {name: folder / f"{name}.csv" for name in COLUMNS}
        self._unsaved: dict[str, dict[str, list[Row]]] = {}
        self._next_save = 0.0
        for path in self._paths.values():
            try:
                _header(path)
            except PermissionError:
                continue  # it is open elsewhere

    def add(self, night: str, tables: dict[str, list[Row]]) -> None:
        """Take a night's rows. Call `save` after the last."""
        self._unsaved[as_text(night)] = tables
        if (started := time.monotonic()) >= self._next_save:
            self.save()
            self._next_save = started + _WORK_PER_SAVE * (time.monotonic() - started)

    def save(self) -> list[str]:
        """Write what is new, and return a message for each table whose rows have to wait."""
        messages, is_safe = [], True
        for name, path in self._paths.items():
            try:
                messages += self._save_table(name, path)
            except (OSError, InputError) as error:
                messages.append(f"Error: the new rows of {path.name} cannot be saved: {error}")
                is_safe = False
        if is_safe:  # otherwise the next call tries again
            self._unsaved = {}
        return messages

    @property
    def is_saved(self) -> bool:
        """Whether every row that was added is in a file."""
        return not self._unsaved

    def _save_table(self, name: str, path: Path) -> list[str]:
        columns, pending = COLUMNS[name], path.with_suffix(".pending.csv")
        if not self._unsaved and not pending.exists():
            return []
        rows = [row for tables in self._unsaved.values() for row in tables[name]]
        waiting = [row for row in _rows(pending, columns) if _NIGHT(row) not in self._unsaved]
        new = sorted([*as_cells(columns, rows), *waiting], key=_NIGHT)
        nights = {*self._unsaved, *map(_NIGHT, waiting)}
        try:
            _merge(path, columns, new, nights)
        except (OSError, InputError) as error:
            _merge(pending, columns, new, nights)
            return [
                f"{path.name} cannot be replaced ({getattr(error, 'strerror', None) or error}), so "
                f"its new rows are in {pending.name}. Close it, and the next `analyze` into this "
                "folder adds them."
            ]
        pending.unlink(missing_ok=True)
        return []


def _merge(path: Path, columns: tuple[str, ...], new: list[Cells], nights: set[str]) -> None:
    """Rewrite a table with these nights' rows replaced. Columns that a user added stay."""
    added = [name for name in _header(path) if name not in columns]
    every, blanks = (*columns, *added), [""] * len(added)
    own = _own_cells(path, every, len(columns), nights) if added else {}
    with atomic_path(path, overwrite=True) as partial, closing(_rows(path, every)) as earlier:
        kept = (row for row in earlier if _NIGHT(row) not in nights)
        padded = ([*row, *own.get(_NIGHT(row), blanks)] for row in new)
        write_rows(partial, every, heapq.merge(kept, padded, key=_NIGHT))


def _own_cells(
    path: Path, every: tuple[str, ...], first: int, nights: set[str]
) -> dict[str, Cells]:
    """Return what a user added from column `first` on, where all of a night's rows agree."""
    cells: dict[str, Cells] = {}
    for row in _rows(path, every):
        if (night := _NIGHT(row)) in nights:
            pairs = zip_longest(cells.get(night, row[first:]), row[first:], fillvalue="")
            cells[night] = [ours if ours == theirs else "" for ours, theirs in pairs]
    return cells


def _lines(path: Path) -> Generator[list[str], None, None]:
    if path.exists():
        with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            yield from filter(any, csv.reader(file))


def _header(path: Path) -> list[str]:
    with closing(_lines(path)) as lines:
        header, first = next(lines, []), next(lines, [])
    version = dict(zip(header, first, strict=False)).get("format_version", "")
    if header and not {"night", "format_version"} <= set(header):
        raise InputError(f"{path} is not a table that can be added to; move it, or change --out")
    if version.isdecimal() and int(version) > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}; upgrade sleep-monitor, or change --out")
    return header


def _rows(path: Path, columns: tuple[str, ...]) -> Generator[Cells, None, None]:
    """Yield a table's rows with these columns, whichever it has."""
    with closing(_lines(path)) as lines:
        header = tuple(next(lines, ()))
        for line in lines:
            if header != columns:
                # Rows of version 1 do not say whose stages they used: always the model's.
                cells = {"stages_from": "model"} | dict(zip(header, line, strict=False))
                line = [cells.get(name, "") for name in columns]
            yield line
