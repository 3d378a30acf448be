"""Parses a table's rows by the column, with Polars, which is imported when it is first needed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from monitor.files.text.cells import to_number

if TYPE_CHECKING:
    import polars as pl

SPACES = " "
"""The separator of a table whose columns are set apart by any number of spaces."""


@dataclass(frozen=True)
class Rows:
    """Lines of data in UTF-8, each with its line end. A row may be short or long."""

    data: bytes
    separator: str
    decimal: str
    width: int

    @cached_property
    def lines(self) -> list[str]:
        return self.data.decode().split("\n")[:-1]

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """Return these columns, `(rows, columns)`, with NaN where a cell holds no number."""
        import polars as pl

        # Beside decimal commas a point separates thousands, which Polars would not know.
        data = self._regular.replace(b".", b"_") if self.decimal == "," else self._regular
        frame = self._parse(data, columns, pl.Float64)
        if unread := [int(column.name) for column in frame if column.has_nulls()]:
            for cells in self._parse(self._regular, unread, pl.String):
                odd = cells.filter(frame[cells.name].is_null()).drop_nulls().unique()
                values = pl.Series(
                    [to_number(cell, self.decimal) for cell in odd], dtype=pl.Float64
                )
                mended = cells.replace_strict(odd, values, default=None, return_dtype=pl.Float64)
                frame = frame.with_columns(frame[cells.name].fill_null(mended))
        return np.stack([frame[str(index)].to_numpy() for index in columns]).T

    def texts(self, column: int) -> "pl.Series":
        """Return one column's cells."""
        import polars as pl

        cells = self._parse(self._regular, [column], pl.String).to_series()
        return cells.str.strip_chars().fill_null("")

    def _parse(
        self, data: bytes, columns: Sequence[int], kind: "type[pl.DataType]"
    ) -> "pl.DataFrame":
        import polars as pl

        # Polars takes the width from the first line, so a full one goes on top.
        top = self.separator.join("0" * self.width).encode() + b"\n"
        return pl.read_csv(
            top + data,
            has_header=False,
            separator=self.separator,
            schema={str(index): kind for index in range(self.width)},
            columns=sorted(set(columns)),
            quote_char='"' if b'"' in data else None,
            decimal_comma="," in self.decimal,
            ignore_errors=True,
            truncate_ragged_lines=True,
        )[1:]

    @cached_property
    def _regular(self) -> bytes:
        """The data with single separators, and no stray quote, which would join lines."""
        import polars as pl

        if self.separator != SPACES and b'"' not in self.data:
            return self.data
        lines, mark = pl.Series(self.lines).str.strip_chars(" "), re.escape(self.separator)
        if self.separator == SPACES:
            lines, mark = lines.str.strip_chars().str.replace_all(r"\s{2,}|\t", SPACES), SPACES
        lines = lines.str.replace_all(f'{mark} +"', f'{self.separator}"')
        lines = lines.str.replace_all(f'" +{mark}', f'"{self.separator}')
        cell = f'("([^"]|"")*"|[^"{mark}]*)'
        is_sound = lines.str.contains(f"^{cell}({mark}{cell})*$")
        lines = lines.zip_with(is_sound, lines.str.replace_all('"', ""))
        return f"{lines.str.join(chr(10)).item()}\n".encode()
