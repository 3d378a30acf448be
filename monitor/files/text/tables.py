"""Finds a text table's separator, names and first row, as programs and spreadsheets write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import TextIO

import numpy as np

from monitor.errors import InputError
from monitor.files.decoding import DAMAGED_TEXT, decode_and_name
from monitor.files.text.cells import (
    MISSING,
    decimal_mark,
    filled_width,
    is_number,
    is_value,
    split_line,
    to_number,
)
from monitor.files.text.rows import Rows

MAX_LINE = 1 << 16
SPACES = " "
"""The separator of a table whose columns are set apart by any number of spaces."""

_SAMPLE_CHARACTERS = 1 << 17
_SAMPLE_ROWS = 400
_BLOCK_CHARACTERS = 1 << 20
_MOST_ODD_CELLS = 0.02  # of a column's cells; more are a way of writing numbers
_NOT_ASCII = bytes(range(128, 256))
_UNIT = re.compile(r"[uµμm]?v|\w*volts?|m?s|sec|seconds|-", re.I)


@dataclass(frozen=True)
class Table:
    """A table's layout. Its rows are read from the file when they are asked for."""

    path: Path
    encoding: str
    separator: str
    decimal: str
    preamble: str
    """The comments and titles above the column names."""
    names: list[str]
    """A name for each column, which is empty if the header gives none."""
    sample: list[list[str]]
    """The first rows, each with a cell for every column."""
    lines_above: int

    def cells(self, column: int) -> list[str]:
        """Return a column's filled cells in the first rows."""
        return [row[column] for row in self.sample if row[column]]

    def numbers(self, column: int) -> np.ndarray:
        """Return the finite numbers among those."""
        values = np.array([to_number(cell, self.decimal) for cell in self.cells(column)])
        return values[np.isfinite(values)]

    def check_numbers(self, columns: list[int]) -> None:
        """Refuse a way of writing numbers that is not known, such as `(12.5)` for a negative."""
        for cells in map(self.cells, columns):
            odd = [
                c for c in cells if not is_number(c) and is_value(c) and c.upper() not in MISSING
            ]
            if len(odd) > max(1, _MOST_ODD_CELLS * len(cells)):
                raise InputError(
                    f"cells such as {odd[0][:40]!r} cannot be read as numbers; "
                    "save them in the form -1234.5"
                )

    def texts(self) -> Iterator[str]:
        """Yield the rows, a megabyte at a time, without a last one that is cut off."""
        # A word far down may show another encoding than the first lines did, so its bytes are kept.
        with self.path.open(encoding=self.encoding, errors="surrogateescape") as file:
            for _ in range(self.lines_above):
                file.readline()
            while text := _read_lines(file, _BLOCK_CHARACTERS).removeprefix("\ufeff"):
                if not text.endswith("\n"):
                    whole, end, last = text.rpartition("\n")
                    if len(_split(last, self.separator)) < min(map(filled_width, self.sample)):
                        text = whole + end
                yield text

    def parse(self, text: str, width: int = 0) -> Rows:
        """Parse what `texts` gave, into at least `width` columns."""
        return Rows.parse(text, self.separator, self.decimal, max(width, len(self.names)))


def open_table(path: Path) -> Table:
    """Find the layout of a table of numbers from its first lines."""
    with path.open("rb") as head:  # which may end inside a character
        _, encoding = decode_and_name(head.read(_SAMPLE_CHARACTERS).rstrip(_NOT_ASCII))
    with path.open(encoding=encoding, errors="replace") as file:
        lines = _read_lines(file, _SAMPLE_CHARACTERS).strip("\ufeff\0").split("\n")
    if "\0" in lines[0]:
        raise InputError("it is not text; check its format, or save it as UTF-8")
    filled = ((n, line) for n, line in enumerate(lines) if line.strip(' \t,;|"'))
    content = dict(islice(((n, line) for n, line in filled if not _is_comment(line)), _SAMPLE_ROWS))
    separator = _separator(list(content.values()))
    rows = {number: _split(line, separator) for number, line in content.items()}
    data = {number: row for number, row in rows.items() if _is_data(row)}
    if not data:
        raise InputError("it has no rows of numbers; check that it is the right file")
    usual = mode(map(filled_width, data.values()))
    first = next(number for number, row in data.items() if 2 * filled_width(row) > usual)
    header, first, names = _header(lines[:first], separator, usual)
    sample = [row for number, row in data.items() if number >= first]
    _refuse_split_decimals(names, sample, separator)
    if len(names) == usual - 1 and all(row[0] == str(n) for n, row in enumerate(sample, 1)):
        names = ["", *names]  # R does not name its row numbers
    width = max(len(names), *map(len, sample))
    return Table(
        path=path,
        encoding=encoding,
        separator=separator,
        decimal=decimal_mark([cell for row in sample for cell in row], separator),
        preamble="\n".join(lines[:header]),
        names=names + [""] * (width - len(names)),
        sample=[row + [""] * (width - len(row)) for row in sample],
        lines_above=first,
    )


def _read_lines(file: TextIO, size: int) -> str:
    try:
        text, rest = file.read(size), file.readline(MAX_LINE)
    except UnicodeDecodeError:
        raise InputError(DAMAGED_TEXT) from None
    if len(text) - text.rfind("\n") + len(rest) > MAX_LINE:
        raise InputError(
            f"it has a line of over {MAX_LINE} characters; a table needs a row for each sample"
        )
    return text + rest


def _split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == SPACES else line
    return split_line(line[:MAX_LINE], separator)


def _is_comment(line: str) -> bool:
    return line.lstrip('"').startswith(("#", "%")) and not line.startswith(MISSING)


def _is_data(row: list[str]) -> bool:
    """Half its cells or more are values, and it does not open with a word, as `Rate,250` does."""
    cells = list(filter(None, row))
    if not cells or cells[0].lower().startswith("time"):  # `Time,1,2`, as EDFbrowser writes
        return False
    if len(cells) > 2 and cells == [str(number) for number in range(len(cells))]:
        return False  # what pandas writes for columns with no names
    return 2 * sum(map(is_value, cells)) + is_value(cells[0]) > len(cells)


def _separator(lines: list[str]) -> str:
    """Choose by the later lines, which are data. A comma comes last, as it may be a decimal."""
    body = [re.sub('"[^"]*"', "0", line).strip(" ") for line in lines[len(lines) // 2 :]]

    def most(pattern: str) -> bool:
        return 2 * sum(bool(re.fullmatch(pattern, line)) for line in body) > len(body)

    number = r"[-+]?\d+(,\d+)?"
    if found := [mark for mark in "\t;|" if most(f".*[{mark}].*")]:
        return found[0]
    if most(f"[^,]* [^,]*|({number} +)+{number}"):
        return SPACES
    named = [line for line in lines if not is_number(line)]
    is_one_column = most(number) and not any("," in line for line in named)
    return ";" if is_one_column and not all("," in line for line in lines) else ","


def _header(lines: list[str], separator: str, usual: int) -> tuple[int, int, list[str]]:
    """Return where the header starts and stops, and its names, with any row of units joined."""
    found: list[tuple[int, list[str]]] = []
    for number, line in enumerate(lines):
        row = [cell.strip("'") for cell in _split(line.lstrip("#% "), separator)]
        if _is_comment(line):  # as NumPy writes the names
            is_names = len(row) == usual > 1 and "=" not in line and ":" not in line
        elif len(row) >= usual:
            is_names = 2 * sum(map(bool, row)) >= usual or (bool(found) and _gives_units(row))
        else:  # some columns have no name, unless this is a title such as `Rate,250`
            is_title = any(map(is_value, row)) or (separator == SPACES and '"' not in line)
            is_names = 2 * len(row) >= usual and len(row) > 1 and not is_title
        if is_names and not all(map(is_value, filter(None, row))):
            found.append((number, row))
    if not found:
        return len(lines), len(lines), []
    number, row = found[-1]
    if len(found) > 1 and _gives_units(row):
        units = [cell.strip("()[]-") for cell in row]
        number, row = found[-2]
        units += [""] * len(row)
        row = [f"{name} ({unit})" if unit else name for name, unit in zip(row, units, strict=False)]
    return number, found[-1][0] + 1, row


def _gives_units(row: list[str]) -> bool:
    return any(_UNIT.fullmatch(cell.strip("()[]")) for cell in row)


def _refuse_split_decimals(names: list[str], sample: list[list[str]], separator: str) -> None:
    whole = all(cell.lstrip("-").isdecimal() for row in sample for cell in row)
    if separator == "," and whole and 0 < len(names) < mode(map(len, sample)) - 1:
        raise InputError(
            f"it has {len(names)} names over {len(sample[0])} columns, so commas may be both "
            "separators and decimal marks; save it with semicolons or with decimal points"
        )
