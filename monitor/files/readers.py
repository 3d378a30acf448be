"""Opens any recording, and finds the recordings in folders."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np

from monitor.errors import InputError
from monitor.files.blocks import NO_OVERRIDES
from monitor.files.decoding import decode
from monitor.files.edf.folder import FolderRecording, channel_headers
from monitor.files.edf.format import EdfHeader, read_header
from monitor.files.scoring.listing import RK_NUMBERS
from monitor.files.scoring.names import SCORING_WORDS
from monitor.files.text.cells import to_number
from monitor.pipeline.recording import Recording
from monitor.signals.overrides import Overrides
from monitor.sleep.stages import UNKNOWN
from monitor.sleep.vocabulary import stage_code

EDF_SUFFIXES = (".edf", ".bdf", ".rec")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
MNE_SUFFIXES = (".vhdr", ".fif", ".fif.gz", ".set")
SUFFIXES = (*EDF_SUFFIXES, ".xdf", *TEXT_SUFFIXES, *MNE_SUFFIXES)

_HEADER_OF = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}
# Text files of these names are recordings only if they hold samples.
_USUALLY_NO_RECORDING = re.compile(
    r".*\.(fits|measures|triggers|states)|summary|readme|license|notes|records|sha256sums"
    r"|.*_(channels|electrodes|scans|sessions|description)|participants"
)
_NEVER_SAMPLES = re.compile(
    r"format_version|variance_a5|^Signal ID|^RemLogic|^.{0,200}(onset|start).{0,200}duration", re.I
)
_PEEK_BYTES = 1 << 16
_FEWEST_SAMPLES = 100
_MOST_CODES = 12  # different values in a column of stages


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Check that there is something to read, and name the file in any error from the block."""
    try:
        if path.is_dir():
            raise InputError("it is a folder; name a file in it")
        if not path.stat().st_size:
            raise InputError("it is empty")
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file; check its name and folder") from None
    except OSError as error:
        raise InputError(f"{path}: it cannot be read ({error.strerror or error})") from None
    except InputError as error:
        if path.name in str(error):
            raise
        raise InputError(f"{path}: {error}") from None


def open_recording(path: str | Path, overrides: Overrides = NO_OVERRIDES) -> Recording:
    """Open a recording of any supported format, which its suffix names."""
    path = Path(path)
    name = path.name.lower()
    if path.is_dir() and (headers := _channel_files(path)):
        return FolderRecording(path, headers, overrides)
    with reading(path):
        if name.endswith(EDF_SUFFIXES):
            from monitor.files.edf.reader import EdfRecording

            return EdfRecording(path, overrides)
        if name.endswith(".xdf"):
            from monitor.files.xdf.reader import XdfRecording

            return XdfRecording(path, overrides)
        if name.endswith(TEXT_SUFFIXES):
            from monitor.files.text.reader import TextRecording

            return TextRecording(path, overrides)
        if name.endswith(MNE_SUFFIXES):
            from monitor.files.mne_formats import open_with_mne

            return open_with_mne(path, overrides)
        if header := _HEADER_OF.get(path.suffix.lower()):
            raise InputError(f"it is one part of a recording; open the {header} file beside it")
        raise InputError(f"its format is unknown; these can be read: {' '.join(SUFFIXES)}")


def find_recordings(paths: Iterable[str | Path]) -> list[Path]:
    """Return the files named and the recordings under the folders named, each once.

    In folders, hidden files, scorings and this program's results are passed over. A named file
    is returned even if it is missing, so that it fails alone when it is opened.
    """
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        files = list(_recordings_under(path)) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} holds no recording; looked for {' '.join(SUFFIXES)}")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _recordings_under(folder: Path) -> Iterator[Path]:
    is_one_night = bool(_channel_files(folder))
    if is_one_night:
        yield folder
    for path in sorted(folder.glob("[!.]*")):
        if path.is_dir():
            yield from () if path.is_symlink() else _recordings_under(path)
        elif is_recording(path) and not (is_one_night and path.suffix.lower() in EDF_SUFFIXES):
            yield path


def _channel_files(folder: Path) -> list[EdfHeader]:
    """Return the headers of a folder's EDF files, if each is one channel of the same night."""
    files = [f for f in sorted(folder.glob("[!.]*")) if f.suffix.lower() in EDF_SUFFIXES]
    return channel_headers([file for file in files if is_recording(file)])


def is_recording(path: Path) -> bool:
    """Whether a file holds signals, by what is in it. A damaged one counts, to be reported."""
    suffix = path.suffix.lower()
    if not path.name.lower().endswith(SUFFIXES) or not path.is_file():
        return False
    is_doubtful = bool(SCORING_WORDS.search(name := path.stem.lower()))
    try:
        if suffix in EDF_SUFFIXES:
            return any("hypno" not in signal.label.lower() for signal in read_header(path).signals)
        if suffix in TEXT_SUFFIXES:
            with path.open("rb") as file:
                text = decode(file.read(_PEEK_BYTES))
            is_doubtful |= bool(_USUALLY_NO_RECORDING.fullmatch(name))
            return _holds_samples(text, unless_unclear=is_doubtful or _has_twin(path))
    except (InputError, OSError):
        return not is_doubtful
    return True


def _has_twin(path: Path) -> bool:
    """Whether an EDF file has the same name, as `n.edf` beside `n.txt` or `n.edf.txt`."""
    return any(
        twin.suffix.lower() in EDF_SUFFIXES and twin.is_file()
        for twin in (path.with_suffix(""), path.with_suffix(".edf"), path.with_suffix(".EDF"))
    )


def _holds_samples(text: str, *, unless_unclear: bool) -> bool:
    """Tell samples from stages and events by a text's first lines."""
    if _NEVER_SAMPLES.search(text):
        return False
    lines = text.splitlines()[-2 * _FEWEST_SAMPLES :]
    rows = [re.split(r'["\s,;|]+', line.strip()) for line in lines[len(lines) // 4 :]]
    stages = [{stage_code(c) for c in row if c[:1].isalpha()} - {None, UNKNOWN} for row in rows]
    if 2 * sum(map(bool, stages)) > len(rows):
        # Samples may have a column of stages beside them, but then it hardly changes.
        changes = sum(before != after for before, after in pairwise(stages[:-1]))
        return not unless_unclear and changes <= 1 and len(rows) > _FEWEST_SAMPLES and _varies(rows)
    if not unless_unclear:
        cells = {cell for row in rows for cell in row} - {""}
        return not (len(cells) > 1 and cells <= RK_NUMBERS.keys() and len(rows[0]) <= 3)
    has_words = 2 * sum(any(cell[:1].isalpha() for cell in row) for row in rows) > len(rows)
    by_epoch = re.search("(?i)stag|stadi|epoch", text.partition("\n")[0])
    return len(rows) >= _FEWEST_SAMPLES and not (has_words or by_epoch) and _varies(rows)


def _varies(rows: list[list[str]]) -> bool:
    """Whether a column of numbers goes up and down among many values, as no time or code does."""
    for column in zip(*rows[:-1], strict=False):
        values = np.array([to_number(cell) for cell in column])
        values = values[np.isfinite(values)]
        if len(set(values)) > _MOST_CODES and np.mean(np.diff(values) < 0) > 0.1:
            return True
    return False
