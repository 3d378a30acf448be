"""Reads measure tables: a row for each 30 s epoch, with its stage and its 19 measures."""

import gzip
import tempfile
import zlib
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.readers import TEXT_SUFFIXES, reading
from monitor.files.text.tables import MAX_LINE, Table, open_table
from monitor.sleep.stages import UNKNOWN
from monitor.sleep.staging.measures import MEASURES, VARIANCES
from monitor.sleep.vocabulary import stage_code

MAX_BYTES = 32 * 2**20
"""The most that a table may hold, unpacked."""
_FLAT = 1e-12  # of the night's usual variance: what rounding leaves of a constant


def is_measure_table(path: Path) -> bool:
    """Whether a file is named as a measure table, or is text whose header names a measure."""
    name = Path(path.name.lower().removesuffix(".gz"))
    if name.suffix not in TEXT_SUFFIXES or not path.is_file():
        return False
    if name.stem.endswith(".measures"):
        return True
    try:
        return MEASURES[0].encode() in _contents(path, MAX_LINE).lower()
    except (InputError, OSError):
        return False


def read_measure_table(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the measures `(n, 19)`, NaN for a flat or incomplete epoch, and the stage codes."""
    with reading(path), tempfile.TemporaryDirectory() as folder:
        contents = _contents(path, MAX_BYTES + 1)
        if len(contents) > MAX_BYTES:
            raise InputError(f"it is over {MAX_BYTES >> 20} MB; give a table for each night")
        plain = Path(folder) / "table.csv"
        plain.write_bytes(contents)
        return _parse(open_table(plain))


def _contents(path: Path, limit: int) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return file.read(limit)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError("it is cut off or is not gzip data; copy or compress it again") from None


def _parse(table: Table) -> tuple[np.ndarray, np.ndarray]:
    names = [name.lower() for name in table.names]
    if absent := [name for name in ("stage", *MEASURES) if name not in names]:
        more = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
        raise InputError(f"it lacks the column {absent[0]}{more}; docs/training.md lists them")
    columns = [names.index(name) for name in MEASURES]
    table.check_numbers(columns)
    rows = table.parse("".join(table.texts()))
    texts, measures = rows.texts(names.index("stage")), rows.numbers(columns)
    order = np.flatnonzero(texts != table.names[names.index("stage")])  # a repeated header
    if "onset_s" in names:  # a spreadsheet may have sorted the rows
        onsets = rows.numbers([names.index("onset_s")])[order, 0]
        if np.isfinite(onsets).all():
            order = order[np.argsort(onsets, kind="stable")]
    texts, measures = texts[order], measures[order]

    codes = {text: stage_code(text) if text else UNKNOWN for text in dict.fromkeys(texts)}
    if strange := [text for text, code in codes.items() if code is None]:
        raise InputError(f"{strange[0]!r} is not a stage; write W, N1, N2, N3, REM or ?")

    sound = np.isfinite(measures).all(axis=1) & (measures[:, VARIANCES] > 0).all(axis=1)
    if sound.any():
        variances = measures[:, VARIANCES]
        sound &= (variances > _FLAT * np.median(variances[sound], axis=0)).all(axis=1)
    measures[~sound] = np.nan
    return measures, np.array([codes[text] for text in texts], dtype=int)
