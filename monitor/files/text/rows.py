"""Parses rows of a table into numbers, and sets aside the few cells that hold anything else.

With `pandas.read_csv`, one stray word turns its whole column into text. Nothing here checks
bounds: every loop stops at a line's end, and the data ends with one.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from monitor.files.decoding import decode
from monitor.files.text.cells import to_number

_LINE_END, _SPACE, _QUOTE, _HASH, _PERCENT, _PLUS, _MINUS, _ZERO = b'\n "#%+-0'
_SLASH, _NINE, _CAPITAL_A, _CAPITAL_E, _CAPITAL_Z, _SMALL_E = b"/9AEZe"
_NO_MARK = -1  # which no byte is
_FULL_MANTISSA = 10**17  # one more digit still fits in 63 bits
_POWERS_OF_TEN = np.array([float(10**power) for power in range(309)])
# Without Numba's runtime, a call does not count references to the array that it is passed.
_helper = njit(cache=True, forceinline=True, _nrt=False)  # type: ignore[call-overload]


@dataclass(frozen=True)
class Rows:
    """Rows of a table, without its comments and empty rows."""

    values: np.ndarray
    """`(rows, columns)`, with NaN where a cell holds no plain number."""
    data: bytes
    spans: np.ndarray
    """The row, column, and start and stop in `data`, of every other cell that is filled."""
    decimal: str

    @classmethod
    def parse(cls, text: str, separator: str, decimal: str, width: int) -> "Rows":
        """Parse lines. Cells beyond `width` are among the `spans`."""
        data = (text if text.endswith("\n") else text + "\n").encode(errors="surrogateescape")
        # A decimal mark that is the separator too is in quotes, and is left to `numbers`.
        mark = _NO_MARK if decimal == separator else ord(decimal[0])
        values, spans = _scan(np.frombuffer(data, np.uint8), ord(separator), mark, width)
        return cls(values, data, spans, decimal)

    def words(self, column: int) -> tuple[np.ndarray, list[str]]:
        """Return the rows in which a column holds no plain number, and what it holds there."""
        rows, _, starts, stops = self.spans[self.spans[:, 1] == column].T
        bounds = zip(starts.tolist(), stops.tolist(), strict=True)
        lines = b"\n".join([b"", *(self.data[start:stop] for start, stop in bounds)])
        return rows, decode(lines).replace('""', '"').split("\n")[1:]

    def numbers(self, columns: list[int]) -> np.ndarray:
        """Return these columns, with numbers such as `1 234,5` too, and NaN for the rest."""
        numbers = self.values.take(np.array(columns, int), axis=1)
        for column in set(self.spans[:, 1].tolist()).intersection(columns):
            rows, cells = self.words(column)
            known = {cell: to_number(cell, self.decimal) for cell in set(cells)}
            numbers[rows, columns.index(column)] = [known[cell] for cell in cells]
        return numbers

    def texts(self, column: int) -> np.ndarray:
        """Return a column's cells as strings."""
        codes, places = np.unique(self.values[:, column], return_inverse=True)
        texts = np.array(["" if math.isnan(code) else f"{code:.15g}" for code in codes], object)
        texts = texts[places]
        rows, cells = self.words(column)
        texts[rows] = cells
        return texts


@njit(cache=True, nogil=True)
def _scan(data: np.ndarray, separator: int, mark: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    lines = 0
    for at in range(len(data)):
        lines += data[at] == _LINE_END
    values, spans = np.empty((lines, width)), np.empty((len(data) // 2, 4), np.int32)
    at = row = count = 0
    for _ in range(lines):
        column, filled, is_comment = 0, False, _opens_comment(data, at)
        while True:
            value, end = _number(data, at, mark)
            if math.isnan(value) or (data[end] != separator and data[end] != _LINE_END):
                start, stop, end = _cell(data, at, separator)
                value, after = _number(data, start, mark)
                value = value if after == stop else math.nan
                filled |= width == 1 and data[at] == _QUOTE  # as pandas writes a missing value
            else:
                start, stop = at, end
            filled |= stop > start
            if stop > start and (column >= width or math.isnan(value)) and not is_comment:
                spans[count] = row, column, start, stop
                count += 1
            if column < width:
                values[row, column] = value
            column, at = column + 1, end + 1
            if data[end] == _LINE_END:
                break
        for absent in range(column, width):
            values[row, absent] = math.nan
        row += filled and not is_comment
    return values[:row], spans[:count].copy()


@_helper
def _opens_comment(data: np.ndarray, at: int) -> bool:
    """A spreadsheet's `#N/A` or `#VALUE!` does not."""
    at += data[at] == _QUOTE
    if data[at] == _HASH and _CAPITAL_A <= data[at + 1] <= _CAPITAL_Z:
        return not (data[at + 2] == _SLASH or _CAPITAL_A <= data[at + 2] <= _CAPITAL_Z)
    return data[at] == _HASH or data[at] == _PERCENT


@_helper
def _cell(data: np.ndarray, start: int, separator: int) -> tuple[int, int, int]:
    """Return the start and stop of a cell's text, and where the cell ends. A quote ends with its
    line at the latest, and one that is not closed is passed over."""
    while data[start] <= _SPACE and data[start] != _LINE_END:
        if data[start] == separator != _SPACE:
            break
        start += 1
    end = closing = start
    if data[start] == _QUOTE:
        start = closing = start + 1
        while data[closing] != _LINE_END and (
            data[closing] != _QUOTE or data[closing + 1] == _QUOTE
        ):
            closing += 1 + (data[closing] == _QUOTE)
        end = closing if data[closing] == _QUOTE else start
    quoted = data[end] == _QUOTE
    while data[end] != separator and data[end] != _LINE_END:
        end += 1
    stop = closing if quoted else end
    while stop > start and data[stop - 1] <= _SPACE:
        stop -= 1
    return start, stop, end


@_helper
def _number(data: np.ndarray, at: int, mark: int) -> tuple[float, int]:
    """Return the number that begins here, or NaN, and where it stops. It is exact to 15 digits."""
    sign = 1.0 - 2.0 * (data[at] == _MINUS)
    at += (data[at] == _MINUS) | (data[at] == _PLUS)
    mantissa, dropped, end = _digits(data, at, 0)
    digits, exponent = end - at, dropped
    if data[end] == mark:
        at = end + 1
        mantissa, dropped, end = _digits(data, at, mantissa)
        digits, exponent = digits + end - at, exponent + dropped - (end - at)
    if digits and (data[end] == _SMALL_E or data[end] == _CAPITAL_E):
        negative = data[end + 1] == _MINUS
        at = end + 1 + (negative or data[end + 1] == _PLUS)
        power, _, end = _digits(data, at, 0)
        digits, exponent = end - at, exponent + (-power if negative else power)
    if not digits or abs(exponent) >= len(_POWERS_OF_TEN):
        return math.nan, end
    scale = _POWERS_OF_TEN[abs(exponent)]
    return sign * (mantissa / scale if exponent < 0 else mantissa * scale), end


@_helper
def _digits(data: np.ndarray, at: int, number: int) -> tuple[int, int, int]:
    """Append digits to a number. Return it, how many did not fit, and where they stop."""
    dropped = 0
    while _ZERO <= data[np.uintp(at)] <= _NINE:  # an unsigned index needs no check of its sign
        if number < _FULL_MANTISSA:
            number = 10 * number + int(np.int64(data[np.uintp(at)]) - _ZERO)
        else:
            dropped += 1
        at += 1
    return number, dropped, at
