"""Writes tables that people open in spreadsheets."""

import csv
from collections.abc import Iterable
from pathlib import Path


def as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a user's text for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_rows(
    path: Path, columns: Iterable[str], rows: Iterable[Iterable[object]], separator: str = ","
) -> None:
    """Write a header and rows in UTF-8. Bytes that were read as surrogates go back as they were."""
    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(rows)
