"""The one reader of text tables, as programs, spreadsheets and people write them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from monitor.errors import InputError
from monitor.files.text.cells import CLOCK, decimal_mark, is_number
from monitor.files.text.rows import SPACES, Rows

MAX_LINE = 1 << 16
_SAMPLE_CHARACTERS = 1 << 17
_SAMPLE_ROWS = 400
_BLOCK_CHARACTERS = 1 << 21
_COMMENTS = ("#", "%", '"#', '"%', "//")
_SHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?")
_MISSING = {"NAN", "NA", "N/A", "NULL", "NONE", *_SHEET_ERRORS}
_UNIT = re.compile(r"[uµμm\ufffd]?v|\w*volts?|m?s|sec|seconds|-", re.I)


@dataclass(frozen=True)
class Table:
    """A table's layout. Its rows are read from the file when they are asked for."""

    path: Path
    separator: str
    decimal: str
    preamble: str
    """The comments and titles above the column names."""
    names: list[str]
    """A name for each column; all are empty if there is no header."""
    sample: list[list[str]]
    """The first rows, each with a cell for every column."""
    lines_above: int
    header_line: str

    def rows(self) -> Iterator[Rows]:
        """Yield the rows of data, some megabytes at a time, without a last one that is cut off."""
        with _open(self.path) as file:
            for _ in range(self.lines_above):
                file.readline()
            while text := _read_lines(file, _BLOCK_CHARACTERS):
                if not text.endswith("\n"):
                    whole, end, last = text.rpartition("\n")
                    text = whole + end if self._is_cut_off(last) else text + "\n"
                if data := self._only_rows(text.encode()):
                    yield self._as_rows(data)

    def blocks(self) -> Iterator[list[str]]:
        """Yield the same rows as lines."""
        return (rows.lines for rows in self.rows())

    def _as_rows(self, data: bytes) -> Rows:
        return Rows(data, self.separator, self.decimal, len(self.names))

    def _only_rows(self, data: bytes) -> bytes:
        """Cut out the lines that are no rows. One that opens with a number needs no look."""
        codes = np.frombuffer(data, np.uint8)
        stops = np.flatnonzero(codes == ord("\n")) + 1
        starts = np.append(0, stops)[:-1]
        opening = codes[starts + np.isin(codes[starts], list(b'-+" '))]
        doubtful = (opening < ord("0")) | (opening > ord("9"))
        kept, done = [], 0
        for start, stop in zip(starts[doubtful].tolist(), stops[doubtful].tolist(), strict=True):
            if not self._is_row(data[start : stop - 1].decode()):
                kept.append(data[done:start])
                done = stop
        return b"".join([*kept, data[done:]])

    def _is_row(self, line: str) -> bool:
        # In a single column, a pair of quotes is a missing value.
        blank = self.separator + " \t\0\x1a" + '"' * (len(self.names) > 1)
        return bool(line.strip(blank)) and not _is_comment(line) and line != self.header_line

    def _is_cut_off(self, line: str) -> bool:
        return len(split(line, self.separator)) < min(map(_length, self.sample))

    def numbers(self, lines: list[str], columns: Sequence[int]) -> np.ndarray:
        """Return these columns, `(lines, columns)`, with NaN where a cell holds no number."""
        return self._as_rows("\n".join([*lines, ""]).encode()).numbers(columns)

    def texts(self, lines: list[str], column: int) -> list[str]:
        """Return one column's cells."""
        return self._as_rows("\n".join([*lines, ""]).encode()).texts(column).to_list()

    def cells(self, line: str) -> list[str]:
        """Return a line's cells, with empty ones added to fill a short row."""
        row = split(line, self.separator)
        return row + [""] * (len(self.names) - len(row))


def is_value(cell: str) -> bool:
    """Whether a cell holds a number or a time, or says that one is missing."""
    return is_number(cell) or cell.upper() in _MISSING or bool(CLOCK.search(cell))


def split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = " ".join(line.split())
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def open_table(path: Path, is_data: Callable[[list[str]], bool], contents: str) -> Table:
    """Find a table's layout from its first lines.

    `is_data` tells a row of data from a title or a header by its filled cells, and `contents`
    says what such rows hold, for the message if there are none.
    """
    with _open(path) as file:
        text = _read_lines(file, _SAMPLE_CHARACTERS)
    if "\0" in text.rstrip("\0"):
        raise InputError("it is not UTF-8 text; check its format, or save it as UTF-8")
    lines = text.rstrip("\0").split("\n")
    content = {
        number: line
        for number, line in enumerate(lines)
        if line.strip(' \t,;|"') and not _is_comment(line)
    }
    content = dict(list(content.items())[:_SAMPLE_ROWS])
    separator = _separator(list(content.values()))
    rows = {number: split(line, separator) for number, line in content.items()}
    data = {number: row for number, row in rows.items() if is_data(list(filter(None, row)))}
    if not data:
        raise InputError(f"it has no rows of {contents}; check that it is the right file")
    usual = Counter(map(_length, data.values())).most_common(1)[0][0]
    first = _first_data_line(rows, data, usual)
    width = max(len(row) for number, row in data.items() if number >= first)
    header, names = _header(lines[:first], separator, usual)
    if not names and first - 1 in rows and first - 1 not in data:
        names = _short_header(rows[first - 1], [data[n] for n in data if n >= first], separator)
        header = first - 1 if names else header
    width = max(width, len(names))
    sample = [row + [""] * (width - len(row)) for number, row in data.items() if number >= first]
    return Table(
        path=path,
        separator=separator,
        decimal=decimal_mark([cell for row in sample for cell in row], separator),
        preamble="\n".join(lines[:header]),
        names=names + [""] * (width - len(names)),
        sample=sample,
        lines_above=first,
        header_line=lines[header] if names else "",
    )


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def _read_lines(file: TextIO, size: int) -> str:
    text, rest = file.read(size), file.readline(MAX_LINE)
    if len(rest) == MAX_LINE or max(map(len, text[-2 * MAX_LINE :].split("\n"))) > MAX_LINE:
        raise InputError(
            f"it has a line of over {MAX_LINE} characters; a table needs a row for each sample"
        )
    return text + rest


def _is_comment(line: str) -> bool:
    return line.startswith(_COMMENTS) and not line.startswith(_SHEET_ERRORS)


def _length(row: list[str]) -> int:
    """Count the cells up to the last that is filled."""
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def _separator(lines: list[str]) -> str:
    """Choose by the later lines, which are data. A comma comes last, as it may be a decimal."""
    body = [re.sub('"[^"]*"', "0", line).strip(" ") for line in lines[len(lines) // 2 :]]

    def most(test: Callable[[str], object]) -> bool:
        return 2 * sum(map(bool, map(test, body))) > len(body)

    for mark in "\t;|":
        if most(re.compile(re.escape(mark)).search):
            return mark
    if most(re.compile(r"[-+\d.,:eE]*\d +(?![AaPp][Mm]|\d+:\d|[A-Za-z]+ \d{4})[^\s,]").match):
        return "," if most(re.compile(r", |,[^\d]|,\d+[.,]").search) else SPACES
    if most(re.compile(r"[^,]*\d:\d\d[.\d]* +[-+.\d]+( [^,]*)?$").match):  # a clock, then numbers
        return SPACES
    whole_or_decimal = all(re.fullmatch(r"[-+]?\d+(,\d+)?", line) for line in body)
    return (
        ";"
        if whole_or_decimal and most(lambda line: "," in line) and _is_one_column(lines)
        else ","
    )


def _is_one_column(lines: list[str]) -> bool:
    """Tell `12,5` as one number from two: one name above, or some rows with no comma."""
    numeric = [line for line in lines if is_number(line)]
    above = lines[: lines.index(numeric[0])] if numeric else []
    return "," not in above[-1] if above else any("," not in line for line in numeric)


def _first_data_line(rows: dict[int, list[str]], data: dict[int, list[str]], usual: int) -> int:
    """Pass over titles that look like data, such as `Rate,250`, and over pandas' `0,1,2`."""
    opening = list(rows)[: min(40, len(rows) // 2)]
    headers = [n for n in opening if n not in data and _length(rows[n]) >= max(usual, 2)]
    # A header that comes again further down is a repeat, and the data above it is real.
    headers = [n for n in headers if sum(number < n for number in data) <= 3][-1:]
    numbers = [n for n in data if n > max(headers, default=-1)] or list(data)
    if not headers:
        numbers = numbers[next(i for i, n in enumerate(numbers) if _length(data[n]) >= usual) :]
    counting = [cell for cell in data[numbers[0]] if cell]
    is_default_header = usual > 1 and counting == [str(i) for i in range(max(len(counting), 3))]
    return numbers[1] if is_default_header and not headers and len(numbers) > 1 else numbers[0]


def _header(lines: list[str], separator: str, usual: int) -> tuple[int, list[str]]:
    """Return the line of column names and the names, with any row of units joined to them."""
    found: list[tuple[int, list[str]]] = []
    for number, line in enumerate(lines):
        row = [cell.strip("'") for cell in split(line.lstrip("#% "), separator)]
        if _is_comment(line):
            is_names = len(row) == usual > 1 and "=" not in line and ":" not in line
        else:
            filled = sum(map(bool, row))  # a column of row numbers may have no name
            is_names = len(row) >= usual and (2 * filled > usual or filled >= usual - 1)
        if is_names and any(row) and not all(map(is_number, filter(None, row))):
            found.append((number, row))
    if not found:
        return len(lines), []
    number, row = found[-1]
    units = [cell.strip("()[]") for cell in row]
    if len(found) > 1 and any(map(_UNIT.fullmatch, units)):
        number, row = found[-2]
        units = [unit.strip("-") for unit in units]
        row = [f"{name} ({unit})" if unit else name for name, unit in zip(row, units, strict=False)]
    return number, row


def _short_header(above: list[str], rows: list[list[str]], separator: str) -> list[str]:
    """Return the names in a line with too few cells for its rows, or none if it is a title."""
    width, opening = len(rows[0]), [row[0] for row in rows]
    if len(above) == width - 1 > 1 and opening == [str(i + 1) for i in range(len(rows))]:
        return ["", *above]  # R does not name its row numbers
    is_split = all(cell.isdecimal() for row in rows for cell in row[1::2])
    if separator == "," and width == 2 * len(above) > 2 and all(above) and is_split:
        raise InputError(
            f"it has {len(above)} names over {width} columns, so commas may be both separators and "
            "decimal marks; save it with semicolons or with decimal points"
        )
    return []
